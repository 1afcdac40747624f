"""The paper's method: wavelet images, a deep belief network, and an LSSVM tuned by a search."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from lineside.asset import Case, Example
from lineside.evidence import Curves, Evidence, Image, Measurement, Series
from lineside.finding import Assessment
from lineside.learn.learnt import Layers, Machine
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

_BLOCK = 128
_LEAST_V = 1e-4
_MEASURED = {name: Message("{channel}, measured", channel=name) for name in SIX}
_IMAGE = Message("The wavelet images of M1 to M6, side by side and scaled")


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
                found = self.verdict(probabilities, novelty)
                shown = _evidence(case, own.reshape(self.scaling.low.shape))
                evidence = *found.evidence, *shown
                assessments.append(replace(found, evidence=evidence, **_in_words(found.label)))
        return assessments

    def _pixels(self, cases: Sequence[Voltages]) -> Array:
        return self.scaling([self.image(case) for case in cases])


class BeliefNetwork(ImageMethod):
    """The deep belief network alone, whose last layer gives the answer."""

    name = "dbn"
    Settings = BeliefSettings
    network: Layers
    tuning: Array | None = None

    def learn(self, pixels: Array, y: Array) -> None:
        from lineside.learn.dbn import DBN

        own = {name: getattr(self.settings, name) for name in BeliefSettings.model_fields}
        del own["feature_layer"]
        network = DBN(**own, random_state=self.seed).fit(pixels, y)
        self.network, self.tuning = network.learnt(), network.history_

    def probabilities(self, pixels: Array) -> Array:
        return self.network.probabilities(pixels)

    def features(self, pixels: Array) -> Array:
        """The activity of the chosen hidden layer."""
        return self.network.activity(pixels)[self.settings.feature_layer - 1]

    def embed(self, prepared: Voltages) -> Array:
        return self.features(self._pixels([prepared]))

    def history(self) -> tuple[Evidence, ...]:
        if (accuracy := self.tuning) is None:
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
    machine: Machine
    search: Array | None = None

    def learn(self, pixels: Array, y: Array) -> None:
        from lineside.learn.lssvm import GeneticLSSVM

        super().learn(pixels, y)
        settings = self.settings
        names = "population", "generations", "crossover", "mutation"
        machine = GeneticLSSVM(
            settings.max_variance,
            settings.max_penalty,
            search={name: getattr(settings, name) for name in names},
            random_state=self.seed,
        ).fit(self.features(pixels), y)
        self.machine, self.search = machine.learnt(), machine.history_

    def probabilities(self, pixels: Array) -> Array:
        return self.machine.probabilities(self.features(pixels))

    def history(self) -> tuple[Evidence, ...]:
        if (fitness := self.search) is None:
            return ()
        title = Message("The genetic search of {method}", method=self.name)
        axes = Message("Generation"), Message("Best leave-one-out accuracy (%)")
        return (
            *super().history(),
            Curves("search", title, *axes, (Series(np.arange(len(fitness)), 100 * fitness),)),
            Measurement("variance", Message("The kernel's variance"), self.machine.variance),
            Measurement("penalty", Message("The penalty"), self.machine.penalty),
        )

    def state(self) -> dict[str, Any]:
        learnt = {"network": self.network._asdict(), "machine": self.machine._asdict()}
        own = {"scaling": self.scaling._asdict(), "novelty": asdict(self.novelty)}
        return super().state() | learnt | own

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.scaling, self.novelty = Scaling(**state["scaling"]), Novelty(**state["novelty"])
        self.network, self.machine = Layers(**state["network"]), Machine(**state["machine"])


class SixVoltages(Classifier):
    """What a user's own estimator is given: the logarithms of M1 to M6 in volts."""

    name, version = "six-voltages", 1

    def prepare(self, case: Case) -> Features:
        return Features(_levels([voltages_of(data_of(case))]))


def _levels(cases: Sequence[Voltages]) -> Array:
    return np.log(np.maximum([case.volts for case in cases], _LEAST_V))


def _in_words(label: str | None) -> dict[str, Any]:
    """The summary and the advice for one of the circuit's own states."""
    if (code := (label or "").upper()) not in NAMES:
        return {}
    summary = Message(
        "It resembles the training examples of {code}: {state}.", code=code, state=NAMES[code]
    )
    return {"summary": summary, "advice": ADVICE[code]}


def _evidence(case: Voltages, pixels: Array) -> tuple[Evidence, ...]:
    each = zip(SIX, case.volts.tolist(), strict=True)
    volts = [Measurement(name, _MEASURED[name], value, "V") for name, value in each]
    return *volts, Image("wavelet_image", _IMAGE, pixels.astype(np.float32))
