"""The relay-sound default on real and simulated sounds, beside MFCC baselines on the same folds.

Name sections to run only those: sets, healthy, simulator, fifty, reference.
"""

import sys
from collections import defaultdict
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


def counted(verdicts, show=str):
    """How many are `no_fault`, `unknown` and `fault`. One that cannot be assessed is `unknown`."""
    clear, fault = verdicts.count("no_fault"), verdicts.count("fault")
    return " / ".join(map(show, (clear, len(verdicts) - clear - fault, fault)))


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
    header = ["Set", "`default`", "At 0 dB", "MFCC with an SVM", "At 0 dB"]
    print_table(header, rows, name="relay-sound-sets")


def one_class(manifest, only=None):
    """Our AUC and a mixture's, over classes and folds, and our verdicts on own and others."""
    data, method = Dataset(ASSET, gather(ASSET, manifest, {}), jobs=1), HealthyOnly()
    chosen = Selection(data)
    chosen.prepare([method], [method])
    examples = examples_of(whole(data.for_training(method, chosen.samples)), "group")
    mfccs = [frames(data.gathered[example.input].data).astype(float) for example in examples]
    y = np.array([example.label for example in examples])
    folds, scores = group_folds(y, [example.group for example in examples]), []
    verdicts = {False: [], True: []}
    for label in [only] if only else np.unique(y):
        own = []
        for fold in np.unique(folds[y == label]):
            learnt, test = (
                np.flatnonzero((folds != fold) & (y == label)),
                np.flatnonzero(folds == fold),
            )
            method.fit([examples[i] for i in learnt], label)
            found = method.assess([examples[i].prepared for i in test])
            other = y[test] != label
            for one, is_other in zip(found, other, strict=True):
                verdicts[is_other].append(one.verdict)
            mixture = GaussianMixture(8, covariance_type="diag", reg_covar=0.1, random_state=0)
            mixture.fit(np.concatenate([mfccs[i] for i in learnt])[::2])
            ours = roc_auc_score(other, [one.severity for one in found])
            theirs = roc_auc_score(other, [-mixture.score(mfccs[i]) for i in test])
            own.append([ours, theirs])
        scores.append(np.array(own))
    ours, theirs = np.mean([own.mean(axis=0) for own in scores], axis=0)
    leads = np.concatenate(scores) @ [1, -1]
    error = leads.std(ddof=1) / np.sqrt(len(leads))
    shares = [counted(v, lambda n, v=v: f"{100 * n / len(v):.0f}") for v in verdicts.values()]
    return [f"{ours:.2f}", f"{theirs:.2f}", f"{error:.2f}", *shares]


def simulated(folder, scene):
    manifest = folder / scene / "manifest.csv"
    return manifest if manifest.exists() else relay_sound.simulate(folder / scene, scene=scene)


def healthy(folder):
    sound = data_folder() / "sound"
    rows = [[f"`{name}`", *one_class(sound / name / "manifest.csv")] for name in SETS]
    rows += [[f"Simulated {s}", *one_class(simulated(folder, s), "normal")] for s in SCENES]
    header = ["Set", "AUC", "Mixture's AUC", "Error", "Own class, %", "Other classes, %"]
    print_table(header, rows, name="relay-sound-one-class")


def operate(relay, count, rng):
    return relay.clicks([i % 2 == 0 for i in range(count)], RATE, rng)


def clicks_found(scene):
    """The shares of 900 clicks that are found, that are extra, and whose kind is told rightly."""
    rng, tally = np.random.default_rng(1), np.zeros(3)
    for label, name in STATES * 10:
        relay = Relay.draw(name, rng).with_fault(label, rng.uniform(0.7, 1.3))
        samples, true_s = Room.draw(scene, rng).record(operate(relay, 10, rng), RATE, rng)
        onsets_s, kinds, _, _ = find_operations(samples.astype("f4"), RATE)
        found, true = np.nonzero(np.abs(onsets_s[:, None] - true_s - 0.04) < 0.08)
        tally += len(found), len(onsets_s) - len(found), np.sum(kinds[found] == 1 - 2 * (true % 2))
    return tally / 900


def simulator(folder):
    columns = []
    for scene in SCENES:
        manifest = simulated(folder, scene)
        leaky, held = (
            relay_sound.evaluate(manifest, split=s, jobs=1)["default"] for s in ("paper", "group")
        )
        summary = held.summary()
        rates = [summary[f"{key}_rate"] for key in ("missed_fault", "false_alarm", "abstention")]
        columns.append(map(percent, (leaky.accuracy, held.accuracy, *rates, *clicks_found(scene))))
    titles = [
        "Clicks right under `--split paper`, which leaks",
        "Recordings right on unseen relays",
        "There: missed faults",
        "There: false alarms",
        "There: `unknown`",
        "Of 900 clicks: found",
        "Of 900 clicks: extra ones",
        "Of 900 clicks: pick-up or release named rightly",
    ]
    rows = list(zip(titles, *columns, strict=True))
    print_table(["%", "Depot", "Field"], rows, name="relay-sound-simulated")


def fifty(folder):
    manifest = simulated(folder, "depot")
    header, *lines = manifest.read_text("utf-8").splitlines()
    normal = manifest.with_name("normal.csv")
    normal.write_text("\n".join([header, *(line for line in lines if ",normal," in line)]), "utf-8")
    sources = manifest, normal, manifest.with_name("normal")
    models = [relay_sound.train(data, jobs=1) for data in sources]
    rng, verdicts = np.random.default_rng(2), defaultdict(lambda: ([], [], []))
    for label, name in [*STATES, *[STATES[0]] * 2]:
        for _ in range(8):
            relay = Relay.draw(name, rng)
            sounds = operate(relay, 50, rng)
            sounds[[10, 25, 40]] = operate(relay.with_fault(label, 1), 3, rng)
            samples, times_s = Room.draw("depot", rng).record(sounds, RATE, rng)
            takes = {"Three faulty among 50": samples}
            if label == "normal":
                takes = {"10 healthy": samples[: int(times_s[10] * RATE)], "50 healthy": samples}
            for clicks, take in takes.items():
                key = clicks, name if name == "JWXC-1700" else "The other two"
                for model, own in zip(models, verdicts[key], strict=True):
                    recording = Recording(take, RATE, simulated=True)
                    own.append(relay_sound.diagnose(recording, model=model)[0].verdict)
    rows = [[*key, *map(counted, verdicts[key])] for key in sorted(verdicts)]
    header = ["Clicks", "Type", "With labels", "Healthy alone", "The same without `unit`"]
    print_table(header, rows, name="relay-sound-fifty")


def against(past, earlier, later):
    """The verdicts on `later` recordings, with the `earlier` ones as the reference."""
    for i, take in enumerate(earlier):
        write_sound(past / f"{i}.wav", take)
    return [found.verdict for found in relay_sound.diagnose(later, reference=past, jobs=1)]


def simulated_past(folder, scenes):
    """24 relays in `scenes`: the references', then two more. `None` is the last room again."""
    rng, verdicts = np.random.default_rng(3), []
    for number, (label, name) in enumerate(list(FAULTS.items()) * 4):
        relay, takes, room = Relay.draw(name, rng), [], None
        states = [*[relay] * (len(scenes) - 1), relay.with_fault(label, rng.uniform(0.7, 1.3))]
        for scene, state in zip(scenes, states, strict=True):
            room = Room.draw(scene, rng) if scene else room
            samples, _ = room.record(operate(state, 10, rng), RATE, rng)
            takes.append(Recording(samples, RATE, simulated=True))
        verdicts.append(against(folder / str(number), takes[:-2], takes[-2:]))
    return [counted(own) for own in zip(*verdicts, strict=True)]


def flange_past(folder):
    """Each spot on each tight flange: half its taps against the rest, and against looser ones."""
    taps, same, loose = data_folder() / "sound" / "flange_taps", [], []
    for spot in sorted({path.name[:4] for path in taps.glob("50ftlb/*.flac")}):
        tight = sorted(taps.glob(f"50ftlb/{spot}_*"))
        looser = [p for p in sorted(taps.glob(f"*/{spot}_*")) if p not in tight]
        found = against(folder / spot, map(read_sound, tight[::2]), [*tight[1::2], *looser])
        same += found[: len(tight) // 2]
        loose += found[len(tight) // 2 :]
    return counted(same), counted(loose)


def reference(folder):
    plans = {
        "Depot": ["depot"] * 5,
        "Depot, with one reference": ["depot"] * 3,
        "Field, in one room with one phone": ["field", *[None] * 4],
        "Field, in another room with another phone each time": ["field"] * 5,
        "References in the depot, then in the field": ["depot"] * 3 + ["field"] * 2,
    }
    rows = [
        [title, *simulated_past(folder / f"past-{i}", scenes)]
        for i, (title, scenes) in enumerate(plans.items())
    ]
    rows.append(["`flange_taps` (real): a tight flange, then a looser one", *flange_past(folder)])
    print_table(["Recordings", "Unchanged", "Faulty"], rows, name="relay-sound-reference")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for section in (sets, healthy, simulator, fifty, reference):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section(Path(scratch))
