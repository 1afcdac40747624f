import shlex
import sys
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(
    ("missing", "arguments", "wanted"),
    [
        ("uvicorn", ["serve", "--demo"], {"uvicorn", "fastapi", "sqlalchemy"}),
        ("torch", ["relay-sound", "reproduce"], {"torch", "timm"}),
    ],
)
def test_a_missing_extra_gets_a_command_that_names_its_libraries(
    command, monkeypatch, tmp_path, missing, arguments, wanted
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, missing, None)
    ran = command(*arguments)
    libraries = [Requirement(word) for word in shlex.split(ran.err.split("pip install")[1])]
    assert ran.status == 2
    assert wanted <= {library.name for library in libraries}
    # The name lineside would fetch whatever an index happens to hold under it.
    assert "lineside" not in {library.name for library in libraries}
    assert all(version(one.name) in one.specifier for one in libraries if one.name in wanted)
