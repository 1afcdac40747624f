"""`python -m peers NAME MANIFEST LEARNT`: one peer's diagnosis from a cold start."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

from peers import read_rows

name, manifest, learnt = sys.argv[1:]
peer = import_module(f"peers.{name}")
print(peer.diagnose(read_rows(manifest), pickle.loads(Path(learnt).read_bytes())))
