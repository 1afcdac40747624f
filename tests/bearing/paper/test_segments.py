import numpy as np
import pytest

from lineside.asset import Case
from lineside.bearing.cases import Signal
from lineside.bearing.paper.segments import MAX_SEGMENTS, cut_segments
from lineside.bearing.paper.settings import ChainSettings
from lineside.errors import InputError, UsageError

SETTINGS = ChainSettings(rate_hz=12000)


def cut(rate, *stretches):
    case = Case(source="test", data=Signal(rate, iter(stretches)), options=None)
    return cut_segments(case, SETTINGS).samples


def chord(rate, seconds, *hz):
    time = np.arange(round(rate * seconds)) / rate
    return sum(np.sin(2 * np.pi * f * time) for f in hz)


def test_neither_rate_gain_hum_nor_offset_shows_in_the_segments():
    plain = cut(12000, chord(12000, 1.3, 701, 3003))
    other = cut(48000, 5 + 1e-3 * chord(48000, 1.3, 701, 3003, 50, 5900, 15001))
    assert plain.shape == (3, 4800)
    np.testing.assert_allclose(plain.std(axis=1), 1, rtol=1e-3)
    np.testing.assert_allclose(other, plain, atol=0.01)


def test_a_long_recording_is_sampled_from_end_to_end():
    segments = cut(12000, *(chord(12000, 4, 501 + 100 * n, 333) / (n + 1) for n in range(30)))
    pitches = 2.5 * (160 + np.abs(np.fft.rfft(segments))[:, 160:].argmax(axis=1))
    assert MAX_SEGMENTS / 2 <= len(segments) <= MAX_SEGMENTS
    assert set(np.round(pitches, -2)) == set(range(500, 3500, 100))


def test_a_dropout_is_left_out_and_not_amplified():
    samples = np.random.default_rng(0).standard_normal(5 * 4800)
    samples[9000:15000] = 0
    assert len(cut(12000, samples)) == 4


@pytest.mark.parametrize(
    ("rate", "n_samples", "reason"),
    [(12000, 4000, "too_short"), (8000, 9000, "sample_rate_too_low")],
)
def test_what_cannot_fill_a_segment_is_refused(rate, n_samples, reason):
    with pytest.raises(InputError) as refusal:
        cut(rate, np.random.default_rng(0).standard_normal(n_samples))
    assert refusal.value.reason == reason


def test_a_given_q_is_used_and_must_be_in_order():
    assert ChainSettings.resolve({"q_high": "5"}).q_search == "none"
    with pytest.raises(UsageError, match="q_low must be below q_high"):
        ChainSettings.resolve({"q_high": 2, "q_low": 3})
