from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import lineside
from lineside import relay_life
from lineside.finding import Finding
from lineside.message import Message
from lineside.nets import int8, onnx_file
from lineside.workflow import quantisation
from lineside.workflow.quantisation import compared

QUICK = {"epochs": 15, "window": 4, "trees": 5}


def table(path, lasts):
    """Units that wear in step with their age and fail at 300 cycles, seen until `lasts`."""
    rng = np.random.default_rng(len(lasts))
    rows = [
        f"{path.stem}{unit},{cycle},{cycle + rng.normal(0, 2):.2f},{300 - cycle}"
        for unit, last in enumerate(lasts)
        for cycle in range(0, last + 1, 10)
    ]
    path.write_text("\n".join(["unit,cycle,wear,rul", *rows]))
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    model = folder / "life.model"
    worn = table(folder / "worn.csv", [300] * 20)
    relay_life.train(worn, method="paper", method_settings=QUICK, out=model, jobs=1)
    with pytest.MonkeyPatch.context() as patch:
        trace, graphs = onnx_file._graph, []
        once = cache(lambda: trace(graphs[0]))  # it is the same network each time
        patch.setattr(onnx_file, "_graph", lambda network: graphs.append(network) or once())
        yield model, table(folder / "fleet.csv", [50, 100, 150, 290] * 30)


def test_a_model_that_agrees_is_written_with_the_figures(files, command, tmp_path):
    (model, fleet), out = files, tmp_path / "small.onnx"
    ran = command("export", model, "--quantise", fleet, "--out", out)
    assert ran.status == 0, ran.err
    assert "120 of 120 findings stay the same" in ran.out
    assert b"DequantizeLinear" in out.read_bytes()
    check = lineside.load_model(out).training["quantisation"]
    assert (check["n_cases"], check["n_faults"], check["n_cleared"]) == (120, 30, 0)


def test_a_model_that_disagrees_is_refused(files, command, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_STEPS", 0.4)  # every weight rounds to nothing
    ran = command("export", files[0], "--quantise", files[1], "--out", tmp_path / "small.onnx")
    assert ran.status == 3
    assert "of 120 findings stay the same" in ran.err
    assert "without --quantise" in ran.err
    assert not list(tmp_path.iterdir())


def test_one_fault_that_turns_into_no_fault_is_enough_to_refuse(files, tmp_path, monkeypatch):
    def one_cleared(exact, rounded):
        return compared([replace(exact[0], verdict="fault"), *exact[1:]], rounded)

    monkeypatch.setattr(quantisation, "compared", one_cleared)
    with pytest.raises(lineside.LinesideError, match=r"119 of 120 .* and 1 turn into no_fault"):
        lineside.load_model(files[0]).export(tmp_path / "small.onnx", quantise=files[1])


@pytest.mark.parametrize(("lasts", "copies"), [([100, 290] * 30, 2), ([100] * 110, 1)])
def test_copies_or_healthy_units_alone_are_too_little_data(files, tmp_path, lasts, copies):
    data = [table(tmp_path / "few.csv", lasts), tmp_path / "copy.csv"][:copies]
    (tmp_path / "copy.csv").write_bytes(data[0].read_bytes())
    with pytest.raises(lineside.UsageError, match=f"of {len(lasts)} distinct cases"):
        lineside.load_model(files[0]).export(tmp_path / "small.onnx", quantise=data)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ({}, {"remaining": 519}, (1, 1, 0)),
        ({}, {"remaining_low": 179}, (1, 0, 0)),
        ({}, {"label": "other"}, (1, 0, 0)),
        ({"verdict": "unknown"}, {"verdict": "no_fault"}, (1, 0, 1)),
        ({"verdict": "unknown"}, {"verdict": "unknown"}, (0, 0, 0)),
    ],
)
def test_what_counts_as_agreement(old, new, counts):
    words = dict.fromkeys(["summary", "advice"], Message("Text"))
    names = dict.fromkeys(["asset", "source", "method", "reason", "label"], "name")
    lives = {"remaining": 500, "remaining_low": 200, "remaining_high": 1000}
    usual = Finding(verdict="fault", **words, **names, **lives)
    check = compared([replace(usual, **old)], [replace(usual, **new)])
    assert (check["n_cases"], check["n_agreeing"], check["n_cleared"]) == counts
