"""A trained method with the record of its training, and its way to and from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, JsonValue

from lineside import __version__
from lineside.asset import Asset, Learner
from lineside.errors import UsageError
from lineside.finding import Assessment
from lineside.io.output import protect
from lineside.learn.model_file import read_model_file, write_model_file
from lineside.message import Message
from lineside.registry import load_asset
from lineside.workflow.verdicts import Doubt, withdrawn

if TYPE_CHECKING:
    from lineside.workflow.evaluation import Evaluation
    from lineside.workflow.gather import Inputs

# An all-clear means nothing from a model that gives one to most faults.
MOST_FAULTS_PASSED = 0.5
ONLY_SIMULATED = Message("The model was trained only on simulated data.")
_NEVER_MET_REAL = Doubt(
    "simulated_model",
    Message("No fault was seen, but by a model that has never met real equipment."),
    Message("Do not take this as an all-clear. Train on real recordings."),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """What `train` and `load_model` return, for the `model` of `diagnose` and `evaluate`.

    Attributes
    ----------
    simulated
        Whether all the training data came from a simulator.
    calibrated
        Whether the probabilities were calibrated on held-out units.
    training
        How it was trained and scored, as JSON values.
    seen
        Digests of the units and files that it was trained on.
    faults_passed
        The share of held-out faulty cases that it took for healthy, if that was measured.
    evaluation
        The full held-out results. Only a model fresh from `train` has them.
    """

    asset: str
    learner: Learner = field(repr=False)
    simulated: bool
    calibrated: bool
    training: Mapping[str, Any] = field(repr=False)
    seen: frozenset[str] = field(repr=False)
    faults_passed: float | None = None
    evaluation: "Evaluation | None" = field(default=None, repr=False)

    @property
    def method(self) -> str:
        """The concrete method, never ``default``."""
        return self.learner.name

    def to_dict(self) -> dict[str, Any]:
        """What the model is and how it was made, as JSON values."""
        return {
            "asset": self.asset,
            "method": self.method,
            "method_version": self.learner.version,
            "settings": self.learner.settings.model_dump(mode="json"),
            "seed": self.learner.seed,
            "simulated": self.simulated,
            "calibrated": self.calibrated,
            "faults_passed": self.faults_passed,
            "training": dict(self.training),
        }

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the model file, whole or not at all. Nothing is written over without `force`."""
        protect(Path(path), force)
        write_model_file(Path(path), self.content())

    def export(
        self,
        path: str | PathLike[str],
        *,
        force: bool = False,
        quantise: "Inputs | None" = None,
        settings: str | PathLike[str] | None = None,
    ) -> dict[str, Any] | None:
        """Write a trained network as ONNX. As a model, that file diagnoses without torch.

        Parameters
        ----------
        quantise
            Validation data, in any form that `diagnose` takes. The weights are then rounded to
            8 bits, and the file is written only if it agrees with this model on that data.
        settings
            A TOML file of options for reading that data.

        Returns
        -------
        dict or None
            With `quantise`, the figures of the check. The file keeps them in its `training`.

        Raises
        ------
        UsageError
            If the model holds no network, `path` does not end in ``.onnx``, or the data is too
            little to tell.
        LinesideError
            If the quantised model disagrees.
        """
        from lineside.nets.onnx_file import in_onnx, write_onnx_model
        from lineside.workflow.quantisation import write_if_agreeing

        path = Path(path)
        if path.suffix.lower() != ".onnx":
            raise UsageError(f"The name of an export must end in .onnx, unlike {path.name}.")
        protect(path, force)
        if quantise is not None:
            return write_if_agreeing(self, path, quantise, settings)
        write_onnx_model(path, in_onnx(self.content()))
        return None

    def content(self) -> dict[str, Any]:
        """All that its file holds."""
        learnt = {"seen": sorted(self.seen), "state": self.learner.state()}
        return {"written_by": __version__} | self.to_dict() | learnt

    def qualify(self, assessment: Assessment, *, simulated: bool) -> Assessment:
        """Withdraw an all-clear that this model cannot give to a real or `simulated` case."""
        if self.simulated and assessment.verdict != "cannot_assess":
            assessment = replace(
                assessment,
                warnings=(*assessment.warnings, ONLY_SIMULATED),
                calibrated=assessment.calibrated and simulated,
            )
        if assessment.verdict != "no_fault":
            return assessment
        if self.simulated and not simulated:
            return withdrawn(assessment, _NEVER_MET_REAL)
        if (passed := self.faults_passed or 0) > MOST_FAULTS_PASSED:
            summary = Message(
                "No fault was seen, but the model passes {share:.0%} of faulty cases too.",
                share=passed,
            )
            advice = Message("Do not take this as an all-clear. Train on more faulty units.")
            return withdrawn(assessment, Doubt("blind_model", summary, advice))
        return assessment


ModelOrPath: TypeAlias = Model | str | PathLike[str]


class _Record(BaseModel):
    """What every model file says about itself."""

    model_config = ConfigDict(strict=True, defer_build=True)

    asset: str
    method: str
    method_version: int
    settings: dict[str, JsonValue]
    seed: int
    simulated: bool
    calibrated: bool
    faults_passed: float | None = None
    training: dict[str, JsonValue]
    seen: list[str]


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file. No code in it is run, and no name in it is imported.

    Raises
    ------
    UsageError
        If the file is missing, truncated or altered, or needs another version of lineside.
    """
    return _load(Path(path), None)


def model_for(asset: Asset, model: ModelOrPath) -> Model:
    """`model`, loaded if it is a path. One for another asset is refused."""
    if not isinstance(model, Model):
        return _load(Path(model), asset)
    _require_asset(model.asset, asset)
    return model


def _require_asset(trained_for: str, asset: Asset) -> None:
    if trained_for != asset.name:
        raise UsageError(
            f"This model was trained for the asset {trained_for!r}, not for {asset.name}. "
            f"Use one from `lineside {asset.name} train`."
        )


def _load(path: Path, asset: Asset | None) -> Model:
    if path.suffix.lower() == ".onnx":
        from lineside.nets.onnx_file import read_onnx_model

        content = read_onnx_model(path)
    else:
        content = read_model_file(path)
    try:
        record = _Record.model_validate(content)
        asset = asset or load_asset(content["asset"])
        _require_asset(content["asset"], asset)
        state, version = content["state"], content["method_version"]
        kind = _method_called(content["method"], version, asset)
        learner = kind(kind.Settings.resolve(content["settings"]), content["seed"])
        learner.restore(state if version == kind.version else kind.migrated(state, version))
        return Model(
            asset=asset.name,
            learner=learner,
            simulated=content["simulated"],
            calibrated=content["calibrated"],
            faults_passed=record.faults_passed,
            training=content["training"],
            seen=frozenset(content["seen"]),
        )
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise UsageError(f"{path.name} is not a complete model. Train a new one.") from error


def _method_called(name: str, version: int, asset: Asset) -> type[Learner]:
    kind = asset.method(name if name in asset.methods else "default")
    if kind.name != name and asset.healthy_method:
        kind = resolve_name(asset.healthy_method)
    if kind.name != name or not kind.saveable:
        raise UsageError(f"This lineside cannot load the method {name!r}. Upgrade lineside.")
    if version > kind.version:
        raise UsageError(
            f"It holds version {version} of the method {name}, "
            f"and this lineside has version {kind.version}. Upgrade lineside."
        )
    return kind
