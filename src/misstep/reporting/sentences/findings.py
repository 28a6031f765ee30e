"""What a run shows, in a few plain sentences, with the answer to the question first."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from misstep.analysis.answers import FLAWLESS, LAPSE_SCALE, Answer, answers, disagreement
from misstep.analysis.bottleneck import bottlenecks
from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import show_level
from misstep.analysis.counts import count_causes
from misstep.analysis.differences import Rank, against_chance, rank
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, METRICS, WASTE, lapses_for, metrics_for
from misstep.analysis.pairing import comparable_groups, described, unassisted, without_references
from misstep.analysis.summary import estimate
from misstep.analysis.table import Rows, Table
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import vocabulary_of
from misstep.io.text import count, listed
from misstep.reporting.sentences.logs import HOW_TO_DIAGNOSE, cause_sentence
from misstep.reporting.sentences.tables import refusal_findings

MOST_PAIRS = 3  # of all pairs of agents, no more than this get a sentence each
_MOST_NAMED = 6
_WEAK = 0.1  # a skill is weak if the whole interval of its lapse lies above this


def findings(
    rows: Rows,
    *,
    aggregate: str = "mean",
    by: str = "condition",
    baseline: Any = None,
    answered: Sequence[Answer] | None = None,
) -> list[str]:
    """The main results, most important first. Takes episodes, logs or probes. Show `cautions` beside them.

    `answered` saves working out the `answers` to the same question again.
    """
    table = described(rows, by=by)
    aggregate = aggregation_of(table, aggregate)
    if not table:
        return []
    if answered is None:
        answered = answers(table, by=by, baseline=baseline, aggregate=aggregate)
    pointed = baseline is not None or any(one.factor for one in answered)
    told = answered if pointed or len(answered) <= MOST_PAIRS else []
    lines = [*(one.sentence for one in told), *disagreement(told)]
    own = unassisted(table)
    rivals = without_references(own if by != "assist" else table)
    covered = {name for one in told for name in (one.condition, one.baseline)}
    if not pointed or (by == "condition" and baseline is None and rivals.levels().keys() - covered):
        # One pair's own sentence says who leads.
        unsaid = rivals.levels(by).keys() - (covered if len(told) == 1 and not pointed else set())
        metrics = LAPSES if table.holds_probes else [table.outcome]
        leaders = [line for name in metrics for line in _leaders(table, unsaid, name, by, aggregate)]
        lines = [*lines, *leaders] if pointed else [*leaders, *lines]
    if table.holds_logs:
        return [*lines, *diagnoses(table, by)]
    if not table.holds_probes:
        lines = [*(one.sentence for one in bottlenecks(table, aggregate=aggregate)), *lines]
    if not told:
        lines += [*_opposite_failures(answered), *_beyond_errors(table, without_references(own), by, aggregate)]
    if not pointed:
        lines += [*_weak_at_both(without_references(own), by), *_failure_causes(rivals, by)]
    return [*lines, *refusal_findings(own, by), *_worse_than_chance(own), *_references(own, aggregate)]


def _vocabulary(env: str | None) -> Vocabulary:
    return vocabulary_of(env) if env else Vocabulary()


def diagnoses(table: Table, by: str) -> Iterator[str]:
    """How the failures split, for the agents that fail most in logs."""
    counts = count_causes(table, by)
    for one in sorted(counts, key=lambda one: -one.failed.total())[:_MOST_NAMED]:
        yield cause_sentence(replace(one, condition=show_level(one.condition, by)))
    if not all(one.has_references for one in counts):
        yield HOW_TO_DIAGNOSE


def _worse_than_chance(table: Table) -> Iterator[str]:
    for metric in lapses_for(table):
        title = METRICS[metric].title.removeprefix("episode ")
        gaps = against_chance(without_references(table), metrics=[metric])
        names = [one.condition for one in gaps if one.distinguishable and (one.difference or 0) > 0]
        if len(names) == 1:
            lapse = estimate(table.levels()[names[0]], metric)
            yield f"{names[0]} is worse than chance: its {title} is {lapse}, {LAPSE_SCALE}."
        elif names:
            yield f"{listed(names, _MOST_NAMED)} are worse than chance: their {title} is above 1, {LAPSE_SCALE}."


def _weak_at_both(table: Table, by: str) -> Iterator[str]:
    """Among many agents it says nothing: the worst may seldom reach a task, and so would not be named."""
    weak = []
    for name, part in table.levels(by).items() if len(table.levels(by)) <= _MOST_NAMED else ():
        exploring, exploiting = (estimate(part, lapse) for lapse in lapses_for(table)[:2])
        if min(exploring.low or 0, exploiting.low or 0) > _WEAK:
            weak.append((show_level(name, by), exploring, exploiting))
    if len(weak) > MOST_PAIRS:
        yield (
            f"{listed((name for name, _, _ in weak), _MOST_NAMED)} are weak at both skills: in exploring and in "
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
    """A sentence for each group of levels that can be compared. The ranks are those of the whole table."""
    ranks = [one for one in rank(table, metric, by=by, aggregate=aggregate) if one.condition in among] if among else []
    groups = sorted(comparable_groups(table, by), key=len, reverse=True)
    for names in groups:
        if own := [one for one in ranks if one.condition in names]:
            sentence = _standings(own, metrics_for(table, metric)[0].better == "higher", by)
            if len(groups) > 1 and len(_environments(table)) > 1:
                yield f"In {listed(_environments(table.where(by, *names)))}: {sentence}"
            elif len(groups) > 1 and len(names) == 1:
                yield f"{sentence} Its {table.unit}s cannot be compared with the others'."
            else:
                yield sentence


def _environments(table: Table) -> list[str]:
    return [] if table.holds_logs else sorted({_vocabulary(env).name for env in set(table.values("env"))})


def _standings(ranks: list[Rank], higher_is_better: bool, by: str) -> str:
    """Who has the highest and the lowest value is a fact. Whether they differ is said only as the tests show it."""
    title = METRICS[ranks[0].estimate.metric].title
    ranks = sorted(ranks, key=lambda one: one.estimate.value or 0, reverse=higher_is_better)
    best, last = _equal_to(ranks[0], ranks), _equal_to(ranks[-1], ranks)
    top, bottom = (listed([show_level(one.condition, by) for one in some], _MOST_NAMED) for some in (best, last))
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
    ties = (
        f" The data cannot tell {top if len(best) == 1 else 'the best'} from {listed(close, _MOST_NAMED)}."
        if close
        else ""
    )
    return (
        f"{top} {'has' if len(best) == 1 else 'tie for'} the {good} {title}, at {_figure(best)}, and "
        f"{bottom} {'has' if len(last) == 1 else 'tie for'} the {bad}, at {_figure(last)}.{ties}"
    )


def _equal_to(one: Rank, ranks: Sequence[Rank]) -> list[Rank]:
    """Those whose value reads the same."""
    show = METRICS[one.estimate.metric].show
    return [other for other in ranks if show(other.estimate.value) == show(one.estimate.value)]


def _figure(equals: Sequence[Rank]) -> str:
    """With its interval, if all have the same."""
    first = equals[0].estimate
    return str(first) if len({str(one.estimate) for one in equals}) == 1 else METRICS[first.metric].show(first.value)


def _opposite_failures(answered: Iterable[Answer]) -> Iterator[str]:
    """The clearest pair, if any, of which one explores worse and the other exploits worse."""
    opposed = []
    for one in answered:
        for explorer, exploiter, own, other in (
            (one.condition, one.baseline, one.worse, one.better),
            (one.baseline, one.condition, one.better, one.worse),
        ):
            if "exploration" in own and "exploitation" in other:
                gaps = [gap.difference or 0 for name, gap in one.differences.items() if METRICS[name].kind == "lapse"]
                opposed.append((gaps[0] * gaps[1], explorer, exploiter))
    if opposed:
        _, first, second = min(opposed, key=lambda one: one[0])
        yield f"{first} and {second} err in opposite ways: the first more in exploring, the second in exploiting."


def _beyond_errors(table: Table, rivals: Table, by: str, aggregate: str) -> Iterator[str]:
    """Among those that hardly err, who wastes least."""
    if table.holds_probes:
        return
    worst = {}
    for name, part in rivals.levels(by).items():
        if lapses := [value for lapse in EPISODE_LAPSES if (value := estimate(part, lapse).value) is not None]:
            worst[name] = max(lapses)
    if len(flawless := [name for name, lapse in worst.items() if lapse <= FLAWLESS]) > 1:
        errs = "seldom" if any(worst[name] for name in flawless) else "never"
        names = listed([show_level(name, by) for name in flawless], _MOST_NAMED)
        waste = _leaders(table, flawless, WASTE[0], by, aggregate)
        yield " ".join([f"{names} {errs} err where there is a choice, so errors cannot separate them.", *waste])


def _failure_causes(table: Table, by: str) -> Iterator[str]:
    """The commonest cause for each of the conditions that fail most, in the environment's own words."""
    failed = table.take(table.numbers("success") == 0).levels(by)
    for name in sorted(failed, key=lambda name: -len(failed[name]))[:_MOST_NAMED]:
        causes = Counter(
            text
            for row in failed[name]
            if row.get("failure_cause") != "unclear"
            and (text := _vocabulary(row.get("env")).causes.get(row.get("failure_cause", "")))
        )
        if times := max(causes.values(), default=0):
            commonest = [f"in {times:,} of them it {text}" for text in causes if causes[text] == times]
            yield f"{show_level(name, by)} failed {count(len(failed[name]), 'episode')}; {', and '.join(commonest)}."
