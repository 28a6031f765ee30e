"""Success and errors by each factor of the study, and by each setting of the worlds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.lines import Line2D

from misstep.analysis.conditions import keys, show_level
from misstep.analysis.contrasts import effects
from misstep.analysis.metrics import EPISODE_LAPSES
from misstep.analysis.pairing import shared
from misstep.analysis.table import Table
from misstep.core.row import FACTORS
from misstep.reporting import captions
from misstep.reporting.colours import MUTED
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot
from misstep.reporting.levels import having, in_words, ordered_levels, varying_settings
from misstep.reporting.subject import Subject

_BEFORE = {"color": MUTED, "marker": "o", "markerfacecolor": "white"}


class Series(NamedTuple):
    """One colour of dots, with the episodes behind its dot in each row that has one."""

    name: str
    look: Mapping[str, Any]
    rows: Mapping[str, Table]


def asked(subject: Subject) -> Iterator[Chart]:
    """What the question is about stands first: a factor's effect on each skill, or a setting of the worlds."""
    for factor in _asked_factors(subject):
        yield from _lapses_by(subject, factor)
    for field in varying_settings(subject):
        if field in subject.by:
            yield from _by_setting(subject, field)


def by_factor(subject: Subject) -> Iterator[Chart]:
    for factor in FACTORS:
        if factor != "assist":
            if factor not in _asked_factors(subject):
                yield from _lapses_by(subject, factor)
            yield from _by_factor(subject, factor, subject.headline, "by", "errors", "")


def by_setting(subject: Subject) -> Iterator[Chart]:
    for field in varying_settings(subject):
        if field not in subject.by:
            yield from _by_setting(subject, field)


def _asked_factors(subject: Subject) -> list[str]:
    return [factor for factor in FACTORS if any(one.factor == factor for one in subject.played.contrasts)]


def _lapses_by(subject: Subject, factor: str) -> Iterator[Chart]:
    if subject.known(EPISODE_LAPSES):
        meaning = f"{captions.EPISODE_LAPSE} {captions.CUT} "
        yield from _by_factor(subject, factor, (subject.outcome, *EPISODE_LAPSES), "lapses-by", "lapses", meaning)


def _by_factor(
    subject: Subject, factor: str, metrics: Sequence[str], prefix: str, measured: str, meaning: str
) -> Iterator[Chart]:
    """A row for each model, with a dot for each level. The level that the others are compared with is hollow."""
    families, bases = _families(subject, factor)
    every = Table([row for rows in families.values() for row in rows.rows])
    series = []
    for index, level in enumerate(sorted(ordered_levels(every, factor), key=lambda level: level not in bases)):
        look = _BEFORE if bases == {level} else style.look(index)
        rows = {name: own for name, family in families.items() if (own := family.where(factor, level))}
        series.append(Series(show_level(level, factor), look, rows))
    words = in_words(factor)
    title = f"{style.title_of(subject.outcome)} and {measured} by {words}"
    for lot in style.lots(list(families), _row_height(len(series))):
        drawn = [
            (f"{name} ({one.name})", subject.estimate(one.rows[name], metric))
            for name in lot.pick(lot.names)
            for one in series
            for metric in metrics
            if name in one.rows
        ]
        caption = (
            f"{title}. The dots of a row are on the same worlds, and differ in {words} alone. {meaning}"
            + captions.estimates_note(subject, drawn, subject.compared)
        )
        draw = partial(_dots, subject, lot, metrics, series, f"{words}: ", "")
        yield Chart(f"{prefix}-{style.file_name(words)}{lot.suffix}", title, caption, draw)


def _families(subject: Subject, factor: str) -> tuple[dict[str, Table], set[Any]]:
    """The conditions that differ in the factor alone, under the name that they share; and their base levels."""
    asked_base = subject.played.baseline if subject.played.field == factor else None
    pairs = [one for one in effects(subject.compared, factor, asked_base) if not one.confounds]
    members: dict[str, list[str]] = {}
    for one in pairs:
        members.setdefault(one.baseline, [one.baseline]).append(one.condition)
    known, families = keys(subject.compared), {}
    for base, names in members.items():
        key = known[base]
        kin = [known[other] for other in members if known[other].agent == key.agent]
        levels = [
            f"{name}={show_level(level, name)}"
            for name, level in key.levels.items()
            if name != factor and any(other.levels.get(name) != level for other in kin)
        ]
        run = f"{key.run}: " if any(other.run != key.run for other in kin) else ""
        name = f"{run}{key.agent} [{', '.join(levels)}]" if levels else f"{run}{key.agent}"
        if rows := shared(subject.compared.where("condition", *names)):
            families[base if name in families else name] = rows
    return families, {one.baseline_level for one in pairs}


def _by_setting(subject: Subject, field: str) -> Iterator[Chart]:
    levels = [show_level(level, field) for level in ordered_levels(having(subject.compared, field), field)]
    series = [
        Series(name, style.look(index), {show_level(level, field): part for level, part in own.levels(field).items()})
        for index, (name, rows) in enumerate(subject.groups.items())
        if (own := having(rows, field))
    ]
    words = style.labels([in_words(field)], lines=1)[0]
    title = f"{style.title_of(subject.outcome)} and errors by {words}"
    caption = (
        f"{title}. Each level has worlds of its own, so the levels are not paired. {subject.note(intervals=False)} "
        "Lines are 95% intervals, and one world or graph gives none."
    )
    for suffix, part in style.in_parts(series):
        lot = Lot(suffix, levels, range(len(levels)), _row_height(len(part)))
        draw = partial(_dots, subject, lot, subject.headline, part, "", words.capitalize())
        yield Chart(f"by-{style.file_name(words)}{suffix}", title, caption, draw)


def _row_height(series: int) -> float:
    return max(0.36, 0.1 + 0.075 * series)


def _dots(
    subject: Subject, lot: Lot, metrics: Sequence[str], series: Sequence[Series], key: str, side: str
) -> PanelFigure:
    """`key` stands before each series' name in the legend, and `side` beside the rows' names."""
    names = lot.pick(lot.names)
    figure, panels = lot.panels(len(metrics))
    for axes, metric in zip(panels, metrics, strict=True):
        for place, one in enumerate(series):
            shift = 0.75 * ((place + 0.5) / len(series) - 0.5)
            tables = {row + shift: one.rows[name] for row, name in enumerate(names) if name in one.rows}
            marks.dots(axes, {row: subject.estimate(rows, metric) for row, rows in tables.items()}, one.look)
        marks.say_if_empty(axes)
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
        axes.set_title(style.title_of(metric))
    widest = max([0.1, *(axes.get_xlim()[1] for axes in panels[1:] if axes.lines)])
    for axes, metric in zip(panels, metrics, strict=True):
        if axes is not panels[0]:
            axes.set_xlim(right=widest)
        marks.scale_x(axes, metric)
    handles = [Line2D([], [], linestyle="none", markersize=5, **one.look) for one in series]
    texts = [f"{key}{one.name}" for one in series]
    if EPISODE_LAPSES[0] in metrics:
        parts = [rows for one in series for rows in one.rows.values()]
        marks.scale_lapses(panels[1:], (subject.estimate(rows, lapse) for rows in parts for lapse in EPISODE_LAPSES))
        handles, texts = [*handles, style.reference_key()], [*texts, "chance"]
    panels[0].set_ylabel(side)
    style.add_legend(figure, handles, texts)
    return figure
