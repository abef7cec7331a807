"""Random forests as Ahmed 2023 grew them with R's ranger: regression trees on an outcome of 0 and 1."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from oxitriage_study.statistics.arrays import Flags, Floats, Indices

_MIN_SAMPLES_SPLIT = 6  # ranger does not split a node of 5.


def grow(matrix: Floats, outcome: Flags, *, trees: int, seed: int) -> RandomForestRegressor:
    forest = RandomForestRegressor(
        trees, max_features="sqrt", min_samples_split=_MIN_SAMPLES_SPLIT, random_state=seed
    )
    return forest.fit(matrix.T, outcome.astype(float))


def importances(
    matrix: Floats, outcome: Flags, term_rows: Sequence[Indices], *, trees: int, seed: int
) -> Floats:
    """Permutation importance: the rise in out-of-bag squared error when a predictor is shuffled.

    scikit-learn's impurity importances are measured on the training rows, and favour predictors with many
    distinct values.
    """
    forest, random = grow(matrix, outcome, trees=trees, seed=seed), np.random.default_rng(seed)
    patients, error_increases = np.ascontiguousarray(matrix.T, dtype=np.float32), np.zeros(len(term_rows))
    for tree, in_bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        out_of_bag = np.flatnonzero(np.bincount(in_bag, minlength=len(outcome)) == 0)
        out_of_bag_x, out_of_bag_outcome = patients[out_of_bag], outcome[out_of_bag]
        error = np.mean((tree.tree_.predict(out_of_bag_x)[:, 0] - out_of_bag_outcome) ** 2)
        is_used = np.isin(np.arange(len(matrix)), tree.tree_.feature)
        for position, columns in enumerate(term_rows):
            if is_used[columns].any():
                original = out_of_bag_x[:, columns]
                out_of_bag_x[:, columns] = random.permutation(original)
                error_increases[position] += (
                    np.mean((tree.tree_.predict(out_of_bag_x)[:, 0] - out_of_bag_outcome) ** 2) - error
                )
                out_of_bag_x[:, columns] = original
    return error_increases / trees
