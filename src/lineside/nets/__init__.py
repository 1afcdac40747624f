"""Neural networks: the one training loop, pretrained backbones, and a trained network's state.

Importing the names below does not import torch. Building a `Network` does.
"""

from lineside.nets.network import Network, Placed
from lineside.nets.schedule import History, Schedule

__all__ = ["History", "Network", "Placed", "Schedule"]
