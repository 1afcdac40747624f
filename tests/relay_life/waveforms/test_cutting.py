import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from lineside import Recording
from lineside.relay_life import features
from lineside.relay_life.waveforms import source

COIL = ("coil_voltage", "coil_current")


def end_to_end(relays, *without):
    parts = [relay.recording(*without) for relay in relays]
    samples = np.hstack([part.samples for part in parts])
    return Recording(samples, parts[0].sample_rate, parts[0].channels)


@pytest.mark.parametrize("without", [(), COIL[:1], COIL], ids=str)
@pytest.mark.parametrize("block", [3001, 20_000, 47_111])
def test_blocks_of_any_length_give_the_same_rows(rig, monkeypatch, block, without):
    relays = [rig(pickup=0.01 + 0.001 * i, seed=i, on=0.02) for i in range(6)]
    recording = end_to_end(relays, *without)
    whole = features(recording, instants=True)
    assert whole["touch_s"].to_list() == pytest.approx(0.03 + 0.101 * np.arange(6), abs=1e-5)
    monkeypatch.setattr(source, "BLOCK_SAMPLES", block)
    assert_frame_equal(features(recording, instants=True), whole, rel_tol=0.005)


def test_failures_in_a_long_recording_keep_their_cycles(rig):
    relays = [rig(), rig(makes=False), rig(), rig(breaks=False), rig()]
    table = features(end_to_end(relays), cycle=1000, cycle_step=10)
    assert table["cycle"].to_list() == [1000, 1010, 1020, 1030, 1040]
    assert table["status"].to_list() == ["ok", "failed_to_make", "ok", "failed_to_break", "ok"]


def test_a_relay_that_rests_for_minutes_is_not_held_in_memory(rig, tmp_path, monkeypatch):
    relay = rig(rate=10_000, noise=0, arc=0.004)
    one = relay.recording().samples.astype(np.float32)
    repeats = np.ones(1000, int)
    repeats[[10, 500, 900]] += 600_000
    samples = np.tile(one.repeat(repeats, axis=1), 2)
    np.save(tmp_path / "slow.npy", samples)
    monkeypatch.setattr(source, "BLOCK_SAMPLES", 50_000)
    channels = {"coil_voltage": 1, "coil_current": 2, "contact_voltage": 3, "contact_current": 4}
    features(relay.recording())
    tracemalloc.start()
    table = features(tmp_path / "slow.npy", sample_rate=10_000, instants=True, **channels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 2
    assert table["coil_on_s"].to_list() == pytest.approx([60.005, 240.105], abs=2e-4)
    assert table["arc_start_s"].to_list() == pytest.approx([120.068, 300.168], abs=2e-4)
    for row in table.to_dicts():
        relay.check(row)


def test_waveforms_are_measured_without_numba_or_scipy():
    script = "import sys, lineside.relay_life.waveforms.life_test; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "lineside.relay_life.waveforms.meter" in loaded
    assert not {"numba", "scipy"} & set(loaded)
