"""A cohort as people save it gives the same study as a clean one, or a message that says why not."""

import numpy as np
import pandas as pd
import pytest

from oxitriage.study.table_columns import TableColumns
from oxitriage_models import Field, load_model
from oxitriage_models.fields import as_name
from oxitriage_study import Cohort, validate
from tests.models.study.cohorts import frame, gems, outpatients

CHILDREN = frame()[["date", "country", "temp_c", "muac_cm", "vomiting", "admitted"]][::5]
WORDS = ["--outcome", "admitted", "--predictors", "temp_c,muac_cm,vomiting", "--time", "date"]
WORDS += ["--by", "country", "--resamples", "10", "--json"]


def dated(spelling):
    return CHILDREN.assign(date=pd.to_datetime(CHILDREN["date"]).dt.strftime(spelling))


def figures(result):
    found = result.json
    return {key: found[key] for key in ("coefficients", "auc", "auc_corrected", "by_time", "subgroups")}


@pytest.fixture
def study(cli, tmp_path):
    def run(children, *, title="", args=WORDS, **how):
        (path := tmp_path / "cohort.csv").write_text(title + children.to_csv(index=False, **how))
        return cli("study", "validate", path, *args)

    return run


@pytest.mark.parametrize(
    ("children", "how"),
    [
        (CHILDREN, {"sep": ";", "decimal": ",", "title": "Clinic visits\n\n"}),
        (CHILDREN.rename(columns={"temp_c": "Temp (C)", "admitted": " ADMITTED"}), {}),
        (
            CHILDREN.assign(
                admitted=CHILDREN["admitted"].map({0: "No", 1: "yes"}), vomiting=CHILDREN["vomiting"] == 1
            ),
            {},
        ),
        (
            CHILDREN.assign(
                country=CHILDREN["country"].mask(CHILDREN.index % 7 == 0, CHILDREN["country"].str.upper())
            ),
            {},
        ),
        (CHILDREN.assign(country=CHILDREN["country"].str.replace(" ", "\u00a0") + "."), {}),
        (CHILDREN.assign(muac_cm=CHILDREN["muac_cm"].astype(str) + " cm"), {}),
        (CHILDREN.assign(date=(pd.to_datetime(CHILDREN["date"]) - pd.Timestamp("1899-12-30")).dt.days), {}),
        *(
            (dated(spelling), {})
            for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%dT08:30")
        ),
    ],
)
def test_other_spellings_change_nothing(study, children, how):
    assert figures(study(children, **how)) == figures(study(CHILDREN))


def test_a_workbook_changes_nothing(study, cli, tmp_path):
    CHILDREN.assign(date=pd.to_datetime(CHILDREN["date"])).to_excel(
        path := tmp_path / "cohort.xlsx", startrow=2, index=False
    )
    assert figures(cli("study", "validate", path, *WORDS)) == figures(study(CHILDREN))


def with_cell(column, text):
    return CHILDREN.assign(**{column: CHILDREN[column].astype(str).mask(CHILDREN.index == 10, text)})


@pytest.mark.parametrize(
    ("children", "message"),
    [
        (dated("%m/01/%Y"), "could be 2007-01-12 or 2007-12-01"),
        (with_cell("date", "soon"), "Line 4 of cohort.csv, column 'date': 'soon' is not a date"),
        (with_cell("temp_c", "hot"), "Line 4 of cohort.csv, column 'temp_c': 'hot' is not a number"),
        (with_cell("admitted", "9"), "admitted must be 0 or 1"),
        (CHILDREN[:0], "no rows"),
        (CHILDREN.drop(columns="muac_cm"), "no column called 'muac_cm'"),
    ],
)
def test_what_cannot_be_read_is_named(study, children, message):
    result = study(children)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_blanks_are_counted_as_missing(study):
    assert study(with_cell("temp_c", "N/A")).json["flow"]["dropped"] == [
        {"reason": "temp_c is missing", "rows": 1}
    ]


def test_a_models_inputs_can_have_other_names_and_units(study):
    children, args = outpatients(600), ["--outcome", "admission", "--model", "admission", "--json"]
    other = children.assign(age_weeks=children["age_days"] / 7, fever=children["temp_c"] * 1.8 + 32)
    found = study(other.drop(columns=["age_days", "temp_c"]), args=[*args, "--column", "temp_c=fever:F"]).json
    assert found["performance"]["mean_risk"] == pytest.approx(
        study(children, args=args).json["performance"]["mean_risk"]
    )
    assert "'maybe' is not yes or no" in study(children.assign(cough="maybe"), args=args).err


def test_without_dates_the_later_patients_are_found_by_their_week(study):
    days = pd.to_datetime(CHILDREN["date"])
    weekly = CHILDREN.drop(columns="date").assign(week=days - pd.to_timedelta(days.dt.day_of_week, unit="D"))
    args = ["--outcome", "admitted", "--predictors", "temp_c", "--resamples", "0", "--json", "--later-from"]
    monday = [*args, "2010-03-01"]
    assert study(weekly, args=monday).json["by_time"] == study(CHILDREN, args=monday).json["by_time"]
    assert "falls inside a week" in study(weekly, args=[*args, "2010-03-03"]).err
    numbered = study(weekly.assign(week=days.dt.isocalendar().week), args=[*args, "30"])
    assert (numbered.status, "date" in numbered.err) == (2, True)


def test_a_title_that_mentions_a_date_is_not_the_header(study):
    args = ["--outcome", "admitted", "--predictors", "temp_c", "--resamples", "0", "--json"]
    children = CHILDREN[["admitted", "temp_c", "vomiting"]]
    titled = study(children, title="Week,52,Date,2027-01-02\n", args=args)
    assert titled.json["auc"] == study(children, args=args).json["auc"]


@pytest.mark.parametrize(
    ("choices", "strangers"),
    [
        (["N", "M", "S"], ["-", "?", "+++", "গুরুতর"]),
        (["<12", "12 - 23", ">=24"], [">12", "<24", "12", ">24"]),
        (["< -2", "+", "++", "Rh-"], ["< 2", "+++", "Rh"]),
    ],
)
def test_a_cell_is_never_read_as_another_choice(choices, strangers):
    field = Field.read("sign", {"kind": "choice", "choices": list(map(as_name, choices))})
    assert [field.position_of(text) for text in choices] == list(range(len(choices)))
    assert [field.position_of(text) for text in strangers] == [None] * len(strangers)


@pytest.fixture
def derive(cli, tmp_path):
    """On a cohort with the headings that a person would type."""
    children = frame()[["row", "country", "site", "temp_c", "vomiting", "admitted"]]
    children = children.rename(columns={"row": "Study ID", "temp_c": "Temp (°C)"})
    children.sample(frac=1, random_state=0).to_csv(path := tmp_path / "cohort.csv", index=False)
    args = ["study", "derive", "raihana", path, "--outcome", "admitted", "--resamples", 0, "--json"]
    return lambda *more: cli(*args, *more)


def candidates(result):
    return [candidate["predictor"] for candidate in result.json["screening"]]


def test_a_patients_number_is_no_candidate_unless_it_is_named(derive):
    assert "Study ID only numbers the patients" in (result := derive()).err
    assert "Study ID" not in candidates(result)
    assert "study_id" in candidates(derive("--predictors", "study_id,vomiting"))


def test_a_candidate_is_excluded_by_any_spelling(derive):
    assert candidates(derive("--exclude", "study_id,temp_c,SIT*")) == ["country", "vomiting"]


@pytest.mark.parametrize("category", ["country", "factor(site)"])
def test_a_derived_model_reads_the_cohort_that_it_came_from(derive, cli, tmp_path, category):
    cohort, model = tmp_path / "cohort.csv", tmp_path / "model.json"
    auc = derive("--predictors", f"{category},Temp (°C)", "--out", model).json["auc"]
    assert "Scored 3,366 of 3,366" in cli("score", model, cohort).err
    found = cli("study", "validate", cohort, "--outcome", "admitted", "--model", model, "--json").json
    in_memory = validate(gems(), load_model(model.read_bytes()))
    assert [found["auc"], in_memory.auc] == pytest.approx([auc, auc], abs=1e-6)


@pytest.mark.parametrize("sign", ["factor(lethargic)", "lethargic=1"])
def test_a_sign_written_as_a_category_takes_the_apps_own_answer(study, tmp_path, sign):
    args = ["--outcome", "admission", "--predictors", f"{sign},temp_c", "--resamples", 0]
    study(outpatients(600), args=[*args, "--out", (model := tmp_path / "model.json")])
    assert load_model(model.read_bytes()).inputs["lethargic"].kind == "yes_no"


def test_a_category_of_negative_numbers_is_read_alike_from_a_file_and_from_memory(cli, tmp_path):
    children = frame()[["site", "temp_c", "admitted"]].assign(site=frame()["site"] - 2)
    children.to_csv(cohort := tmp_path / "cohort.csv", index=False)
    args = ["--outcome", "admitted", "--predictors", "factor(site),temp_c", "--resamples", 0, "--json"]
    auc = cli("study", "derive", "raihana", cohort, *args, "--out", tmp_path / "model.json").json["auc"]
    model = load_model((tmp_path / "model.json").read_bytes())
    assert validate(Cohort.of(children, outcome="admitted"), model).auc == pytest.approx(auc, abs=1e-6)


@pytest.mark.parametrize("outcome", ["admitted", "admitted=yes", "admitted=1"])
def test_a_file_and_a_frame_read_yes_no_and_na_alike(tmp_path, outcome):
    cells = {
        "admitted": ["yes", "No", "yes", "no"],
        "fever": ["Oui", "NA", "false", ""],
        "temp_c": ["37.5", "n/a", "-", "39"],
        "site": ["A", "NA", "B", "A"],
    }
    (path := tmp_path / "cohort.csv").write_text(
        "\n".join(map(",".join, [cells, *zip(*cells.values(), strict=True)]))
    )
    for columns in (cells, TableColumns(path, expect=cells)):
        cohort = Cohort.of(columns, outcome=outcome)
        assert cohort.outcome.tolist() == [True, False, True, False]
        np.testing.assert_equal(cohort.values("fever"), [1, np.nan, 0, np.nan])
        np.testing.assert_equal(cohort.values("temp_c"), [37.5, np.nan, np.nan, 39])
        assert cohort.values("site").tolist() == ["A", "", "B", "A"]
