"""A login that is limited to its sites. Every route is walked, so that a new page cannot forget the limit."""

import html
import re
from types import SimpleNamespace

import pytest
from fastapi.routing import APIRoute
from sqlalchemy import func, select

from oxitriage.hub import workers
from oxitriage.hub.access import accounts, phones
from oxitriage.hub.patients import office
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.row_security import Limit
from oxitriage.hub.web import context
from tests.host.hub.access.test_access import OPEN, routes_of
from tests.host.hub.clients import (
    PASSWORD,
    Supervisor,
    attempt,
    b64,
    facts_in,
    hidden_fields,
    make_visit,
    text_of,
)
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone

# It must stay text inside the SQL of the limit.
OURS = "N'dali %s :north? \\"
# Whatever is the other site's has "Zz" in it.
THEIRS = "Zzsouth"
# Random text, and the page's own address.
IGNORED = r'(name="(token|search)" value="|base64,|search=|/language/|#enrol=|data:image)[^"<]*'
ALIKE = {"telephone": "01712345678", "village": "Kalia", "caregiver": "Rahima"}


def site_with_a_child(hub, http, site, worker, **details):
    """The child is referred, dies, is in dispute, and has a likely duplicate."""
    phone = HistoryPhone.invited(hub, http, worker, site=site)
    phone.state["recovery"] = b64(phone.encrypt(f"code of {worker}".encode()))
    low = make_visit(found={"spo2_pct": 88}, oximetry=[attempt(f"probe of {worker}", "motion")])
    record = {name: low[name] for name in ("answers", "decision", "oximetry")}
    visit = phone.see("Amina", record=record, **ALIKE | details)
    phone.hear(visit, died=True, died_on=phone.day(8))
    phone.hear(visit, died=False)
    phone.see("Amina", ago=8, **ALIKE | details)
    phone.sync()
    version = packs.publish(
        hub,
        PackChange(hospital=f"Hospital of {worker}"),
        site=site,
        note=f"for {worker}",
        by=f"head of {worker}",
    )
    with hub.database.reading() as connection:
        number = phones.by_worker(connection, worker).id
    ids = {"visit_id": visit["visit"], "child_id": visit["child"], "number": number, "version": version}
    ids["fact_id"] = next(fact["id"] for fact in phone.facts.values() if fact["kind"] == "news")
    return SimpleNamespace(phone=phone, site=site, ids=ids, visit=visit, number=number)


@pytest.fixture
def ours(hub, http):
    return site_with_a_child(hub, http, OURS, "Worker A")


@pytest.fixture
def theirs(hub, http, ours):
    return site_with_a_child(hub, http, THEIRS, "Worker Zz", caregiver="Zzmother")


@pytest.fixture
def limited(hub, http, ours, theirs):
    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, "north", PASSWORD, by="test")
        accounts.set_sites(connection, "north", [OURS.upper()], by="test")
    person = Supervisor(http)
    assert person.log_in("north").is_redirect
    return person


def rows_at(hub, site):
    """All that a site holds, with the programme's own packs."""
    unkept = (schema.failures, schema.sessions, schema.submissions, schema.programme, schema.erased_visits)
    with hub.limited(Limit("admin", frozenset([site]))).database.reading() as connection:
        rows = {
            t.name: set(connection.execute(select(t)))
            for t in schema.metadata.sorted_tables
            if t not in unkept
        }
    return rows | {"phones": {phone for phone in rows["phones"] if phone.site}}


def requests_about(http, target, other):
    """Every route, with one site's IDs in its address and another's in its query and its form."""
    named = {"site": other.site, "phone": other.number}
    form = named | dict.fromkeys(("other", "child", "children"), other.ids["child_id"])
    form |= {"sure": "on", "words": "Amina", "name": "Amina", "worker": "Worker N", "malaria_lab": "positive"}
    form |= {"identifiers": "on", "hypoxaemia": "89", "arrived": "yes", "visit": other.ids["visit_id"]}
    files = {"files": ("a.age", other.phone.file()), "file": ("b.age", other.phone.encrypt(b"Zzcode"))}
    routes = [route for route in routes_of(http.app.routes) if route[1] not in OPEN | {"/logout"}]
    # Those that erase come last, so that the others find the child.
    for method, path in sorted(routes, key=lambda route: (route[0], "erase" in route[1])):
        if not path.startswith("/api/"):
            address = path.format(**target.ids)
            yield method, address, named, form, files if path.startswith("/files") else None
            yield method, address, {}, form | {"site": "", "phone": ""}, None


def test_no_route_shows_or_changes_another_site(hub, http, limited, ours, theirs):
    before = rows_at(hub, THEIRS)
    assert all(before[table] for table in ("facts", "attempts", "packs"))
    secrets = [
        "Zz",
        *{fact[name] for fact in theirs.phone.facts.values() for name in ("id", "child", "visit")},
    ]
    token = limited.token()
    for target, other in ((theirs, theirs), (theirs, ours), (ours, theirs)):
        for method, address, query, form, files in requests_about(http, target, other):
            sent = {"data": form | {"token": token}, "files": files} if method == "POST" else {}
            response = http.request(method, address, params=query, **sent)
            shown = response.text
            if response.is_redirect and "search=" in response.headers["location"]:
                shown = http.get(response.headers["location"]).text
            assert response.status_code < 500, (method, address, text_of(shown))
            shown = re.sub(IGNORED, "", shown)
            shown = shown.replace(query.get("site", "\0"), "")  # A page may repeat what she sent.
            assert not [secret for secret in secrets if secret in shown], (method, address, query)
            if any(str(part) in address.split("/") for part in theirs.ids.values()):
                assert response.status_code in (403, 404, 422), (method, address)
    assert rows_at(hub, THEIRS) == before


def test_each_page_of_her_own_site_works_and_shows_no_other(hub, http, limited, ours, theirs):
    """It follows links, so it also reaches pages that need a query."""
    seen, waiting, text = set(), ["/"], ""
    while waiting:
        page = limited.page(address := waiting.pop())
        text += text_of(page)
        assert "Zz" not in text_of(page), address
        for link in map(html.unescape, re.findall(r'href="(/(?!static|language)[^"#]*)', page)):
            # One link of each shape.
            if (shape := re.sub(r"=[^&]*|[0-9a-f-]{36}", "", link)) not in seen:
                seen.add(shape)
                waiting.append(link)
    assert {"/sites", "/settle", "/audit", "/children/", "/visits/", f"/phones/{ours.number}"} <= seen
    assert all(f"{thing} of Worker A" in text for thing in ("Hospital", "probe"))
    assert "Visits 2 " in limited.words("/")
    assert limited.post("/files/export").text.count("\n") == 3
    assert "Save her receipt" in limited.post("/files/import", {"files": ("a.age", ours.phone.file())}).text


@on_one_database
def test_no_page_asks_for_the_hub_without_its_limit(http):
    def unlimited(dependant):
        return dependant.call is context.WholeHub.__metadata__[0].dependency or (
            dependant.call is not context.hub_of and any(map(unlimited, dependant.dependencies))
        )

    routes = [r for outer in http.app.routes for r in getattr(outer, "original_router", http.app).routes]
    paths = {route.path for route in routes if isinstance(route, APIRoute) and unlimited(route.dependant)}
    assert {path for path in paths if not path.startswith("/api/")} == {"/login", "/logout", "/healthz"}


def test_a_new_table_is_limited_or_is_named_here(hub, ours):
    with hub.limited(Limit("nobody", frozenset())).database.reading() as connection:
        seen = {
            t.name
            for t in schema.metadata.sorted_tables
            if connection.scalar(select(func.count()).select_from(t))
        }
    assert seen == {"programme", "phones"}  # Its rows are blank.
    links = {"child_id", "visit_id", "site", "phone_id"}
    unlinked = {table.name for table in schema.metadata.sorted_tables if links.isdisjoint(table.c.keys())}
    assert unlinked - {"sites", "users", "audit"} == {
        *("programme", "probes", "erased_visits", "sessions", "submissions", "failures")
    }


@on_one_database
def test_she_publishes_for_her_own_site_alone(hub, limited, ours, theirs):
    preview = limited.post(f"/sites/{ours.number}/pack", hypoxaemia="88")
    fields = hidden_fields(preview.text, "/packs/confirmed") | {"sure": "on"}
    assert limited.post("/packs/confirmed", **fields | {"site": ""}).status_code == 403
    assert limited.post("/packs/confirmed", **fields | {"site": THEIRS}).status_code == 404
    assert limited.post("/packs/confirmed", **fields).is_redirect
    with hub.database.reading() as connection:
        limits = [packs.newest(connection, site).document.get("limits") for site in (OURS, THEIRS, None)]
    assert limits == [{"hypoxaemia": 88}, None, None]


def test_a_child_who_changes_sites_is_seen_whole_by_both_and_counted_where_she_was(
    hub, limited, ours, theirs
):
    with hub.database.writing() as connection:
        office.hand_over(connection, theirs.visit["child"], ours.number, by="test")
    assert "Zzmother" in limited.words(f"/children/{theirs.visit['child']}")
    assert "SpO2 88%" in limited.words(f"/visits/{theirs.visit['visit']}")
    assert "Visits 2 " in limited.words("/")

    # An erasure still reaches the phone at the other site that had her.
    assert limited.post(f"/children/{theirs.visit['child']}/erase", sure="on").status_code == 200
    assert theirs.phone.sync()["erased"]["children"] == [theirs.visit["child"]]


def test_a_worker_who_has_left_still_counts_and_is_no_longer_hers_to_manage(hub, limited, ours):
    with hub.database.writing() as connection:
        workers.move(hub, connection, phones.by_id(connection, ours.number), THEIRS, by="test")
    overview = limited.words("/")
    assert ("Visits 2 " in overview, "Worker A" in overview, "Zz" in overview) == (True, True, False)
    assert "Worker A" not in limited.words("/phones")
    assert limited.post(f"/phones/{ours.number}/recover").status_code == 404
    assert limited.post(f"/visits/{ours.visit['visit']}/outcome", malaria_lab="positive").is_redirect
    assert len(facts_in(hub, "lab")) == 1


@on_one_database
def test_her_login_in_a_phone_s_browser_does_not_limit_the_phone(limited, theirs):
    theirs.phone.see()
    assert len(theirs.phone.sync()["stored"]) == 2


@on_one_database
def test_the_command_limits_a_login_at_once_and_keeps_one_supervisor_of_all(hub, limited, cli):
    assert "only supervisor of every site" in cli("hub", "user", hub.folder, "admin", "--site", THEIRS).err
    assert "No site is called" in cli("hub", "user", hub.folder, "north", "--site", "West").err
    assert (
        f"north: supervisor at {THEIRS}" in cli("hub", "user", hub.folder, "north", "--site", "zzSOUTH").out
    )
    cli("hub", "site", hub.folder, THEIRS, "--rename", "Coast")
    assert ("Worker A" in (page := limited.words("/phones")), "Worker Zz Coast" in page) == (False, True)
    cli("hub", "user", hub.folder, "north", "--all-sites")
    assert "Worker A" in limited.words("/phones")
