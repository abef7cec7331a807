import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.outliers_influence import variance_inflation_factor

from oxitriage_models import consult, default_pack, load_model
from oxitriage_study import Cohort, StudyError, derive_ahmed, derive_colubri, derive_raihana, model_file
from oxitriage_study.statistics.imputation import impute
from oxitriage_study.statistics.penalised import fit_penalised
from oxitriage_study.statistics.pooling import pool
from tests.models.study.cohorts import ONE_CORE, SEVEN, expected, frame, gems, outpatients

QUICK = {"trees": 60, "repeats": 12, "forest_repeats": 3, "workers": ONE_CORE}


def noise(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {f"x{index}": random.normal(size=rows) for index in range(columns)} | {"y": random.random(rows) < 0.4}
    )


def test_raihanas_method_on_gems():
    result = derive_raihana(gems(), SEVEN, resamples=30, workers=ONE_CORE)
    assert list(result.fitted.design.names) == expected("r_admission")["stepwise_from_empty"]["bic"]
    assert result.selected_in_resamples["temp_c"] == 1
    assert 0.1 < result.selected_in_resamples["muac_cm"] < 0.9
    children, temperature = frame(), result.screening[-1]
    theirs = sm.Logit(children["admitted"], sm.add_constant(children["temp_c"])).fit(disp=False)
    [alone] = temperature.terms
    assert (alone.odds_ratio.low, alone.odds_ratio.high) == pytest.approx(np.exp(theirs.conf_int().iloc[1]))
    inflation = variance_inflation_factor(sm.add_constant(children[SEVEN]).to_numpy(), 7)
    assert temperature.variance_inflation == pytest.approx(inflation)


def test_selecting_again_in_each_resample_uncovers_a_model_of_noise():
    result = derive_raihana(
        Cohort.of(noise(200, 25), outcome="y"), criterion="aic", resamples=40, workers=ONE_CORE
    )
    assert result.auc > 0.62
    assert result.auc_corrected < result.auc - 0.08


def test_the_shunt_beats_raw_spo2_where_it_is_the_truth():
    children, random = outpatients(8000), np.random.default_rng(1)
    shunt = 70 * np.log10(104 - children["spo2_pct"]) - 57
    children["admission"] = random.random(8000) < expit(-2 + 0.1 * shunt + children["lethargic"])
    result = derive_raihana(Cohort.of(children, outcome="admission"), "spo2_pct,lethargic,cough", resamples=0)
    assert result.coefficients["shunt(spo2_pct)"] == pytest.approx(0.1, abs=0.01)
    against_nothing, against_raw = result.added_values
    assert against_nothing.reclassification.nri.low > 0
    assert against_nothing.reclassification.idi.low > 0.1
    assert against_raw.instead_of == "spo2_pct"
    assert against_raw.aic_change < -10


def test_near_copies_are_pointed_out():
    near = frame()["temp_c"] + np.random.default_rng(0).normal(0, 0.1, 3366)
    result = derive_raihana(gems(ear=near), "temp_c,ear,vomiting", resamples=0)
    assert "temp_c and ear are correlated at 0.99" in result.warnings[0]


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("seed", range(3))
def test_a_penalised_fit_is_scikit_learns(l1_ratio, seed):
    random = np.random.default_rng(seed)
    x = 3 + 2 * random.normal(size=(10, 300)) + seed * random.normal(size=300)
    x[9] = np.exp(x[9] / 2)
    outcome = random.random(300) < expit(0.5 * x[0] - 0.4 * x[1])
    penalties = None if l1_ratio else np.logspace(1, -4, 6)
    ours = fit_penalised(x, outcome, l1_ratio=l1_ratio, random=random, penalties=penalties)
    theirs = LogisticRegression(
        solver="saga", l1_ratio=l1_ratio, C=1 / ours.penalty / 300, tol=1e-9, max_iter=9999
    )
    [weights] = theirs.fit(StandardScaler().fit_transform(x.T), outcome).coef_
    assert ours.coefficients[1:] * x.std(axis=1) == pytest.approx(weights, abs=1e-5)
    assert list(ours.coefficients[1:] != 0) == list(weights != 0)
    assert ours.coefficients[1:3].all()


def test_the_forest_ranks_true_signs_above_noise_with_many_values():
    data, random = noise(800, 5), np.random.default_rng(1)
    data["sign"] = 1.0 * (random.random(800) < 0.3)
    data["y"] = random.random(800) < expit(-1 + 1.5 * data["sign"] + data["x3"])
    result = derive_ahmed(Cohort.of(data, outcome="y"), **QUICK)
    assert set(list(result.importances)[:2]) == set(result.fitted.design.names) == {"sign", "x3"}
    assert [entry.predictors for entry in result.by_size] == [1, 2, 3, 4, 5, 6]
    assert result.by_size[1].auc.value == pytest.approx(result.auc, abs=0.03)
    assert result.by_size[1].calibration_slope.value == pytest.approx(1, abs=0.2)


def test_ranking_again_without_the_held_out_uncovers_a_model_of_noise():
    options = QUICK | {"trees": 100, "repeats": 4, "forest_repeats": 4, "size": 3}
    result = [
        derive_ahmed(Cohort.of(noise(80, 40, seed).assign(y=np.arange(80) % 2), outcome="y"), **options)
        for seed in range(6)
    ]
    corrected = np.mean([result.auc_corrected for result in result])
    assert corrected == pytest.approx(0.5, abs=0.07)
    assert np.mean([result.by_size[2].auc.value for result in result]) > corrected + 0.05
    assert all(size.ranking_optimism >= 0 for found in result for size in found.by_size)


def with_missing_values(rows=1500):
    """The first predictor goes missing more often in survivors with a high second one."""
    random = np.random.default_rng(0)
    b = random.normal(size=rows)
    a, colour = (
        0.6 * b + 0.8 * random.normal(size=rows),
        np.where(b + random.normal(size=rows) > 0, "red", "blue"),
    )
    y = random.random(rows) < expit(a - b)
    complete = pd.DataFrame({"a": a, "b": b, "colour": colour, "y": y})
    incomplete = complete.assign(a=complete["a"].mask(random.random(rows) < expit(-1.5 + 2.5 * b * ~y)))
    return complete, incomplete.assign(colour=incomplete["colour"].mask(random.random(rows) < 0.2))


def test_imputing_mends_the_bias_of_leaving_rows_out():
    complete, incomplete = with_missing_values()
    truth, biased = (
        sm.Logit(1 * data["y"], sm.add_constant(data[["a", "b"]])).fit(disp=False)
        for data in (complete, incomplete.dropna())
    )
    result = derive_colubri(
        Cohort.of(incomplete, outcome="y"), "a,b", imputations=8, resamples=16, workers=ONE_CORE
    )
    assert abs(biased.params["b"] - truth.params["b"]) > 0.3
    assert result.coefficients["b"] == pytest.approx(truth.params["b"], abs=0.12)
    assert result.pooled["a"].standard_error > truth.bse["a"]
    assert (result.flow.rows, result.imputed_cells) == (1500, incomplete["a"].isna().sum())


def test_a_gap_takes_a_real_patients_value_and_nothing_else_changes():
    complete, incomplete = with_missing_values()
    cohort = Cohort.of(incomplete, outcome="y")
    filled = impute(
        {name: cohort.values(name) for name in ("a", "b", "colour")}, cohort.outcome, np.random.default_rng(0)
    )
    for name in ("a", "colour"):
        known = incomplete[name].notna()
        assert set(filled[name]) == set(incomplete[name][known])
        assert (filled[name] == complete[name])[known].all()
    assert (filled["colour"] == complete["colour"])[incomplete["colour"].isna()].mean() > 0.58


def test_pooling_is_rubins():
    pooled = pool(np.array([1.0, 2.0, 3.0]), np.array([1.0, 1.0, 2.0]))
    assert (pooled.estimate.value, pooled.standard_error**2) == pytest.approx((2, 2 + 4 / 3))
    assert pooled.missing_information == pytest.approx(0.4)
    assert pooled.estimate.high == pytest.approx(2 + 2.1692 * (10 / 3) ** 0.5, abs=1e-3)  # t on 12.5 degrees


def test_colubris_method_on_kenema():
    cohort = Cohort.of(frame("ebola/kgh_patients"), outcome="died")
    result = derive_colubri(
        cohort, "rcs(PatientAge,3),ct,log10_viral_load,reftime,Jaundice", imputations=4, workers=ONE_CORE
    )
    assert result.pooled["ct"].estimate.high < 0
    assert result.auc_corrected < result.auc
    for message in ("reftime is missing in 8", "Jaundice is", "log10_viral_load duplicates ct"):
        assert message in " ".join(result.set_aside)


def test_a_derived_model_runs_on_the_phone_in_its_own_units():
    words = "rcs(age_months,3),log(resp_rate),muac_cm*vomiting,country,temp_c"
    result = derive_colubri(gems(), words, imputations=2, select=False, resamples=0, workers=ONE_CORE)
    pack = default_pack().switched(on=[load_model(model_file(result, "stay"))])
    child = {"age_days": 27 * 30.4375, "muac_mm": 163, "temp_c": 36.8, "resp_rate": 24, "vomiting": False}
    advice = consult(child | {"country": "the_gambia"}, pack).to_json()["models"]["stay"]
    assert advice["risk"] == pytest.approx(result.performance.risks[0], abs=1e-5)
    with pytest.raises(StudyError, match="name of its own"):
        model_file(result, "admission")
