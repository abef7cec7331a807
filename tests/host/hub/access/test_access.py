"""Access control. Every route is enumerated, so that a new one cannot be forgotten."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from oxitriage.hub.access import accounts, lockout, phones
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.storage import schema
from oxitriage_models import default_pack
from tests.host.hub.clients import (
    PASSWORD,
    Phone,
    Supervisor,
    count,
    facts_in,
    make_visit,
    publish_a_pack,
    revised,
    simulated_recording,
)
from tests.host.hub.conftest import on_one_database

OPEN = {"/login", "/language/{code}", "/app/", "/healthz", "/docs", "/docs/oauth2-redirect", "/openapi.json"}
NAME = "Zzprivate"


def routes_of(routes):
    for route in routes:
        if inner := getattr(route, "original_router", None):
            yield from routes_of(inner.routes)
        yield from ((method, route.path) for method in getattr(route, "methods", ()) if method != "HEAD")


def contents(hub):
    transient = (schema.failures, schema.sessions, schema.submissions, schema.audit, schema.phones)
    with hub.database.reading() as connection:
        rows = [
            connection.execute(select(t)).all() for t in schema.metadata.sorted_tables if t not in transient
        ]
        return rows, connection.execute(
            select(schema.phones.c.code_digest, schema.phones.c.credential_digest).order_by("id")
        ).all()


@pytest.fixture
def walk(hub, http, phone):
    """Calls every protected route for one phone's visit, with the given headers and form fields."""
    data, reading = simulated_recording()
    visit = make_visit(name=NAME, oximetry=[reading])
    phone.sync(visit)
    publish_a_pack(hub)
    values = {"visit_id": visit["id"], "child_id": visit["child"]["id"], "sha256": reading["recording"]}
    values["fact_id"] = facts_in(hub, "details")[0]["id"]
    closed = [(method, path) for method, path in routes_of(http.app.routes) if path not in OPEN]
    assert len(closed) >= 29

    def walk(client, headers=None, skip=(), **fields):
        message = phone.message(
            revised(visit), make_visit(child_id=values["child_id"]), erase=[values["child_id"]]
        )
        form = {"sure": "on", "worker": "Worker Z", "malaria_lab": "positive", "words": NAME[:-1], **fields}
        bodies = {"/api/v1/sync": {"json": message}}
        before, responses = contents(hub), {}
        for method, path in (route for route in closed if route not in skip):
            body = bodies.get(path) or {"GET": {}, "PUT": {"content": data}, "POST": {"data": form}}[method]
            responses[method, path] = client.request(
                method, path.format(number=1, version=1, **values), headers=headers, **body
            )
        assert contents(hub) == before
        return responses

    return walk


def assert_unauthenticated(responses):
    for (_, path), response in responses.items():
        expected = (401, None) if path.startswith("/api/") else (303, "/login")
        is_login_page = response.status_code == 401 and "Log in, and you can save it" in response.text
        assert is_login_page or (response.status_code, response.headers.get("location")) == expected, path
        assert NAME not in response.text


def test_no_credential_reaches_nothing(http, walk):
    assert_unauthenticated(walk(http))
    assert_unauthenticated(
        walk(http, token=Supervisor(http).token())
    )  # The login page's cookie is no session.


def test_a_revoked_credential_reaches_nothing(hub, http, phone, walk):
    with hub.database.writing() as connection:
        phones.revoke(connection, phones.by_worker(connection, "Worker A"), by="test")
    assert_unauthenticated(walk(http, phone.headers))


def test_another_phone_gets_the_pack_and_nothing_of_this_one(hub, http, walk):
    other = Phone.invited(hub, http, "Worker B")
    other.sync()
    responses = walk(http, other.headers)
    receipt = responses.pop(("POST", "/api/v1/sync")).json()
    assert (receipt["stored"], receipt["erased"], len(receipt["refused"])) == ([], [], 2)
    assert NAME not in str(receipt)
    assert responses.pop(("PUT", "/api/v1/visits/{visit_id}/recordings/{sha256}")).status_code == 404
    assert responses.pop(("GET", "/api/v1/pack")).status_code == 200
    assert_unauthenticated(responses)


def test_another_phone_cannot_take_a_visit_by_giving_it_a_child_of_its_own(hub, http, phone):
    phone.sync(visit := make_visit())
    receipt = Phone.invited(hub, http, "Worker B").sync(make_visit(id=visit["id"], revision=2))
    assert "Another phone" in receipt["refused"][0]["reason"]
    assert count(hub, "revisions") == 1


def test_a_form_without_its_token_or_from_another_site_changes_nothing(http, supervisor, walk):
    foreign = Supervisor(TestClient(http.app)).token()
    for responses in (
        walk(http),
        walk(http, token=foreign),
        walk(http, {"Sec-Fetch-Site": "cross-site"}, token=supervisor.token()),
    ):
        for (method, path), response in responses.items():
            assert response.status_code == (
                401 if path.startswith("/api/") else 403 if method == "POST" else 200
            ), path
    assert (
        TestClient(http.app).post("/login", data={"user": "admin", "password": PASSWORD}).status_code == 403
    )


CALLERS = {
    *((method, "/visits/{visit_id}/outcome") for method in ("GET", "POST")),
    *((method, "/visits/{visit_id}/referral") for method in ("GET", "POST")),
    ("GET", "/referrals"),
    ("GET", "/children/{child_id}"),
    ("POST", "/children/{child_id}/details"),
    ("POST", "/children/{child_id}/facts/{fact_id}/withdraw"),
    *(("GET", path) for path in ("/", "/calls", "/visits", "/visits/{visit_id}")),
    *(
        ("POST", path)
        for path in ("/visits", "/visits/{visit_id}/calls", "/visits/{visit_id}/resume", "/logout")
    ),
}


@pytest.fixture
def caller(hub, http):
    with hub.database.writing() as connection:
        accounts.set_password(connection, "new", PASSWORD, by="test")
    person = Supervisor(http)
    person.log_in("new")
    return person


def test_a_new_login_can_neither_erase_nor_sign_nor_export_nor_touch_a_phone(http, caller, walk):
    for (_, path), response in walk(http, skip=CALLERS, token=caller.token(), identifiers="on").items():
        assert response.status_code == (401 if path.startswith("/api/") else 403), path
        assert NAME not in response.text


@on_one_database
def test_a_caller_follows_up_and_sees_no_hidden_score_and_no_way_that_is_shut(hub, http, phone, caller):
    phone.sync(visit := make_visit(ago=5, name=NAME, pack=PackChange(hide_score=True)(default_pack())))
    address = f"/visits/{visit['id']}"
    assert http.get("/").headers["location"] == "/calls"
    pages = (
        caller.page("/calls"),
        caller.post("/visits", words=NAME).text,
        caller.page(address),
        caller.page(f"/children/{visit['child']['id']}"),
    )
    for page in pages:
        assert (NAME in page, "hidden from" in page, "Erase" in page) == (True, False, False)
        assert {http.get(link).status_code for link in re.findall(r'href="(/[^"]*)', page)} <= {200, 303}
    caller.post(f"{address}/calls")
    caller.post(f"{address}/outcome", stool_lab="viral")
    assert (len(facts_in(hub, "call")), len(facts_in(hub, "lab")), caller.post("/logout").status_code) == (
        1,
        1,
        303,
    )


def test_a_session_ends_at_logout_with_a_new_password_and_with_time(hub, http, supervisor, monkeypatch):
    def is_in(cookies):
        return TestClient(http.app, cookies=cookies, follow_redirects=False).get("/").status_code == 200

    kept = dict(http.cookies)
    assert is_in(kept)
    supervisor.post("/logout")
    assert not is_in(kept)
    supervisor.log_in()
    with hub.database.writing() as connection:
        accounts.set_password(connection, "Admin", PASSWORD + "!", by="test")
    assert not is_in(dict(http.cookies))
    assert supervisor.log_in(" ADMIN ", PASSWORD + "!").status_code == 303
    later = time.time() + accounts.SESSION_S + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_in(dict(http.cookies))


def test_wrong_logins_lock_that_address_out_for_a_while_and_not_the_owner(hub, http, monkeypatch):
    guesser = Supervisor(http)
    assert [guesser.log_in(password="wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    refusal = guesser.log_in()
    assert (refusal.status_code, "wait 15 min" in refusal.text) == (429, True)
    assert [guesser.log_in(f"name {n}", "wrong").status_code for n in range(16)] == [401] * 15 + [429]
    assert Supervisor(TestClient(http.app, client=("elsewhere", 1))).log_in().status_code == 303
    later = time.time() + lockout.WINDOW_S + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert guesser.log_in().status_code == 303


def test_wrong_logins_sent_at_once_are_limited_too(http):
    guesser = Supervisor(http)
    forms = [{"token": guesser.token(), "user": "admin", "password": f"wrong {n}"} for n in range(12)]
    with ThreadPoolExecutor(12) as pool:
        statuses = list(pool.map(lambda form: http.post("/login", data=form).status_code, forms))
    assert set(statuses) <= {401, 429}
    assert statuses.count(401) <= 5


def test_no_secret_is_stored_as_it_is(hub, http, phone, supervisor):
    code = phone.code
    unused = Phone(re.search(r">(http[^<]+)</textarea>", supervisor.post("/phones", worker="B").text)[1]).code
    phone.sync()
    supervisor.log_in("typed my password here", "x")
    with hub.database.reading() as connection:
        everything = str([connection.execute(select(table)).all() for table in schema.metadata.sorted_tables])
    for secret in (PASSWORD, code, unused, phone.credential, *http.cookies.values(), "typed my password"):
        assert secret not in everything


@on_one_database
def test_pages_stay_out_of_caches_frames_and_other_origins(http, supervisor):
    origin = {"Origin": "https://app.example.org"}
    page = http.get("/visits", headers=origin)
    assert page.headers["cache-control"] == "no-store"
    assert re.match("default-src 'none'.*frame-ancestors 'none'", page.headers["content-security-policy"])
    assert "script-src" not in page.headers["content-security-policy"]
    assert "access-control-allow-origin" not in page.headers
    assert http.get("/api/v1/pack", headers=origin).headers["access-control-allow-origin"] == "*"
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    assert http.options("/api/v1/sync", headers=origin | asking).status_code == 200
    cookie = Supervisor(TestClient(http.app, "https://hub.example.org")).log_in().headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
