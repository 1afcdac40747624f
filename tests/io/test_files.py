import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lineside.io.files import reading


def test_threads_read_at_once_and_leave_the_warning_filters_as_they_were():
    both_inside, first_gone = threading.Barrier(2, timeout=30), threading.Event()

    def first():
        with reading(Path("a")):
            both_inside.wait()
        first_gone.set()

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(first)
        with reading(Path("b")):
            both_inside.wait()
            assert first_gone.wait(30)
            warnings.warn("from a library", stacklevel=1)
        done.result()
    with pytest.raises(UserWarning):
        warnings.warn("from the user", stacklevel=1)
