"""What a finding costs to make and to keep, for each asset's demo data, on one core."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import print_machine, print_table

from lineside.fleet import History
from lineside.registry import ASSETS, load_asset
from lineside.workflow.demo import demo_model
from lineside.workflow.verbs import Verbs

LARGER = {
    ("bearing", "train"): {"axles": 100},
    ("track-circuit", "history"): {"hours": 24},
    ("track-circuit", "readings"): {"readings": 100},
}
# The demo input that stands for each, and how many of it there are in a day.
A_DAY = {
    "300 trackside sites, each passed by 100 trains of 100 axles": ("bearing, train", 30_000),
    "100,000 track sections, one export each": ("track-circuit, history", 100_000),
    "20,000 relay recordings": ("relay-sound, relays", 20_000),
    "10,000 life tables of 10 relays": ("relay-life, relays", 10_000),
    "10,000 sounds of power equipment": ("power-equipment, substation", 10_000),
}


def costs(name: str, scene: str, folder: Path) -> list[object]:
    """A row of the table."""
    asset = load_asset(name)
    options = {**asset.demo[scene], **LARGER.get((name, scene), {})}
    data = Verbs(asset).simulate(folder / "data", **options)
    model = demo_model(asset, scene, folder, jobs=1)
    alone, times = [], []
    for attempt in range(2):
        start = time.process_time()
        Verbs(asset).diagnose(data, model=model, jobs=1)
        alone.append(time.process_time() - start)
        with History(folder / f"{attempt}.db") as history:
            start = time.process_time()
            stored = history.diagnose(name, data, model=model, jobs=1)
            times.append(time.process_time() - start)
            with history.database.reading() as connection:
                ask = "SELECT coalesce(sum(length(data)), 0) FROM blobs"
                bulk = connection.exec_driver_sql(ask).scalar_one()
                ask = "SELECT sum(length(record)) FROM findings"
                record = connection.exec_driver_sql(ask).scalar_one()
    n_inputs, n = len({one.checksum for one in stored}), len(stored)
    return [
        f"{name}, {scene}",
        f"{n / n_inputs:.0f}",
        f"{1000 * min(alone) / n_inputs:.0f}",
        f"{1000 * min(times) / n_inputs:.0f}",
        f"{record / n / 1000:.1f}",
        f"{bulk / n / 1000:.0f}",
    ]


def main() -> None:
    print_machine()
    rows = []
    for name in ASSETS:
        for scene in load_asset(name).demo:
            with TemporaryDirectory() as scratch:
                rows.append(costs(name, scene, Path(scratch)))
    header = ["Demo input", "Findings", "CPU ms", "With a history"]
    header += ["Record, kB a finding", "Plots and sound, kB a finding"]
    print_table(header, rows, name="fleet-costs")
    cost = {row[0]: [float(cell) for cell in row[1:]] for row in rows}
    days = []
    for what, (kind, count) in A_DAY.items():
        findings, _, cpu_ms, *sizes_kb = cost[kind]
        gigabytes = (f"{count * findings * size / 1e6:.2f}" for size in sizes_kb)
        days.append([what, f"{count * cpu_ms / 3.6e6:.2f}", *gigabytes])
    header = ["Each day", "CPU hours", "Records, GB", "Plots and sound, GB"]
    print_table(header, days, name="fleet-national")


if __name__ == "__main__":
    main()
