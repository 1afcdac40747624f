"""A model of healthy units alone, which flags a photo or a sound that departs from them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lineside.asset import Example
from lineside.errors import UsageError
from lineside.evidence import Evidence, Measurement
from lineside.finding import Assessment
from lineside.learn.healthy_sounds import HealthySounds
from lineside.message import Message
from lineside.power_equipment.default import DefaultSettings, PhotoAndSound, shares_of
from lineside.power_equipment.familiar import FamiliarRegions
from lineside.power_equipment.hearing import hums
from lineside.power_equipment.observations import (
    N_RETAKEN,
    UNLEARNT,
    Observation,
    Observer,
    ObserverSettings,
    Patches,
)
from lineside.power_equipment.physics import withheld
from lineside.workflow.verdicts import Doubt, judge_departure, unfamiliar

_FEWEST = 3
_DEPARTURES = {
    "photo": Message("The photo's departure from the healthy ones (abnormal above 1)"),
    "sound": Message("The sound's departure from the healthy ones (abnormal above 1)"),
}
_SUMMARIES = {
    "photo": Message("A part of the photo is unlike anything in the healthy photos."),
    "sound": Message("The sound departs from the healthy recordings."),
}
_BORDERLINE = Doubt(
    "uncertain",
    Message("It is almost as far from the healthy examples as a fault would be."),
    Message("Record it again, and have it inspected if the doubt remains."),
)


class HealthySettings(ObserverSettings):
    """With no fault to show where to look, a photo is examined more finely.

    Attributes
    ----------
    clear_below
        A departure from here up to 1 is ``unknown``.
    """

    patches: Patches = 400
    clear_below: Annotated[float, Field(gt=0, le=1)] = 0.9


class HealthyOnly(Observer):
    """Stands in for the default when there are no faults to learn."""

    name, version, supervised = "healthy-photo-and-sound", 3, False
    Settings = HealthySettings
    photos: FamiliarRegions | None = None
    sounds: HealthySounds | None = None

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        self.healthy = healthy or "healthy"
        self._fit(examples)
        self.keep([example._replace(label=self.healthy) for example in examples])

    def revised(self, confirmed: Sequence[Example], rehearsed: Sequence[Example]) -> Any:
        """With the first confirmed fault, the model becomes a classifier."""
        if all(example.label == self.healthy for example in confirmed):
            new = copy(self)
            new._fit([*rehearsed, *confirmed])
            return new
        shared = self.settings.model_dump(exclude={"clear_below"})
        classifier = PhotoAndSound(DefaultSettings(**shared), self.seed)
        for name in "device", "saved", "pulses", "general", "tolerated":
            setattr(classifier, name, getattr(self, name))
        classifier.fit([*rehearsed, *confirmed], self.healthy)
        return classifier

    def assess(self, prepared: Sequence[Observation]) -> list[Assessment]:
        return [self._assess(observed) for observed in prepared]

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "healthy": self.healthy,
            "photos": self.photos and vars(self.photos),
            "sounds": self.sounds and self.sounds.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.healthy = state["healthy"]
        self.photos = state["photos"] and FamiliarRegions(**state["photos"])
        self.sounds = state["sounds"] and HealthySounds.restore(state["sounds"])

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        first = {"settings": {"clear_below": 1.0}}
        return {**super().migrated(state, version), **(first if version == 1 else {})}

    def _fit(self, examples: Sequence[Example]) -> None:
        seen = [one for one in examples if one.prepared.views]
        heard = [one for one in examples if one.prepared.versions is not None]
        self.photos = self.sounds = None
        if len(seen) >= _FEWEST:
            bags = np.array([one.prepared.views[0].parts for one in seen])
            groups = np.array([one.group for one in seen])
            self.photos = FamiliarRegions.fit(bags, groups, np.ones(len(seen), bool))
        if len(heard) >= _FEWEST:
            versions, own = self.sounds_in(heard)
            groups = np.array([one.group for one in heard])[own]
            self.sounds = HealthySounds.fit(
                versions[:, 0],
                versions[:, 1:],
                groups,
                decoys=self.ear.decoys(),
                n_retaken=N_RETAKEN,
            )
        if not (self.photos or self.sounds):
            raise UsageError("Give at least three healthy photos, or three healthy sounds.")
        self.tolerate(examples)
        self.learnt(["photo"] * bool(self.photos) + ["sound"] * bool(self.sounds))

    def _assess(self, observed: Observation) -> Assessment:
        departures: dict[str, float] = {}
        ruined: set[str] = set()
        shown: tuple[Evidence, ...] = ()
        if observed.views and self.photos:
            whole, departures["photo"] = self.photos.novelty(observed.views[0].parts)
            if whole > 1:
                ruined.add("photo")
            shown = self.photos.heat_map(observed.views[0])
        if observed.rows is not None and self.sounds:
            departures["sound"] = float(np.quantile(self.sounds.departure(observed.rows), 0.7))
            if np.median(self.sounds.guard(observed.rows)) > 1 and not hums(observed.rows):
                ruined.add("sound")
        if not departures:
            return observed.physics or UNLEARNT
        counted = {name: v for name, v in departures.items() if name not in ruined} or departures
        worst = max(counted, key=lambda name: counted[name])
        alike = Message("It resembles the healthy examples.")
        found = judge_departure(counted[worst], self.healthy, alike=alike, unlike=_SUMMARIES[worst])
        if worst in ruined or (ruined and found.verdict == "no_fault"):
            found = unfamiliar(found)
        if counted[worst] >= self.settings.clear_below:
            found = withheld(found, _BORDERLINE)
        measured = [Measurement(f"{k}_departure", _DEPARTURES[k], v) for k, v in departures.items()]
        shares = shares_of({name: departure**4 for name, departure in counted.items()})
        return self.with_physics(replace(found, evidence=(*measured, *shares, *shown)), observed)
