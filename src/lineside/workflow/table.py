"""A table as a kind of evidence, for evaluations and reproductions."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from lineside.evidence import Evidence, json_number
from lineside.message import Message, translate

Cell: TypeAlias = str | int | float | None


@dataclass(frozen=True, eq=False)
class Table(Evidence):
    """Rows of text and numbers under `columns`. The first cell names its row.

    With `shaded`, the other cells are counts, drawn darker the larger their share of the row.
    """

    kind = "table"
    columns: tuple[Message, ...]
    rows: tuple[tuple[Cell, ...], ...]
    shaded: bool = False

    def to_dict(self) -> dict[str, Any]:
        rows = [[json_number(c) if isinstance(c, float) else c for c in row] for row in self.rows]
        return super().to_dict() | {"columns": list(map(str, self.columns)), "rows": rows}

    def text_rows(self) -> list[list[str]]:
        """The cells as they are shown."""
        return [[_text(cell) for cell in row] for row in self.rows]


def percent(share: float | None) -> float | None:
    """A share of 1 as a percentage, for a column that is headed so."""
    return None if share is None else 100.0 * share


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}" if cell == 0 or abs(cell) >= 0.1 else f"{cell:.2g}"
    return "" if cell is None else translate(str(cell), "label")
