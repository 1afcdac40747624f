"""Listening to every axle of a train, each against the others. Nothing here is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.alarm import ALARM, BOTH_RACES, Bar, Reading, train_bars
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import Bands, choose_bands
from lineside.bearing.trackside.crosstalk import fixed_source, leak, taken_at_rest, taken_by
from lineside.bearing.trackside.listening import Blows, Heard, hear_between, listen
from lineside.bearing.trackside.oddities import KNOCKS, Oddities, compare
from lineside.bearing.trackside.rhythm import FLAT, PARTS, RACES, SUSPECT, Rhythm
from lineside.bearing.trackside.rows import widened
from lineside.dsp.statistics import median
from lineside.errors import InputError
from lineside.evidence import Evidence
from lineside.message import Message
from lineside.recording import Array

# Axles that are heard at once. Their sounds are held meanwhile.
_AT_ONCE = 32
# Faint, distant blows still add evidence, since each is weighed by its clarity.
_REACH = 3.2
_MOST_OWNERS = 4
# In deciding which axle makes a sound, 10% more power counts as about a nat of better timing, and
# faint blows that are 10% sharper as 3.
_POWER_NATS = 12
_SHARPNESS_NATS = 30
# The timing of its few blows says less about where it is.
_FLAT_TIMING = 0.3
# Blows cannot be placed between axles whose claims differ by less, or a flat's log powers.
_LEAD = 6.0
_FLAT_LEAD = 0.35
# A band in which an axle is twice as loud as those beside it holds a ring of its own.
_OWN_RING = np.log(2)
# Wheels have resonances of their own, and stray knocks: hints alone must raise no alarm.
_MOST_HINTED = 4.0
_FEWEST_TO_COMPARE = 4


class Struck(NamedTuple):
    """The rate of a fixed source's blows, and the share that they hid of the worst hit band."""

    rate_hz: float
    hidden: float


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
    fixed
        What was taken out as the blows of a source at rest, if anything.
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
    fixed: Struck | None
    disputed: Mapping[str, Reading]
    train: tuple[tuple[int, str, float], ...]
    evidence: tuple[Evidence, ...]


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
    bands = choose_bands(
        rate, rate / oversampling / 2, round(float(median(np.array(rates or [100]))), -1)
    )
    heard: dict[Axle, Heard] = {}
    judged = [axle for axle in train if axle not in outcomes]
    for start in range(0, len(judged), _AT_ONCE):
        for axle, its in listen(judged[start : start + _AT_ONCE], bands).items():
            if isinstance(its, InputError):
                outcomes[axle] = its
            else:
                heard[axle] = its
    fixed = _silence_fixed_sources(heard, bands)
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
                fixed=fixed.get(axle),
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


def _silence_fixed_sources(heard: dict[Axle, Heard], bands: Bands) -> dict[Axle, Struck]:
    """Hear each suspect again without the blows of a source at rest on its side, if any."""
    suspects = [axle for axle, its in heard.items() if its.best.evidence > SUSPECT]
    sides = {axle.side for axle in suspects}
    sources = {side: fixed_source([a for a in heard if a.side == side], bands) for side in sides}
    struck = {}
    for axle in suspects:
        if (source := sources[axle.side]) and (kept := heard[axle].kept):
            taken = taken_at_rest(source, axle, kept[1], heard[axle].best.evidence)
            if taken is not None:
                heard[axle] = hear_between(axle, heard[axle], taken)
                struck[axle] = Struck(source.rate_hz, float(taken.mean(axis=1).max()))
    return struck


def _silence_neighbours(heard: dict[Axle, Heard]) -> None:
    """From the loudest suspect down, hear each again without the blows of those before it."""
    suspects = [axle for axle, its in heard.items() if its.kept]
    usual = median(np.array([its.spectrum for its in heard.values()]).T) if suspects else 0
    for axle in suspects:
        its = heard[axle]
        # Any blow stands out more where there is less noise, as at the end of a train.
        sharpness = its.sharpness * np.exp(median(its.spectrum - usual))
        loud = _POWER_NATS * its.log_power - _SHARPNESS_NATS * np.log1p(1 / sharpness)
        timing = its.best.evidence * (_FLAT_TIMING if its.best.part == FLAT else 1)
        heard[axle] = replace(its, claim=timing + loud)
    suspects.sort(key=lambda axle: -heard[axle].claim)
    owners: dict[Axle, Heard] = {}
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


def _without(owners: Mapping[Axle, Heard], axle: Axle, own: Heard, rhythm: Rhythm) -> Heard:
    """An axle heard again without the blows of any `owners` that could pass for its `rhythm`."""
    assert own.kept is not None
    _, cells = own.kept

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
    louder = [owners[owner] for owner in masks]
    taken = np.any(list(masks.values()), axis=0)
    if rhythm is own.best:
        taken[_own_ring(own, louder, cells.bands)] = False
    rest = hear_between(axle, own, taken)
    return replace(
        rest,
        claim=own.claim,
        log_power=own.log_power if rest.best.part == own.best.part else rest.log_power,
        louder=tuple(sorted({owner.number for owner in masks})),
        among_equals=own if min(its.log_power for its in louder) < own.log_power + 1 else None,
        disputed=own if _disputed(own, louder) else None,
    )


def _own_ring(own: Heard, louder: Sequence[Heard], bands: Bands) -> Array:
    """The bands whose blows are an axle's own, even if they fall along with `louder` ones."""
    lead = own.spectrum - widened(np.max([its.spectrum for its in louder], axis=0))
    ringing = lead - max(median(lead), 0) > _OWN_RING
    # Away from where its own rhythm is clearest, another part's could be put down to it.
    alike = all(its.best.part == own.best.part for its in louder)
    return ringing if alike else ringing & (bands.mix[own.best.row] > 0)


def _disputed(own: Heard, louder: Sequence[Heard]) -> bool:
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
    excess = spectra - median(spectra.T)
    excess = (excess - median(excess)[:, None]) @ bands.mix.T
    spread = np.maximum(1.48 * median(np.abs(excess).T), 0.09 / np.sqrt(bands.freedom))
    scores = excess / spread
    # A far greater swelling at the next axle explains this one.
    beside = widened(scores.T).T
    scores = np.where(beside > np.maximum(2 * scores, 5), np.minimum(scores, 0.5), scores)
    return np.maximum(2 * scores - 2, -3)


def _readings(axle: Axle, heard: Heard, swelling: Array, bands: Bands) -> dict[str, Reading]:
    readings = {KNOCKS: heard.glance.knocks}
    for part, rhythm in heard.rhythms.items():
        # A flat swells the spectrum too, and must lend that to no part.
        if part in PARTS and not (heard.best.part == FLAT and heard.best.evidence > ALARM):
            # A clear rhythm needs no swelling: a blow may spread over the whole spectrum.
            least = (rhythm.by_row - ALARM).clip(-6, 0)
            hint = (swelling + rhythm.hint).clip(least, _MOST_HINTED)
            rhythm = Rhythm(part, rhythm.by_row + hint, rhythm.orders)
        blows, rest, *shape = heard.blows.get(part, Blows())
        readings[part] = Reading(
            rhythm.evidence,
            float(10 / np.log(10) * (blows - rest)),
            rhythm.order * axle.turn_hz,
            bands.edges_hz[rhythm.row],
            *shape,
        )
    return readings
