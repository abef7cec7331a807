"""Installing the app, and replacing it."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect

from oxitriage.phone.site import write_listing
from tests.host.phone.browser import Host
from tests.host.phone.test_programme import join

CHECK = """async () => {
  const registration = await navigator.serviceWorker.getRegistration();
  await registration.update();
  const next = registration.installing;
  while (next?.state === "installing") await new Promise((resolve) => setTimeout(resolve, 50));
  return next?.state;
}"""


@pytest.fixture
def folder(site, tmp_path):
    """The site without its Python, under a path of its own as on a shared host."""
    copy = shutil.copytree(site, tmp_path / "some/where", ignore=shutil.ignore_patterns("python"))
    write_listing(copy)
    return copy


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    host.url += "some/where/"
    yield host
    host.close()


def release(folder, word):
    """A new version, in which the home screen's button and the practice children have changed."""
    words = folder / "messages/en.json"
    words.write_bytes(words.read_bytes().replace(b'"New visit', f'"New visit {word}'.encode()))
    with (folder / "practice/well.json").open("a") as child:
        child.write(" ")
    write_listing(folder)


def test_an_update_waits_for_the_visit_and_a_broken_one_changes_nothing(folder, host, new_phone):
    phone = new_phone(python=False, offline_copy=True).open().set_up()
    phone.page.evaluate("navigator.serviceWorker.ready")
    manifest = phone.context.new_cdp_session(phone.page).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["display"]) == ([], "kStandalone")
    phone.register("Amina")

    stale = (folder / "practice/well.json.gzip").read_bytes()
    release(folder, "two")
    whole = (folder / "practice/well.json.gzip").read_bytes()
    for half_deployed in (stale, whole[:-100]):
        (folder / "practice/well.json.gzip").write_bytes(half_deployed)
        assert phone.page.evaluate(CHECK) == "redundant"
    words = phone.page.evaluate("fetch('messages/en.json').then((reply) => reply.json())")
    assert words["app"]["home.new_visit"] == "New visit"

    (folder / "practice/well.json.gzip").write_bytes(whole)
    (folder / "app.js.gzip").unlink()  # What has not changed is not fetched again.
    assert phone.page.evaluate(CHECK) == "installed"
    host.close()
    phone.tap("next")
    phone.answer(convulsions=True)
    expect(phone.page.get_by_text(phone.text("update.ready"))).to_have_count(0)
    phone.page.locator(".refer-now").click()
    phone.finish()
    expect(phone.button("home.new_visit")).to_have_text("New visit")

    with phone.page.expect_navigation():
        phone.tap("update.now")
    phone.unlock()
    expect(phone.button("home.new_visit")).to_have_text("New visit two")
    assert len(phone.records("visit")) == 1
    assert len([name for name in phone.page.evaluate("caches.keys()") if " site " in name]) == 1


def test_a_first_download_that_breaks_off_says_so_and_can_be_finished(folder, new_phone):
    font = next(folder.glob("*.woff2.gzip"))
    font.rename(folder / "aside")
    phone = new_phone(python=False, offline_copy=True).open()
    phone.sees("offline.failed")
    (folder / "aside").rename(font)
    phone.tap("try_again")
    expect(phone.page.locator(".notice")).to_have_count(0)
    assert phone.page.evaluate("navigator.serviceWorker.controller !== null")


def test_a_pack_does_not_wait_for_a_visit_that_was_never_started(programmes, new_phone, site, tmp_path):
    with closing(Host(site)) as host:
        hub, phone = programmes("--app-url", host.url), new_phone(host.url, numpy=False)
        join(phone, hub("invite", "--worker", "Worker A"))
        phone.tap("back")
        phone.register("Amina")
        phone.tap("step.leave", "home.unsent")
        hub("publish", "--limit", "hypoxaemia=92", "--out", tmp_path / "pack.json")
        phone.choose_file((tmp_path / "pack.json").read_bytes())
        phone.sees("pack.in_use")
        assert len(phone.records("draft")) == 1
