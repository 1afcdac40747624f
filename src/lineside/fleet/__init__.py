"""One history for all assets, and the work list that follows from it."""

from lineside.extras import require_extra

require_extra("fleet", "A history", "sqlalchemy", "alembic")

from lineside.fleet.history import History  # noqa: E402
from lineside.fleet.rules import ACTIONS, Rules  # noqa: E402
from lineside.fleet.views import Stored, Unit, WorkList  # noqa: E402

__all__ = ["ACTIONS", "History", "Rules", "Stored", "Unit", "WorkList"]
