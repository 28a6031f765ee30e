"""Says what a run shows in a few sentences, starting with the answer to the user's question."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from misstep.analysis.answers import Answer, answers
from misstep.analysis.bottleneck import bottlenecks
from misstep.analysis.conditions import show_level
from misstep.analysis.counts import count_causes, most_refused
from misstep.analysis.differences import Rank, rank, worse_than_chance
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, METRICS, WASTE, lapses_for, metrics_for
from misstep.analysis.pairing import comparable_groups, described, unassisted, without_references
from misstep.analysis.summary import estimate
from misstep.analysis.table import Rows, Table
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import vocabulary_of
from misstep.io.text import count, listed
from misstep.reporting.sentences.logs import HOW_TO_DIAGNOSE, cause_sentence
from misstep.reporting.sentences.results import FLAWLESS, LAPSE_SCALE, MOST_NAMED, disagreement, sentence_of
from misstep.reporting.sentences.tables import show_command
from misstep.reporting.table import title_of

MOST_PAIRS = 3  # if there are more pairs of agents than this, they do not get a sentence each
_WEAK = 0.1  # a skill is called weak if the whole interval of its lapse lies above this
_MANY_REFUSALS, _MANY_REFUSALS_SHARE = 10, 0.25  # the share is of an agent's errors


def findings(
    rows: Rows,
    *,
    aggregate: str = "mean",
    by: str = "condition",
    baseline: Any = None,
    answered: Sequence[Answer] | None = None,
) -> list[str]:
    """The main results for episodes, logs or probes, most important first. `answered` saves computing `answers`."""
    if not (table := described(rows, by=by)):
        return []
    if answered is None:
        answered = answers(table, by=by, baseline=baseline, aggregate=aggregate)
    specific = baseline is not None or any(one.factor for one in answered)
    told = answered if specific or len(answered) <= MOST_PAIRS else []
    lines = [*map(sentence_of, told), *disagreement(told)]
    own = unassisted(table)
    rivals = without_references(own if by != "assist" else table)
    covered = {name for one in told for name in (one.condition, one.baseline)}
    if not specific or (by == "condition" and baseline is None and rivals.levels().keys() - covered):
        # If there is only one pair, its sentence has already said who leads.
        unsaid = rivals.levels(by).keys() - (covered if len(told) == 1 and not specific else set())
        metrics = LAPSES if table.holds_probes else [table.outcome]
        leaders = [line for name in metrics for line in _leaders(table, unsaid, name, by, aggregate)]
        lines = [*lines, *leaders] if specific else [*leaders, *lines]
    if table.holds_logs:
        return [*lines, *diagnoses(table, by)]
    if not table.holds_probes:
        lines = [*map(sentence_of, bottlenecks(table, aggregate=aggregate)), *lines]
    if not told:
        lines += [*_opposite_failures(answered), *_waste_of_the_flawless(table, without_references(own), by, aggregate)]
    if not specific:
        lines += [*_weak_at_both(without_references(own), by), *_failure_causes(rivals, by)]
    return [*lines, *_refusals(own, by), *_worse_than_chance(own), *_references(own, aggregate)]


def _vocabulary(env: str | None) -> Vocabulary:
    return vocabulary_of(env) if env else Vocabulary()


def diagnoses(table: Table, by: str) -> Iterator[str]:
    """Says how the failures in logs split by cause, for the agents that fail most."""
    counts = count_causes(table, by)
    for one in sorted(counts, key=lambda one: -one.failed.total())[:MOST_NAMED]:
        yield cause_sentence(replace(one, condition=show_level(one.condition, by)))
    if not all(one.has_references for one in counts):
        yield HOW_TO_DIAGNOSE


def _worse_than_chance(table: Table) -> Iterator[str]:
    for metric in lapses_for(table):
        title, names = title_of(metric), worse_than_chance(without_references(table), metric)
        if len(names) == 1:
            lapse = estimate(table.levels()[names[0]], metric)
            yield f"{names[0]} is worse than chance: its {title} is {lapse}, {LAPSE_SCALE}."
        elif names:
            yield f"{listed(names, MOST_NAMED)} are worse than chance: their {title} is above 1, {LAPSE_SCALE}."


def _weak_at_both(table: Table, by: str) -> Iterator[str]:
    """Names the agents that are weak at both skills. A long list would mislead, as the worst seldom reach a task."""
    weak = []
    for name, part in table.levels(by).items() if len(table.levels(by)) <= MOST_NAMED else ():
        exploring, exploiting = (estimate(part, lapse) for lapse in lapses_for(table)[:2])
        if min(exploring.low or 0, exploiting.low or 0) > _WEAK:
            weak.append((show_level(name, by), exploring, exploiting))
    if len(weak) > MOST_PAIRS:
        yield (
            f"{listed((name for name, _, _ in weak), MOST_NAMED)} are weak at both skills: in exploring and in "
            f"exploiting, their lapses are above {_WEAK}, {LAPSE_SCALE}."
        )
        return
    for name, exploring, exploiting in weak:
        yield (
            f"{name} is weak at both skills: its lapse is {exploring} in exploring and {exploiting} in exploiting, "
            f"{LAPSE_SCALE}."
        )


def _references(table: Table, aggregate: str) -> Iterator[str]:
    for name, part in table.levels().items():
        if not table.holds_probes and name not in without_references(table).levels():
            value = estimate(part, table.outcome, aggregate=aggregate)
            yield f"For reference, the {METRICS[table.outcome].title} of {name} is {value}."


def _leaders(table: Table, among: Collection[Any], metric: str, by: str, aggregate: str) -> Iterator[str]:
    """Says who leads on a metric, with a sentence for each group of levels that can be compared with each other."""
    ranks = [one for one in rank(table, metric, by=by, aggregate=aggregate) if one.condition in among] if among else []
    groups = sorted(comparable_groups(table, by), key=len, reverse=True)
    for names in groups:
        if own := [one for one in ranks if one.condition in names]:
            sentence = _standings(own, metrics_for(table, metric)[0].better == "higher", by)
            if len(groups) > 1 and len(_environments(table)) > 1:
                yield f"In {listed(_environments(table.where(by, *names)))}: {sentence}"
            elif len(groups) > 1 and len(names) == 1:
                yield f"{sentence} It is not ranked, as its {table.unit}s or budgets differ from the others'."
            else:
                yield sentence


def _environments(table: Table) -> list[str]:
    return [] if table.holds_logs else sorted({_vocabulary(env).name for env in set(table.values("env"))})


def _standings(ranks: list[Rank], higher_is_better: bool, by: str) -> str:
    """Names the highest and the lowest value, and the conditions that the tests cannot tell from the best."""
    title = METRICS[ranks[0].estimate.metric].title
    ranks = sorted(ranks, key=lambda one: one.estimate.value or 0, reverse=higher_is_better)
    best, last = _equal_to(ranks[0], ranks), _equal_to(ranks[-1], ranks)
    top, bottom = (listed([show_level(one.condition, by) for one in some], MOST_NAMED) for some in (best, last))
    if len(ranks) == 1:
        return f"The {title} of {top} is {best[0].estimate}."
    if len(best) == len(ranks):
        return f"{top} tie on {title}, at {_figure(best)}."
    if all(other.condition in one.tied_with for one in ranks for other in ranks if other is not one):
        return (
            f"The data cannot tell the conditions apart on {title}, which runs from {_figure(last)} for "
            f"{bottom} to {_figure(best)} for {top}."
        )
    good, bad = ("highest", "lowest") if higher_is_better else ("lowest", "highest")
    close = [show_level(one.condition, by) for one in ranks[len(best) :] if one.condition in best[0].tied_with]
    leader = top if len(best) == 1 else "the best"
    ties = f" The data cannot tell {leader} from {listed(close, MOST_NAMED)}." if close else ""
    return (
        f"{top} {'has' if len(best) == 1 else 'tie for'} the {good} {title}, at {_figure(best)}, and "
        f"{bottom} {'has' if len(last) == 1 else 'tie for'} the {bad}, at {_figure(last)}.{ties}"
    )


def _equal_to(one: Rank, ranks: Sequence[Rank]) -> list[Rank]:
    """The ranks whose value is printed the same as this one's."""
    show = METRICS[one.estimate.metric].show
    return [other for other in ranks if show(other.estimate.value) == show(one.estimate.value)]


def _figure(equals: Sequence[Rank]) -> str:
    """The value that these ranks share, with its interval if they share that too."""
    first = equals[0].estimate
    return str(first) if len({str(one.estimate) for one in equals}) == 1 else METRICS[first.metric].show(first.value)


def _opposite_failures(answered: Iterable[Answer]) -> Iterator[str]:
    """Names the clearest pair, if any, in which one agent explores worse and the other exploits worse."""
    opposed = []
    for one in answered:
        exploring, exploiting = (one.skills.get(skill) for skill in ("exploration", "exploitation"))
        if exploring and exploiting and exploring.direction * exploiting.direction < 0:
            names = (one.condition, one.baseline)[:: exploring.direction]
            opposed.append(((exploring.difference or 0) * (exploiting.difference or 0), *names))
    if opposed:
        _, first, second = min(opposed, key=lambda one: one[0])
        yield f"{first} and {second} err in opposite ways: the first more in exploring, the second in exploiting."


def _waste_of_the_flawless(table: Table, rivals: Table, by: str, aggregate: str) -> Iterator[str]:
    """Among the agents that make almost no errors, says which wastes the fewest steps."""
    if table.holds_probes:
        return
    worst = {}
    for name, part in rivals.levels(by).items():
        if lapses := [value for lapse in EPISODE_LAPSES if (value := estimate(part, lapse).value) is not None]:
            worst[name] = max(lapses)
    if len(flawless := [name for name, lapse in worst.items() if lapse <= FLAWLESS]) > 1:
        errs = "seldom" if any(worst[name] for name in flawless) else "never"
        names = listed([show_level(name, by) for name in flawless], MOST_NAMED)
        waste = _leaders(table, flawless, WASTE[0], by, aggregate)
        yield " ".join([f"{names} {errs} err where there is a choice, so errors cannot separate them.", *waste])


def _refusals(table: Table, by: str) -> list[str]:
    """Names the agents for which refused commands are a large part of the errors. That often means a harness bug."""
    lines = []
    for first in most_refused(table, by=by, most=1):
        part = table.levels(by)[first.condition]
        refused, errors = (int(np.nansum(part.numbers(field))) for field in ("union_refused_errors", "union_errors"))
        if refused >= max(_MANY_REFUSALS, _MANY_REFUSALS_SHARE * errors):
            lines.append(
                f"{refused:,} of the {errors:,} errors of {show_level(first.condition, by)} are commands that were "
                f"refused. The most repeated is {show_command(first.command)}, {count(first.times, 'time')}."
            )
    return lines[:MOST_PAIRS]


def _failure_causes(table: Table, by: str) -> Iterator[str]:
    """Gives the most common cause of failure for the conditions that fail most, in the environment's own words."""
    failed = table.take(table.numbers("success") == 0).levels(by)
    for name in sorted(failed, key=lambda name: -len(failed[name]))[:MOST_NAMED]:
        causes = Counter(
            text
            for row in failed[name]
            if row.get("failure_cause") != "unclear"
            and (text := _vocabulary(row.get("env")).causes.get(row.get("failure_cause", "")))
        )
        if times := max(causes.values(), default=0):
            commonest = [f"in {times:,} of them it {text}" for text in causes if causes[text] == times]
            yield f"{show_level(name, by)} failed {count(len(failed[name]), 'episode')}; {', and '.join(commonest)}."
