"""Power equipment by sound: the statistics of librosa's mel spectrum, and logistic regression."""

import librosa
import numpy as np
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def features(rows):
    each = []
    for row in rows:
        samples, rate = soundfile.read(row["sound"], dtype="float32")
        mel = librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate))
        each.append(np.r_[mel.mean(axis=1) - mel.mean(), mel.std(axis=1)])
    return np.array(each)


def train(rows, features=features):
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return classifier.fit(features(rows), [row["label"] for row in rows])


def diagnose(rows, classifier, features=features):
    return classifier.predict(features(rows))
