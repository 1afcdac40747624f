from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lineside.learn.splits import group_folds, random_test_set

units = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(1, 4)), min_size=2, max_size=30)


def expand(units):
    rows = [(label, f"u{i}") for i, (label, size) in enumerate(units) for _ in range(size)]
    return np.array(rows).T


@given(units, st.integers(0, 99))
def test_a_group_stays_whole_and_each_label_is_spread_evenly(units, seed):
    labels, groups = expand(units)
    dealt = set(zip(labels, groups, group_folds(labels, groups, seed=seed), strict=True))
    assert len(dealt) == len(units)
    assert len({fold for _, _, fold in dealt}) == min(5, len(units))
    counts = Counter((label, fold) for label, _, fold in dealt)
    for label in set(labels):
        assert np.ptp([counts[label, fold] for fold in range(5)]) <= 1


@given(units)
def test_the_order_of_samples_does_not_change_their_folds(units):
    labels, groups = expand(units)
    assert (group_folds(labels[::-1], groups[::-1])[::-1] == group_folds(labels, groups)).all()


def test_groups_with_several_labels_are_dealt_by_the_rare_one():
    groups = [*range(20), 3, 8, 11, 12, 19]
    for seed in range(10):
        folds = group_folds(["healthy"] * 20 + ["outer"] * 5, groups, seed=seed)
        assert sorted(folds[20:]) == [0, 1, 2, 3, 4]


def test_the_seed_changes_the_deal():
    deals = {tuple(group_folds(["a"] * 20, range(20), seed=seed)) for seed in range(5)}
    assert len(deals) == 5


def test_the_random_split_takes_a_fifth_of_each_label_and_leaves_a_lone_sample():
    labels = np.repeat(["a", "b", "c", "d"], [300, 25, 2, 1])
    test = random_test_set(labels, seed=1)
    assert Counter(labels[test]) == {"a": 60, "b": 5, "c": 1}
    assert (test != random_test_set(labels, seed=2)).any()
