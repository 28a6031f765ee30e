"""Success against the logarithm of an error rate, across conditions: the paper's headline figure."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import special

from misstep.analysis.clusters import aggregation_of, own_totals
from misstep.analysis.intervals import ALPHA, jackknife_variance
from misstep.analysis.metrics import HEADLINE, METRICS, metrics_for
from misstep.analysis.pairing import comparable_groups, described, unassisted, without_references
from misstep.analysis.table import Floats, Rows, Table
from misstep.errors import InputError
from misstep.io.text import listed

FEWEST_AGENTS = 5
MECHANICAL = "Part of this link is mechanical: even one agent errs more in the episodes that it fails."
_FEWEST_POINTS = 3  # any two lie on a line
_MOST_NAMED = 6
_LARGE_FALL = 0.2  # in R², when one point is left out
_NEARLY_ONE = 1 - 1e-9


@dataclass(frozen=True)
class FitPoint:
    """`success` is the value of the outcome. A `floored` agent made no error, and has the rate of half an error."""

    condition: Any
    success: float
    error_rate: float
    floored: bool


@dataclass(frozen=True)
class Link:
    """The least-squares line success = intercept + slope x log10(error rate), with R² and its 95% interval.

    `r_squared_without_floored` is the fit of the other points, if some are floored and a line can still be fitted.
    `references` are the reference agents, which are left out. `setting` is None for the fit over all settings.
    `rests_on` is the condition without which R² falls by 0.2 or more, to `r_squared_without_it`, if there is one.
    """

    metric: str
    r_squared: float
    low: float
    high: float
    slope: float
    intercept: float
    points: tuple[FitPoint, ...]
    aggregate: str
    rules: str | None
    sentence: str
    r_squared_without_floored: float | None = None
    references: tuple[Any, ...] = ()
    setting: str | None = None
    outcome: str = "success"
    rests_on: Any = None
    r_squared_without_it: float | None = None

    def row(self) -> dict[str, Any]:
        return {**asdict(self), "points": [asdict(point) for point in self.points], "references": list(self.references)}


def success_links(rows: Rows, *, by: str = "condition", aggregate: str = "mean") -> list[Link]:
    """Every line that can be fitted for the paper's two rates: over all settings first, and then for each setting."""
    table = described(rows, by=by)
    groups, links = comparable_groups(table, by), []
    for names in groups:
        part = table if len(groups) == 1 else table.where(by, *names)
        settings = list(part.levels("setting")) if part.has("setting") and len(names) >= FEWEST_AGENTS else []
        for setting in (None, *(settings if len(settings) > 1 else ())):
            for metric in HEADLINE[1:]:
                with suppress(InputError):
                    links.append(success_link(part, metric, by=by, aggregate=aggregate, setting=setting))
    return links


def _on_the_same_settings(levels: Mapping[Any, Table]) -> tuple[Mapping[Any, Table], str]:
    """A mean over other settings is not the same measure. The second result says what was left out for that reason."""
    played = {name: set(part.codes("env", "setting").tolist()) for name, part in levels.items()}
    every: set[int] = set().union(*played.values())
    if not (partial := [name for name in levels if played[name] != every]):
        return levels, ""
    if len(levels) - len(partial) >= FEWEST_AGENTS:
        note = f" Agents that did not play every setting are left out ({listed(partial, _MOST_NAMED)})."
        return {name: part for name, part in levels.items() if name not in partial}, note
    if not (common := list(every.intersection(*played.values()))):
        raise InputError("the agents have no setting in common, so no one line fits them all.")
    parts = {name: part.take(np.isin(part.codes("env", "setting"), common)) for name, part in levels.items()}
    return parts, " Only the settings that every agent played are used."


def success_link(
    rows: Rows, metric: str, *, by: str = "condition", aggregate: str = "mean", setting: str | None = None
) -> Link:
    """One point for each level of `by`, from all of its episodes, or from all of those in one `setting`.

    Assisted episodes and reference agents are left out. Raises InputError if no line is sound.
    """
    every = unassisted(described(rows, by=by))
    table = without_references(every)
    references = tuple(name for name in every.levels(by) if name not in table.levels(by))
    aggregate, outcome = aggregation_of(table, aggregate), METRICS[table.outcome].title
    (rate,) = metrics_for(table, metric)
    if rate.kind != "rate":
        raise InputError(f"{outcome} is fitted against an error rate, and {metric} is not one.")
    if setting is not None:
        table = table.levels("setting").get(setting, Table(()))
    levels, left_out = _on_the_same_settings(table.levels(by))
    points = []
    for name, part in levels.items():
        success, errors = (own_totals(part, one, aggregate)[0] for one in metrics_for(table, [table.outcome, metric]))
        if success and errors:
            floor = 0.5 / float(np.nansum(rate.read(part).opportunities))
            points.append(FitPoint(name, success.value, errors.value or floor, floored=not errors.value))
    if len(points) < FEWEST_AGENTS:
        raise InputError(
            f"a fit of {outcome} against an error rate needs at least {FEWEST_AGENTS} agents with that rate, "
            f"not {len(points)}."
        )
    x, y = np.log10([point.error_rate for point in points]), np.array([point.success for point in points])
    if all(point.floored for point in points) or not (_varies(x) and _varies(y)):
        raise InputError(f"{outcome} or {rate.title} is the same for every agent, so there is no line to fit.")
    slope, intercept = map(float, np.polyfit(x, y, 1))
    r_squared, low, high = r_squared_interval(x, y)
    sentence = (
        f"Across {len(points)} agents{f' in {setting}' if setting else ''}, {outcome} against log {rate.title} has "
        f"R² = {r_squared:.2f} (95% interval {low:.2f} to {high:.2f})."
    )
    if slope > 0:
        sentence += f" The line rises: more errors go with more {outcome}."
    without_each = np.tanh(_left_out(x, y)) ** 2
    rests_on = without_it = None
    if r_squared - without_each.min() >= _LARGE_FALL:
        rests_on, without_it = points[int(without_each.argmin())].condition, float(without_each.min())
        sentence += f" It rests on one point: without {rests_on}, R² is {without_it:.2f}."
    sentence += f"{left_out} {MECHANICAL}"
    exact = np.array([not point.floored for point in points])
    without = None
    if floored := [point.condition for point in points if point.floored]:
        sentence += f" A rate of 0 has no logarithm, so it counts as half an error ({listed(floored, _MOST_NAMED)})."
        sentence += f" Without {'that point' if len(floored) == 1 else 'those points'}, "
        if exact.sum() >= _FEWEST_POINTS and _varies(x[exact]) and _varies(y[exact]):
            without = math.tanh(_fisher_z(x[exact], y[exact])) ** 2
            sentence += f"R² for {rate.title} is {without:.2f}."
        else:
            sentence += f"{rate.title} gives no line."
    if references:
        sentence += f" Reference agents are left out ({listed(references)})."
    return Link(
        metric,
        r_squared,
        low,
        high,
        slope,
        intercept,
        tuple(points),
        aggregate,
        table.rules,
        sentence,
        r_squared_without_floored=without,
        references=references,
        setting=setting,
        outcome=table.outcome,
        rests_on=rests_on,
        r_squared_without_it=without_it,
    )


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-12)


def _fisher_z(x: Floats, y: Floats) -> float:
    r = float(np.corrcoef(x, y)[0, 1]) if _varies(x) and _varies(y) else 0.0
    return math.atanh(max(-_NEARLY_ONE, min(_NEARLY_ONE, r)))


def _left_out(x: Floats, y: Floats) -> Floats:
    """Fisher's z without each point in turn."""
    others, size = ~np.eye(len(x), dtype=bool), (len(x), len(x) - 1)
    xs, ys = (np.broadcast_to(values, others.shape)[others].reshape(size) for values in (x, y))
    xs, ys = xs - xs.mean(axis=1, keepdims=True), ys - ys.mean(axis=1, keepdims=True)
    varies = (np.ptp(xs, axis=1) > 1e-12) & (np.ptp(ys, axis=1) > 1e-12)
    scale = np.sqrt((xs**2).sum(axis=1) * (ys**2).sum(axis=1))
    r = np.divide((xs * ys).sum(axis=1), scale, out=np.zeros(len(x)), where=varies)
    return np.asarray(np.arctanh(r.clip(-_NEARLY_ONE, _NEARLY_ONE)))


def r_squared_interval(x: Floats, y: Floats) -> tuple[float, float, float]:
    """Fisher's interval over agents, widened by the jackknife where the fit hangs on a few of them."""
    size, z = len(x), _fisher_z(x, y)
    reach = max(
        special.ndtri(1 - ALPHA / 2) / math.sqrt(size - 3),
        special.stdtrit(size - 1, 1 - ALPHA / 2) * math.sqrt(jackknife_variance(_left_out(x, y))),
    )
    return math.tanh(z) ** 2, math.tanh(max(0, abs(z) - reach)) ** 2, math.tanh(abs(z) + reach) ** 2
