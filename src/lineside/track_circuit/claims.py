"""What a finding may claim, given the channels and the reference that it rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from lineside.errors import InputError
from lineside.finding import SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit import words
from lineside.track_circuit.channels import FAR_END, INDEX
from lineside.track_circuit.reading import Reference
from lineside.track_circuit.section import Section
from lineside.workflow.verdicts import Doubt, withdrawn


def qualified(
    found: Sequence[Assessment | InputError],
    values: Array,
    section: Section,
    reference: Reference | None,
    level: int,
) -> list[Assessment | InputError]:
    """Add the warnings for each reading of `values`, and limit or withdraw an all-clear.

    `level` is the attenuator's setting, as given or assumed.
    """
    suspect = reference.suspect if reference else None
    # Such a fault moves the voltages no further than the parts' tolerances do.
    possible = ", ".join(reference.possible) if reference else ""

    @cache
    def cautions(measured: tuple[bool, ...]) -> tuple[Message, ...]:
        return tuple(_cautions(measured, section, reference, level))

    def one(own: Assessment, measured: tuple[bool, ...]) -> Assessment:
        if own.verdict == "no_fault" and not any(measured[index] for index in FAR_END):
            doubt = Doubt("missing_channel", _NO_FAR_END, _MEASURE_IT)
            own = withdrawn(own, doubt, severity=SEVERITY_INSPECT)
        elif own.verdict == "no_fault" and suspect:
            doubt = Doubt("doubtful_reference", *_doubtful(suspect))
            own = withdrawn(own, doubt, severity=SEVERITY_INSPECT)
        elif own.verdict == "no_fault" and possible:
            summary = Message(
                "{found} Not ruled out, if already there in the reference: {states}.",
                found=own.summary,
                states=possible,
            )
            own = replace(own, summary=summary)
        more = cautions(measured)
        return replace(own, warnings=(*own.warnings, *more)) if more else own

    each = zip(found, map(tuple, np.isfinite(values).tolist()), strict=True)
    return [own if isinstance(own, InputError) else one(own, measured) for own, measured in each]


def _cautions(
    measured: Sequence[bool], section: Section, reference: Reference | None, level: int
) -> Iterator[Message]:
    if reference is None:
        yield Message("Without a healthy --reference, only large faults show.")
    if not any(measured[index] for index in FAR_END):
        yield _NO_FAR_END
    elif sum(measured) < 3:
        yield Message("With so few channels, many faults look like wet weather or each other.")
    if not section.receive_level and not measured[INDEX["receiver"]]:
        yield Message(
            "The section has no receive_level, so the margins assume a level of {level}.",
            level=level,
        )


def _doubtful(suspect: str) -> tuple[Message, Message]:
    summary = Message(
        "The voltages are unchanged since the reference, but it differs from the design as this "
        "would: {state}.",
        state=words.titled(suspect),
    )
    advice = Message(
        "{check} If all is sound and the section file is right, give --accept-reference.",
        check=words.ADVICE[suspect],
    )
    return summary, advice


_NO_FAR_END = Message("Nothing is measured at the receiving end, so faults there do not show.")
_MEASURE_IT = Message("Measure M6 too, at the receiver's input.")
