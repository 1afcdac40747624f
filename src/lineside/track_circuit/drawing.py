"""A drawing of the section, from the transmitter on the left to the receiver on the right."""

from collections.abc import Mapping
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
    changes: Mapping[str, float],
) -> Schematic:
    """The section with its suspect parts toned.

    Parameters
    ----------
    tones, places_m
        The states to mark, and for those along the track their distance from the receiving end.
    changes
        Each measured voltage over its healthy value, less one.
    """
    marked = dict(tones)
    if CAPACITOR in marked:
        marked[f"C{section.capacitor_at(places_m[CAPACITOR])}"] = marked[CAPACITOR]
    parts = list(_toned(section, tuple(marked.items())))
    parts += [
        Part("circle", _along(section, places_m[label]), _RAILS[1], 2, 2, tone=tone)
        for label, tone in tones.items()
        if label in PLACED[1:]
    ]
    parts += [
        Part("line", *_POINTS[name], 0, 0, f"{name} {round(change, 2) + 0:+.0%}")
        for name, change in changes.items()
        if name in _POINTS
    ]
    return Schematic("section", _TITLE, tuple(parts))


def _along(section: Section, metres: float) -> float:
    return _RIGHT - (_RIGHT - _LEFT) * metres / section.main_m


@lru_cache(maxsize=1024)
def _toned(section: Section, marks: tuple[tuple[str, Tone], ...]) -> tuple[Part, ...]:
    return tuple(
        next((replace(part, tone=tone) for name, tone in marks if name in names), part)
        for part, names in _layout(section)
    )


@lru_cache(maxsize=16)
def _layout(section: Section) -> list[tuple[Part, list[str]]]:
    """Every part, with the states or the capacitor's name that would mark it."""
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
    width = min(3, 44 / max(section.capacitors, 1))
    for number in range(1, section.capacitors + 1):
        x = 50 + 0.93 * (_along(section, section.capacitor_m(number)) - 50)
        parts.append((Part("box", x, middle, width, 5, f"C{number}"), f"C{number}"))
    return [(part, names.split()) for part, names in parts]
