"""From what the user named, and the options given in several places, to one case an input."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple, TypeAlias

from lineside.asset import Asset, Case
from lineside.errors import InputError, UsageError
from lineside.io import photos
from lineside.io.answers import YES
from lineside.io.inputs import Entry, find_inputs
from lineside.io.manifests import FILE_COLUMNS
from lineside.io.recordings import SUFFIXES
from lineside.io.settings import fields_of_type, read_toml, typed
from lineside.io.values import parse_time
from lineside.message import Message
from lineside.options import CaseOptions, flag
from lineside.recording import Recording

Input: TypeAlias = str | PathLike[str] | Recording
Inputs: TypeAlias = Input | Iterable[Input]

logger = logging.getLogger(__name__)

_IDENTITY = (*FILE_COLUMNS, "label", "group", "time", "simulated")


class Rejected(NamedTuple):
    """An input that cannot be used, and why."""

    case: Case
    error: InputError


def suffixes_of(asset: Asset) -> set[str]:
    """Which files of a folder are its inputs."""
    return {*(asset.suffixes or SUFFIXES), *(photos.SUFFIXES if asset.photos else ())}


def gather(
    asset: Asset,
    inputs: Inputs,
    options: Mapping[str, Any],
    *,
    settings: str | PathLike[str] | None = None,
    name_pattern: str | None = None,
) -> list[Case | Rejected]:
    """One case for each file or `Recording`, in order, with its options resolved.

    A manifest row wins over the file's name, that over `options`, and those over `settings`.
    Wrong options raise `UsageError`; a wrong row or name only rejects its own input.
    """
    declared = asset.options
    layers = [read_settings(Path(settings), declared) if settings else {}, options]
    common = declared.resolve(*layers)
    pattern = compile_pattern(name_pattern) if name_pattern else None
    numeric = fields_of_type(declared, float, int)

    suffixes = suffixes_of(asset)
    entries = list(_entries(inputs, suffixes, numeric))
    columns = {name for entry in entries if isinstance(entry, Entry) for name in entry.columns}
    for name in sorted(name for name in columns if options.get(name) is not None):
        logger.info("Where the manifest gives %s, it is used in place of %s.", name, flag(name))

    gathered: list[Case | Rejected] = []
    for entry in entries:
        if isinstance(entry, Recording):
            case = Case(source=entry.source, data=entry, options=common, simulated=entry.simulated)
            row, error = {}, None
        else:
            files = [Path(path) for path in (entry.path, entry.manifest, settings) if path]
            case = Case(
                source=entry.source,
                data=entry.path,
                options=common,
                label=entry.folder_label if entry.manifest is None else None,
                files=tuple(files),
            )
            folder = entry.manifest.parent if entry.manifest else Path()
            row, error = typed(entry.columns, declared, folder), entry.error
            row |= {"sound": entry.sound} if entry.sound else {}
        try:
            case = _described(case, layers, row, pattern)
        except InputError as problem:
            named = (value for value in row.values() if isinstance(value, Path))
            case = replace(
                case, unit=row.get("unit"), site=row.get("site"), files=(*case.files, *named)
            )
            error = error or problem
        gathered.append(Rejected(case, error) if error else case)
    if not gathered:
        raise UsageError("Give at least one input.")
    return gathered


def case_of(item: Case | Rejected) -> Case:
    """The case of an input, usable or not."""
    return item.case if isinstance(item, Rejected) else item


def files_of(gathered: Iterable[Case | Rejected]) -> set[Path]:
    """Every file that these inputs are read from."""
    return {path for item in gathered for path in case_of(item).files}


def read_settings(path: Path, declared: type[CaseOptions]) -> dict[str, Any]:
    """Read a TOML file of options. Paths in it are relative to it."""
    try:
        values = typed(read_toml(path), declared, path.parent)
        declared.resolve(values)
    except InputError as error:
        raise UsageError(f"{path.name}: {error.message}") from None
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None
    return values


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Turn ``{unit}_{time}`` into an expression for a file's name; ``{}`` skips a part."""
    try:
        parts = [
            re.escape(text) + {None: "", "": "[^/]*?"}.get(name, f"(?P<{name}>[^/]+?)")
            for text, name, _, _ in Formatter().parse(pattern)
        ]
        return re.compile(r"(?:^|/)" + "".join(parts) + r"(?:\.[a-z]\w*)?$", re.IGNORECASE)
    except (ValueError, re.error):
        raise UsageError(
            f"--name-pattern cannot be {pattern!r}: name each part once, as in '{{unit}}_{{time}}'."
        ) from None


def _entries(
    inputs: Inputs, suffixes: Collection[str], numeric: Collection[str]
) -> Iterator[Entry | Recording]:
    given = [inputs] if isinstance(inputs, str | PathLike | Recording) else inputs
    for are_paths, run in groupby(given, lambda item: isinstance(item, str | PathLike)):
        items: list[Any] = list(run)
        if not are_paths and not all(isinstance(item, Recording) for item in items):
            raise UsageError("An input is a path, or lineside.Recording(samples, sample_rate).")
        yield from find_inputs(items, suffixes=suffixes, numeric=numeric) if are_paths else items


def _described(
    case: Case,
    layers: list[Mapping[str, Any]],
    row: Mapping[str, Any],
    pattern: re.Pattern[str] | None,
) -> Case:
    """The case with what its manifest row and its name say about it."""
    declared: type[CaseOptions] = type(case.options)
    named: dict[str, str] = {}
    name = case.data.absolute().as_posix() if isinstance(case.data, Path) else case.source
    if pattern and (match := pattern.search(name)):
        named = match.groupdict()
    elif pattern:
        case = replace(case, warnings=(Message("The file's name does not fit --name-pattern."),))

    own = [{k: v for k, v in layer.items() if k in declared.model_fields} for layer in (named, row)]
    cells = {**named, **row}
    try:
        options = declared.resolve(*layers, *own) if any(own) else case.options
        time = parse_time(cells["time"]) if "time" in cells else None
    except (UsageError, ValueError) as error:
        message = Message("Correct this file's manifest row or name. {cause}", cause=error.args[0])
        raise InputError("bad_option", message) from None
    return replace(
        case,
        options=options,
        unit=options.unit,
        site=options.site,
        time=time,
        label=cells.get("label", case.label),
        group=cells.get("group", options.unit),
        simulated=case.simulated or cells.get("simulated", "").lower() in YES,
        columns={
            name: cell
            for name, cell in cells.items()
            if name not in _IDENTITY and name not in declared.model_fields
        },
        files=(*case.files, *(value for _, value in options if isinstance(value, Path))),
    )
