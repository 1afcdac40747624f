"""The flags that several verbs share, and those derived from an `Options` declaration."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer

from lineside.message import Language, speaking

if TYPE_CHECKING:
    from lineside.options import Options

Command = TypeVar("Command", bound=Callable[..., None])

Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT", help="Files, folders or manifests.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Csv = Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Also write a sheet.")]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained page.")
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use at most N cores.")]
Force = Annotated[bool, typer.Option("--force", help="Write over existing files.")]
Model = Annotated[
    Path | None, typer.Option("--model", metavar="MODEL", help="A model file that `train` wrote.")
]
Settings = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Options to use where no flag is given.")
]
NamePattern = Annotated[
    str | None,
    typer.Option(metavar="PATTERN", help="Read values from file names, as in '{unit}_{time}'."),
]


def with_options(declared: "type[Options]") -> Callable[[Command], Command]:
    """Give a command a flag for each declared option, in place of its ``**options``.

    Values arrive as text, or None when not given: the declaration alone validates them.
    """
    from lineside.options import flag

    def extend(command: Command) -> Command:
        parameters = inspect.signature(command).parameters.values()
        own = [p for p in parameters if p.kind is not p.VAR_KEYWORD]
        derived = []
        for name in declared.in_order():
            field = declared.model_fields[name]
            shown = field.default not in (None, ()) and not field.is_required()
            help_text = f"{field.description} [default: {field.default}]" if shown else None
            option = typer.Option(
                flag(name), help=help_text or field.description, metavar=_metavar(field.annotation)
            )
            kind: Any = bool | None if field.annotation is bool else str | None
            if get_origin(field.annotation) is tuple:  # The flag may be repeated.
                kind = list[str] | None
            derived.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind, option],
                )
            )
        required = [p for p in own if p.default is p.empty]
        optional = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.default is not p.empty]
        vars(command)["__signature__"] = inspect.Signature([*required, *derived, *optional])
        command.__annotations__ |= {p.name: p.annotation for p in derived}
        return command

    return extend


def with_language(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flag ``--language``, in which its messages then turn into text."""

    @wraps(command)
    def run(language: Language, **arguments: Any) -> None:
        with speaking(language):
            command(**arguments)

    option = typer.Option(envvar="LINESIDE_LANGUAGE", help="The language of findings and reports.")
    kind = Annotated[Language, option]
    added = inspect.Parameter(
        "language", inspect.Parameter.KEYWORD_ONLY, default="en", annotation=kind
    )
    parameters = inspect.signature(command).parameters.values()
    vars(run)["__signature__"] = inspect.Signature([*parameters, added])
    run.__annotations__ = command.__annotations__ | {"language": kind}
    return run


def _metavar(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    names = {float: "NUMBER", int: "N", Path: "FILE", bool: ""}
    return next((names[t] for t in (annotation, *get_args(annotation)) if t in names), "TEXT")
