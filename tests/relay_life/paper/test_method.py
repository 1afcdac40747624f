import numpy as np
import polars as pl
import pytest
import torch
from life_tables import as_new

import lineside
from lineside import relay_life
from lineside.relay_life.history import History, Unit
from lineside.relay_life.method import Query
from lineside.relay_life.paper import reproduction
from lineside.relay_life.paper.comparisons import LSTM, RNN, BiLSTM, PaperAll
from lineside.relay_life.paper.method import Paper, windows
from lineside.relay_life.paper.networks import Recurrent, SideBySide
from lineside.relay_life.paper.settings import PaperSettings

QUICK = {"epochs": 12, "window": 8, "trees": 5, "batch_size": 64}


def unit(seed, n_rows=60):
    """Wear that tells the remaining life, a feature of noise, and one that never changes."""
    rng = np.random.default_rng(seed)
    cycles = 10.0 * np.arange(n_rows)
    remaining = cycles[-1] - cycles
    values = np.c_[rng.normal(-remaining, 10), rng.normal(size=n_rows), np.ones(n_rows)]
    values[rng.integers(n_rows), 0] = np.nan
    return Unit(
        f"u{seed}", f"u{seed}", History(cycles, values, ("wear", "noise", "load")), remaining
    )


@pytest.fixture(scope="module")
def fitted():
    method = Paper(PaperSettings(**QUICK))
    method.fit_units([unit(seed, 50 + 4 * seed) for seed in range(8)])
    return method


def test_windows_look_only_backwards():
    found = windows(np.arange(5.0)[:, None], np.array([0, 1, 4]), 3)
    assert found[..., 0].tolist() == [[0, 0, 0], [0, 0, 1], [2, 3, 4]]


def test_it_selects_the_wear_and_learns_an_unseen_units_life(fitted):
    assert fitted.kept.tolist() == [0]
    new = unit(99)
    errors = fitted.predict([Query(new.history, np.arange(60))])[0] - new.remaining
    assert np.sqrt(np.mean(errors**2)) < new.remaining.std() / 3


def test_later_rows_and_their_spacing_change_no_prediction(fitted):
    history, rows = unit(99).history, np.array([0, 7, 30])
    (whole,) = fitted.predict([Query(history, rows)])
    assert fitted.predict([Query(history.head(31), rows)])[0].tolist() == whole.tolist()
    spaced = History(history.cycles**2, history.values, history.names)
    assert fitted.predict([Query(spaced, rows)])[0].tolist() == whole.tolist()


def test_swapping_a_feature_in_the_last_window_is_swapping_it_in_the_history(fitted):
    histories = [unit(99).history, unit(98).history.head(3), unit(97).history]
    found, expected = as_new(fitted, histories, [[-1, 1, 0], [-1, 0, 2], [-1, -1, -1]])
    assert found == pytest.approx(expected, abs=0.01)
    assert found[0][0] == found[0][1] < found[0][2] - 100


@pytest.mark.parametrize(("length", "size", "pool"), [(2, 5, 3), (7, 3, 2), (9, 4, 1), (48, 3, 2)])
def test_the_rearranged_network_is_that_of_torchs_layers(length, size, pool):
    shape = {"cell": "lstm", "both_ways": True, "cells": (5, 3), "kernels": 4, "pool": pool}
    ours, plain = (kind(2, kernel_size=size, **shape).double() for kind in (SideBySide, Recurrent))
    plain.load_state_dict(ours.state_dict())
    batch = torch.randn(6, length, 2, dtype=torch.double, generator=torch.Generator())
    found, expected = (
        (output := net(batch), torch.autograd.grad(output.square().sum(), list(net.parameters())))
        for net in (ours, plain)
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        # A cell has weights for its input and its state, and two biases; an LSTM has four cells.
        (RNN, 32 * (1 + 32 + 2) + 8 * (32 + 8 + 2) + 9),
        (LSTM, 4 * (32 * (1 + 32 + 2) + 8 * (32 + 8 + 2)) + 9),
        (BiLSTM, 8 * (32 * (1 + 32 + 2) + 8 * (64 + 8 + 2)) + 17),
        (PaperAll, 6 * (3 * 3 + 1) + 8 * (32 * (6 + 32 + 2) + 8 * (64 + 8 + 2)) + 17),
    ],
)
def test_the_networks_have_the_papers_sizes(kind, expected):
    method = kind(PaperSettings(**QUICK | {"epochs": 1}))
    method.fit_units([unit(0)])
    assert method.network.n_parameters() == expected


def test_a_saved_model_gives_the_same_findings(tmp_path):
    table = relay_life.simulate(tmp_path, units=6, every=8000)
    model = relay_life.train(table, method="paper", method_settings=QUICK | {"epochs": 1}, jobs=1)
    model.save(tmp_path / "paper.model")
    before, after = (
        [finding.to_dict() for finding in relay_life.diagnose(table, model=one, jobs=1)]
        for one in (model, lineside.load_model(tmp_path / "paper.model"))
    )
    assert before == after
    assert {finding["method"] for finding in after} == {"paper"}


def test_the_reproduction_has_the_papers_exhibits(tmp_path, monkeypatch):
    tiny = reproduction.Size(2000, 5, 2, 10_000, QUICK | {"epochs": 1})
    monkeypatch.setattr(reproduction, "REDUCED", tiny)
    done = relay_life.reproduce(tmp_path, jobs=1)
    numbers = {exhibit.number for exhibit in done.exhibits}
    assert numbers >= {f"Table {n}" for n in (3, 4, 5)} | {
        f"Figure {n}" for n in (5, 6, 7, 11, 12, 13)
    }
    rows = pl.DataFrame(done.to_rows(), strict=False, infer_schema_length=None)
    paper = rows.filter(pl.col("from") == "paper", exhibit="Table 5", method="paper")
    assert paper["effective accuracy %"].item() == pytest.approx(96.3)
    assert len(rows.filter(exhibit="Beyond the paper, 2")) == 9
    lineside.write_evaluation(done, tmp_path / "report.html")
    assert "t4 armature seated" in (tmp_path / "report.html").read_text(encoding="utf-8")
