"""Listening to every axle of a train, each against the others. Nothing here is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.alarm import ALARM, Bar, Reading, leading, train_bars
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import FINE, Bands, Cells, choose_bands, cut
from lineside.bearing.trackside.crosstalk import leak, taken_by
from lineside.bearing.trackside.exhibits import plots
from lineside.bearing.trackside.oddities import KNOCKS, Glance, Oddities, compare, glance, tonality
from lineside.bearing.trackside.rhythm import FLAT, PARTS, Rhythm, Search
from lineside.bearing.trackside.rows import widened
from lineside.errors import InputError
from lineside.evidence import Evidence, Sound
from lineside.message import Message
from lineside.recording import Array

# Evidence, in nats, from which a rhythm is checked against its neighbours, and is measured.
_TRACE = 0.3
_SUSPECT = 2.0
# Faint, distant blows still add evidence, since each is weighed by its clarity.
_REACH = 3.2
_MOST_OWNERS = 4
# Evidence in this range, once louder blows are struck out, is weighed again in finer cells.
_UNSETTLED = 0.0, 2 * ALARM
# Blows cannot be placed between axles whose log powers differ by less: a flat's few, or others.
_FLAT_LEAD = 0.2
_LEAD = 0.05
# In deciding which axle makes a sound, 10% more power counts as 4 nats of better timing.
_POWER_NATS = 40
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
        Whether those blows were about as loud here, and so may be its own after all.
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
    disputed: bool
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
    # The sound and the cells of a suspect, to be heard again.
    kept: tuple[Array, Cells] | None
    louder: tuple[int, ...] = ()
    disputed: bool = False
    # As first heard, if what was then taken out was hardly louder: the whole train may share it.
    among_equals: "_Heard | None" = None

    @property
    def log_power(self) -> float:
        return self.blows[self.best.part].log_power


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
                sound = axle.followed()
                heard[axle] = _hear(axle, sound, cut(axle, sound, axle.start_s, bands))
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
        for axle, own in readings.items():
            its = heard[axle]
            outcomes[axle] = Hearing(
                number=axle.number,
                side=side,
                speed_kmh=axle.speed_kmh,
                sample_rate=rate / oversampling,
                readings=own | {KNOCKS: odd[axle].knocks},
                bars=bars,
                oddities=odd[axle],
                louder=its.louder,
                disputed=its.disputed,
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


def _hear(axle: Axle, sound: Array, cells: Cells) -> _Heard:
    assert axle.geometry is not None
    search = Search(cells, axle.geometry.orders)
    rhythms = search.rhythms()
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
    kept = (sound, cells) if best.evidence > _TRACE else None
    return _Heard(rhythms, blows, best, search.spectrum, seen, exhibits, kept)


def _measure(search: Search, rhythm: Rhythm, steps: Array, sound: Array, rate: float) -> _Blows:
    powers = search.cells.split(steps)
    if rhythm.part not in PARTS or rhythm.evidence < _SUSPECT:
        return _Blows(*powers)
    peak = float(search.mean_blow(rhythm, steps)[0].max()) + 1
    return _Blows(*powers, peak, tonality(sound, rate, search.cells.bands.edges_hz[rhythm.row]))


def _silence_neighbours(heard: dict[Axle, _Heard]) -> None:
    """From the loudest suspect down, hear each again without the blows of those before it."""
    suspects = [axle for axle, its in heard.items() if its.kept]
    suspects.sort(key=lambda a: -heard[a].best.evidence - _POWER_NATS * heard[a].log_power)
    owners: list[Axle] = []
    for axle in suspects:
        own = heard[axle]

        def audible(owner: Axle, share: float, own: _Heard = own) -> float:
            return heard[owner].log_power + np.log(share) - own.log_power

        # A rough ranking first, so that a train full of faults costs no more for each.
        near = sorted(owners, key=lambda o: audible(o, 1 / (4 + (o.behind_m - axle.behind_m) ** 2)))
        near = [o for o in near[-_MOST_OWNERS:] if audible(o, leak(o, axle)) > np.log(0.2)]
        if near and own.kept:
            sound, cells = own.kept
            rest = _without({owner: heard[owner] for owner in near}, axle, own, sound, cells)
            if rest and _UNSETTLED[0] < rest.best.evidence < _UNSETTLED[1]:
                cells = cut(axle, sound, axle.start_s, cells.bands, FINE)
                louder = {owner: heard[owner] for owner in near if owner.number in rest.louder}
                rest = _without(louder, axle, own, sound, cells) or rest
            heard[axle] = rest or own
        if heard[axle].best.evidence > ALARM - 2:
            owners.append(axle)


def _without(
    owners: Mapping[Axle, _Heard], axle: Axle, own: _Heard, sound: Array, cells: Cells
) -> _Heard | None:
    """An axle heard again without the blows of `owners`, if any of theirs are in its sound."""
    masks = {}
    for owner, its in owners.items():
        mask = taken_by(owner, its.best, its.log_power, axle, cells, own.best.evidence)
        if mask is not None:
            masks[owner] = mask
    if not masks:
        return None
    cells = replace(cells, heard=cells.heard * ~np.any(list(masks.values()), axis=0))
    lead = min(owners[owner].log_power for owner in masks) - own.log_power
    sure = _FLAT_LEAD if own.best.part == FLAT else _LEAD
    return replace(
        _hear(axle, sound, cells),
        louder=tuple(sorted({owner.number for owner in masks})),
        among_equals=own if lead < 1 else None,
        disputed=own.best.evidence > ALARM and lead < sure,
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
