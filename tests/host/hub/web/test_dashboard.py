import re
from collections import Counter
from datetime import date, datetime, timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import update

from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web.charts import Timeline, Trace
from oxitriage.links.events import Cause, Gap, Samples
from oxitriage.measuring.recording_format import Decoder, Encoder
from tests.host.hub.clients import (
    DHAKA,
    Phone,
    attempt,
    days_ago,
    make_visit,
    outcome,
    publish_a_pack,
    revised,
    simulated_recording,
    text_of,
    unb64,
)
from tests.host.hub.conftest import on_one_database

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def programme(hub, http, phone):
    """Seven real visits in the last 90 days, one before them, and one simulated."""
    lost = [{"at": datetime.now(DHAKA).isoformat(), "result": "unreachable"}]
    missed = make_visit(ago=20, name="Missed", oximetry=[attempt()])
    phone.sync(
        make_visit(
            ago=3, name="Aïcha Nour", found={"spo2_pct": 89.9}, oximetry=[attempt(reason="motion"), attempt()]
        ),
        make_visit(ago=4, name="100% Due", found={"spo2_pct": 90}, oximetry=[attempt()]),
        make_visit(
            ago=7, name="Also due", found={"spo2_pct": None}, oximetry=[attempt("P-2", "weak_pulse")] * 3
        ),
        make_visit(ago=8, name="Overdue", raised_to="refer"),
        make_visit(ago=30, name="Lost", calls=lost),
        revised(missed, outcome=outcome(missed, admitted="later", died=True)),
        make_visit(ago=90, name="Old"),
        make_visit(
            ago=5,
            name="Simulated",
            found={"spo2_pct": 80},
            simulated=True,
            oximetry=[attempt(reason="motion")],
        ),
    )
    Phone.invited(hub, http, "Worker B").sync(
        make_visit(ago=0, name="Other", oximetry=[attempt("P-2", "weak_pulse")])
    )


def listed(page):
    return re.findall(r'href="/visits/[\w-]+">([^<]*)', page)


@pytest.mark.usefixtures("programme")
def test_the_figures_are_those_of_the_visits(supervisor):
    overview = supervisor.words("/")
    for figures in (
        "Visits 7 by 2 workers",
        "Referred 2 29% of visits",
        "SpO₂ under 90% 1 17% of those measured",
        "Calls due 2 and 2 overdue",
        "Lost to follow-up 1 50%",
        "Worker A North 6 2 33% 1 20% 1 17%",
    ):
        assert figures in overview
    assert "Visits 8 by" in supervisor.words("/?days=0")
    assert "Visits 1 by 1 worker " in supervisor.words("/?phone=2")
    assert re.search("Needed admission 1 100%.* Not referred 1 100%.* Died 1", supervisor.words("/follow-up"))
    readings = supervisor.words("/readings")
    assert "5 of 8 tries" in readings
    assert "Worker B 100% 1 weak pulse Worker A 57% 7 weak pulse" in readings
    assert "P-2 0.1.0 100% 4 weak pulse P-1 0.1.0 25% 4 motion" in readings


@pytest.mark.usefixtures("programme")
def test_visits_are_listed_by_kind_and_found_by_name(supervisor):
    def found(words):
        return listed(supervisor.post("/visits", words=words).text)

    assert listed(supervisor.page("/visits?kind=due")) == ["100% Due", "Also due"]
    assert listed(supervisor.page("/visits?kind=admission_not_referred")) == ["Missed"]
    assert "89%" in supervisor.words("/visits?kind=hypoxaemia")
    assert (found(" nour  AICHA"), found("%"), found("' OR 1=1 --\0")) == (["Aïcha Nour"], ["100% Due"], [])
    for address in (
        "/visits?kind=x",
        "/visits?page=-1",
        "/?days=99999999",
        "/?phone=99999999999",
        "/visits/x",
    ):
        assert supervisor.http.get(address).status_code == 422
    for address in ("/phones/9", "/packs/9/file", f"/visits/{make_visit()['id']}", "/nowhere"):
        assert supervisor.http.get(address).status_code == 404


@pytest.mark.usefixtures("programme")
def test_the_call_list_counts_tries_and_a_child_who_is_given_up_is_lost(phone, supervisor):
    def calls(kind):
        return re.findall(
            r'<tr id="([\w-]+)"><td[^>]*><a[^>]*>([^<]*)', supervisor.page(f"/calls?kind={kind}"), re.DOTALL
        )

    visit = make_visit(ago=5, name="Tried", calls=[{"at": days_ago(1).isoformat(), "result": "no_answer"}])
    visit["child"]["telephone"] = "+99900012345"
    phone.sync(visit)
    assert [name for _, name in calls("due")] == ["Also due", "Tried", "100% Due"]
    back = supervisor.post(f"/visits/{visit['id']}/calls?phone=1").headers["location"]
    assert "+99900012345 Worker A Home care 2 no answer" in supervisor.words(back)

    supervisor.post(f"/visits/{visit['id']}/calls", give_up="yes")
    phone.sync(revised(visit))
    assert ([name for _, name in calls("lost")], len(calls("due"))) == (["Tried", "Lost"], 2)
    assert supervisor.words(f"/visits/{visit['id']}").count("Call on") == 3
    supervisor.post(f"/visits/{visit['id']}/outcome", admitted="no", known_on=str(date.today()))
    assert [name for _, name in calls("lost")] == ["Lost"]


@pytest.mark.usefixtures("programme")
def test_each_tile_opens_a_list_of_as_many_visits(supervisor):
    for page in ("/", "/follow-up", "/?days=30&phone=1"):
        for tile in LexborHTMLParser(supervisor.page(page)).css(".tile[href*='kind=']"):
            rows = LexborHTMLParser(supervisor.page(tile.attrs["href"])).css("tbody tr")
            assert len(rows) == int(tile.css_first("strong").text()), tile.text()
    assert "1 simulated visit is left out" in supervisor.words("/visits")
    assert listed(supervisor.page("/visits?kind=simulated")) == ["Simulated"]
    assert listed(supervisor.post("/visits", words="simul").text) == ["Simulated"]


@pytest.mark.usefixtures("programme")
def test_a_call_stays_on_the_list_however_old_it_is_with_its_urgency(supervisor):
    assert re.search("Overdue 14 mo 8 .* Refer now .* Old 14 mo 90 ", supervisor.words("/calls?kind=overdue"))
    assert re.search("Worker A 2 2 ", supervisor.words("/follow-up?days=1"))


@on_one_database
def test_a_search_has_an_address_that_names_nobody_and_that_only_this_login_can_read(phone, supervisor):
    phone.sync(make_visit(name="Zzprivate"), make_visit(name="Other"))
    address = str(supervisor.post("/visits", words="Zzprivate").url)
    assert b"Zzprivate" not in address.encode() + unb64(address.partition("search=")[2])
    assert listed(supervisor.page(address)) == ["Zzprivate"]
    supervisor.post("/logout")
    supervisor.log_in()
    assert "search again" in supervisor.http.get(address).text


def test_the_list_is_paged_with_no_visit_missed(phone, supervisor):
    template = make_visit()
    phone.sync(
        *(
            template | {"id": (id_ := f"{template['id'][:-2]}{n:02}"), "child": {"id": id_, "name": str(n)}}
            for n in range(60)
        )
    )
    names = listed(supervisor.page("/visits")) + listed(supervisor.page("/visits?page=1"))
    assert sorted(map(int, names)) == list(range(60))


def test_the_fleet_shows_silence_a_wrong_clock_an_old_pack_and_refusals(hub, http, phone, supervisor):
    publish_a_pack(hub)
    phone.state = {"clock": (datetime.now(DHAKA) + timedelta(days=3, hours=1)).isoformat(), "unsent": 12}
    phone.sync(make_visit(consent=False), make_visit(ago=3, oximetry=[attempt("P-0")]))
    phone.sync(make_visit(consent=False), make_visit(ago=2, oximetry=[attempt()]))
    with hub.database.writing() as connection:
        connection.execute(update(schema.phones).values(contact_s=schema.phones.c.contact_s - 9 * 86400))
    link = re.search(r">(http[^<]+)</textarea>", supervisor.post("/phones", worker="Worker B").text)[1]
    assert "Worker B Not heard from never" in supervisor.words("/phones")
    with hub.database.writing() as connection:  # She was given her code nine days ago.
        earlier = schema.phones.c.code_expires_s - 9 * 86400
        connection.execute(update(schema.phones).values(code_expires_s=earlier))
    assert "Phones to check 2 of 2" in supervisor.words("/")
    healthy = Phone(link, http)
    healthy.state = {"pack_version": 1}
    healthy.sync()
    fleet = supervisor.words("/phones")
    assert (
        "Worker A North Enrolled 9 days ago 3 days fast 0.1.0 P-1 0.1.0 shipped, not the newest 12 1" in fleet
    )
    assert "Worker B Enrolled just now right 0.1.0 1" in fleet
    assert "Phones to check 1 of 2" in supervisor.words("/")
    assert "without consent" in supervisor.words("/phones/1")
    supervisor.post("/phones/2/revoke")
    assert healthy.post(healthy.message()).status_code == 401


def test_a_visit_shows_its_reasons_waveform_and_corrections_and_its_viewing_is_logged(hub, phone, supervisor):
    data, reading = simulated_recording(85)
    visit = make_visit(
        name="Zzprivate",
        found={"spo2_pct": 85, "fever": True, "malaria_test": "negative"},
        oximetry=[reading],
    )
    phone.sync(
        visit, revised(visit, answers=visit["answers"] | {"muac_mm": 154}, correction="Digits swapped")
    )
    assert "still on the phone" in supervisor.page(f"/visits/{visit['id']}")
    phone.put(visit, data)
    page = supervisor.page(f"/visits/{visit['id']}")
    assert "very low oxygen: SpO2 85% (under 90%)" in text_of(page)
    assert "MUAC: 145 → 154 · “Digits swapped”" in supervisor.words(f"/children/{visit['child']['id']}")
    assert "36%" not in page  # the model's background rate of malaria, which a test has outdated
    assert sum(path.count("L") + 1 for path in re.findall(r'<path d="(M[^"]*)"', page)) == 20 * 75 + 1

    supervisor.post("/visits", words="Zzprivate")
    supervisor.post("/files/export", identifiers="on")
    with hub.database.reading() as connection:
        entries = [entry[2:] for entry in audit.entries(connection, count=4)]
    assert entries == [
        ("admin", "exported the cohort", "with identifiers"),
        ("admin", "searched the visits", visit["id"]),
        ("admin", "viewed a child", visit["child"]["id"]),
        ("admin", "viewed a visit", visit["id"]),
    ]


@on_one_database
def test_users_text_stays_text_on_every_page(hub, http, supervisor):
    phone = Phone.invited(hub, http, MARKUP, site=MARKUP)
    phone.state = {"app_version": MARKUP}
    visit = make_visit(
        oximetry=[attempt(MARKUP, MARKUP)],
        correction=MARKUP,
        app_version=MARKUP,
        sources={"spo2_pct": MARKUP},
    )
    visit["child"] |= dict.fromkeys(("name", "caregiver", "telephone", "village"), MARKUP)
    visit["answers"] |= {MARKUP: MARKUP, "temp_c": MARKUP}
    visit["decision"]["reasons"] = [{"key": MARKUP}, {"key": "rule.hypoxaemia", "values": {"value": MARKUP}}]
    phone.sync(visit, make_visit(answers={MARKUP: []}))
    supervisor.publish("/packs", hypoxaemia="88", note=MARKUP)
    addresses = (
        "/",
        "/visits",
        f"/visits/{visit['id']}",
        "/follow-up",
        "/calls?kind=overdue",
        "/readings",
        "/phones",
        "/phones/1",
        "/packs",
        "/audit",
    )
    posts = (
        supervisor.post("/visits", words=MARKUP),
        supervisor.post("/phones/1/code"),
        supervisor.post("/phones", worker=MARKUP),
    )
    for page in (*map(supervisor.page, addresses), *(response.text for response in posts)):
        assert ("&lt;img src=x" in page, "<img src=x" in page) == (True, False)


@pytest.mark.parametrize(
    ("days", "period"), [(1, "day"), (30, "day"), (90, "week"), (365, "week"), (2000, "month")]
)
def test_a_timeline_holds_every_visit_once_under_an_axis_that_covers_it(days, period):
    last = date(2027, 3, 1)
    by_day = {last - timedelta(ago): Counter(refer=ago % 7 + 1) for ago in range(-1, days, 2)}
    timeline = Timeline.of(by_day, None, last)
    heights = [column.tally["refer"] for column in timeline.columns]
    assert (timeline.period, sum(heights)) == (period, sum(by_day.values(), Counter())["refer"])
    assert max(heights) <= timeline.ticks(["refer"])[-1] < 2 * max(heights) + 2


def test_a_waveform_breaks_at_a_gap_and_a_long_one_is_cut_short():
    encoder = Encoder(Decoder(simulated_recording()[0]).device, started="")
    flat = (100_000,) * 150
    events = [
        Samples(0, flat, flat),
        Gap(150, 75, Cause("link")),
        Samples(225, flat, flat),
        Gap(375, 900_000, Cause("link")),
    ]
    trace = Trace.of(encoder.begin() + encoder.feed(events))
    assert (trace.strips[0].path.count("M"), len(trace.strips), trace.duration_s) == (2, 8, 12_005)
    assert Trace.of(encoder.begin()) is None
