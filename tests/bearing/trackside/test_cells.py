import numpy as np
import pytest

from lineside.bearing.trackside.cells import FINE, Cells, choose_bands


@pytest.mark.parametrize(("interval", "contrast"), [(32, 9 / 32), (16, 0)])
def test_sharpness_is_measured_against_the_steps_between_blows(interval, contrast):
    bands, level = choose_bands(48_000, 24_000, 100), np.ones(320, np.float32)
    blows = np.arange(interval // 2, 320, interval)
    power = np.tile(level, (len(bands.centres_hz), 1))
    power[:, blows] = 10
    cells = Cells(power, level[None], np.arange(320.0), level, 320, FINE, bands)
    span_khz = np.gradient(bands.centres_hz).sum() / 1000
    assert cells.sharpness(blows) == pytest.approx(contrast * np.sqrt(span_khz), rel=1e-4)
