from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from life_tables import fleet, until

from lineside import UsageError, relay_life

ONE = fleet(1, seed=5, spread=0)
YOUNG = until(ONE, 0.4)


@pytest.fixture
def diagnose(save, life_model):
    def run(table, **options):
        (finding,) = relay_life.diagnose(save(table), model=life_model, **options)
        return finding

    return run


def test_the_horizon_decides_the_verdict(diagnose):
    young, old = diagnose(YOUNG), diagnose(until(ONE, 0.95))
    assert (young.verdict, young.unit, young.item) == ("no_fault", "u00", 40)
    assert young.remaining_low < 60 < young.remaining_high
    assert (old.verdict, old.reason) == ("fault", "within_horizon")
    assert diagnose(YOUNG, horizon=young.remaining_low).verdict == "fault"
    assert diagnose(YOUNG, horizon=0.99 * young.remaining_low).severity < 0.5


def test_wear_and_not_noise_drives_the_prediction(diagnose):
    evidence = diagnose(until(ONE, 0.8)).evidence
    drivers = [item for item in evidence if item.name.startswith("driver_")]
    assert {item.name for item in drivers[:2]} == {"driver_resistance", "driver_gap"}
    assert drivers[0].value < 0
    assert "trend_resistance" in {item.name for item in evidence}


@pytest.mark.parametrize(
    ("change", "verdict", "reason"),
    [
        ({"cycle": pl.col("cycle") * 20}, "fault", "older_than_training"),
        ({"resistance": pl.col("resistance") + 2}, "fault", "more_worn_than_training"),
        ({"resistance": pl.col("resistance") - 2}, "unknown", "unlike_training"),
        ({"hum": pl.col("hum") + 30}, "unknown", "unlike_training"),
        ({"load": 16}, "unknown", "unlike_training"),
        ({"gap": pl.when(pl.col("cycle") < 9).then("gap")}, "unknown", "missing_readings"),
        (dict.fromkeys(["gap", "hum", "resistance"]), "cannot_assess", "no_readings"),
    ],
)
def test_what_training_never_saw_gets_no_all_clear(diagnose, change, verdict, reason):
    finding = diagnose(YOUNG.with_columns(**change))
    assert (finding.verdict, finding.reason, finding.calibrated) == (verdict, reason, False)


def test_a_missing_feature_is_named(diagnose):
    finding = diagnose(YOUNG.drop("gap"))
    assert finding.verdict == "cannot_assess"
    assert "lacks: gap" in str(finding.advice)


@pytest.mark.parametrize("options", [{}, {"operations_per_day": 0.5}])
def test_the_replace_by_date_is_the_low_end(diagnose, options):
    times = [datetime(2030, 1, 1) + timedelta(days=cycle / 2) for cycle in YOUNG["cycle"]]
    finding = diagnose(YOUNG.with_columns(time=pl.Series(times)), **options)
    due = times[-1] + timedelta(days=finding.remaining_low / options.get("operations_per_day", 2))
    assert finding.time == times[-1]
    assert f"Replace by {due:%Y-%m-%d}" in str(finding.advice)


def test_a_table_as_people_save_it_gives_the_clean_finding(diagnose, save, life_model):
    messy = pl.concat([YOUNG, YOUNG.head(3)]).sample(fraction=1, shuffle=True, seed=0)
    messy = messy.rename({"unit": "Serial No", "cycle": "Ops", "gap": "GAP"})
    path = save(messy.select(messy.columns[::-1]), separator=";", decimal_comma=True)
    (found,) = relay_life.diagnose(
        path, model=life_model, unit_column="serial no", cycle_column="ops"
    )
    assert found.remaining == pytest.approx(diagnose(YOUNG).remaining)


def test_gaps_and_infinities_cost_little(diagnose):
    holes = np.resize([1, np.inf, 1, np.nan, 1, 1, 9.9e37], len(YOUNG))
    found = diagnose(YOUNG.with_columns(pl.col("gap", "resistance") * holes))
    assert found.verdict == "no_fault"
    assert found.remaining == pytest.approx(diagnose(YOUNG).remaining, rel=0.2)


def test_a_limit_that_comes_first_overrules_the_model(diagnose):
    assert diagnose(YOUNG, limit=["gap=1", "resistance=1.1"]).reason == "limit_reached"


def test_without_a_model_a_limit_is_needed(save):
    with pytest.raises(UsageError, match=r"--model .* or --limit"):
        relay_life.diagnose(save(YOUNG))
