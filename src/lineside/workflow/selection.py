"""Which samples of a data set take part in a run, and what is held out with what."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from lineside.asset import Case, Learner
from lineside.errors import InputError, LinesideError, UsageError
from lineside.message import Message
from lineside.workflow.dataset import Dataset, Sample, Skipped
from lineside.workflow.options import Split

_MOST_LABELS = 200
_MOST_NOTICES = 50
_SIDES = {"test": True, "testing": True} | dict.fromkeys(
    ("", "train", "training", "val", "valid", "validation"), False
)


@dataclass
class Selection:
    """The samples that take part so far, with what was left out and what the user should know."""

    data: Dataset
    samples: list[Sample] = field(init=False)
    skipped: list[Skipped] = field(init=False)
    warnings: list[Message] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.samples, self.skipped = list(self.data.samples), list(self.data.unreadable)
        self._require_some()

    def drop_unlabelled(self) -> None:
        """Keep the labelled samples. An input with none at all is reported as skipped."""
        labelled = {sample.input for sample in self.samples if sample.label}
        if not labelled:
            raise UsageError(
                "The data has no labels. Give a manifest with a `label` column, "
                "or a folder with a sub-folder for each label."
            )
        if (n_labels := len({s.label for s in self.samples if s.label})) > _MOST_LABELS:
            raise UsageError(
                f"The data has {n_labels} labels, and the limit is {_MOST_LABELS}. "
                "A label names a state that many units can have, not a unit or a file."
            )
        message = Message("It has no label. Give it one in the manifest.")
        bare = {s.input: s.case.source for s in self.samples if s.input not in labelled}
        self.skipped += [Skipped(source, None, "no_label", message) for source in bare.values()]
        self.samples = [sample for sample in self.samples if sample.label]

    def drop_duplicates(self) -> None:
        """Keep only the first of the samples that hold the same data."""
        first: dict[str, Sample] = {}
        pairs = {
            f"{sample.case.source} = {original.case.source}"
            + (" (labelled differently)" if sample.label != original.label else ""): None
            for sample in self.samples
            if (original := first.setdefault(sample.fingerprint, sample)) is not sample
        }
        if pairs:
            self.warnings.append(
                Message(
                    "The same file occurs twice, so each duplicate was left out: {pairs}.",
                    pairs=some(pairs),
                )
            )
        self.samples = list(first.values())

    def prepare(self, methods: Collection[Learner], untrained: Sequence[Learner]) -> None:
        """Prepare the samples, and leave out those that none of `methods` can use.

        The `untrained` methods adapt to the sample rates first, and again if a rate drops out:
        an unusable file must not change how the others are treated.
        """
        given = [method.settings for method in untrained]
        adapted_to = None
        while (rates := {s.sample_rate for s in self.samples if s.sample_rate}) != adapted_to:
            for method, settings in zip(untrained, given, strict=True):
                method.settings = settings
                method.adapt(rates)
                method.adapt_to_traits([s.traits for s in self.samples if s.traits])
            adapted_to = rates
            self._keep_usable(methods, untrained)
        noticed: dict[str, dict[str, None]] = defaultdict(dict)
        for case in (sample.case for sample in self.samples):
            for warning in case.warnings:
                noticed[str(warning)][case.source] = None
        self.warnings += [
            Message("{sources}: {warning}", sources=some(sources), warning=warning)
            for warning, sources in list(noticed.items())[:_MOST_NOTICES]
        ]

    def _keep_usable(self, methods: Collection[Learner], untrained: Sequence[Learner]) -> None:
        self.data.prepare(methods, self.samples, untrained)
        outcomes = [self.data.for_training(method, self.samples) for method in methods]
        refused = {s for s in self.samples if all(isinstance(o[s], InputError) for o in outcomes)}
        self.skipped += [
            Skipped.because(s.case, outcomes[0][s]) for s in self.samples if s in refused
        ]
        self.samples = [sample for sample in self.samples if sample not in refused]
        self._require_some()

    def _require_some(self) -> None:
        if not self.samples:
            causes = (f"{skipped.source}: {skipped.message}" for skipped in self.skipped[:3])
            raise LinesideError("\n".join(["None of the inputs can be used.", *causes]))


def is_test(case: Case) -> bool:
    """Whether the manifest's `split` column keeps the case for testing."""
    side = case.columns.get("split", "")
    if side.casefold() not in _SIDES:
        raise UsageError(
            f"{case.source}: the split column must say train or test, not {side!r}. "
            "Correct it, or give the column another name."
        )
    return _SIDES[side.casefold()]


def group_of(sample: Sample, split: Split | None) -> str:
    """The name of the unit that a sample counts towards under `split`."""
    return sample.file if split == "file" else sample.unit or sample.file


def choose_split(samples: Sequence[Sample], wanted: Split | None, *, need_units: bool) -> Split:
    """The split to use, or a refusal if the data cannot be split so without a hidden leak.

    Without `need_units`, samples that have none count as one unit a file.
    """
    if wanted in ("file", "paper"):
        return wanted
    marked = wanted != "group" and any(is_test(sample.case) for sample in samples)
    if wanted == "manifest":
        if not marked:
            raise UsageError("--split manifest needs a `split` column in which some rows say test.")
        return wanted
    if not need_units and wanted is None:
        return "manifest" if marked else "group" if all(s.unit for s in samples) else "file"
    if lacking := [sample.case.source for sample in samples if not sample.unit]:
        raise UsageError(
            f"No unit or group is given for {some(dict.fromkeys(lacking))}, so one unit's "
            "recordings could be in both training and test, which flatters any method. Add a "
            "`unit` or `group` column to the manifest, or use --name-pattern; or give --split "
            "file if each file is its own unit, or --split paper for the paper's random split."
        )
    if marked and (both := on_both_sides(samples)):
        raise UsageError(
            f"The manifest's split column puts {some(both)} in both training and test. Correct it, "
            "or give --split group to hold out whole units, or --split manifest to accept the leak."
        )
    return "manifest" if marked else "group"


def on_both_sides(samples: Sequence[Sample]) -> list[str]:
    """The groups that the manifest's `split` column puts in both training and test."""
    tested = {sample.unit for sample in samples if is_test(sample.case)}
    return sorted({s.unit for s in samples if s.unit and s.unit in tested and not is_test(s.case)})


def some(names: Collection[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = ", ".join(list(names)[:most])
    return listed if len(names) <= most else f"{listed} (+{len(names) - most})"
