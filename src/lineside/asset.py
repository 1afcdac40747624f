"""What an asset declares, so that the verbs can be written once for all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from lineside.errors import UsageError
from lineside.message import Message
from lineside.options import CaseOptions, SimulateOptions

if TYPE_CHECKING:
    from lineside.finding import Assessment
    from lineside.recording import Recording


@dataclass(frozen=True, kw_only=True)
class Case:
    """What gets one finding: a recording, an axle, a reading, a unit's history.

    The workflow makes one for each input, with the path or `Recording` as its `data`. The asset's
    `cases` function turns that into the cases inside it, whose `data` its methods understand.
    """

    source: str
    data: "Path | Recording | Any"
    options: Any
    item: int | str | None = None
    unit: str | None = None
    site: str | None = None
    time: datetime | None = None
    label: str | None = None
    group: str | None = None
    simulated: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[Message, ...] = ()


class Method(Protocol):
    """A way of judging cases. `name` and `version` identify it in findings and model files."""

    name: ClassVar[str]
    version: ClassVar[int]

    def prepare(self, case: Case) -> Any:
        """Reduce a case to what `assess` needs, using nothing learnt. May raise `InputError`."""

    def assess(self, prepared: Sequence[Any]) -> "list[Assessment]":
        """Judge the prepared cases of one input, which may be weighed against each other."""


@dataclass(frozen=True, kw_only=True)
class Asset:
    """A kind of equipment. Code is named by ``module:name``, so that declaring it loads nothing.

    Attributes
    ----------
    options, simulate_options
        The options of `diagnose` and of `simulate`.
    cases
        ``(Case) -> Iterable[Case]``: the cases inside one input. May raise `InputError`.
    simulator
        ``(folder, options) -> rows``: writes labelled files and returns their manifest's rows.
    methods
        The `Method` class for each name that users can ask for, ``default`` among them.
    demo
        Simulator options for a small set that ``default`` diagnoses in seconds.
    """

    name: str
    options: type[CaseOptions]
    simulate_options: type[SimulateOptions]
    cases: str
    simulator: str
    methods: Mapping[str, str]
    demo: Mapping[str, Any]

    def method(self, name: str) -> type[Method]:
        """Import the method that users call `name`."""
        if name not in self.methods:
            raise UsageError(f"--method must be one of {', '.join(self.methods)}, not {name!r}.")
        return resolve_name(self.methods[name])
