"""A classifier for each input, with a record of which labels that input cannot tell apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lineside.learn.calibration import softmax, temper
from lineside.learn.instances import InstanceClassifier
from lineside.learn.sounds import SoundClassifier
from lineside.learn.splits import group_folds
from lineside.power_equipment.familiar import FamiliarParts
from lineside.power_equipment.observations import Observation
from lineside.recording import Array

_SHARPNESS = 0.5
# How many units' worth of trust, and of doubt, a classifier gets before its record is counted.
_TRUST, _DOUBT = 1.0, 0.05


class Opinion(NamedTuple):
    """What one input says.

    Attributes
    ----------
    support
        For each class, the log of how much likelier this input is under it than on average.
    strangeness, novelty
        Above 1, the input is unfamiliar: as a whole, as a ruined one is, or in any respect.
    """

    support: Array
    strangeness: float
    novelty: float


@dataclass(frozen=True, eq=False)
class Sight:
    """Judges photos. `record` is as `_record` returns it."""

    head: InstanceClassifier
    familiar: FamiliarParts
    record: Array

    @classmethod
    def fit(
        cls,
        observed: Sequence[Observation],
        y: Array,
        groups: Array,
        n_classes: int,
        *,
        plain: Array,
        seed: int,
        start: InstanceClassifier | None = None,
    ) -> Self:
        """Learn from cases that all have a photo, going on from `start` if there is one."""
        bags = np.array([view.parts for one in observed for view in one.views])
        counts = [len(one.views) for one in observed]
        y, groups, plain = (np.repeat(one, counts) for one in (y, groups, plain))
        folds = group_folds(y, groups, n_folds=3, seed=seed)
        held_out = np.eye(n_classes)[y]
        for fold in np.unique(folds) if folds.any() else ():
            own = folds == fold
            head = InstanceClassifier.fit(bags[~own], y[~own], n_classes)
            held_out[own] = head.probabilities(bags[own])
        return cls(
            InstanceClassifier.fit(bags, y, n_classes, start),
            FamiliarParts.fit(bags, groups, plain if plain.any() else ~plain),
            _record(held_out, y, groups, n_classes),
        )

    def opinion(self, parts: Array) -> Opinion:
        """On one photo."""
        whole, spot = self.familiar.novelty(parts)
        return Opinion(
            _support(self.head.probabilities(parts), self.record), whole, max(whole, spot)
        )

    def heat(self, patches: Array, label: int) -> Array:
        """From 0 to 1, how much each patch speaks for the class `label` and against the others."""
        scores = self.head.scores(patches)
        lead = scores[..., label] - np.median(scores[..., label])
        # A lead of a few units is what it takes to move the probability.
        return (lead / max(lead.max(), 4)).clip(0) ** 2

    def state(self) -> dict[str, Any]:
        """Arrays, for a model file."""
        return {"head": vars(self.head), "familiar": vars(self.familiar), "record": self.record}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        head, familiar = InstanceClassifier(**state["head"]), FamiliarParts(**state["familiar"])
        return cls(head, familiar, state["record"])


@dataclass(frozen=True, eq=False)
class Hearing:
    """Judges sounds. `classes` are the positions of those that it has heard."""

    classifier: SoundClassifier
    classes: Array
    record: Array

    @classmethod
    def fit(
        cls,
        observed: Sequence[Observation],
        y: Array,
        groups: Array,
        n_classes: int,
        *,
        rate_hz: int,
        seed: int,
    ) -> Self:
        """Learn from cases that all have a sound."""
        each = [one.versions for one in observed if one.versions is not None]
        versions = np.concatenate(each)
        y, groups = (np.repeat(one, list(map(len, each))) for one in (y, groups))
        classes, own = np.unique(y, return_inverse=True)
        classifier = SoundClassifier.fit(
            versions[:, 0],
            versions[:, 1:],
            own,
            groups,
            length=rate_hz,
            sample_rate=rate_hz,
            seed=seed,
        )
        held_out = classifier.held_out @ np.eye(n_classes)[classes]
        return cls(classifier, classes, _record(held_out, y, groups, n_classes))

    def opinion(self, rows: Array) -> Opinion:
        """On the seconds of one sound."""
        probabilities, novelty = self.classifier.predict(rows)
        pooled = np.zeros(len(self.record))
        pooled[self.classes] = softmax(np.log(probabilities + 1e-9).mean(axis=0))
        usual = float(np.median(novelty))
        return Opinion(_support(pooled, self.record), usual, usual)

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        return vars(self) | {"classifier": self.classifier.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        return cls(SoundClassifier.restore(state["classifier"]), state["classes"], state["record"])


def _record(held_out: Array, y: Array, groups: Array, n_classes: int) -> Array:
    """How much likelier each answer (column) is under each class (row) than on average.

    It is counted on units that the classifier had not seen. So where a defect is invisible, the
    photo's guess about it counts for nothing. A class that never had this input gets 1.
    """
    record = np.ones((n_classes, n_classes))
    present = np.unique(y)
    for label in present:
        units = len(np.unique(groups[y == label]))
        # A class's only unit was never learnt while it was held out.
        counts = (units > 1) * units * temper(held_out[y == label], _SHARPNESS).mean(
            axis=0
        ) + _DOUBT
        counts[label] += _TRUST
        record[label] = counts / counts.sum()
    record[present] /= record[present].mean(axis=0)
    return record


def _support(probabilities: Array, record: Array) -> Array:
    return np.log(record @ temper(probabilities, _SHARPNESS))
