import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.dsp.tqwt import inverse_tqwt, max_levels, subbands, tqwt
from lineside.errors import UsageError


@given(n=st.integers(200, 3000), q=st.floats(1, 12), redundancy=st.floats(1.05, 8))
def test_reconstructs_to_1e_10_and_keeps_the_energy(n, q, redundancy):
    if max_levels(n, q=q, redundancy=redundancy) == 0:
        n *= 10
    x = np.random.default_rng(n).standard_normal(n)
    bands = tqwt(x, q=q, redundancy=redundancy)
    assert np.abs(inverse_tqwt(bands, n, q=q, redundancy=redundancy) - x).max() < 1e-10
    assert sum(band @ band for band in bands) == pytest.approx(x @ x, rel=1e-12)


def test_each_channel_is_transformed_alone():
    x = np.random.default_rng(0).standard_normal((2, 500))
    for both, second in zip(tqwt(x, q=3, levels=5), tqwt(x[1], q=3, levels=5), strict=True):
        np.testing.assert_allclose(both[1], second, atol=1e-12)
        assert not np.allclose(both[0], both[1])


@pytest.mark.parametrize(("q", "level"), [(2, 4), (4, 9), (9, 20)])
def test_a_tone_lands_in_the_subband_that_the_closed_form_gives(q, level):
    beta = 2 / (q + 1)
    alpha = 1 - beta / 3
    centre = alpha**level * (2 - beta) / (4 * alpha)
    bands = tqwt(np.cos(2 * np.pi * centre * np.arange(8192)), q=q)
    assert np.argmax([band @ band for band in bands]) + 1 == level


def test_a_subband_knows_the_norm_of_its_wavelet():
    zeros = tqwt(np.zeros(512), q=2)
    for index, band in enumerate(subbands(512, 2)):
        one = [np.eye(1, len(z))[0] * (i == index) for i, z in enumerate(zeros)]
        assert np.linalg.norm(inverse_tqwt(one, 512, q=2)) == pytest.approx(band.norm)


def test_the_most_levels_follow_equation_17():
    assert max_levels(22800, q=4) == 49
    assert len(tqwt(np.zeros(22800), q=4)) == 50


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (100, {"q": 0.5}, "q must be at least 1"),
        (100, {"q": 2, "redundancy": 1}, "redundancy above 1"),
        (20, {"q": 9}, "20 samples are too few"),
        (100, {"q": 1, "levels": 50}, "from 1 to 6"),
    ],
)
def test_impossible_transforms_are_refused(n, options, message):
    with pytest.raises(UsageError, match=message):
        tqwt(np.zeros(n), **options)


def test_coefficients_of_another_transform_are_refused():
    with pytest.raises(UsageError, match="not the coefficients"):
        inverse_tqwt(tqwt(np.zeros(1000), q=1), 1000, q=5)
