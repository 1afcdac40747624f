"""Listening to every axle of a train, each against the others. Nothing here is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from lineside.bearing.trackside.alarm import ALARM, Bar, Reading, leading, train_bars
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import Bands, Cells, choose_bands, cut
from lineside.bearing.trackside.crosstalk import leak, taken_by
from lineside.bearing.trackside.exhibits import plots
from lineside.bearing.trackside.rhythm import FLAT, PARTS, Rhythm, Search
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
    louder
        The numbers of the axles whose blows were taken out of its sound.
    train
        The number, side and distance behind the first axle of every bearing in the pass.
    evidence
        Its plots and its sound.
    """

    number: int
    side: str
    speed_kmh: float
    readings: Mapping[str, Reading]
    bars: Mapping[str, Bar]
    louder: tuple[int, ...]
    train: tuple[tuple[int, str, float], ...]
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, eq=False)
class _Heard:
    rhythms: Mapping[str, Rhythm]
    powers: Mapping[str, tuple[float, float]]
    best: Rhythm
    spectrum: Array
    exhibits: tuple[Evidence, ...]
    louder: tuple[int, ...] = ()
    # As first heard, if what was then taken out was hardly louder: the whole train may share it.
    among_equals: "_Heard | None" = None

    @property
    def log_power(self) -> float:
        return self.powers[self.best.part][0]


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
        outcomes = _hear_train([replace(axle, reach=_REACH) for axle in self.axles])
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
    bands = choose_bands(train[0].sample_rate, 1.5 * float(np.median(rates or [100])))
    heard: dict[Axle, _Heard] = {}
    for axle in train:
        try:
            if axle not in outcomes:
                heard[axle] = _hear(axle, *_cells(axle, bands))
        except InputError as error:
            outcomes[axle] = error.with_traceback(None)
    _silence_neighbours(heard, bands)

    places = tuple((axle.number, axle.side, axle.behind_m) for axle in train)
    for side in {axle.side for axle in heard}:
        axles = [axle for axle in heard if axle.side == side]
        swellings = _swellings(np.array([heard[axle].spectrum for axle in axles]), bands)
        readings = [
            _readings(axle, heard[axle], swelling, bands)
            for axle, swelling in zip(axles, swellings, strict=True)
        ]
        bars = train_bars(
            [
                _readings(axle, first, swelling, bands)
                if (first := heard[axle].among_equals)
                else own
                for axle, swelling, own in zip(axles, swellings, readings, strict=True)
            ]
        )
        for axle, own in zip(axles, readings, strict=True):
            louder, exhibits = heard[axle].louder, heard[axle].exhibits
            outcomes[axle] = Hearing(
                axle.number, side, axle.speed_kmh, own, bars, louder, places, exhibits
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


def _cells(axle: Axle, bands: Bands) -> tuple[Array, Cells]:
    sound = axle.sound.samples[0]
    return sound, cut(axle, sound, float(axle.trajectory.time_at(axle.span_m[0])), bands)


def _hear(axle: Axle, sound: Array, cells: Cells) -> _Heard:
    assert axle.geometry is not None
    search = Search(cells, axle.geometry.orders)
    rhythms = search.rhythms()
    best = rhythms[leading({part: rhythm.evidence for part, rhythm in rhythms.items()})]
    blows = {
        part: search.blows(rhythm)
        for part, rhythm in rhythms.items()
        if rhythm is best or rhythm.evidence > _SUSPECT
    }
    powers = {part: cells.split(steps) for part, steps in blows.items()}
    exhibits = (
        *plots(axle, search, best, blows[best.part] if best.evidence > _SUSPECT else None),
        Sound("sound", Message("Its sound, corrected for the motion"), sound, axle.sample_rate),
    )
    return _Heard(rhythms, powers, best, cells.spectrum, exhibits)


def _silence_neighbours(heard: dict[Axle, _Heard], bands: Bands) -> None:
    """From the loudest suspect down, hear each again without the blows of those before it."""
    suspects = [axle for axle, its in heard.items() if its.best.evidence > _TRACE]
    suspects.sort(key=lambda a: -heard[a].best.evidence - _POWER_NATS * heard[a].log_power)
    owners: list[Axle] = []
    for axle in suspects:
        own = heard[axle]

        def audible(owner: Axle, share: float, own: _Heard = own) -> float:
            return heard[owner].log_power + np.log(share) - own.log_power

        # A rough ranking first, so that a train full of faults costs no more for each.
        near = sorted(owners, key=lambda o: audible(o, 1 / (4 + (o.behind_m - axle.behind_m) ** 2)))
        near = [o for o in near[-_MOST_OWNERS:] if audible(o, leak(o, axle)) > np.log(0.2)]
        if near:
            sound, cells = _cells(axle, bands)
            masks = {
                owner: mask
                for owner in near
                if (mask := taken_by(owner, heard[owner].best, axle, cells, own.best.evidence))
                is not None
            }
            if masks:
                cells = replace(cells, heard=cells.heard * ~np.any(list(masks.values()), axis=0))
                equal = min(heard[owner].log_power for owner in masks) < own.log_power + 1
                heard[axle] = replace(
                    _hear(axle, sound, cells),
                    louder=tuple(sorted({owner.number for owner in masks})),
                    among_equals=own if equal else None,
                )
        if heard[axle].best.evidence > ALARM - 2:
            owners.append(axle)


def _swellings(spectra: Array, bands: Bands) -> Array:
    """For each axle and column, the log odds that a ring swells it above the train's spectrum."""
    if len(spectra) < _FEWEST_TO_COMPARE:
        return np.zeros((len(spectra), bands.mix.shape[1]))
    excess = spectra - np.median(spectra, axis=0)
    excess = bands.columns(excess - np.median(excess, axis=1, keepdims=True))
    spread = np.maximum(1.48 * np.median(np.abs(excess), axis=0), 0.09 / np.sqrt(bands.freedom))
    scores = excess / spread
    # A far greater swelling at the next axle explains this one.
    beside = maximum_filter1d(scores, 3, axis=0)
    scores = np.where(beside > np.maximum(2 * scores, 5), np.minimum(scores, 0.5), scores)
    return np.maximum(2 * scores - 2, -3)


def _readings(axle: Axle, heard: _Heard, swelling: Array, bands: Bands) -> dict[str, Reading]:
    readings = {}
    for part, rhythm in heard.rhythms.items():
        # A flat swells the spectrum too, and must lend that to no part.
        if part in PARTS and not (heard.best.part == FLAT and heard.best.evidence > ALARM):
            # A clear rhythm needs no swelling: a blow may spread over the whole spectrum.
            least = -np.clip(ALARM - rhythm.by_column, 0, 6)
            hint = np.clip(swelling + rhythm.hint, least, _MOST_HINTED)
            rhythm = replace(rhythm, by_column=rhythm.by_column + hint)
        blows, rest = heard.powers.get(part, (np.log(1e-3), 0.0))
        readings[part] = Reading(
            rhythm.evidence,
            float(10 / np.log(10) * (blows - rest)),
            rhythm.order * axle.turn_hz,
            bands.edges_hz(rhythm.column),
        )
    return readings
