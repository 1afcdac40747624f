"""From a file to a verdict, and I-Swin alone, against the paper's pipeline built from peers.

Time does not depend on the weights, so the networks here are barely trained.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
from harness import best_time, print_machine, print_table
from peers import relay_sound_paper as peer

import lineside
from lineside import relay_sound
from lineside.nets import Network
from lineside.nets.devices import limited_to
from lineside.nets.int8 import in_int8
from lineside.nets.runtime import ExportedNetwork

SIDE, CLICKS = 224, 10
LABELS = "normal", "coil_break"


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    manifest = relay_sound.simulate(folder / "depot", units=2, recordings=1, operations=CLICKS)
    default = relay_sound.train(manifest, jobs=1)
    files = [next(manifest.parent.glob(f"{label}/*.flac")) for label in LABELS]
    training = {"weights": "random", "epochs": 0, "late_epochs": 1}
    swin = timm.create_model("swin_tiny_patch4_window7_224", num_classes=7)
    colour = peer.images({"file": files[0]})
    paper = relay_sound.train(
        files, labels=LABELS, method="paper", method_settings=training, jobs=1
    )
    paper.export(folder / "paper.onnx")
    exported = lineside.load_model(folder / "paper.onnx")

    swin.eval()
    pictures_s = best_time(lambda: peer.images({"file": files[0]}), 1)
    with torch.inference_mode():
        swin_s = best_time(lambda: swin(colour), 2)
    bytes_ = np.zeros((CLICKS, SIDE, SIDE), np.uint8)

    def verdict(model: lineside.Model) -> float:
        return best_time(lambda: relay_sound.diagnose(files[0], model=model, jobs=1), 3)

    def alone(network: Network, coarse: bool) -> float:
        with limited_to(1):
            return best_time(lambda: network.predict(bytes_, coarse=coarse), 2)

    graph = exported.learner.network.graph.tobytes()
    quantised = ExportedNetwork(np.frombuffer(in_int8(graph), np.uint8))
    times = {
        "File to verdict, `default`": (verdict(default), pictures_s + swin_s),
        "File to verdict, `paper`": (verdict(paper), pictures_s + swin_s),
        "File to verdict, `paper` exported": (verdict(exported), pictures_s + swin_s),
        "I-Swin alone, ten images": (alone(paper.learner.network, True), swin_s),
        "Exported": (alone(exported.learner.network, True), swin_s),
        "Exported, without bfloat16": (alone(exported.learner.network, False), swin_s),
        "Quantised": (alone(quantised, True), swin_s),
        "Quantised, without bfloat16": (alone(quantised, False), swin_s),
    }
    print(f"One recording of {CLICKS} clicks, or {CLICKS} images of {SIDE} pixels; one core\n")
    rows = [
        [job, f"{1000 * ours:.0f} ms", f"{1000 * theirs:.0f} ms", f"{theirs / ours:.1f}x"]
        for job, (ours, theirs) in times.items()
    ]
    print_table(["Job", "lineside", "Peers", "Ratio"], rows, name="sound-paper-speed")


if __name__ == "__main__":
    print_machine()
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
