"""Wheelset bearings, by sound or vibration."""

from lineside.bearing.asset import ASSET
from lineside.bearing.geometry import Geometry
from lineside.workflow.verbs import Verbs

__all__ = ["Geometry", "diagnose", "evaluate", "reproduce", "simulate", "train"]

_verbs = Verbs(ASSET)
diagnose = _verbs.diagnose
simulate = _verbs.simulate
train = _verbs.train
evaluate = _verbs.evaluate
reproduce = _verbs.reproduce
