"""From a posted form to stored findings. Uploads get a folder, and can reach nothing outside it."""

import asyncio
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from loky import BrokenProcessPool, cpu_count, get_reusable_executor
from pathvalidate import sanitize_filename
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from lineside.asset import Asset
from lineside.errors import LinesideError, UsageError
from lineside.fleet import History, Stored
from lineside.io import tables
from lineside.io.files import confined_to
from lineside.registry import ASSETS, load_asset
from lineside.web.fields import fields_of
from lineside.workflow.gather import suffixes_of
from lineside.workflow.memory import collect_seldom
from lineside.workflow.model import Model, load_model
from lineside.workflow.workers import ROOM_TO_GROW

MAX_UPLOAD_BYTES = 2**30
MAX_FILES = 1000
_DEEPEST = 8
# These describe or complete other inputs, and are no inputs themselves.
_ATTENDANTS = {".toml", ".dat", ".tdms_index", *tables.SUFFIXES}


@dataclass
class _Job:
    asset: str
    folder: Path
    inputs: list[Path]
    options: dict[str, Any] = field(default_factory=dict)
    model: Path | None = None


class Uploads:
    """Diagnoses in other processes, so that pages answer meanwhile.

    Attributes
    ----------
    models
        For each asset, the server's model files by name. The first is its default.
    """

    def __init__(
        self, url: str | Path, models: Sequence[Path] = (), jobs: int | None = None
    ) -> None:
        self._url, self._workers = url, jobs or min(max(cpu_count(), 2), 8)
        self.models: dict[str, dict[str, Path]] = {}
        for path in models:
            known = self.models.setdefault(load_model(path).asset, {})
            if known.setdefault(path.name, path.absolute()) != path.absolute():
                raise UsageError(f"Two models are called {path.name}. Rename one.")

    def start(self) -> None:
        """Have the workers load their libraries and usual models before the first upload comes."""
        usual = [next(iter(known.values())) for known in self.models.values()]
        for _ in range(self._workers):
            self._pool().submit(_warm_up, self._url, usual)

    def stop(self) -> None:
        """End the workers. A diagnosis cut short has stored whole inputs only."""
        self._pool().shutdown(kill_workers=True)

    async def diagnose(self, asset: Asset, form: FormData) -> list[Stored]:
        """Store the findings for a form's files, and return them without their bulk."""
        with TemporaryDirectory(prefix="lineside-") as scratch:
            job = await run_in_threadpool(self._receive, asset, form, Path(scratch).resolve())
            try:
                return await asyncio.wrap_future(self._pool().submit(_work, self._url, job))
            except BrokenProcessPool:
                raise LinesideError(
                    "The diagnosis was stopped, perhaps for lack of memory. Send fewer files."
                ) from None

    def _pool(self) -> Any:
        return get_reusable_executor(self._workers, timeout=None, env=ROOM_TO_GROW)

    def _receive(self, asset: Asset, form: FormData, folder: Path) -> _Job:
        sent = _save(form.getlist("files"), folder / "upload")
        if not sent:
            raise UsageError("Attach at least one file, in the field `files`.")
        taken = {*suffixes_of(asset), *_ATTENDANTS}
        # A folder's files of other types would be passed over; named, each gets an answer.
        odd = [path for path in sent if path.suffix.lower() not in taken]
        job = _Job(asset.name, folder, odd if odd == sent else [folder / "upload", *odd])
        job.options = {k: v.strip() for k, v in form.items() if isinstance(v, str) and v.strip()}
        for number, name in enumerate(["model", *(f.name for f in fields_of(asset) if f.is_file)]):
            place = folder / str(number) / name
            if files := _save(form.getlist(name), place):
                job.options[name] = files[0] if len(files) == 1 else place
        job.model = self._model(asset, job.options.pop("model", None))
        return job

    def _model(self, asset: Asset, wanted: str | Path | None) -> Path | None:
        known = self.models.get(asset.name, {})
        if isinstance(wanted, Path):
            return wanted
        if wanted is None or wanted == "none":
            return None if wanted else next(iter(known.values()), None)
        if wanted not in known:
            raise UsageError(f"The model must be attached, or be {' or '.join([*known, 'none'])}.")
        return known[wanted]


def _save(values: Sequence[UploadFile | str], folder: Path) -> list[Path]:
    """Write the files among `values` under `folder`, keeping what is harmless of their names."""
    saved = []
    for upload in values:
        if isinstance(upload, str) or not upload.filename:
            continue
        given = PureWindowsPath(upload.filename)
        parts = [given.name] if given.anchor or ".." in given.parts else given.parts[-_DEEPEST:]
        names = [sanitize_filename(part, "_", max_len=200).lstrip(".~ ") or "_" for part in parts]
        path = folder.joinpath(*names or "_")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                shutil.copyfileobj(upload.file, file)
        except (FileExistsError, NotADirectoryError):
            raise UsageError(f"Two files are called {path.name}. Send them one by one.") from None
        saved.append(path)
    return saved


@cache
def _history(url: str | Path) -> History:
    return History(url)


@cache
def _servers_model(path: Path, changed_ns: int) -> Model:
    return load_model(path)


def _warm_up(url: str | Path, models: Sequence[Path]) -> None:
    collect_seldom()
    _history(url)
    for asset in map(load_asset, ASSETS):
        resolve_name(asset.cases)
        asset.method("default")
    for path in models:
        _servers_model(path, path.stat().st_mtime_ns)


def _work(url: str | Path, job: _Job) -> list[Stored]:
    history, options = _history(url), dict(job.options)
    model: Model | Path | None = job.model
    if job.model and not job.model.is_relative_to(job.folder):
        model = _servers_model(job.model, job.model.stat().st_mtime_ns)
    try:
        time = tables.parse_time(options.pop("time")) if "time" in options else None
    except ValueError as error:
        raise UsageError(str(error)) from None
    pattern = options.pop("name_pattern", None)
    with confined_to(job.folder):
        return history.diagnose(
            job.asset,
            job.inputs,
            options,
            model=model,
            name_pattern=pattern,
            jobs=1,
            keep_files=True,
            time=time,
        )
