"""Writing results: whole or not at all, and never over an input."""

import csv
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lineside.errors import LinesideError, UsageError
from lineside.io.files import companion, configuration_of, exists


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, outputs that are inputs, folders or each other."""
    wanted = [path for path in outputs if path is not None]
    if len({path.resolve() for path in wanted}) < len(wanted):
        raise UsageError("Two outputs have the same name. Give each its own.")
    existing = [path for path in wanted if path.exists()]
    named = set(inputs) if existing else ()
    sources = [one for path in named for one in (path, _other_half(path)) if one and exists(one)]
    for path in existing:
        if path.is_dir():
            raise UsageError(f"{path.name} is a folder. Name a file to write.")
        if any(path.samefile(source) for source in sources):
            raise UsageError(f"{path.name} is one of the inputs. Write to another name.")


def _other_half(path: Path) -> Path | None:
    """The second file of a COMTRADE record."""
    return companion(path, ".dat") if path.suffix.lower() == ".cfg" else configuration_of(path)


def protect(path: Path, force: bool) -> None:
    """Refuse to write over an existing file without `force`."""
    if path.is_file() and not force:
        raise UsageError(f"{path.name} exists. Choose another name, or give --force.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block succeeds."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LinesideError(
            f"{path.name} could not be written: {error.strerror or error}. "
            "Close it in other programs, free some space or choose another place."
        ) from error


def write_sheet(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV file that spreadsheets open as UTF-8, and in which text is never a formula.

    `rows` is gone through twice, so it cannot be an iterator.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    with writing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(map(_cell, names))
        sheet.writerows([_cell(row.get(name)) for name in names] for row in rows)


def _cell(value: object) -> object:
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
