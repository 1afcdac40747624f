"""A delay-and-sum beam that follows a moving source, for a line of microphones of any spacing."""

from dataclasses import dataclass

import numpy as np

from lineside.dsp.doppler import SOUND_SPEED, Trajectory, propagate
from lineside.dsp.warp import knots, runs, warp
from lineside.recording import Array

_RUN = 8
_LEG = 128


@dataclass(frozen=True, eq=False)
class LineArray:
    """Microphones at `positions_m` along the track, `distance_m` from the path of the sources."""

    positions_m: Array
    distance_m: float
    sound_speed: float = SOUND_SPEED

    def hear(self, trajectory: Trajectory, emitted_s: Array) -> tuple[Array, Array]:
        """Arrival times and gains of emissions, each of shape ``(n_microphones, n_times)``."""
        positions = self.positions_m[:, None]
        return propagate(trajectory, emitted_s, positions, self.distance_m, self.sound_speed)


def follow(
    signals: Array,
    sample_rate: float,
    array: LineArray,
    trajectory: Trajectory,
    *,
    start_s: float,
    n_samples: int,
) -> Array:
    """The sound of a moving source, freed of Doppler shift and of the swell of its passing.

    Each microphone counts in proportion to the gain with which it hears the source at that
    moment, so along a spread array the source is handed from one to the next.

    Parameters
    ----------
    signals
        Shape ``(n_microphones, n)``, starting at time zero.
    start_s, n_samples
        The stretch to restore, in the time of emission.

    Returns
    -------
    Shape ``(n_samples,)``: the source as one microphone would hear it at rest, straight across.
    """
    heard, gains = array.hear(trajectory, start_s + knots(n_samples) / sample_rate)
    return warp(signals, heard * sample_rate, gains / np.sum(gains**2, axis=0), n_samples)


def splice(
    signals: Array,
    sample_rate: float,
    array: LineArray,
    trajectory: Trajectory,
    *,
    start_s: float,
    n_samples: int,
) -> Array:
    """The beam of `follow`, put together from short runs of samples with no interpolation.

    Its timing errs by a third of a sample, so it serves well below the Nyquist frequency: at a
    tenth of the sample rate it loses 0.2 dB.
    """
    n_legs = -(-n_samples // _LEG)
    heard, gains = array.hear(trajectory, start_s + np.arange(n_legs + 1) * (_LEG / sample_rate))
    heard, gains = heard.T * sample_rate, (gains[:, 1:] + gains[:, :-1]).T / 2
    middles = (np.arange(0, _LEG, _RUN) + (_RUN - 1) / 2) / _LEG
    ends = np.stack([heard[:-1], heard[1:]], axis=-1) - (_RUN / 2 - 1)
    starts = (ends.reshape(-1, 2) @ np.array([1 - middles, middles])).reshape(*gains.shape, -1)
    recorded = (ends[..., 0] >= 0) & (ends[..., 1] <= signals.shape[1] - _RUN)
    weights = (recorded * gains / np.sum(gains**2, axis=1, keepdims=True)).astype(signals.dtype)
    legs = runs(signals, starts, _RUN).reshape(*gains.shape, _LEG)
    return (weights[:, None] @ legs).ravel()[:n_samples]
