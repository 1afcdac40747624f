"""Power equipment on a phone's photos of 12 megapixels, which the peers decode in full."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from harness import best_time, print_machine, print_table
from peers import power_dinov2, power_paper, read_rows
from PIL import Image

from lineside import power_equipment
from lineside.io.photos import read_photo
from lineside.power_equipment.cases import PHOTO_SIDE

EPOCHS = 20


def as_from_a_phone(photo: str) -> None:
    """Enlarge a drawn photo, with a sensor's grain so that the file is of a real size."""
    pixels = np.asarray(Image.open(photo).resize((4000, 3000)), np.int16)
    grain = np.random.default_rng(0).integers(-8, 9, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(photo, quality=90)


def main(folder: Path) -> None:
    manifest = power_equipment.simulate(folder, units=2, recordings=1)
    # Without units, `train` fits once, as a peer does.
    pl.read_csv(manifest).drop("unit").write_csv(manifest)
    pairs, size = read_rows(manifest), (PHOTO_SIDE, PHOTO_SIDE * 3 // 4)
    train = partial(power_equipment.train, manifest, jobs=1)
    train_paper = partial(train, method="paper", method_settings={"epochs": EPOCHS})
    diagnose = partial(power_equipment.diagnose, manifest, jobs=1)
    jobs = {
        "Loading the photo": (
            lambda: [read_photo(Path(pair["photo"]), longest=PHOTO_SIDE) for pair in pairs],
            lambda: [Image.open(pair["photo"]).resize(size) for pair in pairs],
        ),
        "Diagnosis by `default`": (
            partial(diagnose, model=train()),
            partial(power_dinov2.diagnose, pairs, power_dinov2.train(pairs)),
        ),
        "Diagnosis by `paper`": (
            partial(diagnose, model=train_paper()),
            partial(power_paper.diagnose, pairs, power_paper.train(pairs, 1)),
        ),
        f"Training `paper`, {EPOCHS} epochs": (
            train_paper,
            partial(power_paper.train, pairs, EPOCHS),
        ),
    }
    for pair in pairs:
        as_from_a_phone(pair["photo"])
    rows = []
    for job, both in jobs.items():
        ours, theirs = (1000 * best_time(one, 1) / len(pairs) for one in both)
        rows.append([job, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}x"])
    print_table(["For each pair", "lineside, ms", "Peer, ms", "Ratio"], rows, name="power-speed")


if __name__ == "__main__":
    print_machine()
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
