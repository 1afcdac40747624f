"""Cut a stream of samples into operations, holding only the one in progress."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.drive import Drive, Span, find_drive, spans
from lineside.relay_life.waveforms.options import FeatureOptions

_LONGEST_TRANSIENT_S, _LONGEST_TRANSIENT = 5.0, 2**22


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


def cut(
    blocks: Iterable[dict[str, Array]], sample_rate: float, options: FeatureOptions
) -> Iterator[Window]:
    """The operations in consecutive blocks, each of which has float32 samples for every role."""
    held = _Held(sample_rate, options.settle_ms * sample_rate / 1000)
    drive = None
    for block, following in pairwise(chain(blocks, [{}])):
        held.extend(block)
        if drive is None or (not drive.is_coil and next(iter(block)).startswith("coil")):
            found = find_drive(held.signals, sample_rate, options)
            drive = found if drive is None or (found and found.is_coil) else drive
        latest = keep = 0
        if drive:
            operations, latest = spans(held.signals[drive.role], drive, sample_rate)
            if following and operations:
                keep = operations.pop().begin
            yield from (held.window(span, drive) for span in operations)
        if following:
            held.skip_rest(latest)
            held.forget(keep)


class _Held:
    """The samples that are still needed, and where they lie in the recording."""

    def __init__(self, sample_rate: float, still: float) -> None:
        self.sample_rate, self.still = sample_rate, still
        self.signals: dict[str, Array] = {}
        self.missing = np.empty(0, int)
        self.start = self.length = 0
        self.skips: list[tuple[int, int]] = []

    def extend(self, block: dict[str, Array]) -> None:
        """Add a block, with a line drawn across any missing samples."""
        for role, samples in block.items():
            if not (good := np.isfinite(samples)).all():
                bad, known = np.flatnonzero(~good), np.flatnonzero(good)
                samples = samples.copy()
                samples[bad] = np.interp(bad, known, samples[known]) if len(known) else 0
                self.missing = np.union1d(self.missing, self.length + bad)
            if role in self.signals:
                samples = np.concatenate([self.signals[role], samples])
            self.signals[role] = samples
        self.length = len(samples)

    def window(self, span: Span, drive: Drive) -> Window:
        begin, on, off, end = span
        signals = {role: samples[begin:end] for role, samples in self.signals.items()}
        if drive.is_coil and drive.sign < 0:
            signals[drive.role] = -signals[drive.role]
        return Window(
            signals=signals,
            sample_rate=self.sample_rate,
            on=None if on is None else on - begin,
            off=None if off is None else off - begin,
            by_coil=drive.is_coil,
            still=self.still if drive.is_coil else drive.still,
            is_last=end == self.length,
            missing=self.missing[slice(*self.missing.searchsorted([begin, end]))] - begin,
            start=self.start + begin,
            skips=[(place - begin, length) for place, length in self.skips],
        )

    def skip_rest(self, latest: int) -> None:
        """A relay may rest for hours after its `latest` switching. Drop the middle of that."""
        margin = min(round(_LONGEST_TRANSIENT_S * self.sample_rate), _LONGEST_TRANSIENT)
        start, stop = latest + margin, self.length - margin
        if stop > start:
            earlier = sum(length for place, length in self.skips if place >= start)
            self.skips = [skip for skip in self.skips if skip[0] < start]
            self.skips.append((start, stop - start + earlier))
            self.signals = {r: np.delete(x, slice(start, stop)) for r, x in self.signals.items()}
            self._shorten(start, stop)

    def forget(self, before: int) -> None:
        """Drop the operations that are done."""
        self.start += before + sum(length for place, length in self.skips if place <= before)
        self.skips = [(place - before, length) for place, length in self.skips if place > before]
        self.signals = {role: samples[before:] for role, samples in self.signals.items()}
        self._shorten(0, before)

    def _shorten(self, start: int, stop: int) -> None:
        later = self.missing[self.missing >= stop] - (stop - start)
        self.missing = np.concatenate([self.missing[self.missing < start], later])
        self.length -= stop - start
