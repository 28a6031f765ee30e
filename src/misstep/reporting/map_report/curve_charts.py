"""What happens as an episode goes on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist

from misstep.analysis.conditions import show_level
from misstep.analysis.curves import COURSE_MEASURES, Point, budget_multiplier, course, success_by_budget
from misstep.analysis.lapses import lapse_curve
from misstep.analysis.metrics import LAPSES
from misstep.analysis.table import Table
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart
from misstep.reporting.map_report.bar_charts import lapse_bars
from misstep.reporting.map_report.subject import (
    CUT,
    EPISODE_LAPSE,
    Subject,
    curve_note,
    figure_note,
)
from misstep.reporting.replays.episodes import REFERENCE_NAME

# Each measure's title and unit.
_PANELS = dict(
    zip(
        COURSE_MEASURES,
        (
            ("Exploration error", "Error rate"),
            ("Exploitation error", "Error rate"),
            ("Coverage", "Share of {places} visited"),
            ("New ground, task ready", "Share of such steps"),
        ),
        strict=True,
    )
)
_RATES = COURSE_MEASURES[:2]
_NEW_GROUND = (
    "The last panel counts the steps made while a task was ready. It tells an explorer, who keeps finding new ground, "
    "from an exploiter, who heads for that task over known ground. "
)
_MOST_BANDS = 3  # more would hide each other
_FEWEST_CLUSTERS = 3

Part = Sequence[tuple[int, str]]  # each group's place in the summary, and its name


def behaviour(subject: Subject) -> Iterator[Chart]:
    curves = {name: _course(subject, rows) for name, rows in subject.groups.items()}
    measures = [one for one in _PANELS if one in _RATES or any(own[one] for own in curves.values())]
    drawn = [(index, name) for index, name in enumerate(curves) if any(curves[name].values())]
    style_note = _NEW_GROUND if COURSE_MEASURES[-1] in measures else ""
    for suffix, part in style.in_parts(drawn):
        points = [point for _, name in part for curve in curves[name].values() for point in curve]
        caption = (
            "Exploration error, exploitation error and any coverage, with each episode cut into tenths of its own "
            f"length. {style_note}"
            f"Points that rest on fewer "
            f"than {_FEWEST_CLUSTERS} independent worlds are left out, where there are that many. "
            + curve_note(subject, points, subject.compared, intervals=len(part) <= _MOST_BANDS)
        )
        title = "Behaviour over the course of an episode"
        yield Chart(
            f"course{suffix}", title, caption, partial(_behaviour, curves, measures, part, subject.words.places)
        )


def _course(subject: Subject, rows: Table) -> dict[str, list[Point]]:
    curves = course(rows, aggregate=subject.aggregate)
    most = max((point.clusters for curve in curves.values() for point in curve), default=0)
    return {
        name: [one for one in curve if one.clusters >= min(_FEWEST_CLUSTERS, most)] for name, curve in curves.items()
    }


def _behaviour(
    curves: Mapping[str, Mapping[str, list[Point]]], measures: Sequence[str], part: Part, places: str
) -> PanelFigure:
    rows = 2 if len(measures) == 4 else 1
    figure, panels = style.new_panels(2.1, len(measures) // rows, rows)
    for axes, measure in zip(panels, measures, strict=True):
        for index, name in part:
            marks.line(axes, curves[name][measure], index, band=len(part) <= _MOST_BANDS, every=3)
        alike = _RATES if measure in _RATES else [measure]
        top = max([0.1, *(point.value for _, name in part for one in alike for point in curves[name][one])])
        title, unit = _PANELS[measure]
        axes.set(
            title=title,
            ylabel=unit.format(places=places),
            xlabel="Share of the episode played",
            xlim=(0, 1),
            ylim=(0, min(1, 1.3 * top)),
        )
        axes.grid(axis="y")
        marks.say_if_empty(axes)
        style.as_percent(axes.xaxis, (0, 0.5, 1))
        if measure in _RATES:
            style.as_number(axes.yaxis)
        else:
            style.as_percent(axes.yaxis, None)
    style.add_legend(figure, [style.key(index, linestyle="-") for index, _ in part], [name for _, name in part])
    return figure


def budgets(subject: Subject) -> Iterator[Chart]:
    """Episodes that were scored from logs may have no budget to cut."""
    known = {name: rows for name, rows in subject.groups.items() if np.isfinite(rows.numbers("budget")).all()}
    multiplier = budget_multiplier(subject.compared)

    def curve(rows: Table) -> list[Point]:
        points = success_by_budget(rows, aggregate=subject.aggregate)
        return [point._replace(x=point.x * (multiplier or 1)) for point in points]

    curves = {name: curve(rows) for name, rows in known.items()}
    drawn = [(index, name) for index, name in enumerate(subject.groups) if curves.get(name)]
    for suffix, part in style.in_parts(drawn):
        names = [name for _, name in part]
        best = curve(subject.reference) if subject.reference and subject.frontier not in names else []
        points = [point for name in names for point in curves[name]]
        caption = (
            "Success had the same episodes been cut at a smaller budget. No agent is told its budget, so each cut is "
            "the episode that this budget would have given. "
            + curve_note(subject, points, subject.compared, intervals=len(part) <= _MOST_BANDS)
        )
        draw = partial(_budgets, curves, best, multiplier, part, subject.words.places)
        yield Chart(f"success-by-budget{suffix}", "Success against budget", caption, draw)


def _budgets(
    curves: Mapping[str, list[Point]], best: Sequence[Point], multiplier: float | None, part: Part, places: str
) -> PanelFigure:
    figure, (axes,) = style.new_panels(2.5, 1)
    for index, name in part:
        marks.line(axes, curves[name], index, band=len(part) <= _MOST_BANDS, every=4)
    handles: list[Artist] = [style.key(index, linestyle="-") for index, _ in part]
    names = [name for _, name in part]
    if best:
        axes.plot([point.x for point in best], [point.value for point in best], **marks.DASHED)
        handles, names = [*handles, style.reference_key()], [*names, REFERENCE_NAME]
    axes.set(xlim=(0, multiplier or 1), ylim=(0, 1.02), ylabel="Success")
    axes.set_xlabel(f"Budget, as a multiple of the world's {places}" if multiplier else "Share of each world's budget")
    axes.grid(axis="y")
    style.as_number(axes.xaxis, 6)
    style.as_percent(axes.yaxis)
    style.add_legend(figure, handles, names)
    return figure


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
        note = figure_note(subject, lot.pick(order), LAPSES, subject.probed)
        draw = partial(lapse_bars, subject, groups, LAPSES, lot)
        yield Chart(f"lapses{lot.suffix}", "Lapses on probes", f"{same}{EPISODE_LAPSE} {CUT} {note}", draw)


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
        caption = f"{reading} {curve_note(subject, points, subject.probed.compared)}"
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
