"""Text for people, kept as a template with parameters so that it can be stored and translated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias, get_args

Language: TypeAlias = Literal["en", "zh"]

_language: ContextVar[Language] = ContextVar("language", default="en")


@dataclass(frozen=True, init=False)
class Message:
    """An English `str.format` template and its parameters.

    The template is always a literal. Users' text goes in as a parameter, never into the template.
    A parameter called ``label`` is translated too, if it is one of the built-in states.

    Examples
    --------
    >>> str(Message("Only {seconds:.1f} s long.", seconds=0.31))
    'Only 0.3 s long.'
    """

    template: str
    params: dict[str, object]

    def __init__(self, template: str, /, **params: object) -> None:
        object.__setattr__(self, "template", template)
        object.__setattr__(self, "params", params)

    def __str__(self) -> str:
        params = self.params
        if isinstance(label := params.get("label"), str):
            params = params | {"label": translate(label, "label")}
        return translate(self.template).format(**params)


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Inside, and in this thread or task alone, messages turn into text in `language`."""
    if language not in get_args(Language):
        raise ValueError(f"The language must be en or zh, not {language!r}.")
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> Language:
    """The language that messages now turn into."""
    return _language.get()


def translate(text: str, context: str | None = None) -> str:
    """`text` in the current language, or unchanged if the catalogue lacks it."""
    language = _language.get()
    return text if language == "en" else catalogue(language).get((context, text), text)


@cache
def catalogue(language: Language) -> dict[tuple[str | None, str], str]:
    """The translations in ``locale/LANGUAGE/*.po``, by their context and English text."""
    from babel.messages.pofile import read_po

    translations: dict[tuple[str | None, str], str] = {}
    for path in sorted((Path(__file__).parent / "locale" / language).glob("*.po")):
        with path.open("rb") as file:
            entries = [entry for entry in read_po(file) if entry.id and entry.string]
        translations |= {(entry.context, str(entry.id)): str(entry.string) for entry in entries}
    return translations
