"""Readings that fit no state only because of a wrong unit, or of two columns changing places."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.atlas import Atlas
from lineside.track_circuit.channels import CHANNELS, NAMES

# No fault raises a channel this many times above its healthy value.
_IMPOSSIBLE = 4
_THOUSANDTHS = 60


def find_mistake(atlas: Atlas, values: Array) -> InputError | None:
    """The slip that would explain a reading that no state does, shape ``(n_channels,)``.

    A slip is believed if the mended reading is healthy, or if the reading is impossible as it
    stands. So two faults at once are not excused as one.
    """
    belief = atlas.belief
    ratios = values / belief.typical
    impossible = np.any(ratios > _IMPOSSIBLE)
    if guesses := list(_guesses(values, ratios)):
        scores = atlas.score(belief.logs(np.array([mended for mended, _ in guesses])))
        healthy = scores.log_p.argmax(axis=1) == 0
        believed = (scores.misfit < 0) & (healthy | impossible)
        if believed.any():
            return guesses[np.where(believed, scores.misfit - 20 * healthy, np.inf).argmin()][1]
    return _too_large(ratios > _THOUSANDTHS) if np.any(ratios > _THOUSANDTHS) else None


def _guesses(values: Array, ratios: Array) -> Iterator[tuple[Array, InputError]]:
    """Each mended reading, with the error that it would stand for."""
    if (large := ratios > _THOUSANDTHS).any():
        yield np.where(large, values / 1000, values), _too_large(large)
    if (small := (ratios > 0) & (ratios < 0.003)).any():
        message = Message(
            "{channels} would be right if a thousand times larger: the column seems to hold volts "
            "or amperes but be marked as mV or mA. Correct its unit.",
            channels=_listed(small),
        )
        yield np.where(small, values * 1000, values), InputError("wrong_unit", message)
    for first, second in combinations(np.flatnonzero(np.isfinite(values)), 2):
        mended = values.copy()
        mended[[first, second]] = values[[second, first]]
        message = Message(
            "The columns {first} and {second} seem to be swapped: the reading fits the section "
            "only with them exchanged. Correct their names.",
            first=NAMES[first],
            second=NAMES[second],
        )
        yield mended, InputError("swapped_columns", message)


def _too_large(large: Array) -> InputError:
    name = NAMES[int(large.argmax())]
    if CHANNELS[name].unit == "A":
        cause = Message("milliamperes given as amperes")
    else:
        cause = Message("millivolts given as volts")
    message = Message(
        "{channels} is about a thousand times too large: it seems to be {cause}. Name the column "
        "'{name} (m{unit})', or give its unit under [units] in the section file.",
        channels=_listed(large),
        cause=cause,
        name=name,
        unit=CHANNELS[name].unit,
    )
    return InputError("wrong_unit", message)


def _listed(chosen: Array) -> str:
    return ", ".join(NAMES[index] for index in np.flatnonzero(chosen))
