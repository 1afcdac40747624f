"""What the default method finds in simulated trains. Name tables to run only those.

The seeds are not those on which the method was developed.
"""

import sys

import numpy as np
from harness import print_table
from trackside_passes import COMPACT, SITES, diagnose, share, simulate

AXLES = 200
RACES = ("outer", "inner")


def run(layout, faults, trains, seed, speed_kmh=100):
    """Each axle's label and severity, as arrays of shape (trains, AXLES)."""
    findings = [
        diagnose(layout, *simulate(layout, AXLES, faults, speed_kmh, rng))
        for rng in np.random.default_rng([2028, *seed]).spawn(trains)
    ]
    labels = np.array([[str(finding.label) for finding in train] for train in findings])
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
    ]:
        faults = spaced(5, level_db, parts)
        labels, severities = run(COMPACT, faults, trains, (1, -level_db, len(parts[0])))
        scores = named(labels, faults), ranked(severities, faults, faults)
        rows.append([" and ".join(parts), level_db, *map(share, scores)])
    print_table(["Defect", "dB", "Named rightly", "Above 99% of healthy axles"], rows)


def healthy():
    labels, _ = run(COMPACT, {}, 60, (2,))
    alarms = labels != "healthy"
    row = [share(alarms.any(axis=1)), f"{alarms.sum()}/{alarms.size}"]
    print_table(["Healthy trains with any alarm", "Axles"], [row])


def neighbours():
    rows = []
    for index, (name, layout) in enumerate(SITES.items()):
        for level_db in (0, 10, 20):
            faults = spaced(9, level_db)
            labels, _ = run(layout, faults, 2, (3, index, level_db))
            blamed = np.any(
                [labels[:, np.add(list(faults), step)] != "healthy" for step in (-2, -1, 1, 2)],
                axis=0,
            )
            pairs = faults | spaced(9, level_db - 5, ("outer", "inner", "inner", "outer"), first=3)
            right = named(run(layout, pairs, 2, (4, index, level_db))[0], pairs)
            both = right.reshape(2, 2, -1).all(axis=1).ravel()
            rows.append(
                [name, level_db, *map(share, (named(labels, faults), blamed.ravel(), both))]
            )
    header = ["Named rightly", "A neighbour blamed", "Both of an adjacent pair named"]
    print_table(["Site", "dB", *header], rows)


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
    print("Named rightly at -10 dB / above 99% of healthy axles at -15 dB; 75 faults each.\n")
    print_table(["Site", "40 km/h", "70", "100", "130", "160"], rows)


if __name__ == "__main__":
    for table in (levels, healthy, neighbours, speeds):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
