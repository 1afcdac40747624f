"""The assets by name. None is imported until it is asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from lineside.errors import UsageError

if TYPE_CHECKING:
    from lineside.asset import Asset


class Listing(NamedTuple):
    """Where an asset is declared, and its line in the help."""

    declaration: str
    summary: str


ASSETS = {
    "bearing": Listing("lineside.bearing.asset:ASSET", "Wheelset bearings, by sound or vibration."),
    "relay-sound": Listing("lineside.relay_sound.asset:ASSET", "Signal relays, by their click."),
    "relay-life": Listing("lineside.relay_life.asset:ASSET", "Relays' remaining operations."),
    "track-circuit": Listing(
        "lineside.track_circuit.asset:ASSET", "ZPW-2000A track circuits, by their voltages."
    ),
    "power-equipment": Listing(
        "lineside.power_equipment.asset:ASSET", "Transformers and lines, by photo and sound."
    ),
}


def load_asset(name: str) -> "Asset":
    """Import the declaration of the asset called `name`."""
    if name not in ASSETS:
        raise UsageError(f"The asset must be one of {', '.join(ASSETS)}, not {name!r}.")
    return resolve_name(ASSETS[name].declaration)
