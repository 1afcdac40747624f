"""What the default methods make of a case before anything is learnt."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lineside.asset import Case, Example
from lineside.dsp.frames import resample
from lineside.dsp.noise import noisy_copies
from lineside.dsp.rooms import retaken
from lineside.dsp.sound_features import BASE_RATE_HZ, blocks_of
from lineside.errors import InputError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.options import Options, Weights
from lineside.power_equipment.cases import Pair, pair_of
from lineside.power_equipment.distortion import spoilt
from lineside.power_equipment.hearing import Ear, humming, joined
from lineside.power_equipment.indicators import Indicators
from lineside.power_equipment.physics import (
    BURSTS,
    NOT_EXAMINED,
    SIGNS,
    TOO_LOW,
    by_physics,
    signs_of,
    withheld,
)
from lineside.power_equipment.updating import Updatable
from lineside.power_equipment.views import Backbone, View
from lineside.recording import Array
from lineside.workflow.verdicts import Doubt

INPUTS = ("photo", "sound")
N_RETAKEN = 2
UNLEARNT = Assessment(
    verdict="cannot_assess",
    reason="missing_input",
    summary=Message("Not assessed, so its condition is not known."),
    advice=Message("This method needs the other input."),
)

_HIGHEST_RATE_HZ = 32_000
_MOST_CLIPS_LEARNT = 8
_MOST_CLIPS_KEPT = 2
_MOSTLY_HUMMING = 0.9
_SIGN_MARGIN = 1.25

Patches = Annotated[int, Field(ge=100, le=1024)]


class ObserverSettings(Options):
    """What ``--set`` may change.

    Attributes
    ----------
    weights
        The backbone's: ``pretrained``, or a local copy of its ``model.safetensors``.
    patches
        How many patches of 14 pixels a photo is examined as. More show finer defects, more slowly.
    rate_hz
        The sample rate that sounds are learnt at; by default the lowest rate in the training data.
    """

    weights: Weights = "pretrained"
    patches: Patches = 289
    rate_hz: Annotated[int | None, Field(ge=4000, le=96_000)] = None


@dataclass(frozen=True, eq=False)
class Observation:
    """A prepared case.

    Attributes
    ----------
    views
        The photo, if there is one, and for training perhaps a spoilt copy of it.
    rows
        The features of each second of the sound, or None.
    versions
        For training: those of some seconds, each followed by copies in noise and other places.
    physics
        The verdict on the sound with no model, and its evidence.
    doubts
        Why the case can get no all-clear, whatever the model makes of it.
    signs
        The sound's `signs_of`; zeros if it has no steady hum, or they were not kept.
    """

    views: tuple[View, ...] = ()
    rows: Array | None = None
    versions: Array | None = None
    physics: Assessment | None = None
    warnings: tuple[Message, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    signs: Sequence[float] = (0,) * len(SIGNS)


class Observer(Updatable):
    """Describes a photo by a frozen backbone, and a sound by its features.

    Attributes
    ----------
    inputs
        Which of the two it looks at: once fitted, those that it has learnt. Until it is
        configured for training it looks at neither, and a sound is judged by physics alone.
    saved
        The backbone of the model file that it came from.
    pulses, general
        As in its `Ear`.
    tolerated
        For each of `SIGNS`, the strength from which it withholds an all-clear.
    """

    Settings: ClassVar[type[Options]] = ObserverSettings
    saveable = True
    starts_afresh = True
    most_kept = 500
    takes: ClassVar[tuple[str, ...]] = INPUTS
    inputs: tuple[str, ...] = ()
    _training = False
    _distortion = 0.0
    saved: Backbone | None = None
    pulses, general = True, False
    tolerated: Array = np.ones(len(SIGNS))

    def configure(self, options: Any) -> None:
        super().configure(options)
        self.inputs, self._training = self.takes, True
        if getattr(options, "split", None) == "paper":
            self._distortion = options.distort

    def adapt(self, sample_rates: Collection[float]) -> None:
        self.inputs, self._training = self.takes, True
        if sample_rates and self.settings.rate_hz is None:
            rate = round(min(*sample_rates, _HIGHEST_RATE_HZ))
            self.adjust(rate_hz=rate)

    def preparation(self) -> Hashable:
        return self.inputs, self.settings, self._distortion, self.saved, self.ear

    @property
    def backbone(self) -> Backbone:
        """The one in the model file, or else the one that the settings name."""
        return replace(self.saved or Backbone(self.settings.weights), device=self.device)

    @property
    def ear(self) -> Ear:
        """What describes its sounds."""
        return Ear(self.settings.rate_hz, self.pulses, self.general)

    def prepare(self, case: Case) -> Observation:
        pair = pair_of(case)
        views: tuple[View, ...] = ()
        rows, indicators, warnings, doubts = None, None, [], []
        if pair.photo is not None and "photo" in self.inputs:
            views = (self.backbone.view(pair.photo, self.settings.patches),)
        elif pair.photo is not None:
            warnings.append(Message("The photo was not examined: the model has learnt no photos."))
            doubts += [NOT_EXAMINED] * ("photo" in self.takes)
        if pair.sound is not None and "sound" in self.inputs:
            clips, rate = self._clips(pair), self.settings.rate_hz
            rows, heard = self.ear.hear(clips)
            # Physics listens to the sound as it was recorded, ultrasound included.
            indicators = heard if pair.sample_rate == clips.shape[1] <= len(pair.sound) else None
            if (pair.sample_rate or 0) < min(rate, BASE_RATE_HZ):
                note = Message(
                    "The model learnt sounds at {rate} samples a second. "
                    "Record at that rate or more.",
                    rate=rate,
                )
                warnings.append(note)
                doubts.append(TOO_LOW)
        if not views and rows is None:
            if self._training:
                raise InputError(UNLEARNT.reason, UNLEARNT.advice)
            return Observation(physics=by_physics(pair))
        if pair.sound is None or pair.sample_rate is None or "sound" not in self.takes:
            return Observation(views, warnings=tuple(warnings), doubts=tuple(doubts))
        indicators = indicators or Indicators.of(pair.sound, pair.sample_rate)
        physics = by_physics(Pair(None, pair.sound, pair.sample_rate), indicators)
        if physics.reason in BURSTS:
            doubts.insert(0, Doubt(physics.reason, physics.summary, physics.advice))
        signs = signs_of(indicators)
        return Observation(views, rows, None, physics, tuple(warnings), tuple(doubts), signs)

    def augment(self, case: Case, prepared: Observation) -> Observation:
        # Not the seed of any test case's distortion.
        worse = pair_of(spoilt(case, self._distortion, 2**32)) if self._distortion else None
        if worse and worse.photo is not None and prepared.views:
            view = self.backbone.view(worse.photo, self.settings.patches)
            prepared = replace(prepared, views=(*prepared.views, view))
        if prepared.rows is None:
            return prepared
        chosen, rate = _spread(len(prepared.rows), _MOST_CLIPS_LEARNT), self.settings.rate_hz

        def seconds(pair: Pair) -> Array:
            clips = self._clips(pair)[chosen]
            return np.ascontiguousarray(resample(clips, clips.shape[1], rate))

        clips = seconds(pair_of(case))
        copies = np.concatenate([noisy_copies(clips, rate), retaken(clips, rate)], axis=1)
        if worse:
            copies[:, 0] = seconds(worse)
        rows = self.ear.hear(copies.reshape(-1, rate))[0].reshape(copies.shape[:2])
        return replace(prepared, versions=np.column_stack([prepared.rows[chosen], rows]))

    def without_bulk(self, prepared: Observation) -> Observation:
        physics = prepared.physics and replace(prepared.physics, evidence=())
        return replace(
            prepared, views=tuple(View(v.parts) for v in prepared.views), physics=physics
        )

    def keep(self, examples: Sequence[Example]) -> None:
        super().keep(examples)
        # Just as a model file would give them back, so that saving changes no later update.
        self.kept = [
            one._replace(prepared=self.from_arrays(self.to_arrays(one.prepared)))
            for one in self.kept
        ]

    def to_arrays(self, prepared: Observation) -> dict[str, Any]:
        sound = None
        if prepared.versions is not None:
            some = prepared.versions[_spread(len(prepared.versions), _MOST_CLIPS_KEPT)]
            sound = {name: some[name].astype(np.float16) for name in blocks_of(some)}
        return {"photo": prepared.views[0].parts if prepared.views else None, "sound": sound}

    def from_arrays(self, arrays: Mapping[str, Any]) -> Observation:
        views = () if arrays["photo"] is None else (View(arrays["photo"]),)
        if arrays["sound"] is None:
            return Observation(views)
        versions = joined(arrays["sound"])
        return Observation(views, versions[:, 0], versions)

    def sounds_in(self, examples: Sequence[Example]) -> tuple[Array, Array]:
        """The `Observation.versions` of `examples` that all have a sound, and whose each row is.

        If nearly all of them hum, the pulses are left out, from here on.
        """
        each = [example.prepared.versions for example in examples]
        hum = joined({"hum": np.concatenate([one["hum"][:, 0] for one in each])})
        self.pulses = self.general or (self.pulses and humming(hum) < _MOSTLY_HUMMING)
        names = [name for name in blocks_of(each[0]) if self.pulses or name != "pulses"]
        versions = joined({name: np.concatenate([one[name] for one in each]) for name in names})
        return versions, np.arange(len(each)).repeat(list(map(len, each)))

    def tolerate(self, healthy: Iterable[Example]) -> None:
        """Let no sign raise a doubt that is little stronger than in nearly all of these."""
        if signs := [one.prepared.signs for one in healthy if any(one.prepared.signs)]:
            usual = np.quantile(signs, 0.95, axis=0, method="higher")
            self.tolerated = np.maximum(self.tolerated, _SIGN_MARGIN * usual)

    def with_physics(self, found: Assessment, observed: Observation) -> Assessment:
        """Add the sound's indicators, and withhold an all-clear that is in doubt."""
        physics = observed.physics
        found = replace(
            found,
            warnings=(*found.warnings, *observed.warnings),
            evidence=(*found.evidence, *(physics.evidence if physics else ())),
        )
        signs = compress(SIGNS, observed.signs >= self.tolerated)
        return reduce(withheld, (*observed.doubts, *signs), found)

    def learnt(self, inputs: Collection[str]) -> None:
        """End a fit, which has learnt `inputs`."""
        self.inputs, self._training = tuple(name for name in INPUTS if name in inputs), False

    def state(self) -> dict[str, Any]:
        backbone = self.backbone.state(self.settings.patches) if "photo" in self.inputs else None
        sound = {"pulses": self.pulses, "general": self.general, "tolerated": self.tolerated}
        return super().state() | {"inputs": self.inputs, "backbone": backbone} | sound

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        # Those that an earlier version had built in.
        self.adjust(**state.get("settings", {}))
        self.learnt(state["inputs"])
        self.saved = state["backbone"] and Backbone.restore(state["backbone"])
        self.pulses, self.general = state["pulses"], state["general"]
        self.tolerated = state["tolerated"]

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        return {**state, "pulses": True, "general": True, "tolerated": np.full(len(SIGNS), np.inf)}

    def _clips(self, pair: Pair) -> Array:
        assert pair.sound is not None
        assert pair.sample_rate is not None
        return self.ear.clips(pair.sound, pair.sample_rate)


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(int)
