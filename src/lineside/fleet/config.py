"""The settings file of ``lineside watch``."""

import os.path
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field

from lineside.asset import Asset
from lineside.errors import InputError, UsageError
from lineside.fleet.webhook import check_webhook
from lineside.io.files import is_folder
from lineside.io.manifests import locate
from lineside.io.settings import read_toml, typed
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
        table = read_toml(path)
        listed = table.pop("folder", None)
        if not (listed and isinstance(listed, list) and all(isinstance(f, dict) for f in listed)):
            raise UsageError("Add a [[folder]] for each folder, with its path and its asset.")
        settings = WatchSettings.resolve(typed(table, WatchSettings, path.parent))
        if settings.webhook:
            check_webhook(settings.webhook)
        if settings.history and "://" not in settings.history:
            beside = str(_place(path.parent, settings.history))
            settings = settings.model_copy(update={"history": beside})
        return settings, [_folder(entry, path.parent) for entry in listed]
    except InputError as error:
        raise UsageError(f"{path.name}: {error.message}") from None
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None


def _place(base: Path, text: str) -> Path:
    return locate(base, os.path.expanduser(text))  # noqa: PTH111


def _folder(options: dict[str, Any], base: Path) -> Folder:
    if not {"path", "asset"} <= options.keys():
        raise UsageError("Each [[folder]] needs a path and an asset.")
    own = _FolderSettings.take(options)
    asset = load_asset(own.asset.lower())
    if not is_folder(path := _place(base, own.path)):
        raise UsageError(f"There is no folder {own.path}. Make it, or correct its path.")
    if own.name_pattern:
        compile_pattern(own.name_pattern)
    options = typed(options, asset.options, base)
    asset.options.resolve(options)
    model = None
    if own.model:
        from lineside.workflow.model import model_for

        model = model_for(asset, _place(base, own.model))
    return Folder(path, asset, options, model, own.name_pattern, own.keep_files)
