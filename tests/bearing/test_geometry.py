import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.bearing.catalogue import look_up
from lineside.bearing.geometry import Geometry, wheel_rpm


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("SKF 6205-2RS JEM", (3.5848, 5.4152, 4.7135, 0.39828)),
        ("6203", (3.053, 4.9469, 3.9874, 0.3817)),
        ("6004-2zr", (3.578, 5.422, 2 * 2.339, 0.398)),
        ("za2115", (236.40 * 0.03, 296.93 * 0.03, 2 * 139.92 * 0.03, 236.40 * 0.03 / 16)),
    ],
)
def test_orders_are_the_published_ones(name, published):
    assert tuple(look_up(name).orders.values()) == pytest.approx(published, rel=1.5e-3)


@given(st.integers(6, 40), st.floats(0.3, 0.95), st.floats(0, 45))
def test_the_two_races_share_the_rollers(rollers, filled, angle):
    geometry = Geometry(rollers, 300 * filled / rollers, 100, angle)
    orders = geometry.orders
    assert orders["outer"] + orders["inner"] == pytest.approx(rollers)
    assert Geometry.parse(str(geometry)).orders == pytest.approx(orders, rel=1e-4)


@pytest.mark.parametrize(
    "text", ["9,7.94,39.04", " 9, 7.94, 39.04, 0", "9;7,94;39,04", "9，7.94，39.04"]
)
def test_ways_of_typing_a_geometry(text):
    assert Geometry.parse(text) == Geometry(9, 7.94, 39.04)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9,39.04,7.94", "below the pitch diameter"),
        ("40,7.94,39.04", "would fill"),
        ("9,0.3126,39.04", "same unit"),
        ("9.5,7.94,39.04", "give rollers"),
        ("9,7.94", "give rollers"),
        ("0,7.94,39.04", "3 to 200"),
        ("9,nan,39.04", "above zero"),
        ("9,7.94,39.04,120", "contact angle"),
    ],
)
def test_an_impossible_geometry_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Geometry.parse(text)


def test_an_840_mm_wheel_at_96_kmh():
    assert wheel_rpm(96, 0.84) == pytest.approx(606.3, abs=0.1)
