"""Fill templates, with all text escaped and in the reader's language."""

from functools import cache
from pathlib import Path

import jinja2

from lineside import __version__
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT
from lineside.io.output import writing
from lineside.message import Message, current_language, translate
from lineside.report.sheet import life_in_words


def render(template: str, /, *packages: str, **content: object) -> str:
    """Fill a template from the ``templates`` folder of one of `packages`, or of this package."""
    page = _environment(*packages, __package__).get_template(template)
    return page.render(language=current_language(), **content)


def write_page(template: str, path: Path, **content: object) -> None:
    """Write `template` as one self-contained HTML file."""
    page = render(template, **content)
    with writing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def label_in_words(label: str) -> str:
    """A state or an asset as people read it. One of the user's own is not translated."""
    return translate(label, "label").replace("_", " ")


@cache
def _environment(*packages: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        _=Message, version=__version__, severity_inspect=SEVERITY_INSPECT, severity_act=SEVERITY_ACT
    )
    environment.filters.update(words=label_in_words, life=life_in_words, translate=translate)
    return environment
