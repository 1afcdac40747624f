import numpy as np
import pytest

from lineside.dsp.beamform import LineArray, follow, splice
from lineside.dsp.doppler import Trajectory, fly_past

RATE = 32_000
COMPACT = np.arange(8) * 0.08 - 0.28
SPREAD = np.array([-4.0, -2.5, 0.0, 1.0, 4.5])


def record(source, trajectory, positions):
    return np.array(
        [fly_past(source, RATE, trajectory, distance_m=2.0, microphone_m=x) for x in positions]
    )


@pytest.mark.parametrize("positions", [COMPACT, SPREAD, np.zeros(1)])
@pytest.mark.parametrize("speed", [30.0, -15.0])
def test_the_followed_source_is_restored(positions, speed):
    t = np.arange(RATE) / RATE
    source = np.sin(2 * np.pi * 900 * t) + np.sin(2 * np.pi * 6100 * t)
    trajectory = Trajectory(0.5, 0.0, speed, 1.0)
    signals = record(source, trajectory, positions)
    beam = follow(
        signals, RATE, LineArray(positions, 2.0), trajectory, start_s=0.25, n_samples=16000
    )
    assert beam == pytest.approx(source[8000:24000], abs=0.02)


@pytest.mark.parametrize("positions", [COMPACT, SPREAD, np.zeros(1)])
def test_a_spliced_beam_restores_a_source_well_below_the_nyquist_frequency(positions):
    source = np.sin(2 * np.pi * np.arange(RATE) / 10.1)
    trajectory, array = Trajectory(0.5, 0.0, -30.0, 1.0), LineArray(positions, 2.0)
    signals = record(source, trajectory, positions)
    beam = splice(signals, RATE, array, trajectory, start_s=0.25, n_samples=32_000)
    assert 20 * np.log10(2 * np.mean(beam[:16_000] * source[8000:24_000])) == pytest.approx(
        -0.2, abs=0.1
    )
    assert np.std(beam[:16_000] - source[8000:24_000]) < 0.16
    assert not beam[24_000:].any()


def test_eight_microphones_turn_the_next_axle_down():
    source = np.sin(2 * np.pi * 2500 * np.arange(RATE) / RATE)
    signals = record(source, Trajectory(0.5, 1.8, 28.0), COMPACT)
    array, focus = LineArray(COMPACT, 2.0), Trajectory(0.5, 0.0, 28.0)
    beam = follow(signals, RATE, array, focus, start_s=0.48, n_samples=1280)
    assert 20 * np.log10(beam.std() / source.std()) < -15
