"""Cut a stream of samples into operations, holding only the one in progress."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.edges import (
    bursts,
    first,
    level,
    onset,
    plateaus,
    switchings,
)
from lineside.relay_life.waveforms.options import FeatureOptions

_COIL_STILL_S = 1e-3
_LEAD_S = 5e-3
_LONGEST_TRANSIENT_S = 5.0
_LONGEST_BOUNCING_S = 0.2


@dataclass(frozen=True)
class Window:
    """One operation, up to the start of the next.

    Attributes
    ----------
    signals
        By role, in V and A. The coil's are positive while it is energised.
    on, off
        Where the coil is switched or, without `by_coil`, a little before the contact moves. None
        where that was not recorded.
    still
        The samples for which a settled contact does not move.
    is_last
        Whether the recording ends here.
    missing
        Where samples were missing, and were filled in.
    start, skips
        Where it starts in the recording, and the place and length of idle stretches left out.
    """

    signals: dict[str, Array]
    sample_rate: float
    on: int | None
    off: int | None
    by_coil: bool
    still: float
    is_last: bool
    missing: Array
    start: int
    skips: Sequence[tuple[int, int]]

    def __len__(self) -> int:
        return len(next(iter(self.signals.values())))

    def milliseconds(self, n_samples: int) -> float:
        """How long some samples last."""
        return 1000 * n_samples / self.sample_rate

    def seconds(self, index: int) -> float:
        """The time of a sample, from the start of the recording."""
        skipped = sum(n for place, n in self.skips if place <= index) if self.skips else 0
        return (self.start + index + skipped) / self.sample_rate


class _Drive(NamedTuple):
    """The signal that tells operations apart: times `sign`, it goes from `rest` up by `swing`."""

    role: str
    sign: float
    rest: float
    swing: float
    still: float


def cut(
    blocks: Iterable[dict[str, Array]], sample_rate: float, options: FeatureOptions
) -> Iterator[Window]:
    """The operations in consecutive blocks, each of which has float32 samples for every role."""
    held: dict[str, Array] = {}
    drive = None
    start = 0
    skips: list[tuple[int, int]] = []
    for block, following in pairwise(chain(blocks, [{}])):
        held = {r: np.concatenate([held[r], x]) for r, x in block.items()} if held else block
        signals, missing = _filled(held)
        n_samples = len(next(iter(held.values())))
        drive = drive or _find_drive(signals, sample_rate, options)
        spans, latest = _spans(signals[drive.role], drive, sample_rate) if drive else ([], 0)
        keep = spans.pop()[0] if following and spans else 0
        for begin, on, off, end in spans:
            assert drive is not None
            by_coil = drive.role.startswith("coil")
            own = {role: samples[begin:end] for role, samples in signals.items()}
            if by_coil and drive.sign < 0:
                own[drive.role] = -own[drive.role]
            yield Window(
                signals=own,
                sample_rate=sample_rate,
                on=None if on is None else on - begin,
                off=None if off is None else off - begin,
                by_coil=by_coil,
                still=options.settle_ms * sample_rate / 1000 if by_coil else drive.still,
                is_last=end == n_samples,
                missing=missing[slice(*missing.searchsorted([begin, end]))] - begin,
                start=start + begin,
                skips=[(place - begin, length) for place, length in skips],
            )

        # A relay may rest for hours. Nothing is measured in the middle of that.
        margin = round(_LONGEST_TRANSIENT_S * sample_rate)
        idle = slice(max(latest, keep) + margin, n_samples - margin)
        if following and idle.stop > idle.start:
            held = {role: np.delete(samples, idle) for role, samples in held.items()}
            earlier = sum(length for place, length in skips if place >= idle.start)
            skips = [(place, length) for place, length in skips if place < idle.start]
            skips.append((idle.start, idle.stop - idle.start + earlier))
        held = {role: samples[keep:] for role, samples in held.items()}
        start += keep + sum(length for place, length in skips if place <= keep)
        skips = [(place - keep, length) for place, length in skips if place > keep]


def _filled(signals: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    """The signals with a line drawn across any missing samples, and where those were."""
    filled, missing = dict(signals), np.empty(0, int)
    for role, samples in signals.items():
        if not (good := np.isfinite(samples)).all():
            bad = np.flatnonzero(~good)
            filled[role] = samples.copy()
            filled[role][bad] = (
                np.interp(bad, good.nonzero()[0], samples[good]) if good.any() else 0
            )
            missing = np.union1d(missing, bad)
    return filled, missing


def _find_drive(signals: dict[str, Array], rate: float, options: FeatureOptions) -> _Drive | None:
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
                rest, top = _bottom(driven), found[1].value
                return _Drive(role, sign, rest, top - rest, _COIL_STILL_S * rate)
        elif found := plateaus(samples, rate, role):
            near, far = found[0].value, found[1].value
            beyond = abs(samples - near) > abs(far - near) / 2
            opened, closed = (
                (near, far) if _closes_far(role, beyond, signals, options) else (far, near)
            )
            sign = float(np.sign(closed - opened))
            still = _still(np.flatnonzero(np.diff(beyond)), rate, options)
            return _Drive(role, sign, sign * opened, abs(far - near), still)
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
    longest = max(bursts(changes, still), key=lambda burst: burst[-1] - burst[0])
    if longest[-1] - longest[0] < max(_LONGEST_BOUNCING_S * rate, 20 * still):
        return still
    dwells = np.sort(np.diff(longest))
    return float(dwells[first(dwells.cumsum() > dwells.sum() / 4)] / 2)


def _spans(
    samples: Array, drive: _Drive, rate: float
) -> tuple[list[tuple[int, int | None, int | None, int]], int]:
    """Each operation's start, on, off and end, and the place of the last switching."""
    samples = samples if drive.sign > 0 else -samples
    # The coil's voltage may die away slowly, and its current dips as the armature moves.
    shares = (0.55, 0.75) if drive.role == "coil_voltage" else (0.25, 0.6)
    low, high = (drive.rest + share * drive.swing for share in shares)
    is_on = level(samples[: int(drive.still / 20) + 1]).value > high
    ons: list[int | None] = [None] * is_on
    offs: list[int | None] = []
    begins = [0] * is_on
    latest = 0
    for burst in bursts(switchings(samples, low, high, is_on), drive.still):
        if len(burst) % 2 == 0:  # a spike, or chatter that changes nothing
            continue
        is_on = not is_on
        before = samples[latest : burst[0] + 1]
        if drive.role.startswith("contact"):
            place = max(burst[0] - int(drive.still / 2) - 1, latest)
        elif is_on:
            place = latest + onset(before, max(_bottom(before), 0), drive.swing)
        else:
            place = latest + onset(-before, _bottom(-before), drive.swing)
        (ons if is_on else offs).append(place)
        if is_on:
            begins.append(
                place - min(int(_LEAD_S * rate), (place - latest) // (4 if latest else 1))
            )
        latest = burst[-1]
    offs += [None] * (len(ons) - len(offs))
    ends = [*(on or 0 for on in ons[1:]), len(samples)]
    return list(zip(begins, ons, offs, ends, strict=False)), latest


def _bottom(samples: Array) -> float:
    """The level below which a twentieth of the samples lie."""
    ordered = np.sort(samples[:: len(samples) // 256 + 1])
    return ordered.item(len(ordered) // 20)
