"""Track circuits: simulate each section's states, and teach them to a support vector machine.

No library has the circuit, so the script borrows lineside's, which is much faster than ngspice.
"""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from lineside.track_circuit.channels import SIX
from lineside.track_circuit.installed import Installed
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import LABELS

EACH = 100


def volts(path):
    return pl.read_csv(path, columns=list(SIX)).to_numpy()


def states(row):
    rng = np.random.default_rng(0)
    design = Installed.build(Section(**tomllib.loads(Path(row["section"]).read_text())), 0, rng)
    drawn = (design.under(design.draw(label, EACH, rng)) for label in LABELS)
    X = np.log(np.concatenate([design.read(parts, 0.01, rng)[:, :6] for parts in drawn]))
    svm = make_pipeline(PCA(whiten=True), SVC(C=1000)).fit(X, np.repeat(LABELS, EACH))
    offset = np.log(volts(row["reference"])).mean(axis=0) - X[:EACH].mean(axis=0)
    return svm.predict(np.log(volts(row["file"])) - offset)


def diagnose(rows, learnt):
    return [label for row in rows for label in states(row)]
