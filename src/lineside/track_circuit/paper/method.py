"""The paper's method: wavelet images, a deep belief network, and an LSSVM tuned by a search."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from lineside.asset import Case, Example
from lineside.evidence import Curves, Evidence, Image, Measurement, Series
from lineside.finding import Assessment
from lineside.learn.dbn import DBN
from lineside.learn.lssvm import LSSVM, GeneticLSSVM
from lineside.learn.novelty import Novelty
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.channels import SIX
from lineside.track_circuit.paper.images import COLUMNS, Scaling, Voltages, voltages_of
from lineside.track_circuit.paper.settings import BeliefSettings, PaperSettings
from lineside.track_circuit.reading import data_of
from lineside.track_circuit.states import HEALTHY
from lineside.track_circuit.words import ADVICE, NAMES
from lineside.workflow.classifier import Classifier, Features, Labelled, strangers

_BLOCK = 2000
_LEAST_V = 1e-4
# What each estimator has learnt, without the trailing underscore.
_LEARNT = {
    "network": ("classes", "weights", "biases"),
    "machine": ("classes", "variance", "penalty", "support", "weights", "bias", "sharpness"),
}


class ImageMethod(Labelled):
    """Classifies scaled images. A subclass gives `learn` and `probabilities`."""

    version = 1
    healthy: str | None = HEALTHY
    columns = COLUMNS
    scaling: Scaling
    novelty: Novelty

    def learn(self, pixels: Array, y: Array) -> None:
        """Fit rows of pixels to the positions of their labels in `classes`."""
        raise NotImplementedError

    def probabilities(self, pixels: Array) -> Array:
        """Shape ``(len(pixels), len(classes))``."""
        raise NotImplementedError

    def image(self, case: Voltages) -> Array:
        """What is scaled and classified, shape ``(n_rows, len(columns))``."""
        return case.image

    def preparation(self) -> Hashable:
        return "six voltages"

    def prepare(self, case: Case) -> Voltages:
        return voltages_of(data_of(case))

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        y, groups = self.name_classes(examples, healthy)
        cases = [example.prepared for example in examples]
        self.novelty = Novelty.fit(_levels(cases), y, strangers(y, groups))
        self.scaling = Scaling.fit([self.image(case) for case in cases], self.columns)
        self.learn(self._pixels(cases), y)

    def assess(self, prepared: Sequence[Voltages]) -> list[Assessment]:
        assessments = []
        for start in range(0, len(prepared), _BLOCK):
            cases = prepared[start : start + _BLOCK]
            pixels = self._pixels(cases)
            novelties = self.novelty.scores(_levels(cases)).tolist()
            each = zip(cases, pixels, self.probabilities(pixels), novelties, strict=True)
            for case, own, probabilities, novelty in each:
                found = _in_words(self.verdict(probabilities, novelty))
                shown = _evidence(case, own.reshape(self.scaling.low.shape))
                assessments.append(replace(found, evidence=(*found.evidence, *shown)))
        return assessments

    def _pixels(self, cases: Sequence[Voltages]) -> Array:
        return self.scaling([self.image(case) for case in cases])


class BeliefNetwork(ImageMethod):
    """The deep belief network alone, whose last layer gives the answer."""

    name = "dbn"
    Settings = BeliefSettings
    network: DBN

    def learn(self, pixels: Array, y: Array) -> None:
        own = {name: getattr(self.settings, name) for name in BeliefSettings.model_fields}
        del own["feature_layer"]
        self.network = DBN(**own, random_state=self.seed).fit(pixels, y)

    def probabilities(self, pixels: Array) -> Array:
        return self.network.predict_proba(pixels)

    def features(self, pixels: Array) -> Array:
        """The activity of the chosen hidden layer."""
        return self.network.layers(pixels)[self.settings.feature_layer - 1]

    def embed(self, prepared: Voltages) -> Array:
        return self.features(self._pixels([prepared]))

    def history(self) -> tuple[Evidence, ...]:
        if (accuracy := getattr(self.network, "history_", None)) is None:
            return ()
        title = Message("Fine-tuning the network of {method}", method=self.name)
        axes = Message("Epoch"), Message("Training accuracy (%)")
        series = Series(np.arange(1, len(accuracy) + 1), 100 * accuracy)
        return (Curves("fine_tuning", title, *axes, (series,)),)


class Paper(BeliefNetwork):
    """The paper's method, which a model file can hold."""

    name = "paper"
    Settings = PaperSettings
    saveable = True
    machine: LSSVM

    def learn(self, pixels: Array, y: Array) -> None:
        super().learn(pixels, y)
        settings = self.settings
        names = "population", "generations", "crossover", "mutation"
        self.machine = GeneticLSSVM(
            settings.max_variance,
            settings.max_penalty,
            search={name: getattr(settings, name) for name in names},
            random_state=self.seed,
        ).fit(self.features(pixels), y)

    def probabilities(self, pixels: Array) -> Array:
        return self.machine.predict_proba(self.features(pixels))

    def history(self) -> tuple[Evidence, ...]:
        if (fitness := getattr(self.machine, "history_", None)) is None:
            return ()
        title = Message("The genetic search of {method}", method=self.name)
        axes = Message("Generation"), Message("Best leave-one-out accuracy (%)")
        return (
            *super().history(),
            Curves("search", title, *axes, (Series(np.arange(len(fitness)), 100 * fitness),)),
            Measurement("variance", Message("The kernel's variance"), self.machine.variance_),
            Measurement("penalty", Message("The penalty"), self.machine.penalty_),
        )

    def state(self) -> dict[str, Any]:
        learnt = {
            part: {name: getattr(getattr(self, part), f"{name}_") for name in names}
            for part, names in _LEARNT.items()
        }
        own = {"scaling": self.scaling._asdict(), "novelty": asdict(self.novelty)}
        return super().state() | learnt | own

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.scaling, self.novelty = Scaling(**state["scaling"]), Novelty(**state["novelty"])
        self.network, self.machine = DBN(), LSSVM()
        for part, names in _LEARNT.items():
            for name in names:
                setattr(getattr(self, part), f"{name}_", state[part][name])


class SixVoltages(Classifier):
    """What a user's own estimator is given: the logarithms of M1 to M6 in volts."""

    name, version = "six-voltages", 1

    def prepare(self, case: Case) -> Features:
        return Features(_levels([voltages_of(data_of(case))]))


def _levels(cases: Sequence[Voltages]) -> Array:
    return np.log(np.maximum([case.volts for case in cases], _LEAST_V))


def _in_words(found: Assessment) -> Assessment:
    label = (found.label or "").upper()
    if label not in NAMES:
        return found
    summary = Message(
        "It resembles the training examples of {code}: {state}.", code=label, state=NAMES[label]
    )
    return replace(found, summary=summary, advice=ADVICE[label])


def _evidence(case: Voltages, pixels: Array) -> tuple[Evidence, ...]:
    volts = (
        Measurement(name, Message("{channel}, measured", channel=name), value, "V")
        for name, value in zip(SIX, case.volts.tolist(), strict=True)
    )
    title = Message("The wavelet images of M1 to M6, side by side and scaled")
    return *volts, Image("wavelet_image", title, pixels.astype(np.float32))
