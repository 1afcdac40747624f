"""The verbs as every asset's package offers them.

Importing this loads nothing heavy.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias

from lineside.asset import Asset, Case, Learner
from lineside.errors import UsageError
from lineside.options import Options
from lineside.workflow.options import EvaluateOptions, RunOptions, TrainOptions

if TYPE_CHECKING:
    from lineside.finding import Finding
    from lineside.workflow.dataset import Dataset
    from lineside.workflow.evaluation import Evaluation
    from lineside.workflow.gather import Inputs, Rejected
    from lineside.workflow.model import Model, ModelOrPath
    from lineside.workflow.reproduction import Reproduced

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Verbs:
    """The verbs of one asset.

    Attributes
    ----------
    outputs
        Files that the caller will write afterwards. They are checked against the inputs first.
    progress
        Whether to show progress on standard error.
    """

    asset: Asset
    outputs: Sequence[Path | None] = ()
    progress: bool = False

    def diagnose(
        self,
        inputs: "Inputs",
        *,
        model: "ModelOrPath | None" = None,
        name_pattern: str | None = None,
        settings: File | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> "list[Finding]":
        """Give a verdict, its evidence and advice for each case in `inputs`.

        Parameters
        ----------
        inputs
            Files, folders, manifests or `Recording` objects; one or several.
        model
            A `Model` from `train`, or its file. Without one, the default method is used.
        name_pattern
            Values to read from file names, as in ``"{unit}_{time}"``.
        settings
            A TOML file of options, used where `options` gives none.
        jobs
            The most cores to use.
        **options
            The flags of the asset's ``diagnose`` command, with underscores, such as ``rpm=1797``.

        Returns
        -------
        list of Finding
            In input order. An input that cannot be used gets a ``cannot_assess`` finding.

        Raises
        ------
        UsageError
            If an option is unknown, impossible or missing.
        """
        return list(self.findings(inputs, options, model, name_pattern, settings, jobs))

    def simulate(self, folder: File, *, force: bool = False, **options: Any) -> Path:
        """Write labelled, simulated data into `folder`, and return its manifest's path.

        `options` are the flags of the asset's ``simulate`` command, with underscores. Nothing is
        written over without `force`.
        """
        from lineside.workflow.simulate import simulate

        return simulate(self.asset, Path(folder), options, force=force)

    def train(
        self,
        data: "Inputs",
        *,
        method: str = "default",
        method_settings: Mapping[str, Any] | None = None,
        out: File | None = None,
        force: bool = False,
        labels: Sequence[object] | None = None,
        groups: Sequence[object] | None = None,
        name_pattern: str | None = None,
        settings: File | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> "Model":
        """Fit a method, and score and calibrate it on held-out units where these are known.

        Parameters
        ----------
        data
            A manifest, a folder with a sub-folder for each label, files or `Recording` objects.
        method, method_settings
            The method's name, and what ``--set KEY=VALUE`` would change in it.
        out, force
            Where to save the model, and whether it may replace a file.
        labels, groups
            One for each input, where no manifest gives them.
        name_pattern, settings, jobs
            As for `diagnose`.
        **options
            ``split``, ``seed``, ``healthy_label``, and the options of `diagnose`.

        Returns
        -------
        Model
            Its `evaluation` holds the scores, the warnings and the inputs that were left out.
        """
        from lineside.io.output import protect
        from lineside.workflow.methods import choose_methods
        from lineside.workflow.train import require_saveable

        own = self.train_options.take(options)
        methods = choose_methods(self.asset, method, method_settings, own)
        learner = require_saveable(self.asset, list(methods.values()))
        target = None if out is None else Path(out)
        if target:
            protect(target, force)
        verbs = replace(self, outputs=[*self.outputs, target])
        _spare(method_settings, verbs.outputs)
        dataset = verbs.read(data, options, labels, groups, name_pattern, settings, jobs)
        with _training(jobs):
            model = resolve_name(self.asset.trainer)(dataset, learner, own)
            if target:
                model.save(target, force=force)
        return model

    def evaluate(
        self,
        data: "Inputs",
        *,
        method: object = None,
        method_settings: Mapping[str, Any] | None = None,
        model: "ModelOrPath | None" = None,
        labels: Sequence[object] | None = None,
        groups: Sequence[object] | None = None,
        name_pattern: str | None = None,
        settings: File | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> "Evaluation":
        """Score methods on labelled data, holding out whole units.

        Parameters
        ----------
        data, method_settings, labels, groups, name_pattern, settings, jobs
            As for `train`.
        method
            A name, ``"all"`` or a scikit-learn classifier, or a list of these. A classifier gets
            the asset's features. With no `model`, the default is ``"default"``.
        model
            A `Model` or its file, to be scored as it stands.
        **options
            ``split``, ``seed``, ``repeats``, ``healthy_label``, and the options of `diagnose`.

        Raises
        ------
        UsageError
            If the data has no labels, or has no units and `split` does not allow for that.
        """
        from lineside.workflow.methods import choose_methods
        from lineside.workflow.model import model_for

        own = self.evaluate_options.take(options)
        if method is None or method in ([], ()):
            method = "default" if model is None else []
        methods = choose_methods(self.asset, method, method_settings, own)
        _spare(method_settings, self.outputs)
        trained = None if model is None else model_for(self.asset, model)
        dataset = self.read(data, options, labels, groups, name_pattern, settings, jobs)
        return self.score(dataset, methods, own, trained)

    def reproduce(
        self,
        out: File | None = None,
        *,
        full: bool = False,
        seed: int = 0,
        jobs: int | None = None,
    ) -> "Reproduced":
        """Redo the paper's tables and figures on simulated data, with its values beside ours.

        Parameters
        ----------
        out
            The working folder, ``lineside-ASSET-paper`` by default. A run that was interrupted
            goes on from its last finished step.
        full
            Work at the paper's size, not at the reduced one.
        """
        from lineside.workflow.reproduce import reproduce

        seed = RunOptions.resolve({"seed": seed}).seed
        folder = self.paper_folder if out is None else Path(out)
        return reproduce(self, folder, full=full, seed=seed, jobs=jobs)

    @property
    def train_options(self) -> type[Options]:
        """The options of `train` that do not describe an input."""
        return self.asset.train_options or TrainOptions

    @property
    def evaluate_options(self) -> type[Options]:
        """The options of `evaluate` that do not describe an input."""
        return self.asset.evaluate_options or EvaluateOptions

    @property
    def paper_folder(self) -> Path:
        """Where `reproduce` works unless told otherwise."""
        return Path(f"lineside-{self.asset.name}-paper")

    def findings(
        self,
        inputs: "Inputs",
        options: Mapping[str, Any],
        model: "ModelOrPath | None" = None,
        name_pattern: str | None = None,
        settings: File | None = None,
        jobs: int | None = None,
    ) -> "Iterator[Finding]":
        """What `diagnose` returns, one at a time, so that a long batch need not be held."""
        from lineside.workflow.diagnose import diagnose

        gathered = self.gather(inputs, options, name_pattern, settings)
        return diagnose(self.asset, gathered, model=model, jobs=jobs, progress=self.progress)

    def read(
        self,
        data: "Inputs",
        options: Mapping[str, Any],
        labels: Sequence[object] | None = None,
        groups: Sequence[object] | None = None,
        name_pattern: str | None = None,
        settings: File | None = None,
        jobs: int | None = None,
    ) -> "Dataset":
        """Find the cases in `data`."""
        gathered = self.gather(data, options, name_pattern, settings)
        for name, values in ("label", labels), ("group", groups):
            if values is None:
                continue
            if len(values) != len(gathered):
                raise UsageError(f"{len(values)} {name}s were given for {len(gathered)} inputs.")
            for index, (item, value) in enumerate(zip(gathered, values, strict=True)):
                if isinstance(item, Case):
                    change: dict[str, Any] = {name: None if value is None else str(value)}
                    gathered[index] = replace(item, **change)
        dataset = resolve_name(self.asset.dataset)
        return dataset(self.asset, gathered, jobs=jobs, progress=self.progress)

    def score(
        self,
        data: "Dataset",
        methods: Mapping[str, Learner],
        options: Options,
        model: "Model | None" = None,
    ) -> "Evaluation":
        """Evaluate on what `read` returned."""
        if self.asset.distortion:
            data.distortion = resolve_name(self.asset.distortion)(options)
        if model:
            model.learner.device = getattr(options, "device", None)
        with _training(data.jobs):
            return resolve_name(self.asset.evaluator)(data, methods, options, model)

    def gather(
        self,
        inputs: "Inputs",
        options: Mapping[str, Any],
        name_pattern: str | None,
        settings: File | None,
    ) -> "list[Case | Rejected]":
        """List the inputs, and make sure that no output would overwrite one."""
        from lineside.io.output import check_outputs
        from lineside.workflow.gather import files_of, gather

        gathered = gather(self.asset, inputs, options, settings=settings, name_pattern=name_pattern)
        check_outputs(self.outputs, files_of(gathered))
        return gathered


def _spare(method_settings: Mapping[str, Any] | None, outputs: Sequence[Path | None]) -> None:
    """A method's setting may name an input, such as a file of weights."""
    from lineside.io.output import check_outputs

    check_outputs(outputs, [Path(str(value)) for value in (method_settings or {}).values()])


@contextmanager
def _training(jobs: int | None) -> Iterator[None]:
    """Hold networks to `jobs` cores, and drop their checkpoints once the block has succeeded."""
    from lineside.learn.checkpoints import discard_finished
    from lineside.nets.devices import limited_to

    with limited_to(jobs):
        yield
    discard_finished()
