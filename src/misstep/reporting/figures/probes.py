"""Lapses on probes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from misstep.analysis.conditions import show_level
from misstep.analysis.curves import Point
from misstep.analysis.lapses import lapse_curve
from misstep.analysis.metrics import LAPSES
from misstep.reporting import captions
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.skills import lapse_bars
from misstep.reporting.figures.style import Chart
from misstep.reporting.subject import Subject

Curves = Mapping[tuple[str, str], list[Point]]


class _Axis(NamedTuple):
    name: str  # of the chart
    title: str
    label: str


_AGE = _Axis("lapse-by-age", "Lapse against the age of the needed fact", "Steps since the fact was seen")
_LENGTH = _Axis("lapse-by-length", "Lapse against the length of the history", "Length of the history, in steps")


def lapses(subject: Subject) -> Iterator[Chart]:
    groups = subject.probed.groups
    order = sorted(groups, key=lambda name: subject.estimate(groups[name], "lapse").value or 0)
    same = "Every agent faced the same decisions. " if subject.probed.same_worlds else ""
    for lot in style.lots(order):
        note = captions.figure_note(subject, lot.pick(order), LAPSES, subject.probed)
        draw = partial(lapse_bars, subject, groups, LAPSES, lot)
        yield Chart(
            f"lapses{lot.suffix}", "Lapses on probes", f"{same}{captions.EPISODE_LAPSE} {captions.CUT} {note}", draw
        )


def lapse_by_age(subject: Subject) -> Iterator[Chart]:
    """Only on the first set. The second is balanced over the memory that a probe needs, whatever its age."""
    probes = subject.probed.compared
    if not probes.has("fact_age") or any(probes.values("length")):
        return
    field = subject.probed.field
    curves: Curves = defaultdict(list)
    for metric in LAPSES:
        # Each third has its own spread of ages, and so its own bins.
        for one in lapse_curve(probes.where("third", metric.removesuffix("_lapse")), metric=metric, by=field, bins=4):
            point = Point(one.group["fact_age"], one.value or 0, one.low, one.high, one.clusters)
            curves[show_level(one.group[field], field), metric].append(point)
    reading = (
        "Forgetting shows as a line that starts low, rises, and levels off once the facts are older than the agent's "
        "memory. Each point stands at the median age of a bin, and bins hold about equally many probes."
    )
    yield from _charts(subject, curves, _AGE, reading)


def lapse_by_length(subject: Subject) -> Iterator[Chart]:
    probes = subject.probed.compared
    if not probes.has("length"):
        return
    curves: Curves = defaultdict(list)
    for name, rows in subject.probed.groups.items():
        for length, metric in product(sorted(set(probes.values("length"))), LAPSES):
            one = subject.estimate(rows.where("length", length), metric)
            if one.value is not None:
                curves[name, metric].append(Point(length, one.value, one.low, one.high, one.clusters))
    reading = (
        "A line that rises points to trouble with long histories, which have larger maps and older facts. Probes lie "
        "in the last two thirds of a history."
    )
    yield from _charts(subject, curves, _LENGTH, reading)


def _charts(subject: Subject, curves: Curves, axis: _Axis, reading: str) -> Iterator[Chart]:
    if not any(len(points) > 1 for points in curves.values()):
        return
    for suffix, part in style.in_parts(list(enumerate(subject.probed.groups))):
        points = [point for _, name in part for metric in LAPSES for point in curves[name, metric]]
        caption = f"{reading} {captions.curve_note(subject, points, subject.probed.compared)}"
        yield Chart(f"{axis.name}{suffix}", axis.title, caption, partial(_lapse_curves, curves, part, axis))


def _lapse_curves(curves: Curves, part: Sequence[tuple[int, str]], axis: _Axis) -> PanelFigure:
    figure, panels = style.new_panels(2.1, 3)
    for axes, metric in zip(panels, LAPSES, strict=True):
        for index, name in part:
            marks.line(axes, curves[name, metric], index, band=True)
        marks.say_if_empty(axes)
        axes.axhline(1, **marks.DASHED)
        axes.set(title=style.title_of(metric), xlabel=axis.label, xlim=(0, None))
        axes.grid(axis="y")
    top = max(1.15, *(axes.get_ylim()[1] for axes in panels))
    for axes in panels:
        axes.set_ylim(0, top)
        style.as_number(axes.yaxis)
        style.as_number(axes.xaxis)
    keys = [style.key(index, linestyle="-") for index, _ in part]
    style.add_legend(figure, [*keys, style.reference_key()], [*(name for _, name in part), "chance"])
    return figure
