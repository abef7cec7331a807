"""Data that would give a nonsense fit gets a message that names the column."""

import numpy as np
import pytest

from oxitriage_study import Cohort, StudyError, validate
from oxitriage_study.derivation.candidates import list_candidates, screen_candidates
from tests.models.study.cohorts import ONE_CORE, SEVEN, frame, gems

GEMS = frame()
NOISE = np.random.default_rng(0).normal(size=len(GEMS))
FIRST_ADMITTED = GEMS["admitted"] * (GEMS["admitted"].cumsum() <= 6)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (7, "extra is constant: it is 7 in all 3,366 rows"),
        ("same", "extra is constant"),
        (GEMS["temp_c"], "extra duplicates temp_c"),
        (GEMS["temp_c"] * 1.8 + 32, "extra duplicates temp_c"),
        (GEMS["vomiting"] - GEMS["breastfed"], "extra duplicates a combination of vomiting, breastfed"),
        (GEMS["admitted"], "extra gives away the outcome admitted"),
        (np.where(GEMS["admitted"], "ward", "home"), "extra=ward gives away"),
        (GEMS["admitted"] * (NOISE > 0), "extra gives away .* all of the 4.. rows where it is 1"),
        (GEMS["admitted"] * 4 + NOISE, "extra gives away .* AUC is 0.99"),
        (FIRST_ADMITTED, "extra separates the outcome admitted.* all of the 6 rows where it is 1"),
        (np.where(FIRST_ADMITTED, "a", np.where(NOISE > 0, "b", "c")), "separated by .*extra=b"),
        (GEMS["date"], "extra has 1,... different values"),
        (NOISE * 1e300, "extra has a value that is too large"),
        (np.inf, "extra has an infinite value"),
        (np.nan, "No row .* 3,366 where extra is missing"),
    ],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises(StudyError, match=message):
        validate(gems(extra=column), [*SEVEN, "extra"])


def test_two_columns_that_separate_only_together_are_both_named():
    with pytest.raises(StudyError, match=r"separated by (a, b|b, a):"):
        validate(gems(a=10 * NOISE, b=10 * NOISE + GEMS["admitted"]), "temp_c,a,b")


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (0, "admitted has one class only: none of 3,366"),
        (1, "admitted has one class only: every one"),
        (FIRST_ADMITTED, "Too few events: 6 rows have admitted"),
        (
            GEMS["admitted"] * (GEMS["admitted"].cumsum() <= 15),
            "Too few events: .* admitted has 15 rows, and 7 coeff",
        ),
        (GEMS["admitted"] + 1, "admitted must be 0 or 1.* has 1, 2"),
    ],
)
def test_a_bad_outcome_is_named(outcome, message):
    with pytest.raises(StudyError, match=message):
        validate(gems(admitted=outcome), SEVEN)


@pytest.mark.parametrize(
    ("predictors", "message"),
    [
        ("temp_c,admitted", "admitted gives away the outcome: it is the outcome"),
        ("temp_c,temp_c", "temp_c is duplicated"),
        ("tempc", "no column called 'tempc'"),
        ("rcs(vomiting,3)", "vomiting has too few different values"),
        ("rcs(temp_c,9)", "from 3 to 7 knots"),
        ("log(vomiting)", "vomiting has values of 0 or less"),
        ("log(country)", "country holds text"),
        ("shunt(muac_cm)", "muac_cm has 16.3, and SpO2"),
        ("temp_c:vomiting:breastfed", "two factors"),
        (" , ", "at least one"),
    ],
)
def test_a_bad_predictor_is_named(predictors, message):
    with pytest.raises(StudyError, match=message):
        validate(gems(), predictors)


def test_a_strong_predictor_can_be_trusted_but_is_still_remarked_on():
    result = validate(gems(lab=GEMS["admitted"] * 3 + NOISE), "lab", trusted=["lab"], resamples=0)
    assert result.auc > 0.97
    assert "lab alone has an AUC of 0.9" in result.warnings[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"admitted": GEMS["admitted"] * (np.arange(3366) % 20 == 0)}, "Few events"),
        ({"resp_rate": GEMS["resp_rate"].where(NOISE < 2, 999)}, "resp_rate has the value 999"),
        ({"muac_cm": GEMS["muac_cm"].where(NOISE < 0.5)}, "of the rows have gaps"),
        ({"vomiting": FIRST_ADMITTED + (GEMS.index == 0)}, "vomiting separates the outcome in"),
    ],
)
def test_a_doubtful_fit_comes_with_a_warning(columns, message):
    result = validate(gems(**columns), SEVEN, resamples=20, workers=ONE_CORE)
    assert message in " ".join(result.warnings)
    assert result.auc_corrected == pytest.approx(result.auc, abs=0.1)


def test_a_derivation_sets_aside_the_real_leaks_in_gems():
    cohort = Cohort.of(frame("diarrhoea/gems_full"), outcome="viral_only")
    _, design, set_aside = screen_candidates(
        cohort, *list_candidates(cohort, None, ["row", "f4a_water*"]), ()
    )
    for leak in ("viral.x", "bacterial.x", "parasite.x", "any_bac", "parasite_only"):
        assert any(f"{leak} gives away" in reason for reason in set_aside)
    assert "base_age" in design.names
    assert not {"row", "date", "f4a_water_well", "any_bac"} & set(design.names)
