"""The relay-sound default on real and simulated sounds, beside MFCC baselines on the same folds.

Name sections to run only those: sets, healthy, simulator, clicks, reference.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
from harness import data_folder, print_table
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lineside import Recording, relay_sound
from lineside.io.listening import read_sound
from lineside.io.recordings import write_sound
from lineside.learn.splits import group_folds
from lineside.relay_sound.asset import ASSET
from lineside.relay_sound.healthy import HealthyOnly
from lineside.relay_sound.mechanism import FAULTS, TYPES, Relay
from lineside.relay_sound.operations import find_operations
from lineside.relay_sound.simulator import Room
from lineside.workflow.dataset import Dataset
from lineside.workflow.gather import gather
from lineside.workflow.noise import AddedNoise, Noises
from lineside.workflow.selection import Selection
from lineside.workflow.trials import examples_of, whole

SETS = ("flange_taps", "esc10", "discharge_sounds")
SCENES = ("depot", "field")
RATE = 32_000
STATES = [*(("normal", name) for name in TYPES), *FAULTS.items()]


def percent(share):
    return f"{100 * share:.1f}"


def frames(path, spoil=None):
    sound = read_sound(path)
    samples = spoil(sound.samples[0], sound.sample_rate) if spoil else sound.samples[0]
    return librosa.feature.mfcc(y=samples, sr=sound.sample_rate).T


def mfcc_svm(manifest, noise):
    """Accuracy, clean and in noise, of an SVM on the mean and deviation of 20 MFCCs."""
    cases = gather(ASSET, manifest, {})
    y = np.array([case.label for case in cases])
    folds = group_folds(y, [case.group for case in cases])
    clean, noisy = (
        np.array([np.r_[(m := frames(case.data, spoil)).mean(0), m.std(0)] for case in cases])
        for spoil in (None, AddedNoise(Noises.read(noise), 0, 0))
    )
    right = np.zeros(2)
    for test in (folds == fold for fold in np.unique(folds)):
        svm = make_pipeline(StandardScaler(), SVC(C=10)).fit(clean[~test], y[~test])
        right += [np.sum(svm.predict(X[test]) == y[test]) for X in (clean, noisy)]
    return right / len(y)


def sets(_):
    sound, rows = data_folder() / "sound", []
    for name in SETS:
        manifest, noise = sound / name / "manifest.csv", sound / "background_noise"
        ours = [relay_sound.evaluate(manifest, jobs=1, noise=n)["default"] for n in (None, noise)]
        scores = [*(result.accuracy for result in ours), *mfcc_svm(manifest, noise)]
        rows.append([f"`{name}`", *map(percent, scores)])
    print_table(["Set", "`default`", "At 0 dB", "MFCC with an SVM", "At 0 dB"], rows)


def one_class(manifest, only=None):
    """Mean over classes and folds of our AUC, a mixture's, and our false and true alarms."""
    data, method = Dataset(ASSET, gather(ASSET, manifest, {}), jobs=1), HealthyOnly()
    chosen = Selection(data)
    chosen.prepare([method], [method])
    examples = examples_of(whole(data.for_training(method, chosen.samples)), "group")
    mfccs = [frames(data.gathered[example.input].data).astype(float) for example in examples]
    y = np.array([example.label for example in examples])
    folds, scores = group_folds(y, [example.group for example in examples]), []
    for label in [only] if only else np.unique(y):
        own = []
        for fold in np.unique(folds[y == label]):
            learnt, test = (
                np.flatnonzero((folds != fold) & (y == label)),
                np.flatnonzero(folds == fold),
            )
            method.fit([examples[i] for i in learnt], label)
            found = method.assess([examples[i].prepared for i in test])
            alarms, other = np.array([one.verdict == "fault" for one in found]), y[test] != label
            mixture = GaussianMixture(8, covariance_type="diag", reg_covar=0.1, random_state=0)
            mixture.fit(np.concatenate([mfccs[i] for i in learnt])[::2])
            ours = roc_auc_score(other, [one.severity for one in found])
            theirs = roc_auc_score(other, [-mixture.score(mfccs[i]) for i in test])
            own.append([ours, theirs, alarms[~other].mean(), alarms[other].mean()])
        scores.append(np.mean(own, axis=0))
    ours, theirs, false, true = np.mean(scores, axis=0)
    return [f"{ours:.2f}", f"{theirs:.2f}", percent(false), percent(true)]


def simulated(folder, scene):
    manifest = folder / scene / "manifest.csv"
    return manifest if manifest.exists() else relay_sound.simulate(folder / scene, scene=scene)


def healthy(folder):
    sound = data_folder() / "sound"
    rows = [[f"`{name}`", *one_class(sound / name / "manifest.csv")] for name in SETS]
    rows += [[f"Simulated {s}", *one_class(simulated(folder, s), "normal")] for s in SCENES]
    print_table(["Set", "AUC", "Gaussian mixture", "False alarms, %", "Others flagged, %"], rows)


def simulator(folder):
    rows = []
    for scene in SCENES:
        manifest = simulated(folder, scene)
        leaky, held = (
            relay_sound.evaluate(manifest, split=s, jobs=1)["default"] for s in ("paper", "group")
        )
        summary = held.summary()
        rates = [summary[f"{key}_rate"] for key in ("missed_fault", "false_alarm", "abstention")]
        rows.append([scene, *map(percent, (leaky.accuracy, held.accuracy, *rates))])
    print_table(
        ["Scene", "`--split paper`", "Unseen relays", "Missed", "False alarms", "`unknown`"], rows
    )


def operate(relay, count, rng):
    return relay.clicks([i % 2 == 0 for i in range(count)], RATE, rng)


def clicks(folder):
    rows = []
    for scene in SCENES:
        rng, tally = np.random.default_rng(1), Counter()
        for label, name in STATES * 10:
            relay = Relay.draw(name, rng).with_fault(label, rng.uniform(0.7, 1.3))
            samples, true_s = Room.draw(scene, rng).record(operate(relay, 10, rng), RATE, rng)
            onsets_s, kinds, _, _ = find_operations(samples.astype("f4"), RATE)
            found, true = np.nonzero(np.abs(onsets_s[:, None] - true_s - 0.04) < 0.08)
            told = np.sum(kinds[found] == 1 - 2 * (true % 2))
            tally.update(all=10, found=len(found), extra=len(onsets_s) - len(found), told=told)
        rows.append(
            [scene, *(percent(tally[key] / tally["all"]) for key in ("found", "extra", "told"))]
        )
    print_table(["Scene", "Clicks found, %", "Extra, %", "Pick-up or release right, %"], rows)

    model, rng, rows = (
        relay_sound.train(simulated(folder, "depot"), jobs=1),
        np.random.default_rng(2),
        [],
    )
    for label, name in STATES:
        verdicts = Counter()
        for _ in range(8):
            relay = Relay.draw(name, rng)
            sounds = operate(relay, 50, rng)
            sounds[[10, 25, 40]] = operate(relay.with_fault(label, 1), 3, rng)
            samples, _ = Room.draw("depot", rng).record(sounds, RATE, rng)
            recording = Recording(samples, RATE, simulated=True)
            verdicts[relay_sound.diagnose(recording, model=model)[0].verdict] += 1
        rows.append([f"{label}, {name}", *(verdicts[v] for v in ("fault", "unknown", "no_fault"))])
    print_table(["Three of fifty clicks", "`fault`", "`unknown`", "`no_fault`"], rows)


def reference(folder):
    rows = []
    for scene in SCENES:
        rng, same, faulty = np.random.default_rng(3), [], []
        for number, (label, name) in enumerate(list(FAULTS.items()) * 4):
            relay, past = Relay.draw(name, rng), folder / f"{scene}-past-{number}"
            takes = [
                Recording(
                    Room.draw(scene, rng).record(operate(one, 10, rng), RATE, rng)[0],
                    RATE,
                    simulated=True,
                )
                for one in (*[relay] * 4, relay.with_fault(label, rng.uniform(0.7, 1.3)))
            ]
            for i, take in enumerate(takes[:3]):
                write_sound(past / f"{i}.wav", take)
            unchanged, changed = relay_sound.diagnose(takes[3:], reference=past, jobs=1)
            same.append(unchanged.verdict)
            faulty.append(changed.verdict)
        counts = [one.count(v) for one in (same, faulty) for v in ("no_fault", "fault")]
        rows.append([scene, len(same), *counts])
    print_table(
        ["Scene", "Relays", "Unchanged: `no_fault`", "`fault`", "Faulty: `no_fault`", "`fault`"],
        rows,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for section in (sets, healthy, simulator, clicks, reference):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section(Path(scratch))
