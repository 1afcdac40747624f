import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside import Recording, UsageError
from lineside.evidence import (
    MAX_CURVE_POINTS,
    MAX_IMAGE_SIDE,
    MAX_SOUND_SAMPLES,
    Curves,
    Deferred,
    Image,
    Measurement,
    Series,
    Sound,
)
from lineside.message import Message
from lineside.workflow import codec

TITLE = Message("Title")


@given(st.integers(1, 50_000), st.floats(0, 1, exclude_max=True))
def test_a_curve_is_bounded_and_keeps_its_peak(length, where):
    y = np.ones(length)
    y[int(where * length)] = -7
    series = Series(np.arange(length), y)
    assert len(series.y) <= MAX_CURVE_POINTS
    assert series.x[series.y == -7].tolist() == [int(where * length)]


def test_sounds_and_images_are_bounded():
    sound = Sound("s", TITLE, np.full(10**6, 1e-9), 48000)
    assert (len(sound.samples), sound.samples.max()) == (MAX_SOUND_SAMPLES, 32000)
    rows, columns, _ = Image("i", TITLE, np.zeros((3000, 4000, 3))).pixels.shape
    assert columns <= MAX_IMAGE_SIDE
    assert rows / columns == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("value", [np.nan, np.inf, None])
def test_json_never_holds_nan(value):
    assert Measurement("m", TITLE, value).to_dict()["value"] is None


def test_a_parameter_is_never_read_as_a_template():
    assert str(Message("File {name}.", name="{0.__class__}")) == "File {0.__class__}."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1j, 2j], 8000), "real numbers"),
        (([1, 2], 0), "positive"),
        (([[1, 2], [3, 4]], 8000, ["left"]), "2 channels"),
    ],
)
def test_an_impossible_recording_is_refused(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Recording(*arguments)


def test_a_deferred_curve_is_computed_once_and_only_when_it_is_kept():
    calls = []

    def make():
        calls.append(1)
        yield Series(np.arange(3), np.arange(3) ** 2)

    curves = Curves("plot", Message("Plot"), Message("x"), Message("y"), Deferred(make))
    assert curves.to_dict() == curves.without_bulk().to_dict()
    assert not calls
    for copy in pickle.loads(pickle.dumps(curves)), codec.unpack(codec.pack(curves)), curves:
        assert [one.y.tolist() for one in copy.series] == [[0, 1, 4]]
    assert len(calls) == 1
