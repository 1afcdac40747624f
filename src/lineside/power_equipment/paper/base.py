"""What the paper's method and its baselines share: their inputs, and how they are trained."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any

import numpy as np

from lineside.asset import Case, Example
from lineside.errors import InputError, UsageError
from lineside.evidence import Evidence
from lineside.message import Message
from lineside.nets import History, Placed, Schedule
from lineside.nets.devices import require_torch
from lineside.power_equipment.cases import pair_of
from lineside.power_equipment.distortion import distorted, seeded_by
from lineside.power_equipment.paper.inputs import BAND_SHARE, Visit, reduced, stacked
from lineside.power_equipment.paper.settings import HIGHEST_RATE_HZ, NetworkSettings
from lineside.power_equipment.updating import unit_digest
from lineside.recording import Array
from lineside.workflow.classifier import Labelled

_SPOILT_COPIES = 3
_USUAL_STEPS = 600
_BATCH = 32
_DAY_S = 86_400


def day_of(case: Case) -> float | None:
    """A case's time in days. One without a zone counts as UTC, the same on every machine."""
    if case.time is None:
        return None
    return case.time.replace(tzinfo=case.time.tzinfo or UTC).timestamp() / _DAY_S


class PairNetwork(Placed, Labelled):
    """A network that learns from `Visit` objects.

    Attributes
    ----------
    uses
        Whether it was trained on photos, and on sounds.
    """

    version = 2
    Settings = NetworkSettings
    uses = True, True
    training = History()

    def configure(self, options: Any) -> None:
        require_torch()
        super().configure(options)
        if options.split == "paper" and "distortion" not in self.settings.model_fields_set:
            self.adjust(distortion=getattr(options, "distort", 0.0))

    def adapt(self, sample_rates: Collection[float]) -> None:
        if self.settings.rate_hz is None:
            self.adjust(rate_hz=float(min([*sample_rates, HIGHEST_RATE_HZ])))

    def preparation(self) -> Hashable:
        return "paper", self.settings.rate, self.settings.distortion, self.settings.inputs

    def prepare(self, case: Case) -> Visit:
        pair, rate = pair_of(case), self.settings.rate
        warnings = []
        if pair.photo is not None and self.settings.inputs == "sound":
            pair = replace(pair, photo=None)
            warnings.append(Message("The photo was not used: this model judges sounds alone."))
        if pair.sound is not None and self.settings.inputs == "photo":
            pair = replace(pair, sound=None)
            warnings.append(Message("The sound was not used: this model judges photos alone."))
        if pair.sound is not None and (pair.sample_rate or 0) < 2 * BAND_SHARE * rate:
            pair = replace(pair, sound=None)
            warnings.append(
                Message(
                    "The sound was not used: this model needs a sample rate of {rate:g} Hz.",
                    rate=rate,
                )
            )
        if pair.photo is None and pair.sound is None:
            raise InputError("no_usable_input", warnings[-1])
        unit = unit_digest(f"{case.simulated} {case.site} {case.unit}") if case.unit else None
        return Visit(*reduced(pair, rate), unit, day_of(case), tuple(warnings))

    def augment(self, case: Case, prepared: Visit) -> Visit:
        if not (level := self.settings.distortion):
            return prepared
        # These draws are not those that spoil the test cases, which take one seed and not two.
        rng = seeded_by(pair := pair_of(case), 0, 1)
        spoilt = (distorted(pair, level, rng) for _ in range(_SPOILT_COPIES))
        return replace(prepared, copies=tuple(self.prepare(replace(case, data=p)) for p in spoilt))

    def name_classes(self, examples: Sequence[Example], healthy: str | None) -> tuple[Array, Array]:
        if not examples:
            raise UsageError(f"The method {self.name} found no input of its kind to train on.")
        return super().name_classes(examples, healthy)

    def history(self) -> tuple[Evidence, ...]:
        return self.training.curves()

    def lessons(
        self, examples: Sequence[Example], y: Array
    ) -> tuple[tuple[Array, ...], Array, Schedule]:
        """The inputs, targets and schedule for training on `examples`. It sets `uses`."""
        visits = [one for e in examples for one in (e.prepared, *e.prepared.copies)]
        inputs = stacked(visits)
        photos, sounds = (bool(present.any()) for present in inputs[-1].T)
        self.uses = photos, sounds
        if not all(self.uses):
            self.adjust(inputs="photo" if photos else "sound")
        # Faint defects take longer to find in spoilt photos.
        steps = _USUAL_STEPS * (2 if self.settings.distortion else 1)
        epochs = round(steps / math.ceil(len(visits) / _BATCH))
        schedule = Schedule(
            epochs=self.settings.epochs or min(max(epochs, 10), 200),
            batch_size=_BATCH,
            learning_rate=self.settings.learning_rate,
            weight_decay=0.05,
            cosine=True,
            clip=1.0,
        )
        return inputs, np.repeat(y, [1 + len(e.prepared.copies) for e in examples]), schedule
