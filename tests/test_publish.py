"""The manual's tables of figures are those that the benchmark scripts print."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SCRIPT = runpy.run_path(str(BENCHMARKS / "publish.py"))


def table(name, cell):
    return f"<!-- table: {name} -->\n\n| Right |\n| --- |\n| {cell} |\n"


def test_a_printed_table_replaces_its_namesake_and_nothing_else(tmp_path):
    page, output = tmp_path / "page.md", tmp_path / "output.txt"
    page.write_text(f"Above\n\n{table('a', 1)}\nBetween\n\n{table('b', 2)}", "utf-8")
    output.write_text("A remark\n\n" + table("a", r"25 µF \1") + "\n| Unnamed |\n", "utf-8")
    assert SCRIPT["publish"]([output], tmp_path) == [page]
    new = table("a", r"25 µF \1")
    assert page.read_text("utf-8") == f"Above\n\n{new}\nBetween\n\n{table('b', 2)}"
    assert SCRIPT["publish"]([output], tmp_path) == []


def test_a_table_that_no_page_shows_is_refused(tmp_path):
    (output := tmp_path / "output.txt").write_text(table("lost", 1), "utf-8")
    with pytest.raises(ValueError, match="No page has a place for lost"):
        SCRIPT["publish"]([output], tmp_path)


def test_each_named_table_of_the_manual_stands_once_and_has_a_script():
    scripts = "".join(path.read_text("utf-8") for path in BENCHMARKS.rglob("*.py"))
    pages = "".join(path.read_text("utf-8") for path in SCRIPT["DOCS"].glob("*.md"))
    names = Counter(found["name"] for found in SCRIPT["NAMED"].finditer(pages))
    assert len(names) == pages.count("<!-- table:") > 0
    assert [name for name in names if f'"{name}"' not in scripts] == []
