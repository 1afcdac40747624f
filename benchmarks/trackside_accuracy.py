"""What the default method finds in simulated trains.

The seeds are not those on which the method was developed.
"""

import numpy as np
from harness import print_table
from trackside_passes import COMPACT, SITES, diagnose, share, simulate

AXLES = 200
RACES = ("outer", "inner")
CLEAR_OR_DOUBTED = ("healthy", "unknown")


def run(layout, faults, trains, seed, speed_kmh=100):
    """Each axle's label, or else its verdict, and its severity, of shape (trains, AXLES)."""
    findings = [
        diagnose(layout, *simulate(layout, AXLES, faults, speed_kmh, rng))
        for rng in np.random.default_rng([2028, *seed]).spawn(trains)
    ]
    labels = np.array(
        [[finding.label or finding.verdict for finding in train] for train in findings]
    )
    return labels, np.array([[finding.severity for finding in train] for train in findings])


def spaced(step, level_db, parts=RACES, first=2):
    axles = range(first, AXLES - 2, step)
    return {axle: (parts[index % len(parts)], level_db) for index, axle in enumerate(axles)}


def named(labels, faults):
    return (labels[:, list(faults)] == [part for part, _ in faults.values()]).ravel()


def ranked(severities, faults, all_faults):
    healthy = np.delete(severities, list(all_faults), axis=1)
    return (severities[:, list(faults)] > np.quantile(healthy, 0.99)).ravel()


def levels():
    rows = []
    for parts, level_db, trains in [
        (RACES, -10, 5),
        (RACES, -15, 12),
        (RACES, -20, 3),
        (("roller",), -5, 2),
        (("roller",), -10, 2),
        (("wheel_flat",), -5, 2),
        (("wheel_flat",), -10, 2),
        (("cage",), -10, 2),
        (("cage",), -15, 2),
    ]:
        faults = spaced(10 if "cage" in parts else 5, level_db, parts)
        labels, severities = run(COMPACT, faults, trains, (1, -level_db, len(parts[0])))
        doubted = (labels[:, list(faults)] == "unknown").ravel()
        scores = named(labels, faults), doubted, ranked(severities, faults, faults)
        rows.append([" and ".join(parts), level_db, *map(share, scores)])
    header = ["Defect", "dB", "Named rightly", "`unknown`", "Above 99% of healthy axles"]
    print_table(header, rows, name="trackside-levels")


def healthy():
    labels, _ = run(COMPACT, {}, 60, (2,))
    alarms, doubts = ~np.isin(labels, CLEAR_OR_DOUBTED), labels == "unknown"
    row = [share(alarms.any(axis=1)), *(f"{one.sum()}/{one.size}" for one in (alarms, doubts))]
    header = ["Healthy trains with any `fault`", "Axles `fault`", "Axles `unknown`"]
    print_table(header, [row], name="trackside-healthy")


def neighbours():
    rows = []
    for index, (name, layout) in enumerate(SITES.items()):
        for level_db in (0, 10, 20):
            faults = spaced(9, level_db)
            labels, _ = run(layout, faults, 2, (3, index, level_db))
            beside = labels[:, np.add.outer(list(faults), (-2, -1, 1, 2))].reshape(-1, 4)
            blamed = ~np.isin(beside, CLEAR_OR_DOUBTED).all(axis=1)
            doubted = (beside == "unknown").any(axis=1)
            pairs = faults | spaced(9, level_db - 5, ("outer", "inner", "inner", "outer"), first=3)
            paired, _ = run(layout, pairs, 2, (4, index, level_db))
            both = named(paired, pairs).reshape(2, 2, -1).all(axis=1).ravel()
            cleared = (paired[:, list(pairs)] == "healthy").reshape(2, 2, -1).any(axis=1).ravel()
            scores = named(labels, faults), blamed, doubted, both, cleared
            rows.append([name, level_db, *map(share, scores)])
    header = ["Site", "dB", "Named rightly", "A neighbour blamed", "A neighbour `unknown`"]
    header += ["Both of a pair named", "One of a pair `no_fault`"]
    print_table(header, rows, name="trackside-neighbours")


def speeds():
    rows = []
    loud, faint = spaced(8, -10), spaced(8, -15, first=6)
    for index, (name, layout) in enumerate(SITES.items()):
        cells = []
        for speed_kmh in (40, 70, 100, 130, 160):
            labels, severities = run(layout, loud | faint, 3, (5, index, speed_kmh), speed_kmh)
            above = ranked(severities, faint, loud | faint)
            cells.append(f"{named(labels, loud).mean():.0%} / {above.mean():.0%}")
        rows.append([name, *cells])
    print_table(["Site", "40 km/h", "70", "100", "130", "160"], rows, name="trackside-speeds")


if __name__ == "__main__":
    for table in (levels, healthy, neighbours, speeds):
        table()
