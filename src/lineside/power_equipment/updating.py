"""What a method provides so that `update` can teach it, and check that it has not forgotten."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, ClassVar, Self

import numpy as np

from lineside.asset import Example, Learner


class Updatable(Learner):
    """A method that keeps a bounded sample of what it was trained on, as features.

    `fit` ends by calling `keep`, and `state` and `restore` extend those given here.

    Attributes
    ----------
    most_kept
        The size of the sample.
    starts_afresh
        Whether `revised` fits anew, and so knows only the examples that it is given.
    kept
        The sample. Its groups are digests, so that a model file names no unit.
    """

    most_kept: ClassVar[int] = 200
    starts_afresh: ClassVar[bool] = False
    kept: Sequence[Example] = ()

    def revised(self, confirmed: Sequence[Example], rehearsed: Sequence[Example]) -> Self:
        """A copy that has learnt `confirmed` while going over `rehearsed`, a part of `kept`.

        This method itself is left as it was. `confirmed` may bring new labels, and `healthy` has
        been set already. The caller sees to the copy's `kept`.
        """
        raise NotImplementedError

    def to_arrays(self, prepared: Any) -> dict[str, Any]:
        """A prepared case as arrays and JSON values, for the model file."""
        raise NotImplementedError

    def from_arrays(self, arrays: Mapping[str, Any]) -> Any:
        """The prepared case that `to_arrays` was given, fit for `assess` and `revised`."""
        raise NotImplementedError

    def keep(self, examples: Sequence[Example]) -> None:
        """Keep a sample of `examples` in which labels take turns, and so do each label's units."""
        by_label: dict[str | None, dict[str, list[Example]]] = defaultdict(dict)
        for index in np.random.default_rng(self.seed).permutation(len(examples)):
            example = examples[index]
            by_label[example.label].setdefault(example.group, []).append(example)
        turns = _in_turn([_in_turn(list(units.values())) for units in by_label.values()])
        self.kept = [
            example._replace(group=unit_digest(example.group), input=index)
            for index, example in enumerate(turns[: self.most_kept])
        ]

    def state(self) -> dict[str, Any]:
        return {
            "kept": {
                str(index): {"label": label, "group": group, "case": self.to_arrays(prepared)}
                for index, (prepared, label, group, _) in enumerate(self.kept)
            }
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        kept = (state["kept"][str(index)] for index in range(len(state["kept"])))
        self.kept = [
            Example(self.from_arrays(one["case"]), one["label"], one["group"], index)
            for index, one in enumerate(kept)
        ]


def unit_digest(group: str) -> str:
    """What stands for a unit in a model file. A digest stands for itself."""
    if group.startswith("unit:"):
        return group
    return "unit:" + hashlib.sha256(group.encode(errors="replace")).hexdigest()[:12]


def _in_turn(queues: Sequence[Sequence[Example]]) -> list[Example]:
    return [one for one in chain.from_iterable(zip_longest(*queues)) if one is not None]
