"""What `evaluate` returns: the results of some methods on one data set, and how to read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from lineside.errors import UsageError
from lineside.io.output import write_sheet
from lineside.message import Message
from lineside.workflow.dataset import Skipped
from lineside.workflow.options import Split
from lineside.workflow.result import Result
from lineside.workflow.table import Table, percent

__all__ = ["Evaluation", "Result", "Table"]

_PROTOCOLS: dict[Split | None, Message] = {
    "group": Message("Split by group: whole units are held out."),
    "manifest": Message("Split by the manifest: its test rows are scored."),
    "file": Message("Split by file: each file counts as its own unit."),
    "paper": Message("The paper's protocol: a random 80/20 split, with no unit held out."),
    None: Message("Not scored on held-out units."),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """The results of some methods on one data set. ``evaluation["paper"]`` gives one `Result`.

    Attributes
    ----------
    split
        ``group``, ``manifest``, ``file`` or ``paper``; None for a training that was not scored.
    simulated
        Whether any of the data came from a simulator.
    distortion
        What was done to the test cases, if anything.
    warnings
        What would make the scores mislead.
    skipped
        The inputs that were left out.
    failed
        Why each method that has no result could not run.
    """

    asset: str
    split: Split | None
    seed: int
    repeats: int = 1
    simulated: bool
    distortion: Message | None = None
    results: tuple[Result, ...]
    warnings: tuple[Message, ...]
    skipped: tuple[Skipped, ...]
    failed: Mapping[str, str] = field(default_factory=dict)

    def __getitem__(self, method: str) -> Result:
        for result in self.results:
            if method in (result.method, result.concrete_method):
                return result
        cause = self.failed.get(method, "it was not among the methods evaluated.")
        raise UsageError(f"There is no result for {method!r}: {cause}")

    @property
    def protocol(self) -> Message:
        """How the scores were obtained, in a sentence."""
        protocol = _PROTOCOLS[self.split]
        if self.results and not any(result.trained for result in self.results):
            protocol = Message(
                "Scored without training; units are counted as under --split {split}.",
                split=self.split,
            )
        if self.distortion:
            return Message("{protocol} {distortion}", protocol=protocol, distortion=self.distortion)
        return protocol

    @property
    def legend(self) -> Message:
        """How to read `table`."""
        return Message(
            "Accuracy is forced-choice: the likeliest label counts, even where the verdict is "
            "“unknown”. Its interval is counted in units. The baseline always names the commonest "
            "label. A missed fault is a faulty case called “no fault”; a false alarm is a healthy "
            "case called “fault”. Preparing is timed over all the data, training and testing for "
            "one fold."
        )

    def table(self) -> Table:
        """One row for each method."""
        costs = {c.name: c.title for r in self.results for c in r.history if c.name in r.costs}
        columns = (
            Message("method"),
            Message("accuracy %"),
            Message("95% interval"),
            Message("sd of repeats"),
            Message("baseline %"),
            Message("abstained %"),
            Message("missed faults %"),
            Message("false alarms %"),
            Message("scored"),
            Message("prepare s"),
            Message("train s"),
            Message("test s"),
            *costs.values(),
        )
        rows = tuple(
            (
                r.method,
                percent(r.accuracy),
                "{:.0f}-{:.0f}".format(*(100 * end for end in r.interval)),
                percent(r.accuracy_std),
                percent(r.baseline),
                percent(r.abstention_rate),
                percent(r.missed_fault_rate),
                percent(r.false_alarm_rate),
                f"{r.n_scored} {r.scored}",
                round(r.prepare_s, 2),
                round(r.train_s, 3) if r.trained else None,
                round(r.test_s, 3),
                *map(r.costs.get, costs),
            )
            for r in self.results
        )
        return Table("results", self.protocol, columns, rows)

    def to_rows(self) -> list[dict[str, Any]]:
        """A row of a sheet for each method."""
        shared = {"split": self.split, "simulated": self.simulated}
        return [result.to_row() | shared for result in self.results]

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as JSON values: never NaN, and no predictions."""
        return {
            "asset": self.asset,
            "split": self.split,
            "protocol": str(self.protocol),
            "seed": self.seed,
            "repeats": self.repeats,
            "simulated": self.simulated,
            "results": [result.to_dict() for result in self.results],
            "warnings": [str(warning) for warning in self.warnings],
            "skipped": [skipped.to_dict() for skipped in self.skipped],
            "failed": dict(self.failed),
        }

    def save_predictions(self, path: str | PathLike[str]) -> None:
        """Write a CSV sheet with a row for each method, repeat and case or segment scored."""
        rows = [{"method": r.method} | p.to_row() for r in self.results for p in r.predictions]
        write_sheet(Path(path), rows)
