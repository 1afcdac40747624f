"""What gets one finding in a bearing input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lineside.asset import Case
from lineside.bearing.options import BearingOptions
from lineside.io.recordings import read_signal
from lineside.recording import Array

# A long recording is judged in stretches, within which the speed hardly drifts.
_SHORTEST_S, _LONGEST_S = 10.0, 120.0
_STRETCH_TURNS = 60


@dataclass(frozen=True)
class Signal:
    """One channel from a bearing that stays in place, as consecutive stretches to be read once."""

    sample_rate: float
    stretches: Iterator[Array]


def cases(case: Case) -> Iterator[Case]:
    """The cases in one input: a bench recording itself, or each bearing of a pass."""
    options: BearingOptions = case.options
    if options.is_pass:
        from lineside.bearing.trackside.passes import pass_cases

        yield from pass_cases(case)
        return
    seconds = min(max(_STRETCH_TURNS * 60 / (options.shaft_rpm or np.inf), _SHORTEST_S), _LONGEST_S)
    blocks = read_signal(
        case.data, channel=options.channel, sample_rate=options.sample_rate, block_s=seconds
    )
    first = next(blocks)
    assert first.sample_rate is not None
    stretches = _with_tail_joined(block.samples[0] for block in chain([first], blocks))
    yield replace(
        case,
        data=Signal(first.sample_rate, stretches),
        simulated=case.simulated or first.simulated,
        warnings=(*case.warnings, *first.warnings),
    )


def _with_tail_joined(blocks: Iterator[Array]) -> Iterator[Array]:
    held = next(blocks)
    for block in blocks:
        if len(block) < len(held):
            held = np.concatenate([held, block])
        else:
            yield held
            held = block
    yield held
