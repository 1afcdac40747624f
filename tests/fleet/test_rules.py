from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.fleet.rules import LEVELS, Rules, Seen, judge, patience

START = datetime(2027, 1, 1, tzinfo=UTC)


def seen(severities, days=None):
    return [
        Seen(n, START + timedelta(days=day), "fault" if severity >= 0.5 else "no_fault", severity)
        for n, (severity, day) in enumerate(zip(severities, days or range(99), strict=False))
    ]


def standing(*severities):
    return judge(Rules(), seen(severities), seen(severities), None)


@pytest.mark.parametrize(
    ("severities", "action"),
    [
        ([], "none"),
        ([0.1, 0.45, 0.1, 0.45, 0.1, 0.45], "none"),
        ([0.6], "watch"),
        ([0.6, 0.1, 0.6], "watch"),
        ([0.6, 0.6, 0.1], "inspect"),
        ([0.6, 0.1, 0.6, 0.1, 0.6], "inspect"),
    ],
)
def test_the_defaults(severities, action):
    assert standing(*severities).action == action


def test_one_outlier_does_not_move_the_trend():
    assert standing(0.1, 0.15, 0.2, 0.7, 0.3, 0.35).trend == pytest.approx(0.25)


@given(st.lists(st.floats(0, 0.79), min_size=1, max_size=8), st.integers(0, 7))
def test_one_more_fault_never_lowers_the_action(severities, place):
    worse = list(severities)
    worse[place % len(worse)] = 0.79
    assert LEVELS[standing(*worse).action] >= LEVELS[standing(*severities).action]


@pytest.mark.parametrize(
    ("days", "wait"), [([0], None), ([0, 1, 2], 7), ([0, 0.1, 30, 30.1], 89.7)]
)
def test_silence_is_measured_against_the_units_own_rhythm(days, wait):
    assert patience(Rules(), seen([0.1] * 4, days)) == (wait and timedelta(days=wait))
