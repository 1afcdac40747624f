import gc
import weakref

import numpy as np
import pytest

import lineside
from lineside.asset import Case, Learner
from lineside.errors import InputError
from lineside.message import Message
from lineside.nets.devices import CORES
from lineside.registry import load_asset
from lineside.workflow.diagnose import prepare


def test_a_refusal_keeps_no_recording_in_memory(monkeypatch):
    seen = []

    class Refusing(Learner):
        def prepare(self, case):
            samples = np.zeros(1000)
            seen.append(weakref.ref(samples))
            raise InputError("silent", Message("It is silent."))

    monkeypatch.setattr("lineside.workflow.diagnose.resolve_name", lambda _: lambda one: [one])
    gc.disable()
    try:
        case = Case(source="a", data=None, options=None)
        [(_, error)] = prepare(load_asset("bearing"), Refusing(), case)
        assert (error.reason, seen[0]()) == ("silent", None)
    finally:
        gc.enable()


@pytest.mark.parametrize(("jobs", "count", "cores"), [(None, 1, None), (2, 1, 2), (2, 3, 1)])
def test_jobs_limits_the_cores_of_a_network(monkeypatch, jobs, count, cores):
    seen = []

    def note(self, case):
        seen.append(CORES.get())
        raise InputError("silent", Message("It is silent."))

    monkeypatch.setattr(load_asset("bearing").method("default"), "prepare", note)
    recordings = [lineside.Recording(np.zeros(1000), 8000)] * count
    lineside.bearing.diagnose(recordings, rpm=1800, bearing="6205", jobs=jobs)
    assert seen == [cores] * count
