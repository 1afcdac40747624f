"""The paper's method: sparse denoising, RSSD, ten features, KJADE and a GA-tuned RBF network."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from lineside.asset import Case, Example
from lineside.bearing.advice import NO_ACTION, PART_NAMES, fault_advice
from lineside.bearing.geometry import wheel_rpm
from lineside.bearing.paper.chain import Stages, run_chain
from lineside.bearing.paper.features import FEATURES, band_levels, compressed, relief, ten_features
from lineside.bearing.paper.plots import envelope, spectra, waveforms
from lineside.bearing.paper.segments import BAND_SHARE, cut_segments
from lineside.bearing.paper.settings import (
    LOWEST_RATE_HZ,
    PAPER_RATE_HZ,
    ChainSettings,
    PaperSettings,
)
from lineside.bearing.trackside.axle import Axle
from lineside.evidence import Curves, Evidence, Mark, Measurement, Series, Sound
from lineside.finding import Assessment
from lineside.learn.jade import KernelJADE
from lineside.learn.rbf import GeneticRBFNetwork
from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.classifier import Classifier, Features

_SOUND_SEGMENTS = 5
# What each step of the pipeline has learnt, without the trailing underscore.
_LEARNT = {
    "scaling": ("mean", "scale"),
    "fusion": ("landmarks", "sigma", "mean", "components"),
    "classifier": ("classes", "centres", "widths", "relevance", "weights", "sharpness"),
}


class PaperChain(Classifier):
    """The paper's chain up to its features, for any classifier.

    A row holds the ten `compressed` features, and then the `band_levels`.

    Attributes
    ----------
    least_relief
        A case with less `relief` than this is plain noise, and not one of the training's states.
    """

    name = "paper"
    version = 1
    Settings = PaperSettings
    least_relief: float

    def adapt(self, sample_rates: Collection[float]) -> None:
        if self.settings.rate_hz is None:
            usable = (rate for rate in sample_rates if rate >= LOWEST_RATE_HZ)
            rate = min(min(usable, default=LOWEST_RATE_HZ), PAPER_RATE_HZ)
            self.adjust(rate_hz=float(rate))

    def preparation(self) -> Hashable:
        return "paper", *(getattr(self.settings, name) for name in ChainSettings.model_fields)

    def prepare(self, case: Case) -> Features:
        settings = self.settings
        segments, warnings = cut_segments(case, settings)
        stages = run_chain(segments, settings)
        features = ten_features(stages.impacts)
        levels = band_levels(segments, settings.low_cut_hz / settings.rate, BAND_SHARE)
        evidence = (
            *_plots(case, segments, stages, settings.rate),
            *_measurements(features, stages, settings.rate),
        )
        return Features(np.hstack([compressed(features), levels]), evidence, warnings)

    def build(self) -> Pipeline:
        return Pipeline(
            [
                ("features", FunctionTransformer(_without_band_levels)),
                ("scaling", StandardScaler()),
                ("fusion", self.fusion()),
                ("classifier", self.classifier()),
            ]
        )

    def fusion(self) -> Any:
        """The transformer between the standardised features and the classifier."""
        width = self.settings.kernel_width
        return KernelJADE(self.settings.components, width=width, random_state=self.seed)

    def classifier(self) -> Any:
        """The last step of the pipeline."""
        return GeneticRBFNetwork(self.settings.centres, **self.search(), random_state=self.seed)

    def search(self) -> dict[str, Any]:
        """The size and the rates of the genetic search."""
        names = "population", "generations", "crossover", "mutation"
        return {name: getattr(self.settings, name) for name in names}

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        super().fit(examples, healthy)
        self.least_relief = float(np.quantile([_relief(e.prepared) for e in examples], 0.02)) / 2

    def history(self) -> tuple[Evidence, ...]:
        costs = getattr(self.estimator[-1], "history_", None)
        if costs is None:
            return ()
        title = Message("The genetic search of {method}", method=self.name)
        axes = Message("Generation"), Message("Least cost")
        return (Curves("search", title, *axes, (Series(np.arange(len(costs)), costs),)),)

    def assess(self, prepared: Sequence[Features]) -> list[Assessment]:
        return [
            _plain_noise(assessment) if _relief(case) < self.least_relief else _advised(assessment)
            for case, assessment in zip(prepared, super().assess(prepared), strict=True)
        ]


class Paper(PaperChain):
    """The paper's method, which a model file can hold."""

    saveable = True

    def state(self) -> dict[str, Any]:
        learnt = {
            step: {name: getattr(self.estimator[step], f"{name}_") for name in names}
            for step, names in _LEARNT.items()
        }
        return super().state() | {"estimator": learnt, "least_relief": self.least_relief}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.least_relief = state["least_relief"]
        self.estimator = self.build()
        for step, names in _LEARNT.items():
            for name in names:
                setattr(self.estimator[step], f"{name}_", state["estimator"][step][name])


class TenFeatures(PaperChain):
    """What a user's own estimator is given: the ten `compressed` features alone."""

    Settings = ChainSettings  # type: ignore[assignment]

    def preparation(self) -> Hashable:
        return "ten features", super().preparation()

    def prepare(self, case: Case) -> Features:
        prepared = super().prepare(case)
        return replace(prepared, rows=_without_band_levels(prepared.rows))


def _without_band_levels(rows: Array) -> Array:
    return rows[:, : len(FEATURES)]


def _relief(prepared: Features) -> float:
    return relief(prepared.rows[:, len(FEATURES) :])


def _plain_noise(assessment: Assessment) -> Assessment:
    return replace(
        assessment,
        verdict="unknown",
        reason="unfamiliar",
        label=None,
        summary=Message("It has the smooth spectrum of plain noise, unlike the training data."),
        advice=Message("Check the sensor, and that the bearing was turning. Then record it again."),
    )


def _advised(assessment: Assessment) -> Assessment:
    if assessment.verdict == "no_fault":
        return replace(assessment, advice=NO_ACTION)
    if assessment.label in PART_NAMES:
        return replace(assessment, advice=fault_advice(assessment.label, assessment.severity or 0))
    return assessment


def _fault_frequencies(case: Case) -> dict[str, float]:
    """Where each part's line would be, in Hz, if the speed and the geometry happen to be known."""
    rpm, geometry = case.options.shaft_rpm, case.options.bearing_geometry
    if isinstance(axle := case.data, Axle):
        rpm = axle.wheel_diameter_m and wheel_rpm(axle.speed_kmh, axle.wheel_diameter_m)
        geometry = axle.geometry
    if not (rpm and geometry):
        return {}
    return {part: order * rpm / 60 for part, order in geometry.orders.items()}


def _plots(case: Case, segments: Array, stages: Stages, rate: float) -> tuple[Evidence, ...]:
    lines = _fault_frequencies(case)
    kept = Message("what the chain kept")
    middle = len(segments) // 2
    return (
        spectra(
            "envelope_spectrum",
            Message("Envelope spectrum of what the chain kept"),
            [(kept, envelope(stages.impacts))],
            rate,
            up_to_hz=3.5 * max(lines.values(), default=200),
            marks=tuple(Mark(PART_NAMES[part], (hz,)) for part, hz in lines.items()),
        ),
        waveforms(
            "waveform",
            Message("The middle segment, before and after the chain"),
            [(Message("before"), segments[middle]), (kept, stages.impacts[middle])],
            rate,
        ),
        Sound("sound", Message("The sound"), segments[:_SOUND_SEGMENTS].ravel(), rate),
    )


def _measurements(features: Array, stages: Stages, rate: float) -> list[Measurement]:
    measurements = [
        Measurement("segments", Message("Segments judged"), len(features)),
        Measurement("analysis_rate", Message("Sample rate of the analysis"), rate, "Hz"),
    ]
    if stages.q:
        measurements += [
            Measurement("q_high", Message("Q of the high-resonance part"), stages.q[0]),
            Measurement("q_low", Message("Q of the low-resonance part"), stages.q[1]),
        ]
    medians = np.median(features, axis=0).tolist()
    return measurements + [
        Measurement(name, title, value)
        for (name, title), value in zip(FEATURES.items(), medians, strict=True)
    ]
