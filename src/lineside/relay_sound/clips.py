"""Cut a recording into the clips that a method judges, in the same way for a whole data set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from lineside.asset import Case, Learner
from lineside.dsp.clicks import HOP_S
from lineside.dsp.frames import excerpt, stretches
from lineside.dsp.strokes import strokes
from lineside.message import Message
from lineside.options import Options
from lineside.recording import Array
from lineside.relay_sound.cases import Take, Traits, take_of
from lineside.relay_sound.operations import UNTOLD

LEAD_S = 0.02
CLICK_S = 0.3


class ClipSettings(Options):
    """How recordings are cut. What is left open is chosen from the training data."""

    rate_hz: Annotated[int | None, Field(ge=4000, le=96_000)] = None
    cut: Literal["clicks", "stretches"] | None = None
    clip_s: Annotated[float | None, Field(ge=0.05, le=10)] = None


@dataclass(frozen=True, eq=False)
class Heard:
    """A prepared recording.

    Attributes
    ----------
    rows
        What the method made of each clip, along the first axis.
    times_s, kinds
        Where each clip's click or stretch starts, and which kind of operation it is.
    clickless
        Clicks were looked for and none found, so the one clip is of the loudest moment.
    sample_rate
        The recording's own, in Hz.
    copies
        For training only: rows of altered copies, shape ``(n_clips, n_copies, ...)``.
    strokes
        The `strokes` of the clicks, measured together; None if there are no clicks, or too few.
    take, clips
        The recording and its clips, to draw evidence from; None once they are no longer needed.
    """

    rows: Array
    times_s: Array
    kinds: Array
    clickless: bool
    sample_rate: float
    copies: Array | None = None
    strokes: Array | None = None
    take: Take | None = field(default=None, repr=False)
    clips: Array | None = field(default=None, repr=False)
    warnings: tuple[Message, ...] = ()

    def only(self, chosen: Any) -> Self:
        """The clips that a slice or a mask picks out."""
        return replace(
            self,
            rows=self.rows[chosen],
            times_s=self.times_s[chosen],
            kinds=self.kinds[chosen],
            copies=None if self.copies is None else self.copies[chosen],
            strokes=None if self.strokes is None else self.strokes[chosen],
        )


class ClipMethod(Learner):
    """A method that works on clips. A subclass gives `describe`.

    Attributes
    ----------
    highest_rate_hz, longest_clip_s
        The bounds on what is chosen from the data.
    fewest_for_strokes
        Of fewer clicks than this, the method has no use for `Heard.strokes`.
    """

    Settings: ClassVar[type[Options]] = ClipSettings
    highest_rate_hz: ClassVar[int] = 32_000
    longest_clip_s: ClassVar[float] = 5.0
    fewest_for_strokes: ClassVar[int] = 1

    @property
    def length(self) -> int:
        """The samples in a clip."""
        return round(self.settings.clip_s * self.settings.rate_hz)

    def describe(self, clips: Array) -> Array:
        """A row, of any shape, for each of `clips`: float32 at `rate_hz`, with a peak of 1."""
        raise NotImplementedError

    def adapt(self, sample_rates: Collection[float]) -> None:
        self._fill_in(rate_hz=round(min(*sample_rates, self.highest_rate_hz)))

    def adapt_to_traits(self, traits: Sequence[Traits]) -> None:
        rooms = [one.click_s for one in traits if one.click_s]
        self._fill_in(cut="clicks" if len(rooms) >= 0.6 * len(traits) else "stretches")
        if self.settings.cut == "clicks":
            seconds = min(LEAD_S + np.median(rooms or CLICK_S), CLICK_S)
        else:
            seconds = min(np.median([one.seconds for one in traits]), self.longest_clip_s)
        self._fill_in(clip_s=max(round(float(seconds), 2), 0.05))

    def clips(self, take: Take) -> Heard:
        """The recording cut up, with the clips themselves as its rows."""
        rate = self.settings.rate_hz
        samples = take.at(rate)
        clickless = False
        if self.settings.cut == "stretches":
            clips, starts = stretches(samples, self.length)
            times_s, kinds = starts / rate, np.full(len(starts), UNTOLD)
        else:
            times_s, kinds, _, envelope_db = take.operations
            if clickless := not len(times_s):
                latest_s = max(take.seconds - self.settings.clip_s + LEAD_S, LEAD_S)
                times_s = np.clip([envelope_db.argmax() * HOP_S], LEAD_S, latest_s)
                kinds = np.array([UNTOLD])
            starts = np.round((times_s - LEAD_S) * rate).astype(int)
            clips = np.array([excerpt(samples, start, self.length) for start in starts])
        clips = clips / np.maximum(np.abs(clips).max(axis=1, keepdims=True), 1e-20)
        return Heard(clips, times_s, kinds, clickless, take.sample_rate, take=take, clips=clips)

    def prepare(self, case: Case) -> Heard:
        heard = self.clips(take_of(case))
        unused = Message("--reference is not used with a model.")
        warnings = (unused,) if case.options.reference else ()
        clicks = len(heard.rows) if self.settings.cut == "clicks" and not heard.clickless else 0
        measured = None
        if clicks >= self.fewest_for_strokes:
            measured = strokes(heard.rows, self.settings.rate_hz, alike=True)
        return replace(heard, rows=self.describe(heard.rows), strokes=measured, warnings=warnings)

    def without_bulk(self, prepared: Heard) -> Heard:
        return replace(prepared, take=None, clips=None)

    def segments(self, prepared: Heard) -> list[Heard]:
        return [prepared.only(slice(i, i + 1)) for i in range(len(prepared.rows))]

    def _fill_in(self, **values: object) -> None:
        open_ = {name: v for name, v in values.items() if getattr(self.settings, name) is None}
        self.adjust(**open_)
