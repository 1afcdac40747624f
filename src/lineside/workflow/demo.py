"""Every asset on a little simulated data."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineside.asset import Asset
from lineside.finding import Finding
from lineside.registry import ASSETS, load_asset
from lineside.workflow.simulate import MANIFEST, simulate
from lineside.workflow.verbs import Verbs

if TYPE_CHECKING:
    from lineside.workflow.model import Model


def demo(folder: Path, *, jobs: int | None = None) -> Iterator[Finding]:
    """Simulate into a sub-folder for each asset, and yield the findings."""
    for asset in map(load_asset, ASSETS):
        for name, options in asset.demo.items():
            manifest = _simulate(asset, folder / asset.name / name, options)
            model = demo_model(asset, name, folder / asset.name, jobs=jobs)
            yield from Verbs(asset).findings(manifest, {}, model, jobs=jobs)


def demo_model(asset: Asset, name: str, folder: Path, *, jobs: int | None = None) -> "Model | None":
    """Train the model that the demo set `name` needs, if any, on other simulated units."""
    if name not in asset.demo_training:
        return None
    manifest = _simulate(asset, folder / f"{name}-training", asset.demo_training[name])
    return Verbs(asset).train(manifest, jobs=jobs)


def _simulate(asset: Asset, place: Path, options: Mapping[str, Any]) -> Path:
    manifest = place / MANIFEST
    # Only an earlier demo's files may be written over.
    header = manifest.read_bytes().split(b"\r\n")[0] if manifest.is_file() else b""
    ours = b"simulated" in header.split(b",")
    return simulate(asset, place, options, force=ours)
