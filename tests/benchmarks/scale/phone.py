"""The phone app, in Chromium."""

import os
from contextlib import contextmanager
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import patch

from tests.benchmarks.scale import Case, command
from tests.host.hub.clients import PASSWORD, free_port, simulated_recording
from tests.host.phone import encrypted_storage
from tests.host.phone.app_driver import PASSCODE, PhoneApp
from tests.host.phone.browser import Host, built_site, launched
from tests.host.phone.caseload import caseload
from tests.host.phone.supervisor import Programme

A_DAY, A_MONTH, A_YEAR = 40, 1000, 10_000

# Playwright polls too slowly for timing.
UNTIL = """async ([selector, text]) => {
  const shown = () =>
    [...document.querySelectorAll(selector)].some((element) => element.innerText.includes(text));
  while (!shown()) await new Promise((resolve) => setTimeout(resolve, 5));
}"""


@cache
def visits(count, *, days_before=0):
    return caseload(
        count, days_ago=lambda number: days_before + number / 40, reading=simulated_recording()[1]
    )


def until(phone, selector, text=""):
    phone.page.evaluate(UNTIL, [selector, text])


@contextmanager
def open_phone(*, past=0, unsent=0):
    host = Host(built_site())
    with launched() as browser:
        phone = PhoneApp(browser, host.url).open().set_up()
        if past:
            phone.add_history(visits(past, days_before=11))
        if unsent:
            phone.load(visits(unsent), simulated_recording()[0])
        phone.waits_for(lambda: phone.page.evaluate("performance.getEntriesByName('engine-ready').length"))
        yield phone
    host.close()


@contextmanager
def unlocking(_, count):
    with open_phone(past=count) as phone:
        phone.tap("home.lock")
        phone.fill("passcode", PASSCODE)
        yield lambda: (phone.tap("locked.unlock"), until(phone, ".tiles"))


@contextmanager
def searching(_, count):
    name = visits(count, days_before=11)[-1]["child"]["name"]

    def search():
        phone.tap("home.new_visit")
        phone.page.get_by_role("searchbox").press_sequentially(name)
        until(phone, ".row", name)
        phone.tap("back")
        until(phone, ".tiles")

    with open_phone(past=count) as phone:
        yield search


@contextmanager
def visiting(_, count):
    def visit():
        phone.register("Amina Diallo")
        phone.tap("next", "danger.none", "probe.type")
        phone.answer(spo2_pct=97)
        phone.tap("next", "breathing.type")
        phone.answer(breaths_per_min=33)
        phone.tap("next")
        phone.answer(cough=False, difficult_breathing=False, diarrhoea=False, irritable=False, fever=False)
        phone.answer(temp_c=37, muac_mm=145)
        phone.next_step()
        phone.tap("result.finish")
        until(phone, ".tiles")

    with open_phone(past=count) as phone:
        yield visit


def _cli(*args):
    with patch.dict(os.environ, OXITRIAGE_HUB_PASSWORD=PASSWORD):
        return SimpleNamespace(status=0, out=command(*args)().stdout.decode(), err="")


def _invited(phone, hub):
    link = hub("invite", "--worker", "Worker A")
    phone.page.evaluate("link => { location.hash = link.split('#')[1] }", link)
    phone.sees("enrol.means")


@contextmanager
def syncing(folder, count):
    port = free_port()
    hub = Programme(_cli, folder / "hub", "--url", f"http://localhost:{port}")
    sent = str(count + count * A_YEAR // A_DAY)
    with open_phone(past=count * A_YEAR // A_DAY, unsent=count) as phone, hub.serving(port, built_site()):
        _invited(phone, hub)
        yield lambda: (phone.tap("enrol.join"), until(phone, "[data-name=sent] dd", sent))


@contextmanager
def carrying(folder, count):
    hub = Programme(_cli, folder / "hub", "--app-url", "http://localhost/")
    with open_phone(unsent=count) as phone:
        _invited(phone, hub)
        phone.tap("enrol.join")
        phone.is_at("sending.title")
        yield partial(phone.download, "sending.save_file", folder)


@contextmanager
def restoring(folder, count):
    (folder / "backup").write_bytes(
        encrypted_storage.backup_of(visits(count), recording=simulated_recording()[0])
    )

    def restore():
        phone.page.locator("input[type=file]").set_input_files(folder / "backup")
        phone.fill("backup.secret", encrypted_storage.BACKUP_CODE)
        phone.tap("backup.go")
        until(phone, ".notice.good")
        return phone

    with open_phone() as phone:
        phone.tap("settings", "backup.title")
        yield restore


@contextmanager
def backing_up(folder, count):
    with restoring(folder, count) as restore:
        yield partial(restore().download, "backup.save", folder)


CASES = [
    Case("Unlock, to the home screen", "phone", A_YEAR, "visits kept", unlocking),
    Case("Type a name, find the child, go home", "phone", A_YEAR, "visits kept", searching),
    Case("A whole visit, each answer saved", "phone", A_YEAR, "visits kept", visiting),
    Case("Sync with recordings, after 250 such days", "phone and hub", A_DAY, "visits", syncing),
    Case("File for the supervisor, with recordings", "phone", A_DAY, "visits", carrying),
    Case("Backup, with recordings", "phone", A_MONTH, "visits", backing_up),
    Case("Restore, with recordings", "phone", A_MONTH, "visits", restoring),
]
