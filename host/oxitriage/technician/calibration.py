"""Fits a probe design's ratio-to-SpO2 curve, and validates it by leaving out one subject at a time."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray

from oxitriage.errors import BadInput
from oxitriage.technician.pairs import Pairs
from oxitriage_signal import Curve, SignalError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

ARMS_LIMIT_PCT = 3.5
JUDGED_FROM_PCT = 70
HYPOXAEMIA_PCT = 90
FULL_STUDY = {"subjects": 10, "pairs": 200}
_MIN_COUNTS = {"subjects": 3, "pairs": 20}
_MAX_COUNTS = {"subjects": 2000, "groups": 50}
_MUST_SPAN_PCT = (80, 95)  # so that the 90% decision limit is well inside the data
_RANGES_PCT = {"below 70": (0, 70), "70-80": (70, 80), "80-90": (80, 90), "90-100": (90, 101)}
_RESAMPLES = 2000
_SINGULAR = 1e-10  # below this eigenvalue, the remaining subjects do not determine a curve


@dataclass(frozen=True)
class Agreement:
    """Probe minus reference, in percentage points, for a subset of the pairs."""

    subjects: int
    pairs: int
    no_reading: int
    hypoxaemic: int  # pairs with a reading whose reference is under 90
    missed: int  # of those, how many read 90 or more
    bias_pct: float | None = None
    arms_pct: float | None = None
    # 95% cluster-bootstrap intervals, resampling subjects, since one person's pairs are not independent.
    bias_interval_pct: tuple[float, float] | None = None
    arms_interval_pct: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    curve: Curve
    pairs: Pairs
    held_out_pct: Floats  # each pair's SpO2, by a curve fitted to the other subjects
    overall: Agreement
    limits_pct: tuple[float, float]  # Bland-Altman limits of agreement
    by_range: dict[str, Agreement]
    by_group: dict[str, dict[str, Agreement]]

    @property
    def acceptable(self) -> bool:
        return self.overall.arms_pct is not None and self.overall.arms_pct <= ARMS_LIMIT_PCT

    def evidence(self) -> dict[str, Any]:
        """Summary statistics only, with nothing that identifies a subject."""
        return {
            **asdict(self.overall),
            "limits_of_agreement_pct": self.limits_pct,
            "by_range": {name: asdict(agreement) for name, agreement in self.by_range.items()},
            "by_group": {
                column: {name: asdict(agreement) for name, agreement in groups.items()}
                for column, groups in self.by_group.items()
            },
            "simulated": self.pairs.simulated,
        }


def calibrate(pairs: Pairs, *, name: str, degree: int = 2) -> Calibration:
    has_reading = np.isfinite(pairs.ratio)
    subject = np.unique(pairs.subject, return_inverse=True)[1]
    _require_enough_data(pairs, subject, has_reading)

    held_out_pct = np.full(len(has_reading), np.nan)
    try:
        curve, held_out_pct[has_reading] = _fit(
            name, pairs.ratio[has_reading], pairs.reference_pct[has_reading], subject[has_reading], degree
        )
    except SignalError:
        raise BadInput(
            "The saturation does not fall steadily as the ratio rises from 0.5 to 1.2: check that each "
            "reference is beside its own recording, or try --degree 1."
        ) from None

    reference_pct = pairs.reference_pct
    judged = reference_pct >= JUDGED_FROM_PCT

    def agreement(chosen: Flags) -> Agreement:
        return _agreement(held_out_pct[chosen], reference_pct[chosen], subject[chosen])

    ranges = {
        label: (reference_pct >= low) & (reference_pct < high) for label, (low, high) in _RANGES_PCT.items()
    }
    return Calibration(
        curve,
        pairs,
        held_out_pct,
        overall=agreement(judged),
        limits_pct=_limits_of_agreement(
            (held_out_pct - reference_pct)[judged & has_reading], subject[judged & has_reading]
        ),
        by_range={label: agreement(chosen) for label, chosen in ranges.items() if chosen.any()},
        by_group={
            column: {
                str(label): agreement(judged & (labels == label)) for label in sorted_labels(labels[judged])
            }
            for column, labels in pairs.groups.items()
        },
    )


def _fit(
    name: str, ratio: Floats, reference_pct: Floats, subject: NDArray[np.intp], degree: int
) -> tuple[Curve, Floats]:
    """The least-squares curve of all the pairs, and each pair's leave-one-subject-out SpO2.

    Each subject's rows are subtracted from the normal equations of the full fit, so the time is linear in the
    pairs. A QR basis keeps those equations well conditioned.
    """
    if len(np.unique(ratio)) <= degree:
        raise SignalError
    basis, to_basis = np.linalg.qr(polyvander(ratio, degree))
    whole = basis.T @ reference_pct

    def curve_without(rows: NDArray[np.intp]) -> Curve:
        others = np.eye(degree + 1) - basis[rows].T @ basis[rows]
        if np.linalg.eigvalsh(others)[0] < _SINGULAR:
            raise SignalError
        weights = np.linalg.solve(others, whole - basis[rows].T @ reference_pct[rows])
        return Curve(name, tuple(np.linalg.solve(to_basis, weights)))

    order, held_out_pct = np.argsort(subject), np.empty(len(ratio))
    for subject_rows in np.split(order, np.flatnonzero(np.diff(subject[order])) + 1):
        held_out_pct[subject_rows] = curve_without(subject_rows).spo2_pct(ratio[subject_rows])
    return curve_without(order[:0]), held_out_pct


def sorted_labels(labels: NDArray[np.str_]) -> list[str]:
    """The distinct labels in natural order: tone 2 before tone 10."""
    return sorted(
        set(labels.tolist()), key=lambda label: label.zfill(9) if label.isdecimal() else label.casefold()
    )


def _require_enough_data(pairs: Pairs, subject: NDArray[np.intp], has_reading: Flags) -> None:
    usable = has_reading & (pairs.reference_pct >= JUDGED_FROM_PCT)
    counts = {"subjects": len(np.unique(subject[usable])), "pairs": int(usable.sum())}
    for what, minimum in _MIN_COUNTS.items():
        if counts[what] < minimum:
            raise BadInput(
                f"A curve needs at least {minimum} {what} with readings from 70 to 100%, not {counts[what]}."
            )
    if subject.max() >= _MAX_COUNTS["subjects"]:
        raise BadInput(f"There are more than {_MAX_COUNTS['subjects']:,} subjects: is that the right column?")
    for column, labels in pairs.groups.items():
        if len(np.unique(labels)) > _MAX_COUNTS["groups"]:
            raise BadInput(
                f"{column!r} has more than {_MAX_COUNTS['groups']} different values: put them into bands."
            )
    lowest, highest = pairs.reference_pct[has_reading].min(), pairs.reference_pct[has_reading].max()
    if lowest > _MUST_SPAN_PCT[0] or highest < _MUST_SPAN_PCT[1]:
        raise BadInput(
            f"The references span only {lowest:g} to {highest:g}%, and a curve that decides at 90 needs them "
            f"from {_MUST_SPAN_PCT[0]} or less to {_MUST_SPAN_PCT[1]} or more."
        )


def _agreement(spo2_pct: Floats, reference_pct: Floats, subject: NDArray[np.intp]) -> Agreement:
    has_reading = np.isfinite(spo2_pct)
    low = has_reading & (reference_pct < HYPOXAEMIA_PCT)
    people, person = np.unique(subject[has_reading], return_inverse=True)
    counts = len(people), int(has_reading.sum()), int((~has_reading).sum()), int(low.sum())
    missed = int((spo2_pct[low] >= HYPOXAEMIA_PCT).sum())
    if not has_reading.any():
        return Agreement(*counts, missed)
    error = (spo2_pct - reference_pct)[has_reading]
    bias, arms = float(error.mean()), float(np.sqrt((error**2).mean()))
    if len(people) < _MIN_COUNTS["subjects"]:
        return Agreement(*counts, missed, bias, arms)
    sums = np.column_stack([np.bincount(person, error**power) for power in range(3)])
    drawn = np.random.default_rng(0).multinomial(
        len(people), np.full(len(people), 1 / len(people)), _RESAMPLES
    )
    count, total, squares = (drawn @ sums).T
    return Agreement(
        *counts,
        missed,
        bias,
        arms,
        _percentile_interval(total / count),
        _percentile_interval(np.sqrt(squares / count)),
    )


def _percentile_interval(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def _limits_of_agreement(error: Floats, subject: NDArray[np.intp]) -> tuple[float, float]:
    """Bland-Altman 95% limits of agreement for repeated measures, by one-way ANOVA."""
    person = np.unique(subject, return_inverse=True)[1]
    sizes = np.bincount(person)
    means = np.bincount(person, error) / sizes
    within = ((error - means[person]) ** 2).sum() / max(len(error) - len(sizes), 1)
    mean_square = (sizes * (means - error.mean()) ** 2).sum() / (len(sizes) - 1)
    typical_size = (len(error) - (sizes**2).sum() / len(error)) / (len(sizes) - 1)
    half_width = 1.96 * np.sqrt(within + max(mean_square - within, 0) / typical_size)
    return float(error.mean() - half_width), float(error.mean() + half_width)
