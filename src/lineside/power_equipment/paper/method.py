"""The paper's method: coupled attention, two stages, feature groups and the closed loop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lineside.asset import Example
from lineside.finding import Assessment
from lineside.learn.calibration import softmax
from lineside.learn.novelty import Novelty
from lineside.nets import Network, Schedule
from lineside.power_equipment.paper import explain
from lineside.power_equipment.paper.base import PairNetwork
from lineside.power_equipment.paper.inputs import Visit, stacked
from lineside.power_equipment.paper.loop import Loop, Reading, Trace
from lineside.power_equipment.paper.settings import PaperSettings
from lineside.power_equipment.updating import Updatable
from lineside.recording import Array
from lineside.workflow.classifier import strangers
from lineside.workflow.verdicts import withdrawn

if TYPE_CHECKING:
    from torch import nn

_AFTER_TRAINING = Schedule(epochs=3, learning_rate=3e-4, cosine=True)
_UPDATE = Schedule(epochs=1, learning_rate=5e-3, weight_decay=0.05, cosine=True)
_UPDATE_CASES = 10_000
_MOST_REPEATED = 25
_FAMILIAR = "looks", "spectrum"


class TwoStages(PairNetwork):
    """The paper's method, with any of its parts left out.

    Attributes
    ----------
    first, second
        The stages. Only the second learns after the first training.
    novelties
        For each of a `Reading`'s descriptions of an input, how familiar it is.
    contrast
        Whether it learnt from the photos' local contrast. Version 1 learnt from their pixels.
    """

    name = "paper"
    Settings = PaperSettings
    first: Network
    second: Network
    loop: Loop
    n_signs: int
    novelties: dict[str, Novelty]
    contrast = True

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        y, _ = self.name_classes(examples, healthy)
        inputs, targets, schedule = self.lessons(examples, y)
        self.n_signs = len(self.classes)
        self.first = Network(self._first, seed=self.seed, device=self.device)
        self.second = Network(self._second, seed=self.seed, device=self.device)
        from lineside.power_equipment.paper.stages import BothStages, joint_loss

        second = self.second.module if self.settings.second_stage else None
        both = Network(
            lambda: BothStages(self.first.module, second), seed=self.seed, device=self.device
        )
        self.training = both.fit(inputs, targets, schedule, loss=joint_loss, title=self.name)
        read = self._with_readings(examples)
        self.loop = Loop.begin(self.settings, [example.prepared for example in read])
        self._know(read)
        copies = [e._replace(prepared=one) for e in examples for one in e.prepared.copies]
        self._close_loop(read, self._with_readings(copies), _AFTER_TRAINING)

    def assess(self, prepared: Sequence[Visit | Reading]) -> list[Assessment]:
        return [self._judged(case, self.loop)[-1] for case in prepared]

    def follow(self, visit: Visit, label: str | None, loop: Loop) -> Assessment:
        """Judge a visit by `loop`, and only then add it and its confirmed `label` to the loop."""
        reading, diagnosis, assessment = self._judged(visit, loop)
        loop.observe(reading, diagnosis, self._code(label), self._code(self.healthy))
        return assessment

    def embed(self, prepared: Visit) -> Array:
        return self._read([prepared])[0].maps.max(axis=-1).reshape(1, -1)

    def _first(self) -> "nn.Module":
        from lineside.power_equipment.paper.stages import FirstStage

        return FirstStage(self.n_signs, self.settings, self.uses)

    def _second(self) -> "nn.Module":
        from lineside.power_equipment.paper.stages import SecondStage

        return SecondStage(self.n_signs, len(self.classes), self.settings.width)

    def _code(self, label: str | None) -> int | None:
        codes = {name.casefold(): code for code, name in enumerate(self.classes)}
        return codes.get((label or "").casefold())

    def _first_stage(self, visits: Sequence[Visit]) -> tuple[list[Reading], Array]:
        """Each visit's reading, and the places that speak for each class."""
        _, frames, present = inputs = stacked(visits, self.contrast)
        scores, maps, weights, places, looks, *_ = self.first.predict(inputs, batch_size=64)
        when = [visit.unit for visit in visits], [visit.day for visit in visits]
        fields = scores, maps, weights, present, looks, frames.mean(axis=1), *when
        return list(map(Reading, *fields)), places

    def _read(self, cases: Sequence[Visit | Reading]) -> list[Reading]:
        visits = [case for case in cases if isinstance(case, Visit)]
        read = iter(self._first_stage(visits)[0] if visits else ())
        return [next(read) if isinstance(case, Visit) else case for case in cases]

    def _with_readings(self, examples: Sequence[Example]) -> list[Example]:
        readings = self._read([example.prepared for example in examples])
        return [e._replace(prepared=one) for e, one in zip(examples, readings, strict=True)]

    def _diagnosis(self, reading: Reading, loop: Loop) -> tuple[list[Trace], Array]:
        """The visit's feature group, and the last stage's probabilities."""
        group = loop.group(reading)
        if not self.settings.second_stage:
            return group, group[0].signs
        scores = self.second.predict((reading.maps[None], loop.weighted(reading, group)[None]))
        return group, softmax(scores[0].astype(float))

    def _judged(self, case: Visit | Reading, loop: Loop) -> tuple[Reading, Array, Assessment]:
        (reading,), places = (
            self._first_stage([case]) if isinstance(case, Visit) else ([case], None)
        )
        group, diagnosis = self._diagnosis(reading, loop)
        novelties = [
            float(self.novelties[name].scores(getattr(reading, name)[None])[0])
            for name, present in zip(_FAMILIAR, reading.present, strict=True)
            if present and name in self.novelties
        ]
        found = explain.advised(self.verdict(diagnosis, max(novelties, default=0.0)))
        if warning := loop.warning(reading, group):
            sign, defect = (self.classes[code] for code in warning)
            found = explain.warned(found, sign, defect, int(loop.counts[warning]))
        if isinstance(case, Visit) and places is not None:
            shown = explain.evidence(case, reading, group, places[0], self.settings.rate)
            found = replace(found, warnings=case.warnings, evidence=(*found.evidence, *shown))
        return reading, diagnosis, found

    def _know(self, examples: Sequence[Example]) -> None:
        """Learn what familiar inputs are like."""
        self.novelties = {}
        for side, name in enumerate(_FAMILIAR):
            own = [example for example in examples if example.prepared.present[side]]
            if len(own) > 1:
                y = np.array([self._code(example.label) for example in own])
                units = strangers(y, np.array([example.group for example in own]))
                X = np.array([getattr(example.prepared, name) for example in own], float)
                self.novelties[name] = Novelty.fit(X, y, units)

    def _close_loop(
        self, confirmed: Sequence[Example], rehearsed: Sequence[Example], schedule: Schedule
    ) -> None:
        """Go through `confirmed` in time order; then teach the second stage both lots (Eq. 29)."""
        from lineside.power_equipment.paper.stages import feedback_loss

        loop, healthy = self.loop, self._code(self.healthy)

        def lesson(example: Example, group: Sequence[Trace]) -> tuple[Any, ...]:
            reading, signs = example.prepared, group[0].signs
            first = np.pad(signs, (0, len(self.classes) - len(signs)))
            return reading.maps, loop.weighted(reading, group), self._code(example.label), first

        lessons = []
        for example in sorted(confirmed, key=lambda example: example.prepared.day or 0):
            group, diagnosis = self._diagnosis(example.prepared, loop)
            lessons.append(lesson(example, group))
            loop.observe(example.prepared, diagnosis, self._code(example.label), healthy)
        lessons += [lesson(example, loop.group(example.prepared)) for example in rehearsed]
        if self.settings.feedback and self.settings.second_stage:
            maps, signs, y, first = map(np.array, zip(*lessons, strict=True))
            self.second.fit(
                (maps, signs), (y, first), schedule, loss=feedback_loss, title="Feedback"
            )


class Paper(TwoStages, Updatable):
    """The paper's method, which a model file can hold and `update` can teach."""

    saveable = True
    units_to_score = 30

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        super().fit(examples, healthy)
        self.keep(examples)

    def keep(self, examples: Sequence[Example]) -> None:
        super().keep(examples)
        self.kept = [
            example._replace(prepared=replace(example.prepared, unit=None, day=None))
            for example in self._with_readings(self.kept)
        ]

    def _judged(self, case: Visit | Reading, loop: Loop) -> tuple[Reading, Array, Assessment]:
        reading, diagnosis, found = super()._judged(case, loop)
        if found.verdict == "no_fault" and not reading.present.all():
            # From few pairs, it learns which units were healthy by either input alone.
            paired = [example.prepared.present.all() for example in self.kept]
            found = withdrawn(found, explain.ONE_MISSING) if np.mean(paired) > 0.5 else found
        return reading, diagnosis, found

    def revised(self, confirmed: Sequence[Example], rehearsed: Sequence[Example]) -> Self:
        new = copy(self)
        labels = {str(e.label) for e in confirmed if self._code(e.label) is None}
        new.classes = [*self.classes, *sorted(labels)]
        state = self.second.state()
        for name in ("head.weight", "head.bias"):
            old = state["weights"][name]
            state["weights"][name] = np.concatenate([old, np.zeros_like(old[[0] * len(labels)])])
        new.second = Network.restore(state, new._second, self.device)
        # Confirmed findings are always learnt, whichever parts the first training left out.
        new.adjust(second_stage=True, feedback=True)
        new.loop = Loop.restore(new.settings, self.loop.state())
        new.loop.counts = np.pad(new.loop.counts, ((0, 0), (0, len(labels))))
        read = self._with_readings(confirmed)
        new._know([*self.kept, *read])
        # Findings are mostly of a few labels. Repeating the others keeps those from being blamed
        # for all that is different about a new site.
        counts = Counter(example.label for example in read)
        most = min(max(counts.values()), _MOST_REPEATED)
        again = [*rehearsed, *(e for e in read for _ in range(1, round(most / counts[e.label])))]
        epochs = max(_UPDATE_CASES // (len(read) + len(again)), 5)
        new._close_loop(read, again, replace(_UPDATE, epochs=epochs))
        return new

    def to_arrays(self, prepared: Visit | Reading) -> dict[str, Any]:
        return dict(vars(self._read([prepared])[0]))

    def from_arrays(self, arrays: Mapping[str, Any]) -> Reading:
        return Reading(**arrays)

    def state(self) -> dict[str, Any]:
        return (
            super().state()
            | Updatable.state(self)
            | {
                "uses": list(self.uses),
                "n_signs": self.n_signs,
                "contrast": self.contrast,
                "first": self.first.state(),
                "second": self.second.state(),
                "loop": self.loop.state(),
                "novelties": {name: asdict(novelty) for name, novelty in self.novelties.items()},
            }
        )

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        return {**state, "contrast": False}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        Updatable.restore(self, state)
        self.uses, self.n_signs = tuple(state["uses"]), state["n_signs"]
        self.contrast = state["contrast"]
        self.first = Network.restore(state["first"], self._first, self.device)
        self.second = Network.restore(state["second"], self._second, self.device)
        self.loop = Loop.restore(self.settings, state["loop"])
        self.novelties = {name: Novelty(**own) for name, own in state["novelties"].items()}
