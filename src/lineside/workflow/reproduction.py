"""What an asset supplies to `reproduce`, and what comes of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineside.evidence import Evidence
from lineside.message import Message
from lineside.workflow.dataset import Dataset
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.methods import choose_methods
from lineside.workflow.options import Split
from lineside.workflow.table import Table, percent
from lineside.workflow.verbs import Verbs


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One of the paper's tables or figures, under the paper's own `number`, such as "Table 6"."""

    number: str
    title: Message
    evidence: tuple[Evidence, ...]
    note: Message | None = None

    def to_dict(self) -> dict[str, Any]:
        """The exhibit as JSON values: tables in full, figures without their arrays."""
        return {
            "number": self.number,
            "title": str(self.title),
            "note": self.note and str(self.note),
            "evidence": [item.to_dict() for item in self.evidence],
        }


@dataclass
class Workshop:
    """What a step works with. Files in `folder` outlast the step, and an interruption."""

    verbs: Verbs
    folder: Path
    seed: int
    jobs: int | None
    _data: dict[str, Dataset] = field(default_factory=dict, init=False)

    def evaluate(
        self,
        data: Path,
        *,
        methods: Sequence[str],
        split: Split,
        settings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Evaluation:
        """Evaluate `methods`. Calls with the same `data` and `options` share what is prepared."""
        declared = self.verbs.evaluate_options
        key = repr((data, options))
        own = declared.take(options := options | {"split": split, "seed": self.seed})
        if key not in self._data:
            self._data[key] = self.verbs.read(data, options, jobs=self.jobs)
        chosen = choose_methods(self.verbs.asset, list(methods), settings, own)
        return self.verbs.score(self._data[key], chosen, own)


class Step(NamedTuple):
    """A part of the work that is done whole or, after an interruption, done again."""

    name: str
    run: Callable[[Workshop], Sequence[Exhibit]]


def steps_at(size: Any, runs: Mapping[str, Callable[..., Sequence[Exhibit]]]) -> list[Step]:
    """A step for each named function of `size` and a `Workshop`."""
    return [Step(name, partial(run, size)) for name, run in runs.items()]


@dataclass(frozen=True)
class Reproduction:
    """The paper's `title`, a sentence on the `size` at which it is redone, and the steps."""

    title: str
    size: Message
    steps: Sequence[Step]


@dataclass(frozen=True, eq=False, kw_only=True)
class Reproduced:
    """What `reproduce` returns: the paper's tables and figures as we obtain them."""

    asset: str
    title: str
    size: Message
    full: bool
    seed: int
    exhibits: tuple[Exhibit, ...]

    def to_dict(self) -> dict[str, Any]:
        """The reproduction as JSON values."""
        return {
            "asset": self.asset,
            "paper": self.title,
            "size": str(self.size),
            "full": self.full,
            "seed": self.seed,
            "simulated": True,
            "exhibits": [exhibit.to_dict() for exhibit in self.exhibits],
        }

    def to_rows(self) -> list[dict[str, Any]]:
        """The rows of all the tables, for one sheet."""
        return [
            {"exhibit": exhibit.number, "table": str(table.title), "simulated": True}
            | dict(zip(map(str, table.columns), row, strict=True))
            for exhibit in self.exhibits
            for table in exhibit.evidence
            if isinstance(table, Table)
            for row in table.to_dict()["rows"]
        ]


def beside_paper(evaluation: Evaluation, published: Mapping[str, float]) -> Table:
    """The evaluation's table, with the accuracy that the paper gives each method (0 to 1)."""
    ours = evaluation.table()
    columns = (ours.columns[0], Message("paper's accuracy %"), *ours.columns[1:])
    rows = tuple((row[0], percent(published.get(str(row[0]))), *row[1:]) for row in ours.rows)
    return Table("beside_paper", ours.title, columns, rows)
