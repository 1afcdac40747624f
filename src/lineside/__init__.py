"""Railway condition monitoring: from recordings to a verdict, its evidence and what to do next."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from lineside.registry import ASSETS

if TYPE_CHECKING:
    from lineside import bearing as bearing
    from lineside import power_equipment as power_equipment
    from lineside import relay_life as relay_life
    from lineside import relay_sound as relay_sound
    from lineside import track_circuit as track_circuit
    from lineside.errors import InputError as InputError
    from lineside.errors import LinesideError as LinesideError
    from lineside.errors import UsageError as UsageError
    from lineside.finding import Finding as Finding
    from lineside.fleet import History as History
    from lineside.io.recordings import read_recording as read_recording
    from lineside.message import speaking as speaking
    from lineside.recording import Recording as Recording
    from lineside.report.evaluation import write_evaluation as write_evaluation
    from lineside.report.findings import write_report as write_report
    from lineside.workflow.evaluation import Evaluation as Evaluation
    from lineside.workflow.model import Model as Model
    from lineside.workflow.model import load_model as load_model

__version__ = "0.4.0"

# Public names load on first use, so that the command line starts quickly.
_HOMES = {
    "Evaluation": "workflow.evaluation",
    "Finding": "finding",
    "History": "fleet",
    "InputError": "errors",
    "LinesideError": "errors",
    "Model": "workflow.model",
    "Recording": "recording",
    "UsageError": "errors",
    "load_model": "workflow.model",
    "read_recording": "io.recordings",
    "speaking": "message",
    "write_evaluation": "report.evaluation",
    "write_report": "report.findings",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return resolve_name(f"lineside.{_HOMES[name]}:{name}")
    if name.replace("_", "-") in ASSETS:
        return import_module(f"lineside.{name}")
    raise AttributeError(f"module 'lineside' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *(name.replace("-", "_") for name in ASSETS), "__version__"]
