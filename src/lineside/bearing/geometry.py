"""A rolling bearing's dimensions, and the rates at which its defects strike."""

import math
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """A bearing whose inner race turns with the shaft and whose outer race stands still.

    Parameters
    ----------
    rollers
        Rolling elements in one row.
    roller_diameter, pitch_diameter
        In any one unit of length: only their ratio counts.
    contact_angle_deg
        0 for a radial bearing.

    Raises
    ------
    ValueError
        If no such bearing can be built.
    """

    rollers: int
    roller_diameter: float
    pitch_diameter: float
    contact_angle_deg: float = 0.0

    def __post_init__(self) -> None:
        if not 3 <= self.rollers <= 200:
            raise ValueError(f"a bearing has 3 to 200 rollers in a row, not {self.rollers}")
        if not 0 < self.roller_diameter < self.pitch_diameter < math.inf:
            raise ValueError(
                f"the roller diameter ({self.roller_diameter:g}) must be above zero and below the "
                f"pitch diameter ({self.pitch_diameter:g}); the order is N,d,D"
            )
        if not 0 <= self.contact_angle_deg <= 90:
            raise ValueError(f"a contact angle is 0 to 90 degrees, not {self.contact_angle_deg:g}")
        filled = self.roller_diameter / self.pitch_diameter / math.sin(math.pi / self.rollers)
        # Catalogue figures are rounded, so a full complement may seem slightly overfull.
        if not 0.15 <= filled <= 1.02:
            raise ValueError(
                f"{self.rollers} rollers of {self.roller_diameter:g} would fill {filled:.0%} of a "
                f"pitch circle of {self.pitch_diameter:g}; count the rollers of one row, and give "
                "both diameters in the same unit"
            )

    @classmethod
    def parse(cls, text: str) -> "Geometry":
        """Read ``N,d,D[,angle]``. Between semicolons, a comma is a decimal comma."""
        fields = re.split(r"[,，\s]+", text.strip())
        if ";" in text:
            fields = text.replace(",", ".").split(";")
        try:
            rollers, *sizes = map(float, fields)
        except ValueError:
            rollers, sizes = math.nan, []
        if len(sizes) not in (2, 3) or not rollers.is_integer():
            raise ValueError(
                "give rollers, roller diameter, pitch diameter and optionally the contact angle, "
                "as in 9,7.94,39.04 or 21,23,180.5,9"
            )
        return cls(int(rollers), *sizes)

    def __str__(self) -> str:
        sizes = self.roller_diameter, self.pitch_diameter, self.contact_angle_deg
        return ",".join(f"{value:g}" for value in (self.rollers, *sizes))

    @property
    def orders(self) -> dict[str, float]:
        """Blows per turn of the shaft for a defect in each part.

        These are BPFO, BPFI, twice BSF (a roller's defect meets both races) and FTF.
        """
        ratio = self.roller_diameter / self.pitch_diameter
        lag = ratio * math.cos(math.radians(self.contact_angle_deg))
        return {
            "outer": self.rollers * (1 - lag) / 2,
            "inner": self.rollers * (1 + lag) / 2,
            "roller": (1 - lag**2) / ratio,
            "cage": (1 - lag) / 2,
        }


def wheel_rpm(speed_kmh: float, wheel_diameter_m: float) -> float:
    """Turns a minute of a wheel that rolls without slipping."""
    return speed_kmh / 3.6 / (math.pi * wheel_diameter_m) * 60
