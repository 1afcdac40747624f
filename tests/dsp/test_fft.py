from itertools import product

import numpy as np
import pytest
import scipy.fft

from lineside.dsp import fft


@pytest.mark.parametrize("name", ["fft", "rfft", "ifft", "irfft"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_transforms_are_scipys_in_value_and_type(name, dtype):
    x = np.random.default_rng(0).standard_normal((33, 50)).astype(dtype)
    x = x if name == "rfft" else x + 1j * x[::-1]
    for how in product([None, 20, 45, 128], [0, -1], ["backward", "forward", "ortho"]):
        ours, theirs = getattr(fft, name)(x, *how), getattr(scipy.fft, name)(x, *how)
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("real", [False, True])
def test_the_fast_lengths_are_scipys(real):
    for target in [*range(1, 1100), *np.random.default_rng(0).integers(1, 2**30, 200)]:
        assert fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)
        assert fft.prev_fast_len(target, real) == scipy.fft.prev_fast_len(target, real)
