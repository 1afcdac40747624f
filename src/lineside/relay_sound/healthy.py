"""A model of healthy relays alone, which flags what departs from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineside.asset import Case, Example
from lineside.dsp.difference import Difference, difference, level_maps
from lineside.dsp.rooms import retaken
from lineside.evidence import Evidence, Image, Measurement
from lineside.finding import Assessment
from lineside.learn.healthy_sounds import HealthySounds, spread_over
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.cases import take_of
from lineside.relay_sound.clips import LEAD_S, Heard
from lineside.relay_sound.described import Described
from lineside.relay_sound.exhibits import with_evidence
from lineside.relay_sound.verdicts import (
    NO_CLICK,
    NOISE,
    doubted,
    odd_few,
    too_many,
    with_rate_checked,
)
from lineside.workflow.verdicts import ABNORMAL, judge_departure

_MOST_MAPS = 100
_CLEARLY = 1.3


@dataclass(frozen=True, eq=False)
class _Lesson(Heard):
    maps: Array | None = None


class HealthyOnly(Described):
    """See `HealthySounds`."""

    name, version, supervised, saveable = "healthy-sounds", 1, False, True
    model: HealthySounds
    maps: Array

    def augment(self, case: Case, prepared: Heard) -> Heard:
        noisy, clips = super().augment(case, prepared), self.clips(take_of(case)).rows
        again = self.describe(retaken(clips, self.settings.rate_hz).reshape(-1, self.length))
        copies = np.column_stack([noisy.copies, again.reshape(len(clips), -1)])  # type: ignore[list-item]
        maps = level_maps(clips, self.settings.rate_hz)
        return replace(_Lesson(**vars(noisy)), copies=copies, maps=maps)

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        self.healthy = healthy or "healthy"
        usable = [e for e in examples if not e.prepared.clickless] or examples
        lessons = [example.prepared for example in usable]
        groups = np.repeat(
            [example.group for example in usable], [len(one.rows) for one in lessons]
        )
        self.model = HealthySounds.fit(
            np.concatenate([one.rows for one in lessons]),
            np.concatenate([one.copies for one in lessons]),
            groups,
            length=self.length,
            sample_rate=self.settings.rate_hz,
            n_retaken=2,
        )
        self.maps = np.concatenate([one.maps for one in lessons])[spread_over(groups, _MOST_MAPS)]

    def state(self) -> dict[str, Any]:
        return {"healthy": self.healthy, "model": self.model.state(), "maps": self.maps}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.healthy, self.maps = state["healthy"], state["maps"]
        self.model = HealthySounds.restore(state["model"])

    def assess(self, prepared: Sequence[Heard]) -> list[Assessment]:
        return [self._assess(heard) for heard in prepared]

    def _assess(self, heard: Heard) -> Assessment:
        departures = self.model.departure(heard.rows)
        suspect = departures > 1
        # A fault of the coil shows at pick-up alone, which is half of the clicks.
        departure = float(np.quantile(departures, 0.7))
        if departure < 1 and suspect.sum() > 2 and too_many(departures > _CLEARLY):
            departure = float(np.median(departures[suspect]))
        found = self._verdict(departure)
        if heard.clickless:
            found = doubted(found, NO_CLICK)
        elif np.median(self.model.guard(heard.rows)) > 1:
            found = doubted(found, NOISE)
        elif found.verdict == "no_fault" and too_many(suspect):
            found = doubted(found, odd_few(suspect))
        found = with_rate_checked(found, heard, self.settings)
        if heard.clips is None:
            return found

        telling = int(np.argsort(departures)[-1 - suspect.sum() // 2])
        clip, locked = heard.clips[telling], self.settings.cut == "clicks"
        where = difference(clip, self.settings.rate_hz, self.maps, locked=locked)
        start_s = -LEAD_S if locked else heard.times_s[telling]
        found = replace(found, evidence=(*found.evidence, *self._shown(where, start_s)))
        if found.verdict == "fault":
            summary = Message(
                "It departs from the healthy recordings in {count} of its {total} sounds, most of "
                "all by {size_db:+.0f} dB near {band_hz:.0f} Hz, at {moment_ms:.0f} ms.",
                count=int(suspect.sum()),
                total=len(suspect),
                size_db=where.size_db,
                band_hz=float(where.band_hz),
                moment_ms=float(1000 * (start_s + where.moment_s)),
            )
            found = replace(found, summary=summary)
        labels = [ABNORMAL if odd else self.healthy for odd in suspect]
        return with_evidence(found, heard, self.settings, suspect, labels, telling)

    def _verdict(self, departure: float) -> Assessment:
        found = judge_departure(
            departure,
            self.healthy,
            alike=Message("It sounds like the healthy recordings."),
            unlike=Message("It departs from the healthy recordings."),
        )
        title = Message("Departure from the healthy recordings (abnormal above 1)")
        return replace(found, evidence=(Measurement("departure", title, departure),))

    def _shown(self, where: Difference, start_s: float) -> list[Evidence]:
        """The map on an even scale of frequency, highest first, and its peak."""
        hz = np.linspace(where.bands_hz[-1], 0, 160)
        rows = np.abs(hz[:, None] - where.bands_hz).argmin(axis=1)
        end_s = start_s + self.settings.clip_s
        return [
            Measurement("departure_band", Message("Band that differs most"), where.band_hz, "Hz"),
            Measurement(
                "departure_moment",
                Message("Moment that differs most"),
                1000 * (start_s + where.moment_s),
                "ms",
            ),
            Image(
                "departure_map",
                Message("Decibels outside the range of the nearest healthy sounds"),
                np.abs(where.excess_db[rows]),
                (1000 * start_s, 1000 * end_s, 0.0, float(hz[0])),
                Message("Time (ms)"),
                Message("Frequency (Hz)"),
            ),
        ]
