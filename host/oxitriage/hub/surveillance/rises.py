"""A rise in hypoxaemia or diarrhoea at a site.

The test is a window-limited likelihood-ratio chart for Poisson counts (Höhle and Paul 2008). Its baseline is
the recent past, since a new programme has no earlier years. Cases are counted for each week in which a worker
saw anybody, which bears leave, new workers and phones that sync late.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oxitriage.hub.surveillance.recent import HISTORY_DAYS, Array, RecentVisits, groups_of

Illness = Literal["hypoxaemia", "diarrhoea"]

WINDOW_WEEKS = (1, 2, 3, 4)
GUARD_WEEKS = 1
"""Between window and baseline, so that an outbreak's first days do not raise the baseline."""
LEAST_CASES = 5
LEAST_BASELINE_VISITS = 15
# Chosen on simulated programmes. An ordinary season is allowed this standard deviation, on the log scale.
_SEASON_SD = 0.25
_LIMITS_Z = {"hypoxaemia": 2.8, "diarrhoea": 3.2}
# The cases' share of visits must rise too, or every busy week would be an outbreak.
_SHARE_LIMIT_Z = 2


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


def _deviance(counts: Array, exposures: Array) -> float:
    """Of Poisson counts, from one rate for them all."""
    expected, is_seen = exposures * counts.sum() / exposures.sum(), counts > 0
    return float(2 * counts[is_seen] @ np.log(counts[is_seen] / expected[is_seen]))


def _z(exposures: Array, cases: Array, *others: Array) -> float:
    """The signed root of the deviance between window and baseline, shrunk to allow for seasons.

    With the counts of the other children, it is a binomial test of the cases' share.
    """
    deviance = sum(_deviance(counts, exposures) for counts in (cases, *others))
    variance = (1 / (np.array([cases, *others]) + 0.5)).sum()  # Of the log ratio, with Haldane's correction.
    rates = cases / exposures
    return float(np.sign(rates[0] - rates[1]) * np.sqrt(max(deviance, 0) / (1 + _SEASON_SD**2 / variance)))


def _rises(topic: Illness, visits: RecentVisits, is_case: Array, is_counted: Array) -> Iterator[Rise]:
    week = visits.days_ago // 7
    is_first_of_week = np.zeros_like(is_case)
    is_first_of_week[groups_of(visits.site, visits.worker, week)[0]] = True
    for site in np.unique(visits.site):
        weekly = np.array(
            [
                np.bincount(week[chosen & (visits.site == site)], minlength=HISTORY_DAYS // 7)
                for chosen in (is_case, is_counted, is_first_of_week)
            ]
        )
        highest_z, rise = _LIMITS_Z[topic], None
        for weeks in WINDOW_WEEKS:
            cases, seen, worker_weeks = np.stack(
                [weekly[:, :weeks].sum(axis=1), weekly[:, weeks + GUARD_WEEKS :].sum(axis=1)], axis=1
            )
            if cases[0] < LEAST_CASES or seen[1] < LEAST_BASELINE_VISITS:
                continue
            if (z := _z(worker_weeks, cases)) > highest_z and _z(seen, cases, seen - cases) > _SHARE_LIMIT_Z:
                history = [(ill, count) for ill, count, _ in weekly.T[::-1].tolist()]
                counted = int(cases[0]), int(seen[0]), float(cases[1] / seen[1])
                highest_z, rise = z, Rise(topic, int(site), 7 * weeks, *counted, history)
        if rise:
            yield rise


def rises(visits: RecentVisits) -> list[Rise]:
    if not len(visits.site):
        return []
    return [
        *_rises("hypoxaemia", visits, visits.spo2_pct < visits.spo2_limit_pct, ~np.isnan(visits.spo2_pct)),
        *_rises("diarrhoea", visits, visits.diarrhoea, np.ones_like(visits.diarrhoea)),
    ]
