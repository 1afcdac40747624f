"""The rows below a header as a polars frame, with a column of line numbers."""

from collections.abc import Callable, Iterable
from itertools import islice

import polars as pl

from lineside.io.tables import Header, rows_of
from lineside.io.values import decimal_marks

LINE = "#"  # No normalised name looks like this.
# What only the reader of rows takes out of a cell.
_MARKED = "^(?:=\"|'[=+@-])|[\n\u200b\ufeff]"


def with_decimals(header: Header, numeric: Callable[[str], bool]) -> pl.DataFrame | None:
    """The table with its decimals read as numbers, unless anything in it needs tidying."""
    text = header.whole
    names = [name or f"{LINE}{index}" for index, name in enumerate(header.names)]
    if not isinstance(text, str) or not _splits_simply(header) or len(set(names)) < len(names):
        return None
    top = zip(*(cells for _, cells in header.top if len(cells) == len(names)), strict=True)
    decimal = [
        name
        for name, cells in zip(names, top, strict=False)
        if numeric(name) and are_decimals(cells)
    ]
    if not decimal:
        return None
    try:
        frame = pl.read_csv(
            text.encode(),
            has_header=False,
            skip_lines=header.line,
            separator=header.separator,
            quote_char=None,
            schema={name: pl.Float64 if name in decimal else pl.String for name in names},
        )
    except pl.exceptions.PolarsError:
        return None
    # A row with a number in it is not empty, nor a remark, units or the header again.
    if all(frame[name].has_nulls() for name in decimal):
        return None
    if not text.isascii() or any(sign in text for sign in " \t\v\f'" if sign != header.separator):
        texts = (frame[name] for name in names if name not in decimal)
        if any(cells.str.contains(rf"^\s|\s$|{_MARKED}").any() for cells in texts):
            return None
    return frame.with_row_index(LINE, offset=header.line + 1)


def are_decimals(cells: Iterable[str | None]) -> bool:
    """One sure decimal point settles a column. ``1.234`` is none: it may be over a thousand."""
    return any("." in cell and decimal_marks([cell]) == {"."} for cell in filter(None, cells))


def _splits_simply(header: Header) -> bool:
    """Whether each separator below the header of a text ends a cell."""
    text = str(header.whole)
    quoted = text.count("\n", 0, max(text.rfind('"'), 0)) >= header.line
    return header.separator in ",;\t|" and not quoted


def as_text(source: str, header: Header) -> pl.DataFrame:
    """Any table, tidied, with each cell as text."""
    if isinstance(header.whole, str):
        return _tidy(source, header, _from_text(header.whole, header))
    return _tidy(source, header, header.whole.with_row_index(LINE, offset=1).slice(header.line))


def _from_text(text: str, header: Header) -> pl.DataFrame:
    """The line numbers, then the cells under the header, then those that stand beyond it."""
    separator, width = header.separator, len(header.names)
    names = [f"c{index}" for index in range(width + 2)]
    if _splits_simply(header):
        body = "".join(text.split("\n", header.line)[header.line :])
        frame = pl.read_csv(
            (separator.join(names) + "\n" + body).encode(),
            separator=separator,
            quote_char=None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        return frame.with_row_index(LINE, offset=header.line + 1)
    schema = {LINE: pl.UInt32} | dict.fromkeys(names, pl.String)
    blocks, padding = [pl.DataFrame(schema=schema)], [""] * len(names)
    below = header.below
    while block := list(islice(below, 20_000)):
        rows = ((line, *cells, *padding)[: len(schema)] for line, cells in block)
        blocks.append(pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col"))
    return pl.concat(blocks, rechunk=True)


def _tidy(source: str, header: Header, body: pl.DataFrame) -> pl.DataFrame:
    """Name the columns. The few rows that are not plain go through the reader of rows."""
    names, cells = header.names, pl.exclude(LINE)
    stripped = cells.str.strip_chars()
    body = body.with_columns(pl.when(stripped != "").then(stripped))
    body = body.filter(pl.any_horizontal(cells.is_not_null()))
    places = {name: [pl.nth(i + 1) for i, n in enumerate(names) if n == name] for name in names}
    places.pop("", None)
    lead, (first, *_) = next(iter(places.items()))
    signs = [
        pl.any_horizontal(cells.str.contains(_MARKED)),
        pl.coalesce(cells).str.contains(r"^(?:[(\[]|# )"),
        first.str.to_lowercase().is_in([lead, header.columns[lead].lower()]),
        *(pl.coalesce(same) != other for same in places.values() for other in same[1:]),
    ]
    if header.separator:
        signs += [pl.nth(index).is_not_null() for index in range(len(names) + 1, body.width)]
    odd = body.select(pl.any_horizontal(signs).fill_null(False)).to_series()
    frame = body.select(LINE, *(pl.coalesce(same).alias(name) for name, same in places.items()))
    if not odd.any():
        return frame
    lines = ((line, rest) for line, *rest in body.filter(odd).fill_null("").iter_rows())
    kept = []
    for row in rows_of(source, header, lines):
        if row.error:
            raise row.error
        kept.append((row.line, *(row.cells[name] or None for name in places)))
    mended = pl.DataFrame(kept, frame.schema, orient="row")
    return pl.concat([frame.filter(~odd), mended]).sort(LINE)
