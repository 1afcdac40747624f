"""The states in words, and what to do about each."""

from functools import cache

from lineside.message import Message

_SENDING, _RECEIVING = Message("sending"), Message("receiving")


def _end(labels: str, end: Message) -> dict[str, tuple[Message, Message]]:
    """The seven states that each end has, in the order of the sending end's labels."""
    words = [
        (
            Message("low capacitance in the {end} cable network", end=end),
            Message("Measure the capacitors of the {end} cable network, indoors.", end=end),
        ),
        (
            Message("low inductance in the {end} cable network", end=end),
            Message("Measure the inductors of the {end} cable network, indoors.", end=end),
        ),
        (
            Message("high resistance in the {end} SPT cable", end=end),
            Message("Measure the loop resistance of the {end} cable and its joints.", end=end),
        ),
        (
            Message("fault in the {end} matching transformer", end=end),
            Message(
                "Measure the voltage on both sides of the {end} matching transformer, and across "
                "its connections.",
                end=end,
            ),
        ),
        (
            Message("fault in the section's own tuning unit (TU1) at the {end} end", end=end),
            Message("Measure the impedance of TU1 at the {end} end, with its leads.", end=end),
        ),
        (
            Message("fault in the air-core coil (SVA) at the {end} end", end=end),
            Message("Measure the impedance of the SVA at the {end} end, with its leads.", end=end),
        ),
        (
            Message("fault in the neighbour's tuning unit (TU2) at the {end} end", end=end),
            Message(
                "Measure this section's carrier across TU2 at the {end} end, which should nearly "
                "short it.",
                end=end,
            ),
        ),
    ]
    return dict(zip(labels.split(), words, strict=True))


_TRANSMITTER = Message("Check the transmitter's level wiring and supply, or exchange it.")
_WORDS = {
    "F1": (Message("normal"), Message("No action is needed.")),
    "F2": (Message("high sending voltage"), _TRANSMITTER),
    "F3": (Message("low sending voltage"), _TRANSMITTER),
    "F11": (
        Message("high ballast resistance"),
        Message("Test with the standard shunt that a train is still detected on ballast this dry."),
    ),
    "F12": (
        Message("low ballast resistance"),
        Message("Look for standing water, fouled ballast and failed rail pads."),
    ),
    "F13": (
        Message("failed compensation capacitor"),
        Message("Measure the compensation capacitors and their leads, the likeliest first."),
    ),
    **_end("F4 F5 F6 F7 F8 F9 F10", _SENDING),
    **_end("F19 F20 F18 F17 F14 F15 F16", _RECEIVING),
    "shunt": (
        Message("rails shorted, by a train or otherwise"),
        Message("Check whether a train was there. If none was, look for what shorts the rails."),
    ),
    "poor_shunt": (
        Message("poor shunting"),
        Message(
            "Do not rely on this section to detect trains until a shunt test passes. Look for rust "
            "or dirt on the railhead, and check the receive level."
        ),
    ),
    "broken_rail": (
        Message("broken rail"),
        Message("Protect the line as your rules require, and inspect both rails and their bonds."),
    ),
}

NAMES = {label: name for label, (name, _) in _WORDS.items()}
ADVICE = {label: advice for label, (_, advice) in _WORDS.items()}


@cache
def titled(label: str) -> Message:
    """A state in words, after its number if it has one."""
    if label.startswith("F"):
        return Message("{code}, {state}", code=label, state=NAMES[label])
    return NAMES[label]
