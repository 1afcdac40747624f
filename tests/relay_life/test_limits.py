import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside import UsageError, relay_life
from lineside.relay_life.extrapolation import crossing

CYCLES = np.arange(1.0, 51)


def diagnose(save, values, limit):
    table = pl.DataFrame({"cycle": CYCLES[: len(values)], "Travel (mm)": values})
    (finding,) = relay_life.diagnose(save(table), limit=limit)
    return finding


@pytest.mark.parametrize(("slope", "limit"), [(0.01, "travel_mm=3"), (-0.01, "Travel (mm)=1,0")])
def test_a_line_reaches_its_limit_from_either_side(save, slope, limit):
    finding = diagnose(save, 2 + slope * CYCLES, limit)
    assert (finding.verdict, finding.calibrated) == ("no_fault", False)
    assert finding.remaining == pytest.approx(50, rel=0.02)
    assert 35 < finding.remaining_low < 50 < finding.remaining_high < 65


@pytest.mark.parametrize(
    ("values", "limit", "verdict", "reason"),
    [
        (2 + 0.01 * CYCLES, "travel_mm=2.52", "fault", "within_horizon"),
        (2 + 0.01 * CYCLES, "travel_mm=2.4", "fault", "limit_reached"),
        (2 + 0.01 * CYCLES, "travel_mm=1", "unknown", "moving_from_limit"),
        (2 + 0.01 * CYCLES, "travel_mm>1", "fault", "limit_reached"),
        (2 + 0.01 * CYCLES, "travel_mm<1", "no_fault", "beyond_horizon"),
        (2 + 0 * CYCLES, "travel_mm=3", "no_fault", "beyond_horizon"),
        ([2.0, 2.1], "travel_mm=3", "cannot_assess", "too_short"),
        (2 + 0 * CYCLES, "force=3", "cannot_assess", "missing_column"),
    ],
)
def test_verdicts(save, values, limit, verdict, reason):
    finding = diagnose(save, values, limit)
    assert (finding.verdict, finding.reason) == (verdict, reason)


@pytest.mark.parametrize("limit", ["travel", "travel=high", "travel=1,000"])
def test_a_limit_needs_a_plain_number(save, limit):
    with pytest.raises(UsageError, match="FEATURE=VALUE"):
        diagnose(save, CYCLES, limit)


def test_crossings_of_random_wear_fall_in_the_interval():
    random, inside = np.random.default_rng(0), []
    for _ in range(100):
        wear = np.cumsum(random.gamma(0.5, 0.02, 400))
        _, low, high = crossing(CYCLES, wear[:50] + random.normal(0, 0.01, 50), 1).remaining
        inside.append(low <= np.searchsorted(wear, 1) + 1 - 50 <= high)
    assert 0.85 <= np.mean(inside) <= 0.99


@given(st.floats(1e-3, 1e6), st.floats(1e-6, 1e3))
def test_units_of_measure_change_nothing(per_cycle, per_value):
    values = CYCLES / 100 + np.random.default_rng(0).normal(0, 0.02, 50)
    scaled = crossing(CYCLES * per_cycle, values * per_value, per_value).remaining
    np.testing.assert_allclose(scaled / per_cycle, crossing(CYCLES, values, 1).remaining, rtol=1e-3)


def test_real_lasers_cross_inside_the_intervals_from_the_first_half(data, save):
    half = pl.read_csv(data / "life/gaas_laser/paths.csv").filter(pl.col("hours") <= 2000)
    found = relay_life.diagnose(save(half), cycle_column="hours", limit="current_increase_pct=10")
    lives = pl.read_csv(data / "life/gaas_laser/lives.csv", infer_schema_length=None)
    for finding, (_, life, failed) in zip(found, lives.iter_rows(), strict=True):
        assert life <= 2000 + (finding.remaining_high or np.inf)
        assert life >= 2000 + finding.remaining_low or not failed
