"""Run an asset's simulator into a folder, with a manifest that marks the data as simulated."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from lineside.asset import Asset
from lineside.errors import UsageError
from lineside.io.output import check_outputs, write_sheet, writing

MANIFEST = "manifest.csv"


def simulate(
    asset: Asset, folder: Path, options: Mapping[str, Any], *, force: bool = False
) -> Path:
    """Write simulated data into `folder` and return its manifest's path."""
    resolved = asset.simulate_options.resolve(options)
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder.name} is a file. Name a folder to write into.")

    def protect(name: Path | str) -> None:
        if not force and (folder / name).exists():
            raise UsageError(f"{name} is already in that folder. Choose another, or give --force.")

    protect(MANIFEST)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        draft = Path(scratch)
        rows = resolve_name(asset.simulator)(draft, resolved)
        names = [path.relative_to(draft) for path in draft.rglob("*") if path.is_file()]
        read = [value for _, value in resolved if isinstance(value, Path)]
        check_outputs([folder / MANIFEST, *(folder / name for name in names)], read)
        for name in names:
            protect(name)
        for name in names:
            with writing(folder / name) as target:
                (draft / name).replace(target)
    write_sheet(folder / MANIFEST, [{**row, "simulated": 1} for row in rows])
    return folder / MANIFEST
