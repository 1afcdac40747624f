"""What the default methods make of a case before anything is learnt."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lineside.asset import Case, Example
from lineside.dsp.frames import resample, stretches
from lineside.dsp.noise import noisy_copies
from lineside.dsp.rooms import retaken
from lineside.dsp.sound_features import BASE_RATE_HZ, blocks_of
from lineside.errors import InputError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.options import Options, Weights
from lineside.power_equipment.cases import Pair, pair_of
from lineside.power_equipment.distortion import spoilt
from lineside.power_equipment.hearing import hear, joined
from lineside.power_equipment.physics import BURSTS, NOT_EXAMINED, TOO_LOW, by_physics, withheld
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
        What sounds are resampled to; by default the lowest rate in the training data.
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
    """

    views: tuple[View, ...] = ()
    rows: Array | None = None
    versions: Array | None = None
    physics: Assessment | None = None
    warnings: tuple[Message, ...] = ()
    doubts: tuple[Doubt, ...] = ()


class Observer(Updatable):
    """Describes a photo by a frozen backbone, and a sound by its features.

    Attributes
    ----------
    inputs
        Which of the two it looks at: once fitted, those that it has learnt. Until it is
        configured for training it looks at neither, and a sound is judged by physics alone.
    saved
        The backbone of the model file that it came from.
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
        return self.inputs, self.settings, self._distortion, self.saved

    @property
    def backbone(self) -> Backbone:
        """The one in the model file, or else the one that the settings name."""
        return replace(self.saved or Backbone(self.settings.weights), device=self.device)

    def prepare(self, case: Case) -> Observation:
        pair = pair_of(case)
        views: tuple[View, ...] = ()
        rows, as_recorded, warnings, doubts = None, None, [], []
        if pair.photo is not None and "photo" in self.inputs:
            views = (self.backbone.view(pair.photo, self.settings.patches),)
        elif pair.photo is not None:
            warnings.append(Message("The photo was not examined: the model has learnt no photos."))
            doubts += [NOT_EXAMINED] * ("photo" in self.takes)
        if pair.sound is not None and "sound" in self.inputs:
            clips, rate = self._clips(pair), self.settings.rate_hz
            rows, indicators = hear(clips, rate)
            # Physics listens to the sound as it was recorded, ultrasound included.
            as_recorded = indicators if pair.sample_rate == rate <= len(pair.sound) else None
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
        heard = pair.sound is not None and not self._training
        physics = by_physics(replace(pair, photo=None), as_recorded) if heard else None
        if physics and physics.reason in BURSTS:
            doubts.insert(0, Doubt(physics.reason, physics.summary, physics.advice))
        return Observation(views, rows, None, physics, tuple(warnings), tuple(doubts))

    def augment(self, case: Case, prepared: Observation) -> Observation:
        # Not the seed of any test case's distortion.
        worse = pair_of(spoilt(case, self._distortion, 2**32)) if self._distortion else None
        if worse and worse.photo is not None and prepared.views:
            view = self.backbone.view(worse.photo, self.settings.patches)
            prepared = replace(prepared, views=(*prepared.views, view))
        if prepared.rows is None:
            return prepared
        chosen, rate = _spread(len(prepared.rows), _MOST_CLIPS_LEARNT), self.settings.rate_hz
        clips = self._clips(pair_of(case))[chosen]
        copies = np.concatenate([noisy_copies(clips, rate), retaken(clips, rate)], axis=1)
        if worse:
            copies[:, 0] = self._clips(worse)[chosen]
        rows = hear(copies.reshape(-1, rate), rate)[0].reshape(copies.shape[:2])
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

    def learnt(self, inputs: Collection[str]) -> None:
        """End a fit, which has learnt `inputs`."""
        self.inputs, self._training = tuple(name for name in INPUTS if name in inputs), False

    def state(self) -> dict[str, Any]:
        backbone = self.backbone.state(self.settings.patches) if "photo" in self.inputs else None
        return super().state() | {"inputs": self.inputs, "backbone": backbone}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        # Those that an earlier version had built in.
        self.adjust(**state.get("settings", {}))
        self.learnt(state["inputs"])
        self.saved = state["backbone"] and Backbone.restore(state["backbone"])

    def _clips(self, pair: Pair) -> Array:
        assert pair.sound is not None
        assert pair.sample_rate is not None
        rate = self.settings.rate_hz
        return stretches(resample(pair.sound, pair.sample_rate, rate), rate)[0]


def with_physics(found: Assessment, observed: Observation) -> Assessment:
    """Add the sound's indicators, and withhold an all-clear that is in doubt."""
    physics = observed.physics
    found = replace(
        found,
        warnings=(*found.warnings, *observed.warnings),
        evidence=(*found.evidence, *(physics.evidence if physics else ())),
    )
    return reduce(withheld, observed.doubts, found)


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(int)
