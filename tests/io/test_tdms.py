import numpy as np
import psutil
import pytest
from nptdms import ChannelObject, RootObject, TdmsWriter

from lineside.io import tdms

SAMPLES = np.arange(3 * 70_000, dtype=np.float32).reshape(3, -1)
# Each segment lists how many more samples it has of each channel.
LAYOUTS = {
    "one segment": [(70_000,) * 3],
    "in step": [(10_000,) * 3] * 7,
    "in step at first": [(30_000,) * 3, (40_000, 100, 0), (0, 39_900, 40_000)],
    "one after another": [(70_000, 0, 0), (0, 70_000, 0), (0, 0, 70_000)],
}


@pytest.mark.parametrize("indices", [[0, 1, 2], [2, 0], [1]], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_segments_of_any_layout_give_the_same_samples(tmp_path, monkeypatch, layout, indices):
    monkeypatch.setattr(tdms, "_BLOCK_VALUES", 1)
    monkeypatch.setattr("lineside.io.contents.CHUNK_VALUES", 2**15)
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        writer.write_segment([RootObject({"rig": "A"})])
        for counts, ends in zip(LAYOUTS[layout], np.cumsum(LAYOUTS[layout], axis=0), strict=True):
            parts = zip("abc", SAMPLES, counts, ends, strict=True)
            writer.write_segment(
                [ChannelObject("g", name, x[end - n : end]) for name, x, n, end in parts if n]
            )
    contents = tdms.read(path)
    for _ in range(2):
        np.testing.assert_array_equal(np.hstack(list(contents.chunks(indices))), SAMPLES[indices])
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
