import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.power_equipment.paper.loop import FIRST_COEFFICIENT, MOST_VISITS, Loop, Reading
from lineside.power_equipment.paper.settings import PaperSettings

HEALTHY, HUM, NEST = range(3)
CLEAR, FAINT, PLAIN = (0.98, 0.01, 0.01), (0.79, 0.2, 0.01), (0.01, 0.01, 0.98)


def reading(unit, day, signs=CLEAR, degrees=0, weights=(1, 1, 1)):
    direction = [[math.cos(math.radians(degrees))], [math.sin(math.radians(degrees))]]
    return Reading(
        scores=np.log([signs, signs]) / 2,
        maps=np.array([direction, direction]),
        weights=np.array([weights, weights], float),
        present=np.ones(2),
        looks=np.zeros(1),
        spectrum=np.zeros(1),
        unit=unit,
        day=day,
    )


def new_loop(**settings):
    opposite = [reading("x", 0, degrees=degrees) for degrees in (0, 180)]
    return Loop.begin(PaperSettings(**settings), opposite)


def observe(loop, visit, confirmed=None):
    loop.observe(visit, np.exp(visit.scores.sum(axis=0)), confirmed, HEALTHY)


def warning(loop, visit):
    return loop.warning(visit, loop.group(visit))


@given(st.floats(0, 180), st.floats(0.1, 200))
def test_similarity_is_cosine_and_closeness_in_time(degrees, gap):
    loop = new_loop()
    observe(loop, reading("a", 0))
    similarity = 0.8 * math.cos(math.radians(degrees)) + 0.2 * math.exp(-gap / 30)
    size = len(loop.group(reading("a", gap, degrees=degrees)))
    assert size == 1 + (similarity > 0.7) or similarity == pytest.approx(0.7)


def test_a_group_holds_only_the_units_own_earlier_visits():
    loop = new_loop()
    for unit, day in ("a", 1), ("a", 2), ("b", 2), ("a", 3), ("a", 9), (None, 1), ("a", None):
        observe(loop, reading(unit, day))
    assert [trace.day for trace in loop.group(reading("a", 3))] == [3, 2, 1]
    assert len(loop.group(reading(None, 3))) == len(loop.group(reading("a", None))) == 1


def test_members_must_be_similar_in_pairs():
    loop = new_loop()
    observe(loop, reading("a", 1, degrees=-40))
    observe(loop, reading("a", 2, degrees=40))
    assert [trace.day for trace in loop.group(reading("a", 3))] == [3, 2]


def test_attention_grows_with_the_size_of_the_group():
    loop, now = new_loop(), reading("a", 3, FAINT)
    for day in range(3):
        observe(loop, reading("a", day, FAINT))
    expected = np.multiply(FAINT, 1 + 4 * FIRST_COEFFICIENT)
    np.testing.assert_allclose(loop.weighted(now, loop.group(now)), [expected, expected])


def test_a_sign_with_more_than_mean_attention_takes_precedence():
    loop = new_loop()
    observe(loop, reading("a", 0, FAINT, weights=(0.75, 1.5, 0.75)))
    assert loop.precedence == pytest.approx([1, 1.5, 1])
    assert loop.signs(reading("b", 0, FAINT))[HUM] == pytest.approx(0.3 / 1.1)


@pytest.mark.parametrize("feedback", [True, False])
def test_a_sign_that_defects_have_followed_comes_to_warn_of_them(feedback):
    loop = new_loop(feedback=feedback, step=0.2)
    for unit in "ab":
        for day, signs in enumerate([FAINT, FAINT, PLAIN, PLAIN]):
            visit = reading(unit, day, signs)
            assert warning(loop, visit) is None
            observe(loop, visit, NEST if signs is PLAIN else HEALTHY)
    assert loop.counts[HUM, NEST] == loop.counts.sum() == 2 * feedback
    observe(loop, reading("c", 0, FAINT))
    assert loop.coefficients[HUM] == pytest.approx(FIRST_COEFFICIENT + feedback * 0.2 * math.e)
    loop = Loop.restore(loop.settings, loop.state())
    observe(loop, reading("d", 0, CLEAR))
    assert warning(loop, reading("d", 1, FAINT)) == ((HUM, NEST) if feedback else None)
    assert warning(loop, reading("d", 1, CLEAR)) is None
    assert warning(loop, reading("c", 1, FAINT)) is None, "this unit has always shown it"


def test_the_past_is_bounded():
    loop = new_loop()
    for day in range(50):
        observe(loop, reading("a", day))
    assert [trace.day for trace in loop.past["a"]] == list(range(50 - MOST_VISITS, 50))
