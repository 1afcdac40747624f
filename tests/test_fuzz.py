import pytest
from fuzz import TARGETS, outcome

ROUNDS = {"Recordings": 150, "Photos": 100, "Manifest": 30, "Life table": 30, "Settings": 30}


@pytest.mark.parametrize("name", [*ROUNDS, "Model of relay-life", "Model of track-circuit"])
def test_damage_gives_a_result_or_our_own_error(name, tmp_path):
    once = TARGETS[name](tmp_path)
    assert {outcome(once, seed) for seed in range(ROUNDS.get(name, 30))} == {"read", "refused"}
