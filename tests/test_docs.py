import re
from pathlib import Path

import pytest

import lineside

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)[1])
    assert (tmp_path / "report.html").exists()


def test_every_public_name_is_documented():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    names = [name for name in dir(lineside) if name not in ("bearing", "__version__")]
    assert all(getattr(lineside, name).__doc__ and f"`{name}" in page for name in names)
    assert all(f"`bearing.{name}" in page for name in lineside.bearing.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
