"""The spot check on children who are cold or do not keep still, beside a plain ratio and the last release."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np

import oxitriage_signal
from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.held_out import unseen_monitor
from tests.benchmarks.known_ratios import donors
from tests.benchmarks.moving_children import CONDITIONS, HYPOXIC_PCT, NEVER_TRAINED_ON, SECONDS, WELL_PCT
from tests.benchmarks.peers import plain_ratio
from tests.benchmarks.released import released_monitor, released_signal
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least, at_most

PLAIN_S = 14


class Target(NamedTuple):
    """Each is a must and a goal."""

    given_pct: tuple
    seconds: tuple | None = None
    wrong_pct: tuple = (3, 1)


TARGETS = {
    "still": Target((95, 98), (14, 8)),
    "cold": Target((90, 97), (30, 15)),
    "wriggling": Target((85, 95), (30, 20)),
    "restless": Target((70, 90)),
    "swung": Target((65, 85)),
    "patted": Target((0, 60), wrong_pct=(10, 2)),
}
COVERAGE_PCT = (93, 98)


class Check(NamedTuple):
    """NaN where there is none."""

    true_spo2_pct: float
    true_bpm: float  # the ECG's median over the check
    seconds: float
    spo2_pct: float
    pulse_bpm: float = np.nan
    spo2_low_pct: float = np.nan
    spo2_high_pct: float = np.nan
    pulse_low_bpm: float = np.nan
    pulse_high_bpm: float = np.nan
    true_then_bpm: float = np.nan  # in the 8 s that the pulse's interval is for


def until(readings, seconds):
    """The readings that a live check has by then. Beats only serve the breathing rate, and are left out."""
    names = [field.name for field in fields(readings) if not field.name.startswith("beat")]
    return type(readings)(**{name: getattr(readings, name)[:seconds] for name in names})


def live_check(package, monitor, child):
    readings = monitor.feed(**child.counts)
    for seconds in range(1, SECONDS + 1):
        if (spot := package.spot_check(until(readings, seconds))).done:
            break
    intervals = (
        getattr(spot, name, None) or (None, None) for name in ("spo2_interval_pct", "pulse_interval_bpm")
    )
    true_bpm = child.heart.true_rate_bpm(np.arange(min(8.0, seconds), seconds + 1))
    scored = true_bpm[np.isfinite(true_bpm)]
    then_bpm = child.heart.true_rate_bpm(np.array([getattr(spot, "pulse_at_s", None) or 0.0]))[0]
    truths = child.spo2_pct, np.median(scored) if len(scored) else np.nan
    return *truths, seconds, spot.spo2_pct, spot.pulse_bpm, *sum(intervals, ()), then_bpm


def ours(child):
    return live_check(oxitriage_signal, unseen_monitor(child.heart.fold, curve="an6845"), child)


def released(child):
    return live_check(released_signal(), released_monitor(child.heart.fold, curve="an6845"), child)


def plain(child):
    """It cannot decline, so it answers at a fixed time."""
    ratio = plain_ratio(rate_hz=RATE_HZ, window_s=PLAIN_S, **child.counts)[PLAIN_S - 1]
    return Check(child.spo2_pct, np.nan, PLAIN_S, oxitriage_signal.CURVES["an6845"].spo2_pct(ratio))


def checks(name, spo2_range_pct, children, method=ours, seed=0):
    """A `Check` whose fields are arrays, with one entry a child."""
    random = np.random.default_rng([seed, *spo2_range_pct])
    made = (
        CONDITIONS[name].child(random, donors()[n % len(donors())], spo2_range_pct) for n in range(children)
    )
    return Check(*np.array([method(child) for child in made], float).T)


def given_pct(check):
    return 100 * np.isfinite(check.spo2_pct).mean()


def is_wrong(check):
    return (abs(check.spo2_pct - check.true_spo2_pct) > 4) | (abs(check.pulse_bpm / check.true_bpm - 1) > 0.1)


def wrong_pct(check):
    return 100 * is_wrong(check).mean()


def reassured(check):
    return int((check.spo2_pct >= 90).sum())


def coverage_pct(*several):
    """How often the interval of SpO2, and that of the pulse, holds the truth."""
    check = Check(*np.hstack(several))
    spo2 = check.true_spo2_pct, check.spo2_low_pct, check.spo2_high_pct
    pulse = check.true_then_bpm, check.pulse_low_bpm, check.pulse_high_bpm
    return [
        100 * ((low <= truth) & (truth <= high))[np.isfinite(truth + low)].mean()
        for truth, low, high in (spo2, pulse)
    ]


def _row(name, hypoxic, well):
    cells = [f"{given_pct(check):.0f}% in {np.median(check.seconds):.0f} s" for check in (hypoxic, well)]
    both = Check(*np.hstack([hypoxic, well]))
    with_pulse_pct = 100 * np.isfinite(both.pulse_bpm[np.isfinite(both.spo2_pct)]).mean()
    wrong = [f"{wrong_pct(check):.1f}%" for check in (hypoxic, well)]
    return [name, *cells, *wrong, reassured(hypoxic), f"{with_pulse_pct:.0f}%"]


def _figures(name, hypoxic, well):
    target, what, both = TARGETS[name], f"Spot check, {name}", (hypoxic, well)
    yield at_least(f"{what}: given, the worse group", min(map(given_pct, both)), "{:.0f}%", *target.given_pct)
    if target.seconds:
        yield at_most(
            f"{what}: median time", max(np.median(c.seconds) for c in both), "{:.0f} s", *target.seconds
        )
    yield at_most(f"{what}: well less hypoxic", given_pct(well) - given_pct(hypoxic), "{:.0f} points", 10, 3)
    yield at_most(f"{what}: wrong, the worse group", max(map(wrong_pct, both)), "{:.1f}%", *target.wrong_pct)


def main(children=216, methods=(("oxitriage", ours), ("The last release", released), ("Plain ratio", plain))):
    header = [
        "Condition",
        "Given: hypoxic",
        "Given: well",
        "Wrong: hypoxic",
        "Wrong: well",
        "Hypoxic shown as 90+",
        "Results with a pulse",
    ]
    results = {}
    for title, method in methods:
        results[method] = {
            name: [checks(name, group, children, method) for group in (HYPOXIC_PCT, WELL_PCT)]
            for name in CONDITIONS
        }
        rows = [_row(name, *groups) for name, groups in results[method].items()]
        print_table(
            f"{title}: spot checks of {children} hypoxic and {children} well children a row", header, rows
        )

    found = results[ours]
    unseen = coverage_pct(*(check for name in NEVER_TRAINED_ON for check in found[name]))
    rows = [[name, *coverage_pct(*groups)] for name, groups in found.items()] + [
        ["all never trained on", *unseen]
    ]
    rows = [[name, *(f"{pct:.1f}%" for pct in pcts)] for name, *pcts in rows]
    print_table("Checks in which the 95% interval holds the truth", ["Condition", "SpO2", "Pulse"], rows)
    return [
        *(figure for name in TARGETS for figure in _figures(name, *found[name])),
        at_most(
            "Hypoxic children shown as 90 or more",
            sum(reassured(groups[0]) for groups in found.values()),
            "{}",
            0,
        ),
        at_least("Intervals that hold the truth, the lower", min(unseen), "{:.1f}%", COVERAGE_PCT[0]),
        at_most("Intervals that hold the truth, the higher", max(unseen), "{:.1f}%", COVERAGE_PCT[1]),
    ]
