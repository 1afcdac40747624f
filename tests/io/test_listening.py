import numpy as np
import pytest
from knocks import knocks

from lineside import InputError, Recording
from lineside.io import listening
from lineside.io.listening import read_sound

CLICK = knocks([0.1])


def test_the_louder_of_a_stereo_pair_is_taken_unless_one_is_named():
    pair = Recording([0.01 * CLICK[::-1], CLICK], 16000)
    assert np.abs(read_sound(pair).samples).argmax() == 1600
    assert np.abs(read_sound(pair, channel="1").samples).argmax() == len(CLICK) - 1601


def test_a_click_in_digital_silence_is_not_silent_and_the_input_is_left_alone():
    samples = np.pad(3 * CLICK[1600:2400], 40_000)
    before = samples.copy()
    assert np.abs(read_sound(Recording(samples, 16000)).samples).max() == 1
    assert (samples == before).all()


@pytest.mark.parametrize(
    ("samples", "rate", "reason"),
    [
        (np.zeros(8000), 16000, "silent"),
        (np.random.default_rng(0).integers(-1, 2, 8000), 16000, "silent"),
        (CLICK[:100], 16000, "too_short"),
        (CLICK, 1000, "sample_rate_too_low"),
        (np.append(CLICK, np.nan), 16000, "non_finite"),
        (np.clip(CLICK, -0.001, 0.001), 16000, "clipped"),
        ([CLICK] * 3, 16000, "several_signals"),
    ],
)
def test_an_unfit_sound_is_refused(samples, rate, reason):
    with pytest.raises(InputError) as refusal:
        read_sound(Recording(samples, rate))
    assert refusal.value.reason == reason


def test_there_is_a_limit_to_the_length(monkeypatch):
    monkeypatch.setattr(listening, "LONGEST_S", 60)
    with pytest.raises(InputError, match="Cut it into shorter"):
        read_sound(Recording(np.resize(CLICK, 61 * 4000), 4000))
