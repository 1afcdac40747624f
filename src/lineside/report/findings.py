"""The page of findings that an engineer forwards: worst first, with plots and plain advice."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path

from markupsafe import Markup

from lineside.evidence import Evidence, Schematic, Sound
from lineside.finding import Finding
from lineside.report import MOST_LISTED, MOST_WITH_PLOTS, MOST_WITH_SOUND
from lineside.report.draw import Plot, draw, player
from lineside.report.page import write_page

# With the text of the findings listed, this keeps a page under 25 MB.
_MOST_MEDIA_BYTES = 15_000_000


@dataclass
class _Card:
    finding: Finding
    media: list[tuple[Evidence, Markup]] = field(default_factory=list)


def write_report(findings: Iterable[Finding], path: str | PathLike[str]) -> None:
    """Write findings to one HTML page that needs nothing else to be opened."""
    ranked = sorted(findings, key=lambda finding: finding.rank)
    cards = [_Card(finding) for finding in ranked[:MOST_LISTED]]
    # A drawing that several findings of one source share, such as their train, is shown once.
    sharers = Counter(
        (f.source, item.parts)
        for f in ranked[:MOST_WITH_SOUND]
        for item in f.evidence
        if isinstance(item, Schematic)
    )
    overviews: dict[object, tuple[str, Evidence, Markup]] = {}
    room = _MOST_MEDIA_BYTES
    for place, card in enumerate(cards[:MOST_WITH_SOUND]):
        source = card.finding.source
        for item in card.finding.evidence:
            if room < 0:
                break
            if isinstance(item, Schematic) and sharers[key := (source, item.parts)] > 1:
                if key not in overviews and len(overviews) < MOST_WITH_PLOTS // 4:
                    overviews[key] = (source, item, draw(item))
                    room -= len(overviews[key][2])
            elif isinstance(item, Sound) and item.samples.size:
                card.media.append((item, player(item)))
            elif isinstance(item, Plot) and place < MOST_WITH_PLOTS:
                card.media.append((item, draw(item)))
        room -= sum(len(markup) for _, markup in card.media)
    write_page(
        "findings.html",
        Path(path),
        cards=cards,
        overviews=list(overviews.values()),
        total=len(ranked),
        counts=Counter(finding.verdict for finding in ranked),
        simulated=sum(finding.simulated for finding in ranked),
        assets=sorted({finding.asset for finding in ranked}),
        written=datetime.now().astimezone(),
        most_with_plots=MOST_WITH_PLOTS,
    )
