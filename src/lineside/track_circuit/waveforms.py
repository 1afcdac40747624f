"""From a recording of a section's channels to a reading of their RMS values."""

from pathlib import Path

import numpy as np

from lineside.errors import InputError
from lineside.io.recordings import read_recording
from lineside.message import Message
from lineside.recording import Array, Recording
from lineside.track_circuit.channels import INDEX, NAMES, RECEIVING, SIX, UNITS, Naming
from lineside.track_circuit.clipping import is_clipped
from lineside.track_circuit.fsk import Signal, agreed, decode, lowest_rate
from lineside.track_circuit.options import TrackCircuitOptions
from lineside.track_circuit.reading import Reading
from lineside.track_circuit.section import NOMINAL_CARRIERS_HZ, Section

_SHORTEST_S, _LONGEST_S = 0.1, 600
_STEADY = 0.7


def read_waveforms(
    data: Path | Recording, options: TrackCircuitOptions, naming: Naming, section: Section | None
) -> tuple[Reading, list[Message]]:
    """Decode each channel second by second. The reading is the middle one of those seconds.

    If the receiving end's voltage dips, the reading is the lowest second instead.
    """
    raw = read_recording(data, sample_rate=options.sample_rate)
    hz = section.carrier_hz if section else None
    rate = _checked_rate(raw, hz)
    names, scales = _channels(raw, options, naming)
    samples, warnings = raw.samples * scales[:, None], list(raw.warnings)
    blocks = np.array_split(samples, max(int(raw.n_samples / rate), 1), axis=1)
    heard = [[decode(channel, rate, hz) for channel in block] for block in blocks]
    levels = np.array([[signal.rms for signal in second] for second in heard])
    rms = np.median(levels, axis=0)
    far = next((names.index(name) for name in RECEIVING if name in names), 0)
    if levels[:, far].min() < _STEADY * levels[:, far].max():
        rms = levels[second := int(levels[:, far].argmin())]
        warnings.append(Message("The level varies, and second {n} is judged.", n=second + 1))
    signals = [
        Signal(float(level), *agreed(own))
        for level, own in zip(rms, zip(*heard, strict=True), strict=True)
    ]
    values = np.full(len(NAMES), np.nan)
    for name, level in zip(names, rms, strict=True):
        if name in INDEX:
            values[INDEX[name]] = level
    waveform = Recording(samples, rate, names, source=raw.source, simulated=raw.simulated)
    clipped = [
        name
        for number, name in enumerate(names)
        if name in INDEX
        and any(
            is_clipped(block[number], rate, second[number])
            for block, second in zip(blocks, heard, strict=True)
        )
    ]
    doubt = _doubt(raw, values, clipped, scaled=bool(options.full_scale_v or any(raw.units)))
    return Reading(values, section, None, waveform, tuple(signals), doubt), warnings


def _checked_rate(recording: Recording, carrier_hz: float | None) -> float:
    rate, needed = recording.sample_rate, lowest_rate(carrier_hz or NOMINAL_CARRIERS_HZ[-1])
    if rate is None:
        message = Message("The file does not state its sample rate. Give it with --sample-rate.")
        raise InputError("no_sample_rate", message)
    if rate < needed:
        message = Message(
            "At {rate:g} Hz the carrier is aliased. Record at {needed:g} Hz or more.",
            rate=rate,
            needed=needed,
        )
        raise InputError("sample_rate_too_low", message)
    seconds = recording.n_samples / rate
    if not 0.99 * _SHORTEST_S <= seconds <= _LONGEST_S:
        message = Message(
            "The recording lasts {seconds:.3g} s. Record from 0.1 to 600 s; one second is enough.",
            seconds=seconds,
        )
        raise InputError("too_short" if seconds < 1 else "too_large", message)
    if not np.isfinite(recording.samples).all():
        message = Message("Some samples are missing or out of range. Record it again.")
        raise InputError("non_finite", message)
    return rate


def _channels(
    recording: Recording, options: TrackCircuitOptions, naming: Naming
) -> tuple[list[str], Array]:
    """Each channel's name, as in `NAMES` where it is known, and its factor to volts."""
    n = len(recording.channels)
    given = options.channels.split(",") if options.channels else recording.channels
    columns = [naming.column(name.strip(), {}) for name in given]
    if options.channels and (len(given) != n or not any(columns)):
        message = Message(
            "--channels must give the recording's {count} channels, each as one of {names}, or "
            "as - to pass it over.",
            count=n,
            names=", ".join(NAMES),
        )
        raise InputError("bad_option", message)
    if not any(columns) and n == len(SIX):
        columns = [naming.column(name, {}) for name in SIX]
    names = [c.channel if c else own for c, own in zip(columns, recording.channels, strict=True)]
    full_scale = np.array((options.full_scale_v or "1").split(","), float)
    if len(full_scale) not in (1, n) or not full_scale.all() or len(set(names)) < n:
        message = Message(
            "The recording has {count} channels. Name each only once, and give --full-scale-v one "
            "positive number, or one for each.",
            count=n,
        )
        raise InputError("bad_option", message)
    scales = [
        UNITS.get(unit.lower(), column.scale if column else 1.0)
        for unit, column in zip(recording.units, columns, strict=True)
    ]
    return names, full_scale * scales


def _doubt(raw: Recording, values: Array, clipped: list[str], scaled: bool) -> InputError | None:
    """Why a recording that could be decoded gives no voltages to judge."""
    if np.isnan(values).all():
        message = Message("Say where each channel was measured, as in --channels M1,M6.")
        return InputError("unnamed_channels", message)
    if clipped:
        message = Message(
            "The recording is clipped on {channels}. Lower its gain, or use a sensor with a wider "
            "range.",
            channels=", ".join(clipped),
        )
        return InputError("clipped", message)
    # These channels carry ten volts or more.
    high = values[[INDEX[name] for name in ("M1", "M2", "tx_cable")]]
    if not scaled and 0.01 < np.abs(raw.samples).max() <= 1 and np.isfinite(high).any():
        message = Message(
            "No sample is above 1, so the recording seems not to be in volts. Give the volts that "
            "1 stands for with --full-scale-v."
        )
        return InputError("wrong_unit", message)
    return None
