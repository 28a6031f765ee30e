"""What all figures share: their fonts, sizes, labels and legends, and how a figure is turned into a file."""

import io
import logging
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import Any, NamedTuple, TypeVar

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from misstep.io.text import is_name
from misstep.reporting import table
from misstep.reporting.colours import INK, MUTED, RULE, SERIES
from misstep.reporting.figures.layout import POINTS, PanelFigure, text_width
from misstep.reporting.table import name_pieces

T = TypeVar("T")
RowLabels = Mapping[str, str]  # the name of each row of a figure, and the label that is shown for it

FORMATS = ("pdf", "svg", "png")
WIDTH = 7.0  # inches: the full width of a two-column paper
PAGE_HEIGHT = 8.2
_ROW = 0.27  # the least height of a row of bars, in inches
_SMALL = 7.5  # the font size of ticks and legends, in points
_MARKERS = "osD^vPX<>"
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei")
_NO_DATE: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None, "Creator": None}}
_SETTINGS = {
    "text.parse_math": False,  # dollar signs in a name must not start a formula
    "text.hinting": "none",  # so that a text is as wide in every format
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "misstep",
    "savefig.dpi": 220,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), MUTED),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 2.5),
    **dict.fromkeys(("xtick.major.width", "ytick.major.width"), 0.6),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), _SMALL),
}


class Chart(NamedTuple):
    """A figure with its title and caption. `draw` is called only if the figure is wanted."""

    name: str  # the name of its files, without a suffix
    title: str
    caption: str
    draw: Callable[[], PanelFigure]


@contextmanager
def styled() -> Iterator[None]:
    """Applies misstep's Matplotlib settings, whatever the caller's own are. Draw and render figures inside it."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
    with matplotlib.style.context(["default", {**_SETTINGS, "font.family": fonts}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `render` warns if a saved figure is affected
        yield


def render(figure: Figure, kind: str, *, for_page: bool = False) -> bytes:
    """The figure as a file of this kind, always with the same bytes. `for_page` keeps an SVG's text as text."""
    # To wrap a text, Matplotlib reads what stands between two dollar signs as a formula, whatever its settings.
    for text in filter(Text.get_wrap, figure.texts):
        text.set(wrap=False, text=textwrap.fill(text.get_text(), int(13 * figure.get_figwidth())))
    if isinstance(figure, PanelFigure):
        figure.arrange()
    data = io.BytesIO()
    fonts = "none" if for_page else "path"
    with matplotlib.rc_context({"svg.fonttype": fonts}), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        figure.savefig(data, format=kind, metadata=_NO_DATE.get(kind))
    if kind == "png" and any("Glyph" in str(one.message) for one in caught):
        logging.getLogger("misstep").warning("a saved figure lacks some characters: no installed font has them.")
    return data.getvalue()


def new_panels(height: float, columns: int, rows: int = 1) -> tuple[PanelFigure, list[Axes]]:
    """A figure of the full width and its panels, row by row. `height` is that of a row, in inches."""
    figure = PanelFigure(WIDTH, height * rows, rows, columns)
    return figure, figure.axes


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": SERIES[index % len(SERIES)], "marker": _MARKERS[index % len(_MARKERS)]}


def key(index: int) -> Line2D:
    """The line that stands for a series in a legend."""
    return Line2D([], [], markersize=5, **look(index))


def labels(names: Iterable[object], width: int = 24, lines: int = 4) -> list[str]:
    """The names, wrapped to fit a margin. A long name loses its middle, and is numbered if it then equals another."""
    short = [_fitted(str(name), width, lines) for name in names]
    uses = Counter(short)
    return [f"{name} #{number}" if uses[name] > 1 else name for number, name in enumerate(short, 1)]


def _fitted(name: str, width: int, lines: int) -> str:
    text = "".join(mark if is_name(f"a{mark}") else "\N{REPLACEMENT CHARACTER}" for mark in name)
    wrapped = [""]
    for word in name_pieces(text):
        for piece in (word[start : start + width + 1] for start in range(0, len(word), width + 1)):
            if wrapped[-1] and len((wrapped[-1] + piece).rstrip()) > width:
                wrapped.append("")
            wrapped[-1] += piece
    wrapped = [line.rstrip() for line in wrapped]
    if len(wrapped) > lines:
        end = width // 2 if lines == 1 else width - 1
        wrapped = [text[: width - end - 1]] if lines == 1 else [*wrapped[: lines - 1], ""]
        wrapped[-1] += f"\N{HORIZONTAL ELLIPSIS}{text[-end:]}"
    return "\n".join(wrapped)


def add_legend(figure: PanelFigure, entries: Iterable[tuple[object, Artist]]) -> None:
    """Adds a legend of these names and symbols under the figure, which grows to make room."""
    names, handles = zip(*entries, strict=True)
    texts = labels(names, 46, 2)
    widths = [max(text_width(line, _SMALL) for line in text.split("\n")) + 4 * _SMALL for text in texts]
    for columns in range(len(texts), 0, -1):
        by_column = np.array_split(np.arange(len(texts)), columns)
        if sum(max(widths[entry] for entry in column) for column in by_column) <= figure.bbox.width:
            break
    inches = 0.12 + max(sum(0.16 + 0.12 * texts[entry].count("\n") for entry in column) for column in by_column)
    figure.set_figheight(figure.get_figheight() + inches)
    figure.legend_height = inches * POINTS
    # Matplotlib hides a label that starts with an underscore, so the texts are set afterwards.
    legend = figure.legend(handles, ["-"] * len(texts), loc="lower center", ncols=columns)
    for shown, text in zip(legend.get_texts(), texts, strict=True):
        shown.set_text(text)


def title_of(metric: str) -> str:
    title = table.title_of(metric)
    return title[:1].upper() + title[1:]


def as_percent(axis: Axis, ticks: Sequence[float] | None = (0, 0.25, 0.5, 0.75, 1)) -> None:
    axis.set_major_locator(FixedLocator(ticks) if ticks else MaxNLocator(7, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))


def as_number(axis: Axis, most: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))


def charts(
    name: str, title: str, parts: Sequence[T], caption: str | Callable[[T], str], draw: Callable[[T], PanelFigure]
) -> Iterator[Chart]:
    """A chart for each part of the data. If there are several, their names end in -1, -2 and so on."""
    for number, part in enumerate(parts, 1):
        text = caption if isinstance(caption, str) else caption(part)
        yield Chart(f"{name}-{number}" if len(parts) > 1 else name, title, text, partial(draw, part))


def in_parts(items: Sequence[T], most: int = len(SERIES)) -> list[Sequence[T]]:
    """Splits the items evenly into as few parts as possible, with at most `most` items in each."""
    parts = ceil(len(items) / most)
    return [items[ceil(len(items) * part / parts) : ceil(len(items) * (part + 1) / parts)] for part in range(parts)]


def row_parts(names: Collection[str], least: float = _ROW) -> list[RowLabels]:
    """Splits names into parts whose figures fit on a page, with a row of at least `least` inches for each name."""
    texts = labels(names)
    most = max(1, int(PAGE_HEIGHT / _row_height(texts, least)))
    return [dict(part) for part in in_parts(list(zip(names, texts, strict=True)), most)]


def row_panels(
    rows: RowLabels, count: int, margin: float = 0.55, least: float = _ROW
) -> tuple[PanelFigure, list[Axes]]:
    """A figure of `count` panels side by side, each with a row for each name, from the top down."""
    figure, panels = new_panels(margin + len(rows) * _row_height(rows.values(), least), count)
    for axes in panels:
        shown = list(rows.values()) if axes is panels[0] else []
        axes.set_yticks(range(len(shown)), shown)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    return figure, panels


def _row_height(texts: Iterable[str], least: float) -> float:
    return max(least, 0.08 + 0.12 * max((text.count("\n") + 1 for text in texts), default=0))


def file_name(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:40]
