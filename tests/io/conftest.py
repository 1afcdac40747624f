import numpy as np
import pytest
from formats import RATE, WRITERS


@pytest.fixture(scope="session")
def tones():
    """Half a second of two tones at 8 kHz."""
    return 0.4 * np.sin(2 * np.pi * np.outer([310, 570], np.arange(4000) / RATE))


@pytest.fixture(scope="session", params=WRITERS)
def saved(request, tmp_path_factory, tones):
    """The tones in each format, written by another library or from the format's specification."""
    path = tmp_path_factory.mktemp("formats") / request.param
    WRITERS[request.param](path, tones)
    return path
