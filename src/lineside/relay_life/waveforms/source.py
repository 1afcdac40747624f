"""One file or recording, measured operation by operation."""

import logging
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import nan

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError
from lineside.io.recordings import read_blocks
from lineside.message import Message
from lineside.recording import Array, Recording
from lineside.relay_life.waveforms.channels import Signal, find_signals
from lineside.relay_life.waveforms.cutting import Window, cut
from lineside.relay_life.waveforms.meter import Meter
from lineside.relay_life.waveforms.operation import Operation
from lineside.relay_life.waveforms.options import CURRENT, FEATURES, INSTANTS, FeatureOptions

logger = logging.getLogger(__name__)

BLOCK_SAMPLES = 2**19
NUMBERS = (*FEATURES, *(f"{name}_s" for name in INSTANTS))


@dataclass
class Measured:
    """The operations of one input, held compactly.

    Attributes
    ----------
    numbers
        `NUMBERS` for one operation after another; NaN where there is none.
    outcomes, kinds
        Each operation's place in `kinds`, which lists the statuses with their notes.
    """

    numbers: "array[float]" = field(default_factory=lambda: array("d"))
    outcomes: list[int] = field(default_factory=list)
    kinds: list[tuple[str, str]] = field(default_factory=list)
    simulated: bool = False
    warnings: list[str] = field(default_factory=list)

    def add(self, status: str, notes: str, numbers: Sequence[float]) -> None:
        """Append an operation."""
        if (status, notes) not in self.kinds:
            self.kinds.append((status, notes))
        self.outcomes.append(self.kinds.index((status, notes)))
        self.numbers.extend(numbers)


def measure(case: Case, error: InputError | None = None) -> Measured:
    """Measure every operation of an input. What cannot be read ends in a ``cannot_assess`` row."""
    measured = Measured(simulated=case.simulated, warnings=list(map(str, case.warnings)))
    try:
        if error:
            raise error
        for window, operation in operations(case, measured):
            values = map(operation.features.__getitem__, FEATURES)
            numbers = [nan if isinstance(value, str) else value for value in values]
            places = map(operation.instants.get, INSTANTS)
            numbers += [nan if place is None else window.seconds(place) for place in places]
            measured.add(operation.status, operation.notes(), numbers)
        if not measured.outcomes:
            message = Message(
                "No signal switches between two steady levels, so there is no operation. Check "
                "the channels; the coil and the load must be DC. For a contact that is closed for "
                "less than {settle:g} ms, give a shorter --settle-ms.",
                settle=case.options.settle_ms,
            )
            raise InputError("no_operation", message)
    except InputError as problem:
        measured.add("cannot_assess", str(problem.message), [nan] * len(NUMBERS))
    except Exception:  # a fault of ours must not cost the user the rest of the batch
        logger.exception("lineside failed on %s", case.source)
        message = Message("lineside failed on this input. Please report it, with the file.")
        measured.add("cannot_assess", str(message), [nan] * len(NUMBERS))
    return measured


def operations(case: Case, measured: Measured) -> Iterator[tuple[Window, Operation]]:
    """Each operation with its signals. What the reader notices is put into `measured`."""
    options: FeatureOptions = case.options
    signals: list[Signal] = []

    def pick(names: Sequence[str], units: Sequence[str]) -> list[int]:
        signals.extend(find_signals(tuple(names), tuple(units), options))
        return [signal.channel for signal in signals]

    def in_si(block: Recording) -> dict[str, Array]:
        rows = {}
        for (role, _, scale), samples in zip(signals, block.samples, strict=True):
            offset = options.contact_offset_v if role == "contact_voltage" else 0
            scaled = samples * scale - offset if scale != 1 or offset else samples
            rows[role] = np.ascontiguousarray(scaled, np.float32)
        return rows

    blocks = read_blocks(case.data, pick, sample_rate=options.sample_rate, length=BLOCK_SAMPLES)
    head = next(blocks)
    assert head.sample_rate is not None
    measured.simulated |= head.simulated
    measured.warnings += map(str, head.warnings)
    in_volts = signals[-1].role == CURRENT and head.units[-1].casefold() in ("v", "mv", "volt")
    lacks_factor = in_volts and "contact_a_per_unit" not in options.model_fields_set
    if lacks_factor:
        message = Message(
            "The contact's current is recorded in volts. Give its sensor's factor with "
            "--contact-a-per-unit, or resistance and arc energy stay empty."
        )
        measured.warnings.append(str(message))
    meter = Meter(options, in_amperes=not lacks_factor)
    for window in cut(map(in_si, chain([head], blocks)), BLOCK_SAMPLES, head.sample_rate, options):
        yield window, meter.measure(window)
    if meter.watcher.presumes_high:
        message = Message(
            "The contact is taken to be closed while its voltage is high, since it rests low. If "
            "it rests closed, give --closed low."
        )
        measured.warnings.append(str(message))
