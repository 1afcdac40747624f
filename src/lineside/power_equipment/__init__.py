"""Transformers, switchgear and lines, by a photo, a sound or both."""

from lineside.power_equipment.asset import ASSET
from lineside.workflow.verbs import Verbs

__all__ = ["diagnose", "evaluate", "reproduce", "simulate", "train"]

_verbs = Verbs(ASSET)
diagnose = _verbs.diagnose
simulate = _verbs.simulate
train = _verbs.train
evaluate = _verbs.evaluate
reproduce = _verbs.reproduce
