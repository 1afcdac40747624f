"""What is in a file or a folder, before any diagnosis."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineside.errors import InputError, UsageError
from lineside.io import photos
from lineside.io.inputs import Entry, find_inputs
from lineside.io.recordings import SUFFIXES, describe
from lineside.options import RecordingOptions
from lineside.workflow.batch import batch_map


def survey(
    path: Path, *, channel: str | None, sample_rate: float | None, jobs: int | None
) -> list[tuple[Entry, dict[str, Any]]]:
    """Each recording or photo at `path`, with what was read from it or else its `error`."""
    given = {"channel": channel, "sample_rate": sample_rate}
    RecordingOptions.resolve(given)
    found = find_inputs([path], suffixes=SUFFIXES | photos.SUFFIXES, numeric=["sample_rate"])
    entries = [one for entry in found for one in _each_file(entry)]

    def record(entry: Entry) -> dict[str, Any]:
        try:
            if entry.error:
                raise entry.error
            if photos.is_photo(entry.path):
                return {"source": entry.source} | photos.describe_photo(entry.path)
            options = RecordingOptions.resolve(
                given, {key: entry.columns.get(key) for key in given}
            )
            read = describe(entry.path, channel=options.channel, sample_rate=options.sample_rate)
        except InputError as error:
            read = {"reason": error.reason, "error": str(error.message)}
        except UsageError as error:
            read = {"reason": "bad_option", "error": str(error)}
        return {"source": entry.source} | read

    return list(
        zip(entries, batch_map(record, entries, jobs=jobs, progress="Reading"), strict=True)
    )


def _each_file(entry: Entry) -> Iterator[Entry]:
    """An entry, then the sound that shares its name."""
    yield entry
    if entry.sound:
        way = os.path.relpath(entry.sound, entry.path.parent)
        source = Path(os.path.normpath(Path(entry.source).parent / way)).as_posix()
        yield replace(entry, path=entry.sound, source=source, sound=None)


def draft_manifest(
    surveyed: Sequence[tuple[Entry, dict[str, Any]]], folder: Path
) -> list[dict[str, object]]:
    """Rows for a manifest to be saved in `folder`, with blanks for what only the user knows.

    A photo that has a sound stands in that sound's row.
    """
    paired = {entry.sound: entry.path for entry, _ in surveyed if entry.sound}
    return [
        {
            "file": None,
            **({"photo": _relative(paired[entry.path], folder)} if entry.path in paired else {}),
            "label": entry.folder_label,
            **dict.fromkeys(("unit", "site", "time")),
            "sample_rate": record.get("sample_rate"),
            "channel": None,
            **entry.columns,
            "channels": " | ".join(record.get("channels", ())),
            "seconds": record.get("seconds"),
            "problem": record.get("error"),
        }
        | {"file": _relative(entry.path, folder)}
        for entry, record in surveyed
        if not entry.sound
    ]


def _relative(path: Path, folder: Path) -> str:
    try:
        name = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return str(path.resolve())
    # A spreadsheet would take a name such as -1.wav for a formula.
    return name if name[0].isalnum() or name[0] == "." else f"./{name}"
