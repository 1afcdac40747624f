import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("LINESIDE_DATA")
    if not folder:
        pytest.skip("LINESIDE_DATA does not name the folder of public recordings")
    return Path(folder).resolve()


@pytest.fixture
def bells(tmp_path, monkeypatch):
    """Register the toy asset, and give the manifest rows of 24 recordings in `tmp_path`."""
    import toy

    from lineside.registry import ASSETS, Listing

    monkeypatch.setitem(ASSETS, "bell", Listing("toy:ASSET", "Toy bells."))
    return toy.write_bells(tmp_path)


@pytest.fixture
def bell_manifest(bells, tmp_path):
    import toy

    return toy.write_manifest(tmp_path / "bells.csv", bells)
