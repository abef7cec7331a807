import csv
import io
import itertools
import json
import stat
from datetime import date, timedelta

import pytest

from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage_models import SHIPPED, default_pack, load_pack
from tests.host.hub.clients import Phone, days_ago, make_visit
from tests.host.hub.conftest import on_one_database
from tests.host.hub.exports.conftest import NAMES


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.fixture
def export(hub, cli, tmp_path):
    numbers = itertools.count()

    def run(*args):
        run.path = tmp_path / f"cohort{next(numbers)}.csv"
        run.result = cli("export", "cohort", hub.folder, run.path, *args)
        assert run.result.status == 0, run.result.err
        return table(run.path.read_text(encoding="utf-8"))

    return run


@pytest.mark.parametrize("args", [[], ["--identifiers"]])
def test_score_reads_it_as_it_is_and_gives_the_phones_risks(crowd, export, cli, args):
    sent = {visit["id"]: visit for visit in crowd(60)}
    assert len(export(*args)) == 60
    for model in SHIPPED:
        result = cli("score", model, export.path)
        assert result.status == 0, result.err
        pairs = [
            (row["risk"], sent[row["visit"]]["decision"]["models"].get(model, {}).get("risk"))
            for row in table(result.out)
        ]
        assert any(on_phone for _, on_phone in pairs) or model == "ebola"
        for scored, on_phone in pairs:
            assert on_phone is None or float(scored) == pytest.approx(on_phone, abs=1e-3)


def test_labels_follow_the_facts_and_lost_children_stay_unknown(crowd, export):
    sent = {visit["id"]: visit for visit in crowd(80)}
    rows = export()
    for row in rows:
        facts = sent[row["visit"]].get("outcome")
        expected = (
            ("lost", "", "")
            if facts is None
            else ("done", str(int(facts["admitted"] != "no")), str(int(facts["died"])))
        )
        assert (row["follow_up"], row["admission"], row["died"]) == expected
    assert {row["admission"] for row in rows} == {row["malaria"] for row in rows} == {"", "0", "1"}
    assert [row["week"] for row in rows] == sorted(row["week"] for row in rows)


def test_identifiers_are_there_only_when_asked_for_and_stay_text(named, export):
    [row] = export()
    text = export.path.read_text()
    assert not any(word in text for word in ("Zz", "99900012345", "2025-11-17", "Worker A"))
    assert (row["days_to_death"], row["died_91_days"], row["site"], row["spo2_source"]) == (
        "3",
        "1",
        "North",
        "probe",
    )
    assert (float(row["sqi"]), float(row["spo2_pct"])) == (
        named["oximetry"][0]["sqi"],
        named["answers"]["spo2_pct"],
    )
    assert stat.S_IMODE(export.path.stat().st_mode) == 0o600
    [row] = export("--identifiers")
    assert (row["child_name"], row["telephone"], row["caregiver"]) == (
        "'=Zzname()",
        "'+99900012345",
        NAMES["caregiver"],
    )
    dictionary = table(export.path.with_suffix(".dictionary.csv").read_text())
    assert [entry["column"] for entry in dictionary] == list(row)
    assert sum(entry["identifier"] == "1" for entry in dictionary) == 7
    assert [(e["unit"], e["values"]) for e in dictionary if e["column"] == "muac_mm"] == [
        ("mm", "from 50 to 350")
    ]


def test_the_day_of_the_visit_does_not_give_away_the_date_of_birth(crowd, export):
    crowd(21)
    dated = export("--dates")
    days = {row["visit"]: date.fromisoformat(row["date"]) for row in dated}
    assert (len(set(days.values())), "born_on" in dated[0]) == (21, False)
    weeks = sorted((str(day - timedelta(day.weekday())), visit) for visit, day in days.items())
    assert [(row["week"], row["visit"]) for row in export()] == weeks  # nor does a row's place


@on_one_database
def test_a_week_is_never_taken_for_the_day_in_a_fit_to_the_weather(crowd, export, cli):
    crowd(30)
    export()
    result = cli("study", "derive", "brintz", export.path)
    assert (result.status, "--dates" in result.err) == (2, True), result.err


def test_what_cannot_be_right_is_left_out_and_counted(phone, export):
    odd = make_visit(started_at="1970-01-01T00:00:00Z")
    odd["answers"] |= {"temp_c": 98.6, "cough": "=1+1", "fathers_name": "Zz"}
    phone.sync(odd, make_visit(simulated=True))
    [row] = export()
    assert (row["temp_c"], row["cough"], row["week"], row["clock_doubtful"], row["muac_mm"]) == (
        "",
        "",
        "",
        "1",
        "145",
    )
    for kind in ("simulated visits: 1", "impossible values of temp_c: 1", "no pack here asks: 1"):
        assert kind in export.result.err


@on_one_database
def test_a_programmes_own_question_keeps_its_column_after_the_pack_drops_it(hub, phone, export):
    document = json.loads(json.dumps(default_pack().document))
    document["changes"] = {"questions": {"malaria": {"kind": "yes_no", "section": "history"}}}
    document["wording"] = {
        "en": {"label.malaria": "malaria this year", "question.malaria": "Malaria this year?"}
    }
    pack = load_pack(document)
    packs.publish(hub, PackChange(files=[pack]), note="", by="test")
    packs.roll_back(hub, 0, by="test")
    phone.sync(make_visit(pack=pack, found={"malaria": True}))
    [row] = export()
    assert (row["answer_malaria"], row["malaria"]) == ("1", "")


def test_it_selects_by_day_and_site_and_overwrites_nothing(hub, http, phone, export, cli):
    phone.sync(*(make_visit(ago=ago) for ago in (1, 2, 3, 4)))
    Phone.invited(hub, http, "Worker B", site="South").sync(make_visit())
    assert len(export("--since", days_ago(3).date(), "--until", days_ago(2).date())) == 2
    assert [row["worker"] for row in export("--site", "south")] == ["W2"]
    assert "already exists" in cli("export", "cohort", hub.folder, export.path).err
    assert (
        "North, South"
        in cli("export", "cohort", hub.folder, export.path.with_name("new.csv"), "--site", "West").err
    )
    assert not export.path.with_name("new.csv").exists()
    assert 'exported the cohort,"site south, without identifiers' in cli("hub", "log", hub.folder).out
