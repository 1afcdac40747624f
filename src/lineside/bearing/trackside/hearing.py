"""Listening to every axle of a train, each against the others. Nothing here is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.alarm import ALARM, BOTH_RACES, Bar, Reading, leading, train_bars
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import COARSE, FINE, Bands, Cells, choose_bands, cut
from lineside.bearing.trackside.crosstalk import leak, taken_by
from lineside.bearing.trackside.exhibits import plots
from lineside.bearing.trackside.oddities import KNOCKS, Glance, Oddities, compare, glance, tonality
from lineside.bearing.trackside.rhythm import FLAT, PARTS, RACES, Rhythm, Search
from lineside.bearing.trackside.rows import widened
from lineside.errors import InputError
from lineside.evidence import Evidence, Sound
from lineside.message import Message
from lineside.recording import Array

# Evidence, in nats, from which a rhythm is heard finely, and from which it is measured.
_TRACE = 0.3
_SUSPECT = 2.0
# Faint, distant blows still add evidence, since each is weighed by its clarity.
_REACH = 3.2
_MOST_OWNERS = 4
# In deciding which axle makes a sound, 10% more power counts as about a nat of better timing, and
# faint blows that are 10% sharper as 3.
_POWER_NATS = 12
_SHARPNESS_NATS = 30
# A flat counts as being as sharp as a ring of its level: so many times its share of the power.
_FLAT_SHARPNESS = 2.0
# The timing of its few blows says less about where it is.
_FLAT_TIMING = 0.3
# Blows cannot be placed between axles whose claims differ by less, or a flat's log powers.
_LEAD = 6.0
_FLAT_LEAD = 0.35
# Wheels have resonances of their own, and stray knocks: hints alone must raise no alarm.
_MOST_HINTED = 4.0
_FEWEST_TO_COMPARE = 4


@dataclass(frozen=True, eq=False)
class Hearing:
    """One bearing of a pass, reduced to what its verdict needs.

    Attributes
    ----------
    readings, bars
        For each kind of defect, what was heard and what the rest of the train makes remarkable.
    oddities
        What else is odd about it.
    louder
        The numbers of the axles whose blows were taken out of its sound.
    disputed
        What was first heard, if those blows were about as plain here and may be its own after all.
    train
        The number, side and distance behind the first axle of every bearing in the pass.
    evidence
        Its plots and its sound.
    """

    number: int
    side: str
    speed_kmh: float
    sample_rate: float
    readings: Mapping[str, Reading]
    bars: Mapping[str, Bar]
    oddities: Oddities
    louder: tuple[int, ...]
    disputed: Mapping[str, Reading]
    train: tuple[tuple[int, str, float], ...]
    evidence: tuple[Evidence, ...]


class _Blows(NamedTuple):
    log_power: float = -7.0
    log_rest: float = 0.0
    peak: float = np.inf
    tonality: float = 0.0


@dataclass(frozen=True, eq=False)
class _Heard:
    rhythms: Mapping[str, Rhythm]
    blows: Mapping[str, _Blows]
    best: Rhythm
    spectrum: Array
    glance: Glance
    exhibits: tuple[Evidence, ...]
    # That of its best rhythm's blows, with those that were struck out along with a louder axle's.
    log_power: float
    sharpness: float
    # The sound and the cells of a suspect, to be heard again.
    kept: tuple[Array, Cells] | None
    # Of all the axles that hear a rhythm, this is highest for the one that makes it.
    claim: float = 0.0
    louder: tuple[int, ...] = ()
    # As first heard, if what was taken out may be its own.
    disputed: "_Heard | None" = None
    # As first heard, if what was then taken out was hardly louder: the whole train may share it.
    among_equals: "_Heard | None" = None


@dataclass(frozen=True, eq=False)
class Passing:
    """The bearings of one pass, which are heard together, once, when the first is asked for."""

    axles: Sequence[Axle]

    def hear(self, axle: Axle) -> Hearing:
        """What was heard of one of them. Raises `InputError` if it cannot be judged."""
        outcome = self._outcomes[axle.number, axle.side]
        if isinstance(outcome, InputError):
            raise InputError(outcome.reason, outcome.message)
        return outcome

    @cached_property
    def _outcomes(self) -> dict[tuple[int, str], Hearing | InputError]:
        train = [replace(a, reach=_REACH, microphones=a.microphones.fine) for a in self.axles]
        outcomes = _hear_train(train)
        return {(axle.number, axle.side): its for axle, its in outcomes.items()}


def _hear_train(train: Sequence[Axle]) -> dict[Axle, Hearing | InputError]:
    """What is heard of each bearing of a pass, or why it cannot be judged."""
    outcomes: dict[Axle, Hearing | InputError] = {
        axle: error for axle in train if (error := axle.refusal or _lacking(axle))
    }
    rates = [
        axle.geometry.orders["inner"] * axle.turn_hz
        for axle in train
        if axle.geometry and axle not in outcomes
    ]
    rate, oversampling = train[0].sample_rate, train[0].microphones.oversampling
    bands = choose_bands(rate, rate / oversampling / 2, round(np.median(rates or [100]), -1))
    heard: dict[Axle, _Heard] = {}
    for axle in train:
        try:
            if axle not in outcomes:
                heard[axle] = _listen(axle, bands)
        except InputError as error:
            outcomes[axle] = error.with_traceback(None)
    _silence_neighbours(heard)

    places = tuple((axle.number, axle.side, axle.behind_m) for axle in train)
    beating = np.array([its.best.evidence > ALARM - 2 for its in heard.values()])
    glances = [its.glance for its in heard.values()]
    odd = dict(zip(heard, compare(list(heard), glances, beating), strict=True)) if heard else {}
    for side in {axle.side for axle in heard}:
        axles = [axle for axle in heard if axle.side == side]
        swellings = _swellings(np.array([heard[axle].spectrum for axle in axles]), bands)
        readings = {
            axle: _readings(axle, heard[axle], swelling, bands)
            for axle, swelling in zip(axles, swellings, strict=True)
        }
        bars = train_bars(
            [
                _readings(axle, first, swelling, bands)
                if (first := heard[axle].among_equals)
                else readings[axle]
                for axle, swelling in zip(axles, swellings, strict=True)
            ]
        )
        for axle, swelling in zip(axles, swellings, strict=True):
            own, its = readings[axle], heard[axle]
            outcomes[axle] = Hearing(
                number=axle.number,
                side=side,
                speed_kmh=axle.speed_kmh,
                sample_rate=rate / oversampling,
                readings=own | {KNOCKS: odd[axle].knocks},
                bars=bars,
                oddities=odd[axle],
                louder=its.louder,
                disputed=_readings(axle, its.disputed, swelling, bands) if its.disputed else {},
                train=places,
                evidence=its.exhibits,
            )
    return outcomes


def _lacking(axle: Axle) -> InputError | None:
    if axle.geometry and axle.wheel_diameter_m:
        return None
    return InputError(
        "missing_option",
        Message(
            "Give the bearing's geometry and the wheel's diameter: as geometry and "
            "wheel_diameter_m in the layout or the consist, or as --geometry and "
            "--wheel-diameter-m."
        ),
    )


def _listen(axle: Axle, bands: Bands) -> _Heard:
    """Hear an axle in coarse cells, or in fine ones if those show a trace of a rhythm."""
    assert axle.geometry is not None
    sound = axle.followed()
    for grain in (COARSE, FINE):
        search = Search(cut(axle, sound, axle.start_s, bands, grain), axle.geometry.orders)
        if max(rhythm.evidence for rhythm in search.rhythms.values()) < _TRACE:
            break
    return _hear(axle, sound, search)


def _hear(axle: Axle, sound: Array, search: Search) -> _Heard:
    rhythms = search.rhythms
    best = rhythms[leading({part: rhythm.evidence for part, rhythm in rhythms.items()})]
    steps = {
        part: search.blows(rhythm)
        for part, rhythm in rhythms.items()
        if rhythm.evidence > (_TRACE if rhythm is best else _SUSPECT)
    }
    blows = {
        part: _measure(search, rhythms[part], its, sound, axle.sample_rate)
        for part, its in steps.items()
    }
    title, step = Message("Its sound, corrected for the motion"), axle.microphones.oversampling
    exhibits = (
        *plots(axle, search, best, steps[best.part] if best.evidence > _SUSPECT else None),
        Sound("sound", title, sound[::step], axle.sample_rate / step),
    )
    seen = glance(search, sound, axle.sample_rate)
    log_power, sharpness, kept = blows.get(best.part, _Blows()).log_power, 0.0, None
    if best.evidence > _TRACE:
        if best.part == FLAT:  # a thud has no ring to smear
            sharpness = _FLAT_SHARPNESS * np.exp(log_power - blows[FLAT].log_rest)
        else:
            sharpness = search.cells.sharpness(steps[best.part]) + 1e-3
        kept = sound, search.cells
    return _Heard(rhythms, blows, best, search.spectrum, seen, exhibits, log_power, sharpness, kept)


def _measure(search: Search, rhythm: Rhythm, steps: Array, sound: Array, rate: float) -> _Blows:
    powers = search.cells.split(steps)
    if rhythm.part not in PARTS or rhythm.evidence < _SUSPECT:
        return _Blows(*powers)
    peak = float(search.mean_blow(rhythm, steps)[0].max()) + 1
    return _Blows(*powers, peak, tonality(sound, rate, search.cells.bands.edges_hz[rhythm.row]))


def _silence_neighbours(heard: dict[Axle, _Heard]) -> None:
    """From the loudest suspect down, hear each again without the blows of those before it."""
    suspects = [axle for axle, its in heard.items() if its.kept]
    usual = np.median([its.spectrum for its in heard.values()], axis=0) if suspects else 0
    for axle in suspects:
        its = heard[axle]
        # Any blow stands out more where there is less noise, as at the end of a train.
        sharpness = its.sharpness * np.exp(np.median(its.spectrum - usual))
        loud = _POWER_NATS * its.log_power - _SHARPNESS_NATS * np.log1p(1 / sharpness)
        timing = its.best.evidence * (_FLAT_TIMING if its.best.part == FLAT else 1)
        heard[axle] = replace(its, claim=timing + loud)
    suspects.sort(key=lambda axle: -heard[axle].claim)
    owners: dict[Axle, _Heard] = {}
    for axle in suspects:
        heard[axle] = _without(owners, axle, heard[axle], heard[axle].best)
        if heard[axle].best.evidence > ALARM - 2:
            owners[axle] = heard[axle]
    # What passes for a defect of the other race too may be a quieter axle's.
    for axle, own in owners.items():
        lesser, greater = sorted((own.rhythms[part] for part in RACES), key=lambda r: r.evidence)
        if lesser.evidence > max(ALARM, BOTH_RACES * greater.evidence):
            alike = {o: its for o, its in owners.items() if its.best.part == lesser.part}
            rest = _without(alike, axle, own, lesser).rhythms[lesser.part]
            heard[axle] = replace(own, rhythms={**own.rhythms, lesser.part: rest})


def _without(owners: Mapping[Axle, _Heard], axle: Axle, own: _Heard, rhythm: Rhythm) -> _Heard:
    """An axle heard again without the blows of any `owners` that could pass for its `rhythm`."""
    assert axle.geometry is not None
    assert own.kept is not None
    sound, cells = own.kept

    def audible(owner: Axle, share: float) -> float:
        return owners[owner].log_power + np.log(share) - own.blows[rhythm.part].log_power

    # A rough ranking first, so that a train full of faults costs no more for each.
    near = sorted(owners, key=lambda o: audible(o, 1 / (4 + (o.behind_m - axle.behind_m) ** 2)))
    masks = {}
    for owner in near[-_MOST_OWNERS:]:
        if owner is not axle and audible(owner, leak(owner, axle)) > np.log(0.2):
            its = owners[owner]
            mask = taken_by(owner, its.best, its.log_power, axle, cells, rhythm.evidence)
            if mask is not None:
                masks[owner] = mask
    if not masks:
        return own
    cells = replace(cells, heard=cells.heard * ~np.any(list(masks.values()), axis=0))
    louder = [owners[owner] for owner in masks]
    rest = _hear(axle, sound, Search(cells, axle.geometry.orders))
    return replace(
        rest,
        claim=own.claim,
        log_power=own.log_power if rest.best.part == own.best.part else rest.log_power,
        louder=tuple(sorted({owner.number for owner in masks})),
        among_equals=own if min(its.log_power for its in louder) < own.log_power + 1 else None,
        disputed=own if _disputed(own, louder) else None,
    )


def _disputed(own: _Heard, louder: Sequence[_Heard]) -> bool:
    """Whether an axle may after all make the blows that were put down to `louder` ones."""
    if own.best.evidence < ALARM - 2:
        return False
    if own.best.evidence > 2 * ALARM and all(its.log_power < own.log_power for its in louder):
        return True
    return any(
        its.claim < own.claim + _LEAD
        or (FLAT in (own.best.part, its.best.part) and its.log_power < own.log_power + _FLAT_LEAD)
        for its in louder
    )


def _swellings(spectra: Array, bands: Bands) -> Array:
    """For each axle and row, the log odds that a ring swells it above the train's spectrum."""
    if len(spectra) < _FEWEST_TO_COMPARE:
        return np.zeros((len(spectra), len(bands.mix)))
    excess = spectra - np.median(spectra, axis=0)
    excess = (excess - np.median(excess, axis=1, keepdims=True)) @ bands.mix.T
    spread = np.maximum(1.48 * np.median(np.abs(excess), axis=0), 0.09 / np.sqrt(bands.freedom))
    scores = excess / spread
    # A far greater swelling at the next axle explains this one.
    beside = widened(scores.T).T
    scores = np.where(beside > np.maximum(2 * scores, 5), np.minimum(scores, 0.5), scores)
    return np.maximum(2 * scores - 2, -3)


def _readings(axle: Axle, heard: _Heard, swelling: Array, bands: Bands) -> dict[str, Reading]:
    readings = {KNOCKS: heard.glance.knocks}
    for part, rhythm in heard.rhythms.items():
        # A flat swells the spectrum too, and must lend that to no part.
        if part in PARTS and not (heard.best.part == FLAT and heard.best.evidence > ALARM):
            # A clear rhythm needs no swelling: a blow may spread over the whole spectrum.
            least = -np.clip(ALARM - rhythm.by_row, 0, 6)
            hint = np.clip(swelling + rhythm.hint, least, _MOST_HINTED)
            rhythm = replace(rhythm, by_row=rhythm.by_row + hint)
        blows, rest, *shape = heard.blows.get(part, _Blows())
        readings[part] = Reading(
            rhythm.evidence,
            float(10 / np.log(10) * (blows - rest)),
            rhythm.order * axle.turn_hz,
            bands.edges_hz[rhythm.row],
            *shape,
        )
    return readings
