import gc
import weakref

import numpy as np

from lineside.asset import Case, Learner
from lineside.errors import InputError
from lineside.message import Message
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
