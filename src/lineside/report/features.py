"""The page of measured waveforms."""

from collections.abc import Iterable
from pathlib import Path

from lineside.evidence import Curves
from lineside.report.draw import draw
from lineside.report.page import write_page
from lineside.workflow.reproduction import Exhibit


def write_features(exhibits: Iterable[Exhibit], path: Path, *, simulated: bool) -> None:
    """Write the exhibits to one self-contained HTML page."""
    sections = [
        (one, [(item, draw(item) if isinstance(item, Curves) else None) for item in one.evidence])
        for one in exhibits
    ]
    write_page("features.html", path, sections=sections, simulated=simulated)
