"""Which cells of one axle's sound belong to a louder axle nearby."""

from dataclasses import replace

import numpy as np

from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import Cells, cut
from lineside.bearing.trackside.layout import AXLE_LENGTH_M
from lineside.bearing.trackside.rhythm import FLAT, Rhythm, Search
from lineside.bearing.trackside.rows import widened
from lineside.dsp.doppler import emission_time
from lineside.recording import Array

_DRIFT = np.array([0.9875, 1, 1.0125])
# The paths of the sound are worked out at every so many steps.
_SPARSE = 4
_ROWS = 4


def _beside(owner: Axle, victim: Axle) -> Axle:
    """`owner` as the microphones of `victim` hear it, while `victim` passes them."""
    ahead = np.sign(victim.trajectory.speed_ms) * (victim.behind_m - owner.behind_m)
    trajectory = replace(victim.trajectory, position_m=victim.trajectory.position_m + ahead)
    microphones = victim.microphones
    if owner.side != victim.side:
        array = replace(microphones.array, distance_m=microphones.array.distance_m + AXLE_LENGTH_M)
        microphones = replace(microphones, array=array)
    return replace(owner, trajectory=trajectory, microphones=microphones)


def leak(owner: Axle, victim: Axle) -> float:
    """The most power that `owner` can add to the sound of `victim`, as a share of its own."""
    times = victim.trajectory.time_at(np.linspace(*victim.span_m, 21))
    own, other = (
        np.sum(axle.microphones.array.hear(axle.trajectory, times)[1] ** 2, axis=0)
        for axle in (victim, _beside(owner, victim))
    )
    return float(own @ other / (own @ own))


def taken_by(
    owner: Axle, rhythm: Rhythm, log_power: float, victim: Axle, cells: Cells, rival: float
) -> Array | None:
    """The victim's `cells` in which the blows of a louder axle's `rhythm` arrive.

    The array is turned on `owner` for as long as it followed `victim`, and the owner's blows are
    found there. Only they are taken, so a defect of the victim's own is still heard between them.

    Parameters
    ----------
    log_power
        That of the owner's blows as it passed.
    rival
        The evidence for the victim's best rhythm. None is returned if the owner has much less.
    """
    owner = _beside(owner, victim)
    assert owner.geometry is not None
    array, places = victim.microphones.array, cells.times_s[::_SPARSE]
    arrivals, gains = array.hear(victim.trajectory, places)
    path = array.positions_m[:, None], owner.microphones.array.distance_m, array.sound_speed
    emitted = emission_time(owner.trajectory, arrivals, *path)
    margin_s = 0.6 / 4 / owner.turn_hz + 0.005  # cells come in whole quarters of a turn
    start, end = emitted.min() - margin_s, emitted.max() + margin_s
    sound = owner.microphones.follow(owner.trajectory, start, end)
    own = cut(owner, sound, start, cells.bands, cells.grain)
    search = Search(own, owner.geometry.orders)
    blank = replace(rhythm, by_row=np.full(len(rhythm.by_row), -99.0))
    # Its own best rows, and the two widest.
    rows = np.union1d(np.argsort(rhythm.by_row)[-_ROWS:], len(rhythm.by_row) - np.arange(1, 3))
    here = search.weigh(blank, rhythm.order * _DRIFT, np.full(len(_DRIFT), 1 / len(_DRIFT)), rows)
    if here.evidence < 0.4 * rival:
        return None
    blows = search.blows(here)
    # All flats strike at much the same rate, and these are too loud to be the owner's.
    if rhythm.part == FLAT and own.split(blows)[0] > log_power + 0.7:
        return None
    excess = _excess(search, here, blows)
    shares = np.repeat(gains**2 / np.sum(gains**2, axis=0), _SPARSE, axis=1).astype(np.float32)
    lags = np.interp(emitted, own.times_s, np.arange(len(excess))) + 0.5
    pace = own.turn * owner.turn_hz / (cells.turn * victim.turn_hz)
    steps = (lags[..., None] + np.arange(_SPARSE) * pace).astype(int).reshape(len(lags), -1)
    return (shares.T[:, None] @ excess.take(steps.T, axis=0, mode="clip"))[:, 0].T > 0.8


def _excess(search: Search, rhythm: Rhythm, blows: Array) -> Array:
    """The power that a rhythm's mean blow adds, over the quiet between, by step and band."""
    mean, steps, weights = search.mean_blow(rhythm, blows)
    contrast = mean[:, : len(search.spectrum)] + 1
    profile = contrast / (np.sort(contrast, axis=0)[len(mean) // 4] + 1e-9) - 1
    profile[profile < 4 * np.linalg.norm(weights[len(mean) // 2])] = 0
    # Far from the blow only its unbroken ring counts: the rest may be the victim's own flat.
    reach = 5 * search.cells.grain // 8
    early, late = max(len(mean) // 2 - reach, 0), len(mean) // 2 + reach
    profile[:early] = 0
    profile[late:] *= np.logical_and.accumulate(profile[late:] > 0)
    excess = np.zeros((len(search.cells.gain), profile.shape[1]), np.float32)
    # Doppler shift moves a blow by a step and a band between the two axles' frames.
    inside = weights > 0
    excess[steps[inside]] = widened(widened(profile).T).T[inside.nonzero()[0]]
    return excess
