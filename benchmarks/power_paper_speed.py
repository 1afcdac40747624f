"""The power-equipment paper's method on a phone's photos, which its peer decodes in full."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import torch
from harness import best_time, print_machine, print_table
from peers import power_paper as peer
from peers import read_rows
from PIL import Image

from lineside import power_equipment

EPOCHS = 20


def main(folder: Path) -> None:
    manifest = power_equipment.simulate(folder, units=2, recordings=2)
    # Without units, `train` fits once, as the script does.
    pl.read_csv(manifest).drop("unit").write_csv(manifest)
    for path in folder.rglob("*.jpg"):
        Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR).save(path, quality=90)
    pairs, settings = read_rows(manifest), {"epochs": EPOCHS}
    train = partial(
        power_equipment.train, manifest, method="paper", method_settings=settings, jobs=1
    )
    jobs = {
        f"Training, {EPOCHS} epochs": (train, partial(peer.train, pairs, EPOCHS)),
        "Diagnosis": (
            partial(power_equipment.diagnose, manifest, model=train(), jobs=1),
            partial(peer.diagnose, pairs, peer.train(pairs, 1)),
        ),
    }
    times = {
        job: [1000 * best_time(one, 1) / len(pairs) for one in both] for job, both in jobs.items()
    }
    print_table(
        ["For each pair with 12 megapixels", "lineside, ms", "Peer, ms", "Ratio"],
        [[job, f"{a:.0f}", f"{b:.0f}", f"{b / a:.1f}x"] for job, (a, b) in times.items()],
    )


if __name__ == "__main__":
    print_machine()
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
