"""Folds for cross-validation."""

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Indices


def stratified_folds(outcome: Flags, folds: int, random: np.random.Generator) -> Indices:
    """Each patient's fold, with the events shared out evenly."""
    fold_numbers = np.empty(len(outcome), dtype=np.intp)
    fold_numbers[np.argsort(outcome + random.random(len(outcome)))] = np.arange(len(outcome)) % folds
    return fold_numbers
