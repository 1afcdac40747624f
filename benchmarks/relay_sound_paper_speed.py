"""From a file to a verdict, and I-Swin alone, against the paper's pipeline built from peers.

Time does not depend on the weights, so the networks here are barely trained.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import pywt
import timm
import torch
from harness import best_time, print_machine, print_table
from matplotlib import colormaps
from PIL import Image
from scipy import ndimage

import lineside
from lineside import relay_sound
from lineside.nets.devices import limited_to
from lineside.relay_sound.paper.images import OMEGA, cwt_frequencies
from lineside.relay_sound.paper.method import CLICK_S

RATE, SIDE, CLICKS = 32_000, 224, 10
EPOCHS, LATE_EPOCHS = 2, 6
LABELS = "normal", "coil_break"


def peer_images(path: Path) -> torch.Tensor:
    samples, _ = librosa.load(path, sr=RATE)
    starts = librosa.onset.onset_detect(y=samples, sr=RATE, units="samples", wait=20, delta=0.3)
    scales = RATE / cwt_frequencies(RATE, SIDE)
    wavelet = f"cmor{2 * (OMEGA / (2 * np.pi)) ** 2:.1f}-1.0"
    images = []
    for start in np.resize(starts, CLICKS):
        clip = librosa.util.fix_length(samples[max(start - 640, 0) :], size=int(CLICK_S * RATE))
        cepstra = librosa.feature.mfcc(
            y=clip, sr=RATE, n_mfcc=40, n_mels=64, n_fft=512, hop_length=14
        )
        wavelets = librosa.amplitude_to_db(np.abs(pywt.cwt(clip, scales, wavelet, method="fft")[0]))
        images.append(colormaps["jet"](fused(grey(cepstra), grey(wavelets)))[..., :3])
    return torch.tensor(np.array(images), dtype=torch.float32).permute(0, 3, 1, 2)


def grey(values: np.ndarray) -> np.ndarray:
    scaled = (values - values.min()) / np.ptp(values)
    return np.asarray(Image.fromarray(scaled.astype("f4")).resize((SIDE, SIDE)))


def fused(a: np.ndarray, b: np.ndarray, level: int = 0) -> np.ndarray:
    if level == 3:
        return (a + b) / 2
    small = [ndimage.gaussian_filter(image, 1)[::2, ::2] for image in (a, b)]
    details = [image - ndimage.zoom(s, 2, order=1) for image, s in zip((a, b), small, strict=True)]
    edges = [abs(ndimage.sobel(detail, 0)) + abs(ndimage.sobel(detail, 1)) for detail in details]
    chosen = np.where((edges[0] >= edges[1]) == (level < 2), *details)
    return chosen + ndimage.zoom(fused(*small, level + 1), 2, order=1)


def train_peer(swin: torch.nn.Module, images: torch.Tensor) -> None:
    """One step on all of `images`."""
    optimiser = torch.optim.AdamW(swin.parameters())
    torch.nn.functional.cross_entropy(swin(images), torch.zeros(len(images), dtype=int)).backward()
    optimiser.step()


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    manifest = relay_sound.simulate(folder / "depot", units=2, recordings=1, operations=CLICKS)
    default = relay_sound.train(manifest, jobs=1)
    files = [next(manifest.parent.glob(f"{label}/*.flac")) for label in LABELS]
    training = {"weights": "random", "epochs": EPOCHS, "late_epochs": LATE_EPOCHS}
    swin = timm.create_model("swin_tiny_patch4_window7_224", num_classes=7)
    colour = peer_images(files[0])
    step_s = best_time(lambda: train_peer(swin, colour), 1)
    start = time.perf_counter()
    paper = relay_sound.train(
        files, labels=LABELS, method="paper", method_settings=training, jobs=1
    )
    training_s = time.perf_counter() - start
    paper.export(folder / "paper.onnx")
    exported = lineside.load_model(folder / "paper.onnx")

    swin.eval()
    pictures_s = best_time(lambda: peer_images(files[0]), 1)
    with torch.inference_mode():
        swin_s = best_time(lambda: swin(colour), 2)
    bytes_ = np.zeros((CLICKS, SIDE, SIDE), np.uint8)

    def verdict(model: lineside.Model) -> float:
        return best_time(lambda: relay_sound.diagnose(files[0], model=model, jobs=1), 3)

    def network(model: lineside.Model, coarse: bool) -> float:
        with limited_to(1):
            return best_time(lambda: model.learner.network.predict(bytes_, coarse=coarse), 2)

    times = {
        "I-Swin, torch": (network(paper, True), swin_s),
        "I-Swin, exported": (network(exported, True), swin_s),
        "I-Swin, exported, 32 bits": (network(exported, False), swin_s),
        "File to verdict, `default`": (verdict(default), pictures_s + swin_s),
        "File to verdict, `paper`": (verdict(paper), pictures_s + swin_s),
        "File to verdict, `paper` exported": (verdict(exported), pictures_s + swin_s),
    }
    print(f"One recording of {CLICKS} clicks, or {CLICKS} images of {SIDE} pixels; one core\n")
    rows = [
        [job, f"{1000 * ours:.0f} ms", f"{1000 * theirs:.0f} ms", f"{theirs / ours:.1f}x"]
        for job, (ours, theirs) in times.items()
    ]
    theirs = len(files) * (pictures_s + (EPOCHS + LATE_EPOCHS) * step_s)
    job = f"Training, {len(files) * CLICKS} clicks, {EPOCHS + LATE_EPOCHS} epochs"
    rows.append([job, f"{training_s:.1f} s", f"{theirs:.1f} s", f"{theirs / training_s:.1f}x"])
    print_table(["Job", "lineside", "Peers", "Ratio"], rows)


if __name__ == "__main__":
    print_machine()
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
