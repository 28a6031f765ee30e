"""Charts with a line for each group: over the course of an episode, by budget, and by the age of a probe's facts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from matplotlib.artist import Artist

from misstep.analysis.conditions import show_level
from misstep.analysis.curves import COURSE_MEASURES, Point, budget_multiplier, course, success_by_budget
from misstep.analysis.metrics import LAPSES
from misstep.analysis.summary import lapse_curve
from misstep.analysis.table import Table
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart
from misstep.reporting.map_report.subject import (
    Subject,
    curve_note,
)
from misstep.reporting.replays.episodes import REFERENCE_NAME

# The title and the unit of each measure of an episode's course.
_COURSE_PANELS = {
    "exploration_error_rate": ("Exploration error", "Error rate"),
    "exploitation_error_rate": ("Exploitation error", "Error rate"),
    "coverage": ("Coverage", "Share of {places} visited"),
    "new_cells_while_ready": ("New ground, task ready", "Share of such steps"),
}
_RATES = COURSE_MEASURES[:2]
_NEW_GROUND = (
    "The last panel counts the steps made while a task was ready. It tells an explorer, who keeps finding new ground, "
    "from an exploiter, who heads for that task over known ground. "
)
_MOST_BANDS = 3  # more interval bands would hide each other
_FEWEST_CLUSTERS = 3

Curves = Mapping[str, Mapping[str, list[Point]]]  # for each group, the curve of each measure
Part = Sequence[tuple[int, str]]  # the groups in one chart: each one's place in the summary, and its name


def _parts(curves: Curves) -> list[Part]:
    return style.in_parts([(index, name) for index, name in enumerate(curves) if any(curves[name].values())])


def _caption(subject: Subject, text: str, curves: Curves, part: Part) -> str:
    points = [point for _, name in part for curve in curves[name].values() for point in curve]
    return f"{text} {curve_note(subject, points, subject.compared, intervals=len(part) <= _MOST_BANDS)}"


def _keys(part: Part) -> list[tuple[str, Artist]]:
    return [(name, style.key(index)) for index, name in part]


def behaviour(subject: Subject) -> Iterator[Chart]:
    """The error rates and the coverage over the course of an episode."""
    curves = {name: _course(subject, rows) for name, rows in subject.groups.items()}
    measures = [one for one in COURSE_MEASURES if one in _RATES or any(own[one] for own in curves.values())]

    def draw(part: Part) -> PanelFigure:
        rows = 2 if len(measures) == 4 else 1
        figure, panels = style.new_panels(2.1, len(measures) // rows, rows)
        for axes, measure in zip(panels, measures, strict=True):
            for index, name in part:
                marks.line(axes, curves[name][measure], index, band=len(part) <= _MOST_BANDS, every=3)
            alike = _RATES if measure in _RATES else [measure]
            top = max([0.1, *(point.value for _, name in part for one in alike for point in curves[name][one])])
            title, unit = _COURSE_PANELS[measure]
            axes.set(title=title, xlabel="Share of the episode played", xlim=(0, 1))
            axes.set(ylabel=unit.format(places=subject.words.places), ylim=(0, min(1, 1.3 * top)))
            axes.grid(axis="y")
            marks.say_if_empty(axes)
            style.as_percent(axes.xaxis, (0, 0.5, 1))
            if measure in _RATES:
                style.as_number(axes.yaxis)
            else:
                style.as_percent(axes.yaxis, None)
        style.add_legend(figure, _keys(part))
        return figure

    text = (
        "Exploration error, exploitation error and any coverage, with each episode cut into tenths of its own length. "
        f"{_NEW_GROUND if COURSE_MEASURES[-1] in measures else ''}Points that rest on fewer than {_FEWEST_CLUSTERS} "
        "independent worlds are left out, where there are that many."
    )
    title = "Behaviour over the course of an episode"
    return style.charts("course", title, _parts(curves), partial(_caption, subject, text, curves), draw)


def _course(subject: Subject, rows: Table) -> dict[str, list[Point]]:
    curves = course(rows, aggregate=subject.aggregate)
    most = max((point.clusters for curve in curves.values() for point in curve), default=0)
    return {
        name: [one for one in curve if one.clusters >= min(_FEWEST_CLUSTERS, most)] for name, curve in curves.items()
    }


def budgets(subject: Subject) -> Iterator[Chart]:
    """Success at each smaller budget. Groups that were scored from logs may have no budget, and get no line."""
    multiplier, places = budget_multiplier(subject.compared), subject.words.places

    def curve(rows: Table) -> list[Point]:
        has_budgets = np.isfinite(rows.numbers("budget")).all()
        points = success_by_budget(rows, aggregate=subject.aggregate) if has_budgets else []
        return [point._replace(x=point.x * (multiplier or 1)) for point in points]

    def draw(part: Part) -> PanelFigure:
        (figure, (axes,)), keys = style.new_panels(2.5, 1), _keys(part)
        for index, name in part:
            marks.line(axes, curves[name]["success"], index, band=len(part) <= _MOST_BANDS, every=4)
        if subject.reference and subject.frontier not in dict(keys) and (best := curve(subject.reference)):
            axes.plot([point.x for point in best], [point.value for point in best], **marks.DASHED)
            keys.append((REFERENCE_NAME, marks.DASHED_KEY))
        label = f"Budget, as a multiple of the world's {places}" if multiplier else "Share of each world's budget"
        axes.set(xlim=(0, multiplier or 1), ylim=(0, 1.02), xlabel=label, ylabel="Success")
        axes.grid(axis="y")
        style.as_number(axes.xaxis, 6)
        style.as_percent(axes.yaxis)
        style.add_legend(figure, keys)
        return figure

    curves = {name: {"success": curve(rows)} for name, rows in subject.groups.items()}
    name, title = "success-by-budget", "Success against budget"
    text = (
        "Success had the same episodes been cut at a smaller budget. No agent is told its budget, so each cut is the "
        "episode that this budget would have given."
    )
    return style.charts(name, title, _parts(curves), partial(_caption, subject, text, curves), draw)


def lapse_by_age(subject: Subject) -> Iterator[Chart]:
    """Lapses against the age of the needed fact. Probe set 2 is built so that age says nothing, and gets no chart."""
    probes, field = subject.probed.compared, subject.probed.field
    if not probes.has("fact_age") or any(probes.values("length")):
        return
    curves: Curves = {name: defaultdict(list) for name in subject.probed.groups}
    for metric in LAPSES:
        # Each skill's probes have their own spread of ages, and so their own bins.
        for one in lapse_curve(probes.where("third", metric.removesuffix("_lapse")), metric=metric, by=field, bins=4):
            point = Point(one.group["fact_age"], one.value or 0, one.low, one.high, one.clusters)
            curves[show_level(one.group[field], field)][metric].append(point)
    text = (
        "Forgetting shows as a line that starts low, rises, and levels off once the facts are older than the agent's "
        "memory. Each point stands at the median age of a bin, and bins hold about equally many probes."
    )
    title, label = "Lapse against the age of the needed fact", "Steps since the fact was seen"
    yield from _lapse_charts(subject, curves, "lapse-by-age", title, label, text)


def lapse_by_length(subject: Subject) -> Iterator[Chart]:
    if not subject.probed.compared.has("length"):
        return
    curves: Curves = {name: defaultdict(list) for name in subject.probed.groups}
    for name, rows in subject.probed.groups.items():
        for length, metric in product(sorted(set(subject.probed.compared.values("length"))), LAPSES):
            if (one := subject.estimate(rows.where("length", length), metric)).value is not None:
                curves[name][metric].append(Point(length, one.value, one.low, one.high, one.clusters))
    text = (
        "A line that rises points to trouble with long histories, which have larger maps and older facts. Probes lie "
        "in the last two thirds of a history."
    )
    title, label = "Lapse against the length of the history", "Length of the history, in steps"
    yield from _lapse_charts(subject, curves, "lapse-by-length", title, label, text)


def _lapse_charts(subject: Subject, curves: Curves, name: str, title: str, label: str, text: str) -> Iterator[Chart]:
    def caption(part: Part) -> str:
        points = [point for _, group in part for curve in curves[group].values() for point in curve]
        return f"{text} {curve_note(subject, points, subject.probed.compared)}"

    def draw(part: Part) -> PanelFigure:
        figure, panels = style.new_panels(2.1, 3)
        for axes, metric in zip(panels, LAPSES, strict=True):
            for index, group in part:
                marks.line(axes, curves[group][metric], index, band=True)
            marks.say_if_empty(axes)
            axes.axhline(1, **marks.DASHED)
            axes.set(title=style.title_of(metric), xlabel=label, xlim=(0, None))
            axes.grid(axis="y")
        top = max(1.15, *(axes.get_ylim()[1] for axes in panels))
        for axes in panels:
            axes.set_ylim(0, top)
            style.as_number(axes.yaxis)
            style.as_number(axes.xaxis)
        style.add_legend(figure, [*_keys(part), ("chance", marks.DASHED_KEY)])
        return figure

    if any(len(curve) > 1 for own in curves.values() for curve in own.values()):
        yield from style.charts(name, title, _parts(curves), caption, draw)
