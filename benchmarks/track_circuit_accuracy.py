"""How well the default method diagnoses simulated sections that it has never seen.

Every section has its own design, and parts within 2% of it. The model is also wrong about all of
them: their rails have 5% more impedance than it believes, and their cable 43 ohms a kilometre.
"""

from collections import Counter, defaultdict

import numpy as np
from harness import print_table

from lineside.errors import InputError
from lineside.io.columns import Times
from lineside.track_circuit.channels import MONITORED, NAMES, SIX
from lineside.track_circuit.claims import qualified
from lineside.track_circuit.curve_verdict import judge_curve
from lineside.track_circuit.curves import Curve
from lineside.track_circuit.episodes import episodes_of
from lineside.track_circuit.fsk import CARRIERS_HZ, CODES, decode, modulate
from lineside.track_circuit.installed import Installed, random_section
from lineside.track_circuit.judge import judge
from lineside.track_circuit.logs import Log
from lineside.track_circuit.parts import scaled
from lineside.track_circuit.reference import atlas_for, vetted
from lineside.track_circuit.section import NOMINAL_CARRIERS_HZ
from lineside.track_circuit.simulator import history
from lineside.track_circuit.states import BROKEN_RAIL, LABELS, POOR_SHUNT

WRONG = {"rail_r": 1.05, "rail_l": 1.05, "cable_r": 43 / 47, "network_r": 43 / 47}
VISIBLE = [label for label in LABELS if label not in ("F1", "F5", "F20")]
CHANNEL_SETS = {"M1 to M6": SIX, "Centralised monitoring": MONITORED, "M1 and M6": ("M1", "M6")}
SEED, NOISE = 2027, 0.01


def sections(n, small_capacitors=False):
    for number in range(n):
        rng = np.random.default_rng([SEED, number])
        section = random_section(rng, NOMINAL_CARRIERS_HZ[number % 4])
        if small_capacitors:
            count = round(section.main_m / (60 if section.carrier_hz < 2100 else 80))
            section = section.model_copy(update={"capacitor_uf": 25, "capacitors": count})
        yield Installed(section, scaled(Installed.build(section, 0.02, rng).parts, WRONG)), rng


def log_of(values, channels, timed=False):
    n = len(values)
    clock = np.datetime64("2027-01-04", "us") + np.arange(n) * np.timedelta64(1, "s")
    times = Times(clock, np.full(n, "NaT", "timedelta64[us]")) if timed else None
    measured = np.where([name in channels for name in NAMES], values, np.nan)
    return Log(None, measured, np.arange(1, n + 1), np.full(n, np.nan), times)


def fitted(installed, channels, rng):
    healthy = installed.read(installed.under(installed.draw("F1", 30, rng)), NOISE, rng)
    return vetted(installed.section, log_of(healthy, channels), accept=False)[0]


def judged(section, reference, values, episode=None):
    atlas = atlas_for(section, reference)
    return qualified(judge(atlas, values, episode), values, section, reference, atlas.belief.level)


def judged_episodes(section, reference, log):
    for episode in episodes_of(log, atlas_for(section, reference))[0]:
        yield episode, judged(section, reference, episode.values[None], episode)[0]


def measured(found, name):
    return next((item.value for item in found.evidence if item.name == name), None)


def trials(installed, reference, channels, label, n, pooled, rng):
    """The assessment of `n` conditions, each with the number of its nearest capacitor."""
    section, condition = installed.section, installed.draw(label, n, rng)
    exact = installed.read(installed.under(condition), 0, rng)
    noisy = exact[:, None] * rng.normal(1, NOISE, (n, pooled, len(NAMES)))
    if pooled > 1:
        each = (judged_episodes(section, reference, log_of(one, channels, True)) for one in noisy)
        found = [max((one for _, one in own), key=lambda one: one.severity) for own in each]
    else:
        found = judged(section, reference, log_of(noisy[:, 0], channels).values)
    return zip(found, map(section.capacitor_at, 1e3 * condition.at_km), strict=True)


def states(n_sections):
    rows, recalls = [], defaultdict(list)
    for name, channels in [*CHANNEL_SETS.items(), ("M1 to M6, no reference", SIX)]:
        seen = defaultdict(list)
        for installed, rng in sections(n_sections):
            bare = "no reference" in name
            reference = None if bare else fitted(installed, channels, rng)
            for pooled, n in [(1, 10)] if bare else [(1, 10), (30, 4)]:
                for label in *LABELS, BROKEN_RAIL:
                    count = n * (8 if label == "F1" else 1)
                    for found, capacitor in trials(
                        installed, reference, channels, label, count, pooled, rng
                    ):
                        place = [one.label for one in found.candidates].index(label)
                        right = measured(found, "capacitor") == capacitor
                        seen[pooled, label].append((place, found.verdict == "no_fault", right))
        for pooled in sorted({pooled for pooled, _ in seen}):
            by = {label: np.array(seen[pooled, label]) for label in (*LABELS, BROKEN_RAIL)}
            places, missed, _ = np.concatenate([by[label] for label in VISIBLE]).T
            named = by["F13"][by["F13"][:, 0] == 0]
            shares = [
                1 - by["F1"][:, 1].mean(),
                np.mean(places == 0),
                np.mean(places < 3),
                missed.mean(),
            ]
            capacitor = f"{named[:, 2].mean():.1%}" if len(named) else "never first"
            broken = f"{by[BROKEN_RAIL][:, 1].mean():.1%}"
            rows.append([name, pooled, *(f"{share:.1%}" for share in shares), capacitor, broken])
            for label in [*LABELS, BROKEN_RAIL] if name == "M1 to M6" else ():
                recalls[pooled].append(f"{np.mean(by[label][:, 0] == 0):.0%}")
    header = ["Channels", "Readings", "False alarms", "Right first", "In the first three"]
    header += ["Called `no_fault`", "Right capacitor", "Broken rail missed"]
    print_table(header, rows, name="track-states")
    rows = [[n, *row] for n, row in recalls.items()]
    print_table(["Readings", *LABELS, "Broken rail"], rows, name="track-recall")


def references(n_sections):
    """How often a reference that is in one state throughout is refused, doubted or qualified."""
    rows = []
    for name, channels in list(CHANNEL_SETS.items())[:2]:
        caught, named = Counter(), Counter()
        for installed, rng in sections(n_sections):
            for label in LABELS:
                one = installed.draw(label, 1, rng)
                if label not in ("F11", "F12"):
                    one = one._replace(ballast=installed.draw("F1", 30, rng).ballast)
                exact = installed.read(installed.under(one), 0, rng)
                log = log_of(exact * rng.normal(1, NOISE, (30, len(NAMES))), channels)
                try:
                    _, suspect, possible = vetted(installed.section, log, accept=False)[0]
                except InputError:
                    suspect = label
                caught[label] += bool(suspect)
                named[label] += not suspect and label in possible
        for outcome, counts in ("Refused or doubted", caught), ("Named as not ruled out", named):
            rows.append([name, outcome, *(f"{counts[one] / n_sections:.0%}" for one in LABELS)])
    print_table(["Channels", "Outcome", *LABELS], rows, name="track-references")


def histories(n_sections):
    """Six hours of one-second readings, with a shower, 24 trains, and a fault from halfway."""
    rows, time_s = [], np.arange(6 * 3600.0)
    for name, channels in CHANNEL_SETS.items():
        seen = defaultdict(list)
        for number, (installed, rng) in enumerate(sections(n_sections)):
            reference = fitted(installed, channels, rng)
            for label in VISIBLE[number % len(VISIBLE)], (BROKEN_RAIL, POOR_SHUNT)[number % 2]:
                values, faulty = history(installed, label, time_s, NOISE, rng)
                alarm, named = np.zeros(len(time_s), bool), np.zeros(len(time_s), bool)
                log = log_of(values, channels, timed=True)
                episodes = list(judged_episodes(installed.section, reference, log))
                for episode, found in episodes:
                    own = slice(episode.readings[0], episode.readings[-1] + 1)
                    alarm[own], named[own] = found.verdict != "no_fault", found.label == label
                seen["false"].append(alarm[: len(time_s) // 2 - 60].any())
                kind = label if label in (BROKEN_RAIL, POOR_SHUNT) else "fault"
                seen[kind].append(alarm[faulty].mean() > 0.5)
                seen[f"{kind} named"].append(named[faulty].mean() > 0.5)
                if kind != POOR_SHUNT:
                    seen["episodes"].append(len(episodes))
        keys = [
            "false",
            *(k + end for k in ("fault", BROKEN_RAIL, POOR_SHUNT) for end in ("", " named")),
        ]
        counts = [f"{sum(seen[key])}/{len(seen[key])}" for key in keys]
        rows.append([name, *counts, f"{np.mean(seen['episodes']):.1f}"])
    header = ["Alarm while healthy", "Fault found", "named", "Broken rail found", "named"]
    header = ["Channels", *header, "Poor shunt found", "named", "Episodes"]
    print_table(header, rows, name="track-histories")


def curves(n_sections):
    """100 points with 5% noise, driven from either end."""
    rows = []
    for name, small in ("40 to 55 µF", False), ("25 µF", True):
        seen = defaultdict(list)
        for installed, rng in sections(n_sections, small):
            section = installed.section
            position = np.linspace(0, section.main_m, 100)
            for take, kind in enumerate(
                ["failed"] * 8 + ["healthy"] * 2 + ["open"] * 6 + ["healthy"] * 4
            ):
                condition = installed.draw("F1" if kind == "healthy" else "F13", 1, rng)
                condition = condition._replace(size=1.0) if kind == "open" else condition
                current = installed.shunt_current(condition, position) * rng.normal(1, 0.05, 100)
                try:
                    found = judge_curve(Curve(position, current[:: (-1) ** take]), section)
                except InputError:
                    seen[kind].append(kind == "healthy")
                    continue
                truth = section.capacitor_at(1e3 * condition.at_km[0])
                right = found.label == "F13" and measured(found, "capacitor") == truth
                seen[kind].append(found.verdict != "no_fault" if kind == "healthy" else right)
        shares = (seen[kind] for kind in ("failed", "open", "healthy"))
        rows.append([name, *(f"{np.mean(own):.1%} of {len(own)}" for own in shares)])
    header = ["Capacitors", "Right one, 50 to 100% lost", "Right one, open", "False alarms"]
    print_table(header, rows, name="track-curves")


def signals(repeats):
    """All 8 carriers with all 18 codes: one second at 8 kHz, in white noise."""
    rng, rows = np.random.default_rng(SEED), []
    for snr_db in 0, -10, -15:
        right, errors = [], []
        for carrier in CARRIERS_HZ * repeats:
            for low in CODES:
                wave = modulate(carrier, low, 8000, 8000, rng.random(), rng.uniform(0, 7))
                signal = decode(wave + 10 ** (-snr_db / 20) * rng.standard_normal(8000), 8000)
                right.append(signal[1:] == (carrier, low))
                errors.append(signal.rms - 1)
        rows.append(
            [snr_db, f"{sum(right)}/{len(right)}", f"{np.sqrt(np.mean(np.square(errors))):.1%}"]
        )
    header = ["Signal over noise, dB", "Carrier and code right", "Error of the RMS"]
    print_table(header, rows, name="track-signals")


if __name__ == "__main__":
    states(48)
    references(24)
    histories(34)
    curves(48)
    signals(5)
