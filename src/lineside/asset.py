"""What an asset declares, so that the verbs can be written once for all of them."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from lineside.errors import UsageError
from lineside.message import Message
from lineside.options import CaseOptions, Options, SimulateOptions

if TYPE_CHECKING:
    from lineside.evidence import Evidence
    from lineside.finding import Assessment
    from lineside.recording import Array, Recording


@dataclass(frozen=True, kw_only=True)
class Case:
    """What gets one finding: a recording, an axle, a reading, a unit's history.

    The workflow makes one for each input, with the path or `Recording` as its `data`. The asset's
    `cases` function turns that into the cases inside it, whose `data` its methods understand.
    """

    source: str
    data: "Path | Recording | Any"
    options: Any
    item: int | str | None = None
    unit: str | None = None
    site: str | None = None
    time: datetime | None = None
    label: str | None = None
    group: str | None = None
    simulated: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[Message, ...] = ()
    files: tuple[Path, ...] = ()


class Method(Protocol):
    """A way of judging cases. `name` and `version` identify it in findings and model files."""

    name: ClassVar[str]
    version: ClassVar[int]

    def prepare(self, case: Case) -> Any:
        """Reduce a case to what `assess` needs, using nothing learnt. May raise `InputError`."""

    def assess(self, prepared: Sequence[Any]) -> "list[Assessment]":
        """Judge the prepared cases of one input, which may be weighed against each other."""


class Example(NamedTuple):
    """A prepared case to learn from. Examples with the same `input` came from one file."""

    prepared: Any
    label: str | None
    group: str
    input: int


class Distortion(NamedTuple):
    """How `evaluate` spoils the cases that it tests on. `apply` must cross processes."""

    description: Message
    apply: Callable[[Case], Case]


class Learner(Method):
    """A `Method` that `train` can fit. Only `fit` has no default.

    Parameters
    ----------
    settings
        An instance of `Settings`; its defaults when absent.
    seed
        For everything random in `fit`. `prepare` must not depend on it.

    Attributes
    ----------
    Settings
        What ``--set KEY=VALUE`` may change. A model file keeps every value.
    overrides
        The settings that a comparison fixes, whatever was given.
    supervised
        If false, the method judges without training: `evaluate` scores it as it stands, and `fit`
        adapts it to examples that need no label.
    saveable
        Whether `state` and `restore` hold all that was learnt.
    units_to_score
        For a slow method: `train` runs no more folds once this many units have been held out.
    healthy
        The label among its candidates that means ``no_fault``.
    device
        Where a network runs; None leaves the choice to it.
    """

    Settings: ClassVar[type[Options]] = Options
    overrides: ClassVar[Mapping[str, Any]] = {}
    supervised: ClassVar[bool] = True
    saveable: ClassVar[bool] = False
    units_to_score: ClassVar[int | None] = None
    healthy: str | None = "healthy"
    device: str | None = None

    def __init__(self, settings: Options | None = None, seed: int = 0) -> None:
        self.settings: Any = settings or self.Settings()
        self.seed = seed
        self.adjust(**self.overrides)

    def adjust(self, **values: Any) -> None:
        """Change some `settings`. Copies of this method keep theirs."""
        self.settings = self.settings.model_copy(update=values)

    def configure(self, options: Any) -> None:
        """Before anything is prepared, take what is needed from the options of the verb."""
        self.device = options.device

    def missing(self, options: CaseOptions) -> list[str]:
        """A sentence for each option that this method needs and was not given."""
        return options.missing()

    def adapt(self, sample_rates: Collection[float]) -> None:
        """Before a data set is prepared, fill in `settings` that depend on its rates, in Hz.

        The rates are the ``sample_rate`` of each case's data, where it has one.
        """

    def adapt_to_traits(self, traits: Sequence[Any]) -> None:
        """After `adapt`, do the same for the ``traits`` of each case's data, where it has any."""

    def preparation(self) -> Hashable:
        """A key for what `prepare` does. Methods with equal keys share one run of it."""
        return type(self), self.settings

    def augment(self, case: Case, prepared: Any) -> Any:
        """What `fit` gets for `case` in place of `prepared`, such as noisy copies beside it.

        It is never tested on. It is shared as `prepare` is, and has as many `segments`.
        """
        return prepared

    def without_bulk(self, prepared: Any) -> Any:
        """A prepared case without its plots and sounds, to be kept in memory with many others."""
        return prepared

    def segments(self, prepared: Any) -> Sequence[Any]:
        """The pieces that ``--split paper`` deals out and scores, each itself a prepared case."""
        return [prepared]

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        """Learn from `examples`. `healthy` is the label that means ``no_fault``, if any has it.

        Raises `UsageError` if they are too few or of the wrong kind.
        """
        raise NotImplementedError

    def calibrate(self, held_out: "Sequence[Assessment]", examples: Sequence[Example]) -> bool:
        """After `fit`, learn from how copies that had not seen `examples` judged them.

        Returns whether the probabilities are now calibrated.
        """
        return False

    def embed(self, prepared: Any) -> "Array | None":
        """Where the fitted method places a case, shape ``(n_segments, n_dimensions)``."""
        return None

    def history(self) -> "tuple[Evidence, ...]":
        """How the last `fit` went, such as the curve of a search."""
        return ()

    def state(self) -> dict[str, Any]:
        """What was learnt: numeric arrays and JSON values, in dictionaries to any depth."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back what `state` returned."""

    @classmethod
    def migrated(cls, state: Mapping[str, Any], version: int) -> Mapping[str, Any]:
        """The state that an earlier `version` of the method saved, as `restore` takes it."""
        return state


@dataclass(frozen=True, kw_only=True)
class Asset:
    """A kind of equipment. Code is named by ``module:name``, so that declaring it loads nothing.

    Attributes
    ----------
    options, simulate_options
        The options of `diagnose` and of `simulate`.
    cases
        ``(Case) -> Iterable[Case]``: the cases inside one input. May raise `InputError`.
    simulator
        ``(folder, options) -> rows``: writes labelled files and returns their manifest's rows.
    methods
        The `Learner` class for each name that users can ask for, ``default`` among them.
    demo
        Simulator options for each of a few small, named sets that ``default`` diagnoses in seconds.
    demo_training
        For each of those sets that needs a model, simulator options for the data to train it on.
    suffixes
        The files of a folder that are inputs, in lower case; by default, recordings.
    photos
        Whether photos are inputs too, each paired with the recording of its name.
    train_options, evaluate_options
        Subclasses of the verbs' common options, where the asset has more.
    dataset, trainer, evaluator
        What reads the data of `train` and `evaluate`, and carries them out; by default for classes.
    healthy_method
        The unsupervised `Learner` class that stands in for ``default`` when `train` is given
        healthy examples alone.
    distortion
        ``(evaluate's options) -> Distortion | None``.
    features
        The `Classifier` class whose features a user's own estimator is given.
    reproduction
        ``(full: bool) -> Reproduction``: the steps that redo the asset's paper.
    """

    name: str
    options: type[CaseOptions]
    simulate_options: type[SimulateOptions]
    cases: str
    simulator: str
    methods: Mapping[str, str]
    demo: Mapping[str, Mapping[str, Any]]
    demo_training: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    suffixes: Collection[str] | None = None
    photos: bool = False
    train_options: type[Options] | None = None
    evaluate_options: type[Options] | None = None
    dataset: str = "lineside.workflow.dataset:Dataset"
    trainer: str = "lineside.workflow.train:train"
    evaluator: str = "lineside.workflow.evaluate:evaluate"
    healthy_method: str | None = None
    distortion: str | None = None
    features: str | None = None
    reproduction: str | None = None

    def method(self, name: str) -> type[Learner]:
        """Import the method that users call `name`."""
        if name not in self.methods:
            raise UsageError(f"--method must be one of {', '.join(self.methods)}, not {name!r}.")
        return resolve_name(self.methods[name])
