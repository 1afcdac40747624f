"""A healthy-only model from a plain folder, whose files name no unit."""

import numpy as np

from lineside import relay_sound
from lineside.learn.healthy_sounds import likely_units


def test_recordings_of_one_unit_are_found_by_their_likeness():
    rng = np.random.default_rng(0)
    recordings = []
    for centre in rng.normal(0, 1, (5, 30)).repeat(3, axis=0):
        rows = np.zeros(20, [("bands", "f4", 30)])
        rows["bands"] = rng.normal(centre, 1, (20, 30))
        recordings.append(rows)
    units = likely_units(recordings).reshape(5, 3)
    assert (units == units[:, :1]).all()
    assert len(set(units[:, 0])) == 5


def test_repeated_recordings_do_not_make_every_new_relay_doubtful(tmp_path):
    relay_sound.simulate(tmp_path / "old", units=4, recordings=2, operations=6)
    relay_sound.simulate(tmp_path / "new", units=2, recordings=1, operations=6, seed=1)
    model = relay_sound.train(tmp_path / "old" / "normal", jobs=1)
    found = relay_sound.diagnose(tmp_path / "new" / "manifest.csv", model=model, jobs=1)
    cleared = [one.source.partition("/")[0] for one in found if one.verdict == "no_fault"]
    assert cleared.count("normal") >= 3
    assert len(cleared) - cleared.count("normal") <= 1
