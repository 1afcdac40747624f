"""Without a model: compare a relay with its own earlier recordings, or only measure its clicks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Case, Example
from lineside.errors import InputError, LinesideError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.asset import ASSET
from lineside.relay_sound.cases import take_of
from lineside.relay_sound.clips import CLICK_S, ClipSettings
from lineside.relay_sound.exhibits import with_evidence
from lineside.relay_sound.healthy import HealthyOnly
from lineside.relay_sound.verdicts import NO_CLICK, doubted
from lineside.workflow.dataset import Dataset
from lineside.workflow.gather import Rejected, gather
from lineside.workflow.model import Model
from lineside.workflow.noise_options import NoisyTrainOptions
from lineside.workflow.train import train


def measured(case: Case) -> Assessment:
    """The clicks and their timing, with no verdict: there is nothing to compare them with."""
    settings = ClipSettings(rate_hz=16_000, cut="clicks", clip_s=CLICK_S)
    heard = HealthyOnly(settings).clips(take_of(case))
    found = Assessment(
        verdict="unknown",
        reason="no_model",
        summary=Message("Its clicks were measured, but there is nothing to compare them with."),
        advice=Message("Give --model, or earlier recordings of this relay with --reference."),
    )
    if heard.clickless:
        found = doubted(found, NO_CLICK)
    count = len(heard.rows)
    return with_evidence(found, heard, settings, np.zeros(count, bool), [None] * count, 0)


def compared(case: Case) -> Assessment:
    """Judge `case` by a healthy-only model of its own past among the ``--reference``."""
    model = _model_of(_earlier(case))
    plain = replace(case, options=case.options.model_copy(update={"reference": None}))
    (found,) = model.learner.assess([model.learner.prepare(plain)])
    assert model.evaluation is not None
    unused = [
        Message("The reference {name} was left out: {cause}", name=one.source, cause=one.message)
        for one in model.evaluation.skipped
    ]
    found = replace(found, warnings=(*found.warnings, *unused))
    return model.qualify(found, simulated=case.simulated)


class _OwnPast(HealthyOnly):
    """All the recordings are of one relay, so each is held out in turn to see how they differ."""

    def units_of(self, examples: Sequence[Example]) -> Array:
        return np.array([example.group for example in examples])


class _Reference(NamedTuple):
    """A recording as a key to what was learnt from it, until the file changes."""

    path: Path
    options: Any
    simulated: bool
    changed: int


def _earlier(case: Case) -> tuple[_Reference, ...]:
    gathered = gather(ASSET, case.options.reference, {})
    listed = [item for item in gathered if isinstance(item, Case)]
    if not listed and isinstance(first := gathered[0], Rejected):
        raise _unusable(first.error.message)
    units = {one.unit for one in listed if one.unit}
    if len(units) > 1 and not case.unit:
        raise _unusable(Message("It holds several relays. Say which this is with --unit."))
    # The last of a case's files is the reference; any other is the input or describes it.
    itself = {file.resolve() for file in case.files[:-1]}
    earlier = tuple(
        _Reference(
            one.files[0].resolve(), one.options, one.simulated, one.files[0].stat().st_mtime_ns
        )
        for one in listed
        if not (units and case.unit and one.unit != case.unit)
        and not (one.time and case.time and _is_since(one.time, case.time))
        and one.files[0].is_file()
        and one.files[0].resolve() not in itself
    )
    if not earlier:
        raise _unusable(Message("It holds no earlier recording of this relay."))
    return earlier


@lru_cache(maxsize=4)
def _model_of(references: tuple[_Reference, ...]) -> Model:
    cases = [
        Case(source=one.path.name, data=one.path, options=one.options, simulated=one.simulated)
        for one in references
    ]
    try:
        return train(Dataset(ASSET, cases, jobs=1), _OwnPast(), NoisyTrainOptions())
    except LinesideError as error:
        raise _unusable(Message("{cause}", cause=" ".join(str(error).split()))) from None


def _unusable(cause: Message) -> InputError:
    return InputError("bad_reference", Message("--reference cannot be used. {cause}", cause=cause))


def _is_since(time: datetime, start: datetime) -> bool:
    """Where only one of them has a zone, the other is taken to be in it too."""
    zone = time.tzinfo or start.tzinfo
    return time.replace(tzinfo=zone) >= start.replace(tzinfo=start.tzinfo or zone)
