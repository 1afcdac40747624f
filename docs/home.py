"""A MkDocs hook that makes pages of the README and the changelog, which lie outside docs/."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    for source, page in ("README.md", "index.md"), ("CHANGELOG.md", "CHANGELOG.md"):
        text = re.sub(r'(\]\(|src=")docs/', r"\1", (ROOT / source).read_text("utf-8"))
        files.append(File.generated(config, page, content=text))
    return files
