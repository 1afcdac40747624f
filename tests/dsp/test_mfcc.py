import librosa
import numpy as np
import pytest

from lineside import UsageError
from lineside.dsp.mfcc import mfcc


@pytest.mark.parametrize(
    ("rate", "length", "n_fft", "hop", "n_mels", "top_db"),
    [
        (16000, 16000, 512, 128, 40, 80.0),
        (44100, 9001, 2048, 441, 64, None),
        (8000, 300, 256, 700, 20, 30.0),
    ],
)
def test_it_agrees_with_librosa(rate, length, n_fft, hop, n_mels, top_db):
    noise = np.random.default_rng(0).standard_normal(length) * np.geomspace(1, 1e-3, length)
    samples = noise + np.sin(np.arange(length) * 0.3)
    settings = {"n_fft": n_fft, "n_mels": n_mels}
    power = librosa.feature.melspectrogram(
        y=librosa.effects.preemphasis(samples, coef=0.97, zi=0),
        sr=rate,
        hop_length=hop,
        window="hamming",
        htk=True,
        norm=None,
        **settings,
    )
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=top_db), n_mfcc=13)
    found = mfcc(samples, rate, n_mfcc=13, hop=hop, pre_emphasis=0.97, top_db=top_db, **settings)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_each_signal_of_a_batch_is_treated_alone():
    signals = np.random.default_rng(1).standard_normal((2, 3, 9000)) * [[[1], [1e-4], [30]]]
    together = mfcc(signals, 16000)
    assert together.shape == (2, 3, 20, 71)
    np.testing.assert_allclose(together[1, 1], mfcc(signals[1, 1], 16000), atol=1e-3)


def test_a_frame_must_be_a_power_of_two():
    with pytest.raises(UsageError, match="power of two"):
        mfcc(np.ones(1000), 16000, n_fft=400)
