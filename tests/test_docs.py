"""The manual's examples run, and it names everything that is public.

Each page's `lineside` commands and Python blocks run in order, in an empty folder. After a comment
line that starts with ``# Needs`` (files of one's own, a server) or ``# Takes`` (minutes), the rest
of a block is only checked.
"""

import re
import shlex
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest
from typer.main import get_command

import lineside
from lineside.cli import build_app
from lineside.registry import ASSETS

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
MANUAL = "\n".join(PAGES.values())

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """Each block's language, the part that runs, and all of it."""
    for language, code in re.findall(r"^```(sh|bat|python)\n(.*?)^```", PAGES[page], re.S | re.M):
        yield language, re.split(r"^# (?:Needs|Takes) ", code, flags=re.M)[0], code


def calls(script):
    """The arguments of each `lineside` command, with those in [brackets]."""
    for line in re.findall(r"^(?:\w+=\S+ )*lineside (.*)", script.replace("\\\n", ""), re.M):
        yield shlex.split(re.sub(r"\[(--.*?)\]", r"\1", line), comments=True)


def commands():
    """The words of every command, such as ``("bearing", "train")``, with its flags."""

    def walk(words, command):
        yield (
            words,
            {
                flag
                for parameter in command.params
                for flag in parameter.opts + parameter.secondary_opts
            },
        )
        for name, inner in getattr(command, "commands", {}).items():
            yield from walk((*words, name), inner)

    return dict(found for asset in ASSETS for found in walk((), get_command(build_app(asset))))


@every_page
def test_examples_run(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take most of the time
    names = {}
    for language, runnable, _ in examples(page):
        if language == "python":
            exec(compile(runnable, page.name, "exec"), names)
        for arguments in calls(runnable) if language == "sh" else ():
            assert not {"serve", "watch", "--scheduler"} & set(arguments), "Mark it `# Needs`."
            ran = command(*arguments)
            assert ran.status == 0, f"{shlex.join(arguments)}\n{ran.err}"


@every_page
def test_examples_use_real_commands_and_flags(page, command):
    for language, _, code in examples(page):
        if language == "python":
            compile(code, page.name, "exec")
        for arguments in calls(code):
            words = list(takewhile(lambda word: not word.startswith("-"), arguments))
            ran = command(*words, "--help", *arguments[len(words) :])  # it parses, then stops
            assert ran.status == 0, f"{shlex.join(arguments)}\n{ran.err}"


def test_every_command_is_documented_and_every_documented_flag_exists():
    real = commands()
    for *group, name in filter(None, real):
        start = "".join(f"({word}|ASSET) " if word in ASSETS else f"{word} " for word in group)
        # Commands may be listed, as in `lineside ASSET train`, `evaluate`.
        assert re.search(rf"lineside {start}(.*`)?{name}\b", MANUAL), (*group, name)
    named = set(re.findall(r"`(--[a-z][\w-]*)", MANUAL))
    assert named - set().union(*real.values()) <= {"--help"}


def test_every_public_name_is_documented():
    page = PAGES[ROOT / "docs/api.md"]
    packages = [asset.replace("-", "_") for asset in ASSETS]
    for name in set(dir(lineside)) - {*packages, "__version__"}:
        assert getattr(lineside, name).__doc__
        assert re.search(rf"`{name}\b", page), name
    for package in packages:
        module = import_module(f"lineside.{package}")
        # What every asset has may be listed once, as ASSET.name.
        lines = "\n".join(re.findall(rf".*`(?:{package}|ASSET)\..*", page))
        for name in module.__all__:
            assert getattr(module, name).__doc__
            assert re.search(rf"[`.]{name}\b", lines), f"{package}.{name}"


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_nothing_is_installed_from_an_index_by_the_name_lineside():
    assert not re.search(r"pip install ['\"]?lineside(\[[\w,]+\])?['\"]?(?!\S| @)", MANUAL)


def test_every_cited_benchmark_exists_and_make_accuracy_runs_those_not_of_speed():
    makefile = (ROOT / "Makefile").read_text("utf-8")
    patterns = [*re.findall(r"benchmarks/\S+\.py", makefile), "benchmarks/*speed.py"]
    cited = {ROOT / name for name in re.findall(r"python (benchmarks/\w+\.py)", MANUAL)}
    assert cited - {path for pattern in patterns for path in ROOT.glob(pattern)} == set()
