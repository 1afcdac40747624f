"""From the files, folders and manifests that a user names to a flat list of recordings."""

import glob
import logging
import os.path
import posixpath
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from lineside.errors import InputError
from lineside.io import photos, tables
from lineside.io.files import configuration_of, exists, is_folder, not_found, reading
from lineside.io.manifests import FILE_COLUMNS, columns_of, locate, main_file, role_of, shown
from lineside.io.recordings import SUFFIXES
from lineside.io.words import natural_order
from lineside.message import Message

_log = logging.getLogger("lineside")

_NOTES = ("readme.txt", "license.txt", "licence.txt")
# Folders that sort files by their kind, and so say nothing of what is in them.
_MEDIA = frozenset(
    {"audio", "照片", "图片", "声音", "录音", "音频"}
    | {kind + s for kind in ("photo", "image", "picture", "sound") for s in ("", "s")}
)


@dataclass(frozen=True)
class Entry:
    """One input, which gets at least one finding.

    Attributes
    ----------
    path
        Where to read it.
    source
        The name to show, which is never an absolute path.
    columns
        The filled cells of its manifest row, under normalised names.
    manifest
        The manifest that lists it; paths in `columns` are relative to that file.
    folder_label
        The first sub-folder on the way to it, if it was found in a folder.
    error
        Why it cannot be used, if that is already known.
    sound
        For a photo, the recording that shares its name.
    """

    path: Path
    source: str
    columns: Mapping[str, str] = field(default_factory=dict)
    manifest: Path | None = None
    folder_label: str | None = None
    error: InputError | None = None
    sound: Path | None = None


def find_inputs(
    inputs: Iterable[str | PathLike[str]],
    *,
    suffixes: Collection[str] = SUFFIXES,
    numeric: Collection[str] = (),
) -> list[Entry]:
    """List the files that `inputs` stand for, in their order.

    What is wrong with one input becomes its entry's `error`, and is never raised. Files in folders
    that are passed over for their type are logged at INFO level.

    Parameters
    ----------
    inputs
        Files, folders, manifests or wildcards. Folders are searched to any depth.
    suffixes
        The files to take from folders, in lower case. If photos are among them, a photo and a
        recording that share a name, and that no manifest lists, make one entry.
    numeric
        The manifest columns that hold numbers, to be rewritten with a decimal point.
    """
    paths = [path for given in inputs for path in _expand(Path(given))]
    named = set(paths)
    entries: list[Entry] = []
    for path in paths:
        if is_folder(path):
            entries += _in_folder(path, suffixes, numeric)
        elif not exists(path):
            entries.append(Entry(path, path.name, error=not_found(path.name)))
        elif role_of(path) == "manifest":
            entries += _in_manifest(path, suffixes, numeric)
        elif configuration_of(path) not in named:
            entries.append(Entry(path, path.name))
    return _told_apart(entries if photos.SUFFIXES.isdisjoint(suffixes) else _paired(entries))


def _paired(entries: list[Entry]) -> list[Entry]:
    """Give each photo the recording of its name, which then has no entry of its own."""
    loose = [entry for entry in entries if not (entry.manifest or entry.error)]
    sounds: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for entry in loose:
        if not photos.is_photo(entry.path):
            sounds[_shared_name(entry.path)].append(entry.path)
    # Of several, a sound file comes before a table of notes.
    partners = {
        entry.path: min(found, key=lambda path: path.suffix.lower() in tables.SUFFIXES)
        for entry in loose
        if photos.is_photo(entry.path) and (found := sounds.get(_shared_name(entry.path)))
    }
    taken = set(partners.values())
    return [
        entry
        if entry.manifest
        else replace(entry, sound=partners.get(entry.path), folder_label=_label_folder(entry))
        for entry in entries
        if entry.manifest or entry.path not in taken
    ]


def _shared_name(path: Path) -> tuple[str, ...]:
    """The same for ``a/x.jpg`` and ``a/X.wav``, and for ``photos/x.jpg`` and ``sounds/x.wav``."""
    folders = Path(os.path.abspath(path)).parent.parts  # noqa: PTH100
    return (*(name for name in folders if name.casefold() not in _MEDIA), path.stem.casefold())


def _label_folder(entry: Entry) -> str | None:
    folders = entry.source.split("/")[:-1]
    return next((name for name in folders if name.casefold() not in _MEDIA), None)


def _expand(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    if exists(path) or not set("*?") & set(str(path)):
        return [path]
    matches = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    found = [Path(match) for match in sorted(matches, key=natural_order)]
    return [one for one in found if not _is_hidden(one)] or [path]


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.suffix.lower() == ".tdms_index"


def _in_manifest(
    manifest: Path, suffixes: Collection[str], numeric: Collection[str]
) -> list[Entry]:
    try:
        table = tables.read_table(manifest, expect=FILE_COLUMNS)
    except InputError as error:
        return [Entry(manifest, manifest.name, error=error)]
    entries = []
    for row in table.rows:
        cell = main_file(row, manifest.parent, suffixes)
        path = locate(manifest.parent, cell) if cell else manifest
        source = shown(cell) if cell else f"{manifest.name} line {row.line}"
        try:
            columns = columns_of(table, row, numeric)
            problem = None if exists(path) else not_found(source)
        except InputError as error:
            columns = {k: v for k, v in row.cells.items() if v and k != "time" and k not in numeric}
            problem = error
        entries.append(Entry(path, source, columns, manifest, error=problem))
    message = Message("The manifest lists no files. Add a row for each recording.")
    nothing = InputError("empty", message, manifest.name)
    return entries or [Entry(manifest, manifest.name, error=nothing)]


def _in_folder(folder: Path, suffixes: Collection[str], numeric: Collection[str]) -> list[Entry]:
    found = list(_walk(folder))
    roles = {entry.path: role_of(entry.path) for entry in found}
    entries: list[Entry] = []
    listed: set[str] = set()
    mentioned: set[str] = set()
    for manifest in (entry for entry in found if roles[entry.path] == "manifest"):
        rows = _in_manifest(manifest.path, suffixes, numeric)
        inside = posixpath.dirname(manifest.source)
        entries += [
            replace(row, source=posixpath.normpath(posixpath.join(inside, row.source)))
            for row in rows
            if _identity(row.path) not in listed
        ]
        listed |= {_identity(row.path) for row in rows}
        cells = {cell for row in rows for cell in row.columns.values() if "." in cell[-6:]}
        mentioned |= {_identity(locate(manifest.path.parent, cell)) for cell in cells}
    for entry in found:
        if roles[entry.path] != "other" or configuration_of(entry.path):
            continue
        if listed and (_identity(entry.path) in listed or _identity(entry.path) in mentioned):
            continue
        name = entry.path.name.lower()
        if entry.error or (entry.path.suffix.lower() in suffixes and name not in _NOTES):
            entries.append(entry)
        else:
            _log.info("Passed over %s: it is not of a type that is read.", entry.source)
    if not entries:
        name = Path(_identity(folder)).name
        message = Message(
            "The folder holds no files of these types: {known}.", known=" ".join(sorted(suffixes))
        )
        return [Entry(folder, name, error=InputError("empty", message, name))]
    entries.sort(key=lambda entry: [natural_order(part) for part in entry.source.split("/")])
    return [replace(entry, folder_label=_first_folder(entry.source)) for entry in entries]


def _first_folder(source: str) -> str | None:
    first, slash, _ = source.partition("/")
    return first if slash and first != ".." else None


def _walk(root: Path) -> Iterator[Entry]:
    """Every visible file under `root`, and each folder that cannot be listed."""
    seen: set[str] = set()
    folders = deque([root])
    links: deque[Path] = deque()
    # Links wait their turn, so that a folder is found under its own name if it has one here.
    while folders or links:
        folder = (folders or links).popleft()
        if _identity(folder) in seen:
            continue
        seen.add(_identity(folder))
        try:
            with reading(folder):
                children = sorted(folder.iterdir(), key=lambda path: natural_order(path.name))
        except InputError as error:
            yield Entry(folder, folder.relative_to(root).as_posix(), error=error)
            continue
        for path in children:
            if _is_hidden(path):
                continue
            if not is_folder(path):
                yield Entry(path, path.relative_to(root).as_posix())
            elif not path.is_symlink():
                folders.append(path)
            elif not Path(_identity(root)).is_relative_to(_identity(path)):
                links.append(path)


def _identity(path: Path) -> str:
    """The same text for every way to reach one file, and for both halves of a COMTRADE record."""
    return os.path.normcase(os.path.realpath(configuration_of(path) or path))


def _told_apart(entries: list[Entry]) -> list[Entry]:
    """Put as many of their folders before equal names as it takes to make them differ."""
    alike: dict[str, set[Path]] = defaultdict(set)
    for entry in entries:
        alike[entry.source].add(entry.path)
    renamed: dict[tuple[str, Path], str] = {}
    for source, paths in alike.items():
        if len(paths) == 1:
            continue
        parts = {path: Path(os.path.abspath(path)).parts[1:] for path in paths}  # noqa: PTH100
        depth, n_files = source.count("/") + 1, len(set(parts.values()))
        while len({whole[-depth:] for whole in parts.values()}) < n_files:
            depth += 1
        if n_files > 1:
            for path, whole in parts.items():
                renamed[source, path] = "/".join(whole[-depth:])
    return [replace(one, source=renamed.get((one.source, one.path), one.source)) for one in entries]
