"""Relays' remaining life, from a table of each unit's history."""

from typing import TYPE_CHECKING, Any

from lineside.relay_life.asset import ASSET
from lineside.relay_life.waveforms.verb import features
from lineside.workflow.verbs import Verbs

if TYPE_CHECKING:
    from lineside.relay_life.lives import FleetLife
    from lineside.workflow.gather import Inputs

__all__ = ["diagnose", "evaluate", "features", "reproduce", "simulate", "train", "weibull"]

_verbs = Verbs(ASSET)
diagnose = _verbs.diagnose
simulate = _verbs.simulate
train = _verbs.train
evaluate = _verbs.evaluate
reproduce = _verbs.reproduce


def weibull(tables: "Inputs", **options: Any) -> "FleetLife":
    """Fit a Weibull distribution to a fleet's lives, counting the units that still work.

    Parameters
    ----------
    tables
        Tables of histories, or with a ``life`` and a ``failed`` for each unit.
    **options
        The flags of the ``weibull`` command, with underscores, such as ``all_failed=True``.
    """
    from lineside.relay_life.lives import fleet_life

    return fleet_life(tables, options)
