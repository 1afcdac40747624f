"""Damage good files at random, and see that each gives a result or one of lineside's errors.

    python tests/fuzz.py SECONDS [SEED] [TARGET ...]

shares that much CPU time among the targets. The test suite runs a few rounds of each.
"""

import json
import logging
import random
import re
import sys
import time
import zipfile
from collections import Counter
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from formats import WRITERS
from kinds import KINDS
from PIL import Image
from spellings import TABLE_AXES, save_table, save_toml, ways

from lineside import LinesideError, load_model
from lineside.io.photos import read_photo
from lineside.io.recordings import describe
from lineside.learn.model_file import read_model_file, write_model_file
from lineside.registry import ASSETS, load_asset
from lineside.workflow.simulate import simulate

WORDS = [
    *b"""" ' , ; . - = [ ] ( ) # \\ 0 -1 1,234 1e308 1e-308 1e999 nan inf #N/A 99999999999999999999
    0001-01-01 9999-12-31 25:61 true {} [] XFD1048576 \xe8\xbd\xb4""".split(),
    *(b"", b" ", b"\n", b"\0", b"\xff\xff\xff\x7f"),
]
VALUES = [None, True, -1, 0, 2**40, 1e300, "", "os:system", [], [[]], {}, np.zeros(0)]
SMALL = {
    "bearing": {"units": 2, "recordings": 1, "seconds": 2, "sample_rate": 8000},
    "relay-sound": {"units": 2, "recordings": 1, "operations": 2},
    "relay-life": {"units": 5, "every": 20_000},
    "track-circuit": {"sections": 2, "readings": 2, "states": "F1,F3"},
    "power-equipment": {"units": 1, "recordings": 1, "inputs": "sound", "seconds": 1},
}


def damaged(raw, rng):
    """`raw` with a few bytes, words or lines changed, more often near its start."""
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = int(len(raw) * rng.random() ** rng.choice([1, 4]))
        word = re.compile(rb"[\w.:-]+|$").search(raw, at)
        line = re.compile(rb"\n.*|$").search(raw, at)
        raw = rng.choice(
            [
                raw[:at],
                raw[:at] + rng.randbytes(1) + raw[at + 1 :],
                raw[:at] + (new := rng.choice(WORDS)) + raw[at + len(new) :],
                *[raw[: word.start()] + rng.choice(WORDS) + raw[word.end() :]] * 3,
                raw[: line.start()] + line[0] * rng.choice([0, 2, 50]) + raw[line.end() :],
            ]
        )
    return raw


def damage(path, rng):
    """Damage a file; a workbook mostly inside its archive, whose checksums would give it away."""
    if path.suffix != ".xlsx" or rng.random() < 0.2:
        path.write_bytes(damaged(path.read_bytes(), rng))
        return
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, damaged(part, rng) if "/sheet1" in name else part)


def altered(tree, rng):
    """A model's content with one node dropped, or of another type, shape or value."""
    if isinstance(tree, dict) and tree and rng.random() < 0.95:
        key = "state" if "state" in tree and rng.random() < 0.7 else rng.choice(list(tree))
        rest = {name: value for name, value in tree.items() if name != key}
        return rest if rng.random() < 0.05 else tree | {key: altered(tree[key], rng)}
    if isinstance(tree, list) and tree and rng.random() < 0.8:
        index = rng.randrange(len(tree))
        return [*tree[:index], *[altered(tree[index], rng)] * rng.randrange(3), *tree[index + 1 :]]
    if isinstance(tree, np.ndarray) and tree.ndim and rng.random() < 0.8:
        return rng.choice([tree[1:], tree.T, tree[None], tree * 0, np.full(tree.shape, np.nan)])
    return rng.choice(VALUES)


def files(folder, write, read):
    """Rounds that each damage one of the files that `write` leaves in `folder`."""
    write()
    good = {path: path.read_bytes() for path in sorted(folder.iterdir())}

    def once(rng):
        path = rng.choice(list(good))
        damage(path, rng)
        try:
            read(path)
        finally:
            path.write_bytes(good[path])

    return once


def recordings(folder):
    tones = 0.4 * np.sin(np.outer([0.24, 0.45], np.arange(300)))

    def write():
        for name, writer in WRITERS.items():
            writer(folder / name, tones)

    return files(folder, write, lambda path: json.dumps(describe(path), allow_nan=False))


def photos(folder):
    image, exif = Image.radial_gradient("L").resize((40, 30)).convert("RGB"), Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})

    def write():
        for suffix in "jpg", "png", "tif", "bmp", "webp", "avif":
            image.save(folder / f"a.{suffix}", exif=exif)

    return files(folder, write, partial(read_photo, longest=16))


def table(name, folder):
    axes, make = KINDS[name]
    rows, run = make(folder)
    save = save_table if axes is TABLE_AXES else save_toml
    some = ways(axes, [cell for row in rows for cell in row], 12)

    def once(rng):
        path = save(folder / "saved", rows, rng.choice(some))
        damage(path, rng)
        try:
            run(path)
        except LinesideError as error:
            if "internal_error" in str(error):
                raise AssertionError(error) from None
            raise

    return once


def model(name, folder):
    """Content that was altered and then given a right checksum."""
    verbs = import_module(f"lineside.{name.replace('-', '_')}")
    manifest = simulate(load_asset(name), folder, SMALL[name])
    verbs.train(manifest, out=folder / "a.model", jobs=1)
    content = read_model_file(folder / "a.model")
    manifest.write_bytes(b"\n".join(manifest.read_bytes().splitlines()[:2]))

    def once(rng):
        changed = altered(content, rng)
        write_model_file(folder / "a.model", changed if isinstance(changed, dict) else {})
        loaded = load_model(folder / "a.model")
        findings = verbs.diagnose(manifest, model=loaded, jobs=1)
        json.dumps([loaded.to_dict(), *(one.to_dict() for one in findings)], allow_nan=False)

    return once


# A damaged list of folders to watch could name any folder, or wait for ever.
TARGETS = {
    "Recordings": recordings,
    "Photos": photos,
    **{name: partial(table, name) for name in KINDS if name != "Folders to watch"},
    **{f"Model of {name}": partial(model, name) for name in ASSETS},
}


def outcome(once, seed):
    """Run one round. Whatever is not one of lineside's own errors is raised."""
    try:
        once(random.Random(seed))
    except LinesideError:
        return "refused"
    return "read"


def main(seconds, first_seed="0", *names):
    logging.disable()
    n_failed = 0
    for name in names or TARGETS:
        with TemporaryDirectory() as folder:
            once, counts, slowest = TARGETS[name](Path(folder)), Counter(), 0.0
            end = time.process_time() + float(seconds) / len(names or TARGETS)
            while (start := time.process_time()) < end:
                seed = int(first_seed) + counts.total()
                try:
                    counts[outcome(once, seed)] += 1
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # A panic in a Rust library is no Exception.
                    counts["failed"] += 1
                    print(f"  seed {seed}: {error!r:.200}")
                slowest = max(slowest, time.process_time() - start)
        print(f"{name}: {dict(counts)}, slowest {slowest:.2f} s", flush=True)
        n_failed += counts["failed"]
    sys.exit(n_failed > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
