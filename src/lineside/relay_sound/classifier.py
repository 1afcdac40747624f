"""From a probability for each click to one finding for the recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Example
from lineside.dsp.frames import median
from lineside.evidence import Evidence
from lineside.finding import Assessment
from lineside.learn.calibration import softmax
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.clips import ClipMethod, Heard
from lineside.relay_sound.exhibits import with_evidence
from lineside.relay_sound.odd_clicks import suspects
from lineside.relay_sound.verdicts import (
    FEW,
    NO_CLICK,
    doubted,
    odd_few,
    too_many,
    with_rate_checked,
)
from lineside.workflow.classifier import Labelled

_SURE_OF_A_FEW = 0.7
_CLEAR_ODDS = 2.0


class Lessons(NamedTuple):
    """The training clips: their rows, positions in `classes`, groups and any `Heard.copies`."""

    rows: Array
    y: Array
    groups: Array
    copies: Array | None


class ClipClassifier(ClipMethod, Labelled):
    """Classifies each clip. A subclass gives `describe`, `learn` and `predict`.

    Attributes
    ----------
    clickless
        The labels whose training recordings often had no click.
    """

    fewest_for_strokes = FEW
    clickless: list[str]

    def learn(self, lessons: Lessons) -> None:
        """Fit to the training clips. `classes` is set."""
        raise NotImplementedError

    def predict(self, heard: Heard) -> tuple[Array, Array]:
        """Each clip's probabilities, ``(n_clips, n_classes)``, and novelty: unfamiliar above 1."""
        raise NotImplementedError

    def show(self, clip: Array, row: Array) -> tuple[Evidence, ...]:
        """More evidence on the most telling clip, such as what the method saw in it."""
        return ()

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        y, groups = self.name_classes(examples, healthy)
        heard: list[Heard] = [example.prepared for example in examples]
        shares = np.bincount(y, [one.clickless for one in heard]) / np.bincount(y)
        self.clickless = [c for c, share in zip(self.classes, shares, strict=True) if share > 0.3]
        counts = [len(one.rows) for one in heard]
        copies = [one.copies for one in heard if one.copies is not None]
        self.learn(
            Lessons(
                np.concatenate([one.rows for one in heard]),
                np.repeat(y, counts),
                np.repeat(groups, counts),
                np.concatenate(copies) if copies else None,
            )
        )

    def assess(self, prepared: Sequence[Heard]) -> list[Assessment]:
        return [self._assess(heard) for heard in prepared]

    def state(self) -> dict[str, Any]:
        return super().state() | {"clickless": self.clickless}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.clickless = state["clickless"]

    def _assess(self, heard: Heard) -> Assessment:
        probabilities, novelty = self.predict(heard)
        odds = np.log(probabilities.astype(float) + 1e-9)

        def pooled(chosen: Any) -> Assessment:
            return self.verdict(softmax(odds[chosen].mean(axis=0)), float(median(novelty[chosen])))

        found = pooled(slice(None))
        labels = np.array(self.classes)[odds.argmax(axis=1)]
        suspect = self._suspects(odds, heard) | (novelty > 1)
        if heard.clickless and found.candidates[0].label not in self.clickless:
            found = doubted(found, NO_CLICK)
        elif found.verdict == "no_fault" and too_many(suspect):
            found = _intermittent(found, pooled(suspect), suspect)
        found = with_rate_checked(found, heard, self.settings)
        if heard.clips is None:
            return found
        telling = int(odds[:, self.classes.index(found.candidates[0].label)].argmax())
        if found.reason == "intermittent":
            telling = int(np.argmin(odds[:, self.classes.index(self.healthy or "")] - 9 * suspect))
        clip = heard.clips[telling]
        found = replace(found, evidence=(*found.evidence, *self.show(clip, heard.rows[telling])))
        names = [
            None if odd else str(label) for label, odd in zip(labels, novelty > 1, strict=True)
        ]
        return with_evidence(found, heard, self.settings, suspect, names, telling)

    def _suspects(self, odds: Array, heard: Heard) -> Array:
        if self.healthy is None:
            return np.ones(len(odds), bool)
        column = self.classes.index(self.healthy)
        against = np.delete(odds, column, axis=1).max(axis=1) - odds[:, column]
        unhealthy = _CLEAR_ODDS if len(odds) >= FEW else 0
        return suspects(heard, against, doubtful=-_CLEAR_ODDS, unhealthy=unhealthy)


def _intermittent(most: Assessment, few: Assessment, suspect: Array) -> Assessment:
    """Most clips sound healthy, and a few do not."""
    if few.verdict == "fault" and (few.confidence or 0) >= _SURE_OF_A_FEW and suspect.sum() > 2:
        summary = Message(
            "{count} of its {total} sounds resemble the training examples of {label}.",
            label=few.label,
            count=int(suspect.sum()),
            total=len(suspect),
        )
        return replace(few, reason="intermittent", summary=summary, calibrated=False)
    return doubted(most, odd_few(suspect))
