"""Temporal feature groups (Eqs. 22 to 24) and the closed loop's bookkeeping (Eqs. 26 to 28).

The paper's feature k is here a *sign*: the probability that a stage gives to class k.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from lineside.learn.calibration import softmax
from lineside.power_equipment.paper.settings import PaperSettings
from lineside.recording import Array

FIRST_COEFFICIENT = 0.1
MOST_VISITS = 12
MOST_UNITS = 2000

_FAINT = 0.03
_RISE = 3.0
_WARNING = 0.1
_MOST_COEFFICIENT = 1.0
_MOST_PRECEDENCE = 2.0


@dataclass(frozen=True, eq=False)
class Reading:
    """What the first stage made of a `Visit`. `FirstStage` gives the shapes.

    Attributes
    ----------
    present
        1 for the photo and for the sound, or 0 where it is missing.
    looks, spectrum
        What each input is like, for telling whether it is familiar.
    """

    scores: Array
    maps: Array
    weights: Array
    present: Array
    looks: Array
    spectrum: Array
    unit: str | None = None
    day: float | None = None


class Trace(NamedTuple):
    """What is remembered of a visit.

    Attributes
    ----------
    direction
        Each input's features as a vector of length 1, or 0 where it is missing.
    signs
        The first stage's probabilities.
    unexplained
        The signs that appeared, and that no confirmed defect has yet followed.
    """

    day: float
    direction: Array
    signs: Array
    unexplained: Array


@dataclass
class Loop:
    """Each unit's recent past, and what has been learnt from the order of events.

    Attributes
    ----------
    centre
        The mean of the training features, from which directions are taken.
    precedence
        The first stage's weight on each sign (Eq. 26).
    counts
        How often each sign (row) has been followed by each defect (column): z in Eq. 27.
    coefficients
        The attention that each sign gets for each member of its group: lambda in Eq. 28.
    past
        The latest `MOST_VISITS` of the `MOST_UNITS` last seen, oldest first.
    """

    settings: PaperSettings
    centre: Array
    precedence: Array
    counts: Array
    coefficients: Array
    past: dict[str, list[Trace]] = field(default_factory=dict)

    @classmethod
    def begin(cls, settings: PaperSettings, readings: Sequence[Reading]) -> Self:
        """A loop that has seen nothing yet, for features like those of `readings`."""
        n = readings[0].scores.shape[-1]
        total = sum(reading.maps.max(axis=-1) for reading in readings)
        centre = total / np.maximum(sum(reading.present for reading in readings), 1)[:, None]
        return cls(settings, centre, np.ones(n), np.zeros((n, n)), np.full(n, FIRST_COEFFICIENT))

    def signs(self, reading: Reading) -> Array:
        """The preliminary identification: a probability for each class."""
        return softmax(reading.scores.sum(axis=0) + np.log(self.precedence))

    def group(self, reading: Reading) -> list[Trace]:
        """The visit, and those earlier ones of its unit that are all similar to one another."""
        members = [self._trace(reading)]
        for trace in reversed(self._earlier(reading) if self.settings.groups else ()):
            if all(self._alike(trace, one) for one in members):
                members.append(trace)
        return members

    def weighted(self, reading: Reading, group: Sequence[Trace]) -> Array:
        """Each input's signs under self-attention plus the group's attention (Eqs. 23 and 24)."""
        own = reading.weights * group[0].signs
        return reading.present[:, None] * (own + self._pooled(group))

    def warning(self, reading: Reading, group: Sequence[Trace]) -> tuple[int, int] | None:
        """The sign, if any, that is now strong enough to warn of a defect; and that defect.

        It must have risen: some healthy units always show a little of one sign.
        """
        if not (earlier := self._earlier(reading)):
            return None
        usual = np.median([trace.signs for trace in earlier], axis=0)
        risen = group[0].signs >= np.maximum(_RISE * usual, 2 * _FAINT)
        foretelling = self.counts.max(axis=1) > self.settings.least_count
        strength = self._pooled(group) * (risen & foretelling)
        sign = int(strength.argmax())
        return (sign, int(self.counts[sign].argmax())) if strength[sign] >= _WARNING else None

    def observe(
        self, reading: Reading, diagnosis: Array, confirmed: int | None, healthy: int | None
    ) -> None:
        """Take in a visit, the second stage's probabilities for it, and any confirmed class."""
        trace = self._trace(reading)
        codes = np.arange(len(trace.signs))
        appeared = (diagnosis[codes] >= _FAINT) & (codes != healthy)
        earlier = self._earlier(reading)
        defect = confirmed is not None and confirmed != healthy
        if self.settings.feedback:
            self._feed_back(reading, appeared & (trace.signs < trace.signs.max()))
            if (
                defect and earlier
            ):  # Eq. 27. A run of signs counts once, for the defect that ends it.
                self.counts[:, confirmed] += np.any([one.unexplained for one in earlier], axis=0)
                for one in earlier:
                    one.unexplained[:] = False
        if reading.unit and reading.day is not None:
            trace.unexplained[:] = appeared & (not defect)
            others = [one for one in self.past.pop(reading.unit, ()) if one.day != trace.day]
            self.past[reading.unit] = sorted([*others, trace], key=lambda t: t.day)[-MOST_VISITS:]
            if len(self.past) > MOST_UNITS:
                del self.past[next(iter(self.past))]

    def state(self) -> dict[str, Any]:
        """Everything but the settings, for a model file."""
        traces = [trace for own in self.past.values() for trace in own]
        names = "centre", "precedence", "counts", "coefficients"
        return {name: getattr(self, name) for name in names} | {
            "units": [unit for unit, own in self.past.items() for _ in own],
            "traces": {
                name: np.array([getattr(t, name) for t in traces]) for name in Trace._fields
            },
        }

    @classmethod
    def restore(cls, settings: PaperSettings, state: Mapping[str, Any]) -> Self:
        """An independent copy of the loop that `state` came from."""
        learnt = (np.array(state[name]) for name in ("precedence", "counts", "coefficients"))
        loop = cls(settings, state["centre"], next(learnt), next(learnt), next(learnt))
        columns = (np.array(state["traces"][name]) for name in Trace._fields)
        for unit, *values in zip(state["units"], *columns, strict=True):
            loop.past.setdefault(unit, []).append(Trace(*values))
        return loop

    def _earlier(self, reading: Reading) -> list[Trace]:
        past = self.past.get(reading.unit or "", ())
        return [trace for trace in past if reading.day is not None and trace.day < reading.day]

    def _trace(self, reading: Reading) -> Trace:
        offsets = (reading.maps.max(axis=-1) - self.centre) * reading.present[:, None]
        direction = offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9)
        signs = self.signs(reading)
        day = math.nan if reading.day is None else reading.day
        return Trace(day, direction.astype(np.float32), signs, np.zeros(len(signs), bool))

    def _alike(self, one: Trace, other: Trace) -> bool:
        """Eq. 22, averaged over the inputs that both visits have."""
        settings = self.settings
        shared = int(np.sum(one.direction.any(axis=1) & other.direction.any(axis=1)))
        cosine = np.vdot(one.direction, other.direction) / max(shared, 1)
        closeness = math.exp(-abs(one.day - other.day) / settings.time_scale_days)
        similarity = (1 - settings.time_weight) * cosine + settings.time_weight * closeness
        return bool(similarity > settings.similar)

    def _pooled(self, group: Sequence[Trace]) -> Array:
        """The group's size, times the coefficient, times its mean sign."""
        return self.coefficients * sum(trace.signs for trace in group)

    def _feed_back(self, reading: Reading, overlooked: Array) -> None:
        """Act on the signs that the second stage saw and the first did not name."""
        weights = reading.present @ reading.weights
        relative = weights / weights.mean()
        leading = overlooked & (relative > 1)  # Eq. 26
        self.precedence[leading] = np.minimum(relative[leading], _MOST_PRECEDENCE)
        excess = self.counts.max(axis=1) - self.settings.least_count
        rising = overlooked & ~leading & (excess > 0)  # Eq. 28
        raised = self.coefficients + self.settings.step * np.exp(np.minimum(excess, 20))
        self.coefficients[rising] = np.minimum(raised[rising], _MOST_COEFFICIENT)
