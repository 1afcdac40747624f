"""ZPW-2000A track circuits, by their voltages."""

from lineside.track_circuit.asset import ASSET
from lineside.workflow.verbs import Verbs

__all__ = ["diagnose", "evaluate", "reproduce", "simulate", "train"]

_verbs = Verbs(ASSET)
diagnose = _verbs.diagnose
simulate = _verbs.simulate
train = _verbs.train
evaluate = _verbs.evaluate
reproduce = _verbs.reproduce
