"""The indicators, in the export and on the page, against a count from the exported cohort."""

import csv
import html
import re
from collections import Counter
from functools import cache, partial

import pytest

from oxitriage.hub.access import accounts
from oxitriage.hub.patients import visits
from oxitriage.hub.patients.histories import Histories
from oxitriage.hub.reports.months import Month
from tests.host.hub.clients import PASSWORD, text_of
from tests.host.hub.conftest import on_one_database
from tests.host.hub.reports import by_hand
from tests.host.hub.reports.conftest import DIARRHOEA, MONTH, record
from tests.host.hub.storage.test_upgrade import _secrets, upgraded  # noqa: F401

PARTS = "numerator", "denominator", "unknown"
PLACE = "month", "site", "worker", "age_band", "sex"
HEADINGS = {
    "Visits": "visits",
    "Danger sign": "danger_sign",
    "Pneumonia": "pneumonia",
    "Diarrhoea": "diarrhoea",
    "Positive malaria test": "malaria_positive",
    "Tested for malaria": "malaria_tested",
    "MUAC measured": "muac_measured",
    "Antibiotic advised": "antibiotic_advised",
    "Every medicine given": "medicines_given",
    "Amoxicillin given": "amoxicillin_given",
    "Antimalarial given": "artemether_lumefantrine_given",
    "Rectal artesunate given": "rectal_artesunate_given",
    "ORS given": "ors_given",
    "Zinc given": "zinc_given",
    "Referred now": "urgent_referral",
    "Referred today": "other_referral",
    "Referral completed": "referral_completed",
    "Revisit done": "revisit_done",
}
ROWS = {
    "Total": {},
    "Under 60 days, boys": {"age_band": "under_60_days", "sex": "male"},
    "From 60 days, girls": {"age_band": "from_60_days", "sex": "female"},
    "From 60 days, boys": {"age_band": "from_60_days", "sex": "male"},
    "Age not known, sex not known": {"age_band": "unknown_age", "sex": "unknown_sex"},
    "No site": {"site": ""},
    "=D": {"worker": "W4"},
    "North": {"site": "North"},
    "Worker A": {"worker": "W1"},
    "Worker C": {"worker": "W3"},
    "South": {"site": "South"},
    "Worker B": {"worker": "W2"},
}


def assert_equal_to_the_cohort(rows, cohort):
    keys = [(*(row[name] for name in PLACE), row["indicator"]) for row in rows]
    assert len(set(keys)) == len(keys)
    found = Counter(
        {(*key, part): int(row[part]) for key, row in zip(keys, rows, strict=True) for part in PARTS}
    )
    places = {row["visit"]: by_hand.place(row) for row in cohort}
    behind = by_hand.visits_behind(cohort)
    assert +found == Counter((*places[visit], *figure) for figure, ids in behind.items() for visit in ids)


def summed(rows, **among):
    chosen = [row for row in rows if among.items() <= row.items()]
    return {
        name: tuple(sum(int(row[part]) for row in chosen if row["indicator"] == name) for part in PARTS)
        for name in HEADINGS.values()
    }


def test_every_indicator_equals_an_independent_count_from_the_cohort(programme, exported):
    rows = exported("indicators")
    assert_equal_to_the_cohort(rows, exported("cohort", "--dates"))
    assert {row["indicator"] for row in rows} == set(HEADINGS.values())
    assert all(numerator for numerator, _, _ in summed(rows).values())

    ill, unsaid, followed = (summed(rows, worker=worker) for worker in ("W1", "W3", "W2"))
    assert (ill["pneumonia"], ill["amoxicillin_given"]) == ((4, 6, 1), (1, 3, 0))
    assert (ill["malaria_tested"], ill["muac_measured"], ill["zinc_given"]) == (
        (2, 4, 0),
        (9, 10, 0),
        (1, 2, 1),
    )
    assert (unsaid["visits"], unsaid["pneumonia"]) == ((7, 7, 0), (1, 2, 2))
    assert (unsaid["antibiotic_advised"], unsaid["urgent_referral"]) == ((0, 7, 4), (2, 7, 0))
    assert summed(rows, worker="W3", month=max(row["month"] for row in rows))["revisit_done"] == (0, 1, 1)
    assert (followed["revisit_done"], followed["referral_completed"]) == ((2, 6, 0), (1, 3, 1))
    assert (followed["diarrhoea"][0], summed(rows, worker="W2", sex="male")["diarrhoea"]) == (1, (1, 1, 0))
    assert summed(rows, month="")["visits"] == (1, 1, 0)

    assert_equal_to_the_cohort(
        exported("indicators", "--site", "south"), exported("cohort", "--dates", "--site", "South")
    )
    assert {row["worker_name"] for row in exported("indicators", "--identifiers") if not row["site"]} == {
        "'=D"
    }


def test_the_released_versions_visits_are_counted_or_unknown(upgraded, cli, tmp_path):  # noqa: F811
    def exported(name, *options):
        assert cli("export", name, upgraded.folder, tmp_path / f"{name}.csv", *options).status == 0
        return list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))

    rows, cohort = exported("indicators"), exported("cohort", "--dates")
    assert_equal_to_the_cohort(rows, cohort)
    figures, count = summed(rows), len(cohort)
    assert (figures["diarrhoea"], figures["muac_measured"]) == ((0, count, 0), (count, count, 0))
    assert (figures["antibiotic_advised"], figures["ors_given"]) == ((0, count, count), (0, 0, count))


def figures_on(page):
    """Each cell's row heading and indicator, and its links by part: their text and address."""
    for table in re.findall(r"<table.*?</table>", page, re.DOTALL):
        head, *rows = re.split(r"<tr[^>]*>", table)[1:]
        names = [HEADINGS[heading] for heading in re.findall(r"<b>(.*?)</b>", head)]
        for row in rows:
            heading, *cells = row.split("<td>")
            for name, cell in zip(names, cells, strict=True):
                links = {
                    "denominator" if slash else "unknown" if "unknown" in text else "numerator": (text, href)
                    for slash, href, text in re.findall(r'(/?)<a [^>]*href="([^"]*)">([^<]*)', cell)
                }
                yield text_of(heading), name, links


def listed(supervisor, address):
    return set(re.findall(r'href="/visits/([\w-]{36})"', supervisor.page(html.unescape(address))))


def test_each_figure_opens_exactly_the_visits_behind_it(programme, exported, supervisor, database_url):
    cohort, page = exported("cohort", "--dates"), supervisor.page(f"/report?month={MONTH}")
    places = {row["visit"]: dict(zip(PLACE, by_hand.place(row), strict=True)) for row in cohort}
    behind, figures = by_hand.visits_behind(cohort), list(figures_on(page))
    assert {(heading, name) for heading, name, _ in figures} == {
        (h, n) for h in ROWS for n in HEADINGS.values()
    }
    opened = cache(partial(listed, supervisor))
    for heading, name, links in figures:
        among = ROWS[heading] | {"month": MONTH}
        expected = {
            part: {visit for visit in behind[name, part] if among.items() <= places[visit].items()}
            for part in PARTS
        }
        assert ("unknown" in links) == bool(expected["unknown"])
        assert "numerator" in links or not expected["numerator"]
        for part, (text, address) in links.items():
            assert int(text.split()[0]) == len(expected[part]), (heading, name, part)
            # The links are the same on both databases, so PostgreSQL follows each kind of them once.
            if not database_url or heading == "Total":
                assert opened(address) == expected[part], (heading, name, part)

    caveats = {
        text_of(text): address for address, text in re.findall(r'href="([^"]*caveat=\w+)">([^<]*)', page)
    }
    assert {text: len(listed(supervisor, address)) for text, address in caveats.items()} == {
        "Counted: 1 visit whose date may be wrong.": 1,
        "Left out: 2 simulated visits.": 2,
    }
    download = supervisor.post(f"/report/export?month={MONTH}").content.decode("utf-8-sig")
    assert summed(list(csv.DictReader(download.splitlines()))) == summed(exported("indicators"), month=MONTH)


def test_a_sites_login_counts_only_its_own_visits(programme, hub, supervisor, south, exported):
    """One of South's children is handed to North, whose login may then read her story."""
    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, "north", PASSWORD, by="test")
        accounts.set_sites(connection, "north", ["North"], by="test")
        handed = Histories(connection, [child := next(iter(south.children()))])
        handed.hand_over(child, 1)
        handed.save()
    supervisor.log_in("north")
    hers = {
        row["visit"] for row in exported("cohort", "--dates", "--site", "North") if row["date"][:7] == MONTH
    }
    page = supervisor.page(f"/report?month={MONTH}")
    assert not re.search("South|Worker B|No site", page)
    assert next(figures_on(page))[2]["numerator"][0] == str(len(hers))
    assert listed(supervisor, f"/report/visits?month={MONTH}") == hers
    assert listed(supervisor, f"/report/visits?month={MONTH}&site=South") == set()
    download = supervisor.post(f"/report/export?month={MONTH}").content.decode("utf-8-sig")
    assert {row["site"] for row in csv.DictReader(download.splitlines())} == {"North"}


@on_one_database
def test_an_undated_visit_is_listed_apart(north, supervisor, hub):
    visit = north.see(record=record() | {"started_at": "2000-01-01T09:00:00+06:00"}, ago=9900)
    north.sync()
    with hub.database.reading() as connection:
        arrived_on = visits.case(connection, visit["visit"]).summary.day
    page = supervisor.page(f"/report?month={arrived_on:%Y-%m}")
    assert "No visits in this month" in page
    assert listed(supervisor, re.search(r'href="([^"]*)">Left out: 1 visit that', page)[1]) == {
        visit["visit"]
    }


@on_one_database
def test_what_no_record_says_is_not_shown_as_zero(north, supervisor):
    north.saw(3, record(**DIARRHOEA, released=True))
    north.sync()
    shown = {
        name: {part: text for part, (text, _) in links.items()}
        for heading, name, links in figures_on(supervisor.page(f"/report?month={MONTH}"))
        if heading == "Total"
    }
    assert (shown["diarrhoea"], shown["danger_sign"]) == ({"numerator": "1"}, {"numerator": "0"})
    assert (
        shown["antibiotic_advised"] == shown["ors_given"] == shown["revisit_done"] == {"unknown": "1 unknown"}
    )


@on_one_database
def test_a_long_list_has_pages(north, supervisor):
    found = record()
    ids = {north.saw(3, found)["visit"] for _ in range(52)}
    north.sync()
    address = f"/report/visits?month={MONTH}&site=North"
    older = re.search(r'href="([^"]*)">Older', supervisor.page(address))[1]
    assert listed(supervisor, address) | listed(supervisor, f"/report/visits{older}") == ids


@on_one_database
def test_a_new_hub_and_a_wrong_address(supervisor):
    assert "No visits in this month" in supervisor.words("/report")
    for query in ("month=2027-13", "month=0000-01", "age=old", "site=%00", "indicator=x", "part=x"):
        assert supervisor.http.get(f"/report/visits?{query}").status_code == 422, query


@pytest.mark.parametrize(
    ("text", "before", "after"), [("2027-01", "2026-12", "2027-02"), ("202712", "2027-11", "2028-01")]
)
def test_months_cross_the_year(text, before, after):
    assert [str(Month.parse(text).after(step)) for step in (-1, 1)] == [before, after]
