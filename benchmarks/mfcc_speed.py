"""MFCC against audioflux and librosa."""

from functools import partial

import audioflux
import librosa
import numpy as np
from audioflux.type import SpectralDataType, SpectralFilterBankScaleType, WindowType
from harness import best_time, print_machine, print_table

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
    print_table(["MFCC", "ms", "Against audioflux", "Against librosa"], rows, name="mfcc-speed")


def by_audioflux(bands, cepstrum, samples):
    power = bands.bft(samples, result_type=1)
    cepstrum.set_time_length(power.shape[-1])
    return cepstrum.xxcc(power, N_MFCC)


if __name__ == "__main__":
    print_machine()
    cepstra()
