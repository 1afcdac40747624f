"""Fill a template into one self-contained HTML file."""

from pathlib import Path

import jinja2

from lineside import __version__
from lineside.io.output import writing


def write_page(template: str, path: Path, **content: object) -> None:
    """Write `template`, from the templates folder, with all text escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lineside.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(version=__version__, **content)
    with writing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
