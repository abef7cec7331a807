"""Each task has its own seed, so a result does not depend on which worker runs what."""

import numpy as np

from oxitriage_study.errors import StudyError


def generator(seed: int, *task: int) -> np.random.Generator:
    """An independent random generator for one task."""
    if seed < 0:
        raise StudyError(f"A seed is a whole number from 0 up, and {seed} is not.")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))


def library_seed(seed: int, *task: int) -> int:
    """An independent integer seed for one task, for scikit-learn."""
    return int(generator(seed, *task).integers(2**31))
