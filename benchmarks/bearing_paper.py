"""The bearing paper's method and its comparisons, under its own split and on unseen bearings."""

import tempfile
from pathlib import Path

import numpy as np
from harness import data_folder, print_table

from lineside import bearing
from lineside.bearing.paper.synthetic import synthetic_parts
from lineside.dsp.resonance import decompose_resonance, search_q
from lineside.workflow.reproduction import Workshop
from lineside.workflow.verbs import Verbs

CHANGES = {
    "default": "Fault frequencies, no training",
    "paper": "",
    "pca": "PCA for KJADE",
    "lda": "LDA for KJADE",
    "jade": "JADE for KJADE",
    "vmd": "VMD for RSSD",
    "rbf": "No genetic search",
    "svm": "SVM for GA-RBF",
    "bp": "BP network for GA-RBF",
    "ga-svm": "Tuned SVM for GA-RBF",
    "ga-bp": "GA-started BP for GA-RBF",
    "no-doppler": "One microphone, uncorrected",
    "no-denoise": "No sparse denoising",
    "no-omp": "No measurement and recovery",
    "no-rssd": "No RSSD",
    "no-q-search": "Q fixed at 8 and 1.5",
    "no-kjade": "No KJADE",
}


def both_splits(manifest: Path, methods: list[str], **options) -> dict[str, list[str]]:
    """Each method's score under the paper's split, and unseen. Features are prepared once."""
    workshop = Workshop(Verbs(bearing.ASSET), manifest.parent, seed=0, jobs=None)
    unseen = workshop.evaluate(manifest, methods=methods, split="group", **options)
    trained = [result.method for result in unseen.results if result.trained]
    draws = []
    for seed in range(5):
        workshop.seed = seed
        draws.append(workshop.evaluate(manifest, methods=trained, split="paper", **options))
    scores = {}
    for result in unseen.results:
        leaky = ""
        if result.trained:
            leaky = f"{100 * np.mean([draw[result.method].accuracy for draw in draws]):.1f}"
        low, high = 100 * np.array(result.interval)
        scores[result.method] = [leaky, f"{100 * result.accuracy:.1f} ({low:.0f}-{high:.0f})"]
    return scores


def comparison(folder: Path) -> None:
    manifest = data_folder() / "bearing" / "cwru" / "manifest.csv"
    cwru = both_splits(manifest, ["all"], geometry="9,0.3126,1.537", speed_tolerance_pct=2)
    passes = bearing.simulate(folder, scene="pass", speed_kmh=96, units=10, recordings=10, seed=13)
    fleet = both_splits(passes, ["all"])
    splits = [
        f"{data}, {split}" for data in ("`cwru`", "Fleet") for split in ("paper's split", "unseen")
    ]
    rows = [[f"`{name}`", change, *cwru[name], *fleet[name]] for name, change in CHANGES.items()]
    print_table(["`--method`", "Change", *splits], rows, name="bearing-paper-methods")


def other_rigs() -> None:
    hit, fstf = (
        both_splits(data_folder() / "bearing" / rig / "manifest.csv", ["paper"])["paper"]
        for rig in ("hit_sm", "fstf_sound")
    )
    rows = [
        ["`hit_sm`, vibration", *hit],
        ["`fstf_sound`, sound", fstf[0], "Cannot be tested: one bearing for each label"],
    ]
    print_table(["Set", "Paper's split", "Unseen"], rows, name="bearing-paper-rigs")


def equation_18() -> None:
    errors = []
    for seed in range(5):
        harmonics, impacts, knocks = synthetic_parts(seed)
        signal = (harmonics + impacts + knocks).astype(np.float32)
        q_high, q_low = search_q(signal)
        parts = decompose_resonance(signal, q_high=q_high, q_low=q_low)
        truths = np.array([harmonics, impacts + knocks])
        errors.append(100 * np.linalg.norm(parts - truths, axis=1) / np.linalg.norm(truths, axis=1))
    ranges = [f"{part.min():.2g} to {part.max():.2g}%" for part in np.transpose(errors)]
    header = ["Eq. 18, five seeds", "Harmonics", "Transients"]
    print_table(header, [["RMS error", *ranges]], name="bearing-paper-separation")


if __name__ == "__main__":
    equation_18()
    other_rigs()
    with tempfile.TemporaryDirectory() as scratch:
        comparison(Path(scratch, "fleet"))
