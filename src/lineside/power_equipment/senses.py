"""A classifier for each input, with a record of which labels that input cannot tell apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lineside.dsp.sound_features import blocks_of
from lineside.dsp.statistics import median
from lineside.learn.calibration import fit_temperature, softmax, temper
from lineside.learn.discriminant import Discriminant
from lineside.learn.instances import InstanceClassifier
from lineside.learn.sounds import SoundClassifier
from lineside.learn.splits import group_folds
from lineside.power_equipment.familiar import FamiliarRegions
from lineside.power_equipment.hearing import hums
from lineside.power_equipment.observations import N_RETAKEN, Observation
from lineside.recording import Array

_SHARPNESS = 0.5
_NOISE = 1.5
_UNITS_TO_CHOOSE = 15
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
    passing
        For a sound, the `support` of each second.
    """

    support: Array
    strangeness: float
    novelty: float
    passing: Array | None = None


@dataclass(frozen=True, eq=False)
class Sight:
    """Judges photos. `record` is as `_record` returns it."""

    head: InstanceClassifier
    familiar: FamiliarRegions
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
            FamiliarRegions.fit(bags, groups, plain if plain.any() else ~plain),
            _sharpened(_record(held_out, y, groups, n_classes), held_out, y, groups),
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
        head, familiar = InstanceClassifier(**state["head"]), FamiliarRegions(**state["familiar"])
        return cls(head, familiar, state["record"])


@dataclass(frozen=True, eq=False)
class Hearing:
    """Judges sounds.

    Sounds with no hum, as from a discharge detector, differ mostly by their recorder, and with few
    units the general `classifier` learns that. So unless it does clearly better on them, a `simple`
    one names the class by the pulses alone, and the general one says how familiar the sound is.
    `classes` are the positions of the classes that were heard.
    """

    classifier: SoundClassifier
    simple: Discriminant | None
    classes: Array
    record: Array

    @classmethod
    def fit(
        cls, versions: Array, y: Array, groups: Array, n_classes: int, *, decoys: Array, seed: int
    ) -> Self:
        """Learn from rows of `Observation.versions`, with the class and the unit of each."""
        classes, own = np.unique(y, return_inverse=True)
        classifier = SoundClassifier.fit(
            versions[:, 0], versions[:, 1:], own, groups, decoys=decoys, seed=seed
        )
        assert classifier.held_out is not None
        pulsing = "pulses" in blocks_of(versions) and not hums(versions[:, 0])
        if pulsing and len(set(groups)) >= _UNITS_TO_CHOOSE:
            simple, held_out = _discriminant(versions, own, groups, seed)
            if not _clearly_better(classifier.held_out, held_out, own, groups):
                return cls(classifier, simple, classes, np.ones((n_classes, n_classes)))
        held_out = classifier.held_out @ np.eye(n_classes)[classes]
        return cls(classifier, None, classes, _record(held_out, y, groups, n_classes))

    def opinion(self, rows: Array) -> Opinion:
        """On the seconds of one sound."""
        guarded = self.classifier.guard(rows)
        probabilities, novelty = self.classifier.predict(rows, guarded)
        logs = np.log(probabilities + 1e-9)
        if self.simple:
            logs = self.simple.scores(rows["pulses"])
        # The whole sound, and then each second.
        answers = np.zeros((1 + len(logs), len(self.record)))
        answers[:, self.classes] = heard = softmax(np.vstack([logs.mean(axis=0), logs]))
        support = _support(answers, self.record)
        if self.simple:  # It is too small to learn units by heart, so it is taken at its word.
            support[:, self.classes] = np.log(len(self.classes) * heard + 0.01)
        usual = float(median(novelty))
        # A new unit may rattle in a way of its own and still be judged; plain noise may not.
        strangeness = max(usual / 2, _NOISE * float(median(guarded)))
        return Opinion(support[0], strangeness, usual, support[1:])

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        simple = self.simple and vars(self.simple)
        return vars(self) | {"classifier": self.classifier.state(), "simple": simple}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        classifier = SoundClassifier.restore(state["classifier"])
        simple = state["simple"] and Discriminant(**state["simple"])
        return cls(**{**state, "classifier": classifier, "simple": simple})


def _discriminant(
    versions: Array, y: Array, groups: Array, seed: int
) -> tuple[Discriminant, Array]:
    """A discriminant on the pulses, and its probabilities for held-out units."""
    # A room's echo would pass for a part that rings, so the copies in other places are left out.
    X, n_classes = versions["pulses"][:, :-N_RETAKEN], y.max() + 1

    def fitted(chosen: Array) -> Discriminant:
        each = y[chosen].repeat(X.shape[1])
        return Discriminant.fit(X[chosen].reshape(len(each), -1), each, n_classes)

    folds, scores = group_folds(y, groups, seed=seed), np.zeros((len(y), n_classes))
    for fold in np.unique(folds):
        scores[folds == fold] = fitted(folds != fold).scores(X[folds == fold, 0])
    whole, held_out = fitted(folds >= 0), softmax(scores)
    # It is made as unsure as its record. That also flattens the prior, which the fusion adds whole.
    prior = np.log(np.bincount(y))
    trust = 1 / max(fit_temperature(softmax(scores + prior), y, groups), 1)
    return Discriminant(trust * whole.weights, trust * (whole.offsets + prior) - prior), held_out


def _clearly_better(one: Array, other: Array, y: Array, groups: Array) -> bool:
    """Whether held-out probabilities lead others in accuracy by three standard errors, over units.

    Three, because the general classifier's weights were fitted to these same probabilities.
    """
    _, unit, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    leads = np.bincount(unit, 1.0 * (one.argmax(axis=1) == y) - (other.argmax(axis=1) == y)) / sizes
    return bool(leads.mean() >= 3 * leads.std() / np.sqrt(len(leads)))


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
    # A poor record on a few units may discount an answer, but never turn it into another.
    block = np.ix_(present, present)
    most = np.where(np.eye(len(present)), 1, 0.9) * record.diagonal()[present]
    record[block] = np.minimum(record[block], most)
    return record


def _sharpened(record: Array, held_out: Array, y: Array, groups: Array) -> Array:
    """`record`, moved towards a perfect one for as long as held-out answers bear that out.

    A record counts a hesitant answer as partly wrong, and so would cap the sure ones.
    """
    present, own, counts = np.unique(y, return_inverse=True, return_counts=True)
    perfect = record.copy()
    perfect[np.ix_(present, present)] = len(present) * np.eye(len(present))

    def loss(tried: Array) -> float:
        found = softmax(_support(held_out, tried)[:, present] + np.log(counts))
        return -np.log(found[np.arange(len(y)), own]).sum()

    n_units = len(np.unique(groups))
    shares = np.linspace(0, n_units / (n_units + _UNITS_TO_CHOOSE), 12)
    return min((record + share * (perfect - record) for share in shares), key=loss)


def _support(probabilities: Array, record: Array) -> Array:
    return np.log(temper(probabilities, _SHARPNESS) @ record.T)
