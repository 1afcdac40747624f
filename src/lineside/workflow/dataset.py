"""The cases that a data set holds, and what methods prepare from them, each once."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from lineside.asset import Asset, Case, Distortion, Learner
from lineside.errors import InputError, UsageError
from lineside.io.answers import means_healthy
from lineside.message import Message
from lineside.workflow.batch import batch_map
from lineside.workflow.diagnose import prepare, require_options
from lineside.workflow.digest import input_digest, short_hash
from lineside.workflow.gather import Rejected


@dataclass(frozen=True, eq=False)
class Sample:
    """A case without its data: number `position` among those of input number `input`.

    Samples with the same `fingerprint` hold the same data. `file` stands for the group of a case
    that has none.
    """

    case: Case
    input: int
    position: int
    sample_rate: float | None
    fingerprint: str
    file: str
    traits: Any = None

    @property
    def label(self) -> str:
        """The true label; empty if there is none."""
        return self.case.label or ""

    @property
    def unit(self) -> str | None:
        """What a split holds out: the group, or else the unit."""
        return self.case.group or self.case.unit


class Skipped(NamedTuple):
    """An input, or a case in one, that was left out, and why."""

    source: str
    item: int | str | None
    reason: str
    message: Message

    @classmethod
    def because(cls, case: Case, error: InputError) -> "Skipped":
        """The record of a case that raised `error`."""
        return cls(case.source, case.item, error.reason, error.message)

    def to_dict(self) -> dict[str, Any]:
        """The record as JSON values."""
        return self._asdict() | {"message": str(self.message)}


class _Forms(NamedTuple):
    """A prepared case as it is tested on, and as it is trained on. Either may be an error."""

    test: Any
    training: Any


class _Prepared(NamedTuple):
    outcomes: list[_Forms]
    seconds: float


class Dataset:
    """The readable cases of some inputs.

    Attributes
    ----------
    samples
        In input order. Labels that differ only in letter case have been given one spelling.
    unreadable
        What could not be read.
    distortion
        What is done to each case before it is tested on. Set it before preparing.
    """

    def __init__(
        self,
        asset: Asset,
        gathered: Sequence[Case | Rejected],
        *,
        jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.asset, self.gathered, self.jobs, self.progress = asset, gathered, jobs, progress
        self.samples: list[Sample] = []
        self.unreadable: list[Skipped] = []
        self.distortion: Distortion | None = None
        self._prepared: dict[tuple[Hashable, int], _Prepared] = {}
        self._spellings: dict[str, str] = {}
        files: dict[object, str] = {}
        title = "Reading" if progress else None
        surveyed = batch_map(partial(_survey, asset), gathered, jobs=jobs, progress=title)
        for index, (digest, cases) in enumerate(surveyed):
            items = Counter(case.item for case, _ in cases)
            for position, (case, outcome) in enumerate(cases):
                if isinstance(outcome, InputError):
                    self.unreadable.append(Skipped.because(case, outcome))
                    continue
                if case.label:
                    label = self._spellings.setdefault(case.label.casefold(), case.label)
                    case = replace(case, label=label)
                part = f"{digest} {case.item} {getattr(case.options, 'channel', None)}"
                if items[case.item] > 1:  # several units in one file, told apart by name alone
                    part += f" {case.unit}"
                file = files.setdefault(digest, f"{case.source} #{len(files) + 1}")
                rate, traits = outcome
                sample = Sample(case, index, position, rate, short_hash(part), file, traits)
                self.samples.append(sample)

    def spelt(self, label: str) -> str:
        """`label` in the letter case that this data set writes it in."""
        return self._spellings.get(label.casefold(), label)

    def healthy_label(self, wanted: str | None) -> str | None:
        """The label that means no fault: `wanted`, or else the usual one that the data has."""
        if wanted is None:
            own = (self.asset.method("default").healthy or "").casefold()
            found = [
                label
                for folded, label in self._spellings.items()
                if folded == own or means_healthy(label)
            ]
            if len(found) > 1:
                raise UsageError(
                    f"The labels {' and '.join(map(repr, found))} each seem to mean no fault. Give "
                    "them one name or, if only one does, name it with --healthy-label."
                )
            return next(iter(found), None)
        if wanted.casefold() not in self._spellings:
            labels = ", ".join(sorted(self._spellings.values())) or "none"
            raise UsageError(f"--healthy-label cannot be {wanted!r}: the labels are {labels}.")
        return self.spelt(wanted)

    def prepare(
        self,
        methods: Iterable[Learner],
        samples: Iterable[Sample],
        learners: Sequence[Learner] = (),
    ) -> None:
        """Run, on all cores, each distinct preparation that `samples` have not yet had.

        Those of `methods` that are among `learners` will be fitted, so they also augment.
        """
        inputs = list(dict.fromkeys(sample.input for sample in samples))
        tasks = {}
        ordered = sorted(methods, key=lambda method: method in learners)
        for key, method in {method.preparation(): method for method in ordered}.items():
            preparer = _Preparer(method, method in learners, self.distortion)
            items = require_options([self.gathered[index] for index in inputs], method)
            for index, item in zip(inputs, items, strict=True):
                if (key, index) not in self._prepared:
                    tasks[key, index] = preparer, item
        outcomes = batch_map(
            partial(_prepare, self.asset),
            list(tasks.values()),
            jobs=self.jobs,
            progress="Preparing" if self.progress else None,
        )
        self._prepared.update(zip(tasks, outcomes, strict=True))

    def prepared(self, method: Learner, samples: Iterable[Sample]) -> dict[Sample, Any]:
        """What `prepare` made of each sample for `method`, or the `InputError` that it raised."""
        key = method.preparation()
        return {sample: self._forms(key, sample).test for sample in samples}

    def for_training(self, method: Learner, samples: Iterable[Sample]) -> dict[Sample, Any]:
        """The same, augmented, and without the distortion."""
        key = method.preparation()
        return {sample: self._forms(key, sample).training for sample in samples}

    def seconds(self, method: Learner, samples: Iterable[Sample]) -> float:
        """The time that reading and preparing the inputs of `samples` took, added over cores."""
        key, inputs = method.preparation(), {sample.input for sample in samples}
        return sum(self._prepared[key, index].seconds for index in inputs)

    def _forms(self, key: Hashable, sample: Sample) -> _Forms:
        outcomes = self._prepared[key, sample.input].outcomes
        # An input that failed as a whole has one error for all its remaining cases.
        return outcomes[min(sample.position, len(outcomes) - 1)]


class _Preparer(Learner):
    """Prepares both forms of a case in one reading of it."""

    name, version = "forms", 1

    def __init__(self, method: Learner, augment: bool, distortion: Distortion | None) -> None:
        self.method, self.augmenting, self.distortion = method, augment, distortion

    def prepare(self, case: Case) -> _Forms:
        method = self.method
        plain = method.prepare(case)
        test = training = method.without_bulk(plain)
        if self.augmenting and (augmented := method.augment(case, plain)) is not plain:
            training = method.without_bulk(augmented)
        if self.distortion:
            try:
                test = method.without_bulk(method.prepare(self.distortion.apply(case)))
            except InputError as error:
                test = error
        return _Forms(test, training)

    def assess(self, prepared: Sequence[Any]) -> list[Any]:
        return []


class _Rates(Learner):
    name, version = "rates", 1

    def prepare(self, case: Case) -> tuple[float | None, Any]:
        return getattr(case.data, "sample_rate", None), getattr(case.data, "traits", None)

    def assess(self, prepared: Sequence[Any]) -> list[Any]:
        return []


def _survey(asset: Asset, item: Case | Rejected) -> tuple[str, list[tuple[Case, Any]]]:
    """A digest of one input's content, and its cases with their sample rates and traits."""
    cases = prepare(asset, _Rates(), item)
    if isinstance(item, Rejected) or all(isinstance(rate, InputError) for _, rate in cases):
        return "", cases
    return input_digest(item), cases


def _prepare(asset: Asset, task: tuple[_Preparer, Case | Rejected]) -> _Prepared:
    preparer, item = task
    start = time.perf_counter()
    outcomes = [
        _Forms(outcome, outcome) if isinstance(outcome, InputError) else outcome
        for _, outcome in prepare(asset, preparer, item)
    ]
    return _Prepared(outcomes, time.perf_counter() - start)
