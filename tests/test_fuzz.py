import numpy as np
import pytest
from fuzz import TARGETS, outcome

from lineside import relay_life
from lineside.learn.model_file import read_model_file, write_model_file

ROUNDS = {"Recordings": 150, "Photos": 100, "Manifest": 30, "Life table": 30, "Settings": 30}


@pytest.mark.parametrize("name", [*ROUNDS, "Model of relay-life", "Model of track-circuit"])
def test_damage_gives_a_result_or_our_own_error(name, tmp_path):
    once = TARGETS[name](tmp_path)
    assert {outcome(once, seed) for seed in range(ROUNDS.get(name, 30))} == {"read", "refused"}


def test_a_life_model_that_gives_no_number_clears_no_unit(tmp_path):
    manifest = relay_life.simulate(tmp_path, units=5, every=20_000)
    relay_life.train(manifest, out=tmp_path / "a.model", jobs=1)
    content = read_model_file(tmp_path / "a.model")
    content["state"]["intervals"]["history"]["below"] *= np.nan
    write_model_file(tmp_path / "a.model", content)
    findings = relay_life.diagnose(manifest, model=tmp_path / "a.model")
    assert {finding.reason for finding in findings} == {"no_forecast"}
