"""The page of measured waveforms."""

from collections.abc import Iterable
from pathlib import Path

from lineside.report.evaluation import _drawn
from lineside.report.page import write_page
from lineside.workflow.reproduction import Exhibit


def write_features(exhibits: Iterable[Exhibit], path: Path, *, simulated: bool) -> None:
    """Write the exhibits to one self-contained HTML page."""
    sections = [(exhibit, _drawn(exhibit.evidence)) for exhibit in exhibits]
    write_page("features.html", path, sections=sections, simulated=simulated)
