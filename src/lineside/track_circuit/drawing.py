"""A drawing of the section, from the transmitter on the left to the receiver on the right."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from lineside.evidence import Part, Schematic, Tone
from lineside.message import Message
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import CAPACITOR, PLACED

_LEFT, _RIGHT, _RAILS = 22.0, 78.0, (20.0, 25.0)
# Each end's equipment from the rails inwards: its name, and its states at the two ends.
_CHAIN = (
    ("matching", "F7", "F17"),
    ("SPT cable", "F6", "F18"),
    ("network", "F4 F5", "F19 F20"),
)
_ZONE = (("TU1", "F8", "F14"), ("SVA", "F9", "F15"), ("TU2", "F10", "F16"))
_POINTS = {
    "M1": (41, 3.2),
    "M2": (_LEFT + 5, 13.6),
    "M3": (_LEFT, 27),
    "M4": (_RIGHT, 27),
    "M5": (_RIGHT - 5, 13.6),
    "M6": (59, 3.2),
}
_TITLE = Message("The section, with the suspect parts and each voltage's change from healthy")


def draw_section(
    section: Section,
    tones: Mapping[str, Tone],
    places_m: Mapping[str, float],
    changes: Sequence[float],
) -> Schematic:
    """The section with its suspect parts toned.

    Parameters
    ----------
    tones, places_m
        The states to mark, and for those along the track their distance from the receiving end.
    changes
        How far M1 to M6 are from healthy, in whole per cent; NaN if one was not measured.
    """
    marked = dict(tones)
    if CAPACITOR in marked:
        marked[f"C{section.capacitor_at(places_m[CAPACITOR])}"] = marked[CAPACITOR]
    spots = [
        Part("circle", _along(places_m[label] / section.main_m), _RAILS[1], 2, 2, tone=tone)
        for label, tone in tones.items()
        if label in PLACED[1:]
    ]
    notes = [_note(*own) for own in zip(_POINTS, changes, strict=False) if math.isfinite(own[1])]
    parts = _toned(section.capacitors, tuple(marked.items()))
    return Schematic("section", _TITLE, (*parts, *spots, *notes))


def _along(share: float) -> float:
    return _RIGHT - (_RIGHT - _LEFT) * share


@lru_cache(maxsize=1024)
def _note(name: str, percent: float) -> Part:
    return Part("line", *_POINTS[name], 0, 0, f"{name} {int(percent):+d}%")


@lru_cache(maxsize=1024)
def _toned(n_capacitors: int, marks: tuple[tuple[str, Tone], ...]) -> list[Part]:
    plain, marked_by = _layout(n_capacitors)
    parts = list(plain)
    for name, tone in reversed(marks):
        if name in marked_by:
            parts[marked_by[name]] = replace(plain[marked_by[name]], tone=tone)
    return parts


@lru_cache(maxsize=16)
def _layout(n_capacitors: int) -> tuple[list[Part], dict[str, int]]:
    """Every part, and which of them each state or capacitor's name would mark."""
    middle = sum(_RAILS) / 2
    parts = [(Part("line", 50, y, 96, 0), "") for y in _RAILS]
    parts.append((Part("box", 50, 18, 50, 2, "ballast"), "F11 F12"))
    for side, x, outwards in (0, _LEFT, -1), (1, _RIGHT, 1):
        for step, (name, *labels) in enumerate(_ZONE):
            parts.append((Part("box", x + 8 * step * outwards, middle, 4, 5, name), labels[side]))
        for step, (name, *labels) in enumerate(_CHAIN):
            parts.append((Part("line", x, 18.8 - 5.2 * step, 0, 2.4), ""))
            parts.append(
                (Part("box", x, 16.2 - 5.2 * step, 5.6 + 2 * bool(step), 2.8, name), labels[side])
            )
        parts.append((Part("line", x - 7.9 * outwards, 5.8, 8.2, 0), ""))
        name, states = ("receiver", "") if side else ("transmitter", "F2 F3")
        parts.append((Part("box", x - 19 * outwards, 5.8, 14, 2.8, name), states))
    width = min(3, 44 / max(n_capacitors, 1))
    for number in range(1, n_capacitors + 1):
        x = 50 + 0.93 * (_along((number - 0.5) / n_capacitors) - 50)
        parts.append((Part("box", x, middle, width, 5, f"C{number}"), f"C{number}"))
    marked_by = {name: index for index, (_, names) in enumerate(parts) for name in names.split()}
    return [part for part, _ in parts], marked_by
