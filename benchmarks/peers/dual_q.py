"""Dual-Q decomposition in plain NumPy.

It follows Selesnick's papers step by step: a cascade of two-channel filter banks on full complex
FFTs, and SALSA with its dual variable kept in the wavelet domain.
"""

from functools import cache

import numpy as np

from lineside.dsp.resonance import THRESHOLDS


@cache
def sizes(n, q, redundancy=3):
    """The lengths of each level's input, low-pass output and high-pass output."""
    beta = 2 / (q + 1)
    alpha = 1 - beta / redundancy
    levels = int(np.log(beta * n / 8) / np.log(1 / alpha))
    lows = [2 * round(alpha**j * n / 2) for j in range(levels + 1)]
    return [(lows[j], lows[j + 1], 2 * round(beta * alpha**j * n / 2)) for j in range(levels)]


@cache
def filters(n, n0, n1):
    """The low-pass and high-pass responses over the positive frequencies that each keeps."""
    passed, shared = (n - n1) // 2, (n0 + n1 - n) // 2 - 1
    angle = np.arange(1, shared + 1) * np.pi / (shared + 1)
    fall = (1 + np.cos(angle)) * np.sqrt(2 - np.cos(angle)) / 2
    return np.r_[np.ones(passed + 1), fall, 0], np.r_[0, fall[::-1], np.ones((n - n0) // 2 + 1)]


def mirrored(positive):
    return np.r_[positive, positive[-2:0:-1].conj()]


def resized(spectrum, n):
    """Low-pass scaling: the same low frequencies and Nyquist value in a spectrum of length n."""
    half = min(n, len(spectrum)) // 2
    out = np.zeros(n, complex)
    out[:half], out[n - half + 1 :] = spectrum[:half], spectrum[len(spectrum) - half + 1 :]
    out[n // 2] = spectrum[len(spectrum) // 2]
    return out


def plain_tqwt(x, q):
    def subband(spectrum):
        length = 2 ** int(np.ceil(np.log2(len(spectrum))))
        return np.fft.ifft(resized(spectrum, length), norm="ortho").real

    spectrum, bands = np.fft.fft(x, norm="ortho"), []
    for n, n0, n1 in sizes(len(x), q):
        low, high = filters(n, n0, n1)
        bands.append(subband(mirrored(high * spectrum[(n - n1) // 2 : n // 2 + 1])))
        spectrum = mirrored(low * spectrum[: n0 // 2 + 1])
    return [*bands, subband(spectrum)]


def plain_inverse(bands, n_samples, q):
    levels = sizes(n_samples, q)
    spectrum = resized(np.fft.fft(bands[-1], norm="ortho"), levels[-1][1])
    for (n, n0, n1), band in zip(levels[::-1], bands[-2::-1], strict=True):
        low, high = filters(n, n0, n1)
        upper = resized(np.fft.fft(band, norm="ortho"), n1)
        positive = np.zeros(n // 2 + 1, complex)
        positive[: n0 // 2 + 1] += low * spectrum[: n0 // 2 + 1]
        positive[(n - n1) // 2 :] += high * upper[: n1 // 2 + 1]
        spectrum = mirrored(positive)
    return np.fft.ifft(spectrum, norm="ortho").real


def plain_dual_q(signal, qs=(8.0, 1.5), weights=(0.015, 0.01), iterations=50):
    level = np.sqrt(np.mean(signal**2))
    x, n = signal / level, len(signal)
    w = [plain_tqwt(x, q) for q in qs]
    d = [[np.zeros_like(band) for band in part] for part in w]
    # The energy that an impulse leaves in a subband gives the norm of that subband's wavelets.
    impulse = np.eye(1, n)[0]
    penalties = [
        np.array([weight * np.sqrt(n * np.mean(band**2)) for band in plain_tqwt(impulse, q)])
        for q, weight in zip(qs, weights, strict=True)
    ]
    penalties[0] *= [np.sqrt(np.mean(band**4) / np.mean(band**2) ** 2 / 3) for band in w[0]]
    mus = weights[1] / 2 / np.geomspace(*THRESHOLDS, iterations)
    for mu, last_mu in zip(mus, [mus[0], *mus], strict=False):
        u = [[], []]
        for i in range(2):
            for band, dual, penalty in zip(w[i], d[i], penalties[i], strict=True):
                value = band + dual * (last_mu / mu)
                shrunk = np.sign(value) * np.maximum(np.abs(value) - penalty / (2 * mu), 0)
                u[i].append(shrunk - dual * (last_mu / mu))
        rest = (x - plain_inverse(u[0], n, qs[0]) - plain_inverse(u[1], n, qs[1])) / (mu + 2)
        d = [plain_tqwt(rest, q) for q in qs]
        w = [[a + b for a, b in zip(u[i], d[i], strict=True)] for i in range(2)]
    return np.array([level * plain_inverse(w[i], n, qs[i]) for i in range(2)])
