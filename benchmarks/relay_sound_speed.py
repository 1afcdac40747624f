"""MFCC against audioflux and librosa, and the relay-sound default against a librosa script."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import audioflux
import librosa
import numpy as np
import soundfile
from audioflux.type import SpectralDataType, SpectralFilterBankScaleType, WindowType
from harness import best_time, print_machine, print_table
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lineside import relay_sound
from lineside.dsp.mfcc import mfcc

RATE, N_MELS, N_MFCC = 32_000, 40, 20


def cepstra():
    rows = []
    for count, seconds, n_fft in ((1, 0.3, 512), (1, 1, 1024), (256, 0.3, 512), (1, 60, 2048)):
        shape, hop = (count, int(seconds * RATE)), n_fft // 4
        samples = np.random.default_rng(0).standard_normal(shape, np.float32).squeeze()
        bands = audioflux.BFT(
            num=N_MELS,
            radix2_exp=n_fft.bit_length() - 1,
            samplate=RATE,
            slide_length=hop,
            window_type=WindowType.HAMM,
            scale_type=SpectralFilterBankScaleType.MEL,
            data_type=SpectralDataType.POWER,
        )
        shared = {"n_mfcc": N_MFCC, "n_mels": N_MELS, "n_fft": n_fft}
        ours, flux, rosa = (
            best_time(work, 10)
            for work in (
                partial(mfcc, samples, RATE, hop=hop, **shared),
                partial(by_audioflux, bands, audioflux.XXCC(N_MELS), samples),
                partial(librosa.feature.mfcc, y=samples, sr=RATE, hop_length=hop, **shared),
            )
        )
        ratios = [f"{peer / ours:.1f}x" for peer in (flux, rosa)]
        rows.append([f"{count} x {seconds} s, frames of {n_fft}", f"{1000 * ours:.2f}", *ratios])
    print_table(["MFCC", "ms", "Against audioflux", "Against librosa"], rows)


def by_audioflux(bands, cepstrum, samples):
    power = bands.bft(samples, result_type=1)
    cepstrum.set_time_length(power.shape[-1])
    return cepstrum.xxcc(power, N_MFCC)


def peer_features(path):
    """The mean and deviation of the MFCCs of each click that librosa finds."""
    samples, rate = soundfile.read(path, dtype="float32")
    onsets = librosa.onset.onset_detect(y=samples, sr=rate, units="samples", wait=15, delta=0.2)
    samples = np.pad(samples, (1024, 9600))
    each = [librosa.feature.mfcc(y=samples[at : at + 9600], sr=rate) for at in onsets]
    return [np.r_[one.mean(axis=1), one.std(axis=1)] for one in each]


def verdicts(folder):
    manifest = relay_sound.simulate(folder / "training", recordings=1)
    model = relay_sound.train(manifest, jobs=1)
    clicks = [(row, p.parent.name) for p in manifest.parent.glob("*/*") for row in peer_features(p)]
    svm = make_pipeline(StandardScaler(), SVC(C=10)).fit(*zip(*clicks, strict=True))

    def ours(paths):
        return [one.candidates[0].label for one in relay_sound.diagnose(paths, model=model, jobs=1)]

    def peer(paths):
        votes = (svm.predict(peer_features(path)).tolist() for path in paths)
        return [max(sorted(one), key=one.count) for one in votes]

    rows = []
    for operations in (1, 10, 50):
        place = folder / str(operations)
        relay_sound.simulate(place, seed=1, units=3, recordings=1, operations=operations)
        paths = sorted(place.glob("*/*"))
        truth = np.array([path.parent.name for path in paths])
        fast, slow = (best_time(partial(judge, paths), 1) for judge in (ours, peer))
        right = [f"{np.mean(judge(paths) == truth):.0%}" for judge in (ours, peer)]
        rows.append([operations, f"{1000 * fast / len(paths):.1f}", f"{slow / fast:.1f}x", *right])
    print_table(["Clicks a file", "ms a file", "Against the script", "Right", "Script right"], rows)


if __name__ == "__main__":
    print_machine()
    cepstra()
    with TemporaryDirectory() as scratch:
        verdicts(Path(scratch))
