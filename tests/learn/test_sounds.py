import numpy as np
import pytest

from lineside.learn.sounds import SoundClassifier

BLOCKS = "blurred", "contrast", "guarded", "telling"


def described(y, rng, **shifts):
    """Rows of chance, in which each block named in `shifts` moves by so much for class 1."""
    rows = np.empty(y.shape, [(name, "f4", 3) for name in BLOCKS])
    for name in BLOCKS:
        rows[name] = rng.normal(size=(*y.shape, 3)) + shifts.get(name, 0) * y[..., None]
    rows["blurred"] = rows["telling"] + rng.normal(0, 1.5, rows["telling"].shape)
    return rows


def fitted(rng, *, paired=True, **shifts):
    y = np.arange(1000) % 2
    versions = described(np.column_stack([y, y]), rng, **shifts)
    versions["contrast"] *= paired
    decoys = described(np.ones(40), rng, guarded=9)[["guarded"]]
    model = SoundClassifier.fit(versions[:, 0], versions[:, 1:], y, np.arange(1000), decoys=decoys)
    return SoundClassifier.restore(model.state())


def test_a_model_reads_only_the_blocks_that_tell_and_those_of_its_guard():
    rng = np.random.default_rng(0)
    model, y = fitted(rng, paired=False, telling=1.2), np.arange(200) % 2
    assert model.blocks == {"guarded", "telling"}
    probabilities, novelty = model.predict(described(y, rng, telling=1.2)[sorted(model.blocks)])
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.8
    assert np.mean(novelty < 1) > 0.9
    for strange in ({"telling": 12}, {"guarded": 9}):
        assert np.median(model.predict(described(np.ones(20), rng, **strange))[1]) > 1


def test_a_click_with_no_contrast_is_not_taken_for_the_class_whose_contrast_is_small():
    rng = np.random.default_rng(1)
    model = fitted(rng, contrast=3)
    rows = described(np.zeros(100), rng)
    assert model.predict(rows)[0][:, 0].mean() > 0.9
    rows["contrast"] = 0
    assert model.predict(rows)[0][:, 0].mean() == pytest.approx(0.5, abs=0.1)
