"""Every form of the dashboard, sent twice: at once, one after the other, and by a double click."""

import errno
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import open_hub
from oxitriage.hub.web import submissions
from oxitriage.hub.web.application import create_app
from tests.host.hub.access.test_access import routes_of
from tests.host.hub.clients import (
    PASSWORD,
    Phone,
    b64,
    count,
    facts_in,
    hidden_fields,
    make_visit,
    publish_a_pack,
    serving,
)
from tests.host.hub.conftest import on_one_database
from tests.host.phone.browser import launched


def audit_actions(hub):
    with hub.database.reading() as connection:
        return list(connection.scalars(select(schema.audit.c.deed).order_by("id")))


def code_on(page):
    return re.search(r">(http[^<]+)</textarea>", page)[1]


def test_every_form_is_acted_on_once_and_each_sending_gets_the_same_reply(hub, http, phone, supervisor):
    phone.state = {"recovery": b64(phone.encrypt(b"ABCD-1234"))}
    phone.sync(visit := make_visit(), twin := make_visit())
    publish_a_pack(hub)
    far = hidden_fields(supervisor.post("/packs", hypoxaemia="50").text, "/packs/confirmed")
    values = {"visit_id": visit["id"], "child_id": visit["child"]["id"], "number": 1, "version": 0}
    values["fact_id"] = next(f["id"] for f in facts_in(hub, "details") if f["visit"] == visit["id"])
    forms = {
        "/packs/confirmed": (far | {"sure": "on"}, None, "published a pack"),
        "/visits/{visit_id}/referral": ({"arrived": "true"}, None, "entered a referral's result"),
        "/visits/{visit_id}/calls": ({}, None, "noted a call"),
        "/visits/{visit_id}/outcome": ({"stool_lab": "viral"}, None, "entered an outcome"),
        "/visits/{visit_id}/resume": ({}, None, "reopened a follow-up"),
        "/children/{child_id}/details": ({"name": "B"}, None, "corrected a child's details"),
        "/children/{child_id}/facts/{fact_id}/withdraw": ({"sure": "on"}, None, "withdrew an entry"),
        "/children/{child_id}/hand-over": ({"phone": "1"}, None, "handed a child over"),
        "/children/{child_id}/merge": ({"other": twin["child"]["id"]}, None, "merged two records"),
        "/visits/{visit_id}/move": ({"name": "C"}, None, "moved a visit"),
        "/settle/distinct": ({}, None, "marked children as different"),
        "/files/import": ({}, {"files": ("a.age", phone.file(make_visit()))}, "imported a file"),
        "/files/recover": ({}, {"file": ("a", phone.encrypt(b"ABCD-1234"))}, "read a recovery code"),
        "/children/{child_id}/erase": ({"sure": "on"}, None, "erased a child"),
        "/phones": ({"worker": "Worker B"}, None, "made an enrolment code"),
        "/sites": ({"site": "South"}, None, "added a site"),
        "/sites/{number}/name": ({"site": "Hills"}, None, "renamed a site"),
        "/phones/{number}/name": ({"worker": "Worker C"}, None, "renamed a worker"),
        "/phones/{number}/site": (
            {"site": "South", "with_visits": "on"},
            None,
            "moved a worker and her visits",
        ),
        "/sites/{number}/remove": ({}, None, "removed a site"),
        "/phones/{number}/hand-over": ({"phone": "2", "sure": "on"}, None, "handed all children over"),
        "/phones/{number}/recover": ({}, None, "read a recovery code"),
        "/phones/{number}/code": ({}, None, "made an enrolment code"),
        "/phones/{number}/revoke": ({}, None, "revoked a phone"),
        "/login": ({"user": "admin", "password": PASSWORD}, None, "logged in"),
    }
    posts = {path for method, path in routes_of(http.app.routes) if method == "POST"}
    previews = {"/packs", "/packs/{version}/again", "/packs/recalibrate", "/sites/{number}/pack"}
    assert posts - set(forms) - previews == {
        "/api/v1/sync",
        "/visits",
        "/children/find",
        "/files/export",
        "/report/export",
        "/logout",
    }

    cookies = dict(http.cookies)
    with open_hub(hub.folder) as second, ThreadPoolExecutor(2) as pool:
        apps = http.app, create_app(second)  # As two of the server's processes.
        for path, (fields, files, action) in forms.items():
            sent = {
                "url": path.format(**values),
                "data": fields | {"token": supervisor.token()},
                "files": files,
            }

            def send(app, sent=sent):
                reply = TestClient(app, cookies=cookies, follow_redirects=False).post(**sent)
                return reply.status_code, dict(reply.headers), reply.text

            before = audit_actions(hub)
            first, *repeats = *pool.map(send, apps), send(apps[0])
            assert (first[0] in (200, 303), repeats, audit_actions(hub)) == (
                True,
                [first] * 2,
                [*before, action],
            ), path


@on_one_database
def test_a_search_an_export_and_a_logout_are_simply_answered_again(hub, http, phone, supervisor):
    phone.sync(visit := make_visit(name="Zzprivate"))
    form, kept = {"token": supervisor.token(), "words": "zzp", "identifiers": "on"}, count(hub, "submissions")
    for address in ["/visits", "/files/export"] * 2:
        assert visit["id"] in http.post(address, data=form, follow_redirects=True).text
    assert count(hub, "submissions") == kept
    assert [http.post("/logout", data=form).headers["location"] for _ in range(2)] == ["/login"] * 2


@on_one_database
def test_a_reply_is_for_its_own_form_and_ends_with_the_session(hub, http, supervisor):
    form = {"token": supervisor.token(), "worker": "Worker B"}
    link, cookies = code_on(http.post("/phones", data=form).text), dict(http.cookies)
    assert code_on(http.post("/phones", data=form | {"worker": "Worker C"}).text) != link
    assert "already here" in supervisor.post("/phones", worker="Worker B").text  # From a fresh page.
    supervisor.post("/logout")
    late = TestClient(http.app, cookies=cookies, follow_redirects=False).post("/phones", data=form)
    assert late.headers["location"] == "/login"
    with hub.database.writing() as connection:
        connection.execute(update(schema.submissions).values(at_s=0))
    supervisor.log_in()
    assert count(hub, "submissions") == 1


@on_one_database
def test_a_login_sent_again_after_its_cookie_came_is_no_error_and_a_wrong_one_counts_once(hub, http):
    form = hidden_fields(http.get("/login").text, "/login") | {"user": "admin", "password": "wrong"}
    assert {http.post("/login", data=form).status_code for _ in range(7)} == {401}
    form["password"] = PASSWORD
    assert [http.post("/login", data=form).headers["location"] for _ in range(2)] == ["/", "/"]
    assert audit_actions(hub)[-2:] == ["gave a wrong password", "logged in"]


@on_one_database
def test_a_form_whose_first_sending_never_ended_is_not_acted_on_again(hub, http, supervisor, monkeypatch):
    form = hidden_fields(supervisor.post("/packs", hypoxaemia="88").text, "/packs/confirmed") | {"sure": "on"}
    http.post("/packs/confirmed", data=form)
    with hub.database.writing() as connection:
        connection.execute(update(schema.submissions).values(reply=None))
    monkeypatch.setattr(submissions, "_TIMEOUT_S", 0)
    assert (
        "may have been acted on" in http.post("/packs/confirmed", data=form).text,
        count(hub, "packs"),
    ) == (True, 1)


@on_one_database
def test_a_full_disk_gets_one_sentence_and_the_form_can_be_sent_again(hub, http, supervisor, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    preview = supervisor.post("/packs", hypoxaemia="88").text
    sent = {"data": hidden_fields(preview, "/packs/confirmed") | {"sure": "on"}}
    with monkeypatch.context() as patch:
        patch.setattr(packs, "_sign", full)
        refusal = http.post("/packs/confirmed", **sent)
    assert (refusal.status_code, "disk failed: no space left on device." in refusal.text) == (503, True)
    assert (http.post("/packs/confirmed", **sent).status_code, count(hub, "packs")) == (303, 1)


@on_one_database
@pytest.mark.parametrize("latency_ms", [0, 250], ids=["second click on the next page", "both clicks sent"])
def test_a_double_click_in_chromium_acts_once(hub, http, phone, latency_ms):
    phone.sync(make_visit(ago=5), make_visit(ago=5))
    with serving("serve", hub.folder, "--no-app") as (_, url), launched() as browser:
        page, posts = browser.new_page(base_url=url), []
        page.on("request", lambda request: posts.append(request.url) if request.method == "POST" else None)
        devtools = page.context.new_cdp_session(page)
        devtools.send("Network.enable")
        speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", {"offline": False, "latency": latency_ms, **speeds})

        def double_click(name):
            button = page.get_by_role("button", name=name).first
            button.click(trial=True)
            box = button.bounding_box()
            # Not by page.mouse, which may wait for the navigation that the first click starts.
            place = {"x": box["x"] + 10, "y": box["y"] + 10, "button": "left"}
            for clicks in (1, 2):
                for kind in ("mousePressed", "mouseReleased"):
                    devtools.send("Input.dispatchMouseEvent", {"type": kind, "clickCount": clicks, **place})
                time.sleep(0.15)
            page.wait_for_load_state("networkidle")

        page.goto("/login")
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        double_click("Log in")
        page.get_by_role("link", name="Phones", exact=True).click()
        page.get_by_label("New worker").fill("Worker Z")
        page.get_by_label("Site").select_option("North")
        double_click("Make her code")
        Phone(page.locator("#link").input_value(), http).sync()

        page.goto("/packs")
        for version, limit in enumerate(("88", "50"), start=1):
            page.get_by_label("Refer when SpO₂").fill(limit)
            double_click("Preview")
            page.get_by_label("I mean this").check()
            double_click("Sign and publish")
            page.get_by_text(f"In force: pack {version}").wait_for()

        page.goto("/calls")
        double_click("Give up")  # The next child's button takes its place.
        page.get_by_role("option", name="Lost (1)").wait_for(state="attached")
    assert posts.count(f"{url}/phones") == 2 or not latency_ms
    assert (count(hub, "packs"), len(facts_in(hub, "call")), audit_actions(hub).count("logged in")) == (
        2,
        1,
        1,
    )
