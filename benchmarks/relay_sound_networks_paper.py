"""The I-Swin paper's comparison and ablation at a small size, on the simulator and on real taps."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import data_folder, print_table

from lineside import relay_sound

TAPS_A_RECORDING = 2
SMALL = {"image_size": 112, "epochs": 1, "batch_size": 4}
NETWORKS = {
    "paper": "I-Swin, fused",
    "res-fd-cnn": "Res-FD-CNN, fused",
    "gru": "GRU, fused and grey",
    "mobilenet": "MobileNet, fused",
    "vit": "ViT, fused",
    "ast": "AST, fused and grey",
    "swin-mfcc": "Swin, MFCC",
    "swin-cwt": "Swin, wavelet",
    "swin": "Swin, fused",
    "i-swin-mfcc": "I-Swin, MFCC",
    "i-swin-cwt": "I-Swin, wavelet",
    "default": "No network",
}


def on_flanges(source: Path, method: str) -> list[str]:
    """A method's size, and its accuracy when trained on three flanges and tested on the fourth."""
    recordings = {}
    for row in csv.DictReader((source / "manifest.csv").read_text("utf-8-sig").splitlines()):
        recordings.setdefault((row["label"], row["group"], row["area"]), []).append(row)
    taps = [row for rows in recordings.values() for row in rows[2::6][:TAPS_A_RECORDING]]
    (result,) = relay_sound.evaluate(
        [source / row["file"] for row in taps],
        labels=[row["label"] for row in taps],
        groups=[row["group"] for row in taps],
        method=method,
        method_settings={} if method == "default" else SMALL,
    ).results
    sizes = [f"{size:.3g}" for size in [*result.costs.values()][:2]] or ["", ""]
    return [*sizes, f"{100 * result.accuracy:.1f}"]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def main(source: Path, folder: Path) -> None:
    exhibits = {e.number: e.evidence[0] for e in relay_sound.reproduce(folder).exhibits}
    scores = {row[0]: row[1:3] for row in (*exhibits["Table 3"].rows, *exhibits["Table 6"].rows)}
    rows = []
    for method, network in NETWORKS.items():
        *sizes, real = on_flanges(source, method)
        rows.append([f"`{method}`", network, *sizes, *map(figure, scores[method]), real])
    header = ["`--method`", "Network, image", "Parameters M", "GFLOPs", "The paper's %"]
    print_table([*header, "Simulated %", "`flange_taps` %"], rows, name="sound-paper-networks")

    runs, theirs, ours, *_ = zip(*exhibits["Table 5"].rows, strict=True)
    rows = [["The paper's %", *(one or "" for one in theirs)], ["Simulated %", *map(figure, ours)]]
    print_table(["Run", *runs], rows, name="sound-paper-seeds")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(data_folder() / "sound" / "flange_taps", Path(scratch))
