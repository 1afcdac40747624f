"""TOML files as people type them: settings, sections, layouts and folders to watch."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from lineside.errors import InputError
from lineside.io.files import MAX_DEPTH, check_file, read_text, reading, too_deep
from lineside.io.manifests import locate
from lineside.io.tables import normalise
from lineside.io.values import readings
from lineside.message import Message

MAX_TOML_BYTES = 2**20

_SETTING = re.compile(r"""([^\s#=＝"'\[][^#=＝"']*+|"[^"]*+"\s*+)[=＝]\s*(.+)""")
_QUOTED = re.compile(r"""(?:["“”]([^"“”]*)["“”]|[‘’]([^‘’]*)[‘’])\s*(?:#.*)?""")
_ESCAPED = re.compile(r"(?:[^\\]|\\\\|\\u[0-9a-fA-F]{4})*")
_DEEP_KEY = re.compile(rf"(?:\.[^=#,.\n]++){{{MAX_DEPTH}}}")


def read_toml(path: Path, reason: str = "bad_option") -> dict[str, Any]:
    """Read a file in any common encoding, with its keys spelt as `normalise` spells them.

    Raises
    ------
    InputError
        With `reason`, if it is not TOML even with its values in quotes.
    """
    with reading(path):
        if path.stat().st_size:
            check_file(path, max_bytes=MAX_TOML_BYTES)
        text = read_text(path)
        if _DEEP_KEY.search(text):
            raise too_deep()
        try:
            return _spelt(tomllib.loads("\n".join(map(_mended, text.split("\n")))), reason)
        except RecursionError:
            raise too_deep() from None
        except tomllib.TOMLDecodeError as error:
            message = Message(
                "This is not valid TOML: {cause}. Write each line as name = value, and start a "
                "title or a remark with #.",
                cause=str(error),
            )
            raise InputError(reason, message) from None


@cache
def fields_of_type(declared: type[BaseModel], *types: type) -> frozenset[str]:
    """The names of the fields that hold one of `types`, or maybe None."""
    return frozenset(
        name
        for name, field in declared.model_fields.items()
        if {field.annotation, *get_args(field.annotation)}.intersection(types)
    )


def typed(values: Mapping[str, Any], declared: type[BaseModel], folder: Path) -> dict[str, Any]:
    """`values` with their paths found from `folder`, and their decimal commas read.

    A number that could be two, such as ``1,800``, stays text, which `declared` then refuses.
    """
    found = dict(values)
    for name in values.keys() & fields_of_type(declared, Path):
        found[name] = locate(folder, str(values[name]))
    for name in values.keys() & fields_of_type(declared, float, int):
        if "," in str(values[name]) and len(number := readings(str(values[name]))) == 1:
            found[name] = number.popitem()[1]
    return found


def _mended(line: str) -> str:
    """One line, with quotes round a key or a value that TOML would not take as it is typed."""
    line = line.strip()
    if not (setting := _SETTING.fullmatch(line)):
        return line
    key, value = setting[1].strip(), re.sub(r""";\s*(?:#[^"']*)?$""", "", setting[2])
    if not re.fullmatch(r'[\w.-]+|".*', key, re.ASCII):
        key = _quoted(key)
    if quoted := _QUOTED.fullmatch(value):
        text = quoted[1] or quoted[2] or ""
        # To TOML, "data\new" has a line break in it.
        value = f'"{text}"' if quoted[1] and _ESCAPED.fullmatch(text) else _quoted(text)
    elif re.match(r"\[[\d\s,+-]*;[\d\s,;+-]*\]", value):
        value = value.replace(",", ".").replace(";", ",")
    elif not value.startswith(("[", "{", '"', "'", "#")):
        value = re.split(r"\s#", value)[0].strip()
        try:
            tomllib.loads(f"key = {value}")
        except tomllib.TOMLDecodeError:
            value = _quoted(value)
    return f"{key} = {value}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _spelt(value: Any, reason: str, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, list):
        return [_spelt(item, reason, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        if (name := normalise(key)) in table:
            raise InputError(reason, Message("'{key}' is given twice. Remove one.", key=key))
        table[name] = _spelt(item, reason, depth + 1)
    return table
