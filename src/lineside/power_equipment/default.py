"""The default method: each input gives an opinion, and those that can be trusted are added."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from lineside.asset import Example
from lineside.errors import UsageError
from lineside.evidence import Evidence, Measurement
from lineside.finding import Assessment
from lineside.learn.calibration import softmax, temper
from lineside.learn.instances import InstanceClassifier
from lineside.message import Message
from lineside.power_equipment.advice import advice_for
from lineside.power_equipment.observations import UNLEARNT, Observation, Observer, ObserverSettings
from lineside.power_equipment.physics import withheld
from lineside.power_equipment.senses import Hearing, Opinion, Sight
from lineside.recording import Array
from lineside.workflow.classifier import Labelled
from lineside.workflow.verdicts import Doubt, judge, withdrawn

# An input counts fully up to the first strangeness, and not at all from the second.
_FADING = (1.0, 1.5)
_LEAD = 2.0
# An all-clear is withheld if this many seconds of the sound speak for a fault, by these odds.
_PASSING_SECONDS, _PASSING_ODDS = 2, 5.0
_PASSING = Doubt(
    "intermittent",
    Message("Most of the sound is healthy, but some seconds of it resemble a fault."),
    Message("Record it again for longer, and have it inspected if they return."),
)
_IGNORED = {
    "photo": Message("The photo is unlike those that the model learnt, so it counted for less."),
    "sound": Message("The sound is unlike those that the model learnt, so it counted for less."),
}
_SHARES = {
    "photo": Message("How much the photo counted"),
    "sound": Message("How much the sound counted"),
}


class DefaultSettings(ObserverSettings):
    """What ``--set`` may change.

    Attributes
    ----------
    clear_from
        The least probability of health for an all-clear on a photo, where defects can be small.
    """

    clear_from: Annotated[float, Field(ge=0.7, le=1)] = 0.85


class PhotoAndSound(Observer, Labelled):
    """Classifies a photo, a sound or both. Without training it judges a sound by physics.

    Attributes
    ----------
    lead
        A fault is named only if it is this many times as likely as any other state.
    """

    name, version = "photo-and-sound", 3
    Settings = DefaultSettings
    sight: Sight | None = None
    hearing: Hearing | None = None
    prior: Array
    lead: float

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        self._fit(examples, healthy, None)
        self.keep(examples)

    def revised(self, confirmed: Sequence[Example], rehearsed: Sequence[Example]) -> Self:
        new, examples = copy(self), [*rehearsed, *confirmed]
        # The photos that were not kept live on in the head, from which the new one starts.
        new._fit(examples, self.healthy, self if self.sight else None)
        if new.classes != self.classes:
            new.temperature = None
        return new

    def assess(self, prepared: Sequence[Observation]) -> list[Assessment]:
        return [self._assess(observed) for observed in prepared]

    def state(self) -> dict[str, Any]:
        senses = {"sight": self.sight, "hearing": self.hearing}
        learnt = {name: sense and sense.state() for name, sense in senses.items()}
        numbers = {"prior": self.prior, "lead": self.lead}
        return Observer.state(self) | Labelled.state(self) | learnt | numbers

    def restore(self, state: Mapping[str, Any]) -> None:
        Observer.restore(self, state)
        Labelled.restore(self, state)
        self.sight = state["sight"] and Sight.restore(state["sight"])
        self.hearing = state["hearing"] and Hearing.restore(state["hearing"])
        self.prior, self.lead = state["prior"], state["lead"]

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        first = {"lead": 1.0, "settings": {"patches": 400, "clear_from": 0.7}}
        return {**super().migrated(state, version), **(first if version == 1 else {})}

    def _fit(self, examples: Sequence[Example], healthy: str | None, old: Self | None) -> None:
        y, groups = self.name_classes(examples, healthy)
        observed = np.array([example.prepared for example in examples], object)
        seen = np.array([bool(one.views) for one in observed])
        heard = np.array([one.rows is not None for one in observed])
        n_classes, self.sight, self.hearing = len(self.classes), None, None
        if len(set(y[seen])) > 1:
            plain = np.array([one.label == healthy for one in examples])[seen]
            start = old._head_for(self.classes) if old else None
            lessons = list(observed[seen]), y[seen], groups[seen], n_classes
            self.sight = Sight.fit(*lessons, plain=plain, seed=self.seed, start=start)
        if len(set(y[heard])) > 1:
            versions, own = self.sounds_in(list(compress(examples, heard)))
            taught = versions, y[heard][own], groups[heard][own], n_classes
            self.hearing = Hearing.fit(*taught, decoys=self.ear.decoys(), seed=self.seed)
        if not (self.sight or self.hearing):
            raise UsageError("Give photos of at least two labels, or sounds of at least two.")
        self.prior, self.lead = np.log(np.bincount(y) / len(y)), _LEAD
        self.tolerate(example for example in examples if example.label == healthy)
        self.learnt(["photo"] * bool(self.sight) + ["sound"] * bool(self.hearing))

    def _head_for(self, classes: Sequence[str]) -> InstanceClassifier:
        assert self.sight
        moved = np.equal.outer(np.array(self.classes), np.array(classes)).astype(np.float32)
        return replace(self.sight.head, weights=self.sight.head.weights @ moved)

    def _assess(self, observed: Observation) -> Assessment:
        opinions: dict[str, Opinion] = {}
        if observed.views and self.sight:
            opinions["photo"] = self.sight.opinion(observed.views[0].parts)
        if observed.rows is not None and self.hearing:
            opinions["sound"] = self.hearing.opinion(observed.rows)
        if not opinions:
            return observed.physics or UNLEARNT
        weights = _weights(opinions)
        supports = {name: weights[name] * opinions[name].support for name in opinions}
        probabilities = softmax(self.prior + sum(supports.values()))
        # The temperature was fitted to whole cases, and would make a part of one too sure.
        whole = sum(weights.values()) == len(self.inputs)
        if self.temperature is not None:
            temperature = self.temperature if whole else max(self.temperature, 1)
            probabilities = temper(probabilities, temperature)
        best = int(probabilities.argmax())
        # One familiar input is enough to name a fault. An all-clear needs nothing to be odd.
        novelty = min(one.strangeness for one in opinions.values())
        if self.classes[best] == self.healthy:
            novelty = max(one.novelty for one in opinions.values())
        found = judge(
            self.classes,
            probabilities,
            healthy=self.healthy,
            novelty=novelty,
            calibrated=whole and self.temperature is not None,
        )
        if found.verdict == "fault" or (found.verdict == "no_fault" and "photo" in opinions):
            found = self._if_clear(found)
        if found.verdict == "no_fault" and "sound" in opinions:
            found = _if_steady(found, opinions["sound"], best)
        # Each input's part in raising the likeliest class above the average one.
        lifts = {name: max(float(one[best] - one.mean()), 0) for name, one in supports.items()}
        found = replace(
            found,
            advice=advice_for(self.classes[best]) if found.verdict == "fault" else found.advice,
            warnings=tuple(_IGNORED[name] for name in weights if weights[name] < 0.5),
            evidence=(*found.evidence, *shares_of(lifts), *self._heat(observed, found)),
        )
        return self.with_physics(found, observed)

    def _if_clear(self, found: Assessment) -> Assessment:
        first, second = found.candidates[:2]
        healthy = found.verdict == "no_fault"
        least = self.settings.clear_from if healthy else self.lead * second.probability
        if first.probability >= least:
            return found
        summary = Message(
            "The model cannot decide between {first} and {second}.",
            first=first.label,
            second=second.label,
        )
        advice = Message("Record it again, and have it inspected if the doubt remains.")
        return withdrawn(found, Doubt("uncertain", summary, advice))

    def _heat(self, observed: Observation, found: Assessment) -> tuple[Evidence, ...]:
        if not (observed.views and self.sight):
            return ()
        if found.reason == "unfamiliar":
            return self.sight.familiar.heat_map(observed.views[0])
        label = next(label for label, _ in found.candidates if label != self.healthy)
        title = Message("The photo, red where it looks most like {label}", label=label)
        heat = partial(self.sight.heat, label=self.classes.index(label))
        return observed.views[0].heat_map(heat, title)


class PhotoAlone(PhotoAndSound):
    """The default, deaf, to compare with."""

    name, saveable, takes = "default-photo", False, ("photo",)


class SoundAlone(PhotoAndSound):
    """The default, blind. It needs no torch, whatever the data holds."""

    name, takes = "default-sound", ("sound",)


def _if_steady(found: Assessment, sound: Opinion, healthy: int) -> Assessment:
    assert sound.passing is not None
    against = sound.passing.max(axis=1) - sound.passing[:, healthy] > np.log(_PASSING_ODDS)
    return withheld(found, _PASSING) if against.sum() >= _PASSING_SECONDS else found


def _weights(opinions: Mapping[str, Opinion]) -> dict[str, float]:
    """How much each input counts. The less strange one always counts fully."""
    least = max(min(one.strangeness for one in opinions.values()), 1)
    return {
        name: float(np.interp(one.strangeness / least, _FADING, [1, 0]))
        for name, one in opinions.items()
    }


def shares_of(amounts: Mapping[str, float]) -> list[Measurement]:
    """How much each input counted, in proportion to its amount."""
    total = sum(amounts.values())
    shares = {name: one / total if total else 1 / len(amounts) for name, one in amounts.items()}
    return [
        Measurement(f"{name}_share", title, 100 * shares.get(name, 0), "%")
        for name, title in _SHARES.items()
    ]
