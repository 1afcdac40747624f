import numpy as np
import polars as pl
import pytest

from lineside.track_circuit.circuit import solve
from lineside.track_circuit.states import in_state

POSITION = np.linspace(0, 971, 100)


def diagnose(site, *states, position=POSITION, scale=1, name="current_a", spoil=np.multiply):
    parts = site.installed.parts
    for state in (*states, ("shunt", 0.15, POSITION / 1000)):
        parts = in_state(parts, *state)
    current = spoil(scale * solve(parts)["shunt_current"], site.rng.normal(1, 0.05, len(POSITION)))
    pl.DataFrame({"position_m": position, name: current}).write_csv(path := site.folder / "car.csv")
    (finding,) = site.diagnose(path)
    return finding


@pytest.mark.parametrize("number", range(1, 11))
def test_each_capacitor_is_found(site, number):
    metres = 97.1 * (number - 0.5)
    finding = diagnose(site, ("F13", 0.7, metres / 1000))
    assert (finding.label, site.value(finding, "capacitor")) == ("F13", number)
    assert site.value(finding, "capacitor_position_m") == pytest.approx(metres, abs=15)


def test_the_car_may_run_the_other_way_on_the_lines_own_kilometres(site):
    finding = diagnose(site, ("F13", 1, 0.243), position=123_971 - POSITION)
    assert site.value(finding, "capacitor") == 3
    assert site.value(finding, "capacitor_position_m") == pytest.approx(123_728, abs=15)


def test_a_healthy_curve_and_one_with_several_failures(site):
    assert diagnose(site).verdict == "no_fault"
    several = [("F13", 1, km) for km in (0.2, 0.55, 0.8)]
    assert diagnose(site, *several).reason == "unexplained"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda amps, noise: np.minimum(amps * noise, np.quantile(amps, 0.9)), "clipped"),
        (lambda amps, noise: np.minimum(amps, np.median(amps)) * noise, "clipped"),
        (lambda amps, noise: np.round(amps * noise, 1), "healthy"),
    ],
    ids=["recorder", "sensor", "rounded"],
)
def test_a_clipped_current_is_noticed(site, spoil, reason):
    assert diagnose(site, spoil=spoil).reason == reason


def test_units_and_lengths_are_checked(site):
    assert diagnose(site, scale=1000).reason == "wrong_unit"
    assert diagnose(site, scale=1000, name="Current (mA)").verdict == "no_fault"
    assert diagnose(site, position=POSITION / 1000).reason == "wrong_length"
