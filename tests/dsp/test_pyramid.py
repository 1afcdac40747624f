import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lineside.dsp.pyramid import collapse, fuse, laplacian_pyramid, sobel


@given(st.integers(9, 60), st.integers(9, 60), st.integers(0, 1000))
def test_an_image_fused_with_itself_comes_back(rows, columns, seed):
    images = np.random.default_rng(seed).random((2, rows, columns))
    assert np.allclose(fuse(images, images), images, atol=1e-12)
    assert np.allclose(collapse(laplacian_pyramid(images, 4)), images, atol=1e-12)


def test_filters_agree_with_scipy():
    image = np.random.default_rng(0).random((21, 30))
    expected = sum(np.abs(ndimage.sobel(image, axis, mode="mirror")) for axis in (0, 1))
    assert sobel(image) == pytest.approx(expected)
    kernel = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    blurred = ndimage.convolve(image, kernel, mode="mirror")
    assert laplacian_pyramid(image, 2)[1] == pytest.approx(blurred[::2, ::2])


def test_a_flat_image_has_no_detail():
    *details, top = laplacian_pyramid(np.full((23, 32), 0.7), 4)
    assert max(np.abs(detail).max() for detail in details) < 1e-12
    assert top == pytest.approx(np.full((3, 4), 0.7))


@pytest.mark.parametrize(("period", "low", "high"), [(4.7, 0.9, 1.1), (18.7, 0.0, 0.6)])
def test_fine_texture_is_kept_and_coarse_texture_gives_way_to_the_smoother_image(period, low, high):
    stripes = np.tile(np.cos(2 * np.pi * np.arange(128) / period), (64, 1))
    for pair in (stripes, 0 * stripes), (0 * stripes, stripes):
        assert low < fuse(*pair).std() / stripes.std() < high
