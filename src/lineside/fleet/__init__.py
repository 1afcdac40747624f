"""One history for all assets, and the work list that follows from it."""

from importlib.util import find_spec

from lineside.errors import UsageError

if not find_spec("sqlalchemy"):
    raise UsageError("A history needs more libraries: pip install 'lineside[fleet]'")

from lineside.fleet.history import History
from lineside.fleet.rules import ACTIONS, Rules
from lineside.fleet.views import Stored, Unit, WorkList

__all__ = ["ACTIONS", "History", "Rules", "Stored", "Unit", "WorkList"]
