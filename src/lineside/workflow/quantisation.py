"""The gate of ``export --quantise``: 8 bits only where they change next to none of the findings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineside.errors import LinesideError, UsageError
from lineside.finding import Finding
from lineside.nets.onnx_file import in_onnx, write_onnx_model
from lineside.registry import load_asset
from lineside.workflow.dataset import Dataset
from lineside.workflow.diagnose import diagnose
from lineside.workflow.gather import Inputs
from lineside.workflow.model import Model, load_model
from lineside.workflow.verbs import File, Verbs

LEAST_AGREEMENT = 0.99
# Of the cases that get `fault` or `no_fault`, and of those that get `fault`.
FEWEST_CASES, FEWEST_FAULTS = 100, 20
# How far remaining life and its interval's ends may move, as a share of the upper end.
LIFE_TOLERANCE = 0.02


def write_if_agreeing(
    model: Model, path: Path, data: Inputs, settings: File | None
) -> dict[str, Any]:
    """What `Model.export` does with `quantise`."""
    asset = load_asset(model.asset)
    gathered = Verbs(asset, [path]).gather(data, {}, None, settings)
    # Copies of an input count once. Those that it learnt lie far from any boundary, and do not.
    firsts = (one for one in Dataset(asset, gathered).samples if not one.position)
    fresh = {s.fingerprint: gathered[s.input] for s in firsts if s.fingerprint not in model.seen}

    def findings(by: Model) -> list[Finding]:
        return list(diagnose(asset, [*fresh.values()], model=by, bulk=False))

    exact = findings(model)
    _require_enough(exact)
    content = in_onnx(model.content(), int8=True)
    with TemporaryDirectory() as folder:
        write_onnx_model(trial := Path(folder, path.name), content)
        check = compared(exact, findings(load_model(trial)))
    if check["n_agreeing"] < LEAST_AGREEMENT * check["n_cases"] or check["n_cleared"]:
        raise LinesideError(
            f"Quantising was refused, and nothing was written: {in_words(check)}. It takes "
            f"{LEAST_AGREEMENT:.0%} and none. Export the model without --quantise."
        )
    write_onnx_model(path, content | {"training": {**model.training, "quantisation": check}})
    return check


def compared(exact: Sequence[Finding], rounded: Sequence[Finding]) -> dict[str, Any]:
    """How the findings of a quantised model differ from those of the original, as JSON values.

    Cases that both leave undecided for the same reason say nothing, and are not counted.
    """
    pairs = [
        (old, new)
        for old, new in zip(exact, rounded, strict=True)
        if _decided(old) or (old.verdict, old.reason) != (new.verdict, new.reason)
    ]
    return {
        "weights": "int8",
        "n_cases": len(pairs),
        "n_faults": sum(old.verdict == "fault" for old, _ in pairs),
        "n_agreeing": sum(_agree(*pair) for pair in pairs),
        "n_cleared": sum(old.verdict != new.verdict == "no_fault" for old, new in pairs),
        "simulated": any(old.simulated for old, _ in pairs),
    }


def in_words(check: Mapping[str, Any]) -> str:
    """What `compared` found."""
    return (
        "{n_agreeing} of {n_cases} findings stay the same, "
        "and {n_cleared} turn into no_fault".format(**check)
    )


def _decided(finding: Finding) -> bool:
    return finding.verdict in ("fault", "no_fault")


def _require_enough(exact: Sequence[Finding]) -> None:
    decided, faults = sum(map(_decided, exact)), sum(one.verdict == "fault" for one in exact)
    if decided < FEWEST_CASES or faults < FEWEST_FAULTS:
        raise UsageError(
            f"Too little data to check quantising: of {len(exact)} distinct cases that it was not "
            f"trained on, the model gives {decided} fault or no_fault, and {faults} fault. It "
            f"takes {FEWEST_CASES} and {FEWEST_FAULTS}. Give more data, or leave out --quantise."
        )


def _agree(old: Finding, new: Finding) -> bool:
    lives = [(one.remaining, one.remaining_low, one.remaining_high) for one in (old, new)]
    tolerance = LIFE_TOLERANCE * (old.remaining_high or 0)
    return (old.verdict, old.label) == (new.verdict, new.label) and all(
        a == b or (a is not None and b is not None and abs(a - b) <= tolerance)
        for a, b in zip(*lives, strict=True)
    )
