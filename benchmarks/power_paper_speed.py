"""The power-equipment paper's method against the same network in a plain torch script.

The script decodes photos in full with Pillow, makes mel frames with librosa, and keeps both in
memory for training. The photos have 12 megapixels, as a phone's do.
"""

import time
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import polars as pl
import torch
from harness import print_machine, print_table
from PIL import Image

from lineside import power_equipment
from lineside.power_equipment.paper.inputs import BANDS, SIDE, STEPS
from lineside.power_equipment.paper.stages import BothStages, joint_loss

EPOCHS = 20


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def read(folder: Path, row: dict) -> tuple[torch.Tensor, ...]:
    photo = np.array(Image.open(folder / row["photo"]).resize((SIDE, SIDE)))
    sound, rate = librosa.load(folder / row["sound"], sr=16000)
    mel = librosa.feature.melspectrogram(y=sound, sr=rate, hop_length=2048, n_mels=BANDS)
    frames = np.log(mel.T[:STEPS] / mel.sum() + 1e-7)
    return torch.tensor(photo), torch.tensor(frames).contiguous(), torch.ones(2)


def plain_training(folder: Path, rows: list[dict], network: BothStages) -> None:
    labels = sorted({row["label"] for row in rows})
    data = [(*read(folder, row), labels.index(row["label"])) for row in rows]
    optimiser = torch.optim.AdamW(network.train().parameters())
    for _ in range(EPOCHS):
        for *inputs, y in torch.utils.data.DataLoader(data, 32, shuffle=True):
            optimiser.zero_grad()
            joint_loss(network(*inputs), y).backward()
            optimiser.step()


@torch.no_grad()
def plain_diagnosis(folder: Path, rows: list[dict], network: BothStages) -> None:
    network.eval()
    for row in rows:
        network(*(part[None] for part in read(folder, row)))


def compare(manifest: Path, photos: str) -> list[list[object]]:
    folder, rows = manifest.parent, pl.read_csv(manifest).to_dicts()

    def train(epochs: int = EPOCHS) -> object:
        settings = {"epochs": epochs}
        return power_equipment.train(manifest, method="paper", method_settings=settings, jobs=1)

    model = train(1)
    network = deepcopy(BothStages(model.learner.first.module, model.learner.second.module))
    plain_diagnosis(folder, rows[:1], network)
    jobs = {
        f"Training, {EPOCHS} epochs": (lambda: plain_training(folder, rows, network), train),
        "Diagnosis": (
            lambda: plain_diagnosis(folder, rows, network),
            lambda: power_equipment.diagnose(manifest, model=model, jobs=1),
        ),
    }
    times = {job: [1000 * timed(way) / len(rows) for way in ways] for job, ways in jobs.items()}
    return [[job, photos, f"{a:.0f}", f"{b:.0f}", f"{a / b:.1f}x"] for job, (a, b) in times.items()]


def main(folder: Path) -> None:
    print_machine()
    manifest = power_equipment.simulate(folder, units=2, recordings=2)
    # Without units, `train` fits once, as the script does.
    pl.read_csv(manifest).drop("unit").write_csv(manifest)
    rows = compare(manifest, "224 x 224")
    for path in folder.rglob("*.jpg"):
        Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR).save(path, quality=90)
    rows += compare(manifest, "4000 x 3000")
    print_table(["Job, for each pair", "Photos", "Plain script, ms", "Ours, ms", "Ratio"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
