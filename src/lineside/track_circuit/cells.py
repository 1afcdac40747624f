"""Each state cut into cells of size, position and ballast, and where to solve the circuit.

The circuit is solved at the middle of each cell, and at its two edges along each axis. Neighbours
share their edges, and states that need the same ballasts are solved together.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.states import (
    BROKEN_RAIL,
    CAPACITOR,
    HEALTHY,
    PLACED,
    POOR_SHUNT,
    STATES,
    TRAIN,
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
    CAPACITOR: (4, 0.5, 1),
    f"{TRAIN} {POOR_SHUNT} {BROKEN_RAIL}": (3, 1.2, 1.2),
}
_CUT_OF = {label: cut for labels, cut in _CUTS.items() for label in labels.split()}
# For each of a cell's seven points, whether it takes the middle, low or high of each axis.
_SEVEN = np.array([[0, 1, 2, 0, 0, 0, 0], [0, 0, 0, 1, 2, 0, 0], [0, 0, 0, 0, 0, 1, 2]])

# A label, with sizes and positions as shares of the main track.
Points = tuple[str, Array, Array]


class _Axis(NamedTuple):
    """Its `points`; the indices of each cell's middle, low and high one as rows; and its odds."""

    points: Array
    cells: Array
    odds: Array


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
    places = np.concatenate(edges)
    places = np.interp(np.arange(2 * len(places) - 1) / 2, range(len(places)), places)
    return _between(state.size(places), np.concatenate(odds))


_WEATHER = _sizes(HEALTHY, 4, 1, 1)
_WET_OR_DRY = _between(np.array([1.9, 2.6, 4, 8, 40]), np.array([0.3, 0.7]))
_NONE = _at(np.zeros(1))
OF_BALLAST = [label for label, state in STATES.items() if state.part == "ballast"]
_OF_PARTS = [label for label in STATES if label not in (*OF_BALLAST, *PLACED)]
_SHEETS = (
    (OF_BALLAST, _NONE),
    (_OF_PARTS, _WEATHER),
    (PLACED[:1], _WEATHER),
    (PLACED[1:], _WET_OR_DRY),
)


class _Rows(NamedTuple):
    """One state's cells of size and position, whatever the ballast. See `Cells`."""

    points: Points
    seven: Array
    odds: Array
    knots: Points
    knot: Array
    places: Array


@lru_cache(maxsize=256)
def _rows(label: str, n_places: int) -> _Rows:
    sizes, places, steps = _sizes(label, *_CUT_OF[label]), _NONE, (2, 1)
    if label == CAPACITOR:
        places = _at((np.arange(n_places) + 0.5) / n_places)
    elif label in PLACED:
        n = max(2 * n_places, 12)
        places, steps = _between(np.linspace(0, 1, 2 * n + 1), np.full(n, 1 / n)), (3, 2)
    seven = sizes.cells[_SEVEN[0], :, None] * len(places.points) + places.cells[_SEVEN[1], None]
    used, seven = np.unique(seven.ravel(), return_inverse=True)
    size, place = np.divmod(used, len(places.points))
    seven, size, place = seven.reshape(7, -1), sizes.points[size], places.points[place]
    # Each block of a few cells takes its slopes from the one in its middle.
    near_size, near_place = (
        np.minimum(np.arange(len(axis.odds)) // step * step + step // 2, len(axis.odds) - 1)
        for axis, step in zip((sizes, places), steps, strict=True)
    )
    near = seven[0, near_size[:, None] * len(near_place) + near_place]
    knots, knot = np.unique(near.ravel(), return_inverse=True)
    odds = _ODDS.get(label, 1.0) * np.outer(sizes.odds, places.odds).ravel()
    at_knots, middles = (label, size[knots], place[knots]), places.points[places.cells[0]]
    return _Rows((label, size, place), seven, odds, at_knots, knot, middles)


class Sheet(NamedTuple):
    """States that are solved together: at `points` on each of the `ballasts`, and at `knots`.

    The knots are where the slopes by the unknown parts are taken.
    """

    points: list[Points]
    ballasts: Array
    knots: list[Points]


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
        As rows: 1, the logarithm of the size, and the ballast's conductance.
    """

    sheets: list[Sheet]
    of: dict[str, slice]
    places: dict[str, Array]
    seven: Array
    knot: Array
    traits: Array
    ballast: Array
    log_odds: Array


@lru_cache(maxsize=16)
def cells_for(n_capacitors: int) -> Cells:
    """The cells of every state that a section with `n_capacitors` can be in."""
    sheets, of, places, columns = [], {}, {}, []
    n_points = n_knots = n_cells = 0
    for labels, ballasts in _SHEETS:
        if CAPACITOR in labels and not n_capacitors:
            continue
        states = [_rows(label, n_capacitors * (label in PLACED)) for label in labels]
        width, start = sum(len(rows.points[1]) for rows in states), n_points
        for label, rows in zip(labels, states, strict=True):
            seven = start + width * ballasts.cells[_SEVEN[2], :, None] + rows.seven[:, None]
            weather, row = np.divmod(np.arange(seven[0].size), len(rows.odds))
            size = rows.points[1][rows.seven[0, row]]
            ballast = size if ballasts is _NONE else ballasts.points[ballasts.cells[0, weather]]
            traits = np.array([np.ones(len(row)), np.log(size), 1 / ballast])
            log_odds = np.log(ballasts.odds[weather] * rows.odds[row])
            knot = n_knots + rows.knot[row]
            columns.append((seven.reshape(7, -1), knot, traits, ballast, log_odds))
            of[label], places[label] = slice(n_cells, n_cells + len(row)), rows.places
            n_cells, n_knots = n_cells + len(row), n_knots + len(rows.knots[1])
            start += len(rows.points[1])
        points, knots = [rows.points for rows in states], [rows.knots for rows in states]
        sheets.append(Sheet(points, ballasts.points, knots))
        n_points += width * len(ballasts.points)
    joined = (np.concatenate(column, axis=-1) for column in zip(*columns, strict=True))
    return Cells(sheets, of, places, *joined)
