import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import chi2
from sklearn.metrics import class_likelihood_ratios, precision_score, recall_score
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.proportion import proportion_confint

from oxitriage_study.statistics import decisions
from oxitriage_study.statistics.hosmer_lemeshow import hosmer_lemeshow
from oxitriage_study.statistics.performance import measure

RANDOM = np.random.default_rng(0)
RISKS = expit(RANDOM.normal(-1, 1.5, 1000))
OUTCOME = RANDOM.random(1000) < expit(0.4 + 0.7 * logit(RISKS))


def ends(interval):
    return interval.low, interval.high


def test_calibration_is_statsmodels():
    result, binomial = measure("", RISKS, OUTCOME), sm.families.Binomial()
    level = sm.GLM(1 * OUTCOME, np.ones(1000), binomial, offset=logit(RISKS)).fit()
    line = sm.GLM(1 * OUTCOME, sm.add_constant(logit(RISKS)), binomial).fit()
    assert ends(result.calibration_intercept) == pytest.approx(level.conf_int()[0], abs=1e-5)
    assert ends(result.calibration_slope) == pytest.approx(line.conf_int()[1], abs=1e-5)


def test_the_table_by_threshold_is_the_libraries():
    row, flagged = decisions.at_threshold(RISKS, OUTCOME, 0.25), RISKS >= 0.25
    assert row.sensitivity.value == recall_score(OUTCOME, flagged)
    assert row.specificity.value == recall_score(~OUTCOME, ~flagged)
    assert row.positive_predictive_value.value == precision_score(OUTCOME, flagged)
    assert row.negative_predictive_value.value == precision_score(~OUTCOME, ~flagged)
    ratios = row.positive_likelihood_ratio.value, row.negative_likelihood_ratio.value
    assert ratios == pytest.approx(class_likelihood_ratios(OUTCOME, flagged))
    assert ends(row.sensitivity) == pytest.approx(
        proportion_confint(flagged[OUTCOME].sum(), OUTCOME.sum(), method="wilson")
    )
    table = Table2x2(pd.crosstab(~OUTCOME, ~flagged).to_numpy())
    assert ends(row.positive_likelihood_ratio) == pytest.approx(table.riskratio_confint())
    assert decisions.decision_curve(RISKS, OUTCOME, np.array([0.25])) == pytest.approx(row.net_benefit)


def test_raihanas_table_4_gives_the_ratio_the_right_way_up():
    risks = np.repeat([0.25, 0.25, 0.1, 0.1], [727, 313, 216, 2112])
    outcome = np.repeat([True, False, True, False], [727, 313, 216, 2112])
    row = decisions.at_threshold(risks, outcome, 0.25)
    figures = row.sensitivity, row.specificity, row.positive_predictive_value, row.negative_predictive_value
    assert [round(figure.value, 2) for figure in figures] == [0.77, 0.87, 0.70, 0.91]
    assert row.positive_likelihood_ratio.value == pytest.approx(5.97, abs=0.005)
    assert row.referred_per_100 == pytest.approx(30.9, abs=0.05)
    assert row.net_benefit == pytest.approx((727 - 313 / 3) / 3368)


def test_hosmer_lemeshow_is_pearsons_sum_over_tenths():
    cells = pd.DataFrame({"y": OUTCOME, "p": RISKS, "n": 1}).groupby(pd.qcut(RISKS, 10), observed=True).sum()
    total = ((cells.y - cells.p) ** 2 / cells.p + (cells.y - cells.p) ** 2 / (cells.n - cells.p)).sum()
    test = hosmer_lemeshow(RISKS, OUTCOME)
    assert (test.chi_square, test.p) == pytest.approx((total, chi2.sf(total, 8)))


def test_reclassification_counts_moves_across_the_threshold():
    outcome = np.array([True] * 4 + [False] * 5)
    old = np.array([0.1, 0.1, 0.3, 0.3, 0.3, 0.3, 0.1, 0.1, 0.1])
    new = np.array([0.3, 0.4, 0.2, 0.5, 0.1, 0.2, 0.1, 0.1, 0.1])
    result = decisions.reclassification(new, old, outcome, 0.25)
    assert (result.events_gain, result.others_gain, result.nri.value) == pytest.approx((1 / 4, 2 / 5, 0.65))
    assert result.idi.value == pytest.approx(0.6 / 4 + 0.3 / 5)


@given(st.floats(0.01, 1))
def test_a_threshold_for_a_sensitivity_reaches_it_and_no_higher_one_does(wanted):
    threshold = decisions.threshold_for_sensitivity(RISKS, OUTCOME, wanted)
    assert np.mean(RISKS[OUTCOME] >= threshold) >= wanted - 1e-9
    assert np.mean(RISKS[OUTCOME] >= threshold * 1.011) < wanted


def test_the_cheapest_threshold_is_where_the_costs_balance():
    assert decisions.threshold_for_cost(3) == 0.25

    def score(threshold):
        return 5 * (RISKS[OUTCOME] >= threshold).sum() + (RISKS[~OUTCOME] < threshold).sum()

    assert score(decisions.best_weighted_threshold(RISKS, OUTCOME, 5)) >= max(map(score, RISKS)) - 1


@pytest.mark.parametrize("outcome", [[True], [False] * 5, [False, False, True], [False, False, True, True]])
def test_a_tiny_group_has_no_figure_in_place_of_a_wrong_one(outcome):
    result = measure("", np.linspace(0.1, 0.9, len(outcome)), np.array(outcome), [0.5])
    assert np.isnan(result.calibration_slope.value)
    assert np.isnan(result.auc.value) == (len(set(outcome)) == 1)
