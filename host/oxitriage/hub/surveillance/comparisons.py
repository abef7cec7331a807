"""Workers and probes that stand out, from their colleagues or from their own past.

Each measure is first adjusted for the children seen, by indirect standardisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oxitriage.hub.surveillance.funnel import Funnel, Outlier
from oxitriage.hub.surveillance.recent import Array, RecentVisits, groups_of

Compared = Literal["spo2", "breathing", "same_counts", "failures"]

RECENT_DAYS = 56
LEAST_VISITS = 8
IDLE_DAYS = 28
_AGE_KNOTS_DAYS = (60, 180, 365, 730, 1827)
_UNRELATED = 1e6


@dataclass(frozen=True)
class Measure:
    topic: Compared
    column: str
    of_visit: Callable[[Array, Array], Array]
    """From the column, and from its median in that unit and period."""
    shown: Callable[[Array], Array]
    """From the funnel's scale back to the supervisor's."""
    level: Funnel
    change: Funnel
    scale: Callable[[Array], Array] = np.asarray
    """Makes the variance of a mean independent of the mean."""
    recent_visits: int = 30
    """A unit's recent visits are whole days back to this many, and within `RECENT_DAYS`."""
    variance: float | None = None
    """Of one visit, on that scale. None to take it from the site's residuals."""


# Each funnel works in standard deviations of one visit at the site, since readings scatter more at altitude.
# Its floors and chances were chosen on simulated programmes: tests/benchmarks/bench_where_to_look.py.
MEASURES = (
    Measure(
        "spo2",
        "spo2_pct",
        # Winsorised, so that a few very sick children do not move it. A reading stops at 100, which would
        # hide part of a high probe's error, so 100 counts as 101.
        lambda spo2_pct, median: (spo2_pct + (spo2_pct >= 100)).clip(median - 3, median + 3),
        shown=np.asarray,
        # A probe that reads high hides hypoxaemia, so that side has the nearer limit. Altitude makes another
        # site's readings no guide.
        level=Funnel(0.55, _UNRELATED, high_chance=0.004, low_chance=0.0001),
        change=Funnel(0.22, 0.15, high_chance=0.002, low_chance=0.0001),
    ),
    Measure(
        "same_counts",
        "breaths_per_min",
        lambda breaths, median: abs(np.log(breaths / median)),
        scale=lambda deviation: np.log(np.maximum(deviation, 0.01)),
        variance=np.pi / 2 - 1,  # A half-normal distribution's, over its squared mean.
        shown=np.exp,
        level=Funnel(0.15, 0.15, high_chance=0, low_chance=0.0002),
        change=Funnel(0.15, 0.15, high_chance=0, low_chance=0.0002),
    ),
    Measure(
        "breathing",
        "breaths_per_min",
        lambda breaths, _: np.log(breaths),
        shown=np.exp,
        level=Funnel(0.35, 0.5, high_chance=0.0003, low_chance=0.002),
        change=Funnel(0.17, 0.15, high_chance=0.0003, low_chance=0.001),
    ),
    Measure(
        "failures",
        "reading_failed",
        lambda failed, _: failed,
        scale=lambda share: np.arcsin(np.sqrt(share.clip(0, 1))),
        recent_visits=50,  # A yes or no says less than a measurement.
        variance=1 / 4,
        shown=lambda angle: np.sin(angle.clip(0, np.pi / 2)) ** 2,
        level=Funnel(0.17, 0.15, high_chance=0.0008, low_chance=0),
        change=Funnel(0.11, 0.08, high_chance=0.0008, low_chance=0),
    ),
)


@dataclass(frozen=True)
class Difference:
    topic: Compared
    site: int
    worker: int
    probe: int
    """Only `spo2` is judged probe by probe."""
    visits: int
    days: int
    """Those visits are in the last so many days."""
    observed: float
    expected: float
    limit: float
    from_own_past: bool
    colleagues: int


def _case_mix(visits: RecentVisits, measure: Measure) -> Array:
    """Age and signs of illness. No measure adjusts another, lest one fault look like two."""
    columns = [
        *(np.minimum(visits.age_days, knot) / knot for knot in _AGE_KNOTS_DAYS),
        visits.temp_c,
        visits.cough,
        visits.very_sick,
        visits.cough * visits.very_sick,
    ]
    if measure.topic != "failures":  # A failed reading has no pulse.
        columns += [visits.pulse_bpm / 100]
    table = np.stack(columns, dtype=float)
    is_known = ~np.isnan(table)
    means = np.nansum(table, axis=1, keepdims=True) / np.maximum(is_known.sum(axis=1, keepdims=True), 1)
    return np.where(is_known, table - means, 0)


def _means(values: Array, groups: Array, size: int = 0) -> Array:
    return np.bincount(groups, values, size) / np.maximum(np.bincount(groups, minlength=size), 1)


def _ranked(values: Array, groups: Array, rank_of: Callable[[Array], Array]) -> Array:
    """For each row, the value at a rank in its group. The rank is a function of the group's size."""
    sizes = np.bincount(groups)
    return np.asarray(values[np.lexsort((values, groups))][(sizes.cumsum() - sizes + rank_of(sizes))[groups]])


def _adjusted(values: Array, case_mix: Array, groups: Array) -> tuple[Array, Array]:
    """Each visit's expected value and residual. Slopes are fitted within groups, free of any fault."""
    centred = np.stack([row - _means(row, groups)[groups] for row in (values, *case_mix)])
    products = centred @ centred.T
    slopes = np.linalg.lstsq(products[1:, 1:], products[1:, 0], rcond=1e-9)[0]
    return values.mean() + slopes @ case_mix, centred[0] - slopes @ centred[1:]


def _differences(visits: RecentVisits, measure: Measure) -> Iterator[Difference]:
    column = getattr(visits, measure.column).astype(float)
    by_probe = [visits.probe] if measure.topic == "spo2" else []
    first_rows, unit = groups_of(visits.site, visits.worker, *by_probe)
    sites = visits.site[first_rows]
    back_to = _ranked(visits.days_ago, unit, lambda sizes: np.minimum(sizes, measure.recent_visits) - 1)
    is_recent = visits.days_ago <= np.minimum(back_to, RECENT_DAYS - 1)
    period = 2 * unit + is_recent

    # Each table has a row for each unit, and the columns "earlier" and "recent".
    def table(values: Array) -> Array:
        return _means(values, period, 2 * len(sites)).reshape(-1, 2)

    values = measure.of_visit(column, _ranked(column, period, lambda sizes: sizes // 2))
    expected, residuals = _adjusted(values, _case_mix(visits, measure), period)
    counts = np.bincount(period, minlength=2 * len(sites)).reshape(-1, 2)
    observed = measure.scale(table(values))
    levels = observed - measure.scale(table(expected))
    sd = np.full(len(sites), measure.variance or _means(residuals**2, visits.site)[sites] + 1e-3) ** 0.5
    variances = 1 / np.maximum(counts, 1)
    is_active = np.bincount(unit, visits.days_ago < IDLE_DAYS) > 0
    judged = np.flatnonzero(is_active & (counts[:, 1] >= LEAST_VISITS))
    if not len(judged):
        return
    levels = (levels - np.median(levels[judged, 1])) / sd[:, None]
    level, colleagues = levels[:, 1], np.bincount(sites[judged]) - 1

    def described(index: int, outlier: Outlier, *, from_own_past: bool) -> Difference:
        row, seen = first_rows[index], observed[index, 1]
        figures = seen - sd[index] * np.array([0, outlier.excess, outlier.excess - outlier.allowed])
        seen, usual, limit = measure.shown(figures).tolist()
        return Difference(
            measure.topic,
            site=int(visits.site[row]),
            worker=int(visits.worker[row]),
            probe=int(visits.probe[row]),
            visits=int(counts[index, 1]),
            days=int(visits.days_ago[is_recent & (unit == index)].max()) + 1,
            observed=seen,
            expected=usual,
            limit=limit,
            from_own_past=from_own_past,
            colleagues=int(colleagues[sites[index]]),
        )

    # Her own past comes first: it cancels her village and habits, and tells which of two units has moved.
    peers, _ = measure.level.expected(
        level[judged], variances[judged, 1] + measure.level.least_sd**2, sites[judged]
    )
    from_peers = dict(zip(judged, level[judged] - peers, strict=True))
    with_past = judged[counts[judged, 0] >= LEAST_VISITS]
    changes = np.diff(levels[with_past]).ravel(), variances[with_past].sum(axis=1), sites[with_past]
    for outlier in measure.change.outliers(*changes):
        index = with_past[outlier.unit]
        # A change that brought her nearer to her colleagues is a fault that was put right.
        is_mended = abs(from_peers[index]) < abs(from_peers[index] - outlier.excess)
        if not (is_mended and colleagues[sites[index]]):
            judged = judged[judged != index]
            yield described(index, outlier, from_own_past=True)
    for outlier in measure.level.outliers(level[judged], variances[judged, 1], sites[judged]):
        yield described(judged[outlier.unit], outlier, from_own_past=False)


def differences(visits: RecentVisits) -> list[Difference]:
    found: list[Difference] = []
    for measure in MEASURES:
        is_measured = ~np.isnan(getattr(visits, measure.column))
        if is_measured.any():
            found += _differences(visits.where(is_measured), measure)
    return found
