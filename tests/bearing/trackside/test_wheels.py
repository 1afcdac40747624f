import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.bearing.trackside.wheels import locate_axles, measure_motion, pulse_times
from lineside.errors import InputError

BEHIND = np.cumsum(np.tile([3.2, 1.8, 8.9, 1.8], 10)) - 3.2


def passing_times(position, speed, acceleration):
    """The first axle starts 30 m short of zero; `speed` carries the direction."""
    way = np.sign(speed) * position + 30 + BEHIND
    return 2 * way / (abs(speed) + np.sqrt(speed**2 + 2 * acceleration * way))


def locate(pulses, sensors):
    return locate_axles(
        pulses, sensors, [1, 2, 3][: len(sensors)], measure_motion(pulses, sensors), 0
    )


@given(
    sensors=st.sampled_from([(0, 0.6), (-3, 3), (0, 1.8), (10, -12), (0, 1, 7)]),
    speed=st.floats(15, 60),
    sign=st.sampled_from([-1, 1]),
    acceleration=st.floats(-0.3, 1),
    missed=st.integers(0, 39),
    doubled=st.integers(0, 39),
)
def test_axles_are_placed_despite_bad_pulses(sensors, speed, sign, acceleration, missed, doubled):
    pulses = [passing_times(x, sign * speed, acceleration) for x in sensors]
    pulses[0] = np.delete(pulses[0], missed)
    pulses[1] = np.sort(np.r_[pulses[1], pulses[1][doubled] + 0.004])
    trajectories, behind, warnings = locate(pulses, sensors)
    times = passing_times(0, sign * speed, acceleration)
    assert behind == pytest.approx(BEHIND, rel=5e-3, abs=0.02)
    assert [one.time_s for one in trajectories] == pytest.approx(times, abs=0.05 / speed)
    speeds = sign * (speed + acceleration * times)
    assert [one.speed_ms for one in trajectories] == pytest.approx(speeds, rel=5e-3)
    assert trajectories[20].acceleration_ms2 == pytest.approx(sign * acceleration, abs=0.05)
    assert f"missed a pulse at axle {missed + 1};" in str(warnings[0])
    assert f"doubled pulse at axle {doubled + 1};" in str(warnings[1])


def test_a_stray_pulse_is_no_axle():
    pulses = [passing_times(x, 25, 0) for x in (-3, 3)]
    pulses[0] = np.sort(np.r_[pulses[0], pulses[0][5] + 4.2 / 25])
    _, behind, (warning,) = locate(pulses, (-3, 3))
    assert behind == pytest.approx(BEHIND, abs=0.01)
    assert "sensor 1 gave stray pulses" in str(warning)


def test_unrelated_pulses_are_refused():
    noise = np.sort(np.random.default_rng(0).uniform(1, 7, 40))
    with pytest.raises(InputError, match="do not fit one train"):
        locate([passing_times(0, 25, 0), noise], (0, 1))


def test_an_inductive_pulse_is_timed_at_its_middle():
    offsets = (np.arange(20_000)[:, None] / 10_000 - [0.5, 0.57, 1.4]) / 0.001
    noise = np.random.default_rng(0).normal(2, 0.005, 20_000)
    signal = np.sum(offsets * np.exp(-(offsets**2)), axis=1) + noise
    assert pulse_times(signal, 10_000) == pytest.approx([0.5, 0.57, 1.4], abs=2e-4)
    assert len(pulse_times(noise, 10_000)) == 0
