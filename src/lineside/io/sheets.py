"""The cells of Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lineside.io.files import MAX_TEXT_BYTES, check_file, check_size, truncated

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})


def read_sheets(path: Path, n_rows: int | None = None) -> Iterator["pl.DataFrame"]:
    """Each visible sheet's first `n_rows` as text, in which row 0 is the sheet's first line."""
    import fastexcel
    import polars as pl

    check_file(path, max_bytes=MAX_TEXT_BYTES)
    raw = path.read_bytes()
    if raw.startswith(b"PK"):
        if not zipfile.is_zipfile(io.BytesIO(raw)):
            raise truncated()
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            check_size(sum(part.file_size for part in archive.infolist()), MAX_TEXT_BYTES)
    book = fastexcel.read_excel(raw)
    for index in range(len(book.sheet_names)):
        load = partial(book.load_sheet, index, header_row=None, skip_rows=0, n_rows=n_rows)
        sheet = load(dtypes="string")
        if sheet.visible != "visible" or not sheet.height:
            continue
        # As text, numbers come rounded to nine decimals, which would wipe out small values.
        pairs = zip(sheet.to_polars(), load(dtypes="float").to_polars(), strict=True)
        yield pl.DataFrame(
            number.cast(pl.String).zip_with(
                (text.cast(pl.Float64, strict=False) != number).fill_null(False), text
            )
            for text, number in pairs
        )
