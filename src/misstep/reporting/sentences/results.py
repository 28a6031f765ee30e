"""Writes the sentence that states each kind of result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import TypeVar

from misstep.analysis.answers import Answer
from misstep.analysis.bottleneck import REFERENCE, SKILL_HELPED, Bottleneck
from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import confounds
from misstep.analysis.decisions import Decision
from misstep.analysis.differences import Difference, Gap
from misstep.analysis.gate import INCONCLUSIVE, Check
from misstep.analysis.link import Link
from misstep.analysis.looks import ALPHA
from misstep.analysis.metrics import HEADLINE, METRICS, PREFIXES, SKILLS, STYLE, WASTE
from misstep.analysis.summary import Noise
from misstep.analysis.table import Table
from misstep.io.text import count, listed

MOST_NAMED = 6  # a sentence names this many agents, and counts the rest
MECHANICAL = "Part of this link is automatic, since any agent makes more errors in the episodes that it fails."
_HELP = {"explore": "Help with exploring", "exploit": "Help with exploiting", "both": "Help with both"}
FLAWLESS = 0.02  # with a lapse up to this, an agent makes too few errors to be told apart from others by them
LAPSE_SCALE = "where 0 is flawless and 1 is random"
_DOING = {"exploration": "exploring", "exploitation": "exploiting"}
_WITH_NEEDS = {
    "exploration": ("finding what the task needs", "of the needs"),
    "exploitation": ("using what it found", "of the needs that both found"),
}
_MOST_DISAGREEMENTS = 3
R = TypeVar("R", Bottleneck, Check, Decision, Difference, Link, Noise)


@singledispatch
def sentence_of(result: object) -> str:
    """States a result in one or a few sentences."""
    raise TypeError(f"there is no sentence for a {type(result).__name__}.")


def with_sentences(results: Iterable[R]) -> list[R]:
    """Copies of the results, each with its `sentence` filled in."""
    return [replace(one, sentence=sentence_of(one)) for one in results]


def answers_with_sentences(answers: Iterable[Answer], written: Iterable[Difference]) -> Iterator[Answer]:
    """Like `with_sentences`, and also for each answer's differences. Those that are `written` already are reused."""
    known = {one: one for one in written}
    for answer in answers:
        gaps = {name: known.get(one) or with_sentences([one])[0] for name, one in answer.differences.items()}
        yield replace(answer, differences=gaps, sentence=sentence_of(answer))


def with_confounds(one: Difference, table: Table) -> Difference:
    """Adds to the sentence of a pooled difference what else differs between its two levels, if anything does."""
    if not (others := confounds([table.levels(one.by)[name] for name in (one.condition, one.baseline)], one.by)):
        return one
    note = f"They also differ in {listed(others)}, so this is not the effect of {one.by}."
    return replace(one, sentence=f"{one.sentence} {note}")


def show_names(one: Gap) -> tuple[str, str]:
    return show_level(one.condition, one.by), show_level(one.baseline, one.by)


def _values(one: Gap) -> str:
    """Writes the two compared values, as in "62.0% against 50.0%"."""
    return f"{METRICS[one.metric].show(one.value)} against {METRICS[one.metric].show(one.baseline_value)}"


def _gap(one: Gap, confidence: float = 1 - ALPHA) -> str:
    """Writes the difference with its interval, as in "+12.0 points, 95% interval +3.1 to +20.9"."""
    metric = METRICS[one.metric]
    gap = metric.show(one.difference, difference=True) + (" points" if metric.kind == "share" else "")
    label = "" if one.low is None else f"{100 * confidence:.3g}% interval "
    return f"{gap}, {label}{metric.show_interval(one.low, one.high, difference=True)}"


def _values_on_worlds(one: Gap) -> str:
    among = "of the needs that both found, " if one.metric == "used_share" else ""
    return f"{_values(one)} {among}on {count(one.n, one.unit)}"


def _figures(one: Difference) -> str:
    return f"{_values_on_worlds(one)}{'' if one.paired else ', unpaired within settings'} ({_gap(one)})"


def _nothing_to_compare(one: Gap) -> str:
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
        return f"{'Decided' if one.settled else 'Undecided'}: {_difference(one)}"
    metric = METRICS[one.metric]
    return (
        f"Decided: {one.condition} is within {metric.show_margin(one.within)} of {one.baseline} on {metric.title}"
        f"{', though they differ' if one.distinguishable else ''}: {_figures(one)}."
    )


@sentence_of.register
def _check(one: Check) -> str:
    if one.value is None:
        return f"Inconclusive: {_nothing_to_compare(one)}"
    metric, result = METRICS[one.metric], one.verdict.replace("_", " ").capitalize()
    first = (
        f"{result}: {' against '.join(show_names(one))} on {metric.title}, {_values_on_worlds(one)} "
        f"({_gap(one, one.confidence)}; margin {metric.show_margin(one.margin)})."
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
        sentences.append(f"{_HELP[given.assist]} changes it by {_gap(given.gain)}{taken}.")
    if one.remaining:
        sentences.append(
            "Even with both kinds of help, the agent moves by itself whenever it could either explore or do a ready "
            f"task. If {REFERENCE} makes those moves too, success changes by a further {_gap(one.remaining)}."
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


@sentence_of.register
def _answer(answer: Answer) -> str:
    first = next(iter(answer.differences.values()))
    if first.unit == "task":
        return " ".join(_on_needs(answer, *show_names(first)))
    sentence = " ".join(_on_factor(answer, answer.factor) if answer.factor else _on_agents(answer, *show_names(first)))
    return f"On probes, {sentence}" if first.unit == "probe" else sentence


def _skills(answer: Answer, better: str = "better", worse: str = "worse", preposition: str = "at") -> str:
    """Names the skills that differ, as in "better at exploring (lapse 0.10 against 0.60)". The first has its scale."""
    first = next(iter((*answer.better, *answer.worse)), None)

    def one(skill: str) -> str:
        when = (
            f"{preposition} {_DOING[skill]}" if skill in _DOING else "when it could either explore or do a ready task"
        )
        return f"{when} (lapse {_values(answer.skills[skill])}{f', {LAPSE_SCALE}' if skill == first else ''})"

    sides = (better, answer.better), (worse, answer.worse)
    return ", but ".join(f"{words} {listed(map(one, skills))}" for words, skills in sides if skills)


def _lapses(answer: Answer) -> list[float]:
    return [value for one in answer.skills.values() for value in (one.value, one.baseline_value) if value is not None]


def _both_flawless(answer: Answer) -> bool:
    return not (answer.better or answer.worse) and max(_lapses(answer), default=1) <= FLAWLESS


def _on_needs(answer: Answer, name: str, other: str) -> list[str]:
    """The answer for diagnosed logs."""
    sentences = [sentence_of(answer.outcome)] if answer.outcome and answer.outcome.n else []
    for skill, gap in answer.skills.items():
        if gap.n:
            doing, needs = _WITH_NEEDS[skill]
            verb = ("is not shown to differ from", "is better than", "is worse than")[gap.direction]
            sentences.append(f"{name} {verb} {other} at {doing} ({skill}): {_values(gap)} {needs} ({_gap(gap)}).")
    if (looping := answer.differences["looping"]).distinguishable or not sentences:
        sentences.append(sentence_of(looping))
    return sentences


def _on_agents(answer: Answer, name: str, other: str) -> Iterator[str]:
    """The answer for two conditions that do not test a factor."""
    if answer.outcome:
        yield sentence_of(answer.outcome)
    than = "" if answer.outcome else f" than {other}"
    if skills := _skills(answer, f"better{than}", f"worse{than}"):
        yield f"{name} is {skills}."
    elif not answer.outcome:
        yield f"no skill is shown to differ between {name} and {other}."
    elif _lapses(answer) and not _both_flawless(answer):
        yield "No skill is shown to differ."
    yield from _on_waste_and_style(answer, name)
    if answer.confounds:
        yield f"They differ in {listed(answer.confounds)}."


def _on_factor(answer: Answer, factor: str) -> Iterator[str]:
    """The answer for two levels of a factor."""
    name, base = (f"{factor}={show_level(one, factor)}" for one in (answer.level, answer.baseline_level))
    who, skills, outcome = f"{answer.subject}: " if answer.subject else "", _skills(answer), answer.outcome
    title = METRICS[outcome.metric].title if outcome else ""
    if answer.confounds:
        others = listed(answer.confounds)
        yield f"{who}{name} and {base} also differ in {others}, so a difference may not be due to {factor}."
        if outcome:
            yield f"{title.capitalize()} is {_values(outcome)} ({_gap(outcome)})."
        if skills:
            yield f"The first is {skills}."
        return
    effects = [_skills(answer, "helps", "hurts", "in")] if skills else []
    if not skills and (_lapses(answer) or not outcome):
        effects.append("shows no clear effect on any skill")
    if outcome:
        verb = ("does not clearly change", "raises", "lowers")[outcome.direction]
        effects.append(f"{verb} {title} ({_gap(outcome)})")
    yield f"{who}{name} {', and '.join(effects)}, compared with {base}."
    if outcome and not outcome.paired:
        yield "The two played different worlds, so they are compared unpaired, within settings."
    yield from _on_waste_and_style(answer, name)


def _on_waste_and_style(answer: Answer, name: str) -> Iterator[str]:
    """Where errors do not separate the two, says whether their wasted steps or their style do."""
    if flawless := _both_flawless(answer):
        errs = "Both seldom err" if any(_lapses(answer)) else "Neither errs"
        yield f"{errs} where there is a choice, so errors cannot separate them."
    elif answer.factor or answer.better or answer.worse:
        return
    if (waste := answer.differences.get(WASTE[0])) and waste.n and (flawless or waste.distinguishable):
        claim = ("Nor can wasted steps", f"{name} wastes more steps", f"{name} wastes fewer steps")[waste.direction]
        yield f"{claim}: {_values(waste)} ({_gap(waste)})."
    if (style := answer.differences.get(STYLE)) and style.distinguishable:
        often = "more" if style.direction > 0 else "less"
        yield f"When a task is ready, {name} explores first {often} often: {_values(style)} ({_gap(style)})."


def disagreement(found: Iterable[Answer], scopes: Sequence[str] = SKILLS[:2]) -> Iterator[str]:
    """Gives one sentence if, for any pair, the paper's rate for a skill does not show what that skill's lapse shows."""
    cases: dict[str, list[str]] = {}
    for answer in (one for one in found if one.factor != "assist"):
        for scope in scopes:
            rate, lapse = (answer.differences.get(name) for name in (f"{scope}_error_rate", f"episode_{scope}_lapse"))
            if rate and lapse and rate.n and lapse.n and rate.direction != lapse.direction:
                verb = ("shows no difference", "is higher", "is lower")[rate.direction]
                who = str(answer.condition) if answer.factor else f"{answer.condition} against {answer.baseline}"
                cases.setdefault(f"{scope} error {verb} for", []).append(who)
    if cases:
        each = "; ".join(f"{case} {listed(names, _MOST_DISAGREEMENTS)}" for case, names in cases.items())
        yield (
            f"The paper's rates disagree with the lapses ({each}). The rates count some moves under both skills, so "
            "trust the lapses."
        )
