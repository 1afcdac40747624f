"""Evidence as inline SVG and playable sound. It is drawn by kind, never by asset."""

import base64
import io
import threading
import warnings
from functools import singledispatch

import matplotlib
import numpy as np
import soundfile
import soxr
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle

from lineside.evidence import Curves, Evidence, Image, Schematic, Sound
from lineside.message import translate

# The kinds of evidence that `draw` takes.
Plot = Curves | Image | Schematic

_TONES = {"neutral": "#7b8794", "good": "#2f7d4f", "doubt": "#c77700", "bad": "#c62828"}
_SERIES = ["#1f4e79", "#d9822b", "#2f7d4f", "#8e44ad", "#c62828", "#0097a7", "#795548", "#607d8b"]
_DASHES = ["--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))]
_STYLE = {
    "svg.fonttype": "none",  # real text, so that the browser's fonts show any script
    "svg.hashsalt": "lineside",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5b1",
    "axes.prop_cycle": f"cycler(color={_SERIES})",
    "path.simplify_threshold": 0.4,
}
_ONE_PAINTER = threading.Lock()  # matplotlib's style belongs to the whole process
_WIDTH_IN = 9.0
_MP3_RATES = (8000, 16000, 22050, 32000, 44100, 48000)


def draw(item: Evidence) -> Markup:
    """An `<svg>` element for curves, an image or a schematic."""
    svg = io.StringIO()
    with _ONE_PAINTER, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure()
        _plot(item, figure)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    text = svg.getvalue()
    return Markup(text[text.index("<svg") :])


def as_mp3(sound: Sound) -> bytes:
    """The sound in a format that every browser plays."""
    rate = next((rate for rate in _MP3_RATES if rate >= sound.sample_rate), _MP3_RATES[-1])
    samples = soxr.resample(sound.samples.astype(np.float32) / 40000, sound.sample_rate, rate)
    mp3 = io.BytesIO()
    soundfile.write(mp3, samples, rate, format="MP3", compression_level=0.7)
    return mp3.getvalue()


def player(sound: Sound) -> Markup:
    """An `<audio>` element that holds the sound."""
    return Markup('<audio controls preload="none" src="data:audio/mpeg;base64,{}"></audio>').format(
        base64.b64encode(as_mp3(sound)).decode()
    )


def _axes(figure: Figure, height_in: float, top_in: float = 0.1) -> Axes:
    """Axes with fixed margins, which are much quicker than a fitted layout."""
    figure.set_size_inches(_WIDTH_IN, height_in)
    bottom = 0.45 / height_in
    return figure.add_axes((0.08, bottom, 0.89, 1 - bottom - top_in / height_in))


def _short(value: float, _: float) -> str:
    """A tick's label that fits the fixed margin."""
    if abs(value) >= 1e4:
        return f"{value / 1e6:g}M" if abs(value) >= 1e6 else f"{value / 1e3:g}k"
    return f"{round(value, 12) + 0:g}"


@singledispatch
def _plot(item: Evidence, figure: Figure) -> None:
    raise TypeError(f"{item.kind} evidence is not drawn")


@_plot.register
def _curves(item: Curves, figure: Figure) -> None:
    n_labels = len(item.marks) + sum(series.label is not None for series in item.series)
    scatter = any(series.points for series in item.series)
    legend_in = 0.2 * -(-n_labels // 4)
    axes = _axes(figure, (3.6 if scatter else 2.1) + legend_in, 0.1 + legend_in)
    handles: list[tuple[Artist, str]] = []
    drawn: Artist
    for series in item.series:
        look = {"ls": "", "marker": "o", "ms": 3.5, "alpha": 0.7} if series.points else {"lw": 0.9}
        (line,) = axes.plot(series.x, series.y, zorder=3, **look)
        if series.label:
            handles.append((line, str(series.label)))
    axes.margins(x=0.03 if scatter else 0)
    axes.set_xlim(axes.get_xlim())
    for index, mark in enumerate(item.marks):
        colour = _TONES[mark.tone]
        if mark.span:
            drawn = axes.axvspan(*mark.at, color=colour, alpha=0.15, lw=0)
        else:
            plain = mark.tone == "neutral"
            (drawn,) = axes.plot(
                np.repeat(mark.at, 3),
                np.tile([0, 1, np.nan], len(mark.at)),
                transform=axes.get_xaxis_transform(),
                color=colour,
                lw=0.7 if plain else 3.5,
                alpha=0.8 if plain else 0.35,
                ls=_DASHES[index % len(_DASHES)] if plain else "-",
            )
        handles.append((drawn, str(mark.label)))
    axes.set(xlabel=str(item.x_label), ylabel=str(item.y_label))
    axes.locator_params(axis="y", nbins=4)
    axes.yaxis.set_major_formatter(_short)
    if handles:
        artists, labels = zip(*handles, strict=True)
        axes.legend(
            artists,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=4,
            frameon=False,
            borderaxespad=0,
            borderpad=0.2,
        )


@_plot.register
def _image(item: Image, figure: Figure) -> None:
    axes = _axes(figure, 3.2)
    axes.imshow(item.pixels, extent=item.extent, cmap="magma", interpolation="none")
    axes.set_aspect("equal" if item.pixels.ndim == 3 else "auto")
    axes.set(xlabel=str(item.x_label or ""), ylabel=str(item.y_label or ""))
    if item.extent is None:
        axes.set_axis_off()


@_plot.register
def _schematic(item: Schematic, figure: Figure) -> None:
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    for part in item.parts:
        colour = _TONES[part.tone]
        left, bottom = part.x - part.width / 2, part.y - part.height / 2
        fill = colour + ("22" if part.tone == "neutral" else "77")
        if part.shape == "line":
            axes.plot([left, left + part.width], [bottom, bottom + part.height], c=colour, lw=0.8)
        elif part.shape == "box":
            axes.add_artist(Rectangle((left, bottom), part.width, part.height, ec=colour, fc=fill))
        else:
            axes.add_artist(Ellipse((part.x, part.y), part.width, part.height, ec=colour, fc=fill))
        axes.update_datalim([(left, bottom), (left + part.width, bottom + part.height)])
        if part.label:
            axes.text(
                part.x, part.y, translate(part.label, "label"), ha="center", va="center", size=7
            )
    axes.margins(0.02, 0.05)
    axes.autoscale_view()
    axes.set_axis_off()
    shape = axes.dataLim.height / axes.dataLim.width
    figure.set_size_inches(_WIDTH_IN, float(np.clip(_WIDTH_IN * shape, 0.6, 14)))
