"""A section's healthy history: fitting the model to it, and refusing one that holds faults."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from lineside.dsp.statistics import median
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit import words
from lineside.track_circuit.atlas import MOST_POOLED, Atlas, chance_limit
from lineside.track_circuit.calibration import Calibration, by_design, calibrate
from lineside.track_circuit.channels import NAMES
from lineside.track_circuit.episodes import episodes_of
from lineside.track_circuit.logs import Log
from lineside.track_circuit.mistakes import find_mistake
from lineside.track_circuit.reading import Reference
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import HEALTHY, LABELS, TRAIN

_MOST_ROWS = 400
_OTHER_INDUCTOR_MH = 10.0  # Matching units are built with this or with 4.2 mH.
_GLITCHES = 0.005  # The share of a long reference that may be odd.
_SURE = np.log(0.002)
_RULED_OUT = np.log(0.01)
_FURTHEST = np.log(3)
_LEVEL = 0.075  # A transmit level spans 4.5% each way.
# How rare, in standard deviations, a reference must be to be doubted, and to doubt the design.
_ODD, _UNLIKE = 0.8, 2.3


def atlas_for(section: Section, reference: Reference | None) -> Atlas:
    """The atlas of `section`, fitted to what `vetted` returned, if anything."""
    return _atlas(_belief(section, reference.readings.tobytes() if reference else b""))


# An atlas takes megabytes and is quick to make again. The fit behind it is small.
_atlas = lru_cache(maxsize=2)(Atlas)


@lru_cache(maxsize=64)
def _belief(section: Section, readings: bytes) -> Calibration:
    if not readings:
        return by_design(section)
    reference = np.frombuffer(readings).reshape(-1, len(NAMES))
    belief = calibrate(by_design(section), reference)
    if _rarer(belief, _ODD) and "matching_inductor_mh" not in section.model_fields_set:
        # The attenuator was set once, whichever inductor the model takes.
        changes = {"matching_inductor_mh": _OTHER_INDUCTOR_MH, "receive_level": belief.level}
        prior = by_design(section.model_copy(update=changes))
        second = calibrate(replace(prior, covariance=by_design(section).covariance), reference)
        if not _rarer(second, _ODD, times=2):
            belief = second
    if _rarer(belief, _UNLIKE):
        loose = calibrate(by_design(section, gain=0.3), reference)
        belief = replace(loose, departure=belief.departure)
    return belief


def vetted(section: Section, log: Log, accept: bool) -> tuple[Reference, list[Message]]:
    """A bounded number of a reference's readings, and warnings about it.

    Parameters
    ----------
    accept
        Whether to use a reference that differs throughout from the design as a fault would.

    Raises
    ------
    InputError
        If it holds faults, or is not of this section.
    """
    log = log[log.measured]
    if not len(log.rows):
        raise no_reference(log.unit)
    if len(reference := log.values) > _MOST_ROWS:
        chosen = np.random.default_rng(0).permutation(len(reference))[:_MOST_ROWS]
        reference = reference[np.sort(chosen)]
    atlas, warnings = atlas_for(section, Reference(reference)), []
    odds = atlas.odds_in_reference()
    doubted = np.logaddexp.reduce([*odds.values()]) > 0
    if doubted or _rarer(atlas.belief, _ODD) or _wrong_level(atlas, reference):
        gap = _gap_from_design(section, reference, accept)
        if _rarer(atlas.belief, _UNLIKE):
            warnings.append(
                Message(
                    "The reference is unlike the section's design: {gap}. Changes from it are "
                    "still found, but may be misnamed. Check the section file.",
                    gap=gap,
                )
            )
    _refuse_faults(atlas, log)
    if accept:
        return Reference(reference), warnings
    suspect = max(odds, key=odds.__getitem__) if doubted else None
    possible = tuple(label for label in LABELS if odds.get(label, -np.inf) > _RULED_OUT)
    return Reference(reference, suspect, possible), warnings


def no_reference(unit: str | None) -> InputError:
    """The error for a reference that has nothing for a section."""
    message = Message(
        "The reference has no readings of the section {unit}. Add some, or check its period.",
        unit=unit or "",
    )
    return InputError("bad_reference", message)


def _rarer(belief: Calibration, z: float, times: float = 1) -> bool:
    """Whether so many `times` the reference's surprise is rarer than `z` standard deviations."""
    assert belief.departure is not None
    return times * belief.departure.surprise > chance_limit(len(belief.departure.channels), z)


def _wrong_level(atlas: Atlas, reference: Array) -> str | None:
    """The transmitter's state, if its voltage is well outside its level's range."""
    levels = reference[np.isfinite(reference[:, 0]), 0] / atlas.belief.typical[0]
    gap = median(levels) - 1 if len(levels) else 0
    return "F2" if gap > _LEVEL else "F3" if gap < -_LEVEL else None


def _gap_from_design(section: Section, reference: Array, accept: bool) -> Message:
    """How the reference as a whole differs from the design, unless a fault or a slip does it."""
    design = atlas_for(section, None)
    usual = np.ma.median(np.ma.masked_invalid(reference), axis=0).filled(np.nan)
    logs = design.belief.logs(usual)
    scores = design.score(logs[None], min(len(reference), MOST_POOLED))
    gaps = np.nan_to_num(logs - design.healthy(5))[: NAMES.index("small_track")]
    worst = int(np.abs(gaps).argmax())
    gap = Message(
        "{channel} is {gap:+.0%} from it", channel=NAMES[worst], gap=np.expm1(gaps[worst])
    )
    if scores.misfit[0] > 0 and (mistake := find_mistake(design, usual)):
        raise InputError(mistake.reason, Message("In the reference: {slip}", slip=mistake.message))
    state = _wrong_level(design, reference)
    if scores.misfit[0] < 0 and scores.log_p[0, 0] < np.log(0.2):
        state = design.labels[1 + int(scores.log_p[0, 1:].argmax())]
    if state and not accept:
        message = Message(
            "The reference is refused, because all of it looks like a fault: {state}. Choose a "
            "period when the section was healthy. If it has been checked on site and the section "
            "file is right, give --accept-reference.",
            state=words.titled(state),
        )
        raise InputError("faulty_reference", message)
    if abs(gaps[worst]) > (_FURTHEST if accept else _FURTHEST / 2):
        message = Message(
            "The reference is refused, because it is too far from the section's design: {gap}. "
            "Check the section file, and that the section was healthy.",
            gap=gap,
        )
        raise InputError("faulty_reference", message)
    return gap


def _refuse_faults(atlas: Atlas, log: Log) -> None:
    if log.times:
        odd = [one for one in episodes_of(log, atlas)[0] if not one.is_healthy]
        count = sum(len(one.readings) for one in odd)
        worst = max(odd, key=lambda one: len(one.readings), default=None)
        first, log_p = (worst.readings[0], worst.log_p) if worst else (0, np.zeros(1))
    else:
        log = log[:: len(log.rows) // 5000 + 1]
        scores = atlas.score(atlas.belief.logs(log.values))
        trains = scores.log_p.argmax(axis=1) == atlas.labels.index(TRAIN)
        wrong = scores.log_p[:, atlas.labels.index(HEALTHY)] < _SURE
        faulty = (wrong | (scores.misfit > 10)) & ~trains
        count, first = int(faulty.sum()), int(faulty.argmax())
        log_p = scores.log_p[first]
    if count > _GLITCHES * len(log.rows):
        message = Message(
            "The reference is refused, because it holds faults: {count} of its {total} readings "
            "are not healthy, such as row {row}, which is most like {state}. Remove them, or "
            "choose a period when the section was healthy.",
            count=count,
            total=len(log.rows),
            row=int(log.rows[first]),
            state=words.titled(atlas.labels[1 + int(log_p[1:].argmax())]),
        )
        raise InputError("faulty_reference", message)
