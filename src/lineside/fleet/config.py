"""The settings file of ``lineside watch``."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field

from lineside.asset import Asset
from lineside.errors import InputError, UsageError
from lineside.fleet.webhook import check_webhook
from lineside.io.files import is_folder, read_text
from lineside.options import Options
from lineside.registry import load_asset
from lineside.workflow.gather import compile_pattern

if TYPE_CHECKING:
    from lineside.workflow.model import Model


class WatchSettings(Options):
    """What stands above the first folder.

    Attributes
    ----------
    settle_s
        How long a file must stay unchanged before it is read.
    growing_s
        How long a text file may keep growing before its whole lines are read anyway.
    """

    history: str | None = None
    webhook: str | None = None
    scheduler: str | None = None
    jobs: Annotated[int | None, Field(ge=1)] = None
    poll_s: Annotated[float, Field(gt=0, le=86_400)] = 2.0
    settle_s: Annotated[float, Field(ge=0)] = 5.0
    growing_s: Annotated[float, Field(ge=0)] = 300.0


class _FolderSettings(Options):
    path: str
    asset: str
    model: str | None = None
    name_pattern: str | None = None
    keep_files: bool = False


class Folder(NamedTuple):
    """A folder to follow, and how to diagnose what comes into it."""

    path: Path
    asset: Asset
    options: Mapping[str, Any]
    model: "Model | None" = None
    name_pattern: str | None = None
    keep_files: bool = False


def read_config(path: Path) -> tuple[WatchSettings, list[Folder]]:
    """Read and check the file. Paths in it are relative to it."""
    try:
        table = _spelt(tomllib.loads(read_text(path)))
        listed = table.pop("folder", None)
        if not (listed and isinstance(listed, list) and all(isinstance(f, dict) for f in listed)):
            raise UsageError("Add a [[folder]] for each folder, with its path and its asset.")
        settings = WatchSettings.resolve(table)
        if settings.webhook:
            check_webhook(settings.webhook)
        if settings.history and "://" not in settings.history:
            beside = str(path.parent / Path(settings.history).expanduser())
            settings = settings.model_copy(update={"history": beside})
        return settings, [_folder(_spelt(entry), path.parent) for entry in listed]
    except InputError as error:
        raise UsageError(f"{path.name}: {error.message}") from None
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise UsageError(f"{path.name}: {error}") from None


def _spelt(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


def _folder(options: dict[str, Any], base: Path) -> Folder:
    if not {"path", "asset"} <= options.keys():
        raise UsageError("Each [[folder]] needs a path and an asset.")
    own = _FolderSettings.take(options)
    asset = load_asset(own.asset)
    if not is_folder(path := base / Path(own.path).expanduser()):
        raise UsageError(f"There is no folder {own.path}. Make it, or correct its path.")
    if own.name_pattern:
        compile_pattern(own.name_pattern)
    for name, value in asset.options.resolve(options):
        if isinstance(value, Path):
            options[name] = base / value
    model = None
    if own.model:
        from lineside.workflow.model import model_for

        model = model_for(asset, base / own.model)
    return Folder(path, asset, options, model, own.name_pattern, own.keep_files)
