"""Writes the sentence that states each kind of result."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import singledispatch
from typing import TypeVar

from misstep.analysis.bottleneck import REFERENCE, SKILL_HELPED, Bottleneck
from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import confounds
from misstep.analysis.decisions import Decision
from misstep.analysis.differences import Difference
from misstep.analysis.gate import INCONCLUSIVE, Check
from misstep.analysis.link import Link
from misstep.analysis.looks import ALPHA
from misstep.analysis.metrics import HEADLINE, METRICS, PREFIXES
from misstep.analysis.summary import Noise
from misstep.analysis.table import Table
from misstep.io.text import count, listed

MOST_NAMED = 6  # a sentence names this many agents, and counts the rest
MECHANICAL = "Part of this link is automatic, since any agent makes more errors in the episodes that it fails."
_HELP = {"explore": "Help with exploring", "exploit": "Help with exploiting", "both": "Help with both"}
R = TypeVar("R", Difference, Check, Decision, Link, Noise, Bottleneck)


@singledispatch
def sentence_of(result: object) -> str:
    """States a result in one or a few sentences."""
    raise TypeError(f"there is no sentence for a {type(result).__name__}.")


def with_sentences(results: Iterable[R]) -> list[R]:
    """Copies of the results, each with its `sentence` filled in."""
    return [replace(one, sentence=sentence_of(one)) for one in results]


def with_confounds(one: Difference, table: Table) -> Difference:
    """Adds to the sentence of a pooled difference what else differs between its two levels, if anything does."""
    if not (others := confounds([table.levels(one.by)[name] for name in (one.condition, one.baseline)], one.by)):
        return one
    note = f"They also differ in {listed(others)}, so this is not the effect of {one.by}."
    return replace(one, sentence=f"{one.sentence} {note}")


def show_names(one: Difference | Check) -> tuple[str, str]:
    return show_level(one.condition, one.by), show_level(one.baseline, one.by)


def show_values(one: Difference | Check) -> str:
    """As in "62.0% against 50.0%"."""
    return f"{METRICS[one.metric].show(one.value)} against {METRICS[one.metric].show(one.baseline_value)}"


def show_gap(one: Difference | Check, confidence: float = 1 - ALPHA) -> str:
    """As in "+12.0 points, 95% interval +3.1 to +20.9"."""
    metric = METRICS[one.metric]
    gap = metric.show(one.difference, difference=True) + (" points" if metric.kind == "share" else "")
    label = "" if one.low is None else f"{100 * confidence:.3g}% interval "
    return f"{gap}, {label}{metric.show_interval(one.low, one.high, difference=True)}"


def _values_on_worlds(one: Difference | Check) -> str:
    among = "of the needs that both found, " if one.metric == "used_share" else ""
    return f"{show_values(one)} {among}on {count(one.n, one.unit)}"


def _figures(one: Difference) -> str:
    return f"{_values_on_worlds(one)}{'' if one.paired else ', unpaired within settings'} ({show_gap(one)})"


def _nothing_to_compare(one: Difference | Check) -> str:
    return f"{listed(show_names(one))} have no {one.unit} on which both have a value for {METRICS[one.metric].title}."


@sentence_of.register
def _difference(one: Difference) -> str:
    if one.p_value is None:
        return _nothing_to_compare(one)
    (name, baseline), title = show_names(one), METRICS[one.metric].title
    if one.distinguishable:
        mixes = one.metric in (*HEADLINE[1:], *PREFIXES)
        note = " This rate depends on both skills, so see the lapses for which one differs." if mixes else ""
        side = "higher" if one.direction > 0 else "lower"
        return f"{name} is {side} than {baseline} on {title}: {_figures(one)}.{note}"
    corrected = f", after correcting for {one.comparisons} comparisons" if one.p_value < ALPHA else ""
    sentence = f"The data cannot tell {name} from {baseline} on {title}{corrected}: {_figures(one)}."
    if one.n_needed:
        sentence += f" To show a true difference of this size, a run needs about {count(one.n_needed, one.unit)}."
    return sentence


@sentence_of.register
def _decision(one: Decision) -> str:
    if one.within is None:
        return f"{'Decided' if one.settled else 'Undecided'}: {sentence_of(one.tested)}"
    metric = METRICS[one.metric]
    return (
        f"Decided: {one.condition} is within {metric.show_margin(one.within)} of {one.baseline} on {metric.title}"
        f"{', though they differ' if one.tested.distinguishable else ''}: {_figures(one.tested)}."
    )


@sentence_of.register
def _check(one: Check) -> str:
    if one.value is None:
        return f"Inconclusive: {_nothing_to_compare(one)}"
    metric, result = METRICS[one.metric], one.verdict.replace("_", " ").capitalize()
    first = (
        f"{result}: {' against '.join(show_names(one))} on {metric.title}, {_values_on_worlds(one)} "
        f"({show_gap(one, one.confidence)}; margin {metric.show_margin(one.margin)})."
    )
    return " ".join([first, *_reasons(one)])


def _reasons(one: Check) -> Iterator[str]:
    """Says why a check passed at once, or why it could not pass."""
    unread, interrupted, worlds, values = one.missing
    if one.identical:
        yield f"Both made the same moves on every {one.unit}."
    elif one.verdict == INCONCLUSIVE and not any(one.missing):
        remedy = (
            f"a run of about {count(one.n_needed, one.unit)} would settle it" if one.n_needed else "widen the margin"
        )
        yield f"The interval reaches both sides of the margin; {remedy}."
    if unread:
        yield f"{count(unread, 'episode')} could not be read; fix the logs, and score them again."
    for name, number in () if unread else interrupted:
        noun = "interrupted probe" if one.unit == "probe" else "interrupted episode"
        yield f"{show_level(name, one.by)} has {count(number, noun)}; resume its run."
    if worlds:
        yield f"It finished only {worlds[0]:,} of the baseline's {count(worlds[1], one.unit)}; add the others."
    if values:
        title = METRICS[one.metric].title
        yield f"The {title} of {count(values, 'episode')} is unknown, although the baseline's is known."


@sentence_of.register
def _noise(one: Noise) -> str:
    metric, worlds = METRICS[one.metric], count(one.n, one.unit)
    if not one.varying:
        return f"The {metric.title} of {one.condition} is the same in every repeat of {worlds}."
    return (
        f"From one repeat to the next, the {metric.title} of {one.condition} has a standard deviation of "
        f"{metric.show_margin(one.sd)}; repeats disagree on {round(one.varying * one.n):,} of {worlds}."
    )


@sentence_of.register
def _link(one: Link) -> str:
    outcome, rate = METRICS[one.outcome].title, METRICS[one.metric].title
    sentences = [
        f"Across {len(one.points)} agents{f' in {one.setting}' if one.setting else ''}, the fit of {outcome} against "
        f"log {rate} has R² = {one.r_squared:.2f} (95% interval {one.low:.2f} to {one.high:.2f})."
    ]
    if one.slope > 0:
        sentences.append(f"The line rises: more errors go with more {outcome}.")
    if one.rests_on is not None:
        sentences.append(f"It rests on one point: without {one.rests_on}, R² is {one.r_squared_without_it:.2f}.")
    if any(point.condition in one.incomplete for point in one.points):
        sentences.append("Only the settings that every agent played are used.")
    elif one.incomplete:
        sentences.append(f"Agents that did not play every setting are left out ({listed(one.incomplete, MOST_NAMED)}).")
    sentences.append(MECHANICAL)
    if floored := [point.condition for point in one.points if point.floored]:
        refit = one.r_squared_without_floored
        sentences.append(
            f"A rate of 0 has no logarithm, so it counts as half an error ({listed(floored, MOST_NAMED)}). "
            f"Without {'that point' if len(floored) == 1 else 'those points'}, "
            + (f"no line can be fitted for {rate}." if refit is None else f"R² for {rate} is {refit:.2f}.")
        )
    if one.references:
        sentences.append(f"Reference agents are left out ({listed(one.references)}).")
    return " ".join(sentences)


@sentence_of.register
def _bottleneck(one: Bottleneck) -> str:
    sentences = [_weakness(one), f"Without help, its success is {METRICS['success'].show(one.unassisted.value)}."]
    for given in one.helps:
        share = given.taken_over.value
        taken = "" if share is None else f", and takes over {share:.0%} of the moves"
        sentences.append(f"{_HELP[given.assist]} changes it by {show_gap(given.gain)}{taken}.")
    if one.remaining:
        sentences.append(
            "Even with both kinds of help, the agent moves by itself whenever it could either explore or do a ready "
            f"task. If {REFERENCE} makes those moves too, success changes by a further {show_gap(one.remaining)}."
        )
    return " ".join(sentences)


def _weakness(one: Bottleneck) -> str:
    if one.bottleneck is None:
        return f"The data do not show which weakness, if any, lowers the success of {one.name}."
    if one.bottleneck == "both":
        return f"{one.name} is held back by both exploration and exploitation; the data cannot say which matters more."
    if one.helps_differ:
        return f"The bottleneck of {one.name} is {one.bottleneck}."
    tried = [given.assist for given in one.helps]
    untried = [skill for assist, skill in SKILL_HELPED.items() if assist not in tried]
    doubt = f"help with {untried[0]} was not tried" if untried else "the data cannot say whether the other matters less"
    return f"Weak {one.bottleneck} lowers the success of {one.name}; {doubt}."
