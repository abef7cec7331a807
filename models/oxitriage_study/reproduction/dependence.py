"""Brintz 2021's simulation (Table 4) of two tests that are not independent, taken singly and jointly."""

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from oxitriage_study.reproduction.brintz_recipe import NRD, NRD0, bandwidth
from oxitriage_study.seeds import generator
from oxitriage_study.statistics.arrays import Floats
from oxitriage_study.statistics.discrimination import auc

ROWS, TRAINING_ROWS, VIRAL_SHARE = 3366, 2693, 1 / 3
_GRID_POINTS = 64
_FLOOR = 1e-9


def _log_density(sample: Floats, at: Floats, grids: Floats) -> Floats:
    """Log kernel density of one test or two, interpolated from a grid as in R, for speed."""
    widths = [bandwidth(row, NRD0 if len(sample) == 1 else NRD) for row in sample]
    kernels = [
        np.exp(-0.5 * ((grid[:, None] - row) / width) ** 2) / width
        for grid, row, width in zip(grids, sample, widths, strict=True)
    ]
    sums = kernels[0].sum(axis=1) if len(sample) == 1 else kernels[0] @ kernels[1].T
    densities: Floats = RegularGridInterpolator(tuple(grids), sums / sample.shape[1])(at.T)
    return np.asarray(np.log(densities + _FLOOR))


def _simulate(dependence: float, random: np.random.Generator) -> tuple[float, float]:
    is_viral = random.random(ROWS) < VIRAL_SHARE
    first = is_viral + random.normal(size=ROWS)
    tests = np.array([first, dependence * first + is_viral + random.normal(size=ROWS)])
    grids = np.linspace(tests.min(axis=1), tests.max(axis=1), _GRID_POINTS).T
    training, later = np.split(tests, [TRAINING_ROWS], axis=1)

    def log_ratio(which: list[int]) -> Floats:
        other, viral = (
            _log_density(training[which][:, is_viral[:TRAINING_ROWS] == kind], later[which], grids[which])
            for kind in (False, True)
        )
        return viral - other

    test_outcome = is_viral[TRAINING_ROWS:]
    return auc(log_ratio([0]) + log_ratio([1]), test_outcome), auc(log_ratio([0, 1]), test_outcome)


def mean_aucs(iterations: int, seed: int, dependence: float) -> tuple[float, float]:
    """Mean AUCs with separate and joint densities. Each dependence uses the same random numbers."""
    random = generator(seed)
    singly, jointly = np.mean([_simulate(dependence, random) for _ in range(iterations)], axis=0)
    return float(singly), float(jointly)
