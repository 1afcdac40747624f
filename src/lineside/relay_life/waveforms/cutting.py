"""Cut a stream of samples into operations, holding only the one in progress."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.drive import Drive, Span, find_drive, spans
from lineside.relay_life.waveforms.options import FeatureOptions

_LONGEST_TRANSIENT_S, _LONGEST_TRANSIENT = 5.0, 2**22


@dataclass(slots=True)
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
    length: int
    sample_rate: float
    on: int | None
    off: int | None
    by_coil: bool
    still: float
    is_last: bool
    missing: Array
    start: int
    skips: Sequence[tuple[int, int]]

    def milliseconds(self, n_samples: int) -> float:
        """How long some samples last."""
        return 1000 * n_samples / self.sample_rate

    def seconds(self, index: int) -> float:
        """The time of a sample, from the start of the recording."""
        skipped = sum(n for place, n in self.skips if place <= index) if self.skips else 0
        return (self.start + index + skipped) / self.sample_rate


def cut(
    blocks: Iterable[dict[str, Array]], length: int, sample_rate: float, options: FeatureOptions
) -> Iterator[Window]:
    """The operations in consecutive blocks, each of which has float32 samples for every role.

    A block that is shorter than `length` is the last.
    """
    held = _Held(sample_rate, options.settle_ms * sample_rate / 1000)
    drive = None
    for block in chain(blocks, [{}]):
        goes_on = held.extend(block) >= length
        if drive is None or (not drive.is_coil and next(iter(held.block)).startswith("coil")):
            found = find_drive(held.signals(0, held.length), sample_rate, options)
            drive = found if drive is None or (found and found.is_coil) else drive
        latest = keep = 0
        if drive:
            operations, latest = spans(held.signal(drive.role, 0, held.length), drive, sample_rate)
            if goes_on and operations:
                keep = operations.pop().begin
            yield from (held.window(span, drive) for span in operations)
        if not goes_on:
            return
        held.keep(keep, latest)


class _Held:
    """The latest block after what is still needed of earlier ones, and where they lie."""

    def __init__(self, sample_rate: float, still: float) -> None:
        self.sample_rate, self.still = sample_rate, still
        self.earlier: dict[str, Array] = {}
        self.block: dict[str, Array] = {}
        self.missing = np.empty(0, int)
        self.start = self.length = self.n_earlier = 0
        self.skips: list[tuple[int, int]] = []

    def extend(self, block: dict[str, Array]) -> int:
        """Add a block, with a line drawn across any missing samples, and return its length."""
        for role, samples in block.items():
            if not (good := np.isfinite(samples)).all():
                bad, known = np.flatnonzero(~good), np.flatnonzero(good)
                samples = samples.copy()
                samples[bad] = np.interp(bad, known, samples[known]) if len(known) else 0
                self.missing = np.union1d(self.missing, self.length + bad)
            self.block[role] = samples
        self.length += (n := max(map(len, block.values()), default=0))
        return n

    def signal(self, role: str, begin: int, end: int) -> Array:
        """A stretch of one signal, which is copied only if it starts before the block."""
        if begin >= (n := self.n_earlier):
            return self.block[role][begin - n : end - n]
        return np.concatenate([self.earlier[role][begin:end], self.block[role][: max(end - n, 0)]])

    def signals(self, begin: int, end: int) -> dict[str, Array]:
        return {role: self.signal(role, begin, end) for role in self.block}

    def window(self, span: Span, drive: Drive) -> Window:
        begin, on, off, end = span
        signals, missing, by_coil = self.signals(begin, end), self.missing, drive.is_coil
        if by_coil and drive.sign < 0:
            signals[drive.role] = -signals[drive.role]
        if len(missing):
            missing = missing[slice(*missing.searchsorted([begin, end]))] - begin
        return Window(
            signals=signals,
            length=end - begin,
            sample_rate=self.sample_rate,
            on=None if on is None else on - begin,
            off=None if off is None else off - begin,
            by_coil=by_coil,
            still=self.still if by_coil else drive.still,
            is_last=end == self.length,
            missing=missing,
            start=self.start + begin,
            skips=[(place - begin, length) for place, length in self.skips],
        )

    def keep(self, begin: int, latest: int) -> None:
        """Drop the operations that are done, which end at `begin`.

        A relay may rest for hours after its `latest` switching. The middle of that is dropped too.
        """
        margin = min(round(_LONGEST_TRANSIENT_S * self.sample_rate), _LONGEST_TRANSIENT)
        start, stop = latest + margin, self.length - margin
        kept = self.signals(begin, self.length)
        if stop > start:
            earlier = sum(length for place, length in self.skips if place >= start)
            self.skips = [skip for skip in self.skips if skip[0] < start]
            self.skips.append((start, stop - start + earlier))
            kept = {r: np.delete(x, slice(start - begin, stop - begin)) for r, x in kept.items()}
            self._shorten(start, stop)
        self.start += begin + sum(length for place, length in self.skips if place <= begin)
        self.skips = [(place - begin, length) for place, length in self.skips if place > begin]
        self._shorten(0, begin)
        self.earlier, self.n_earlier = {r: x.copy() for r, x in kept.items()}, self.length
        self.block = dict.fromkeys(kept, np.empty(0, np.float32))

    def _shorten(self, start: int, stop: int) -> None:
        later = self.missing[self.missing >= stop] - (stop - start)
        self.missing = np.concatenate([self.missing[self.missing < start], later])
        self.length -= stop - start
