"""How a verb's options are declared, and how several sources of them combine.

Flags, manifest columns and settings files all derive from these declarations.
"""

import inspect
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError

from lineside.errors import UsageError

# ``pretrained``, ``random`` or a path. Model files and results keep no folder of it.
Weights = Annotated[str, PlainSerializer(lambda weights: PureWindowsPath(weights).name)]


def flag(name: str) -> str:
    """The command-line spelling of an option."""
    return "--" + name.replace("_", "-")


class Options(BaseModel):
    """The options of one verb. A field's description is its help text."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # Each tuple holds options that say the same thing in different ways.
    alternatives: ClassVar[tuple[tuple[str, ...], ...]] = ()

    @classmethod
    def resolve(cls, *layers: Mapping[str, Any]) -> Self:
        """Validate layers of values, of which later ones win. None means not given."""
        values: dict[str, Any] = {}
        for layer in layers:
            given = {name: value for name, value in layer.items() if value is not None}
            for names in cls.alternatives:
                chosen = [name for name in names if name in given]
                if len(chosen) > 1:
                    raise UsageError(f"Give only one of {' and '.join(map(flag, chosen))}.")
                if chosen:
                    values = {name: values[name] for name in values if name not in names}
            values |= given
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UsageError(" ".join(map(cls._explain, error.errors()))) from None

    @classmethod
    def take(cls, values: dict[str, Any]) -> Self:
        """Remove these options from `values`, and validate them."""
        return cls.resolve({name: values.pop(name) for name in cls.model_fields if name in values})

    @classmethod
    def in_order(cls) -> list[str]:
        """The names as people are shown them: this class's own, and then those that it inherits."""
        own = inspect.get_annotations(cls)
        return sorted(cls.model_fields, key=lambda name: name not in own)

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not problem["loc"]:
            return f"{cause}."
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            return f"There is no option {name!r}. The options are {', '.join(cls.model_fields)}."
        if problem["type"] == "missing":
            return f"{flag(name)} is missing."
        return f"{flag(name)} cannot be {problem['input']!r}: {cause}."


class CaseOptions(Options):
    """What describes one input. Each option can also be a manifest column."""

    unit: Annotated[
        str | None,
        Field(description="The physical item that was recorded.", coerce_numbers_to_str=True),
    ] = None
    site: Annotated[
        str | None, Field(description="Where it was recorded.", coerce_numbers_to_str=True)
    ] = None

    def missing(self) -> list[str]:
        """A sentence for each thing that must still be given before a diagnosis can run."""
        return []

    def companions(self) -> tuple[Path, ...]:
        """The other files that are part of the input itself, such as a photo's sound."""
        return ()


class RecordingOptions(CaseOptions):
    """The options of every asset that reads recordings."""

    sample_rate: Annotated[
        float | None, Field(gt=0, description="Samples a second, for files that do not say.")
    ] = None
    channel: Annotated[
        str | None,
        Field(
            description="The signal to use, by name or by number from 1, where a file has several.",
            coerce_numbers_to_str=True,
        ),
    ] = None


class SimulateOptions(Options):
    """The options of every simulator."""

    seed: Annotated[int, Field(ge=0, description="The same seed gives the same data.")] = 0
