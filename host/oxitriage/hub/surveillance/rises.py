"""A rise at a site, in the share of visits with hypoxaemia or diarrhoea.

The test is a window-limited likelihood-ratio chart (Höhle and Paul 2008), in binomial form. As in the CDC's
EARS, its baseline is the recent past, since a new programme has no earlier years. Shares, unlike counts, bear
holidays and phones that sync late.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oxitriage.hub.surveillance.funnel import between_variance
from oxitriage.hub.surveillance.recent import HISTORY_DAYS, Array, RecentVisits

Illness = Literal["hypoxaemia", "diarrhoea"]

WINDOW_WEEKS = (1, 2, 3, 4)
GUARD_WEEKS, BASELINE_WEEKS = 1, 10
LEAST_CASES = 5  # As in Farrington's method.
LEAST_BASELINE_VISITS = 30
# Chosen on simulated programmes. The floor under tau, in log odds, leaves room for an ordinary season.
_LIMITS_Z = {"hypoxaemia": 3.0, "diarrhoea": 3.5}
_LEAST_SD = 0.25


@dataclass(frozen=True)
class Rise:
    topic: Illness
    site: int
    days: int
    cases: int
    visits: int
    usual_share: float
    weekly: list[tuple[int, int]]
    """Cases and visits, oldest week first."""


def _log_likelihood(cases: float, visits: float) -> float:
    return sum(count * np.log(count / visits) for count in (cases, visits - cases) if count)


def _log_odds(cases: Array, visits: Array) -> tuple[Array, Array]:
    """With Haldane's correction, and its variance."""
    ill, well = cases + 0.5, visits - cases + 0.5
    return np.log(ill / well), 1 / ill + 1 / well


def _z(cases: Array, visits: Array, window: slice, baseline: slice) -> float:
    """The root of the deviance between window and baseline, shrunk for overdispersion."""
    ill, seen = (np.array([column[window].sum(), column[baseline].sum()]) for column in (cases, visits))
    if ill[0] < LEAST_CASES or seen[1] < LEAST_BASELINE_VISITS or ill[0] / seen[0] <= ill[1] / seen[1]:
        return 0
    deviance = 2 * (sum(map(_log_likelihood, ill, seen)) - _log_likelihood(ill.sum(), seen.sum()))
    worked = visits[baseline] > 0
    weeks = _log_odds(cases[baseline][worked], visits[baseline][worked])
    tau2 = max(_LEAST_SD**2, between_variance(*weeks, np.zeros(worked.sum())) / window.stop)
    return float(np.sqrt(max(deviance, 0) / (1 + tau2 / _log_odds(ill, seen)[1].sum())))


def _rises(topic: Illness, visits: RecentVisits, is_case: Array, is_counted: Array) -> Iterator[Rise]:
    for site in np.unique(visits.site):
        cases, seen = (
            np.bincount(visits.days_ago[chosen & (visits.site == site)] // 7, minlength=HISTORY_DAYS // 7)
            for chosen in (is_case, is_counted)
        )
        spans = [
            (slice(weeks), slice(weeks + GUARD_WEEKS, weeks + GUARD_WEEKS + BASELINE_WEEKS))
            for weeks in WINDOW_WEEKS
        ]
        scores = [_z(cases, seen, *span) for span in spans]
        if max(scores) > _LIMITS_Z[topic]:
            window, baseline = spans[np.argmax(scores)]
            yield Rise(
                topic,
                int(site),
                days=7 * window.stop,
                cases=int(cases[window].sum()),
                visits=int(seen[window].sum()),
                usual_share=float(cases[baseline].sum() / seen[baseline].sum()),
                weekly=list(zip(cases[::-1].tolist(), seen[::-1].tolist(), strict=True)),
            )


def rises(visits: RecentVisits) -> list[Rise]:
    return [
        *_rises("hypoxaemia", visits, visits.spo2_pct < visits.spo2_limit_pct, ~np.isnan(visits.spo2_pct)),
        *_rises("diarrhoea", visits, visits.diarrhoea, np.ones_like(visits.diarrhoea)),
    ]
