"""Every asset on a little simulated data."""

from collections.abc import Iterator
from pathlib import Path

from lineside.finding import Finding
from lineside.registry import ASSETS, load_asset
from lineside.workflow.diagnose import diagnose
from lineside.workflow.gather import gather
from lineside.workflow.simulate import MANIFEST, simulate


def demo(folder: Path, *, jobs: int | None = None) -> Iterator[Finding]:
    """Simulate into a sub-folder for each asset, and yield the findings."""
    for asset in map(load_asset, ASSETS):
        for name, options in asset.demo.items():
            place = folder / asset.name / name
            # Only an earlier demo's files may be written over.
            manifest = simulate(asset, place, options, force=_is_simulated(place / MANIFEST))
            yield from diagnose(asset, gather(asset, manifest, {}), jobs=jobs)


def _is_simulated(manifest: Path) -> bool:
    return manifest.is_file() and manifest.read_bytes().split(b"\r\n")[0].endswith(b",simulated")
