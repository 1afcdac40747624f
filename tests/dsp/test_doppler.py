import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

from lineside.dsp.doppler import (
    Trajectory,
    correct_doppler,
    emission_time,
    estimate_passing_time,
    fly_past,
    propagate,
    speed_of_sound,
)

RATE = 48_000
C = 343.2146


def moving_tone(frequency, speed, distance, passing, seconds=2.0):
    """Morse and Ingard's moving monopole, in closed form."""
    t = np.arange(round(seconds * RATE)) / RATE - passing
    mach = speed / C
    root = np.sqrt((speed * t) ** 2 + (1 - mach**2) * distance**2)
    ranges = (-mach * speed * t + root) / (1 - mach**2)
    return distance * ranges / root**2 * np.sin(2 * np.pi * frequency * (t - ranges / C))


def test_speed_of_sound():
    assert speed_of_sound(0) == pytest.approx(331.3)
    assert speed_of_sound(20) == pytest.approx(343.2, abs=0.05)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("frequency", "kmh", "distance"), [(1000, 100, 2), (5000, 160, 1.5), (12000, 40, 3)]
)
def test_a_moving_tone_is_restored(frequency, kmh, distance, known):
    heard = moving_tone(frequency, kmh / 3.6, distance, passing=0.93)
    restored = correct_doppler(
        heard, RATE, speed_ms=kmh / 3.6, distance_m=distance, passing_s=0.93 if known else None
    )
    analytic = hilbert(restored)[len(restored) // 10 : -len(restored) // 10]
    phase = np.unwrap(np.angle(analytic))[::96]
    assert np.diff(phase) * RATE / 96 / (2 * np.pi) == pytest.approx(frequency, rel=1e-3)
    assert np.abs(analytic) == pytest.approx(1, rel=0.02)


def test_fly_past_matches_the_closed_form():
    source = np.sin(2 * np.pi * 3000 * (np.arange(2 * RATE) / RATE - 1))
    heard = fly_past(source, RATE, Trajectory(1.0, 0.0, -30.0), distance_m=2.0)
    assert heard[RATE // 4 :] == pytest.approx(moving_tone(3000, 30, 2, 1)[RATE // 4 :], abs=5e-3)


@given(
    speed=st.floats(8, 70),
    sign=st.sampled_from([-1, 1]),
    acceleration=st.floats(-1.5, 1.5),
    microphone=st.floats(-10, 10),
    distance=st.floats(0.5, 10),
)
def test_emission_time_inverts_propagation(speed, sign, acceleration, microphone, distance):
    trajectory = Trajectory(3.0, 1.0, sign * speed, acceleration)
    emitted = np.linspace(2, 4, 21)
    heard, _ = propagate(trajectory, emitted, microphone, distance)
    assert emission_time(trajectory, heard, microphone, distance) == pytest.approx(
        emitted, abs=1e-8
    )
    assert trajectory.time_at(trajectory.position(emitted)) == pytest.approx(emitted)


@pytest.mark.parametrize("passing", [0.3, 2.0, 3.6])
def test_the_passing_of_impacts_is_found_in_noise_and_wind(passing):
    rng = np.random.default_rng(1)
    t = np.arange(4 * RATE) / RATE
    source = rng.normal(size=len(t)) * (0.3 + 3 * np.exp(-(t % 0.0107) / 0.001))
    heard = fly_past(source, RATE, Trajectory(passing, 0.0, 27.0), distance_m=2.0)
    heard = heard + 0.3 * rng.normal(size=len(t)) + 5 * np.sin(2 * np.pi * 20 * t) * (t < 1)
    found = estimate_passing_time(heard, RATE, speed_ms=27.0, distance_m=2.0)
    assert abs(found - passing) * 27.0 < 0.2  # metres


def test_silence_stays_silent():
    restored = correct_doppler(np.zeros(1000), RATE, speed_ms=20, distance_m=2, duration_s=0.1)
    assert restored.tolist() == [0] * 4800
