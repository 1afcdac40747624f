"""Listening to axles each by itself: to all of them coarsely, and to the suspects finely."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.alarm import leading
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.cells import COARSE, FINE, Bands, Cells, cut
from lineside.bearing.trackside.exhibits import plots
from lineside.bearing.trackside.oddities import Glance, glance, tonality
from lineside.bearing.trackside.rhythm import FLAT, PARTS, SUSPECT, TRACE, Rhythm, Trial
from lineside.bearing.trackside.search import Search, weigh_roughly
from lineside.errors import InputError
from lineside.evidence import Evidence, Sound
from lineside.message import Message
from lineside.recording import Array

# A flat counts as being as sharp as a ring of its level: so many times its share of the power.
_FLAT_SHARPNESS = 2.0


class Blows(NamedTuple):
    """The power of a rhythm's blows and of the rest, as in `Cells.split`, and their shape."""

    log_power: float = -7.0
    log_rest: float = 0.0
    peak: float = np.inf
    tonality: float = 0.0


@dataclass(frozen=True, eq=False)
class Heard:
    """What was heard of one axle, before it is compared with its train."""

    rhythms: Mapping[str, Rhythm]
    spectrum: Array
    glance: Glance
    exhibits: tuple[Evidence, ...]
    best: Rhythm
    blows: Mapping[str, Blows]
    # That of its best rhythm's blows, with those that were struck out along with a louder axle's.
    log_power: float = Blows().log_power
    sharpness: float = 0.0
    # The sound and the cells of a suspect, to be heard again.
    kept: tuple[Array, Cells] | None = None
    # Of all the axles that hear a rhythm, this is highest for the one that makes it.
    claim: float = 0.0
    louder: tuple[int, ...] = ()
    # As first heard, if what was taken out may be its own.
    disputed: "Heard | None" = None
    # As first heard, if what was then taken out was hardly louder: the whole train may share it.
    among_equals: "Heard | None" = None


def listen(axles: Sequence[Axle], bands: Bands) -> dict[Axle, Heard | InputError]:
    """Hear a few dozen axles in coarse cells, and in fine ones where those show a trace."""
    heard: dict[Axle, Heard | InputError] = {}
    first: dict[Axle, tuple[Array, Heard]] = {}
    alike: dict[tuple[float, str, int, int], dict[Axle, Trial]] = defaultdict(dict)
    for axle in axles:
        try:
            sound = axle.followed()
        except InputError as error:
            heard[axle] = error.with_traceback(None)
            continue
        search = _search(axle, cut(axle, sound, axle.start_s, bands, COARSE))
        sketches, its_trials = search.sketch()
        first[axle] = sound, _described(axle, sound, search, sketches, {})
        for trial in its_trials if _clearest(sketches) <= SUSPECT else ():
            part, n_steps = trial.rhythm.part, trial.excess.shape[1]
            alike[search.orders.get(part, 1.0), part, trial.turn, n_steps][axle] = trial
    # Chains hear fainter blows than lines do, and cost little if many are weighed at once.
    weighed = {axle: dict(its.rhythms) for axle, (_, its) in first.items()}
    for (order, part, *_), trials in alike.items():
        for axle, rhythm in zip(trials, weigh_roughly(list(trials.values()), order), strict=True):
            weighed[axle][part] = rhythm
    for axle, (sound, its) in first.items():
        if _clearest(weighed[axle]) > TRACE:
            # Knocks are compared between axles, and so are all taken from the coarse cells.
            cells = cut(axle, sound, axle.start_s, bands, FINE)
            heard[axle] = _hear(axle, sound, cells, its.glance)
        else:
            heard[axle] = replace(its, rhythms=weighed[axle])
    return {axle: heard[axle] for axle in axles}


def hear_between(axle: Axle, own: Heard, taken: Array) -> Heard:
    """A suspect heard again, without the cells that are `taken` by another source."""
    assert own.kept is not None
    sound, cells = own.kept
    cells = replace(cells, heard=cells.heard * ~taken)
    return _hear(axle, sound, cells, None, thorough=own.best.evidence > SUSPECT)


def _hear(
    axle: Axle, sound: Array, cells: Cells, seen: Glance | None, *, thorough: bool = False
) -> Heard:
    """Weigh and measure the rhythms in the fine `cells` of an axle's `sound`."""
    search = _search(axle, cells)
    rhythms = search.rhythms(thorough)
    best = _leading(rhythms)
    steps = {
        part: search.blows(rhythm)
        for part, rhythm in rhythms.items()
        if rhythm.evidence > (TRACE if rhythm is best else SUSPECT)
    }
    heard = _described(axle, sound, search, rhythms, steps, seen)
    if best.part not in steps:
        return heard
    log_power, log_rest, *_ = heard.blows[best.part]
    if best.part == FLAT:  # a thud has no ring to smear
        sharpness = _FLAT_SHARPNESS * np.exp(log_power - log_rest)
    else:
        sharpness = search.cells.sharpness(steps[best.part]) + 1e-3
    return replace(heard, log_power=log_power, sharpness=sharpness, kept=(sound, search.cells))


def _search(axle: Axle, cells: Cells) -> Search:
    assert axle.geometry is not None
    return Search(cells, axle.geometry.orders)


def _clearest(rhythms: Mapping[str, Rhythm]) -> float:
    return max(rhythm.evidence for rhythm in rhythms.values())


def _leading(rhythms: Mapping[str, Rhythm]) -> Rhythm:
    return rhythms[leading({part: rhythm.evidence for part, rhythm in rhythms.items()})]


def _described(
    axle: Axle,
    sound: Array,
    search: Search,
    rhythms: Mapping[str, Rhythm],
    steps: Mapping[str, Array],
    seen: Glance | None = None,
) -> Heard:
    """An axle's `rhythms`, with its exhibits and the measure of any blows found at `steps`."""
    best, rate = _leading(rhythms), axle.sample_rate
    blows = {part: _measure(search, rhythms[part], its, sound, rate) for part, its in steps.items()}
    title, step = Message("Its sound, corrected for the motion"), axle.microphones.oversampling
    exhibits = (
        *plots(axle, search, best, steps.get(best.part) if best.evidence > SUSPECT else None),
        Sound("sound", title, sound[::step], rate / step),
    )
    seen = seen or glance(search, sound, rate)
    return Heard(rhythms, search.spectrum, seen, exhibits, best, blows)


def _measure(search: Search, rhythm: Rhythm, steps: Array, sound: Array, rate: float) -> Blows:
    powers = search.cells.split(steps)
    if rhythm.part not in PARTS or rhythm.evidence < SUSPECT:
        return Blows(*powers)
    peak = float(search.mean_blow(rhythm, steps)[0].max()) + 1
    return Blows(*powers, peak, tonality(sound, rate, search.cells.bands.edges_hz[rhythm.row]))
