"""The plots of one axle, and the drawing of its train."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lineside.bearing.advice import PART_NAMES
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.rhythm import PARTS, Rhythm
from lineside.bearing.trackside.search import Search
from lineside.evidence import Curves, Mark, Part, Schematic, Series, Tone
from lineside.message import Message
from lineside.recording import Array

_HARMONICS = 3
_ROW_M = 68.0
_WHEEL_M = 1.7


def plots(axle: Axle, search: Search, rhythm: Rhythm, blows: Array | None) -> Iterator[Curves]:
    """The envelope spectrum where `rhythm` is clearest, and its `blows` if it has any to show."""
    cells, row = search.cells, rhythm.row
    low, high = cells.bands.edges_hz[row]
    depth = search.lines.depth[row] / (search.clarity[row].sum() + 1e-9)
    hz = np.arange(len(depth)) * (search.lines.step * axle.turn_hz)
    rates = {part: search.orders[part] * axle.turn_hz for part in PARTS}
    shown = hz < (_HARMONICS + 0.3) * max(rates.values())
    marks = []
    for part, rate in rates.items():
        found = blows is not None and part == rhythm.part
        rate = rhythm.order * axle.turn_hz if found else rate
        label = Message("{part}, {rate:.1f} Hz", part=PART_NAMES[part], rate=rate)
        lines = tuple(rate * (k + 1) for k in range(_HARMONICS))
        marks.append(Mark(label, lines, "doubt" if found else "neutral"))
    yield Curves(
        "envelope_spectrum",
        Message("Envelope spectrum of {low:.0f} to {high:.0f} Hz", low=low, high=high),
        x_label=Message("Impacts a second (Hz)"),
        y_label=Message("Depth (%)"),
        series=(Series(hz[shown], 100 * depth[shown]),),
        marks=tuple(marks),
    )
    if blows is not None:
        times, contrast = cells.times_s, search.excess[row] + 1
        yield Curves(
            "blows",
            Message("Power in that band as the axle passed"),
            x_label=Message("Time in the recording (s)"),
            y_label=Message("Times the mean"),
            series=(
                Series(times, contrast),
                Series(times[blows], contrast[blows], Message("blows found"), points=True),
            ),
        )


def draw_train(
    train: Sequence[tuple[int, str, float]], tones: Mapping[tuple[int, str], Tone]
) -> Schematic:
    """The train in rows, first axle at the top left. With two sides, the second is drawn below.

    Parameters
    ----------
    train
        Each bearing's axle number, side and distance behind the first axle.
    tones
        By axle number and side; grey for a bearing without one.
    """
    sides = list(dict.fromkeys(side for _, side, _ in train))
    pitch = _WHEEL_M * (len(sides) + 0.7)
    parts = []
    row, start, previous = 0, 0.0, 0.0
    for number, side, behind in train:
        # Rows break between bogies where there are any.
        if behind - start > _ROW_M - (6 if behind - previous > 3 else 0):
            row, start = row + 1, behind
        previous = behind
        y = -row * pitch - sides.index(side) * _WHEEL_M
        tone = tones.get((number, side), "neutral")
        parts.append(Part("circle", behind - start, y, _WHEEL_M, _WHEEL_M, str(number), tone))
    rails = [
        Part("line", _ROW_M / 2, -index * pitch - (len(sides) - 0.5) * _WHEEL_M, _ROW_M + 2, 0)
        for index in range(row + 1)
    ]
    title = Message("The train, axle by axle in order of passing")
    if len(sides) > 1:
        title = Message(
            "The train, axle by axle in order of passing: side {upper} above, {lower} below",
            upper=sides[0],
            lower=sides[1],
        )
    return Schematic("train", title, (*rails, *parts))
