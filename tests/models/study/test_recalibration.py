import numpy as np
import pytest
from scipy.special import expit, logit

from oxitriage_models import consult, default_pack, load_model
from oxitriage_study import Cohort, StudyError, recalibrate
from oxitriage_study.model_files import to_text
from oxitriage_study.patients.scoring import model_risks
from tests.models.study.cohorts import outpatients

ADMISSION = load_model("admission")


def updated(children, model=ADMISSION, outcome="admission", **options):
    return recalibrate(Cohort.of(children, outcome=outcome), model, **options)


def thresholds(result):
    return {entry["name"]: entry["at_least"] for entry in result.document["thresholds"]}


def test_by_default_only_the_intercept_moves_and_the_phone_can_use_the_file():
    result = updated(outpatients(intercept=-1.5))
    assert result.intercept.low < -1.5 < result.intercept.high
    assert [term for term, (old, new) in result.coefficients["original"].items() if old != new] == [
        "intercept"
    ]
    assert result.after.calibration_intercept.low < 0 < result.after.calibration_intercept.high
    pack = default_pack().switched(on=[load_model(to_text(result.document))])
    child = pack.all_clear(age_days=400, temp_c=38.5, breaths_per_min=38, spo2_pct=95, muac_mm=140)
    old, new = consult(child).admission_risk, consult(child, pack).admission_risk
    assert new == pytest.approx(expit(logit(old) + result.intercept.value), abs=5e-4)


@pytest.mark.parametrize("update", ["intercept", "slope"])
@pytest.mark.parametrize(("intercept", "slope"), [(-1.5, 1), (1, 1), (-0.5, 0.5)])
def test_no_child_whom_the_old_model_flagged_is_let_go(update, intercept, slope):
    result = updated(outpatients(intercept=intercept, slope=slope), update=update)
    for name, old in {"refer": 0.25, "review": 0.15}.items():
        assert thresholds(result)[name] <= old
        assert (result.after.risks >= thresholds(result)[name])[result.before.risks >= old].all()


def test_the_slope_and_every_term_recover_the_truth():
    children = outpatients(12_000, intercept=-0.3, slope=0.6)
    line = updated(children, update="slope")
    assert line.slope.low < 0.6 < line.slope.high
    refitted = updated(children, update="all")
    for term in ("chest_indrawing", "lethargic", "diarrhoea", "temp_c"):
        old, new = refitted.coefficients["original"][term]
        assert new == pytest.approx(0.6 * old, abs=0.15)
    for change in refitted.thresholds:
        assert change.after.sensitivity.value > change.before.sensitivity.value - 0.03


def test_thresholds_can_be_set_by_sensitivity_or_by_cost():
    children = outpatients(intercept=-1)
    result = updated(children, sensitivity={"refer": 0.8}, cost={"review": 19}, later_from="2026-09-01")
    earlier = Cohort.of(children[children["date"] < "2026-09-01"], outcome="admission")
    flagged = (
        model_risks(load_model(result.document), earlier)[earlier.outcome] >= thresholds(result)["refer"]
    )
    assert 0.8 <= flagged.mean() < 0.81
    assert thresholds(result)["review"] == 0.05


def test_later_outcomes_never_shape_the_model():
    children = outpatients(intercept=-1)
    other = children.assign(
        admission=children["admission"].where(children.index < 3500, outpatients(intercept=-0.9)["admission"])
    )
    first, second = (updated(data, sensitivity={"refer": 0.8}).document for data in (children, other))
    assert (first["fits"], first["thresholds"]) == (second["fits"], second["thresholds"])


def test_there_is_no_file_when_the_later_patients_disagree():
    children = outpatients(intercept=-2)
    children.loc[2800:, "admission"] = outpatients()["admission"]
    result = updated(children)
    assert result.document is None
    assert "worse than the model as it was" in result.objection
    assert "no better than chance" in updated(outpatients(slope=0, seed=1)).objection


@pytest.mark.parametrize(
    ("children", "options", "message"),
    [
        (outpatients(150), {}, r"Too few events: before 2026-.*, \d\d patients have admission.*needs 50"),
        (outpatients(350), {"update": "slope"}, "needs 100 of each"),
        (outpatients(), {"later_from": "2026-12-30"}, "the check needs 20"),
        (outpatients(), {"later_from": "2030-01-01"}, "cannot be split"),
        (outpatients().drop(columns="date"), {"later_from": "2026-09-01"}, "no column 'date'"),
        (outpatients(), {"folds": 5, "time": "date"}, "not both"),
        (outpatients(), {"folds": 1}, "from 2 to 20 folds"),
        (outpatients().drop(columns="cough"), {}, "needs a column for cough"),
        (outpatients().assign(irritable=0), {"update": "all"}, "irritable is constant"),
        (outpatients(slope=-0.5), {"update": "slope"}, "do not clearly rise"),
        (outpatients(), {"cost": {"urgent": 3}}, "no threshold 'urgent'"),
        (outpatients(), {"cost": {"refer": 3}, "sensitivity": {"refer": 0.8}}, "one way only"),
        (outpatients(), {"sensitivity": {"refer": 80}}, "share up to 1"),
        (outpatients(), {"model": load_model("malaria")}, "study derive taneja"),
    ],
)
def test_it_refuses_what_the_data_cannot_support(children, options, message):
    with pytest.raises(StudyError, match=message):
        updated(children, **options)


def test_the_mortality_rule_still_refers_the_same_children():
    random, model = np.random.default_rng(0), load_model("diarrhoea-mortality")
    children = outpatients(6000).assign(muac_mm=random.normal(125, 15, 6000).round(), diarrhoea=1)
    true = expit(0.8 + logit(model_risks(model, Cohort.of(children, outcome="admission"))))
    result = updated(children.assign(died=random.random(6000) < true), model, "died")
    [change] = result.thresholds
    assert change.after.threshold > 0.1
    assert change.after.referred_per_100 == pytest.approx(change.before.referred_per_100, abs=0.3)
    assert "recalibrations" not in result.document


@pytest.mark.parametrize("update", ["intercept", "all"])
def test_a_family_of_spline_fits_is_updated_on_a_sites_own_ct(update):
    random, scales = np.random.default_rng(0), {"ct": {"centre": 22, "per": 4}}
    patients = {
        "date": np.arange(3000),
        "age_years": random.uniform(1, 70, 3000),
        "ct": random.normal(22, 4, 3000),
    }
    true = model_risks(
        load_model("ebola", scales=scales), Cohort.of({**patients, "y": np.zeros(3000)}, outcome="y")
    )
    true = expit(logit(true) - 1)
    result = updated(
        {**patients, "died": random.random(3000) < true},
        load_model("ebola"),
        "died",
        update=update,
        scales=scales,
    )
    assert result.after.risks == pytest.approx(true[-900:], abs=0.08)
    assert len(result.document["fits"]) == (1 if update == "all" else 8)


def test_a_threshold_that_always_holds_stays_in_the_new_file():
    refer, review = ADMISSION.document["thresholds"]
    always = load_model({**ADMISSION.document, "thresholds": [refer, review | {"at_least": 0}]})
    assert thresholds(updated(outpatients(intercept=-1.5), always))["review"] == 0
