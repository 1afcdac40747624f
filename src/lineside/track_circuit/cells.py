"""Each state cut into cells of size, position and ballast, and where to solve the circuit.

The circuit is solved at the middle of each cell, and at its two edges along each axis. Neighbours
share their edges, and states that need the same ballasts are solved together.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.parts import Parts
from lineside.track_circuit.states import (
    BROKEN_RAIL,
    CAPACITOR,
    HEALTHY,
    PLACED,
    POOR_SHUNT,
    STATES,
    TRAIN,
    in_state,
)

# Each state's odds before the reading, against 1 for most faults. The healthy state's odds set
# the rate of false alarms. F5 and F20 move no voltage by more than a meter's error.
_ODDS = {HEALTHY: 11.5, "F5": 0.2, "F20": 0.2, TRAIN: 0.5, POOR_SHUNT: 0.1, BROKEN_RAIL: 0.3}
_UNUSUAL = 0.015  # The odds of a size beyond the usual ones, on each side.
_DOWNPOUR = 0.06  # The same for healthy ballast that is wetter than usual.

# The number of cells over the usual sizes, and the logarithm of the widest cell below them and
# above them. Cells are wide where the size hardly moves the voltages.
_CUTS = {
    "F1 F12": (12, 0.25, 0.25),
    "F11": (4, 0.25, 0.9),
    "F2 F3": (6, 0.6, 0.3),
    "F4 F19": (5, 1.4, 1),
    "F5 F20": (2, 3, 1),
    "F6 F7 F17 F18": (10, 0.6, 0.8),
    "F8 F9 F10 F14 F15 F16": (10, 0.6, 2.4),
    CAPACITOR: (3, 1, 1),
    f"{TRAIN} {POOR_SHUNT} {BROKEN_RAIL}": (3, 1.2, 1.2),
}
_CUT_OF = {label: cut for labels, cut in _CUTS.items() for label in labels.split()}
_SHARING = 3  # So many neighbouring sizes take their slopes from one knot.
# For each of a cell's seven points, whether it takes the middle, low or high of each axis.
_SEVEN = np.array([[0, 1, 2, 0, 0, 0, 0], [0, 0, 0, 1, 2, 0, 0], [0, 0, 0, 0, 0, 1, 2]])


class _Axis(NamedTuple):
    """Its `points`; the indices of each cell's middle, low and high one as rows; and its odds."""

    points: Array
    cells: Array
    odds: Array

    @property
    def middles(self) -> Array:
        return self.points[self.cells[0]]

    def knots(self, step: int) -> Array:
        """The middle of the central cell in each block of `step` cells."""
        n = len(self.odds)
        return self.middles[np.minimum(np.arange(0, n, step) + step // 2, n - 1)]


def _between(points: Array, odds: Array) -> _Axis:
    """Cells whose edges and middles take turns in `points`."""
    return _Axis(points, 2 * np.arange(len(odds)) + np.array([[1], [0], [2]]), odds)


def _at(points: Array) -> _Axis:
    """Cells without any width, all as likely."""
    n = len(points)
    return _Axis(points, np.tile(np.arange(n), (3, 1)), np.full(n, 1 / n))


@cache
def _sizes(label: str, n_cells: int, *widest: float) -> _Axis:
    state = STATES[label]
    edges, odds = [np.linspace(0, 1, n_cells + 1)], [np.full(n_cells, 1 / n_cells)]
    for side in 0, 1:
        if span := abs(math.log(state.possible[side] / state.usual[side])):
            n = math.ceil(span / widest[side])
            beyond = np.linspace(side, state.place(state.possible[side]), n + 1)[1:]
            edges.insert(len(edges) * side, beyond if side else beyond[::-1])
            unusual = _DOWNPOUR if label == HEALTHY and not side else _UNUSUAL
            odds.insert(len(odds) * side, np.full(n, unusual / n))
    return _between(state.size(_halved(np.concatenate(edges))), np.concatenate(odds))


def _halved(edges: Array) -> Array:
    """`edges` with the middles between them."""
    return np.interp(np.arange(2 * len(edges) - 1) / 2, range(len(edges)), edges)


# The ballasts under a fault. Cells are widest where it is dry, and so moves the voltages least.
_EDGES = np.log([1.2, 2, 3.2, 5.5, 10, 21])
WEATHERS = _between(
    np.exp(_halved(_EDGES)), np.append(_DOWNPOUR, np.diff(_EDGES[1:]) / math.log(10))
)
_WET_OR_DRY = _between(np.array([1.9, 2.6, 4, 8, 40]), np.array([0.3, 0.7]))
_NONE = _at(np.zeros(1))
OF_BALLAST = [label for label, state in STATES.items() if state.part == "ballast"]
_OF_PARTS = [label for label in STATES if label not in (*OF_BALLAST, *PLACED)]


class Grid(NamedTuple):
    """States one after another along one axis, and `places` along the next.

    Each part that they change has a label, and `sizes` that are `absent` in the others' rows.
    The places are shares of the main track, from the receiving end.
    """

    sizes: dict[str, Array]
    places: Array

    @property
    def size(self) -> int:
        """The number of points."""
        return len(next(iter(self.sizes.values()))) * len(self.places)

    def of(self, parts: Parts) -> Parts:
        """`parts` at every point, on the last two axes."""
        at_km = self.places * parts["main_km"]
        for label, sizes in self.sizes.items():
            parts = in_state(parts, label, sizes, at_km)
        return parts


def _grid(sizes: dict[str, Array], places: Array) -> Grid:
    columns: dict[str, tuple[str, Array]] = {}
    start, shape = 0, (sum(map(len, sizes.values())), 1)
    for label, own in sizes.items():
        state = STATES[label]
        _, column = columns.setdefault(state.part, (label, np.full(shape, state.absent)))
        column[start : (start := start + len(own)), 0] = own
    return Grid(dict(columns.values()), places)


class Sheet(NamedTuple):
    """States that are solved together: at `points` on each of the `ballasts`, and at `knots`.

    The knots are where the slopes by the unknown parts are taken.
    """

    points: Grid
    ballasts: Array
    knots: Grid


class Cells(NamedTuple):
    """The cells of any section with so many capacitors.

    Attributes
    ----------
    of, places
        The cells of each label, by ballast, then size, then place; and those places, as shares of
        the main track from the receiving end.
    seven
        Each cell's middle and six edges among the points of all sheets, shape ``(7, n_cells)``.
    knot
        The knot whose slopes each cell uses.
    traits
        As rows: the logarithm of the size, and the ballast's conductance.
    """

    sheets: list[Sheet]
    of: dict[str, slice]
    places: dict[str, Array]
    seven: Array
    knot: Array
    traits: Array
    ballast: Array
    log_odds: Array


@lru_cache(maxsize=41)
def cells_for(n_capacitors: int) -> Cells:
    """The cells of every state that a section with `n_capacitors` can be in."""
    n = max(2 * n_capacitors, 12)
    cells = _of_the_ends()
    if n_capacitors:
        places = _at((np.arange(n_capacitors) + 0.5) / n_capacitors)
        cells = _with_sheet(cells, PLACED[:1], WEATHERS, places)
    places = _between(np.linspace(0, 1, 2 * n + 1), np.full(n, 1 / n))
    return _with_sheet(cells, PLACED[1:], _WET_OR_DRY, places, step=2)


@cache
def _of_the_ends() -> Cells:
    none = Cells(
        [], {}, {}, np.empty((7, 0), int), np.empty(0, int), np.empty((2, 0)), *np.empty((2, 0))
    )
    return _with_sheet(_with_sheet(none, OF_BALLAST, _NONE, _NONE), _OF_PARTS, WEATHERS, _NONE)


def _with_sheet(
    cells: Cells,
    labels: Sequence[str],
    ballasts: _Axis,
    places: _Axis,
    step: int = 1,
) -> Cells:
    """`cells` and those of more states. Each `step` places share their knots."""
    axes = {label: _sizes(label, *_CUT_OF[label]) for label in labels}
    sheet = Sheet(
        _grid({label: axis.points for label, axis in axes.items()}, places.points),
        ballasts.points[:, None, None],
        _grid({label: axis.knots(_SHARING) for label, axis in axes.items()}, places.knots(step)),
    )
    first_point = sum(len(one.ballasts) * one.points.size for one in cells.sheets)
    first_knot = sum(one.knots.size for one in cells.sheets)
    of, columns, n_cells = dict(cells.of), [cells[3:]], len(cells.knot)
    for label, sizes in axes.items():
        shape = len(ballasts.odds), len(sizes.odds), len(places.odds)
        weather, row, place = np.indices(shape).reshape(3, -1)
        seven = (
            (first_point + sheet.points.size * ballasts.cells[_SEVEN[2], :, None, None])
            + len(places.points) * sizes.cells[_SEVEN[0], None, :, None]
            + places.cells[_SEVEN[1], None, None]
        )
        knot = first_knot + row // _SHARING * len(sheet.knots.places) + place // step
        size = sizes.middles[row]
        ballast = size if ballasts is _NONE else ballasts.middles[weather]
        traits = np.array([np.log(size), 1 / ballast])
        odds = _ODDS.get(label, 1.0) * ballasts.odds[weather] * sizes.odds[row] * places.odds[place]
        columns.append((seven.reshape(7, -1), knot, traits, ballast, np.log(odds)))
        of[label] = slice(n_cells, n_cells := n_cells + len(row))
        first_point, first_knot = first_point + len(sizes.points) * len(places.points), knot[-1] + 1
    joined = (np.concatenate(column, axis=-1) for column in zip(*columns, strict=True))
    middles = cells.places | dict.fromkeys(labels, places.middles)
    return Cells([*cells.sheets, sheet], of, middles, *joined)
