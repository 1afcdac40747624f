"""A method made of features and a scikit-learn estimator."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lineside.asset import Case, Example, Learner
from lineside.errors import UsageError
from lineside.evidence import Evidence
from lineside.finding import Assessment
from lineside.learn.calibration import fit_temperature, temper
from lineside.learn.novelty import Novelty
from lineside.message import Message
from lineside.options import CaseOptions
from lineside.recording import Array
from lineside.workflow.verdicts import judge


@dataclass(frozen=True, eq=False)
class Features:
    """What a `Classifier` prepares: finite `rows` of shape ``(n_segments, n_features)``.

    `evidence` and `warnings` pass into the finding.
    """

    rows: Array
    evidence: tuple[Evidence, ...] = ()
    warnings: tuple[Message, ...] = ()


class Labelled(Learner):
    """A method that tells `classes` apart, with a `temperature` fitted on held-out units."""

    classes: list[str]
    temperature: float | None = None

    def missing(self, options: CaseOptions) -> list[str]:
        return []

    def name_classes(self, examples: Sequence[Example], healthy: str | None) -> tuple[Array, Array]:
        """Begin a fit. Returns each example's position in `classes`, and its group."""
        self.classes = sorted({str(example.label) for example in examples})
        if len(self.classes) < 2:
            raise UsageError(
                f"The method {self.name} needs at least two labels to train on, "
                f"but all its training data is {self.classes[0]!r}."
            )
        self.healthy = healthy if healthy in self.classes else None
        return self._targets(examples)

    def calibrate(self, held_out: Sequence[Assessment], examples: Sequence[Example]) -> bool:
        self.temperature = fit_temperature(self._given(held_out), *self._targets(examples))
        return True

    def faults_passed(self, held_out: Sequence[Assessment], examples: Sequence[Example]) -> float:
        """The share of the faulty `examples` that, once calibrated, would be ``no_fault``."""
        passed = [
            found.reason != "unfamiliar" and self.verdict(given, 0).verdict == "no_fault"
            for found, given, example in zip(held_out, self._given(held_out), examples, strict=True)
            if example.label != self.healthy
        ]
        return float(np.mean(passed))

    def state(self) -> dict[str, Any]:
        return {"classes": self.classes, "healthy": self.healthy, "temperature": self.temperature}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.classes = state["classes"]
        self.healthy = state["healthy"]
        self.temperature = state["temperature"]

    def verdict(self, probabilities: Array, novelty: float) -> Assessment:
        """`judge` one case by its probabilities as they are before calibration."""
        if self.temperature is not None:
            probabilities = temper(probabilities, self.temperature)
        return judge(
            self.classes,
            probabilities,
            healthy=self.healthy,
            novelty=novelty,
            calibrated=self.temperature is not None,
        )

    def _given(self, held_out: Sequence[Assessment]) -> Array:
        given = [dict(assessment.candidates) for assessment in held_out]
        return np.array([[one.get(label, 0.0) for label in self.classes] for one in given])

    def _targets(self, examples: Sequence[Example]) -> tuple[Array, Array]:
        y = np.searchsorted(self.classes, [str(example.label) for example in examples])
        return y, np.array([example.group for example in examples])


class Classifier(Labelled):
    """Classifies each segment of a case and judges the case by their mean probabilities.

    A subclass gives `prepare`, which returns `Features`, and `build`. To be saveable it also adds
    `estimator` to `state` and `restore`.

    Attributes
    ----------
    estimator
        What `build` returned, fitted to the positions of the labels in `classes`.
    """

    estimator: Any
    novelty: Novelty

    def build(self) -> Any:
        """A new scikit-learn classifier or pipeline, seeded with `seed`."""
        raise NotImplementedError

    def without_bulk(self, prepared: Features) -> Features:
        return Features(prepared.rows)

    def segments(self, prepared: Features) -> list[Features]:
        return [Features(row[None]) for row in prepared.rows]

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        y, groups = self.name_classes(examples, healthy)
        X = np.concatenate([example.prepared.rows for example in examples])
        cases = np.repeat(np.arange(len(examples)), [len(e.prepared.rows) for e in examples])
        self.novelty = Novelty.fit(X, y[cases], strangers(y, groups)[cases])
        self.estimator = self.build()
        self.fit_estimator(X, y[cases], groups[cases])

    def fit_estimator(self, X: Array, y: Array, groups: Array) -> None:
        """Fit `estimator`. A subclass whose search holds out whole groups passes them on."""
        self.estimator.fit(X, y)

    def embed(self, prepared: Features) -> Array:
        """The rows as the last step of a pipeline sees them."""
        if len(getattr(self.estimator, "steps", ())) > 1:
            return self.estimator[:-1].transform(prepared.rows)
        return prepared.rows

    def state(self) -> dict[str, Any]:
        return super().state() | {"novelty": asdict(self.novelty)}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.novelty = Novelty(**state["novelty"])

    def assess(self, prepared: Sequence[Features]) -> list[Assessment]:
        ends = np.cumsum([len(case.rows) for case in prepared])
        segments = self._probabilities(np.concatenate([case.rows for case in prepared]))
        return [
            self._judge(case, probabilities.mean(axis=0))
            for case, probabilities in zip(prepared, np.split(segments, ends[:-1]), strict=True)
        ]

    def _probabilities(self, X: Array) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        # Without probabilities, each segment casts one vote.
        return np.eye(len(self.classes))[self.estimator.predict(X)]

    def _judge(self, case: Features, probabilities: Array) -> Assessment:
        found = self.verdict(probabilities, self.novelty.score(case.rows))
        return replace(found, warnings=case.warnings, evidence=(*found.evidence, *case.evidence))


class OwnEstimator(Classifier):
    """A user's scikit-learn classifier, given what the method `features` prepares."""

    name = "estimator"
    version = 1

    def __init__(self, prototype: Any, name: str, features: Learner) -> None:
        super().__init__(features.settings)
        self.prototype, self.features = prototype, features
        vars(self).update(name=name)

    def configure(self, options: Any) -> None:
        self.features.configure(options)
        self.settings = self.features.settings

    def missing(self, options: CaseOptions) -> list[str]:
        return self.features.missing(options)

    def adapt(self, sample_rates: Collection[float]) -> None:
        self.features.settings = self.settings
        self.features.adapt(sample_rates)
        self.settings = self.features.settings

    def adapt_to_traits(self, traits: Sequence[Any]) -> None:
        self.features.adapt_to_traits(traits)
        self.settings = self.features.settings

    def preparation(self) -> Hashable:
        return self.features.preparation()

    def prepare(self, case: Case) -> Any:
        return self.features.prepare(case)

    def augment(self, case: Case, prepared: Any) -> Any:
        return self.features.augment(case, prepared)

    def build(self) -> Any:
        """A clone in which every random state that the user left open is seeded."""
        from sklearn.base import clone

        parameters = self.prototype.get_params().items()
        unseeded = [key for key, v in parameters if key.endswith("random_state") and v is None]
        return clone(self.prototype).set_params(**dict.fromkeys(unseeded, self.seed))


def strangers(y: Array, groups: Array) -> Array:
    """Number the examples so that the gap between two numbers is like the gap to a new unit.

    A label's only unit has no like to be compared with, so its examples stand in for units.
    """
    pairs, unit = np.unique(np.column_stack([y.astype(str), groups]), axis=0, return_inverse=True)
    alone = np.bincount(pairs[:, 0].astype(int))[y] == 1
    return np.where(alone, -1 - np.arange(len(y)), unit.ravel())
