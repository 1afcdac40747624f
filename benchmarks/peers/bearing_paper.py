"""The bearing paper's pipeline from NumPy's dual-Q, scikit-learn and pygad.

The denoising and the ten features are lineside's, being plain PyWavelets and NumPy already.
"""

import numpy as np
import pygad
import soundfile
from scipy import signal, stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lineside.bearing.paper.features import compressed, ten_features
from lineside.dsp.resonance import Q_HIGH, Q_LOW
from lineside.dsp.sparse_denoise import sparse_denoise
from peers import majority
from peers.dual_q import plain_dual_q


def features(row):
    samples, rate = soundfile.read(row["file"])
    band = signal.butter(6, (200, 0.45 * rate), "bandpass", fs=rate, output="sos")
    length = round(0.4 * rate)
    segments = signal.sosfiltfilt(band, samples)[: len(samples) // length * length]
    denoised = sparse_denoise(stats.zscore(segments.reshape(-1, length), axis=1), threshold=1)

    def kurtosis(qs):
        return stats.kurtosis(
            plain_dual_q(denoised[len(denoised) // 2, :4800], qs, iterations=25)[1]
        )

    _, low = max(((Q_HIGH[len(Q_HIGH) // 2], low) for low in Q_LOW), key=kurtosis)
    qs = max(((high, low) for high in Q_HIGH), key=kurtosis)
    return compressed(ten_features([plain_dual_q(segment, qs)[1] for segment in denoised]))


def hidden(X, genes):
    units = genes.reshape(-1, X.shape[1] + 1)
    return np.exp(-cdist(X, units[:, :-1], "sqeuclidean") / (2 * units[:, -1] ** 2))


def train(rows):
    each = [features(row) for row in rows]
    y = np.repeat([row["label"] for row in rows], list(map(len, each)))
    labels, y = np.unique(y, return_inverse=True)
    fusion = make_pipeline(StandardScaler(), KernelPCA(9, kernel="rbf"), FastICA(random_state=0))
    X, targets = fusion.fit_transform(np.vstack(each)), np.eye(len(labels))[y]
    centres = KMeans(min(120, len(X) // 2), n_init=1, random_state=0).fit(X).cluster_centers_
    start = np.column_stack([centres, np.full(len(centres), 3)]).ravel()

    def solved(genes):
        """The output weights, and their squared error."""
        activity = hidden(X, genes)
        gram = activity.T @ activity + 1e-4 * np.eye(len(centres))
        weights = np.linalg.solve(gram, activity.T @ targets)
        return weights, np.mean((activity @ weights - targets) ** 2)

    search = pygad.GA(
        num_generations=16,
        num_parents_mating=30,
        initial_population=start + np.random.default_rng(0).normal(0, 0.1, (60, len(start))),
        fitness_func=lambda _, genes, __: -solved(genes)[1],
        crossover_probability=0.5,
        mutation_probability=0.04,
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    genes = search.best_solution(search.last_generation_fitness)[0]
    return labels, fusion, genes, solved(genes)[0]


def diagnose(rows, learnt):
    labels, fusion, genes, weights = learnt
    scores = (hidden(fusion.transform(features(row)), genes) @ weights for row in rows)
    return [majority(labels[one.argmax(axis=1)]) for one in scores]
