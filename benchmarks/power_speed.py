"""Power equipment: loading a photo, and time and memory per pair for both methods.

The peer is a plain script: Pillow, timm's DINOv2-small at 224 pixels, librosa's MFCC, and a
scikit-learn classifier on each. Photos have 12 megapixels, and sounds last two seconds.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import timm
import torch
from harness import best_time, print_machine, print_table
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from lineside import load_model, power_equipment
from lineside.io.photos import read_photo
from lineside.power_equipment.cases import PHOTO_SIDE

N_PAIRS = 6
# Prints the peak of memory in MB after each of several batches.
MEMORY = """
import sys, psutil, threading, time
from lineside import load_model, power_equipment
peak = 0
def watch():
    global peak
    while True:
        peak = max(peak, psutil.Process().memory_info().rss)
        time.sleep(0.005)
threading.Thread(target=watch, daemon=True).start()
model = load_model(sys.argv[1])
for inputs in sys.argv[2:]:
    power_equipment.diagnose(inputs, model=model, jobs=1)
    print(round(peak / 2**20))
"""


def from_a_phone(photo: Path, target: Path) -> None:
    """Enlarge a drawn photo, with a sensor's grain so that the file is of a real size."""
    pixels = np.asarray(Image.open(photo).resize((4000, 3000)), np.int16)
    grain = np.random.default_rng(0).integers(-8, 9, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(target, quality=90)


def in_full(path: Path, size: tuple[int, int]) -> np.ndarray:
    upright = ImageOps.exif_transpose(Image.open(path))
    return np.array(upright.resize(size, Image.Resampling.BICUBIC))


class Peer:
    """Its weights are random, which makes no difference to its speed."""

    def __init__(self) -> None:
        self.network = timm.create_model("vit_small_patch14_dinov2", num_classes=0, img_size=224)
        rng, y = np.random.default_rng(0), np.arange(80) % 8
        self.by_photo = LogisticRegression().fit(rng.normal(size=(80, 384)), y)
        self.by_sound = SVC().fit(rng.normal(size=(80, 40)), y)

    @torch.inference_mode()
    def diagnose(self, folder: Path) -> None:
        for photo in folder.glob("*.jpg"):
            pixels = torch.from_numpy(in_full(photo, (224, 224))).permute(2, 0, 1) / 255
            self.by_photo.predict_proba(self.network.eval()(pixels[None]).numpy())
            samples, rate = librosa.load(photo.with_suffix(".wav"), sr=None)
            mfcc = librosa.feature.mfcc(y=samples, sr=rate)
            self.by_sound.predict([np.r_[mfcc.mean(axis=1), mfcc.std(axis=1)]])


def main(folder: Path) -> None:
    manifest = power_equipment.simulate(folder / "data", units=2, recordings=1)
    pairs = folder / "pairs"
    pairs.mkdir()
    from_a_phone(next(manifest.parent.glob("*/*.jpg")), first := folder / "phone.jpg")
    for number, sound in enumerate(sorted(manifest.parent.glob("*/*.wav"))[:N_PAIRS]):
        (pairs / f"{number}.jpg").write_bytes(first.read_bytes())
        (pairs / f"{number}.wav").write_bytes(sound.read_bytes())

    ours = best_time(lambda: read_photo(first, longest=PHOTO_SIDE))
    plain = best_time(lambda: in_full(first, (PHOTO_SIDE, PHOTO_SIDE * 3 // 4)))
    title = f"12 megapixels, {first.stat().st_size / 2**20:.1f} MB"
    print_table(
        ["Loading", "lineside, ms", "Full decode and resize, ms", "Ratio"],
        [[title, f"{1000 * ours:.0f}", f"{1000 * plain:.0f}", f"{plain / ours:.1f}x"]],
    )

    peer = Peer()
    slow = best_time(lambda: peer.diagnose(pairs), 2) / N_PAIRS
    rows: list[list[object]] = [["Peer script", f"{1000 * slow:.0f}", "", "", "", ""]]
    for method, settings in ("default", {}), ("paper", {"epochs": 1}):
        path = folder / f"{method}.model"
        power_equipment.train(manifest, method=method, method_settings=settings, out=path, jobs=1)
        model = load_model(path)
        seconds = best_time(lambda m=model: power_equipment.diagnose(pairs, model=m, jobs=1), 2)
        command = [sys.executable, "-c", MEMORY, path, pairs / "0.*", pairs]
        memory = subprocess.check_output(command, text=True).split()
        each, size = seconds / N_PAIRS, path.stat().st_size / 2**20
        rows.append([method, f"{1000 * each:.0f}", f"{slow / each:.1f}x", *memory, f"{size:.0f}"])
    header = ["ms a pair", "Against the peer", "Peak MB, 1 pair", f"{N_PAIRS} pairs", "Model, MB"]
    print_table(["Diagnosis", *header], rows)


if __name__ == "__main__":
    print_machine()
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
