"""One timing: a verb of a subject, on one size of input, through one interface or by a peer."""

import gc
import pickle
import sys
import time
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from harness import serving, timed
from peers import FILE_COLUMNS, read_rows

import lineside
from lineside.relay_life.waveforms.options import FEATURES
from timing.inputs import answers, joined, score, simulated, simulator_options, truth, verbs_of
from timing.subjects import Subject

MANY = 1000
# Quick runs are repeated, each on other data, and their median counts.
TAKES, QUICK_S = 3, 1.0


class Cell(NamedTuple):
    """`way` is api, cli, http or two cores; with a `peer`, api or cli."""

    verb: str
    size: str
    way: str
    peer: str = ""


def cold(*arguments: object) -> dict[str, Any]:
    """The time and the peak memory of a new Python process."""
    command, peak = [sys.executable, *map(str, arguments)], 0
    with TemporaryDirectory() as scratch, Path(scratch, "output").open("w+") as output:
        start, here = time.perf_counter(), Path(__file__).parents[1]
        process = psutil.Popen(command, stdout=output, stderr=output, cwd=here)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise RuntimeError(Path(output.name).read_text()[-2000:])
    return {"seconds": seconds, "peak_mb": peak / 2**20}


def as_flags(options: dict[str, Any]) -> list[object]:
    flags: list[object] = []
    for name, value in options.items():
        if name == "method_settings":
            flags += [f"--set={key}={one}" for key, one in value.items()]
        else:
            flags.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    return flags


def refusable(verb: Any, given: Path, **options: Any) -> Any:
    """An update that its own check refuses has done all its work."""
    try:
        return verb(given, **options)
    except lineside.LinesideError:
        if verb.__name__ != "update":
            raise


class Bench(ExitStack):
    """Times the cells of one subject. Its data and its models lie in `folder`."""

    def __init__(self, subject: Subject, folder: Path) -> None:
        super().__init__()
        self.subject, self.folder = subject, folder
        self.data = partial(simulated, subject, folder)
        self.warm: set[tuple[str, str]] = set()

    def measure(self, cell: Cell) -> dict[str, Any]:
        """The cell's median run. All but a cold start come after a small diagnosis."""
        run = self.by_peer if cell.peer else self.by_http if cell.way == "http" else self.by_us
        repeatable = cell.verb not in ("train", "evaluate", "reproduce", "report", "update")
        kind = "http" if cell.way == "http" else "api"
        if cell.way != "cli" and (kind, cell.peer) not in self.warm:
            self.warm.add((kind, cell.peer))
            run(Cell(self.subject.verbs[0], "small", kind, cell.peer), TAKES)
        gc.collect()  # or one timing pays for walking all that the others have loaded
        runs = [run(cell, 0)]
        quick = runs[0]["seconds"] < QUICK_S or (cell.way, cell.size) == ("http", "small")
        if repeatable and quick:
            runs += [run(cell, take) for take in range(1, TAKES)]
        return runs[0] | {"seconds": median(one["seconds"] for one in runs)}

    def by_us(self, cell: Cell, take: int) -> dict[str, Any]:
        if cell.verb == "report":
            return self.report()
        with TemporaryDirectory() as scratch:
            given, options = self.call(cell, take, Path(scratch))
            if cell.way == "cli":
                where = [f"--out={given}" if cell.verb == "reproduce" else given]
                flags = as_flags(options | ({"json": True} if cell.verb == "diagnose" else {}))
                return cold("-m", "lineside", self.subject.asset, cell.verb, *where, *flags)
            if "model" in options:
                options["model"] = self.model
            if cell.way == "two cores":
                options["jobs"] = 2
            verb = getattr(verbs_of(self.subject), cell.verb)
            seconds, result = timed(lambda: refusable(verb, given, **options))
            times = {"seconds": seconds}
            if cell.verb in ("train", "features", "weibull"):
                times["cases"] = len(truth(given))
        if cell.verb == "diagnose":
            return times | {"cases": len(result), "score": score(answers(result), given)}
        if cell.verb == "features":
            times["score"] = score(result[list(FEATURES)], given)
        return times

    def call(self, cell: Cell, take: int, scratch: Path) -> tuple[Path, dict[str, Any]]:
        """A verb's input and options."""
        subject, (verb, size, *_) = self.subject, cell
        method = {"method": subject.method, "method_settings": subject.settings, "jobs": 1}
        if verb == "simulate":
            return scratch / "data", simulator_options(subject, size) | {"seed": take}
        if verb == "reproduce":
            return scratch / "paper", {}
        if verb == "train":
            rows = read_rows(self.data(size, training=True))
            if subject.method == "paper":  # Without units it is fitted once, as its peer is.
                rows = [{name: row[name] for name in row if name != "unit"} for row in rows]
            return joined(scratch / "training.csv", train=rows), method | {"out": scratch / "model"}
        if verb == "evaluate" and subject.training:
            taught, tested = (
                self.data(size, training=True),
                self.data(size.replace("small", "usual")),
            )
            rows = {"train": read_rows(taught), "test": read_rows(tested)}
            return joined(scratch / "both.csv", **rows), method
        if verb == "evaluate":
            return self.data(size, training=True), {"jobs": 1}
        options: dict[str, Any] = {} if verb in ("weibull", "stream") else {"jobs": 1}
        if subject.training:
            options["model"] = self.model_file
        if verb == "update":
            options["out"] = scratch / "model"
        return self.data(size, take=take), options

    def by_http(self, cell: Cell, take: int) -> dict[str, Any]:
        manifest = self.data(cell.size, take=take)
        named = (row[name] for row in read_rows(manifest) for name in FILE_COLUMNS if name in row)
        files = [
            ("files", (path.relative_to(manifest.parent).as_posix(), path.read_bytes()))
            for path in {manifest, *map(Path, named)}
        ]
        client, url = self.client, f"/api/{self.subject.asset}/diagnose"
        seconds, found = timed(lambda: client.post(url, files=files).raise_for_status().json())
        assert len(found) == len(truth(manifest))
        return {"seconds": seconds}

    def by_peer(self, cell: Cell, take: int) -> dict[str, Any]:
        peer = import_module(f"peers.{cell.peer}")
        if cell.verb == "train":
            rows = read_rows(self.data(cell.size, training=True))
            return {"seconds": timed(lambda: peer.train(rows, **self.subject.settings))[0]}
        manifest, saved = self.data(cell.size, take=take), self.taught(cell.peer)
        if cell.way == "cli":
            return cold("-m", "peers", cell.peer, manifest, saved)
        learnt = pickle.loads(saved.read_bytes())
        seconds, said = timed(lambda: peer.diagnose(read_rows(manifest), learnt))
        return {"seconds": seconds, "score": cell.verb != "weibull" and score(said, manifest)}

    def report(self) -> dict[str, Any]:
        """A page on `MANY` findings: those of the usual input, over and over."""
        manifest, model = self.data("usual"), self.subject.training and self.model
        found = verbs_of(self.subject).diagnose(manifest, model=model, jobs=1)
        page = self.folder / "report.html"
        seconds, _ = timed(lambda: lineside.write_report(islice(cycle(found), MANY), page))
        return {"seconds": seconds, "page_mb": page.stat().st_size / 2**20}

    def taught(self, peer: str) -> Path:
        saved = self.folder / f"{peer}.pickle"
        if not saved.exists():
            learnt = None
            if self.subject.training:
                rows = read_rows(self.data("usual", training=True))
                learnt = import_module(f"peers.{peer}").train(rows, **self.subject.settings)
            saved.write_bytes(pickle.dumps(learnt))
        return saved

    @cached_property
    def model_file(self) -> Path:
        path = self.folder / "model.safetensors"
        if not path.exists():
            given, options = self.call(Cell("train", "usual", "api"), 0, self.folder)
            verbs_of(self.subject).train(given, **options | {"out": path})
        return path

    @cached_property
    def model(self) -> lineside.Model:
        return lineside.load_model(self.model_file)

    @cached_property
    def client(self) -> Any:
        history = Path(self.enter_context(TemporaryDirectory()), "history.db")
        model = ["--model", self.model_file] if self.subject.training else []
        return self.enter_context(serving("--history", history, "--jobs", 1, *model))
