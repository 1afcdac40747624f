"""Relay sounds: librosa's onsets and MFCCs, a support vector machine, and a vote of the clicks."""

import librosa
import numpy as np
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from peers import majority


def clicks(row, seconds):
    """Each click that librosa finds, and the sample rate."""
    samples, rate = soundfile.read(row["file"], dtype="float32")
    onsets = librosa.onset.onset_detect(y=samples, sr=rate, units="samples", wait=15, delta=0.2)
    length = round(seconds * rate)
    samples = np.pad(samples, (1024, length))
    return np.array([samples[at : at + length] for at in onsets]), rate


def features(row):
    each, rate = clicks(row, 0.3)
    cepstra = librosa.feature.mfcc(y=each, sr=rate)
    return np.hstack([cepstra.mean(axis=-1), cepstra.std(axis=-1)])


def train(rows):
    examples = [(click, row["label"]) for row in rows for click in features(row)]
    return make_pipeline(StandardScaler(), SVC(C=10)).fit(*zip(*examples, strict=True))


def diagnose(rows, svm):
    return [majority(svm.predict(features(row))) for row in rows]
