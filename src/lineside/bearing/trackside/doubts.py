"""When neither an alarm nor an all-clear can be trusted, and the verdict is ``unknown``."""

from lineside.bearing.advice import low_rate, weak_lines
from lineside.bearing.trackside.alarm import Reading
from lineside.bearing.trackside.cells import LOWEST_USUAL_RATE
from lineside.bearing.trackside.hearing import Hearing
from lineside.finding import Assessment
from lineside.message import Message

ODD = ("irregular_impacts", "only_tones", "louder_than_train")
# Healthy bearings have real rhythms at their parts' rates, up to about this level.
_HEALTHY_DB = -18.0
# Below where bearings ring, shafts and the mains make louder ones.
_RUMBLE_HZ = 2400.0
_RUMBLE_DB = -12.0
# A few tones that beat, as a motor's do, hold most of their band's power and raise it to less than
# this many times its mean. Blows spread over many tones, or stand higher.
_TONAL = 0.55
_SHALLOW = 2.6
# In nats from the alarm. A louder axle's blows cannot be struck out cleanly: a fault between them
# can fall to the lower figure, and what is left of them can reach the upper.
_BESIDE_LOUDER = -1.5, 3.0
# The share of any band that the blows of a source at rest may hide.
_MOST_HIDDEN = 0.75


def doubt_about(
    assessment: Assessment,
    hearing: Hearing,
    reading: Reading,
    margin: float,
    *,
    knocking: bool,
    disputed: bool,
) -> Assessment | None:
    """What to say in place of an `assessment` by rhythms alone, if it is in doubt.

    Parameters
    ----------
    reading, margin
        The rhythm that it rests on, and by how much that clears the alarm.
    knocking
        Whether the bearing's knocks stand out from those of its train and its site.
    disputed
        Whether blows that could raise the alarm were put down to another axle, but may be its own.
    """
    low, high = _BESIDE_LOUDER
    disputed &= assessment.verdict == "no_fault"
    if disputed or (hearing.louder and low < margin < high):
        number = min(hearing.louder, key=lambda number: abs(number - hearing.number))
        return _unknown(
            "beside_louder_axle",
            Message("Its impacts cannot be told from those of axle {number}.", number=number),
            Message("Inspect it along with that axle, or judge it again after that one's repair."),
        )
    if hearing.fixed and margin < high and (margin > low or hearing.fixed.hidden > _MOST_HIDDEN):
        summary = Message(
            "Impacts at {rate:.1f} Hz from a source at rest, such as a fan, could hide a fault.",
            rate=hearing.fixed.rate_hz,
        )
        return _unknown("fixed_source", summary, Message("Find that source, and silence it."))
    if assessment.reason == "fault_lines" and _could_be_healthy(reading):
        return _unknown(
            "weak_fault_lines",
            weak_lines(str(assessment.label), reading.rate_hz),
            Message("Compare it with its next passes."),
        )
    return _odd(hearing, knocking) if assessment.verdict == "no_fault" else None


def _could_be_healthy(reading: Reading) -> bool:
    least_db = _RUMBLE_DB if sum(reading.band_hz) / 2 < _RUMBLE_HZ else _HEALTHY_DB
    hum = reading.peak < _SHALLOW and reading.tonality > _TONAL
    return hum or reading.level_db < least_db


def _odd(hearing: Hearing, knocking: bool) -> Assessment | None:
    """The doubt about a sound that has no rhythm, but need not be a healthy bearing's."""
    listen = Message("Listen to it. If it sounds so on its next pass too, inspect the wheelset.")
    if knocking:
        summary = Message("It knocks or rattles in no clear rhythm, as a cage or a roller may.")
        return _unknown("irregular_impacts", summary, listen)
    if pitch := hearing.oddities.tone_hz:
        summary = Message("A tone of {pitch:.0f} Hz drowns the rest of its sound.", pitch=pitch)
        return _unknown("only_tones", summary, listen)
    if level := hearing.oddities.roar_db:
        summary = Message("It is {level:.0f} dB louder than the rest of its train.", level=level)
        return _unknown("louder_than_train", summary, listen)
    if hearing.sample_rate < LOWEST_USUAL_RATE:
        advice = Message("Record at 16 kHz or more.")
        return _unknown("sample_rate_too_low", low_rate(hearing.sample_rate), advice)
    return None


def _unknown(reason: str, summary: Message, advice: Message) -> Assessment:
    return Assessment(verdict="unknown", reason=reason, summary=summary, advice=advice)
