"""The cells of Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lineside.io.files import MAX_TEXT_BYTES, check_cells, check_file, check_size, truncated

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
MAX_SHEET_CELLS = 2**25

_ERROR = re.compile(rb'(<c [^<>]*)\bt="e"')
_NOT_CALCULATED = re.compile(rb'<c (r="\w+")(?: s="\d+")?><f>([^<]+)</f>(?:<v ?/>|<v></v>)?</c>')
_FAR_RIGHT = re.compile(rb' r="([A-Z]{2,3})\d+"[^<>/]*><[^/]')


def read_sheets(path: Path, n_rows: int | None = None) -> Iterator["pl.DataFrame"]:
    """Each visible sheet's first `n_rows` as text, in which row 0 is the sheet's first line."""
    import fastexcel
    import polars as pl

    check_file(path, max_bytes=MAX_TEXT_BYTES)
    raw = path.read_bytes()
    if raw.startswith(b"PK"):
        raw = _checked(raw)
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


def _checked(raw: bytes) -> bytes:
    """A zipped workbook within the limits, with its cells that have no value turned into text.

    fastexcel would give ``#DIV/0!``, or a formula that was never calculated, as an empty cell.
    """
    if not zipfile.is_zipfile(io.BytesIO(raw)):
        raise truncated()
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), MAX_TEXT_BYTES)
        changed = {}
        for name in archive.namelist():
            if not re.fullmatch(r"(?i)xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as part:
                sheet = part.read(archive.getinfo(name).file_size)
            check_cells(*_extent(sheet), MAX_SHEET_CELLS)
            if b't="e"' in sheet or b"<f>" in sheet:
                shown = _ERROR.sub(rb'\1t="str"', sheet)
                changed[name] = _NOT_CALCULATED.sub(rb'<c \1 t="str"><v>=\2</v></c>', shown)
        if not changed:
            return raw
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
            for name in archive.namelist():
                with archive.open(name) as part:
                    size = archive.getinfo(name).file_size
                    target.writestr(name, changed.get(name) or part.read(size))
    return copy.getvalue()


def _extent(sheet: bytes) -> tuple[int, int]:
    """The last row and column with a value, since fastexcel allocates all the cells up to them."""
    last_cell = max(sheet.rfind(b"</v>"), sheet.rfind(b"</is>"), 0)
    row = re.compile(rb'<row [^<>]*?r="(\d+)"').match(sheet, sheet.rfind(b"<row ", 0, last_cell))
    letters = {found[1] for found in _FAR_RIGHT.finditer(sheet)}
    columns = (sum((c - 64) * 26**i for i, c in enumerate(name[::-1])) for name in letters)
    return int(row[1]) if row else 0, max(columns, default=26)
