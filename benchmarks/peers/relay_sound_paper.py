"""The relay-sound paper's pipeline from librosa, PyWavelets, SciPy and timm's Swin-T."""

import librosa
import numpy as np
import pywt
import timm
import torch
from matplotlib import colormaps
from PIL import Image
from scipy import ndimage

from lineside.relay_sound.paper.images import OMEGA, cwt_frequencies
from peers.relay_sound import clicks

SIDE, CLICK_S = 224, 0.1


def images(row) -> torch.Tensor:
    each, rate = clicks(row, CLICK_S)
    scales = rate / cwt_frequencies(rate, SIDE)
    wavelet = f"cmor{2 * (OMEGA / (2 * np.pi)) ** 2:.1f}-1.0"
    cepstra = librosa.feature.mfcc(y=each, sr=rate, n_mfcc=40, n_mels=64, n_fft=512, hop_length=14)
    wavelets = np.abs(pywt.cwt(each, scales, wavelet, method="fft")[0]).swapaxes(0, 1)
    pictures = [
        colormaps["jet"](fused(grey(one), grey(librosa.amplitude_to_db(other))))[..., :3]
        for one, other in zip(cepstra, wavelets, strict=True)
    ]
    return torch.tensor(np.array(pictures), dtype=torch.float32).permute(0, 3, 1, 2) * 4 - 2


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


def train(rows, epochs, late_epochs):
    """The whole network for `epochs`, and then its last stage alone."""
    labels = sorted({row["label"] for row in rows})
    data = [(image, labels.index(row["label"])) for row in rows for image in images(row)]
    name = "swin_tiny_patch4_window7_224.ms_in1k"
    swin = timm.create_model(name, pretrained=True, num_classes=len(labels))
    optimiser = torch.optim.AdamW(swin.parameters(), 8e-5)
    for epoch in range(epochs + late_epochs):
        for early in swin.patch_embed, *swin.layers[:-1]:
            early.requires_grad_(epoch < epochs)
        for inputs, y in torch.utils.data.DataLoader(data, 8, shuffle=True):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(swin(inputs), y).backward()
            optimiser.step()
    return labels, swin.eval()


@torch.inference_mode()
def diagnose(rows, learnt):
    labels, swin = learnt
    return [labels[swin(images(row)).mean(dim=0).argmax()] for row in rows]
