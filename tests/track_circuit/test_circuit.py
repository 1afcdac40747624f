import importlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.track_circuit.channels import SIX
from lineside.track_circuit.circuit import receive_level, solve
from lineside.track_circuit.installed import random_section
from lineside.track_circuit.parts import nominal_parts, within_tolerance
from lineside.track_circuit.states import STATES, in_state

carriers = st.sampled_from([1700, 2000, 2300, 2600])
sections = st.builds(random_section, st.integers(0, 99).map(np.random.default_rng), carriers)


@pytest.fixture
def comparisons(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("track_circuit_model_accuracy")


@pytest.mark.parametrize("quarter", range(4))
def test_every_state_agrees_with_ngspice(comparisons, quarter):
    errors = comparisons.spice_errors(1700 + 300 * quarter, list(STATES)[quarter::4])
    assert max(errors) < 0.005


def test_the_model_follows_real_adjustment_tables(comparisons, data):
    errors = comparisons.table_errors(data)
    assert len(errors) == 102
    assert np.median(np.abs(errors)) <= 0.05


@given(sections, st.sampled_from(list(STATES)), st.floats(0, 1), st.floats(0, 1))
def test_a_batch_gives_what_each_point_gives_alone(section, label, size, along):
    rng = np.random.default_rng(0)
    many = within_tolerance(nominal_parts(section), 0.02, rng, (3,))
    one = {name: value[1] if np.ndim(value) else value for name, value in many.items()}
    state = label, STATES[label].size(size), along * section.main_m / 1000
    together, alone = solve(in_state(many, *state)), solve(in_state(one, *state))
    assert [together[name][1] for name in SIX] == pytest.approx([alone[name] for name in SIX])
    assert together["M6"][0] != together["M6"][1]


@given(sections, st.floats(0, 1))
def test_a_shunt_that_conducts_nothing_and_a_break_that_conducts_all_change_nothing(section, along):
    parts, km = nominal_parts(section), along * section.main_m / 1000
    for state in ("shunt", 1e9, km), ("broken_rail", 1e-9, km):
        assert solve(in_state(parts, *state))["M6"] == pytest.approx(solve(parts)["M6"])


def test_the_shunt_current_is_the_rail_voltage_over_the_shunt(site):
    ends = np.array([0, site.design.main_m / 1000])
    found = solve(in_state(nominal_parts(site.design), "shunt", 0.15, ends))
    assert 0.15 * found["shunt_current"] == pytest.approx([found["M4"][0], found["M3"][1]])


@given(sections)
def test_an_assumed_receive_level_keeps_a_wet_section_clear(section):
    level = receive_level(section.model_copy(update={"receive_level": None}))
    assert 0.24 < solve(nominal_parts(section, 1.0))["M6"] * level / 116 < 0.6
