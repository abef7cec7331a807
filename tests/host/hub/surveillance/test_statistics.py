"""The checks on arrays: built cases, and a slice of the benchmark's simulated programmes."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.hub.surveillance.comparisons import differences
from oxitriage.hub.surveillance.funnel import between_variance
from oxitriage.hub.surveillance.recent import HISTORY_DAYS, RecentVisits
from oxitriage.hub.surveillance.rises import rises
from oxitriage.hub.surveillance.stock import StockOut, stock_outs
from tests.host.hub.surveillance.trials import SITES, days_to_find, false_alarms


def alike(*sites):
    """Workers at these sites, who each see two children a day from one population."""
    worker = np.repeat(np.arange(len(sites)), 2 * HISTORY_DAYS)
    rng, count = np.random.default_rng(0), len(worker)
    return RecentVisits(
        days_ago=np.arange(count) % HISTORY_DAYS,
        site=np.array(sites)[worker],
        worker=worker,
        probe=worker,
        age_days=rng.uniform(60, 1800, count),
        temp_c=rng.normal(37.5, 0.5, count),
        pulse_bpm=rng.normal(120, 10, count),
        breaths_per_min=35 * np.exp(rng.normal(0, 0.12, count)),
        spo2_pct=rng.normal(94, 1.2, count),
        spo2_limit_pct=np.full(count, 90),
        cough=rng.random(count) < 0.5,
        diarrhoea=rng.random(count) < 0.15,
        very_sick=rng.random(count) < 0.1,
        reading_failed=rng.random(count) < 0.1,
    )


def shifted(visits, points):
    return replace(visits, spo2_pct=visits.spo2_pct + points)


def standing_out(visits):
    return [(d.topic, d.worker, round(d.observed - d.expected), d.from_own_past) for d in differences(visits)]


@pytest.mark.parametrize("tau", [0, 0.5, 2])
def test_overdispersion_is_recovered_despite_outliers_and_differing_sites(tau):
    rng = np.random.default_rng(0)
    variances, sites = rng.uniform(0.05, 0.2, 4000), np.arange(4000) % 4
    values = rng.normal(5 * sites, np.sqrt(variances + tau**2)) + 10 * (np.arange(4000) < 20)
    assert between_variance(values, variances, sites) ** 0.5 == pytest.approx(tau, rel=0.06, abs=0.12)


def test_a_bad_probe_does_not_put_its_colleagues_outside():
    visits = alike(0, 0, 0)
    assert standing_out(shifted(visits, -8 * (visits.worker == 1))) == [("spo2", 1, -8, False)]


def test_of_two_probes_that_disagree_the_higher_is_named_unless_the_other_moved():
    visits = alike(0, 0)
    assert standing_out(shifted(visits, -5 * (visits.worker == 1))) == [("spo2", 0, 5, False)]
    moved = (visits.worker == 1) & (visits.days_ago < 15)
    assert standing_out(shifted(visits, -5 * moved)) == [("spo2", 1, -5, True)]


def test_a_lone_probe_is_compared_with_its_past_and_never_with_another_altitude():
    visits = alike(0, 0, 0, 1)
    visits = shifted(visits, -7 * visits.site)
    assert standing_out(visits) == []
    assert standing_out(shifted(visits, 3 * visits.site * (visits.days_ago < 15))) == [("spo2", 3, 3, True)]


def test_a_probe_that_was_put_right_is_not_listed():
    visits = alike(0, 0, 0, 0)
    assert standing_out(shifted(visits, -4 * (visits.worker == 1) * (visits.days_ago >= 15))) == []


def test_a_worker_who_sees_younger_and_sicker_children_is_not_listed():
    visits = alike(0, 0, 0, 0, 0)
    is_hers, is_seen = visits.worker == 0, np.arange(len(visits.worker)) % 8 > 0
    age_days = np.where(is_hers & is_seen, visits.age_days / 8 + 50, visits.age_days)
    very_sick = visits.very_sick | (is_hers & is_seen)
    breaths = visits.breaths_per_min * (1 + 0.6 * np.exp(-age_days / 300)) * (1 + 0.3 * very_sick)
    measured = replace(shifted(visits, -2.5 * very_sick), breaths_per_min=breaths)
    assert standing_out(replace(measured, age_days=age_days, very_sick=very_sick)) == []
    assert "breathing" in [difference.topic for difference in differences(measured)]


def test_a_rise_is_counted_in_the_window_where_it_is_clearest():
    visits = alike(0, 0, 1, 1)
    is_ill = (visits.site == 1) & (visits.days_ago < 14) & (visits.worker == 2)
    [rise] = rises(shifted(visits, -9 * is_ill))
    assert (rise.topic, rise.site, rise.days, rise.cases, rise.visits) == ("hypoxaemia", 1, 14, 28, 56)
    assert rise.weekly[-3:] == [(0, 28), (14, 28), (14, 28)]


def test_more_children_of_the_usual_kinds_are_no_rise():
    visits = alike(*[0] * 8)
    is_recent = visits.days_ago < 21
    new_workers = visits.where(is_recent | (visits.worker == 0))
    assert rises(new_workers) == rises(replace(new_workers, worker=0 * new_workers.worker)) == []


def test_a_stock_out_lasts_until_she_gives_that_medicine():
    visits = [
        (70, 3, [], ["zinc"]),
        (20, 1, [], ["zinc", "ors"]),
        (15, 1, ["ors"], ["zinc"]),
        (10, 2, ["zinc"], []),
    ]
    assert stock_outs(visits) == [StockOut(1, "zinc", days=21, children=2)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.sampled_from([f.name for f in fields(RecentVisits)]), st.booleans()),
    st.integers(0, 900),
)
def test_columns_that_are_constant_or_missing_give_finite_figures(changes, count):
    visits = alike(0, 0, 0, 1)
    for name, is_missing in changes.items():
        column = getattr(visits, name)
        value = np.nan if is_missing and column.dtype == float else column[0]
        visits = replace(visits, **{name: np.full_like(column, value)})
    visits = visits.where(np.arange(len(visits.site)) < count)
    with np.errstate(all="raise"):
        assert np.isfinite([(d.observed, d.expected, d.limit) for d in differences(visits)]).all()
        assert all(0 <= rise.usual_share < rise.cases / rise.visits for rise in rises(visits))


def test_quiet_years_give_at_most_one_false_alarm_a_site():
    years = [false_alarms(seed) for seed in range(4000, 4005)]
    for place in range(len(SITES)):
        assert sum(site == place for year in years for site, _ in year.elements()) <= len(years)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("Probe reads 3 points high", 11),
        ("Probe reads 3 points low", 4),
        ("Counts 20% too few breaths", 12),
        ("Counts 25% too many", 10),
        ("Makes up counts near 36", 12),
        ("Readings fail, 15 times the odds", 12),
        ("Out of zinc", 14),
        ("Diarrhoea 6 times, for 4 weeks", 11),
        ("Hypoxaemia: 25 more", 10),
    ],
)
def test_planted_faults_are_found(name, least):
    """Of 16, half of them at sites of one or two workers."""
    assert sum(wait is not None for seed in range(4000, 4004) for wait in days_to_find(name, seed)) >= least
