"""Which cells of one axle's sound belong to a louder axle nearby."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter

from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import Cells, cut
from lineside.bearing.trackside.layout import AXLE_LENGTH_M
from lineside.bearing.trackside.rhythm import Rhythm, Search
from lineside.dsp.doppler import emission_time
from lineside.recording import Array

_DRIFT = np.array([0.9875, 1, 1.0125])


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


def taken_by(owner: Axle, rhythm: Rhythm, victim: Axle, cells: Cells, rival: float) -> Array | None:
    """The victim's `cells` in which the blows of a louder axle's `rhythm` arrive.

    The array is turned on `owner` for as long as it followed `victim`, and the owner's blows are
    found there. Only they are taken, so a defect of the victim's own is still heard between them.

    Parameters
    ----------
    rival
        The evidence for the victim's best rhythm. None is returned if the owner has much less.
    """
    owner = _beside(owner, victim)
    assert owner.geometry is not None
    array = victim.microphones.array
    arrivals, gains = array.hear(victim.trajectory, cells.times_s)
    path = array.positions_m[:, None], owner.microphones.array.distance_m, array.sound_speed
    emitted = emission_time(owner.trajectory, arrivals, *path)
    start, end = emitted.min() - 0.005, emitted.max() + 0.005
    own = cut(owner, owner.microphones.follow(owner.trajectory, start, end), start, cells.bands)
    search = Search(own, owner.geometry.orders)
    columns = np.argsort(rhythm.by_column)[-16:]
    here = search.weigh(rhythm.part, rhythm.order * _DRIFT, np.ones(len(_DRIFT)), columns)
    if here.evidence < 0.4 * rival:
        return None
    excess = _excess(search, here)
    steps = np.minimum(np.searchsorted(own.times_s, emitted), len(excess) - 1)
    shares = (gains**2 / np.sum(gains**2, axis=0)).astype(np.float32)
    return np.einsum("ms,msb->sb", shares, excess[steps]) > 0.8


def _excess(search: Search, rhythm: Rhythm) -> Array:
    """The power that a rhythm's mean blow adds to each cell, over the quiet between blows."""
    blows = search.blows(rhythm)
    contrast = search.contrast[:, : len(search.cells.bands.centres_hz)]
    period = round(search.cells.turn / rhythm.order)
    at = blows[:, None] + np.arange(period) - period // 2
    inside = (at >= 0) & (at < len(contrast))
    weights = inside * search.clarity[blows, rhythm.column][:, None] + 1e-9
    weights /= weights.sum(axis=0)
    mean = np.einsum("bl,blc->lc", weights, contrast.take(at, axis=0, mode="clip"))
    profile = mean / (np.quantile(mean, 0.25, axis=0) + 1e-9) - 1
    profile[profile < 4 * np.linalg.norm(weights[:, period // 2])] = 0
    excess = np.zeros_like(contrast)
    # Doppler shift moves a band by a step or two between the two axles' frames.
    excess[at[inside]] = maximum_filter(profile, 5)[inside.nonzero()[1]]
    return excess
