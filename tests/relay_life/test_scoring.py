import numpy as np
import polars as pl
import pytest
from life_tables import fleet, until
from sklearn import metrics

from lineside import UsageError, relay_life

TABLE = fleet(8)


def warnings(evaluation):
    return " ".join(map(str, evaluation.warnings))


def test_scores_follow_from_the_saved_predictions(command, save, tmp_path):
    sheet, page = tmp_path / "p.csv", tmp_path / "r.html"
    flags = "--max-remaining", 60, "--predictions", sheet, "--report", page, "--jobs", 1
    ran = command("relay-life", "evaluate", save(TABLE), *flags, "--json")
    (result,) = ran.json["results"]
    rows = pl.read_csv(sheet, infer_schema_length=None).sort("unit", "cycle")
    assert rows["rul"].to_list() == TABLE["rul"].clip(0, 60).to_list()
    assert rows.group_by("unit").n_unique()["fold"].max() == 1
    truth, predicted = rows["rul"], rows["remaining"]
    inside = truth.is_between(rows["remaining_low"], rows["remaining_high"]).mean()
    worst = ((truth - predicted).abs() / (TABLE["cycle"] + TABLE["rul"])).max()
    expected = {
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "mae": metrics.mean_absolute_error(truth, predicted),
        "r2": metrics.r2_score(truth, predicted),
        "interval_coverage": inside,
        "effective_accuracy": 1 - worst,
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert "Predicted against true remaining life" in page.read_text("utf-8")


def test_the_papers_split_scores_the_end_of_one_unit(save):
    table = save(fleet(1, spread=0))
    evaluation = relay_life.evaluate(table, split="paper")
    assert evaluation["default"].predictions[0].cycles.tolist() == list(range(86, 101))
    assert "This score leaks" in warnings(evaluation)
    with pytest.raises(UsageError, match="--split paper"):
        relay_life.evaluate(table)


def test_a_split_column_is_obeyed(save):
    sides = pl.when(pl.col("unit") < "u02").then(pl.lit("Test")).otherwise(pl.lit("train"))
    table = save(TABLE.with_columns(split=sides))
    evaluation = relay_life.evaluate(table)
    assert [one.unit for one in evaluation["default"].predictions] == ["u00", "u01"]
    assert relay_life.train(table).training["n_units"] == 6


def test_a_model_knows_its_units_by_their_readings_and_not_their_names(save):
    model = relay_life.train(save(TABLE))
    assert "leaks" in warnings(relay_life.evaluate(save(until(TABLE, 0.5)), model=model))
    assert "leaks" not in warnings(relay_life.evaluate(save(fleet(8, seed=3)), model=model))


def test_training_must_be_told_which_units_failed(command, save, tmp_path):
    arguments = "relay-life", "train", save(TABLE.drop("rul")), "--out", tmp_path / "m"
    refused = command(*arguments)
    assert (refused.status, "--all-failed" in refused.err) == (2, True)
    score = command(*arguments, "--all-failed", "--json").json["training"]["score"]
    assert score == relay_life.train(save(TABLE)).training["score"]
    with pytest.raises(UsageError, match="--limit"):
        relay_life.train(save(TABLE.drop("rul").with_columns(failed=0)), all_failed=True)


def test_nothing_that_states_the_life_is_a_feature(save):
    life = pl.col("cycle") + pl.col("rul")
    table = TABLE.with_columns(total=life, used=pl.col("cycle") / life, left="rul", failed=1)
    features = relay_life.train(save(table)).training["features"]
    assert features == ["gap", "hum", "load", "resistance"]


def test_a_unit_in_several_files_is_one_unit(save):
    parts = [
        save(part.drop("rul"))
        for part in TABLE.with_columns(x=pl.col("cycle") > 40).partition_by("x", include_key=False)
    ]
    model = relay_life.train([*parts], all_failed=True)
    assert model.training["score"] == relay_life.train(save(TABLE)).training["score"]


def test_one_rul_for_each_unit_is_enough_to_train(save):
    whole = until(TABLE, 0.8)
    last = whole.with_columns(rul=pl.when(pl.col("unit").is_last_distinct()).then("rul"))
    assert relay_life.train(save(last)).training == relay_life.train(save(whole)).training


def test_a_table_of_ages_alone_can_be_learnt(save):
    model = relay_life.train(save(TABLE.select("unit", "cycle")), all_failed=True)
    (finding,) = relay_life.diagnose(save(pl.DataFrame({"cycle": [10]})), model=model)
    mean_life = np.mean(TABLE.filter(rul=0)["cycle"].to_numpy())
    assert finding.remaining == pytest.approx(mean_life - 10, rel=0.1)


def test_several_units_without_a_unit_column_are_refused(command, save):
    ran = command("relay-life", "diagnose", save(TABLE.drop("unit")), "--limit", "gap=3")
    assert (ran.status, "--unit-column" in ran.err) == (1, True)


@pytest.mark.parametrize("limits", [["gap=4.9", "--limit", "hum=99"], ["gap=4,9,hum=99"]])
def test_every_limit_that_is_given_counts(command, save, limits):
    ran = command("relay-life", "diagnose", save(fleet(1)), "--json", "--limit", *limits)
    assert ran.json[0]["reason"] == "limit_reached"


def test_weibull_writes_its_files(command, save, tmp_path):
    files = "--csv", tmp_path / "w.csv", "--report", tmp_path / "w.html"
    ran = command("relay-life", "weibull", save(TABLE), "--json", *files)
    assert pl.read_csv(tmp_path / "w.csv")["b10"].item() == ran.json["b10"]
    assert "Share of the units that have failed" in (tmp_path / "w.html").read_text("utf-8")
