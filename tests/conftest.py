import json
import logging
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings
from scipy import signal

from lineside.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep the checkpoints of trainings out of the user's cache."""
    os.environ["LINESIDE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def command(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert "Traceback" not in captured.err
        return Ran(stop.value.code, captured.out, captured.err)

    yield run
    logging.getLogger("lineside").handlers.clear()


@pytest.fixture(scope="session")
def impacts():
    """Blows at a steady rate through a filter, in white noise: not the product's simulator."""

    def make(rate_hz, *, swell_hz=0, seconds=2, sample_rate=24000, snr_db=0, slip=0.01, seed=0):
        rng = np.random.default_rng(seed)
        n = int(seconds * sample_rate)
        times = np.cumsum(1 + slip * rng.standard_normal(int(seconds * rate_hz * 1.1))) / rate_hz
        times = times[times * sample_rate < n]
        blows = np.zeros(n)
        blows[(times * sample_rate).astype(int)] = 1 + 0.8 * np.cos(2 * np.pi * swell_hz * times)
        ringing = signal.lfilter(*signal.iirpeak(rng.uniform(2500, 5000), 8, sample_rate), blows)
        samples = ringing / ringing.std() * 10 ** (snr_db / 20) + rng.standard_normal(n)
        return 0.5 * samples / np.abs(samples).max()

    return make
