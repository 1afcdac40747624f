"""The paper's double selection: Spearman's correlation, then a forest's out-of-bag importance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.table import Table


class Selection(NamedTuple):
    """Each feature's correlation and importance (NaN if screened out), and the indices kept."""

    correlations: Array
    importances: Array
    kept: Array

    def table(self, names: Sequence[str]) -> Table:
        """A row for each feature."""
        columns = (Message("feature"), Message("Spearman"), Message("importance"), Message("kept"))
        rows = tuple(
            (
                name,
                rho,
                None if np.isnan(importance) else importance,
                "✓" * (index in self.kept.tolist()),
            )
            for index, (name, rho, importance) in enumerate(
                zip(names, self.correlations.tolist(), self.importances.tolist(), strict=True)
            )
        )
        return Table("selection", Message("The selection of features"), columns, rows)


def select(
    values: Array,
    remaining: Array,
    *,
    least_correlation: float,
    importance_share: float,
    trees: int,
    seed: int,
) -> Selection:
    """Screen the features, and keep the most important until they make up `importance_share`.

    Parameters
    ----------
    values, remaining
        Of shapes ``(n_rows, n_features)`` and ``(n_rows,)``, without gaps.
    least_correlation
        A feature passes the screen if its Spearman coefficient is larger in size. If none does,
        the best one passes.
    """
    correlations = spearman(values, remaining)
    strengths = np.abs(correlations)
    passed = np.flatnonzero(strengths > least_correlation)
    passed = passed if len(passed) else np.array([strengths.argmax()])
    gains = out_of_bag_importance(values[:, passed], remaining, trees=trees, seed=seed).clip(0)
    shares = gains / gains.sum() if gains.any() else np.full(len(passed), 1 / len(passed))
    ranked = np.argsort(-shares, kind="stable")
    n_kept = np.searchsorted(shares[ranked].cumsum(), importance_share - 1e-9) + 1
    importances = np.full(len(correlations), np.nan)
    importances[passed] = shares
    return Selection(correlations, importances, np.sort(passed[ranked[:n_kept]]))


def spearman(values: Array, remaining: Array) -> Array:
    """Each column's rank correlation with `remaining` (Eq. 1); 0 where either is constant."""
    from scipy.stats import rankdata

    ranks = rankdata(np.column_stack([values, remaining]), axis=0)
    ranks -= ranks.mean(axis=0)
    sizes = np.linalg.norm(ranks, axis=0)
    return ranks[:, -1] @ ranks[:, :-1] / np.maximum(sizes[:-1] * sizes[-1], 1e-12)


def out_of_bag_importance(values: Array, remaining: Array, *, trees: int, seed: int) -> Array:
    """How much shuffling each column raises a tree's squared error on the rows it never saw.

    This is Eqs. 2 and 3 in their form for regression: the mean over the trees of a random forest.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    # scikit-learn's forest takes longer to clone and check each small tree than to grow it.
    random = np.random.RandomState(seed)
    tree = DecisionTreeRegressor(max_features=1 / 3, min_samples_leaf=5, random_state=random)
    values, (n_rows, n_columns) = values.astype(np.float32), values.shape
    # The first version of the rows is as they are, and each other has one column shuffled.
    shuffled = np.eye(n_columns + 1, n_columns, -1, bool)[:, None]
    errors = np.zeros(n_columns + 1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(trees):
            drawn = np.bincount(random.randint(n_rows, size=n_rows), minlength=n_rows)
            if drawn.all():
                continue
            tree.fit(values, remaining, sample_weight=drawn, check_input=False)
            unseen, truth = values[drawn == 0], remaining[drawn == 0]
            versions = np.where(shuffled, random.permutation(unseen), unseen)
            predicted = tree.predict(versions.reshape(-1, n_columns), check_input=False)
            errors += np.mean((predicted.reshape(len(versions), -1) - truth) ** 2, axis=1)
    return (errors[1:] - errors[0]) / trees
