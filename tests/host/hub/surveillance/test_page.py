"""Where to look, from phones' visits to the page and the visits behind each item."""

import html
import re

import pytest

from oxitriage.hub import demo
from oxitriage.hub.access import accounts
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from tests.host.hub.clients import PASSWORD, Phone, Supervisor, attempt, make_visit, text_of
from tests.host.hub.conftest import on_one_database

PNEUMONIA = {"cough": True, "cough_days": 2, "breaths_per_min": 48}
NO_AMOXICILLIN = PNEUMONIA | {"out_of_amoxicillin": True}


def items(supervisor):
    """By title, each item's words and link."""
    found = {}
    for item in re.findall(
        r'<section class="decision.*?</section>', supervisor.page("/where-to-look"), re.DOTALL
    ):
        title, link = re.search(r"<h2>([^<]*)", item)[1].strip(), re.search(r'href="([^"]*)', item)[1]
        found[html.unescape(title)] = html.unescape(text_of(item)), html.unescape(link)
    return found


def readings(serial, spo2_pct, count=16, **parts):
    """One a day, in turn 1 under, at and 1 over that SpO2."""
    values = [spo2_pct + ago % 3 - 1 for ago in range(count)]
    return [
        make_visit(ago=ago + 1, found={"spo2_pct": pct}, oximetry=[attempt(serial, spo2_pct=pct)], **parts)
        for ago, pct in enumerate(values)
    ]


def test_a_stock_out_is_listed_with_its_children_until_she_gives_it(phone, supervisor):
    assert "Nothing stands out" in supervisor.words("/where-to-look")
    given = [{"medicine": "amoxicillin", "given": True}]
    own_medicine = [{"medicine": "vitamin_a", "given": False, "why_not": "out_of_stock"}]
    phone.sync(
        make_visit(ago=9, name="Earlier", found=NO_AMOXICILLIN),
        make_visit(ago=8, found=PNEUMONIA, given=given),
        make_visit(ago=5, name="First", found=NO_AMOXICILLIN),
        make_visit(ago=4, found=PNEUMONIA | {"allergy_amoxicillin": True}, given=own_medicine),
        make_visit(ago=3, name="Second", found=NO_AMOXICILLIN),
        make_visit(ago=3, name="Practice", found=NO_AMOXICILLIN, simulated=True),
    )
    words, link = items(supervisor)["Worker A has run out of amoxicillin"]
    assert "2 children have gone without it" in words
    assert re.findall(r'href="/visits/[^"]*">(\w+)', supervisor.page(link)) == ["Second", "First"]
    assert "Worker A has run out of amoxicillin" in supervisor.words("/")
    phone.sync(make_visit(ago=1, found=PNEUMONIA, given=given))
    assert list(items(supervisor)) == ["Worker A has run out of vitamin a"]


def test_a_high_probe_is_found_at_altitude_and_only_its_site_is_told(hub, http, supervisor):
    serial = "<b>&P 1"
    for worker, site, visits in (
        (
            "<i>A",
            "High & dry",
            readings(serial, 97) + readings("typed", 97, 3, sources={"spo2_pct": "typed"}),
        ),
        ("B", "High & dry", readings("P2", 93)),
        ("C", "High & dry", readings("P3", 93)),
        ("D", "Low", readings("P4", 98)),
    ):
        Phone.invited(hub, http, worker, site=site).sync(*visits)
    [(title, (words, link))] = items(supervisor).items()
    assert title == "<i>A's probe reads high"
    assert "16 readings since" in words
    assert f"({serial}) lie 4.0 points of SpO₂ from what is expected" in words
    assert "against 2 others at her site" in words
    assert "1 to 16 of 16" in supervisor.words(link)
    assert not re.search("<i>A|<b>&", supervisor.page("/where-to-look") + supervisor.page(link))

    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, "low", PASSWORD, by="test")
        accounts.set_sites(connection, "low", ["Low"], by="test")
    (limited := Supervisor(http)).log_in("low")
    assert items(limited) == {}
    assert "None found" in limited.words(link)


def test_a_rise_in_low_oxygen_follows_the_sites_limit_and_skips_revisits(hub, phone, supervisor):
    low = [make_visit(ago=2, found={"spo2_pct": 88}) for _ in range(14)]
    again = make_visit(ago=1, found={"spo2_pct": 88}, revisit_of=low[0]["id"])
    phone.sync(
        *(make_visit(ago=ago, found={"spo2_pct": 88 + 10 * (ago != 50)}) for ago in range(1, 71)), *low, again
    )
    words, link = items(supervisor)["More low oxygen at North"]
    assert "under 90% in 14 of 20 children measured" in words
    assert "70%, against 1.8% in earlier weeks" in words
    assert "1 to 14 of 14" in supervisor.words(link)
    packs.publish(
        hub, PackChange(limits={"hypoxaemia": 87}), site="North", note="", confirmed=True, by="test"
    )
    assert "More low oxygen at North" not in items(supervisor)


@on_one_database
@pytest.mark.parametrize(
    "query", ["topic=other&days=7", "topic=spo2&days=-1", "topic=spo2&days=7&detail=%00"]
)
def test_a_wrong_address_is_refused(supervisor, query):
    assert supervisor.http.get(f"/where-to-look/visits?{query}").status_code == 422


@on_one_database
def test_the_demo_lists_its_planted_faults_and_nothing_else(hub, supervisor, monkeypatch):
    monkeypatch.setattr(demo, "_WAVEFORMS_EACH", 0)
    object.__setattr__(hub.settings, "demo", True)
    demo.fill(hub, 2000)
    found = items(supervisor)
    assert list(found) == [
        "Worker J's probe reads high",
        "More low oxygen at Highland",
        "Worker F has run out of amoxicillin",
        "More diarrhoea at South",
        "Worker B counts few breaths",
        "Worker C's readings often fail",
        "Phones not heard from for a week: 1",
        "Phones without the newest pack: 1",
        "Phones with a wrong clock: 1",
    ]
    for words, link in list(found.values())[:5]:
        count = re.search(r"(\d+) (readings|counts|children have|of \d+ children)", words)[1]
        assert f" of {count} " in supervisor.words(link)
