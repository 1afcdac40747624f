"""Gaussian and Laplacian pyramids, and the fusion of two images through them.

Images have shape ``(..., rows, columns)``. Beyond its edges an image is mirrored.
"""

import numpy as np

from lineside.recording import Array

_GAUSSIAN = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)  # a standard deviation of one pixel
_SOBEL = (1, 2, 1), (-1, 0, 1)


def laplacian_pyramid(image: Array, levels: int) -> list[Array]:
    """The detail of each level, finest first, and last the coarsest Gaussian level."""
    pyramid = [image]
    for _ in range(levels - 1):
        smaller = _filter(pyramid[-1], _GAUSSIAN, _GAUSSIAN, step=2)
        pyramid[-1:] = pyramid[-1] - _enlarge(smaller, pyramid[-1].shape), smaller
    return pyramid


def collapse(pyramid: list[Array]) -> Array:
    """The image that a `laplacian_pyramid` holds."""
    image = pyramid[-1]
    for detail in reversed(pyramid[:-1]):
        image = detail + _enlarge(image, detail.shape)
    return image


def sobel(image: Array) -> Array:
    """The gradient's size, as the sum of the horizontal and the vertical Sobel magnitudes."""
    return np.abs(_filter(image, *_SOBEL)) + np.abs(_filter(image, *_SOBEL[::-1]))


def fuse(first: Array, second: Array, *, levels: int = 4, fine_levels: int = 2) -> Array:
    """One image from two of the same shape. An image fused with itself comes back unchanged.

    At the `fine_levels` finest levels each pixel comes from the image with the stronger gradient
    there, and at the coarser ones from the smoother image. The Gaussian tops are averaged.
    """
    *details, tops = zip(*(laplacian_pyramid(one, levels) for one in (first, second)), strict=True)
    fused = [
        np.where((sobel(a) >= sobel(b)) == (level < fine_levels), a, b)
        for level, (a, b) in enumerate(details)
    ]
    return collapse([*fused, (tops[0] + tops[1]) / 2])


def _enlarge(image: Array, shape: tuple[int, ...]) -> Array:
    spread = np.zeros(shape, image.dtype)
    spread[..., ::2, ::2] = 4 * image
    return _filter(spread, _GAUSSIAN, _GAUSSIAN)


def _filter(
    image: Array, down: tuple[float, ...], across: tuple[float, ...], step: int = 1
) -> Array:
    """Correlate with a separable square kernel, keeping every `step`-th row and column."""
    *stack, rows, columns = image.shape
    padded = np.pad(image, [(0, 0)] * len(stack) + [(len(down) // 2,) * 2] * 2, "reflect")
    half = np.asarray(sum(w * padded[..., k : k + rows : step, :] for k, w in enumerate(down) if w))
    return np.asarray(sum(w * half[..., k : k + columns : step] for k, w in enumerate(across) if w))
