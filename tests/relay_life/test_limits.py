import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside import UsageError, relay_life
from lineside.relay_life.extrapolation import crossing

CYCLES = np.arange(1.0, 51)


def diagnose(save, values, limit, **options):
    table = pl.DataFrame({"cycle": CYCLES[: len(values)], "Travel (mm)": values})
    (finding,) = relay_life.diagnose(save(table), limit=limit, **options)
    return finding


@pytest.mark.parametrize(("slope", "limit"), [(0.01, "travel_mm=3"), (-0.01, "Travel (mm)=1,0")])
def test_a_line_reaches_its_limit_from_either_side(save, slope, limit):
    finding = diagnose(save, 2 + slope * CYCLES, limit)
    assert (finding.verdict, finding.calibrated) == ("no_fault", False)
    assert finding.remaining == pytest.approx(50, rel=0.02)
    assert 20 < finding.remaining_low < 50 < finding.remaining_high < 85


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


@pytest.mark.parametrize("power", [2, 3, 5])
@pytest.mark.parametrize("life", [55, 70, 100, 200])
def test_a_knee_that_has_not_shown_yet_comes_no_sooner_than_the_low_end(power, life):
    wear = 0.3 * CYCLES / life + 0.7 * (CYCLES / life) ** power
    wear += np.random.default_rng(0).normal(0, 2e-3, 50)
    assert 0.2 < crossing(CYCLES, wear, 1).remaining[1] / (life - 50) <= 1


def test_a_flat_history_vouches_for_about_as_long_again(save):
    flat = diagnose(save, 2 + 0 * CYCLES, "travel_mm=3", operations_per_day=1)
    assert (flat.verdict, flat.remaining) == ("no_fault", None)
    assert 25 < flat.remaining_low < 75
    assert "Read it again" in str(flat.advice)
    assert "replace_by" not in {item.name for item in flat.evidence}
    far = diagnose(save, 2 + 0 * CYCLES, "travel_mm=3", horizon=500)
    assert (far.verdict, far.reason) == ("unknown", "beyond_history")


def test_overtravel_that_starts_below_its_limit_is_past_it(save):
    table = save(pl.DataFrame({"cycle": CYCLES, "overtravel_time_ms": 0.2}))
    (finding,) = relay_life.diagnose(table, limit="overtravel_time_ms=0.35")
    assert finding.reason == "limit_reached"


def test_real_batteries_do_not_fail_before_the_interval_from_the_first_half(data, save):
    table = pl.read_csv(data / "life/hust_battery/cycles.csv", infer_schema_length=None)
    half = table.filter(pl.col("cycle") <= pl.col("rul"))
    truth = half.unique("unit", keep="last", maintain_order=True)["rul"]
    found = relay_life.diagnose(save(half), limit="capacity=0.88")
    assert (truth.to_numpy() < [finding.remaining_low for finding in found]).sum() <= 2


def test_crossings_of_random_wear_fall_in_the_interval():
    random, inside = np.random.default_rng(0), []
    for _ in range(100):
        wear = np.cumsum(random.gamma(0.5, 0.02, 400))
        _, low, high = crossing(CYCLES, wear[:50] + random.normal(0, 0.01, 50), 1).remaining
        inside.append(low <= np.searchsorted(wear, 1) + 1 - 50 <= high)
    assert np.mean(inside) >= 0.85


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
