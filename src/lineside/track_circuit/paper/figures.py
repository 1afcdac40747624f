"""The paper's tables and figures, with its values beside ours."""

from dataclasses import replace

import numpy as np

from lineside.dsp.cwt import scalogram
from lineside.evidence import Curves, Image, Series
from lineside.message import Message
from lineside.track_circuit.channels import SIX
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.fsk import modulate
from lineside.track_circuit.installed import Installed
from lineside.track_circuit.paper.images import ROWS, SIDE, Scaling, Voltages
from lineside.track_circuit.parts import nominal_parts
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import LABELS
from lineside.track_circuit.words import NAMES
from lineside.workflow.evaluation import Evaluation, Result
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Table, percent

# Table 3: accuracy in %, and seconds of training.
PUBLISHED = {
    "dbn": (92.0, 50.65),
    "mlp": (91.21, 30.13),
    "cnn": (97.8, 283.5),
    "bp": (91.31, 28.33),
    "paper": (99.6, 70.18),
}
# Table 2: the paper's simulation and its field measurement, in volts.
_SIMULATED_V = (104.0, 34.28, 2.97, 2.61, 20.19, 2.3)
_MEASURED_V = (104.0, 34.65, 3.12, 2.61, 20.51, 2.24)
# The paper does not describe its section. Of the standard designs, this comes nearest.
_SECTION = Section(
    carrier_hz=2000,
    length_m=420,
    capacitors=7,
    capacitor_uf=25,
    transmit_level=4,
    cable_total_km=7.5,
    cable_laid_km=5,
    cable_ohm_per_km=43,
)
_RATE_HZ = 48_000


def states() -> Exhibit:
    """Table 1."""
    title = Message("The 20 states")
    rows = tuple((label, str(NAMES[label])) for label in LABELS)
    table = Table("states", title, (Message("label"), Message("state")), rows)
    return Exhibit("Table 1", title, (table,))


def field_voltages() -> Exhibit:
    """Table 2."""
    solved = solve(nominal_parts(_SECTION, 100.0))
    ours = [float(solved[name] / solved["M1"]) * _MEASURED_V[0] for name in SIX]
    rows = tuple(
        (name, measured, theirs, own, percent(own / measured - 1))
        for name, measured, theirs, own in zip(SIX, _MEASURED_V, _SIMULATED_V, ours, strict=True)
    )
    columns = (
        Message("channel"),
        Message("paper's field V"),
        Message("paper's model V"),
        Message("our model V"),
        Message("our error %"),
    )
    title = Message("The model against the paper's field voltages")
    note = Message(
        "The paper does not describe its section. Ours is the nearest standard design, on dry "
        "ballast and scaled to the same M1."
    )
    return Exhibit("Table 2", title, (Table("field_voltages", title, columns, rows),), note)


def signals(seed: int) -> list[Exhibit]:
    """Figures 3, 6 and 7."""
    rng = np.random.default_rng(seed)
    installed = Installed.build(_SECTION, 0, rng)
    volts = [
        installed.read(installed.under(installed.draw(label, 1, None)), 0, rng)[0, : len(SIX)]
        for label in LABELS
    ]
    wave = volts[0][-1] * modulate(_SECTION.carrier_hz, 16.9, _RATE_HZ // 100, _RATE_HZ)
    ms, hz = 1000 * np.arange(len(wave)) / _RATE_HZ, _SECTION.carrier_hz * ROWS
    time, title = Message("Time (ms)"), Message("The receiver's input voltage, M6")
    trace = Curves("waveform", title, time, Message("Voltage (V)"), (Series(ms, wave),))
    picture = scalogram(wave, _RATE_HZ, np.linspace(hz[0], hz[-1], 4 * SIDE), 4 * SIDE)
    extent = 0, ms[-1], hz[-1], hz[0]
    images = [Voltages(own).image for own in volts]
    pixels = Scaling.fit(images)(images).reshape(4, -1, SIDE, SIDE)
    sheet = np.block([[np.pad(image, 1) for image in row] for row in pixels])
    return [
        Exhibit(
            "Figure 3",
            title,
            (trace,),
            Message("The paper samples at 2500 Hz, which is too slowly for any of the carriers."),
        ),
        Exhibit(
            "Figure 6",
            Message("Its Morlet transform"),
            (Image("scalogram", title, picture, extent, time, Message("Frequency (Hz)")),),
        ),
        Exhibit(
            "Figure 7",
            Message("The images that the network is given"),
            (Image("images", Message("F1 to F20, row by row"), sheet),),
            Message("Each image holds M1 to M6 side by side, scaled over all the images."),
        ),
    ]


def results(evaluation: Evaluation, lower_layer: Result) -> list[Exhibit]:
    """Figures 8 to 12 and Table 3. `lower_layer` is ``dbn`` with its first layer as features."""
    raw, network, paper = (evaluation[name] for name in ("dbn-no-cwt", "dbn", "paper"))
    plots = (
        (raw.embedding, Message("The second hidden layer, without wavelets")),
        (lower_layer.embedding, Message("The first hidden layer, with wavelets")),
        (network.embedding, Message("The second hidden layer, with wavelets")),
    )
    return [
        Exhibit(
            "Figure 8",
            Message("Training the network, without and with the wavelet images"),
            (*raw.history, *network.history),
            Message("In the paper it ends at 93.96% with them."),
        ),
        Exhibit(
            "Figure 9",
            Message("The network's confusion matrices, without and with them"),
            (raw.confusion_table(), network.confusion_table()),
        ),
        Exhibit(
            "Figure 10",
            Message("The network's features, by t-SNE"),
            tuple(replace(plot, title=title) for plot, title in plots if plot),
        ),
        Exhibit(
            "Figure 11",
            Message("The genetic search"),
            paper.history[1:],
            Message(
                "The paper finds a variance of 0.0258 and a penalty of 8.817, with its test "
                "accuracy as the fitness. Ours sees the training data alone."
            ),
        ),
        Exhibit("Figure 12", Message("The whole method"), (paper.confusion_table(),)),
        _comparison(evaluation),
    ]


def _comparison(evaluation: Evaluation) -> Exhibit:
    columns = (
        Message("method"),
        Message("paper's accuracy %"),
        Message("accuracy %"),
        Message("paper's train s"),
        Message("train s"),
    )
    rows = []
    for result in evaluation.results:
        accuracy, seconds = PUBLISHED.get(result.method, (None, None))
        rows.append((result.method, accuracy, percent(result.accuracy), seconds, result.train_s))
    return Exhibit(
        "Table 3",
        Message("DBN-GA-LSSVM (paper) against other classifiers"),
        (Table("comparison", evaluation.protocol, columns, tuple(rows)),),
        Message(
            "Each state has one severity on one section, with 0.1% noise, so no figure here says "
            "anything about a fault of another size or on another section."
        ),
    )
