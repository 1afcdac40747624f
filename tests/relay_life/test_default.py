from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from life_tables import as_new, fleet, until

import lineside
from lineside import relay_life
from lineside.relay_life.default.bagged import Trees
from lineside.relay_life.default.blend import RECIPES
from lineside.relay_life.default.members import Task, ridge
from lineside.relay_life.default.trends import RECENT, Trends, windows
from lineside.relay_life.history import History, Stack
from lineside.relay_life.method import Query

UNSEEN = fleet(60, seed=1, name="new")


def scores(save, model, table=UNSEEN):
    return relay_life.evaluate(save(table), model=model).results[0].scores


def history_of(table):
    names = ("gap", "hum", "load", "resistance")
    return History(table["cycle"].to_numpy() * 1.0, table.select(names).to_numpy(), names)


def test_unseen_units_are_predicted_and_covered(save, life_model):
    found = scores(save, life_model)
    assert found["rmse"] < 0.5 * found["baseline_rmse"]
    assert 0.85 <= found["interval_coverage_early"] <= 0.97
    assert 0.85 <= found["interval_coverage_late"] <= 0.97
    assert found["interval_width_late"] < found["interval_width_early"] / 2


@given(st.integers(0, 2**32 - 1))
def test_no_prediction_changes_when_later_rows_are_removed(life_model, seed):
    random = np.random.default_rng(seed)
    whole = history_of(fleet(1, seed).sample(fraction=0.6, seed=seed).sort("cycle"))
    whole = replace(
        whole, values=np.where(random.random(whole.values.shape) < 0.2, np.nan, whole.values)
    )
    row = np.array([random.integers(len(whole))])
    seen, cut = life_model.learner.forecast([Query(whole, row), Query(whole.head(row[0] + 1), row)])
    np.testing.assert_allclose(cut, seen, rtol=1e-5, atol=1e-4)


def test_evaluate_and_diagnose_agree_on_a_table_cut_short(save, life_model):
    scored = relay_life.evaluate(save(UNSEEN), model=life_model).results[0].predictions
    found = relay_life.diagnose(save(until(UNSEEN, 0.6).drop("rul")), model=life_model)
    for forecast, finding in zip(scored, found, strict=True):
        assert finding.remaining == pytest.approx(forecast.remaining[finding.item - 1], rel=1e-5)


@given(st.sets(st.integers(2, 59)))
def test_the_count_and_spacing_of_rows_change_nothing(life_model, between):
    def forecast(cycles):
        values = np.array([5, 0, 10, 1]) + np.outer(cycles, [-0.01, 0, 0, 0.006])
        history = History(cycles, values, life_model.learner.names)
        return life_model.learner.forecast([Query(history, np.array([len(cycles) - 1]))])[0]

    sparse = forecast(np.array([1.0, *sorted(between), 60]))
    np.testing.assert_allclose(sparse, forecast(np.arange(1.0, 61)), rtol=1e-5)


def test_rows_cut_by_the_life_do_not_give_it_away(save):
    def tenths(seed):
        random = np.random.default_rng(seed)
        lives, tenth = np.repeat(random.lognormal(9, 0.4, 30), 10), np.tile(np.arange(1, 11), 30)
        columns = {"unit": np.arange(300) // 10, "cycle": lives * tenth / 10, "tenth": tenth}
        level = np.repeat(random.normal(size=30), 10) + random.normal(0, 0.3, 300)
        return pl.DataFrame(columns | {"level": level, "rul": lives * (1 - tenth / 10)})

    model = relay_life.train(save(tenths(0)))
    assert model.training["features"] == ["level"]
    assert "each row is judged alone" in " ".join(model.training["warnings"])
    found = scores(save, model, tenths(1))
    assert found["rmse"] > 0.75 * found["baseline_rmse"]


def test_a_record_that_starts_late_is_not_taken_for_a_new_unit(save, life_model):
    late = UNSEEN.filter(pl.col("rul").is_between(3, 5))
    found = relay_life.diagnose(save(late), model=life_model)
    assert np.mean([finding.verdict == "fault" for finding in found]) > 0.95
    assert np.median([finding.remaining for finding in found]) < 8


@pytest.mark.parametrize(("n_units", "calibrated"), [(1, False), (3, False), (8, True)])
def test_few_units_get_a_simple_model(save, n_units, calibrated):
    model = relay_life.train(save(fleet(n_units)))
    assert set(model.learner.blends["history"].members) <= set(list(RECIPES["history"])[:3])
    assert model.calibrated == calibrated
    found = scores(save, model)
    assert found["interval_coverage"] > 0.75
    assert found["rmse"] < (0.6 if calibrated else 1.1) * found["baseline_rmse"]


def test_units_still_working_count_as_censored(save):
    stopped = fleet(19).with_columns(failed=pl.col("cycle").max().over("unit") <= 95)
    stopped = stopped.filter(pl.col("cycle") <= 95).drop("rul")

    def bias(table, **options):
        model = relay_life.train(save(table), **options)
        forecasts = relay_life.evaluate(save(UNSEEN), model=model).results[0].predictions
        return np.mean(np.concatenate([one.remaining - one.truth for one in forecasts]))

    seen_out = bias(fleet(19))
    assert bias(stopped) == pytest.approx(seen_out, abs=5)
    assert bias(stopped.drop("failed"), all_failed=True) < seen_out - 10


def test_fault_modes_and_switching_conditions_are_coped_with(save):
    def varied(table):
        """Odd units wear by the gap alone, and each row is read in one of four regimes."""
        regime = np.random.default_rng(0).integers(4, size=len(table))
        odd = pl.col("unit").str.tail(1).cast(int) % 2 == 1
        resistance = pl.when(odd).then(1 + 0.02 * pl.col("hum").shuffle(0)).otherwise("resistance")
        gap = pl.when(odd).then("gap").otherwise(5 + 0.05 * pl.col("hum").shuffle(1))
        return table.with_columns(
            resistance=resistance * np.array([1, 3, 0.5, 2])[regime],
            gap=gap + np.array([0, -3, 4, 1])[regime],
            load=5.0 * regime,
        )

    model = relay_life.train(save(varied(fleet(30))))
    found = scores(save, model, varied(UNSEEN))
    assert found["rmse"] < 0.65 * found["baseline_rmse"]
    assert found["rmse_late"] < 8
    assert found["interval_coverage"] > 0.83
    young = relay_life.diagnose(save(until(varied(UNSEEN), 0.4)), model=model)
    assert np.mean([finding.verdict == "no_fault" for finding in young]) > 0.9


def test_a_saved_model_gives_the_same_findings(save, life_model, tmp_path):
    life_model.save(tmp_path / "m")
    table = save(until(UNSEEN, 0.7))
    loaded = relay_life.diagnose(table, model=lineside.load_model(tmp_path / "m"))
    fresh = relay_life.diagnose(table, model=life_model)
    assert [one.to_dict() for one in loaded] == [one.to_dict() for one in fresh]


def test_a_unit_gets_the_same_finding_alone_as_among_many(save, life_model):
    table = until(fleet(70, seed=3), 0.7).filter(
        (pl.col("cycle") < 4) | ~pl.col("unit").str.ends_with("5")
    )
    table = table.with_columns(gap=pl.when(pl.col("cycle") % 7 > 1).then("gap"))
    together = relay_life.diagnose(save(table), model=life_model)
    for among in together[4], together[5], together[-1]:
        (alone,) = relay_life.diagnose(save(table.filter(unit=among.unit)), model=life_model)
        assert alone.to_dict() | {"source": among.source} == among.to_dict()
        course = next(item for item in among.evidence if item.name == "remaining_life").series[0]
        assert (course.x[-1], course.y[-1]) == pytest.approx((among.item, among.remaining))


def test_a_unit_may_start_at_the_cycle_where_the_one_above_ends(save, life_model):
    table = fleet(3).filter((pl.col("cycle") - 20 * pl.col("unit").rle_id()).is_between(0, 20))
    in_order, mixed = (
        sorted((one.unit, one.item, one.remaining, len(one.warnings)) for one in findings)
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=0))
        for findings in [relay_life.diagnose(save(rows), model=life_model)]
    )
    assert [(item, warnings) for _, item, _, warnings in in_order] == [(20, 0), (40, 0), (60, 0)]
    assert [one[2] for one in mixed] == pytest.approx([one[2] for one in in_order])


def test_the_short_cut_to_drivers_is_exact(life_model):
    histories = [history_of(until(fleet(1), 0.7)), history_of(fleet(1, seed=1).tail(20))]
    found, expected = as_new(life_model.learner, histories, [[-1, 3, 0], [-1, 0, -1]])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_window_mean_of_a_line_is_its_middle():
    cycles = np.array([0.0, 3, 4, 30, 31, 100])
    line, other = (History(cycles, slope * cycles[:, None], ("x",)) for slope in (2, -7))
    found = Trends.of(*windows(Stack.of([other, line]), np.array([11]), span=100))
    np.testing.assert_allclose(found.recent[:, 0, 0], 200 - np.minimum(100 * RECENT, 100))


def test_ridge_agrees_with_scikit_learn():
    from sklearn.linear_model import Ridge

    random = np.random.default_rng(0)
    X, y, fold = random.normal(3, 1, (40, 5)), random.normal(size=40), np.arange(40) % 4
    held_out, coefficients = ridge(X, y, fold, np.array([0.1]))
    others = Ridge(alpha=0.1 * 30).fit(X[fold != 2], y[fold != 2])
    np.testing.assert_allclose(held_out[fold == 2, 0], others.predict(X[fold == 2]))
    np.testing.assert_allclose(coefficients[:-1, 0], Ridge(alpha=0.1 * 40).fit(X, y).coef_)


def test_trees_are_walked_as_xgboost_walks_them(monkeypatch):
    boosters, train = [], xgboost.train
    monkeypatch.setattr(xgboost, "train", lambda *a: boosters.append(train(*a)) or boosters[-1])
    X, rows = np.random.default_rng(0).random((400, 5)), np.arange(400)
    trees = Trees()
    trees.fit(X, Task(X[:, 4], X[:, 0] + X[:, 1], np.inf, rows, rows, rows % 2, 400, 0))
    inputs = np.random.default_rng(1).random((50, 6))
    expected = boosters[0].predict(xgboost.DMatrix(inputs))
    np.testing.assert_allclose(trees._run(trees.learnt["models"][0], inputs), expected, atol=1e-5)


def test_real_relays_beat_the_mean_life_by_two_fifths(data):
    table = data / "life/soredd_relay_deciles/deciles.csv"
    result = relay_life.evaluate(table, cycle_column="approx_cycle", jobs=1)["default"]
    assert result.rmse < 0.6 * result.scores["baseline_rmse"]


def test_turbofans_reach_the_best_published_error(data, save):
    folder, tables = data / "life/cmapss_fd001", []
    for part in "train", "test":
        names = ["unit", "cycle", *(f"x{number}" for number in range(24))]
        tables.append(save(pl.DataFrame(np.loadtxt(folder / f"{part}_FD001.txt"), names)))
    model = relay_life.train(tables[0], all_failed=True, max_remaining=125)
    remaining = [finding.remaining for finding in relay_life.diagnose(tables[1], model=model)]
    truth = np.minimum(np.loadtxt(folder / "RUL_FD001.txt"), 125)
    assert np.sqrt(np.mean((remaining - truth) ** 2)) < 10.5


def test_a_feature_that_a_unit_never_read_is_inferred_from_its_others(save):
    def deaf(table):
        return table.with_columns(gap=pl.when(~pl.col("unit").str.ends_with("3")).then("gap"))

    found = scores(save, relay_life.train(save(deaf(fleet(10)))), deaf(UNSEEN))
    assert found["rmse"] < 0.6 * found["baseline_rmse"]
