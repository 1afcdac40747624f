import numpy as np
import pytest

from lineside.relay_sound.paper.images import IMAGES, cwt_frequencies, cwt_images

RATE = 16_000
TIME = np.arange(1600) / RATE


def burst(hz, at_s):
    return (np.sin(2 * np.pi * hz * TIME) * np.exp(-(((TIME - at_s) / 0.005) ** 2))).astype("f4")


@pytest.mark.parametrize(("hz", "at_s"), [(1500, 0.03), (6000, 0.07)])
def test_the_wavelet_image_is_brightest_where_the_sound_is(hz, at_s):
    (image,) = cwt_images(burst(hz, at_s)[None], RATE, 96)
    row, column = np.argwhere(image == 255).mean(axis=0)
    assert cwt_frequencies(RATE, 96)[round(row)] == pytest.approx(hz, rel=0.04)
    assert (column + 0.5) / 96 * 0.1 == pytest.approx(at_s, abs=0.002)


def test_the_wavelet_image_spans_10_hz_to_half_the_rate():
    assert cwt_frequencies(RATE, 224)[[0, -1]] == pytest.approx([8000, 10])


@pytest.mark.parametrize("draw", IMAGES.values())
def test_an_image_does_not_depend_on_its_batch(draw):
    clips = np.array([burst(900, 0.02), burst(3000, 0.05), 0 * TIME], "f4")
    images = draw(clips, RATE, 64)
    assert (images.shape, images.dtype) == ((3, 64, 64), np.uint8)
    assert np.array_equal(images[1], draw(clips[1:2], RATE, 64)[0])
    assert not np.array_equal(images[0], images[1])
