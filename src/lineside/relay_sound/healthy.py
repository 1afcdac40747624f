"""A model of healthy relays alone, which flags what departs from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lineside.asset import Case, Example
from lineside.dsp.difference import Difference, difference, level_maps
from lineside.dsp.rooms import retaken
from lineside.dsp.sound_features import blocks_of
from lineside.evidence import Evidence, Image, Measurement
from lineside.finding import Assessment
from lineside.learn.healthy_sounds import HealthySounds, likely_units, spread_over
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.cases import take_of
from lineside.relay_sound.clips import LEAD_S, Heard
from lineside.relay_sound.described import Described
from lineside.relay_sound.exhibits import with_evidence
from lineside.relay_sound.odd_clicks import suspects
from lineside.relay_sound.signatures import Comparison, Mapped, Signatures
from lineside.relay_sound.verdicts import (
    BORDERLINE,
    NO_CLICK,
    NOISE,
    NOT_COMPARABLE,
    TOO_NOISY,
    doubted,
    odd_few,
    too_many,
    with_rate_checked,
)
from lineside.workflow.verdicts import ABNORMAL, judge_departure, withdrawn

_MOST_MAPS, _MOST_SIGNATURES, _MOST_TO_PAIR = 100, 300, 2000
# Departures: from the first there is no all-clear, and from the second one click is clearly odd.
_BORDERLINE, _CLEARLY = 0.75, 1.3
# A second recording differs from the first by more than the clicks of the first do from each other.
_ONE_RECORDING = 1.33


class HealthyOnly(Described):
    """See `HealthySounds` and, for clicks, `Signatures`."""

    name, version, supervised, saveable = "healthy-sounds", 2, False, True
    model: HealthySounds
    maps: Array
    signatures: Signatures | None

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        return {**state, "signatures": None}

    def prepare(self, case: Case) -> Mapped:
        heard = super().prepare(case)
        assert heard.clips is not None
        return Mapped(**vars(heard), maps=level_maps(heard.clips, self.settings.rate_hz))

    def augment(self, case: Case, prepared: Heard) -> Heard:
        noisy, clips = super().augment(case, prepared), self.clips(take_of(case)).rows
        again = self.describe(retaken(clips, self.settings.rate_hz).reshape(-1, self.length))
        copies = np.column_stack([noisy.copies, again.reshape(len(clips), -1)])  # type: ignore[list-item]
        return replace(noisy, copies=copies)

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        self.healthy = healthy or "healthy"
        usable = [e for e in examples if not e.prepared.clickless] or examples
        lessons = [example.prepared for example in usable]
        units = self.units_of(usable)
        groups = units.repeat([len(one.rows) for one in lessons])
        tones = [name for name in blocks_of(lessons[0].rows) if name != "stroke"]
        self.model = HealthySounds.fit(
            np.concatenate([one.rows for one in lessons])[tones],
            np.concatenate([one.copies for one in lessons])[tones],
            groups,
            decoys=self.decoys,
            n_retaken=2,
        )
        if len(lessons) == 1:
            self.model = replace(self.model, limit=_ONE_RECORDING * self.model.limit)
        self.maps = np.concatenate([one.maps for one in lessons])[spread_over(groups, _MOST_MAPS)]
        self.signatures = None
        if all(one.strokes is not None for one in lessons):
            kept = spread_over(units, _MOST_SIGNATURES)
            self.signatures = Signatures.fit([lessons[i] for i in kept], units[kept])

    def units_of(self, examples: Sequence[Example]) -> Array:
        """What to hold out together, to see how far a new relay lies from the others.

        Unnamed recordings of one relay would pass for several relays that are very alike.
        """
        named = np.array([example.group for example in examples])
        if not 2 < len(set(named)) == len(named) <= _MOST_TO_PAIR:
            return named
        likely = likely_units([example.prepared.rows for example in examples])
        return likely if likely.max() > 1 else named

    def state(self) -> dict[str, Any]:
        return {
            "healthy": self.healthy,
            "model": self.model.state(),
            "maps": self.maps,
            "signatures": self.signatures and vars(self.signatures),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.healthy, self.maps = state["healthy"], state["maps"]
        self.model = HealthySounds.restore(state["model"])
        self.signatures = state["signatures"] and Signatures(**state["signatures"])

    def assess(self, prepared: Sequence[Mapped]) -> list[Assessment]:
        return [self._assess(heard) for heard in prepared]

    def _assess(self, heard: Mapped) -> Assessment:
        departures = self.model.departure(heard.rows)
        suspect = suspects(heard, 4 * np.log(departures + 1e-9), doubtful=-1, unhealthy=0)
        # A fault of the coil shows at pick-up alone, which is half of the clicks.
        tone = float(np.quantile(departures, 0.7))
        if tone < 1 and suspect.sum() > 2 and too_many(suspect & (departures > _CLEARLY)):
            tone = max(tone, float(np.median(departures[suspect])))
        compared = None
        if self.signatures and heard.strokes is not None:
            compared = self.signatures.compare(heard, self.settings.rate_hz)
        found = self._verdict(tone, compared, suspect)
        if heard.clickless:
            found = doubted(found, NO_CLICK)
        elif np.median(self.model.guard(heard.rows)) > 1:
            found = doubted(found, NOISE)
        found = with_rate_checked(found, heard, self.settings)
        if heard.clips is None:
            return found

        telling = int(np.argsort(departures)[-1 - suspect.sum() // 2])
        clip, locked = heard.clips[telling], self.settings.cut == "clicks"
        where = difference(clip, self.settings.rate_hz, self.maps, locked=locked)
        start_s = -LEAD_S if locked else heard.times_s[telling]
        found = replace(found, evidence=(*found.evidence, *self._shown(where, start_s)))
        if found.verdict == "fault" and tone >= 1:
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

    def _verdict(self, tone: float, compared: Comparison | None, suspect: Array) -> Assessment:
        departure = max(tone, compared.departure) if compared else tone
        found = judge_departure(
            departure,
            self.healthy,
            alike=Message("It sounds like the healthy recordings."),
            unlike=Message("The timing or the balance of its blows departs from the healthy ones."),
        )
        title = Message("Departure from the healthy recordings (abnormal above 1)")
        measured = (Measurement("departure", title, departure),)
        found = replace(found, evidence=(*measured, *(compared.evidence if compared else ())))
        if departure >= 1 and not (compared and compared.excuses(tone)):
            return found
        if compared and not compared.audible:
            doubt = TOO_NOISY
        elif compared and not compared.alike:
            doubt = NOT_COMPARABLE
        elif too_many(suspect):
            return doubted(found, odd_few(suspect))
        elif departure >= _BORDERLINE:
            doubt = BORDERLINE
        else:
            return found
        # Nothing wrong was established, so it keeps the rank that its departure gives it.
        return withdrawn(found, doubt)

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
