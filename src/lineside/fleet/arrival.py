"""An input as the history knows it: by content, by what is said of it, and by how it is judged."""

import hashlib
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lineside.asset import Asset, Case
from lineside.fleet.blobs import pieces
from lineside.fleet.schema import key_of
from lineside.io.files import companion, exists
from lineside.workflow.digest import content_digest

if TYPE_CHECKING:
    from lineside.workflow.model import Model


class Judge(NamedTuple):
    """The method, and the checksum of what its model learnt."""

    method: str
    method_version: int
    model: str | None


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """One input.

    Attributes
    ----------
    checksum
        Of its content; empty if it cannot be read. A companion's follows a ``+``.
    options
        Those that differ from their defaults, files apart.
    files
        The path, checksum and size of each of `files_of` that can be read.
    """

    asset: str
    case: Case
    judge: Judge
    checksum: str
    size: int
    options: dict[str, Any]
    files: dict[str, dict[str, Any]]

    @property
    def name_key(self) -> str:
        """Equal for one channel of files with one name, wherever they lie."""
        return key_of(self.asset, self.case.source.rpartition("/")[2], self.options.get("channel"))

    @property
    def about_key(self) -> str:
        """Equal for inputs that are said to be of one unit at one time."""
        case, channel = self.case, self.options.get("channel")
        return key_of(self.asset, case.site, case.unit, spelt(case.time), channel)

    @property
    def recipe_key(self) -> str:
        """Equal for inputs that are judged in the same way."""
        others = {role: file["checksum"] for role, file in self.files.items() if role != "file"}
        return key_of(self.judge, self.options, others)

    def beginnings(self, sizes: Collection[int]) -> set[str]:
        """The checksums that the file had at these sizes, if it has only grown since."""
        found, digest = set(), hashlib.sha256()
        if sizes and "file" in self.files:
            with suppress(OSError), files_of(self.case)["file"].open("rb") as file:
                for size in sorted(sizes):
                    for piece in pieces(file, size - file.tell()):
                        digest.update(piece)
                    found.add(digest.hexdigest())
        return found


def judge_of(asset: Asset, model: "Model | None") -> Judge:
    """What will judge the inputs. A model has one checksum, fresh from training or from a file."""
    if model is None:
        method = asset.method("default")
        return Judge(method.name, method.version, None)
    return _trained_judge(model)


@lru_cache(maxsize=4)  # A server would otherwise hash a large model for each upload.
def _trained_judge(model: "Model") -> Judge:
    def digest(array: Any) -> object:
        if isinstance(array, np.generic):
            return array.item()
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

    learner = model.learner
    learnt = [learner.settings.model_dump(mode="json"), model.simulated, learner.state()]
    text = json.dumps(learnt, default=digest, sort_keys=True)
    return Judge(learner.name, learner.version, hashlib.sha256(text.encode()).hexdigest())


def checksum_of(data: Any) -> str:
    """The SHA-256 of a file or a recording; empty if it cannot be read."""
    try:
        # A file that readers may not open is not opened here either.
        absent = isinstance(data, Path) and not (exists(data) and data.is_file())
        return "" if absent else content_digest(data)
    except (OSError, ValueError):
        return ""


def files_of(case: Case) -> dict[str, Path]:
    """The files that an input is judged from: ``file``, its ``other_half`` and those of options."""
    files = {name: value for name, value in case.options if isinstance(value, Path)}
    if isinstance(case.data, Path):
        files = {"file": case.data} | {role: at for role, at in files.items() if at != case.data}
        if case.data.suffix.lower() == ".cfg" and (samples := companion(case.data, ".dat")):
            files["other_half"] = samples
    return files


def describe(asset: Asset, case: Case, judge: Judge, checksum: Callable[[Path], str]) -> Arrival:
    """Take an input's checksums. `checksum` remembers those of files that many inputs share."""
    paths = files_of(case)
    files = {role: noted for role, path in paths.items() if (noted := _noted(path, checksum))}
    if "file" in files:  # what is judged may be a passing copy of it
        files["file"]["path"] = str(case.files[0].absolute())
    together = paths.get("other_half"), *case.options.companions()
    parts = [role for role in files if role != "file" and paths[role] in together]
    own = files["file"]["checksum"] if "file" in files else checksum_of(case.data)
    declared = type(case.options).model_fields
    return Arrival(
        asset=asset.name,
        case=case,
        judge=judge,
        checksum=own and "+".join([own, *(files[role]["checksum"] for role in parts)]),
        size=files.get("file", {}).get("size", 0),
        options={
            name: _cell(value)
            for name, value in case.options
            if value != declared[name].default
            and name not in ("unit", "site")
            and not isinstance(value, Path)
        },
        files=files,
    )


def in_utc(time: datetime | None) -> datetime | None:
    """A time without a zone is this machine's local time. None if no clock could have given it."""
    try:
        return time.astimezone(UTC) if time and 1971 <= time.year < 3000 else None
    except (OSError, OverflowError, ValueError):
        return None


def spelt(time: datetime | None) -> str | None:
    """A time as a key, the same on every machine."""
    if time is None:
        return None
    return ((in_utc(time) or time) if time.tzinfo else time).isoformat()


def _noted(path: Path, checksum: Callable[[Path], str]) -> dict[str, Any] | None:
    with suppress(OSError):
        if digest := checksum(path):
            return {"path": str(path.absolute()), "checksum": digest, "size": path.stat().st_size}
    return None


def _cell(value: object) -> object:
    """An option's value as a manifest would give it."""
    if type(value) is tuple:
        return ",".join(map(str, value))
    return value if value is None or isinstance(value, int | float | str) else str(value)
