"""Scores a bench case. It fails on a wrong number, and on refusing a signal that should be readable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oxitriage.measuring.oximetry import Oximetry
from oxitriage.technician.bench.cases import Case, Expectation
from oxitriage_signal import Readings
from oxitriage_sim.child import State, VirtualChild

Floats = NDArray[np.float64]

WRONG_BY_PCT = 4
WRONG_BY_BPM, WRONG_BY_SHARE = 5, 0.05
HYPOXAEMIC_PCT, REASSURING_PCT = 87, 90
CLEAR_WITHIN_S = 3
MAX_LAG_S = 10  # a reading may lag this long, and is due this long after a readable signal begins
MIN_COVERAGE = 0.8


@dataclass(frozen=True, eq=False)
class Score:
    case: Case
    result: Oximetry
    spo2_error_pct: Floats  # each second's, NaN where there was no reading
    pulse_error_bpm: Floats
    right_s: int
    wrong_s: int
    blank_s: int
    failures: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    def as_json(self) -> dict[str, Any]:
        case = {"sweep": self.case.sweep, "case": self.case.label, "duty": self.case.expectation}
        read = {name: getattr(self.result, name) for name in ("spo2_pct", "pulse_bpm", "reason")}
        seconds = {"right_s": self.right_s, "wrong_s": self.wrong_s, "blank_s": self.blank_s}
        return case | read | seconds | {"passed": self.passed, "failures": self.failures}


def _error_outside(value: float, truths: list[float]) -> float:
    """The signed distance of a value outside the range of true values; 0 inside it."""
    return value - min(max(value, min(truths)), max(truths))


def score(
    case: Case, child: VirtualChild, readings: Readings, result: Oximetry, *, began_s: float = 0
) -> Score:
    """`began_s` is the child's time at the readings' zero."""
    states = [child.state_at(began_s + second) for second in range(len(readings) + 1)]
    recent = [states[max(second - MAX_LAG_S, 0) : second + 1] for second in range(1, len(states))]
    errors = {
        name: np.array(
            [
                _error_outside(value, [getattr(state, name) for state in window])
                for value, window in zip(getattr(readings, name), recent, strict=True)
            ]
        )
        for name in ("spo2_pct", "pulse_bpm")
    }
    shown = np.isfinite(readings.pulse_bpm) | np.isfinite(readings.spo2_pct)

    def throughout(holds: Callable[[State], bool], last_s: int = MAX_LAG_S) -> NDArray[np.bool_]:
        return np.array([all(map(holds, window[-last_s - 1 :])) for window in recent], dtype=bool)

    no_pulse = throughout(
        lambda state: case.expectation is Expectation.REFUSE or not state.finger, CLEAR_WITHIN_S
    )
    only_low = (
        _is_only_low(readings.spo2_interval_pct, states) if len(readings.spo2_interval_pct) else np.False_
    )
    error_masks = {
        "a number with no pulse to read": shown & no_pulse,
        f"SpO2 more than {WRONG_BY_PCT} points out": (np.abs(errors["spo2_pct"]) > WRONG_BY_PCT) & ~only_low,
        "a wrong pulse": np.abs(errors["pulse_bpm"])
        > np.maximum(WRONG_BY_BPM, WRONG_BY_SHARE * readings.pulse_bpm),
        f"{REASSURING_PCT}% or more for a hypoxaemic child": (readings.spo2_pct >= REASSURING_PCT)
        & throughout(lambda state: state.spo2_pct <= HYPOXAEMIC_PCT),
    }
    failures = [f"showed {what} for {when.sum()} s" for what, when in error_masks.items() if when.any()]
    failures += _spot_check_failures(case, result, states)
    if case.expectation is Expectation.READ:
        due = throughout(lambda state: state.finger and not state.motion) & (readings.t_s >= MAX_LAG_S)
        if (given := np.isfinite(readings.spo2_pct)[due]).sum() < MIN_COVERAGE * len(given):
            failures.append(f"refused {(~given).sum()} of {len(given)} s that could be read")
    if abs(len(readings) - case.seconds) > 2:
        failures.append(f"sent {len(readings)} s of signal in {case.seconds} s")
    wrong = np.any(list(error_masks.values()), axis=0)
    right_s, wrong_s, blank_s = (int(seconds.sum()) for seconds in (shown & ~wrong, wrong, ~shown))
    return Score(
        case, result, errors["spo2_pct"], errors["pulse_bpm"], right_s, wrong_s, blank_s, tuple(failures)
    )


def _is_only_low(interval_pct: ArrayLike, states: list[State]) -> NDArray[np.bool_]:
    """A wide interval under 90 claims no more than that SpO2 is low, and is right if it is."""
    low_pct, high_pct = np.transpose(interval_pct)
    is_low = all(state.spo2_pct < REASSURING_PCT for state in states)
    return np.asarray(is_low & (high_pct < REASSURING_PCT) & (high_pct - low_pct > 2 * WRONG_BY_PCT))


def _spot_check_failures(case: Case, result: Oximetry, states: list[State]) -> list[str]:
    failures = []
    if case.expectation is Expectation.READ and result.spo2_pct is None:
        failures.append(f"gave no SpO2 ({(result.reason or '').replace('_', ' ')})")
    only_low = result.spo2_interval_pct and _is_only_low(result.spo2_interval_pct, states)
    for what, name, within in (
        ("SpO2", "spo2_pct", np.inf if only_low else case.spot_within_pct),
        ("pulse", "pulse_bpm", case.spot_within_bpm),
    ):
        if (value := getattr(result, name)) is not None:
            error = _error_outside(value, [getattr(state, name) for state in states])
            if abs(error) > within:
                failures.append(f"the spot check's {what} was {error:+.1f} out")
    return failures
