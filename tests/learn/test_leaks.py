import numpy as np

from lineside.learn.leaks import given_away

LABELS = [label for label in "abc" for _ in range(8)]
GROUPS = [str(i // 2) for i in range(24)]


def test_a_site_that_has_only_one_label_gives_it_away():
    assert given_away(["depot"] * 8 + ["north", "south"] * 8, LABELS, GROUPS) == ["a"]


def test_a_threshold_on_numbers_gives_a_label_away():
    speeds = [*np.linspace(500, 600, 8), *np.linspace(505, 595, 8), *np.linspace(900, 990, 8)]
    assert given_away(list(map(str, speeds)), LABELS, GROUPS) == ["c"]


def test_serial_numbers_constants_and_balanced_columns_do_not():
    for values in [f"#{g}" for g in GROUPS], ["x"] * 24, ["600", "900"] * 12:
        assert given_away(values, LABELS, GROUPS) == []


def test_a_label_that_is_merely_very_common_is_not_given_away():
    labels, groups = ["healthy"] * 96 + ["outer"] * 4, list(map(str, range(100)))
    for values in ["48000"] * 100, ["up", "down"] * 50:
        assert given_away(values, labels, groups, min_groups=1) == []


def test_one_group_is_enough_where_asked():
    values, labels, groups = ["48000", "12000", "12000"], ["a", "b", "c"], ["1", "2", "3"]
    assert given_away(values, labels, groups) == []
    assert given_away(values, labels, groups, min_groups=1) == ["a"]


def test_a_random_property_of_each_unit_is_seldom_blamed():
    rng = np.random.default_rng(0)
    columns = (list(map(str, rng.random(12).repeat(2))) for _ in range(500))
    assert np.mean([bool(given_away(column, LABELS, GROUPS)) for column in columns]) < 0.03
