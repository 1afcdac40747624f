"""Examples as numpy arrays, and the batches that a network takes."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np

from lineside.recording import Array


class Rows(Protocol):
    """An array, or anything that makes the rows of one on demand, such as sliding windows."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> Any: ...


# One entry for each argument of the network, with the examples along the first axis.
Inputs: TypeAlias = Rows | tuple[Rows, ...]


def several(values: Any) -> tuple[Any, ...]:
    """`values` if it is a tuple, and else a tuple that holds it."""
    return values if isinstance(values, tuple) else (values,)


def count(inputs: Inputs) -> int:
    """The number of examples."""
    return len(several(inputs)[0])


def take(inputs: Inputs, rows: Array) -> tuple[Array, ...]:
    """Some examples of each input. Floats become float32; other types stay."""
    arrays = [np.asarray(one[rows]) for one in several(inputs)]
    return tuple(
        np.ascontiguousarray(a, np.float32 if a.dtype.kind == "f" else None) for a in arrays
    )


def in_order(inputs: Inputs, size: int) -> Iterator[Array]:
    """The rows of successive batches."""
    total = count(inputs)
    return (np.arange(start, min(start + size, total)) for start in range(0, total, size))
