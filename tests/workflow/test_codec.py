import zlib
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime

import numpy as np
from hypothesis import given
from hypothesis.extra import numpy as arrays

from lineside import evidence as e
from lineside.finding import Candidate, Finding
from lineside.message import Message
from lineside.workflow import codec
from lineside.workflow.table import Table

WORDS = Message(
    "{n:.1f} by {day:%d %B}: {why}", n=np.float32(2), day=date(2027, 1, 4), why=Message("轴承")
)
LINE = e.Series(np.arange(5.0), np.ones(5), WORDS, points=True)
FINDING = Finding(
    asset="a",
    source="s",
    method="m",
    item=np.int64(7),
    time=datetime(2027, 1, 4, tzinfo=UTC),
    columns={"message": "a column may have a tag's name"},
    verdict="fault",
    reason="r",
    summary=WORDS,
    advice=WORDS,
    warnings=(WORDS,),
    candidates=(Candidate("worn", np.float32(0.5)),),
    evidence=(
        e.Measurement("m", WORDS, float("nan"), "Hz"),
        e.Curves("c", WORDS, WORDS, WORDS, (LINE,), (e.Mark(WORDS, (1.0, 2.0), "bad", True),)),
        e.Image("i", WORDS, np.arange(24, dtype=np.uint8).reshape(2, 4, 3)),
        e.Schematic("s", WORDS, (e.Part("box", 0, 1, 2, 3, "C4", "bad"),)),
        e.Sound("h", WORDS, np.array([1.0, -0.5, 0.0]), 8000),
        Table("t", WORDS, (WORDS,), (("a", 1, None),)),
    ),
)


def opened(value):
    if is_dataclass(value):
        return type(value), {f.name: opened(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, dict):
        return {name: opened(item) for name, item in value.items()}
    return [opened(item) for item in value] if isinstance(value, tuple) else value


def test_every_kind_of_evidence_comes_back():
    assert {type(item) for item in FINDING.evidence} == set(e.Evidence.__subclasses__())
    again = codec.joined(*codec.split(FINDING))
    np.testing.assert_equal(opened(again), opened(FINDING))
    assert again.to_dict() == FINDING.to_dict()


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_side=0)
    )
)
def test_any_array_comes_back(array):
    np.testing.assert_array_equal(codec.unpack(codec.pack(array.T)), array.T)


def test_what_the_first_release_stored_is_still_read():
    text = (
        b'{"curves":{"name":"c","title":{"message":["{n} Hz",{"n":5}]},"x_label":null,'
        b'"y_label":null,"series":[{"series":{"x":{"array":["<i2",[2],0,4]},"y":[0,1]}}]}}'
    )
    curves = codec.unpack(zlib.compress(text + b"\n\x01\x02\x00\x01"))
    assert (str(curves.title), curves.series[0].x.tolist()) == ("5 Hz", [1, 258])
