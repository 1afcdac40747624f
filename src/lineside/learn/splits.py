"""Ways to deal samples into training and test sets. Each returns a mask or a fold per sample."""

import numpy as np
from numpy.typing import ArrayLike

from lineside.recording import Array


def group_folds(labels: ArrayLike, groups: ArrayLike, *, n_folds: int = 5, seed: int = 0) -> Array:
    """Number each sample's fold so that no group is in two, and each label is spread over all.

    With fewer groups than `n_folds`, each group is a fold. A group with several labels is dealt
    by its rarest. The order of the samples does not matter.
    """
    _, label = np.unique(np.asarray(labels), return_inverse=True)
    names, group = np.unique(np.asarray(groups), return_inverse=True)
    pairs = np.unique(np.column_stack([label, group]), axis=0)
    rarity = np.argsort(np.argsort(np.bincount(pairs[:, 0]), kind="stable"))
    rarest = np.full(len(names), len(rarity))
    np.minimum.at(rarest, group, rarity[label])
    dealt = np.lexsort((np.random.default_rng(seed).random(len(names)), rarest))
    return (np.argsort(dealt) % n_folds)[group]


def random_test_set(labels: ArrayLike, *, share: float = 0.2, seed: int = 0) -> Array:
    """Mark a random `share` of each label's samples, at least one unless there is only one."""
    labels = np.asarray(labels)
    rng = np.random.default_rng(seed)
    test = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        size = min(max(round(share * len(members)), 1), len(members) - 1)
        test[rng.choice(members, size, replace=False)] = True
    return test
