"""The steps of ``lineside bearing reproduce``. The paper's data is private: ours is simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lineside.asset import Case
from lineside.bearing.cases import cases
from lineside.bearing.geometry import wheel_rpm
from lineside.bearing.options import BearingSimulateOptions
from lineside.bearing.paper import signal_figures
from lineside.bearing.paper.result_figures import FUSIONS, PUBLISHED, classification_exhibits
from lineside.bearing.paper.settings import PAPER_RATE_HZ, ChainSettings
from lineside.bearing.trackside.simulator import WHEEL_M
from lineside.message import Message
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.gather import gather
from lineside.workflow.options import Split
from lineside.workflow.reproduction import Exhibit, Reproduction, Workshop, beside_paper, steps_at
from lineside.workflow.simulate import simulate
from lineside.workflow.table import Table

_TITLE = (
    "Fault Diagnosis of Train Wheelset Bearing Roadside Acoustics Considering Sparse Operation "
    "with GA-RBF"
)
_SPEED_KMH = 96.0
_ABLATIONS = ("vmd", "no-doppler", "no-denoise", "no-omp", "no-rssd", "no-q-search", "no-kjade")


@dataclass(frozen=True)
class Size:
    """How much is simulated.

    Attributes
    ----------
    passes
        Of each of the paper's four bearings.
    bearings, passes_each
        For the test on unseen bearings: of each state, and the passes of each.
    settings
        Of the methods.
    """

    passes: int
    bearings: int
    passes_each: int
    rate_hz: float = PAPER_RATE_HZ
    settings: Mapping[str, Any] = field(default_factory=dict)


FULL = Size(passes=300, bearings=10, passes_each=30)
REDUCED = Size(passes=75, bearings=5, passes_each=6)


def reproduction(full: bool) -> Reproduction:
    """The plan, at the paper's size or at a quarter of it."""
    size = FULL if full else REDUCED
    stated = Message(
        "{n} passes of four bearings, one sample each (the paper has 1200 samples), "
        "and {more} passes of {bearings} other bearings.",
        n=4 * size.passes,
        more=4 * size.bearings * size.passes_each,
        bearings=4 * size.bearings,
    )
    steps = {
        "the synthetic signal": _synthetic,
        "simulating passes": _simulate,
        "one pass, stage by stage": _stages,
        "the classifiers": _classifiers,
        "each stage's worth": _ablations,
        "unseen bearings": _unseen,
    }
    return Reproduction(_TITLE, stated, steps_at(size, steps))


def _synthetic(size: Size, workshop: Workshop) -> list[Exhibit]:
    return [
        signal_figures.sparsity_figure(),
        signal_figures.filter_figure(),
        *signal_figures.synthetic_figures(workshop.seed),
        signal_figures.gaussian_figure(),
    ]


def _simulate(size: Size, workshop: Workshop) -> list[Exhibit]:
    common = {"scene": "pass", "speed_kmh": _SPEED_KMH, "sample_rate": size.rate_hz}
    sets = {
        "same": {"units": 1, "recordings": size.passes, "seed": 2 * workshop.seed},
        "unseen": {
            "units": size.bearings,
            "recordings": size.passes_each,
            "seed": 2 * workshop.seed + 1,
        },
    }
    for name, options in sets.items():
        simulate(workshop.verbs.asset, workshop.folder / name, common | options, force=True)
    usual = BearingSimulateOptions()
    title = Message("The conditions")
    rows = (
        ("faults", "10 to 50 mm across", f"{usual.snr_db:g} ± 5 dB against the wheel's noise"),
        ("speed (km/h)", "95 to 97", f"{_SPEED_KMH:g} ± 1%"),
        ("shaft speed (r/min)", "9050", f"{wheel_rpm(_SPEED_KMH, WHEEL_M):.0f}"),
        ("rollers, their diameter, pitch (mm), angle", "14,58,277,0", str(usual.geometry)),
        ("sample rate (Hz)", "48000", f"{size.rate_hz:g}"),
    )
    table = Table("conditions", title, (Message("item"), Message("paper"), Message("ours")), rows)
    note = Message(
        "No wheel turns at 9050 r/min at that speed, and the paper's rollers do not fit inside "
        "its 310 mm bearing."
    )
    return [Exhibit("Tables 2 to 4", title, (table,), note)]


def _stages(size: Size, workshop: Workshop) -> list[Exhibit]:
    inputs = gather(workshop.verbs.asset, workshop.folder / "same" / "manifest.csv", {})
    last = {str(case.label): case for case in inputs if isinstance(case, Case)}
    passes = {label: next(cases(case)) for label, case in last.items()}
    settings = ChainSettings(rate_hz=size.rate_hz)
    return [
        *signal_figures.pass_figures(passes["outer"], settings),
        signal_figures.feature_table(passes, settings),
    ]


def _evaluate(
    size: Size, workshop: Workshop, data: str, methods: Sequence[str], split: Split
) -> Evaluation:
    manifest = workshop.folder / data / "manifest.csv"
    once_each = list(dict.fromkeys(methods))
    return workshop.evaluate(manifest, methods=once_each, split=split, settings=size.settings)


def _classifiers(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = _evaluate(size, workshop, "same", [*PUBLISHED, *FUSIONS], "paper")
    return classification_exhibits(evaluation, workshop.seed)


def _ablations(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = _evaluate(size, workshop, "same", ["paper", *FUSIONS, *_ABLATIONS], "paper")
    title = Message("The method with one stage changed or left out")
    return [Exhibit("Beyond the paper, 1", title, (evaluation.table(),))]


def _unseen(size: Size, workshop: Workshop) -> list[Exhibit]:
    evaluation = _evaluate(size, workshop, "unseen", ["default", *PUBLISHED], "group")
    title = Message("The same classifiers on bearings that training never heard")
    note = Message("The default method is not trained: it looks for the fault frequencies.")
    table = beside_paper(evaluation, {name: row[-1] / 100 for name, row in PUBLISHED.items()})
    return [Exhibit("Beyond the paper, 2", title, (table,), note)]
