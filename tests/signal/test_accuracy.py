"""Quick slices of the benchmarks, so that accuracy cannot slip unnoticed."""

from functools import cache

import numpy as np
import pytest

from oxitriage_signal import analyze, spot_check
from oxitriage_training.recordings import FOLDS, read_set, split_shapes
from tests.benchmarks import bench_breathing, bench_pulse, bench_quality, bench_spo2, bench_spot
from tests.benchmarks.moving_children import HYPOXIC_PCT, NEVER_TRAINED_ON, WELL_PCT
from tests.shared import shared


@cache
def spot_checks(name):
    """Of 27 hypoxic and 27 well children, whom the full benchmark does not have."""
    return [bench_spot.checks(name, group, 27, seed=1) for group in (HYPOXIC_PCT, WELL_PCT)]


@pytest.mark.parametrize("name", bench_spot.TARGETS)
def test_the_spot_check_reads_a_hypoxic_child_as_often_as_a_well_one(name):
    target, (hypoxic, well) = bench_spot.TARGETS[name], spot_checks(name)
    both = bench_spot.Check(*np.hstack([hypoxic, well]))
    assert bench_spot.given_pct(both) >= target.given_pct[0]
    assert bench_spot.given_pct(well) - bench_spot.given_pct(hypoxic) <= 10
    assert np.median(both.seconds) <= (target.seconds or [60])[0]
    assert bench_spot.is_wrong(both).sum() <= np.ceil(54 * target.wrong_pct[0] / 100)
    assert bench_spot.reassured(hypoxic) == 0


def test_the_intervals_hold_the_truth_under_artefact_that_was_never_trained_on():
    checks = [check for name in NEVER_TRAINED_ON for check in spot_checks(name)]
    # In 200 checks, chance moves a true 95% by 3 points either way.
    assert all(91 <= pct <= 99 for pct in bench_spot.coverage_pct(*checks))


def test_the_shapes_that_spo2_is_tested_on_are_of_other_people():
    def people(recordings):
        return {str(np.load(shared(f"ppg/icu/{recording.name}.npz"))["subject"]) for recording in recordings}

    tested, trained = map(people, split_shapes(shared("ppg/icu")))
    assert len(trained) > 15
    assert not tested & trained


def test_real_max30102s_on_healthy_fingers_are_read():
    results = []
    for path in sorted(shared("ppg/max30102_fingers").glob("*.npz")):
        with np.load(path) as stored:
            results.append(
                spot_check(analyze(rate_hz=25, red=stored["red"], ir=stored["ir"], curve="an6845"))
            )
    assert sum((spot.spo2_pct or 0) >= 95 for spot in results) >= 18


@pytest.mark.parametrize("name", bench_pulse.SETS)
def test_pulse_on_people_that_the_weights_never_saw(name):
    target = bench_pulse.SETS[name]
    ours = bench_pulse.score(*bench_pulse.compare(target, peers=()))
    assert target.must is None or ours.loss <= target.must
    assert ours.wrong_pct < target.most_wrong_pct


def test_one_person_is_never_in_two_folds():
    folds = {}
    for recording in read_set(shared("ppg/icu")):
        with np.load(shared(f"ppg/icu/{recording.name}.npz")) as stored:
            assert folds.setdefault(str(stored["subject"]), recording.fold) == recording.fold
    assert set(folds.values()) == set(range(FOLDS))


@pytest.mark.parametrize("name", bench_spo2.CONDITIONS)
def test_spo2_on_known_ratios(name):
    condition, (largest_error, least_shown), _ = bench_spo2.CONDITIONS[name]
    error, share = bench_spo2.error_and_share(*bench_spo2.measure(condition, 27, seed=1)[:2])
    assert error <= largest_error
    assert share >= least_shown


@pytest.mark.parametrize("name", bench_spo2.REASSURING)
def test_a_hypoxic_child_is_not_shown_as_well(name):
    assert np.mean(bench_spo2.measure(bench_spo2.REASSURING[name], 27, seed=1)[1] >= 90) < 0.01


def test_the_ratio_tracks_real_hypoxia():
    clips = shared("ppg/hypoxia_clips").glob("*.npz")
    reference, ours, _ = np.hstack([bench_spo2.paired(path, per_clip=True) for path in clips])
    shown = np.isfinite(ours)
    assert shown.mean() > 0.7
    assert np.corrcoef(reference[shown], ours[shown])[0, 1] < -0.9


def test_a_real_max30102_with_a_strong_second_hump():
    with np.load(shared("ppg/max30102/vrano714.npz")) as stored:
        readings = analyze(rate_hz=25, red=stored["red"], ir=stored["ir"], curve="an6845")
    assert not (abs(readings.pulse_bpm - 64) > 5).any()
    assert spot_check(readings).spo2_pct >= 99


def test_error_falls_as_quality_rises():
    bands = bench_quality.error_by_quality([bench_pulse.SETS["icu_tachycardia"]], every=2)
    errors = [error for _, _, error in bands[-4:]]
    assert errors == sorted(errors, reverse=True)


def test_breathing_from_the_pulse_at_an_infants_rate():
    truth, ours, _ = bench_breathing.from_pulse(2, every=3, peer=lambda pleth: np.empty(0))
    given_pct, wrong_pct, _ = bench_breathing.summary(truth, ours)
    assert given_pct > 50
    assert wrong_pct < 5
