"""The relay-life paper's selection by SciPy and scikit-learn, and its network in a plain loop."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.preprocessing import MinMaxScaler

from lineside.relay_life.paper.networks import Recurrent
from peers.life_tables import READINGS, read

WINDOW = 48
SHAPE = {"cells": (32, 8), "kernels": 6, "kernel_size": 3, "pool": 2}


def selected(X, y):
    passed = np.flatnonzero(np.abs(spearmanr(X, y).statistic[-1, :-1]) > 0.2)
    forest = RandomForestRegressor(max_features=1 / 3, min_samples_leaf=5, random_state=0)
    X = X[:, passed]
    gains = permutation_importance(forest.fit(X, y), X, y, n_repeats=1).importances_mean
    ranked = np.argsort(-gains)
    return passed[ranked[: np.searchsorted(gains[ranked].cumsum() / gains.sum(), 0.8) + 1]]


def windows(table, kept, scaler):
    """For each unit, shape (n_rows, WINDOW, n_kept)."""
    for unit in table.partition_by("unit"):
        values = scaler.transform(unit.select(READINGS).to_numpy()[:, kept]).astype("f4")
        padded = np.pad(values, ((WINDOW - 1, 0), (0, 0)), "edge")
        yield sliding_window_view(padded, WINDOW, axis=0).swapaxes(1, 2)


def train(rows, epochs):
    table = read(rows)
    X, y = table.select(READINGS).to_numpy(), table["rul"].to_numpy()
    kept = selected(X, y)
    scaler = MinMaxScaler().fit(X[:, kept])
    inputs = torch.tensor(np.concatenate(list(windows(table, kept, scaler))))
    targets = torch.tensor(y / y.max(), dtype=torch.float32)
    network = Recurrent(len(kept), cell="lstm", both_ways=True, **SHAPE)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(epochs):
        for batch in torch.randperm(len(y)).split(128):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    return kept, scaler, network.eval(), y.max()


@torch.inference_mode()
def diagnose(rows, learnt):
    kept, scaler, network, longest = learnt
    last = np.array([unit[-1] for unit in windows(read(rows), kept, scaler)])
    return longest * network(torch.tensor(last)).numpy()[:, None]
