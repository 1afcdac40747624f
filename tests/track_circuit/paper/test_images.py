import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.track_circuit.fsk import CARRIERS_HZ, CODES, modulate
from lineside.track_circuit.paper.images import COLUMNS, ROWS, Scaling, Voltages, wavelet_image

VOLTS = np.array([134.5, 31.9, 2.19, 1.14, 11.4, 1.29])


def test_each_strip_is_the_morlet_response_to_its_voltage():
    response = np.exp(-0.5 * (6 * (1 / ROWS - 1)) ** 2)
    expected = np.sqrt(2) * response[:, None] * VOLTS[COLUMNS]
    image = Voltages(VOLTS).image
    assert image.shape == (28, 28)
    np.testing.assert_allclose(image / VOLTS[COLUMNS], expected / VOLTS[COLUMNS], atol=0.01)


@given(st.sampled_from(CARRIERS_HZ), st.sampled_from(list(CODES)), st.floats(0, 1))
def test_a_waveform_of_any_carrier_and_code_looks_like_its_rms_values(carrier, code, start):
    signals = VOLTS[:, None] * modulate(carrier, code, 12_000, 12_000, start)
    difference = wavelet_image(signals, 12_000, carrier) - Voltages(VOLTS).image
    assert np.abs(difference / VOLTS[COLUMNS]).max() < 0.015


def test_scaling_keeps_the_amplitude_and_is_fixed_by_the_training_set():
    low, middle, high, beyond = (Voltages(VOLTS * gain).image for gain in (1, 1.5, 2, 3))
    scaled = Scaling.fit([low, high])([low, middle, high, beyond])
    assert scaled.shape == (4, 784)
    assert scaled.max(axis=1) == pytest.approx([0, 0.5, 1, 2])
    for channel in range(6):
        assert scaled[2].reshape(28, 28)[:, channel == COLUMNS].max() == pytest.approx(1)
