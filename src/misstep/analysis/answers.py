"""The answer for each pair that a question asks about: whether the outcome differs, and through which skill.

In logs, a skill is named on the share of needs that were found, or used. Elsewhere it is only ever named on its lapse.
The paper's rates count case 4 under both skills, and count forced errors,
so a weakness in one skill raises both.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import Pair, asked
from misstep.analysis.differences import Difference, differences, show_gap
from misstep.analysis.metrics import HEADLINE, METRICS, SKILLS, STYLE, WASTE, skills_for
from misstep.analysis.pairing import described
from misstep.analysis.table import Rows
from misstep.io.text import listed

FLAWLESS = 0.02  # a lapse up to this leaves too few errors to tell agents apart by
_DOING = {
    "exploration": "exploring",
    "exploitation": "exploiting",
    "mixed": "moves where it could either explore or do a ready task",
}
_DOING_WITH_NEEDS = {"exploration": "finding what the task needs", "exploitation": "using what it found"}
LAPSE_SCALE = "where 0 is flawless and 1 is random"
_MOST_DISAGREEMENTS = 3


@dataclass(frozen=True)
class Answer(Pair):
    """A Pair with what the data say of it. `differences` are corrected over just the pairs that were asked about.

    `better` and `worse` name the skills (exploration, exploitation, mixed) in which `condition` is shown to differ.
    """

    differences: Mapping[str, Difference] = field(default_factory=dict)
    better: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()
    sentence: str = ""

    def row(self) -> dict[str, Any]:
        """Flat, with each metric's difference under its name."""
        row = {name: getattr(self, name) for name in ("condition", "baseline", "agent", "factor")}
        for name in ("level", "baseline_level"):
            level = getattr(self, name)
            row[name] = show_level(level, self.factor or "") if isinstance(level, frozenset) else level
        row |= {"confounds": list(self.confounds), "better": list(self.better), "worse": list(self.worse)}
        row |= {name: one.difference for name, one in self.differences.items()}
        first = next(iter(self.differences.values()))
        return row | {"aggregate": first.aggregate, "rules": first.rules, "sentence": self.sentence}


def answers(rows: Rows, *, by: str = "condition", baseline: Any = None, aggregate: str = "mean") -> list[Answer]:
    """An Answer for each pair that `contrasts.asked` gives, if the two can be compared."""
    table = described(rows)
    paired_by, pairs = asked(table, by, baseline)
    skill_metrics = skills_for(table)
    if table.holds_probes:
        metrics = [*skill_metrics.values()]
    elif table.holds_logs:
        metrics = [table.outcome, *skill_metrics.values(), "looping"]
    else:
        metrics = [table.outcome, *HEADLINE[1:], *skill_metrics.values(), WASTE[0], STYLE]
    names = [(pair.condition, pair.baseline) for pair in pairs]
    measured: dict[tuple[Any, Any], dict[str, Difference]] = {}
    for one in differences(table, by=paired_by, metrics=metrics, pairs=names, asked=names, aggregate=aggregate):
        measured.setdefault((one.condition, one.baseline), {})[one.metric] = one
    found = []
    for pair, name in zip(pairs, names, strict=True):
        if not any(one.n for one in measured.get(name, {}).values()):
            continue
        gaps, outcome = measured[name], measured[name].get(table.outcome)
        # Help takes over some of the moves, so the agent's own moves with and without it cannot be compared.
        skills = {} if pair.factor == "assist" else {skill: gaps[metric] for skill, metric in skill_metrics.items()}
        good = 1 if table.holds_logs else -1
        better, worse = (tuple(skill for skill in skills if direction(skills[skill]) == way) for way in (good, -good))
        answer = Answer(**vars(pair), differences=gaps, better=better, worse=worse)
        if table.holds_logs:
            sentence = _on_needs(answer, skills, outcome, paired_by)
        else:
            sentence = _effect(answer, skills, outcome) if pair.factor else _rivals(answer, skills, outcome, paired_by)
        found.append(replace(answer, sentence=f"On probes, {sentence}" if table.holds_probes else sentence))
    return found


def direction(found: Difference) -> int:
    """1 if it is shown to be higher, -1 if lower, and else 0."""
    return 0 if not found.distinguishable else 1 if (found.difference or 0) > 0 else -1


def _values(found: Difference) -> str:
    metric = METRICS[found.metric]
    return f"{metric.show(found.value)} against {metric.show(found.baseline_value)}"


def _gap(found: Difference) -> str:
    return show_gap(METRICS[found.metric], found.difference, found.low, found.high)


def _skills(answer: Answer, skills: Mapping[str, Difference], better: str, worse: str) -> str:
    """As in "helps in exploring (lapse 0.10 against 0.60)". The first lapse comes with its scale."""
    first = next(iter((*answer.better, *answer.worse)), None)

    def one(skill: str) -> str:
        return f"{_DOING[skill]} (lapse {_values(skills[skill])}{f', {LAPSE_SCALE}' if skill == first else ''})"

    sides = (better, answer.better), (worse, answer.worse)
    return ", but ".join(f"{verb} {listed(map(one, named))}" for verb, named in sides if named)


def _on_needs(answer: Answer, skills: Mapping[str, Difference], outcome: Difference | None, by: str) -> str:
    name, other = (show_level(one, by) for one in (answer.condition, answer.baseline))
    sentences = [outcome.sentence] if outcome and outcome.n else []
    for skill, gap in skills.items():
        if gap.n:
            needs = "of the needs" if skill == "exploration" else "of the needs that both found"
            figures = f"{_DOING_WITH_NEEDS[skill]} ({skill}): {_values(gap)} {needs} ({_gap(gap)})."
            verdict = (f"{name} is not shown to differ from", f"{name} is better than", f"{name} is worse than")
            sentences.append(f"{verdict[direction(gap)]} {other} at {figures}")
    if (looping := answer.differences["looping"]).distinguishable or not sentences:
        sentences.append(looping.sentence)
    return " ".join(sentences)


def _measured(skills: Mapping[str, Difference]) -> list[float]:
    return [value for one in skills.values() for value in (one.value, one.baseline_value) if value is not None]


def _flawless(answer: Answer, skills: Mapping[str, Difference]) -> bool:
    return not (answer.better or answer.worse) and max(_measured(skills), default=1) <= FLAWLESS


def _beyond_errors(answer: Answer, skills: Mapping[str, Difference], name: str) -> Iterator[str]:
    """What separates two that errors do not: their waste, and their style."""
    flawless = _flawless(answer, skills)
    if flawless:
        errs = "Both seldom err" if any(_measured(skills)) else "Neither errs"
        yield f"{errs} where there is a choice, so errors cannot separate them."
    elif answer.factor or answer.better or answer.worse:
        return
    if (waste := answer.differences.get(WASTE[0])) and waste.n and (flawless or waste.distinguishable):
        verdict = ("Nor can wasted steps", f"{name} wastes more steps", f"{name} wastes fewer steps")[direction(waste)]
        yield f"{verdict}: {_values(waste)} ({_gap(waste)})."
    if (style := answer.differences.get(STYLE)) and style.distinguishable:
        often = "more" if direction(style) > 0 else "less"
        yield f"With a task ready, {name} explores first {often} often: {_values(style)} ({_gap(style)})."


def _effect(answer: Answer, skills: Mapping[str, Difference], success: Difference | None) -> str:
    factor = answer.factor or ""
    level, base = (show_level(one, factor) for one in (answer.level, answer.baseline_level))
    who = f"{answer.subject}: " if answer.subject else ""
    outcome = METRICS[success.metric].title if success else ""
    if answer.confounds:
        figures = f" {outcome.capitalize()} is {_values(success)} ({_gap(success)})." if success else ""
        if lapses := _skills(answer, skills, "better at", "worse at"):
            figures += f" The first is {lapses}."
        return (
            f"{who}{factor}={level} and {factor}={base} also differ in {listed(answer.confounds)}, "
            f"so no gap between them can be put down to {factor}.{figures}"
        )
    name = f"{factor}={level}" + ("" if base in ("none", "default", "False") else f" (against {base})")
    acts = _skills(answer, skills, "helps in", "hurts in")
    if success is None:
        said = acts or "shows no clear effect on any skill"
    elif way := direction(success):
        said = f"{'raises' if way > 0 else 'lowers'} {outcome} ({_gap(success)})"
        unnamed = ", through no skill that the data can name" if _measured(skills) else ""
        said = f"{acts}, and {said}" if acts else said + unnamed
    elif acts:
        said = f"{acts}, with no clear change in {outcome} ({_gap(success)})"
    else:
        said = f"shows no clear effect on {'any skill or on ' if _measured(skills) else ''}{outcome} ({_gap(success)})"
    unpaired = [] if success is None or success.paired else ["The two are unpaired, within settings."]
    return " ".join([f"{who}{name} {said}.", *unpaired, *_beyond_errors(answer, skills, name)])


def _rivals(answer: Answer, skills: Mapping[str, Difference], success: Difference | None, by: str) -> str:
    name, other = (show_level(one, by) for one in (answer.condition, answer.baseline))
    sentences = [success.sentence] if success else []
    if lapses := _skills(answer, skills, "better at", "worse at"):
        sentences.append(f"{name} is {lapses}." if success else f"against {other}, {name} is {lapses}.")
    elif not success:
        sentences.append(f"no skill is shown to differ between {name} and {other}.")
    elif _measured(skills) and not _flawless(answer, skills):
        sentences.append("No skill is shown to differ.")
    sentences += _beyond_errors(answer, skills, name)
    if answer.confounds:
        sentences.append(f"They differ in {listed(answer.confounds)}.")
    return " ".join(sentences)


def disagreement(found: Iterable[Answer], scopes: Sequence[str] = SKILLS[:2]) -> Iterator[str]:
    """One line, if anywhere the paper's rate for a skill and its lapse do not show the same."""
    cases: dict[str, list[str]] = {}
    for answer in (one for one in found if one.factor != "assist"):
        for scope in scopes:
            rate, lapse = (answer.differences.get(name) for name in (f"{scope}_error_rate", f"episode_{scope}_lapse"))
            if rate and lapse and rate.n and lapse.n and direction(rate) != direction(lapse):
                moves = ("shows no gap", "is higher", "is lower")[direction(rate)]
                who = str(answer.condition) if answer.factor else f"{answer.condition} against {answer.baseline}"
                cases.setdefault(f"{scope} error {moves} for", []).append(who)
    if cases:
        each = "; ".join(f"{case} {listed(names, _MOST_DISAGREEMENTS)}" for case, names in cases.items())
        yield (
            f"The paper's rates disagree with the lapses ({each}). The rates count some moves under both skills, so "
            "go by the lapses."
        )
