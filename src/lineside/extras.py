"""What to say when an optional part's libraries are not installed."""

from importlib.util import find_spec

from lineside.errors import UsageError


def require_extra(extra: str, needed_by: str, *modules: str) -> None:
    """Raise `UsageError`, with the command that installs `extra`, unless all `modules` are there.

    The command names the libraries themselves, so it works wherever lineside came from.
    """
    if all(map(find_spec, modules)):
        return
    from importlib.metadata import requires

    declared = (line.partition(";") for line in requires("lineside") or ())
    libraries = " ".join(f'"{name}"' for name, _, marker in declared if f"'{extra}'" in marker)
    raise UsageError(
        f"{needed_by} needs the libraries of the extra lineside[{extra}]. "
        f"In lineside's environment, run: python -m pip install {libraries}"
    )
