"""A header's unit is heeded, and two columns for one measurement must agree, in every command."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.study.cohorts.header_units import read_header
from tests.host.study.cohorts.test_score import MORTALITY, risks, rows_of, score  # noqa: F401
from tests.models.study.cohorts import outpatients

AT_36_MONTHS = pytest.approx(0.143, abs=5e-4)


@pytest.fixture
def viral(score):  # noqa: F811
    def run(header, ages, *options):
        rows = "".join(f"{age},140,0,1,0\n" for age in ages.split())
        text = f"{header},muac_mm,blood_in_stool,vomiting_3_a_day,breastfed\n{rows}"
        return score("diarrhoea-viral", text, *options)

    return run


@pytest.mark.parametrize(
    ("header", "age"),
    [
        ("Age at admission (months)", 36),
        ("Age in completed months at admission", 36),
        ("Âge de l'enfant en mois", 36),
        ("Âge à l\u2019admission [ans]", 3),
        ("age (années révolues)", 3),
        ("childAgeYrs", 3),
        ("AGEMOS", 36),
        ("age_m", 36),
        ("Months old", 36),
        ("Age (wks)", 156.54),
        ("Âge (j)", 1096),
        ("Age of an infant on the day of the visit", 1096),
        ("Child's age", 1096),
    ],
)
def test_a_mapped_column_is_read_in_the_unit_that_its_header_names(viral, header, age):
    assert risks(viral(header, str(age), "--column", f"age_days={header}")) == [AT_36_MONTHS]


@pytest.mark.parametrize("header", ["Age in months", "Âge (mois)", "Age (mo)"])
def test_an_age_is_found_by_any_spelling_of_its_unit(viral, header):
    assert risks(outcome := viral(header, "36")) == [AT_36_MONTHS]
    assert f"age_days from {header!r} in months" in outcome.err


@pytest.mark.parametrize(
    ("header", "unit", "message"),
    [
        ("Age (hours)", "", "is in hours"),
        ("Age (years/months)", "", "mentions years and months"),
        ("Age at 6 months", "", "unit is unclear"),
        ("age_m_enrolled", "", "unit is unclear"),
        ("Months of age", "", "unit is unclear"),
        ("Age (months)", ":days", "says months, and --column says days"),
    ],
)
def test_a_unit_that_is_unclear_or_cannot_be_converted_is_refused(viral, header, unit, message):
    outcome = viral(header, "36", "--column", f"age_days={header}{unit}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_unit_after_the_colon_settles_an_unclear_header(viral):
    assert risks(viral("Months of age", "36", "--column", "age_days=Months of age:months")) == [AT_36_MONTHS]


@pytest.mark.parametrize(
    ("header", "of", "unit"),
    [
        ("Périmètre brachial en cm", "mm", "cm"),
        ("MUAC in mm", "mm", "mm"),
        ("MUAC (in)", "mm", "inches"),
        ("Axillary temp °F", "C", "F"),
        ("Température (℃)", "C", "C"),
        ("Poids (grammes)", "kg", "g"),
        ("Weight, lbs", "kg", "pounds"),
        ("SpO2 fraction", "%", "fraction"),
        ("Breaths per second", "/min", "seconds"),
        ("MUAC (months)", "mm", None),
    ],
)
def test_every_quantity_has_its_units(header, of, unit):
    assert read_header(header, of).unit == unit


@given(st.text(max_size=20), st.sampled_from(["months", "MOIS", "yrs", "années"]), st.text(max_size=20))
def test_a_unit_is_noticed_anywhere_in_a_header(before, word, after):
    header = read_header(f"{before} {word} {after}", "days")
    assert {"months", "years"} & set(header.units)
    assert header.unit != "days"


@pytest.mark.parametrize(
    ("years", "months", "is_mapped"),
    [
        ("Age (years)", "Age (months)", False),
        ("Âge (ans)", "age_months", False),
        ("Age (years)", "Age (months)", True),
        ("Age at visit (yrs)", "Age at visit in months", True),
    ],
)
def test_years_beside_months_are_never_scored_as_the_months_alone(viral, years, months, is_mapped):
    options = ["--column", f"age_days={months}"] * is_mapped
    outcome = viral(f"{years},{months}", "3,36 ,36 0,2 3,2 1,8 1,11 3,0 1,36 three,36", *options)
    at_2_months = risks(viral("age_months", "2"))
    assert risks(outcome) == [AT_36_MONTHS, AT_36_MONTHS, *at_2_months, *[None] * 6]
    assert rows_of(outcome)[3]["reason"] == (
        f"{months!r} 2 and {years!r} 3 disagree: give age_days in one column"
    )


@pytest.mark.parametrize(
    "months_of", [lambda days: days // 30.4375, lambda days: round(days / 30, 1), lambda days: days // 30]
)
def test_one_age_written_in_several_units_agrees(viral, months_of):
    ages = " ".join(f"{days},{months_of(days)},{days // 365}" for days in range(0, 1826, 3))
    assert None not in risks(viral("age_days,age_months,age_years", ages))


def test_two_measurements_agree_only_within_rounding(score):  # noqa: F811
    text = "muac_mm,MUAC (cm),breaths_per_min\n110,11.0,50\n110,11.04,50\n110,11.5,50\n110,12,50\n"
    assert risks(score(MORTALITY, text)) == [0.102054, 0.102054, None, None]


@pytest.fixture
def study(cli, tmp_path):
    def run(args, ages):
        children = outpatients(1500).assign(muac_mm=140, blood_in_stool=0, vomiting_3_a_day=0, breastfed=1)
        months = children.pop("age_days") / 30.4375
        children.assign(**ages(months)).to_csv(path := tmp_path / "cohort.csv", index=False)
        return cli("study", *args, path, "--outcome", "admission", "--json")

    return run


MODEL_COMMANDS = [
    ["validate", "--model", "admission"],
    ["recalibrate"],
    ["derive", "brintz"],
    ["derive", "taneja"],
]
PREDICTOR_COMMANDS = [
    ["validate", "--predictors", "temp_c,age_months"],
    ["validate", "--predictors", "temp_c", "--resamples", 0, "--by", "age_months:12"],
    *(["derive", method] for method in ("raihana", "ahmed", "colubri")),
]


@pytest.mark.parametrize("args", MODEL_COMMANDS + PREDICTOR_COMMANDS)
def test_every_study_refuses_years_beside_months(study, args):
    outcome = study(args, lambda months: {"Age (years)": months // 12, "Age (months)": months % 12 // 1})
    assert (outcome.status, outcome.out) == (2, "")
    assert all(part in outcome.err for part in ("Line 2", "'Age (years)'", "'Age (months)'", "disagree"))


@pytest.mark.parametrize("args", MODEL_COMMANDS)
def test_every_study_refuses_a_unit_that_it_cannot_convert(study, args):
    outcome = study([*args, "--column", "age_days=Age (h)"], lambda months: {"Age (h)": months})
    assert (outcome.status, "is in hours" in outcome.err) == (2, True)


def test_a_study_converts_by_the_header(study):
    header, args = "Âge à l'admission (mois)", ["validate", "--model", "admission"]
    mapped = study([*args, "--column", f"age_days={header}"], lambda months: {header: months})
    plain = study(args, lambda months: {"age_days": months * 30.4375})
    assert mapped.json["performance"]["mean_risk"] == pytest.approx(plain.json["performance"]["mean_risk"])
