import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.io.timing import timing_of
from lineside.io.words import stated_rate

ROUNDINGS = {
    "exact": lambda times: times,
    "microseconds": lambda times: times.round(6),
    "four decimals": lambda times: times.round(4),
    "milliseconds, cut": lambda times: np.floor(times * 1000 + 1e-6) / 1000,
    "six digits": lambda times: np.array([float(f"{time:g}") for time in times]),
    "float32": lambda times: times.astype(np.float32),
}
axes = given(
    rate=st.sampled_from([1000, 1024, 3200, 8000, 10000, 12000, 25600, 44100, 48000]),
    start=st.sampled_from([0, -0.1, -2, 9.9, 60]),
    n_samples=st.integers(5000, 20000),
)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@axes
def test_rounding_is_no_gap(rounding, rate, start, n_samples):
    times = ROUNDINGS[rounding](start + np.arange(n_samples) / rate)
    assert timing_of(times).rate == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@axes
def test_a_pause_of_five_milliseconds_is_found(rounding, rate, start, n_samples):
    times = start + np.arange(n_samples) / rate
    times[n_samples // 3 :] += 0.005
    timing = timing_of(ROUNDINGS[rounding](times))
    assert (timing.rate, timing.has_gaps) == (None, True)


@axes
def test_one_dropped_sample_is_found(rate, start, n_samples):
    assert timing_of(np.delete(start + np.arange(n_samples) / rate, 777).round(6)).has_gaps


def test_jitter_is_no_gap():
    times = np.arange(1000) + np.random.default_rng(0).uniform(-0.2, 0.2, 1000)
    assert timing_of(times, 1e-3).rate == pytest.approx(1000, rel=1e-3)


def test_a_change_of_pace_is_refused():
    assert timing_of(np.cumsum([1.0] * 500 + [1.25] * 500)).has_gaps


def test_stamps_in_whole_seconds_give_the_exact_rate():
    assert timing_of((np.arange(4500) + 730) // 1000).rate == 1000


def test_days_of_a_spreadsheet_are_not_taken_for_seconds():
    assert timing_of(46391.5 + np.arange(100) / 86400, None).rate is None


@pytest.mark.parametrize(
    ("label", "value", "rate"),
    [
        ("Fs", 12000, 12000),
        ("sampleRateHz", 12000, 12000),
        ("Sampling frequency [kHz]", 25.6, 25600),
        ("dt_ms", 0.5, 2000),
        ("Sample Interval", 2e-5, 50000),
        ("interval", 10, None),
        ("rate", 25, None),
        ("fs", 0, None),
    ],
)
def test_stated_rates(label, value, rate):
    assert stated_rate(label, value) == rate
