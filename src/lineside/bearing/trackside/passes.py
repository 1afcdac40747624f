"""From the files of one pass to a case for each bearing in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lineside.asset import Case
from lineside.bearing.advice import low_rate
from lineside.bearing.options import BearingOptions
from lineside.bearing.trackside.axle import Axle, Microphones
from lineside.bearing.trackside.cells import LOWEST_USUAL_RATE
from lineside.bearing.trackside.focus import align, motion_by_ear, shifted
from lineside.bearing.trackside.hearing import Passing
from lineside.bearing.trackside.layout import Layout, read_layout
from lineside.bearing.trackside.lists import Listed, read_consist, read_pulses
from lineside.bearing.trackside.microphones import swells_again, working_microphones
from lineside.bearing.trackside.wheels import (
    locate_axles,
    measure_motion,
    pulse_times,
    working_sensors,
)
from lineside.dsp.doppler import REACH, Trajectory, estimate_passing_time
from lineside.errors import InputError
from lineside.io.channels import choose
from lineside.io.recordings import read_recording
from lineside.message import Message
from lineside.recording import Array, Recording

_LOWEST_RATE = 4000


def pass_cases(case: Case) -> Iterator[Case]:
    """A case for each bearing that passed, in order, with an `Axle` as its data."""
    options: BearingOptions = case.options
    if options.layout:
        layout = read_layout(options.layout)
    else:
        layout = Layout(microphones_m=(0.0,), distance_m=options.distance_m or 0)
    if options.distance_m:
        layout = layout.model_copy(update={"distance_m": options.distance_m})
    recording = read_recording(case.data, channel=options.channel, sample_rate=options.sample_rate)
    rate, warnings = _rate(recording), [*case.warnings, *recording.warnings]
    if rate < LOWEST_USUAL_RATE:
        warnings.append(low_rate(rate))
    case = replace(case, simulated=case.simulated or recording.simulated)
    usual = Listed(
        wheel_diameter_m=options.wheel_diameter_m or layout.wheel_diameter_m,
        geometry=options.bearing_geometry or layout.geometry,
    )
    samples, pulses = _split(recording, rate, layout, options)
    if pulses:
        axles = _train(samples, rate, layout, pulses, options.speed_kmh, warnings)
    else:
        axles = [_lone_source(samples, rate, layout, options.speed_kmh, warnings)]
    consist = _consist(options, layout, axles[-1].number, warnings)
    if len(axles) == 1:  # what the manifest says of the file, it says of this bearing
        usual = usual._replace(unit=case.unit, label=case.label, group=case.group)

    entries = [_entry(axle, consist, usual) for axle in axles]
    axles = [
        replace(axle, wheel_diameter_m=its.wheel_diameter_m, geometry=its.geometry)
        for axle, its in zip(axles, entries, strict=True)
    ]
    passing = Passing(axles)
    for axle, its in zip(axles, entries, strict=True):
        yield replace(
            case,
            data=replace(axle, passing=passing),
            item=axle.number if pulses else None,
            unit=its.unit,
            label=its.label,
            group=its.group or its.unit,
            columns={**case.columns, "side": axle.side} if axle.side else case.columns,
            warnings=tuple(warnings),
        )


def _rate(recording: Recording) -> float:
    if recording.sample_rate is None:
        message = Message("The file does not state its sample rate. Give it with --sample-rate.")
        raise InputError("no_sample_rate", message)
    if recording.sample_rate < _LOWEST_RATE:
        message = Message(
            "At {rate:g} Hz a bearing's ringing cannot be heard. Record at 16 kHz or more.",
            rate=recording.sample_rate,
        )
        raise InputError("sample_rate_too_low", message)
    return recording.sample_rate


def _split(
    recording: Recording, rate: float, layout: Layout, options: BearingOptions
) -> tuple[Array, list[Array]]:
    """The microphones' samples, and each wheel sensor's pulses if there are any."""
    n_channels = len(recording.channels)
    n_microphones, n_sensors = len(layout.microphones_m), len(layout.wheel_sensors_m)
    sensors = [choose(recording.channels, name)[0] for name in layout.wheel_channels]
    if not sensors and n_channels == n_microphones + n_sensors:
        sensors = list(range(n_microphones, n_channels))
    microphones = [index for index in range(n_channels) if index not in sensors]
    if len(microphones) != n_microphones:
        message = Message(
            "The recording has {found} channels of sound, but the layout has {wanted} microphones. "
            "Correct microphones_m, or name the sensors' channels in wheel_channels.",
            found=len(microphones),
            wanted=n_microphones,
        )
        if not options.layout:
            message = Message(
                "The recording has {found} channels. Choose one with --channel, or describe the "
                "microphones with --layout.",
                found=n_channels,
            )
        raise InputError("wrong_channels", message)
    if options.wheels and not n_sensors:
        message = Message("Give the wheel sensors' positions as wheel_sensors_m in the layout.")
        raise InputError("bad_layout", message)
    if options.wheels:
        pulses = read_pulses(options.wheels, n_sensors)
    else:
        pulses = [pulse_times(recording.samples[index], rate) for index in sensors]
    return recording.samples[microphones] if sensors else recording.samples, pulses


def _lone_source(
    samples: Array, rate: float, layout: Layout, speed_kmh: float | None, warnings: list[Message]
) -> Axle:
    if len(samples) > 1 or speed_kmh is None:
        raise InputError(
            "no_wheel_pulses",
            Message(
                "Give the wheel pulses, with --wheels or as channels after the microphones'. "
                "One source passing one microphone needs only --speed-kmh."
            ),
        )
    if refusal := _speed_refusal(speed_kmh, layout):
        raise refusal
    array, speed = layout.array([0]), speed_kmh / 3.6
    passing = estimate_passing_time(
        np.nan_to_num(samples[0], posinf=0, neginf=0),
        rate,
        speed_ms=speed,
        distance_m=layout.distance_m,
        sound_speed=array.sound_speed,
    )
    trajectory = Trajectory(passing, layout.centre_m, speed)
    reach_s = REACH * layout.distance_m / speed
    during = _during(passing - reach_s, passing + reach_s, rate)
    _, signals, notes = working_microphones(samples, rate, [0], during)
    if swells_again(signals[0], rate, passing, reach_s):
        raise InputError(
            "several_sources",
            Message(
                "The sound swells more than once, so it is not that of one source passing. For a "
                "train, give --layout and --wheels; otherwise cut out one pass."
            ),
        )
    warnings += notes
    return Axle(number=1, microphones=Microphones(signals, rate, array), trajectory=trajectory)


def _train(
    samples: Array,
    rate: float,
    layout: Layout,
    pulses: Sequence[Array],
    speed_kmh: float | None,
    warnings: list[Message],
) -> list[Axle]:
    sensors = working_sensors(pulses)
    warnings += [
        Message("Wheel sensor {sensor} missed most wheels, and was not used.", sensor=index + 1)
        for index in range(len(pulses))
        if index not in sensors
    ]
    pulses, places = [pulses[i] for i in sensors], [layout.wheel_sensors_m[i] for i in sensors]
    first, last, seconds = pulses[0][0], pulses[0][-1], samples.shape[1] / rate
    if first > seconds + 30 or last < -30:
        raise InputError(
            "not_recorded",
            Message(
                "The wheel pulses, from {first:.1f} to {last:.1f} s, lie outside the recording's "
                "{seconds:.1f} s. Count time_s in seconds from its start.",
                first=float(first),
                last=float(last),
                seconds=seconds,
            ),
        )
    during = _during(min(first, seconds - 1) - 0.5, max(last, 1) + 0.5, rate)
    sides: dict[str, Microphones] = {}
    deaf: dict[str, InputError] = {}
    for side, indices in layout.by_side().items():
        try:
            working, signals, notes = working_microphones(samples, rate, indices, during)
        except InputError as error:
            deaf[side] = error
        else:
            sides[side] = Microphones(signals, rate, layout.array(working))
            warnings += notes
    if not sides:
        raise next(iter(deaf.values()))
    fullest = max(sides.values(), key=lambda microphones: len(microphones.signals))

    if len(pulses) > 1:
        motion = measure_motion(pulses, places)
    else:
        motion = motion_by_ear(fullest, pulses[0], places[0], speed_kmh)
    numbers = [index + 1 for index in sensors]
    trajectories, behind, notes = locate_axles(pulses, places, numbers, motion, layout.centre_m)
    warnings += notes
    refusals = [_speed_refusal(abs(one.speed_ms) * 3.6, layout) for one in trajectories]
    shift = 0.0 if all(refusals) else align(fullest, trajectories)
    if abs(shift) > 0.15:
        warnings.append(
            Message(
                "The sound came from {shift:+.2f} m along the track from where the pulses put the "
                "axles, and was followed there. Check the layout.",
                shift=shift,
            )
        )
    return [
        Axle(
            number=index + 1,
            side=side,
            behind_m=float(behind[index]),
            microphones=sides.get(side, fullest),
            trajectory=shifted(trajectory, shift),
            refusal=deaf.get(side) or refusals[index],
        )
        for index, trajectory in enumerate(trajectories)
        for side in layout.by_side()
    ]


def _during(start_s: float, end_s: float, rate: float) -> slice:
    return slice(max(round(start_s * rate), 0), round(end_s * rate))


def _speed_refusal(speed_kmh: float, layout: Layout) -> InputError | None:
    slowest, fastest = layout.speed_range_kmh
    if 0.99 * slowest <= speed_kmh <= 1.01 * fastest:
        return None
    return InputError(
        "too_slow" if speed_kmh < slowest else "too_fast",
        Message(
            "It passed at {speed:.0f} km/h, and this site judges from {slowest:g} to {fastest:g} "
            "km/h. Judge it on another pass.",
            speed=speed_kmh,
            slowest=slowest,
            fastest=fastest,
        ),
    )


def _consist(
    options: BearingOptions, layout: Layout, n_axles: int, warnings: list[Message]
) -> dict[tuple[int, str], Listed]:
    """The consist, unless it is of another length: a wrong name is worse than none."""
    consist = read_consist(options.consist, list(layout.by_side())) if options.consist else {}
    n_listed = max((number for number, _ in consist), default=n_axles)
    if n_listed == n_axles:
        return consist
    warnings.append(
        Message(
            "The consist lists {listed} axles but {counted} passed, so it was not used. Check it "
            "and the wheel pulses.",
            listed=n_listed,
            counted=n_axles,
        )
    )
    return {}


def _entry(axle: Axle, consist: dict[tuple[int, str], Listed], usual: Listed) -> Listed:
    """What is known of a bearing: from its own row, else its axle's, else the usual."""
    whole = consist.get((axle.number, ""), Listed())
    if axle.side and whole.unit:
        whole = whole._replace(unit=f"{whole.unit}/{axle.side}")
    own = consist.get((axle.number, axle.side), Listed()) if axle.side else whole
    return Listed._make(a or b or c for a, b, c in zip(own, whole, usual, strict=True))
