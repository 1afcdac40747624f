"""The evidence of a track-circuit finding."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lineside.evidence import Curves, Evidence, Mark, Measurement, Series
from lineside.message import Message
from lineside.track_circuit.atlas import Estimate
from lineside.track_circuit.channels import CHANNELS
from lineside.track_circuit.episodes import Episode
from lineside.track_circuit.fsk import CODES, Signal, agreed
from lineside.track_circuit.section import CLEAR_V, SHUNTED_V, Section
from lineside.track_circuit.states import CAPACITOR, STATES

# Each channel's unit, and the names and titles of its measured and its expected value.
_PAIRS = [
    (
        channel.unit,
        (name, Message("{name}, {channel}: measured", name=name, channel=channel.title)),
        (f"{name}_expected", Message("{name}: expected if healthy", name=name)),
    )
    for name, channel in CHANNELS.items()
]
_RECEIVER = Message("Voltage after the attenuator")
_MARGIN = Message("Margin to the 240 mV limit")
_BALLAST = Message("Estimated ballast resistance")
_SIZES = {
    "factor": (Message("Estimated value of the part, over its healthy value"), ""),
    "ohm": (Message("Estimated resistance of the fault"), "Ω"),
    "loss": (Message("Estimated share of its capacitance that is lost"), ""),
}


def voltages(measured: Sequence[float], expected: Sequence[float]) -> Iterator[Evidence]:
    """Each measured channel beside its healthy value."""
    for (unit, first, second), own, healthy in zip(_PAIRS, measured, expected, strict=True):
        if not math.isnan(own):
            yield Measurement(*first, own, unit)
            yield Measurement(*second, healthy, unit)


def margin(receiver_v: float, under_train: bool) -> Iterator[Evidence]:
    """The receiver's voltage, and its distance from the limit that applies."""
    yield Measurement("receiver_mv", _RECEIVER, 1e3 * receiver_v, "mV")
    if under_train:
        title = Message("Margin to the 140 mV limit under a train")
        yield Measurement("shunt_margin_mv", title, 1e3 * (SHUNTED_V - receiver_v), "mV")
    else:
        yield Measurement("margin_mv", _MARGIN, 1e3 * (receiver_v - CLEAR_V), "mV")


def estimates(section: Section, label: str, estimate: Estimate) -> Iterator[Evidence]:
    """How large the fault is, where it is, and the ballast."""
    yield Measurement("ballast_ohm_km", _BALLAST, estimate.ballast, "Ω·km")
    if STATES[label].measure in _SIZES:
        title, unit = _SIZES[STATES[label].measure]
        yield Measurement("fault_size", title, estimate.size, unit)
    if not estimate.places:
        return
    metres, probability = estimate.places[0]
    yield Measurement("position_m", Message("Distance from the receiving end"), metres, "m")
    if label == CAPACITOR:
        title = Message("Likeliest capacitor, counted from the receiving end")
        yield Measurement("capacitor", title, section.capacitor_at(metres))
        title = Message("Probability that it is this capacitor")
        yield Measurement("capacitor_probability", title, probability)


def course(episode: Episode) -> Iterator[Evidence]:
    """How long an episode lasted, and what the receiver saw."""
    seconds = (episode.until - episode.start).total_seconds()
    yield Measurement("duration_s", Message("Length of the episode"), seconds, "s")
    yield Measurement("readings", Message("Readings in it"), len(episode.readings))
    yield Measurement("trains", Message("Trains that passed and shunted well"), episode.trains)
    if drift := episode.drift:
        title = Message("Fall of the receiver's voltage")
        yield Measurement("drift_mv_per_day", title, 1e3 * drift.volts_per_day, "mV/day")
        title = Message("Time until it reaches 240 mV")
        yield Measurement("days_to_limit", title, drift.days_left, "days")
    known = np.isfinite(episode.volts)
    if known.sum() < 2:
        return
    minutes, limit = episode.minutes[known], SHUNTED_V if episode.passage else CLEAR_V
    yield Curves(
        "course",
        Message("The voltage after the attenuator"),
        Message("Minutes from the episode's start"),
        Message("mV"),
        (
            Series(minutes, 1e3 * episode.volts[known], Message("measured")),
            Series(minutes[[0, -1]], np.full(2, 1e3 * limit), Message("limit")),
        ),
        (Mark(Message("this episode"), (0, seconds / 60), span=True),),
    )


def decoded(channels: Sequence[str], signals: Sequence[Signal]) -> Iterator[Evidence]:
    """The recording's carrier and code, and then each channel's."""
    carrier, low = agreed(signals)
    yield Measurement("carrier_hz", Message("Carrier"), carrier, "Hz")
    title = Message("Low frequency {code}", code=CODES.get(low or 0, ""))
    yield Measurement("low_frequency_hz", title, low, "Hz")
    for name, signal in zip(channels, signals, strict=True):
        unit = CHANNELS[name].unit if name in CHANNELS else ""
        yield Measurement(f"{name}_rms", Message("{name}: RMS", name=name), signal.rms, unit)
        title = Message("{name}: carrier", name=name)
        yield Measurement(f"{name}_carrier_hz", title, signal.carrier_hz, "Hz")
        title = Message("{name}: low frequency", name=name)
        yield Measurement(f"{name}_low_frequency_hz", title, signal.low_hz, "Hz")
