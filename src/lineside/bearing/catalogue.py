"""Bearings by name. Makers differ inside the same outer size, so each entry names its source."""

import re
from typing import NamedTuple

from lineside.bearing.geometry import Geometry


class Listed(NamedTuple):
    """A geometry in millimetres, and who published it."""

    geometry: Geometry
    source: str


CATALOGUE = {
    "6004": Listed(Geometry(9, 6.35, 31.0), "FSTF sound data set, doi:10.17632/n9y9c7xrz3.1"),
    "6203": Listed(Geometry(8, 6.746, 28.499), "CWRU Bearing Data Center, SKF fan end"),
    "6205": Listed(Geometry(9, 7.94, 39.04), "CWRU Bearing Data Center, SKF drive end"),
    "UER204": Listed(Geometry(8, 7.92, 34.55), "XJTU-SY bearing data set, LDK"),
    "ZA-2115": Listed(Geometry(16, 8.407, 71.501, 15.17), "IMS bearing data set, Rexnord"),
}


def look_up(name: str) -> Geometry:
    """The geometry of a listed bearing. Case, a maker's name and a seal suffix do not matter."""
    bare = re.sub(r"^(SKF|LDK|REXNORD)|(2RS|2Z|ZZ).*$", "", re.sub(r"[\s_-]", "", name.upper()))
    for listed, entry in CATALOGUE.items():
        if listed.replace("-", "") == bare:
            return entry.geometry
    raise ValueError(f"the catalogue has {', '.join(CATALOGUE)}; for any other give --geometry")
