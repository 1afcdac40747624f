"""The cells of Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})


def read_sheets(path: Path) -> Iterator["pl.DataFrame"]:
    """Each sheet as text, in which row 0 is the sheet's first line."""
    import fastexcel

    book = fastexcel.read_excel(path.read_bytes())
    for index in range(len(book.sheet_names)):
        yield book.load_sheet(index, header_row=None, skip_rows=0, dtypes="string").to_polars()
