"""Funnel-plot limits with additive overdispersion (Spiegelhalter 2005, doi 10.1002/sim.1970).

A unit is a worker or a probe. It is compared with the other units of its site, and never with itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from oxitriage.hub.surveillance.recent import Array

_WINSORISED = 0.1
# Winsorising 10% at each end leaves this much of a normal distribution's variance.
_VARIANCE_KEPT = 0.679


def between_variance(values: Array, variances: Array, groups: Array) -> float:
    """Tau squared within groups, by DerSimonian and Laird's method of moments on winsorised z-scores."""
    groups, weights = np.unique(groups, return_inverse=True)[1], 1 / variances
    totals = np.bincount(groups, weights)
    freedom = len(values) - len(totals)
    if freedom < 2:
        return 0.0
    z = (values - (np.bincount(groups, weights * values) / totals)[groups]) * np.sqrt(weights)
    z = z.clip(*np.quantile(z, (_WINSORISED, 1 - _WINSORISED)))
    scale = (totals - np.bincount(groups, weights**2) / totals).sum()
    return max(0.0, float((z @ z / _VARIANCE_KEPT - freedom) / scale))


class Outlier(NamedTuple):
    unit: int
    excess: float
    """Its value, less the expected one."""
    allowed: float
    """The excess at the limit that it crossed."""


@dataclass(frozen=True)
class Funnel:
    least_sd: float
    """A floor under tau. A few units cannot estimate it, and smaller differences are not worth a journey."""
    site_sd: float
    """How far a whole site may lie from zero. It lets the programme stand in for missing colleagues."""
    high_chance: float
    low_chance: float
    """The nominal chance that a site has a false alarm on that side. Its units share it (Bonferroni)."""

    def expected(self, values: Array, variances: Array, sites: Array) -> tuple[Array, Array]:
        """What the others predict for each unit, and the variance of her difference from that."""
        weights = 1 / variances
        others = np.bincount(sites, weights)[sites] - weights + self.site_sd**-2
        sums = np.bincount(sites, weights * values)[sites] - weights * values
        return sums / others, variances + 1 / others

    def _limits(self, excess: Array, sites: Array) -> Array:
        """In standard deviations, on the side where each unit lies."""
        sizes, units = np.unique(np.bincount(sites)[sites], return_inverse=True)
        high, low = (
            np.array([-NormalDist().inv_cdf(chance / size) if chance else np.inf for size in sizes])[units]
            for chance in (self.high_chance, self.low_chance)
        )
        return np.where(excess > 0, high, -low)

    def outliers(self, values: Array, variances: Array, sites: Array) -> Iterator[Outlier]:
        """The worst is set aside before the next is judged, so that it cannot put its colleagues outside."""
        units = np.arange(len(values))
        while len(units):
            expected, spread = self.expected(values, variances + self.least_sd**2, sites)
            limits = self._limits(values - expected, sites)
            worst = int(np.argmax((values - expected) / np.sqrt(spread) / limits))
            rest = [np.delete(column, worst) for column in (values, variances, sites)]
            tau2 = max(self.least_sd**2, between_variance(*rest))
            expected, spread = self.expected(values, variances + tau2, sites)
            excess, allowed = values[worst] - expected[worst], limits[worst] * np.sqrt(spread[worst])
            if excess / allowed <= 1:
                return
            yield Outlier(int(units[worst]), float(excess), float(allowed))
            units, (values, variances, sites) = np.delete(units, worst), rest
