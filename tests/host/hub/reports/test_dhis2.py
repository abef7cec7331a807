import logging
import tomllib
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.hub.exports import remote
from oxitriage.hub.exports.dhis2 import drafting
from oxitriage.hub.exports.dhis2.api import DataSet, Dhis2, Named
from oxitriage.hub.exports.dhis2.mapping import read_mapping
from oxitriage.hub.exports.dhis2.sending import export_values
from tests.host.hub.conftest import on_one_database
from tests.host.hub.reports import conftest as cases
from tests.host.hub.reports.conftest import FIRST_DAY, MONTH, record
from tests.host.hub.reports.dhis2_stand_in import (
    ANTIBIOTIC,
    BOYS,
    DATA_SET,
    DEFAULT,
    DIARRHOEA,
    ELSEWHERE,
    GIRLS,
    NORTH,
    SOUTH,
    STRANGER,
    TOKEN,
    VISITS,
    FakeDhis2,
)

PERIOD = MONTH.replace("-", "")
STORED = Path(__file__).parents[3] / "fixtures" / "dhis2-mapping-v1.toml"
MAPPING = STORED.read_text()
SUCCESS = {"status": "SUCCESS", "importCount": {"imported": 0}}


@pytest.fixture
def seen(north, south):
    """North has two girls and a boy with diarrhoea, and South one visit of version 0.1.0."""
    found = record(**cases.DIARRHOEA)
    visits = [north.saw(3, found, sex=sex) for sex in ("female", "female", "male")]
    south.saw(3, record(released=True))
    north.sync()
    south.sync()
    return visits


@pytest.fixture
def server(hub, cli, tmp_path, monkeypatch):
    """`server.send(*options, old=new)` runs the command, with those replacements in the mapping."""
    monkeypatch.setenv("DHIS2_TOKEN", TOKEN)
    monkeypatch.setattr(remote, "sleep", lambda _: None)
    monkeypatch.chdir(tmp_path)
    stand_in = FakeDhis2(43)

    def send(*options, month=MONTH, **replacements):
        text = MAPPING
        for old, new in replacements.items():
            text = text.replace(old, new)
        Path("dhis2.toml").write_text(text)
        months = ["--month", month] if month else []
        return cli("export", "dhis2", hub.folder, stand_in.url, "dhis2.toml", *months, *options)

    with stand_in.serving() as stand_in.url:
        stand_in.send = send
        yield stand_in


def stored(server, unit):
    """Without zeros, which only 2.43 keeps."""
    return {
        key[2:]: value for key, value in server.values.items() if key[:2] == (unit, PERIOD) and value != "0"
    }


def test_it_sends_after_a_dry_run_and_again_after_a_correction(server, seen, north):
    result = server.send("--dry-run")
    assert (result.status, server.values) == (0, {})
    assert (
        f"North, {MONTH}: passed the dry run, and was not sent.\n  visits: 3\n  diarrhoea female: 2"
        in result.out
    )
    for server.version in (37, 38, 43):
        server.values, server.requests = {(SOUTH, PERIOD, ANTIBIOTIC, DEFAULT): "7"}, []
        for _ in range(2):
            result = server.send()
            assert (result.status, result.out) == (0, f"North, {MONTH}: sent.\nSouth, {MONTH}: sent.\n")
            assert stored(server, NORTH) == {
                (VISITS, DEFAULT): "3",
                (DIARRHOEA, GIRLS): "2",
                (DIARRHOEA, BOYS): "1",
            }
        imports = ["dryRun=true" in address for method, address in server.requests if method == "POST"]
        assert imports == [True, True, False, False] * 2
        assert (SOUTH, PERIOD, ANTIBIOTIC, DEFAULT) not in server.values
        assert f"South, {MONTH}: left blank, since the records do not say: antibiotic_advised." in result.err
    assert server.values[NORTH, PERIOD, ANTIBIOTIC, DEFAULT] == "0"

    north.correct(seen[2], record())
    north.erase(seen[0]["child"])
    north.sync()
    before = server.values
    for server.version in (37, 38, 43):
        server.values = dict(before)
        assert server.send().status == 0
        assert stored(server, NORTH) == {(VISITS, DEFAULT): "2", (DIARRHOEA, GIRLS): "1"}


@on_one_database
def test_each_refusal_is_named_in_the_mappings_terms_and_its_form_is_not_sent(server, seen):
    for server.version in (37, 38, 43):
        for replacements, said in [
            ({ANTIBIOTIC: "Mistyped001"}, "refused antibiotic_advised. Check the data element's ID"),
            ({ANTIBIOTIC: STRANGER}, "refused antibiotic_advised. Check the data element's ID"),
            ({BOYS: DEFAULT}, "refused diarrhoea male. Check the category option combo's ID"),
            ({DATA_SET: "Mistyped001"}, "Mistyped001"),
        ]:
            result = server.send(**replacements)
            assert (result.status, said in result.err, server.values) == (2, True, {}), result.err
        result = server.send(**{SOUTH: ELSEWHERE})
        assert "Check the site's ID under [sites]" in result.err
        assert result.out == f"North, {MONTH}: sent.\nSouth, {MONTH}: failed the dry run, and was not sent.\n"
        server.values, server.approved = {}, {NORTH}
        result = server.send()
        assert f"North, {MONTH}: refused every value. That month has been approved" in result.err
        assert (result.status, stored(server, NORTH), "refused 1 of 2 reports" in result.err) == (2, {}, True)
        server.values, server.approved = {}, set()


@on_one_database
def test_sites_months_and_gaps(server, seen, north, hub):
    north.saw(4, record(**cases.DIARRHOEA), sex=None)
    north.saw(4, record(without=["diarrhoea"]))
    north.saw(4, record(), simulated=True)
    north.sync()
    result = server.send(**{SOUTH: NORTH})
    assert (result.out, stored(server, NORTH)[VISITS, DEFAULT]) == (f"North and South, {MONTH}: sent.\n", "6")
    for note in (
        "do not say are not counted: diarrhoea 1, antibiotic_advised 1.",
        "unmapped age or sex are not counted: diarrhoea 1.",
    ):
        assert note in result.err
    assert "Left out simulated visits: 1." in result.err
    assert "Left out visits of South, which has no ID in the mapping: 1." in server.send(**{SOUTH: ""}).err
    assert "The mapping lacks these sites: 'South'" in server.send(**{'"South"': '"Sud"'}).err

    server.values = {}
    assert "Nothing to send" in server.send(month=f"{FIRST_DAY - timedelta(1):%Y-%m}").out
    assert "has not begun" in server.send(month="8000-01").err
    assert server.values == {}
    assert "no visits, so every value is zero" in server.send(month=None).err
    assert set(server.values.values()) == {"0"}
    assert all(PERIOD < period < f"{date.today():%Y%m}" for _, period, _, _ in server.values)


@on_one_database
def test_a_unit_whose_visits_have_all_moved_is_named_since_dhis2_still_counts_them(server, seen, hub, cli):
    assert "clear it" not in server.send().err
    assert cli("hub", "worker", hub.folder, "Worker B", "--site", "North", "--with-visits").status == 0
    result = server.send()
    assert [stored(server, unit)[VISITS, DEFAULT] for unit in (NORTH, SOUTH)] == ["4", "1"]
    assert f"South, {MONTH}: not sent" in result.err
    assert "clear it in DHIS2" in result.err


@on_one_database
def test_no_failure_passes_for_success_or_shows_the_token(server, seen, monkeypatch, hub, cli, caplog):
    caplog.set_level(logging.DEBUG)
    old_conflict = {"object": ANTIBIOTIC, "value": f"\x1b[2J{TOKEN}"}
    for scripted, status, cause in [
        ([(503, b"")] * 4, 1, "cannot be reached (HTTP 503)"),
        ([(200, b"<html>Log in</html>")], 1, "did not answer as DHIS2's API does"),
        ([(200, {"status": "OK"})], 1, "did not answer as DHIS2's API does"),
        ([(302, b"")], 1, "a redirect, which is not followed"),
        ([(307, SUCCESS)], 1, "a redirect, which is not followed"),
        ([(403, {"message": "Access is denied"})], 2, "DHIS2 refused: Access is denied"),
        ([(200, SUCCESS | {"status": "ERROR", "description": "It failed"})] * 2, 2, '"It failed"'),
        ([(200, SUCCESS | {"conflicts": [old_conflict]})] * 2, 2, "refused antibiotic_advised. DHIS2 said"),
        ([None, None, *[(409, {"response": SUCCESS | {"status": "WARNING"}})] * 2], 2, "status was WARNING"),
    ]:
        server.scripted = scripted
        result = server.send()
        assert (result.status, cause in result.err, server.values) == (status, True, {}), result.err
        assert not any(secret in result.out + result.err for secret in (TOKEN, "\x1b"))
    server.scripted = [None, None, "drop", None, *[(502, b"")] * 4]
    assert f"DHIS2 has confirmed North, {MONTH}, and it is safe to run this again" in server.send().err
    assert all(address.startswith("/dhis/api/") and TOKEN not in address for _, address in server.requests)
    assert TOKEN not in cli("hub", "log", hub.folder).out + caplog.text

    server.calendar = "nepali"
    assert "nepali calendar" in server.send().err
    monkeypatch.setenv("DHIS2_TOKEN", "d2pat_expired")
    assert "it may have expired" in server.send().err
    monkeypatch.delenv("DHIS2_TOKEN")
    assert "Set DHIS2_TOKEN" in server.send().err


@pytest.mark.parametrize(
    "url", ["http://dhis2.invalid", "https://a:b@dhis2.invalid", "https://dhis2.invalid:x"]
)
def test_an_address_that_would_expose_the_token_is_refused(url):
    with pytest.raises(BadInput, match="address cannot be used"):
        Dhis2(url, TOKEN)


@on_one_database
def test_a_demonstration_is_not_reported(hub):
    demo = replace(hub, settings=hub.settings.model_copy(update={"demo": True}))
    server = Mock(spec=Dhis2, url="https://dhis2.invalid")
    with pytest.raises(BadInput, match="simulated"):
        export_values(demo, server, STORED, [], dry_run=False, by="test")


@on_one_database
def test_a_draft_from_the_hub_and_from_the_server(server, seen, hub, cli):
    assert "dhis2-mapping" in cli("export", "dhis2", hub.folder, server.url, "none.toml").err
    assert cli("export", "dhis2-mapping", hub.folder, "plain.toml").status == 0
    plain = tomllib.loads(Path("plain.toml").read_text())
    assert (plain["sites"], plain["counts"]["pneumonia denominator"]) == ({"North": "", "South": ""}, "")
    assert "data_set needs" in cli("export", "dhis2", hub.folder, server.url, "plain.toml").err

    draft = "export", "dhis2-mapping", hub.folder, "read.toml", "--url", f"{server.url}/api/"
    assert f"{DATA_SET}  Community monthly\n  DataSet0002  Stock" in cli(*draft).err
    assert cli(*draft, "--data-set", "community monthly").status == 0
    for line in (f"# {SOUTH}  South health post", f"# {DIARRHOEA}.{BOYS}  Diarrhoea: Male"):
        assert line in Path("read.toml").read_text().splitlines()
    assert cli("export", "dhis2", hub.folder, server.url, "read.toml", "--month", MONTH).status == 0
    assert server.values == {(NORTH, PERIOD, VISITS, DEFAULT): "3"}


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"])), st.text(st.characters(codec="utf-8")))
@settings(max_examples=30)
def test_any_name_stays_text_in_a_draft(site, name):
    units = [{"id": NORTH, "name": name}]
    data_set = DataSet(id=DATA_SET, name=name, periodType="Monthly", organisationUnits=units)
    draft = tomllib.loads("\n".join(drafting._lines([site], data_set)))
    assert (draft["data_set"], list(draft["sites"])) == (DATA_SET, [site])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format_version = 1", "format_version = 2", "update oxitriage"),
        ("format = ", "# ", "must start with format"),
        ("[counts]", "[count]", "no setting called 'count' (try counts)"),
        ("diarrhoea male", "diarrhea male", "no indicator called 'diarrhea' (try diarrhoea)"),
        ("diarrhoea male", "diarrhoea boys", "no part, age band or sex called 'boys'"),
        ("diarrhoea male", "diarrhoea unknown denominator", "more than one of"),
        ('"diarrhoea male"', "diarrhoea.male", "must be one name in quotes"),
        (BOYS, GIRLS, "'diarrhoea female' and 'diarrhoea male' go to the same place"),
        (f".{BOYS}", "", "go to the same place"),
        (VISITS, "Visits", "'visits' needs a data element's ID"),
        (NORTH, "../users", "'North' needs an ID"),
        ('"South"', '"NORTH"', "one site twice"),
        (f'"{NORTH}"', NORTH, "line 6"),
    ],
)
def test_a_wrong_mapping_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "dhis2.toml").write_text(MAPPING.replace(old, new))
    with pytest.raises(BadInput) as error:
        read_mapping(tmp_path / "dhis2.toml")
    assert cause in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_mapping_saved_by_notepad(tmp_path, encoding):
    (tmp_path / "dhis2.toml").write_text(MAPPING, encoding, newline="\r\n")
    assert read_mapping(tmp_path / "dhis2.toml") == read_mapping(STORED)


def test_a_draft_lists_only_the_nearest_of_a_countrys_units():
    units = [Named(id=f"Unit{number:07}", name=f"Post {number}") for number in range(300)]
    lines = list(drafting._sites(["Ngelehun"], [*units, Named(id=NORTH, name="Ngelehun CHC")]))
    assert (lines[1], lines[3:]) == ('"Ngelehun" = ""', [f"# {NORTH}  Ngelehun CHC"])
