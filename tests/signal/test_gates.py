"""Gates that good recordings never reach, so that no other test would miss them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from oxitriage_signal import Curve, Reason
from oxitriage_signal.heart_gates import is_ratio_known
from oxitriage_signal.rhythms import CHANCES, Heart, quantiles
from tests.signal.waves import finger, read, shown

LINE = Curve("line", (110, -25))


def is_shown(spo2_pct, interval_pct, lowest_pct):
    def ratio(pct):
        return (110 - np.array([pct], float)) / 25

    heart = Heart(None, ratio(spo2_pct), ratio(interval_pct[::-1]), ratio(lowest_pct), None, None, None)
    return is_ratio_known(heart, LINE)[0]


def test_scattered_holes_cost_the_pulse_before_they_can_double_it():
    counts = finger(92, 61, 40)
    for channel in counts.values():
        channel.reshape(-1, 50)[:, :9] = np.nan
    readings = read(counts)
    assert not len(shown(readings.pulse_bpm))
    assert set(readings.reason[10:]) == {Reason.GAP}


def test_a_doubt_that_may_hide_hypoxia_withholds_only_the_reassuring_reading():
    assert not is_shown(91, (89, 93), 86)
    assert is_shown(91, (90, 92), 89)
    assert is_shown(98, (96, 100), 93)
    assert is_shown(85, (83, 87), 80)


def test_an_interval_that_is_all_under_90_is_a_result_however_wide():
    assert is_shown(75, (55, 89), 45)
    assert not is_shown(75, (55, 91), 45)


components = st.tuples(st.floats(0.01, 1), st.floats(0.3, 2), st.floats(0.002, 0.3))


@given(st.lists(components, min_size=1, max_size=5))
def test_the_quantiles_of_a_mixture_are_scipys(mixture):
    chances, centres, scales = np.array(mixture).T
    chances = chances / chances.sum()
    found = quantiles(chances[None], centres[None, None], scales[None, None])[0, 0]
    below = stats.t.cdf(found[:, None], 4, centres, scales) @ chances
    assert below[0] == pytest.approx(CHANCES[0], abs=0.03)
    assert below[1:] == pytest.approx(CHANCES[1:], abs=0.004)
