"""What to do about each defect."""

from lineside.message import Message

_ADVICE = {
    "discharge": Message(
        "Keep clear of it. Have the discharge located with an ultrasound or TEV detector, and "
        "the insulation inspected once it is isolated."
    ),
    "mechanical": Message("Have its fans, pumps and fittings inspected."),
    "loose_core": Message(
        "Have the core's clamping and the tank's fittings checked, and the oil tested for gases."
    ),
    "dc_bias": Message("Measure the direct current in the neutral, and look for its source."),
    "overload": Message("Check the load and the oil temperature against the rating."),
    "line_damage": Message("Have the conductor inspected closely, and repaired."),
    "bird_nest": Message("Have the nest removed under safe working rules, and fit a deterrent."),
}


def advice_for(label: str) -> Message:
    """What to do about a fault called `label`, which may be one of the user's own."""
    return _ADVICE.get(label.casefold(), Message("Have it inspected."))
