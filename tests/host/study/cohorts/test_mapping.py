"""Mapping files, their drafts, conditions, and REDCap's labels."""

import csv
import shlex
import shutil
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.files.tables import open_table
from oxitriage.study.cohorts.expressions import Condition
from oxitriage.study.table_columns import TableColumns
from tests.shared import ROOT, shared

INFANTS = ROOT / "docs/researcher/young-infants.toml"
TABLE = """\
age,lp.pos,Chest wall,dead,site,date,cough
10,0,0,Y,Trinidad and Tobago,2027-01-05,Checked
70,1,2,n,Kilifi,2027-02-05,Unchecked
,1,,,kilifi,,Don't know
"""


@pytest.fixture
def columns(tmp_path):
    def read(table=TABLE, mapping=None):
        (tmp_path / "cohort.csv").write_text(table, "utf-8")
        (tmp_path / "map.toml").write_text(f"version = 1\n[columns]\n{mapping}", "utf-8")
        return TableColumns(tmp_path / "cohort.csv", mapping=mapping and tmp_path / "map.toml")

    return read


def listed(values):
    return [None if np.isnan(value) else value for value in values]


def test_the_published_infants_give_the_same_answers_deaths_and_decisions_through_a_mapping(cli):
    published, ours = (shared(f"clinical/infants/{name}.csv") for name in ("as_published", "infants"))
    mapped, plain = (
        list(csv.DictReader(cli("score", "decision", *words, "--assume-no").out.splitlines()))
        for words in ([published, "--mapping", INFANTS], [ours])
    )
    assert len(mapped) == len(plain) == 2276
    for name in tomllib.loads(INFANTS.read_text())["columns"]:
        got, wanted = ([float(row[name] or "nan") for row in rows] for rows in (mapped, plain))
        assert got == pytest.approx(wanted, nan_ok=True, abs=0.05 * (name == "temp_c")), name
    assert [row["urgency"] for row in mapped] == [row["urgency"] for row in plain]


def test_the_manual_goes_from_the_published_file_to_a_report_in_three_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "as_published.csv").symlink_to(shared("clinical/infants/as_published.csv"))
    script = INFANTS.with_name("mapping.md").read_text("utf-8").split("```")[1].replace("\\\n", "")
    draft, score, validate = (shlex.split(line)[1:] for line in script.splitlines() if line.startswith("oxi"))
    assert cli(*draft).status == 0
    shutil.copy(INFANTS, "infants.toml")
    assert "Scored 2,276 of 2,276" in cli(*score).err
    flow = cli(*validate, "--json").json["flow"]
    assert "mapping: infants.toml" in (tmp_path / "decision.html").read_text("utf-8")
    assert (flow["rows"], flow["events"]) == (622, 25)
    assert flow["dropped"][0]["reason"] == "age_days >= 60 is not met"


@pytest.mark.parametrize(
    "command",
    ["recalibrate", "derive raihana", "derive ahmed", "derive colubri", "derive brintz", "derive taneja"],
)
def test_every_study_command_reads_its_cohort_through_the_mapping(cli, tmp_path, command):
    (cohort := tmp_path / "cohort.csv").write_text(TABLE)
    (mapping := tmp_path / "map.toml").write_text('version = 1\n[columns]\ndays_old = "age"')
    outcome = cli("study", *command.split(), cohort, "--mapping", mapping, "--outcome", "days_old")
    assert "days_old must be 0 or 1, or yes or no, but has 10, 70" in outcome.err


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("age>=60", [0, 1, None]),
        ("5 < age <= 10", [1, 0, None]),
        ("age / 7 > 2 * lp.pos + 1", [1, 1, None]),
        ("age / lp.pos > 1", [None, 1, None]),
        ("`Chest wall` = 2 OR lp.pos = 1", [0, 1, 1]),
        ("`chest wall` > 0 and lp.pos == 0", [0, 0, 0]),
        ("`chest wall` > 0 or lp.pos == 0", [1, 1, None]),
        ("dead in ['Y', 'P', 'L']", [1, 0, None]),
        ("dead not in ('N')", [1, 0, None]),
        ("site != 'Kilifi'", [1, 0, 0]),
        ("not cough", [0, 1, None]),
        ("cough = 'yes'", [1, 0, None]),
        ("age = missing", [0, 0, 1]),
        ("date >= '2027-02-01'", [0, 1, None]),
    ],
)
def test_a_condition_is_yes_no_or_not_known(columns, condition, expected):
    assert listed(columns(mapping=f'x = {{ when = "{condition}" }}').values("x")) == expected


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("site=Trinidad and Tobago", [0]),
        ("site=kilifi", [1, 2]),
        ("site='kilifi'", [1, 2]),
        ("age=70 and dead='N'", [1]),
        ("age!=70", [0]),
        ("cough=Don't know", [2]),
    ],
)
def test_where_takes_a_bare_value_or_a_comparison(columns, condition, kept):
    assert np.flatnonzero(columns().meeting(condition)[0]).tolist() == kept


@pytest.mark.parametrize(
    "condition",
    [
        "open('cohort.csv')",
        "age('cohort.csv') > 0",
        "age in (select a from read_csv('cohort.csv'))",
        "(age).__class__ > 0",
        "age[0] > 1",
        "age > 9 ** 9 ** 9",
        "age > 1; age < 3",
        "age > 1 # and dead",
        "age is missing",
        "age + 1",
        "1 < 2",
        "age in []",
        "site > 'a'",
        "(" * 500 + "age" + ")" * 500,
    ],
)
def test_anything_but_a_comparison_of_columns_is_refused(columns, condition):
    with pytest.raises(BadInput, match="condition"):
        columns().meeting(condition)


def test_any_text_is_a_condition_or_is_refused_clearly(tmp_path):
    (path := tmp_path / "cohort.csv").write_text(TABLE)
    table = open_table(path)
    [batch] = table.batches()
    words = (
        "age dead site date missing and or not in = != < >= + - / ( ) [ ] , 1 0 1e999 'Y' '2027-01-01' ` ~"
    )

    @given(st.lists(st.sampled_from(words.split()), max_size=7))
    def check(parts):
        try:
            holds = Condition(" ".join(parts), table).holds(batch)
        except BadInput:
            return
        assert len(holds) == 3

    check()


def test_units_codes_and_missing_values_are_mapped_whatever_the_decimal_mark(columns):
    table = "poids;Age (mois);toux;taille\n2351;2;1;50,5\n9999;0,5;2,0;51,5\n3000 g;;9;52\n"
    mapped = columns(
        table,
        'weight_kg = { from = "poids", unit = "g", missing = [9999] }\n'
        'age_days = "Age (mois)"\n'
        'toux = { from = "toux", values = { 1 = true, 2 = "no", 9 = "" } }\n',
    )
    assert listed(mapped.values("weight_kg")) == [2.351, None, 3]
    assert listed(mapped.values("age_days")) == [60.875, 15.21875, None]
    assert listed(mapped.values("toux")) == [1, 0, None]
    assert listed(mapped.values("input_toux")) == [1, 2, 9]
    assert mapped.names == ("taille", "weight_kg", "age_days", "toux")


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (
            'fever = { from = "Chest wall", values = { 0 = "no" } }',
            "Line 3 .* '2' is not among the mapping's",
        ),
        ('x = { when = "site > 0" }', "Line 2 .* is not a number"),
        ('x = { when = "dead = Y" }', "no column called 'Y'.* put text in 'quotes'"),
        ('x = "nowhere"', "no column called 'nowhere'"),
        ('age_days = { from = "age", unit = "days or months" }', "takes days, weeks"),
        ('older = { from = "age", unit = "days" }', "end its name with one"),
        ('x = { from = "age", units = "days" }', "has 'units'"),
        ('x = { from = "age", values = { 1.5 = 2 } }', "Quote one with a dot"),
        ('x = ""', 'must be "COLUMN"'),
        ('x = "age"\nX = "age"', "one column twice"),
        ("x = age", "not a mapping file in TOML.* line 3"),
    ],
)
def test_a_faulty_mapping_is_refused_with_its_cause(columns, mapping, cause):
    with pytest.raises(BadInput, match=cause):
        columns(mapping=mapping)


def test_a_newer_mapping_is_refused_by_its_version(cli, tmp_path):
    (mapping := tmp_path / "map.toml").write_text("version = 2\n[columns]\n")
    assert "version 2" in cli("score", "decision", "any.csv", "--mapping", mapping).err


def test_a_draft_guesses_names_and_units_but_uses_none_and_lists_no_names(cli, tmp_path):
    rows = [f"Child {n},{3000 + 100 * n},{40 + n},{1 + n % 2},Checked,{n}" for n in range(8)]
    header = "name,wt,RR,Fever,Danger signs (choice=Convulsions),Age (months)"
    (cohort := tmp_path / "cohort.csv").write_text("\n".join([header, *rows]))
    assert cli("mapping", cohort, "-o", tmp_path / "map.toml").status == 0
    draft = (tmp_path / "map.toml").read_text("utf-8")
    assert tomllib.loads(draft) == {"version": 1, "columns": {}}
    assert "Child" not in draft
    assert 'age_days is read from "Age (months)"' in draft
    guesses = "\n".join(line[2:] for line in draft.splitlines() if line.endswith("a guess"))
    assert tomllib.loads(guesses) == {
        "breaths_per_min": {"from": "RR"},
        "convulsions": "Danger signs (choice=Convulsions)",
        "fever": {"from": "Fever", "values": {"1": "yes or no", "2": "yes or no"}},
        "weight_kg": {"from": "wt", "unit": "g"},
    }
    assert "already exists" in cli("mapping", cohort, "-o", tmp_path / "map.toml").err


@pytest.mark.parametrize(
    ("yes", "no", "unknown"),
    [("Checked", "Unchecked", "Unknown"), ("Oui", "Non", "Ne sait pas"), ("Yes", "No", "Don\u2019t know")],
)
def test_redcaps_labels_give_the_odds_ratio_of_ones_and_zeros(cli, tmp_path, yes, no, unknown):
    counts = {(yes, yes): 30, (yes, no): 10, (no, yes): 15, (no, no): 45, (unknown, no): 4, (yes, unknown): 3}
    rows = [",".join(pair) for pair, count in counts.items() for _ in range(count)]
    (cohort := tmp_path / "labels.csv").write_text("\n".join(["pallor,died", *rows]), "utf-8")
    words = "--outcome", "died", "--predictors", "pallor", "--resamples", "0", "--json"
    assert cli("study", "validate", cohort, *words).json["coefficients"]["pallor"] == pytest.approx(np.log(9))
