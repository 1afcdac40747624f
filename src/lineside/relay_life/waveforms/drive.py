"""The signal that tells operations apart: the coil's if there is one, and else the contact's."""

from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.edges import bursts, level, onset, past, plateaus, switchings
from lineside.relay_life.waveforms.options import FeatureOptions

_COIL_STILL_S = 1e-3
_LEAD_S = 5e-3
_LONGEST_BOUNCING_S = 0.2


class Drive(NamedTuple):
    """Times `sign`, the signal of `role` goes up from `rest` by `swing` in each operation.

    It has switched once it stays for `still` samples.
    """

    role: str
    sign: float
    rest: float
    swing: float
    still: float

    @property
    def is_coil(self) -> bool:
        """Whether it is one of the coil's signals."""
        return self.role.startswith("coil")


class Span(NamedTuple):
    """An operation's first sample, its switching on and off as far as recorded, and its end."""

    begin: int
    on: int | None
    off: int | None
    end: int


def find_drive(signals: dict[str, Array], rate: float, options: FeatureOptions) -> Drive | None:
    """The first of the roles that switches."""
    for role, samples in signals.items():
        if role.startswith("coil"):
            step = int(max(min(len(samples) / 1000, rate / 1000), 1)) | 1
            sign = _coil_sign(samples[::step])
            # The coil's back-EMF is no level. Its current never reverses, unless it is AC.
            driven = sign * samples[::step]
            if role == "coil_voltage":
                driven = driven.clip(0)
            if driven.min() < -driven.max() / 2:
                continue
            if found := plateaus(driven, rate / step, role):
                rest, top = _bottom(driven, 1), found[1].value
                return Drive(role, sign, rest, top - rest, _COIL_STILL_S * rate)
        elif found := plateaus(samples, rate, role):
            near, far = found[0].value, found[1].value
            beyond = abs(samples - near) > abs(far - near) / 2
            opened, closed = (
                (near, far) if _closes_far(role, beyond, signals, options) else (far, near)
            )
            sign = float(np.sign(closed - opened))
            still = _still(np.flatnonzero(np.diff(beyond)), rate, options)
            return Drive(role, sign, sign * opened, abs(far - near), still)
    return None


def _coil_sign(some: Array) -> float:
    """Which way the coil is driven: it is there at the start, or longer than its back-EMF lasts."""
    clear = 0.1 * np.abs(some).max()
    at_start = level(some[:3]).value
    longer = np.count_nonzero(some > clear) >= np.count_nonzero(some < -clear)
    return 1.0 if (at_start > 0 if abs(at_start) > clear else longer) else -1.0


def _closes_far(
    role: str, is_far: Array, signals: dict[str, Array], options: FeatureOptions
) -> bool:
    """Without a coil, whether the contact is closed at the level that is further from zero."""
    if role == "contact_current":
        return True
    if options.closed != "auto":
        return options.closed == "high"
    if "contact_current" in signals:
        current = np.abs(signals["contact_current"])
        return bool(current[is_far].mean() > 2 * current[~is_far].mean())
    # A contact is recorded from rest to rest, and rests open.
    return not is_far[0] and not is_far[-1]


def _still(changes: Array, rate: float, options: FeatureOptions) -> float:
    """The samples for which a settled contact is still: fewer if it is worked too fast for that."""
    still = options.settle_ms * rate / 1000
    longest = max(bursts(changes.tolist(), still), key=lambda burst: burst[-1] - burst[0])
    if longest[-1] - longest[0] < max(_LONGEST_BOUNCING_S * rate, 20 * still):
        return still
    dwells = np.sort(np.diff(longest))
    return float(dwells[np.argmax(dwells.cumsum() > dwells.sum() / 4)] / 2)


def spans(samples: Array, drive: Drive, rate: float) -> tuple[list[Span], int]:
    """Each operation's span, and the place of the last switching."""
    sign = drive.sign
    # The coil's voltage may die away slowly, and its current dips as the armature moves.
    shares = (0.55, 0.75) if drive.role == "coil_voltage" else (0.25, 0.6)
    low, high = (drive.rest + share * drive.swing for share in shares)
    is_on = sign * level(samples[: int(drive.still / 20) + 1]).value > high
    up, down = past(samples, sign * high, sign), past(samples, sign * low, -sign)
    ons: list[int | None] = [None] * is_on
    offs: list[int | None] = []
    begins = [0] * is_on
    latest = 0
    for burst in bursts(switchings(down, up) if is_on else switchings(up, down), drive.still):
        if len(burst) % 2 == 0:  # a spike, or chatter that changes nothing
            continue
        is_on = not is_on
        if drive.is_coil:
            place = latest + _switched(samples[latest : burst[0] + 1], drive, is_on=is_on)
        else:
            place = max(burst[0] - int(drive.still / 2) - 1, latest)
        (ons if is_on else offs).append(place)
        if is_on:
            lead = (place - latest) // 4 if latest else place
            begins.append(place - min(int(_LEAD_S * rate), lead))
        latest = burst[-1]
    offs += [None] * (len(ons) - len(offs))
    ends = [*(on or 0 for on in ons[1:]), len(samples)]
    return list(map(Span, begins, ons, offs, ends)), latest


def _switched(before: Array, drive: Drive, *, is_on: bool) -> int:
    """Where the coil was switched, in the stretch up to the sample that shows it."""
    if len(before) > 2:
        earlier, last = before.item(-3), before.item(-2)
        usual = drive.sign * (drive.rest if is_on else drive.rest + drive.swing)
        if abs(last - earlier) < 0.01 * drive.swing and abs(last - usual) < 0.05 * drive.swing:
            return len(before) - 1  # a clean step
    direction = drive.sign if is_on else -drive.sign
    rest = _bottom(before, direction)
    # The back-EMF is no rest.
    return onset(before, 0 if is_on and direction * rest < 0 else rest, direction * drive.swing)


def _bottom(samples: Array, direction: float) -> float:
    """The level that all but a twentieth of the samples are beyond, in a `direction`."""
    ordered = np.sort(samples[:: len(samples) // 256 + 1])
    return ordered.item(len(ordered) // 20 if direction > 0 else -1 - len(ordered) // 20)
