"""One table or settings file, saved in each of the ways that people save them.

A way is a choice on each of a few axes. Every choice is tried alone, then in seeded combinations.
"""

import csv
import io
import json
import random
from datetime import datetime
from pathlib import PurePosixPath

import xlsxwriter


class Word(str):
    """A cell whose letter case means nothing, unlike a unit's name."""


def chinese(time):
    return f"{time.year}年{time.month}月{time.day}日 {time.hour}时{time.minute}分{time.second}秒"


DATES = {
    "clean": "{:%Y-%m-%d %H:%M:%S}".format,
    "ISO": datetime.isoformat,
    "slashes": lambda t: f"{t.year}/{t.month}/{t.day} {t.hour}:{t:%M:%S}",
    "dots": "{:%d.%m.%Y %H:%M:%S}".format,
    "day first": "{:%d/%m/%Y %H:%M:%S}".format,
    "month first": lambda t: f"{t.month}/{t.day}/{t.year} {t:%I:%M:%S %p}",
    "month's name": "{:%d-%b-%Y %H:%M:%S}".format,
    "compact": "{:%Y%m%d%H%M%S}".format,
    "Chinese": chinese,
}
PATHS = {
    "clean": str,
    "backslashes": lambda path: str(path).replace("/", "\\"),
    "dot first": lambda path: f".\\{path}",
    "capitals": lambda path: str(path).upper(),
}
NAMES = {
    "clean": str,
    "capitals": str.upper,
    "words": lambda name: name.replace("_", " ").title(),
    "hyphens": lambda name: name.replace("_", "-"),
}
ENCODINGS = ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"]
ENDS = ["\n", "\r\n", "\r"]
# The separator and the decimal mark; for a workbook, whether its numbers and times are text.
FORMS = [",.", ";,", ";.", "\t.", "\t,", ",,", "|.", "，.", "xlsx", "xlsx of text"]
TITLES = [[], [["北京 depot, file 3"], []], [["Unit", "7"], ["Time", "08:15"], ["Cycle"], []]]

TABLE_AXES = {
    "form": FORMS,
    "encoding": ENCODINGS,
    "end": ENDS,
    "names": list(NAMES),
    "title": TITLES,
    "space": ["", " ", "\u3000"],
    "gaps": ["none", "blank lines", "empty rows", "empty columns", "no last line end"],
    "quoted": [False, True],
    "reversed": [False, True],
    "exponents": [False, True],
}
TOML_AXES = {
    "encoding": ENCODINGS,
    "end": ENDS,
    "names": list(NAMES),
    "mark": [".", ","],
    "space": [" ", "", "\t", "\u3000"],
    "quotes": ['""', "''", "“”", ""],
    "remarks": [False, True],
    "semicolons": [False, True],
}


def ways(axes, cells, n_combinations):
    """The clean way, each single change that bears on `cells`, and seeded combinations."""
    kinds = set(map(type, cells))
    axes = axes | {
        "date": list(DATES)[: None if datetime in kinds else 1],
        "path": list(PATHS)[: None if PurePosixPath in kinds else 1],
    }
    clean = {axis: choices[0] for axis, choices in axes.items()}
    rng = random.Random(0)
    alone = [clean | {axis: choice} for axis, choices in axes.items() for choice in choices[1:]]
    mixed = [{axis: rng.choice(some) for axis, some in axes.items()} for _ in range(n_combinations)]
    return [clean, *alone, *mixed]


def spelt(cell, way, mark):
    if isinstance(cell, datetime):
        return DATES[way["date"]](cell)
    if isinstance(cell, PurePosixPath):
        return PATHS[way["path"]](cell)
    if isinstance(cell, float):
        return (f"{cell:.9E}" if way.get("exponents") else repr(cell)).replace(".", mark)
    return cell.upper() if isinstance(cell, Word) and way["names"] == "capitals" else str(cell)


def save_table(stem, rows, way):
    """Write `rows`, the first of which is the header, and return the file."""
    rows = [list(map(NAMES[way["names"]], rows[0])), *rows[1:]]
    rows = [row[:: -1 if way["reversed"] else 1] for row in rows]
    form, pad, width = way["form"], way["space"], len(rows[0])
    native = (int, float, datetime) if form == "xlsx" else ()
    mark = "," if form[1] == "," else "."
    rows = [
        [c if isinstance(c, native) else pad + spelt(c, way, mark) + pad for c in row]
        for row in rows
    ]
    if way["gaps"] == "empty columns":
        rows = [["", *row, "", ""] for row in rows]
    if way["gaps"] in ("blank lines", "empty rows"):
        gap = [""] * width * (way["gaps"] == "empty rows")
        rows = [gap, rows[0], gap, rows[1], gap, *rows[2:], gap, gap]
    rows = [*way["title"], *rows]
    if form.startswith("xlsx"):
        options = {"default_date_format": "m/d/yy h:mm", "in_memory": True}
        with xlsxwriter.Workbook(path := stem.with_suffix(".xlsx"), options) as book:
            sheet = book.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        return path
    quoting = csv.QUOTE_ALL if way["quoted"] else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=form[0], quoting=quoting, lineterminator=way["end"]).writerows(rows)
    whole = text.getvalue().rstrip("\r\n" if way["gaps"] == "no last line end" else "")
    (path := stem.with_suffix(".csv")).write_bytes(whole.encode(way["encoding"]))
    return path


def save_toml(stem, rows, way):
    """Write `rows`, each a key with its value or a heading alone, and return the file."""
    pad, (left, right) = way["space"], way["quotes"] or ("", "")
    lines = ["# 北京 depot, file 3", ""] if way["remarks"] else []
    for key, *values in rows:
        if not values:
            lines.append(pad + NAMES[way["names"]](key))
            continue
        if isinstance(value := values[0], list):
            text = json.dumps(value)
            text = text.replace(",", ";").replace(".", ",") if way["mark"] == "," else text
        elif isinstance(value, int | float):
            text = spelt(value, way, way["mark"])
        else:
            text = left + spelt(value, way, ".") + right
        end = ";" * way["semicolons"] + " # checked\n" * way["remarks"]
        lines.append(f"{pad}{NAMES[way['names']](key)}{pad}={pad}{text}{end}")
    whole = "\n".join(lines).replace("\n", way["end"])
    (path := stem.with_suffix(".toml")).write_bytes(whole.encode(way["encoding"]))
    return path
