"""Put the named tables that benchmark scripts have printed in their places in the manual.

A table is named by a comment above it, both in a script's output and on a page.
"""

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path

NAMED = re.compile(r"^<!-- table: (?P<name>[\w-]+) -->\n\n(?:\|.*\n)*", re.MULTILINE)
DOCS = Path(__file__).parents[1] / "docs"


def tables_in(path: Path) -> dict[str, str]:
    """Each named table of a file, with its comment."""
    return {found["name"]: found[0] for found in NAMED.finditer(path.read_text("utf-8"))}


def publish(outputs: Iterable[Path], docs: Path = DOCS) -> list[Path]:
    """Rewrite the pages of `docs`, and return those that changed."""
    printed = {name: table for output in outputs for name, table in tables_in(output).items()}
    pages = sorted(docs.glob("*.md"))
    if homeless := set(printed).difference(*map(tables_in, pages)):
        raise ValueError(f"No page has a place for {', '.join(sorted(homeless))}.")
    changed = []
    for page in pages:
        old = page.read_text("utf-8")
        new = NAMED.sub(lambda found: printed.get(found["name"], found[0]), old)
        if new != old:
            page.write_text(new, "utf-8", newline="\n")
            changed.append(page)
    return changed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", nargs="+", type=Path, help="files of what the scripts printed")
    try:
        for page in publish(parser.parse_args().outputs):
            print(f"Rewrote tables in {page.name}. Check the text around them.")
    except ValueError as error:
        sys.exit(str(error))
