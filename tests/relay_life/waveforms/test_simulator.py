import numpy as np
import polars as pl
import pytest
from scipy.integrate import solve_ivp

from lineside import UsageError, relay_life
from lineside.relay_life.waveforms import physics
from lineside.relay_life.waveforms.options import FEATURES, INSTANTS, RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import life_table, record
from lineside.relay_life.waveforms.wear import MODES, live


def test_the_arc_and_the_release_solve_their_circuits():
    one = live(0, RelayLifeSimulateOptions()).operations.take(slice(50, 51))
    ohm = physics.LOAD_V / one.load_a[0]

    def arc(t, state):
        volts = physics.ARC_V + one.arc_v_per_s[0] * t
        return [((physics.LOAD_V - volts) / ohm - state[0]) / physics.LOAD_TAU, volts * state[0]]

    solved = solve_ivp(arc, (0, one.burns_for[0]), [one.load_a[0], 0], rtol=1e-8)
    assert solved.y[:, -1] == pytest.approx([physics.ARC_A, one.arc_energy_j[0]], rel=1e-3)

    def coil(t, current):
        return (np.exp(-t / physics.SUPPLY_TAU) - current) / physics.SEATED_TAU

    assert solve_ivp(coil, (0, one.parts[0]), [1], rtol=1e-8).y[0, -1] == pytest.approx(
        one.hold[0], rel=1e-3
    )


@pytest.mark.parametrize("number", range(4))
def test_measured_waveforms_agree_with_the_true_instants_and_the_table(number):
    options = RelayLifeSimulateOptions(units=4)
    recording, truth = record(live(number, options), options)
    measured, true = relay_life.features(recording, instants=True), pl.DataFrame(truth)
    assert measured["status"].equals(true["status"])
    measured, true = measured[:-1], true[:-1]
    tabled = true.select("unit", "cycle").join(life_table(options), ["unit", "cycle"]).sort("cycle")
    for name in FEATURES:
        tolerance = {"rel": 0.01, "abs": 0.01} if name.endswith("_ms") else {"rel": 0.03}
        assert measured[name].to_list() == pytest.approx(tabled[name].to_list(), **tolerance)
    for name in INSTANTS:
        assert (measured[f"{name}_s"] - true[f"{name}_s"]).abs().max() < 3e-5


def test_loads_and_modes_shape_the_lives():
    table = life_table(RelayLifeSimulateOptions(units=80, every=4000))
    ends = table.filter(rul=0)
    assert set(ends["mode"]) == set(MODES)
    lives = dict(ends.group_by("load_a").agg(pl.median("cycle")).rows())
    assert lives[6] > lives[10] > lives[14]
    for feature, mode in ("contact_resistance_ohm", "film"), ("bounce_time_ms", "welding"):
        assert ends.group_by("mode").agg(pl.median(feature)).sort(feature)["mode"][-1] == mode


def test_working_relays_stop_early_and_the_truth_is_kept_back(tmp_path):
    ends = life_table(RelayLifeSimulateOptions(units=8, working_pct=25)).group_by("unit").last()
    assert ends["failed"].sum() == 6
    assert ((ends["rul"] == 0) == ends["failed"]).all()
    relay_life.simulate(tmp_path, units=2)
    columns = pl.read_csv(tmp_path / "life.csv").columns
    assert columns == ["unit", "cycle", "load_a", *FEATURES, "failed", "simulated"]


@pytest.mark.parametrize("options", [{"every": 10}, {"scene": "waveforms", "operations": 1000}])
def test_too_much_is_refused(tmp_path, options):
    with pytest.raises(UsageError, match="fewer --units"):
        relay_life.simulate(tmp_path, units=1000, **options)
