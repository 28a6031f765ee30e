"""Writes the answer for a pair of conditions: whether the outcome differs, and in which skills."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from misstep.analysis.answers import Answer
from misstep.analysis.conditions import show_level
from misstep.analysis.metrics import METRICS, SKILLS, STYLE, WASTE
from misstep.io.text import listed
from misstep.reporting.sentences.results import sentence_of, show_gap, show_names, show_values

FLAWLESS = 0.02  # with a lapse up to this, an agent makes too few errors to be told apart from others by them
LAPSE_SCALE = "where 0 is flawless and 1 is random"
_DOING = {"exploration": "exploring", "exploitation": "exploiting"}
_WITH_NEEDS = {
    "exploration": ("finding what the task needs", "of the needs"),
    "exploitation": ("using what it found", "of the needs that both found"),
}
_MOST_DISAGREEMENTS = 3


def with_sentence(answer: Answer) -> Answer:
    """A copy of the answer, with its `sentence` and those of its differences filled in."""
    gaps = {name: replace(one, sentence=sentence_of(one)) for name, one in answer.differences.items()}
    return replace(answer, differences=gaps, sentence=answer_sentence(answer))


def answer_sentence(answer: Answer) -> str:
    first = next(iter(answer.differences.values()))
    if first.unit == "task":
        return " ".join(_on_needs(answer, *show_names(first)))
    sentence = " ".join(_on_factor(answer, answer.factor) if answer.factor else _on_agents(answer, *show_names(first)))
    return f"On probes, {sentence}" if first.unit == "probe" else sentence


def _skills(answer: Answer, better: str = "better", worse: str = "worse", preposition: str = "at") -> str:
    """As in "better at exploring (lapse 0.10 against 0.60)". The first lapse is given with its scale."""
    first = next(iter((*answer.better, *answer.worse)), None)

    def one(skill: str) -> str:
        when = (
            f"{preposition} {_DOING[skill]}" if skill in _DOING else "when it could either explore or do a ready task"
        )
        return f"{when} (lapse {show_values(answer.skills[skill])}{f', {LAPSE_SCALE}' if skill == first else ''})"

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
            sentences.append(
                f"{name} {verb} {other} at {doing} ({skill}): {show_values(gap)} {needs} ({show_gap(gap)})."
            )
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
            yield f"{title.capitalize()} is {show_values(outcome)} ({show_gap(outcome)})."
        if skills:
            yield f"The first is {skills}."
        return
    effects = [_skills(answer, "helps", "hurts", "in")] if skills else []
    if not skills and (_lapses(answer) or not outcome):
        effects.append("shows no clear effect on any skill")
    if outcome:
        verb = ("does not clearly change", "raises", "lowers")[outcome.direction]
        effects.append(f"{verb} {title} ({show_gap(outcome)})")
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
        yield f"{claim}: {show_values(waste)} ({show_gap(waste)})."
    if (style := answer.differences.get(STYLE)) and style.distinguishable:
        often = "more" if style.direction > 0 else "less"
        yield f"When a task is ready, {name} explores first {often} often: {show_values(style)} ({show_gap(style)})."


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
