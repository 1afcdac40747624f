"""Which cells of one axle's sound belong to a louder axle nearby, or to a source at rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import COARSE, Bands, Cells, cut
from lineside.bearing.trackside.layout import AXLE_LENGTH_M
from lineside.bearing.trackside.rhythm import FLAT, OTHER, SUSPECT, Rhythm
from lineside.bearing.trackside.rows import widened
from lineside.bearing.trackside.search import Search
from lineside.dsp.doppler import emission_time
from lineside.recording import Array

_DRIFT = np.array([0.9875, 1, 1.0125])
# The paths of the sound are worked out at every so many steps.
_SPARSE = 4
_ROWS = 4
# A cell is taken if a source adds so much to its power. One at rest needs half: it may be in focus.
_AUDIBLE = 0.8
# A source at rest is sought at 2.5 to 22 blows a turn, by microphones at least so far apart, and
# needs so many nats.
_FIXED_RATES = tuple((1.01**power, 0.0) for power in range(92, 311))
_FIXED_APART_M = 3.0
_FIXED = 20.0


class FixedSource(NamedTuple):
    """A source that stays in place, such as a fan. Its `rhythm` counts the turns of `clock`."""

    rhythm: Rhythm
    clock: Axle

    @property
    def rate_hz(self) -> float:
        """Its blows a second."""
        return self.rhythm.order * self.clock.turn_hz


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
        For a mere trace, which can raise no alarm, the blows are found in coarse cells.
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
    own = cut(owner, sound, start, cells.bands, cells.grain if rival > SUSPECT else COARSE)
    search = Search(own, owner.geometry.orders)
    here = _found(search, rhythm)
    if here.evidence < 0.4 * rival:
        return None
    blows = search.blows(here)
    # All flats strike at much the same rate, and these are too loud to be the owner's.
    if rhythm.part == FLAT and own.split(blows)[0] > log_power + 0.7:
        return None
    pace = own.turn * owner.turn_hz / (cells.turn * victim.turn_hz)
    shares = gains**2 / np.sum(gains**2, axis=0)
    return _arriving(_excess(search, here, blows), own.times_s, emitted, pace, shares).T > _AUDIBLE


def fixed_source(axles: Sequence[Axle], bands: Bands) -> FixedSource | None:
    """What strikes at one rate both before the first of these `axles` passes and after the last.

    Nothing on the train does: the Doppler shift raises its rate at first, and then lowers it.
    """
    clock, microphones = axles[0], axles[0].microphones
    seconds = float(np.ptp(clock.span_m)) / abs(clock.trajectory.speed_ms)
    latest = max(microphones.signals.shape[1] / microphones.sample_rate - seconds, 0)
    starts = np.clip([clock.start_s - seconds, axles[-1].start_s + seconds], 0, latest)
    places = microphones.array.positions_m
    best, found = _FIXED, None
    zones = (places - places.min()) // _FIXED_APART_M
    for microphone in {zone: index for index, zone in enumerate(zones)}.values():
        evidence = np.full((1, 1), np.inf)
        for start in starts:
            if evidence.max() > best:
                lines = _at_rest(clock, microphone, start, start + seconds, bands, COARSE).lines
                evidence = np.minimum(evidence, lines.evidence(_FIXED_RATES))
        if evidence.max() > best:
            best, orders = evidence.max(), np.array(_FIXED_RATES)[evidence.argmax(axis=0), 0]
            found = FixedSource(Rhythm(OTHER, evidence.max(axis=0), orders), clock)
    return found


def taken_at_rest(source: FixedSource, victim: Axle, cells: Cells, rival: float) -> Array | None:
    """The victim's `cells` in which the blows of a fixed source arrive, as in `taken_by`.

    Its place is not known, so its blows are found in the sound of each microphone.
    """
    arrivals, gains = victim.microphones.array.hear(victim.trajectory, cells.times_s[::_SPARSE])
    clock, shares = source.clock, gains**2 / np.sum(gains**2, axis=0)
    added, evidence = np.zeros_like(cells.power.T), 0.0
    for index, times in enumerate(arrivals):
        start, end = times[0] - 0.2 / clock.turn_hz, times[-1] + 0.2 / clock.turn_hz
        search = _at_rest(clock, index, start, end, cells.bands, cells.grain)
        here = _found(search, source.rhythm)
        if here.evidence > 0:
            evidence = max(evidence, here.evidence)
            excess, own = _excess(search, here, search.blows(here)), search.cells
            pace = own.turn * clock.turn_hz / (cells.turn * victim.turn_hz)
            added += _arriving(excess, own.times_s, times[None], pace, shares[index, None])
    return added.T > _AUDIBLE / 2 if evidence > 0.7 * rival else None


def _at_rest(
    clock: Axle, microphone: int, start_s: float, end_s: float, bands: Bands, grain: int
) -> Search:
    """One microphone's sound as it is, in the steps of an axle that is steady and far away."""
    assert clock.geometry is not None
    microphones, rate = clock.microphones, clock.sample_rate
    first, last = round(start_s * rate), round(end_s * rate)
    sound = microphones.signals[microphone].take(np.arange(first, last), mode="clip")
    steady = replace(
        clock,
        trajectory=replace(clock.trajectory, acceleration_ms2=0.0),
        microphones=replace(microphones, array=replace(microphones.array, distance_m=1e6)),
    )
    return Search(cut(steady, sound, first / rate, bands, grain), clock.geometry.orders)


def _found(search: Search, rhythm: Rhythm) -> Rhythm:
    """`rhythm` as it is in other cells: in its own best rows, and the two widest."""
    n_rows = len(rhythm.by_row)
    rows = np.array(sorted({*rhythm.by_row.argsort()[-_ROWS:], n_rows - 2, n_rows - 1}))
    blank = Rhythm(rhythm.part, np.full(n_rows, -99.0), rhythm.orders)
    return search.weigh(blank, rhythm.order * _DRIFT, np.full(len(_DRIFT), 1 / len(_DRIFT)), rows)


def _arriving(excess: Array, times_s: Array, sent_s: Array, pace: float, shares: Array) -> Array:
    """The `excess` of a source at its `times_s`, as it reaches a victim's beam.

    Parameters
    ----------
    sent_s, shares
        For each microphone, at every few steps of the victim: when what it then hears left the
        source, and its share of the beam.
    pace
        The source's steps in one of the victim's.
    """
    lags = np.interp(sent_s, times_s, np.arange(len(excess))) + 0.5
    steps = (lags.T[:, None] + np.arange(_SPARSE)[:, None] * pace).astype(int)
    taken = excess.take(steps.swapaxes(1, 2), axis=0, mode="clip").reshape(*shares.T.shape, -1)
    return (shares.T[:, None].astype(np.float32) @ taken).reshape(-1, excess.shape[1])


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
