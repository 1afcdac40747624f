import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import soundfile
import uvicorn

from lineside.bearing.catalogue import look_up
from lineside.web.app import create_app


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(tmp_path):
    """Start a server of the test's own, and give a client of it."""
    with ExitStack() as stack:
        yield lambda *guard, **options: stack.enter_context(
            serving(create_app(tmp_path / "fleet.db", *guard, jobs=1, **options))
        )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A client of a server that a module's tests share."""
    with serving(create_app(tmp_path_factory.mktemp("web") / "fleet.db", jobs=2)) as client:
        yield client


@pytest.fixture(scope="session")
def recording(impacts, tmp_path_factory):
    """Write the sound of a 6205 at 1800 r/min whose outer race is struck, or is not."""
    folder = tmp_path_factory.mktemp("recordings")

    def write(name, *, faulty=True, seed=0, seconds=2):
        rate_hz = 30 * look_up("6205").orders["outer"]
        samples = impacts(rate_hz, snr_db=5 if faulty else -60, seed=seed, seconds=seconds)
        soundfile.write(folder / name, samples, 24000)
        return folder / name

    return write
