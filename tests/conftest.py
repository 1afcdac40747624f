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
