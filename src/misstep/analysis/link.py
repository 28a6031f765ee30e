"""Fits success against the logarithm of an error rate across agents, as in the paper's headline figure."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from misstep.analysis.clusters import aggregation_of, own_totals
from misstep.analysis.intervals import jackknife_variance
from misstep.analysis.looks import ALPHA
from misstep.analysis.metrics import HEADLINE, METRICS, metrics_for
from misstep.analysis.pairing import comparable_groups, described, unassisted, without_references
from misstep.analysis.results import Result
from misstep.analysis.table import Floats, Rows, Table
from misstep.errors import InputError

FEWEST_AGENTS = 5
_FEWEST_POINTS = 3  # any two lie on a line
_LARGE_FALL = 0.2  # in R², when one point is left out
_NEARLY_ONE = 1 - 1e-9


@dataclass(frozen=True)
class FitPoint(Result):
    """One agent's outcome and error rate. A `floored` agent made no error, and is given the rate of half an error."""

    condition: Any
    success: float
    error_rate: float
    floored: bool


@dataclass(frozen=True, kw_only=True)
class Link(Result):
    """The least-squares line `outcome = intercept + slope * log10(error rate)`, with R² and its 95% interval.

    `setting` is None for the fit over all settings. `references` are the reference agents, which are left out.
    `r_squared_without_floored` is R² without the floored points, if there are some and a line can still be fitted.
    `rests_on` is the agent, if any, without which R² falls by 0.2 or more, to `r_squared_without_it`.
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
    sentence: str = ""
    r_squared_without_floored: float | None
    references: tuple[Any, ...]
    setting: str | None
    outcome: str
    rests_on: Any
    r_squared_without_it: float | None
    incomplete: tuple[Any, ...] = field(repr=False)  # the agents that did not play every setting


def success_links(rows: Rows, *, by: str = "condition", aggregate: str = "mean") -> list[Link]:
    """Fits every line that the paper's two rates allow: over all settings first, and then for each setting."""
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


def _on_the_same_settings(levels: Mapping[Any, Table]) -> tuple[Mapping[Any, Table], tuple[Any, ...]]:
    """Makes the agents' means comparable, and names the agents that did not play every setting.

    Those agents are left out if enough others remain. Otherwise all are cut to the settings that they share.
    """
    played = {name: set(part.codes("env", "setting").tolist()) for name, part in levels.items()}
    every: set[int] = set().union(*played.values())
    incomplete = tuple(name for name in levels if played[name] != every)
    if not incomplete or len(levels) - len(incomplete) >= FEWEST_AGENTS:
        return {name: part for name, part in levels.items() if name not in incomplete}, incomplete
    if not (common := list(every.intersection(*played.values()))):
        raise InputError("the agents have no setting in common, so no one line fits them all.")
    return {name: part.take(np.isin(part.codes("env", "setting"), common)) for name, part in levels.items()}, incomplete


def success_link(
    rows: Rows, metric: str, *, by: str = "condition", aggregate: str = "mean", setting: str | None = None
) -> Link:
    """Fits one line, with a point for each level of `by`, from all of its episodes or from those in one `setting`.

    Assisted episodes and reference agents are left out. Raises InputError if no line can be fitted.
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
    levels, incomplete = _on_the_same_settings(table.levels(by))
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
    without_each = np.tanh(_left_out(x, y)) ** 2
    rests = r_squared - without_each.min() >= _LARGE_FALL
    exact = np.array([not point.floored for point in points])
    can_refit = _FEWEST_POINTS <= exact.sum() < len(points) and _varies(x[exact]) and _varies(y[exact])
    return Link(
        metric=metric,
        r_squared=r_squared,
        low=low,
        high=high,
        slope=slope,
        intercept=intercept,
        points=tuple(points),
        aggregate=aggregate,
        rules=table.rules,
        r_squared_without_floored=math.tanh(_fisher_z(x[exact], y[exact])) ** 2 if can_refit else None,
        references=references,
        setting=setting,
        outcome=table.outcome,
        rests_on=points[int(without_each.argmin())].condition if rests else None,
        r_squared_without_it=float(without_each.min()) if rests else None,
        incomplete=incomplete,
    )


def _varies(values: Floats) -> Any:
    return np.ptp(values, axis=-1) > 1e-12


def _fisher_z(x: Floats, y: Floats) -> Any:
    """Fisher's z of the correlation along the last axis. It is 0 where either variable is constant."""
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    scale = np.where(_varies(x) & _varies(y), np.sqrt((x**2).sum(axis=-1) * (y**2).sum(axis=-1)), np.inf)
    return np.arctanh(np.clip((x * y).sum(axis=-1) / scale, -_NEARLY_ONE, _NEARLY_ONE))


def _left_out(x: Floats, y: Floats) -> Floats:
    """For each point, Fisher's z of the correlation among all the other points."""
    others = np.nonzero(~np.eye(len(x), dtype=bool))[1].reshape(len(x), -1)
    return np.asarray(_fisher_z(x[others], y[others]))


def r_squared_interval(x: Floats, y: Floats) -> tuple[float, float, float]:
    """R² with Fisher's 95% interval, which the jackknife widens where the fit depends on a few agents."""
    size, z = len(x), _fisher_z(x, y)
    reach = max(
        special.ndtri(1 - ALPHA / 2) / math.sqrt(size - 3),
        special.stdtrit(size - 1, 1 - ALPHA / 2) * math.sqrt(jackknife_variance(_left_out(x, y))),
    )
    return math.tanh(z) ** 2, math.tanh(max(0, abs(z) - reach)) ** 2, math.tanh(abs(z) + reach) ** 2
