"""The paper's figures of single signals: the synthetic one, and a pass at each stage."""

from collections.abc import Mapping

import numpy as np

from lineside.asset import Case
from lineside.bearing.paper.chain import run_chain
from lineside.bearing.paper.features import FEATURES, ten_features
from lineside.bearing.paper.plots import Named, envelope, spectra, waveforms
from lineside.bearing.paper.segments import cut_segments
from lineside.bearing.paper.settings import ChainSettings
from lineside.bearing.paper.synthetic import FAULT_HZ, SAMPLE_RATE, synthetic_parts
from lineside.dsp.resonance import decompose_resonance, search_q
from lineside.dsp.sparse_denoise import sparse_denoise, sparsity_gain
from lineside.dsp.statistics import kurtosis, rms
from lineside.dsp.tqwt import subbands
from lineside.evidence import Curves, Mark, Measurement, Series
from lineside.learn.rbf import gaussian_kernel
from lineside.message import Message
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Table, percent

_HIGH, _LOW = Message("high resonance"), Message("low resonance")
_DENOISED = Message("denoised")


def _figure(number: str, curves: Curves) -> Exhibit:
    return Exhibit(number, curves.title, (curves,))


def _apart(signals: Named, rate: float) -> tuple[Curves, ...]:
    return tuple(waveforms("waveform", label, [(label, x)], rate) for label, x in signals)


def sparsity_figure() -> Exhibit:
    """Figure 4."""
    x = np.linspace(-4, 4, 401)
    title = Message("The sparsity factor of Eq. 14, with a limit of 0.71")
    series = (Series(x, sparsity_gain(x, limit=0.5**0.5)),)
    axes = Message("Coefficient"), Message("Gain")
    return _figure("Figure 4", Curves("sparsity_factor", title, *axes, series))


def filter_figure() -> Exhibit:
    """Figure 5, as the responses of the filter bank that the paper draws as a block diagram."""
    plots = []
    for q in (1.0, 6.0):
        series = tuple(
            Series((band.start + np.arange(len(band.gain))) / 1024, band.gain)
            for band in subbands(1024, q, levels=8)
        )
        axes = Message("Cycles a sample"), Message("Gain")
        plots.append(Curves("subbands", Message("Q = {q:g}", q=q), *axes, series))
    return Exhibit("Figure 5", Message("Eight levels of the TQWT's filter bank"), tuple(plots))


def gaussian_figure() -> Exhibit:
    """Figure 8."""
    x = np.linspace(-6, 6, 241)
    series = tuple(
        Series(
            x,
            gaussian_kernel(x[:, None], np.array([[mean]]), variance**0.5)[:, 0],
            Message("mean {mean}, variance {variance}", mean=mean, variance=variance),
        )
        for mean, variance in [(0, 1), (1, 1), (-1, 1), (0, 2), (0, 4)]
    )
    title, axes = Message("Gaussian units"), (Message("Input"), Message("Activity"))
    return _figure("Figure 8", Curves("gaussians", title, *axes, series))


def synthetic_figures(seed: int) -> list[Exhibit]:
    """Figures 6 and 7."""
    harmonics, impacts, knocks = synthetic_parts(seed)
    mixture = harmonics + impacts + knocks
    denoised = sparse_denoise(mixture).astype(np.float32)
    q_high, q_low = search_q(denoised, exhaustive=True)
    high, low = decompose_resonance(denoised, q_high=q_high, q_low=q_low)
    terms = [
        (Message("the sum"), mixture),
        (Message("stray knocks, x3"), knocks),
        (Message("the fault, x2"), impacts),
        (Message("harmonics, x1"), harmonics),
        (_DENOISED, denoised),
    ]
    miss = percent(float(rms(high - harmonics) / rms(harmonics)))
    match = float(np.corrcoef(low, impacts + knocks)[0, 1])
    lines = Mark(Message("fault"), tuple(FAULT_HZ * k for k in (1, 2, 3, 4)))
    separation = (
        *_apart([(_HIGH, high), (_LOW, low)], SAMPLE_RATE),
        spectra(
            "envelope_spectrum",
            Message("Envelope spectrum"),
            [(_LOW, envelope(low))],
            SAMPLE_RATE,
            up_to_hz=400,
            marks=(lines,),
        ),
        Measurement("q_high", Message("Q1, of 4 to 9"), q_high),
        Measurement("q_low", Message("Q2, of 1 to 2"), q_low),
        Measurement("high_error", Message("RMS error of the high part against x1"), miss, "%"),
        Measurement("low_match", Message("Correlation of the low part with x2 + x3"), match),
    )
    title = Message("The signal of Eq. 18 and Table 1, and its sparse denoising")
    return [
        Exhibit("Figure 6", title, _apart(terms, SAMPLE_RATE)),
        Exhibit(
            "Figure 7",
            Message("Its two resonance parts"),
            separation,
            Message("The stray knocks are transients too, so they stay with the fault."),
        ),
    ]


def pass_figures(case: Case, settings: ChainSettings) -> list[Exhibit]:
    """Figures 13 to 16, of one pass."""
    rate = settings.rate
    recorded = cut_segments(case, settings.model_copy(update={"doppler": False})).samples
    corrected = cut_segments(case, settings).samples
    denoised, low, q = run_chain(corrected, settings)
    assert q is not None
    high = decompose_resonance(denoised, q_high=q[0], q_low=q[1]).high
    mode = run_chain(corrected, settings.model_copy(update={"separation": "vmd"})).impacts

    def exhibit(number: int, title: Message, *pairs: tuple[Message, np.ndarray]) -> Exhibit:
        signals = [(label, segments[0]) for label, segments in pairs]
        envelopes = [(label, envelope(x)) for label, x in signals]
        evidence = (
            *_apart(signals, rate),
            spectra("spectrum", Message("Spectrum"), signals, rate, up_to_hz=10_000),
            spectra("envelope", Message("Envelope spectrum"), envelopes, rate, up_to_hz=500),
            *(
                Measurement("kurtosis", Message("Kurtosis, {of}", of=label), float(kurtosis(x)))
                for label, x in signals
            ),
        )
        return Exhibit(f"Figure {number}", title, evidence)

    straight = Message("corrected"), corrected
    return [
        exhibit(
            13,
            Message("An outer-race fault, before and after Doppler correction"),
            (Message("as recorded"), recorded),
            straight,
        ),
        exhibit(14, Message("Its sparse denoising"), straight, (_DENOISED, denoised)),
        exhibit(15, Message("Its two resonance parts"), (_HIGH, high), (_LOW, low)),
        exhibit(
            16, Message("VMD's mode of greatest kurtosis"), (Message("VMD"), mode), (_LOW, low)
        ),
    ]


def feature_table(cases: Mapping[str, Case], settings: ChainSettings) -> Exhibit:
    """Table 5, with the values of one pass for each label."""
    values = [
        ten_features(run_chain(cut_segments(case, settings).samples, settings).impacts[0]).tolist()
        for case in cases.values()
    ]
    title = Message("The ten features, for one pass of each state")
    columns = Message("feature"), *(Message("{label}", label=label) for label in cases)
    rows = tuple(zip(map(str, FEATURES.values()), *values, strict=True))
    return Exhibit("Table 5", title, (Table("features", title, columns, rows),))
