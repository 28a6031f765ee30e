"""Estimates the calls, tokens and cost of a plan, without a model, a key or a network."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors, reply_tool, system_prompt
from misstep.agents.lm.memory import is_users, summary_parts
from misstep.agents.scripted import frontier_move
from misstep.core.row import condition_names
from misstep.core.verdict import AGENT
from misstep.io.text import count, dollars
from misstep.models.calls import Message, Model, Price, Usage
from misstep.models.prices import least_cacheable_tokens, price_of
from misstep.runs.attempt import Attempt
from misstep.runs.plan import Job, Plan
from misstep.runs.writer import Store
from misstep.store.identity import Condition

_PIECE = re.compile(r"[A-Za-z]{1,8}|\S")
_TOKENS_AROUND_A_MESSAGE = 5
_TOKENS_ABOUT_TOOLS = 100  # a guess at what a provider says of its own when it offers a tool
_TYPICAL_TURN = 55  # tokens for an observation and its reply
# Guesses, as (fewest, most) tokens in a call.
_REPLY_TOKENS = {"move": (6, 12), "reason": (25, 120), "tool": (12, 40)}
_THINKING_TOKENS = {
    "minimal": (0, 200),
    "low": (50, 1_000),
    "medium": (100, 3_000),
    "high": (200, 8_000),
    "xhigh": (200, 16_000),
    "max": (200, 32_000),
}


class Range(NamedTuple):
    """An estimate that runs from a model that plays as `frontier` does to one that uses up every budget."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:,.0f}" if self.low == self.high else f"{self.low:,.0f} to {self.high:,.0f}"


class ModelEstimate(NamedTuple):
    agent: str
    episodes: int
    calls: Range
    input_tokens: Range
    output_tokens: Range
    cost: Range | None  # US dollars; None is an unknown price


@dataclass(frozen=True)
class RunEstimate:
    """What a run would take. Printing it gives the text of `--dry-run`.

    Attributes
    ----------
    episodes
        How many episodes or probes are left to play, including those of scripted agents.
    models
        For each model, the ranges of its `calls`, `input_tokens`, `output_tokens` and `cost` in US dollars.
    prompts
        The messages of each condition's first prompt, by the condition's name.
    caveats
        Sentences that say what the estimate leaves out.

    Examples
    --------
    >>> misstep.estimate(agents="frontier", suite="paper", limit=2).episodes
    2
    """

    episodes: int
    noun: str  # "episode" or "probe"
    first_prompt: list[Message]  # empty without a model
    models: list[ModelEstimate]
    caveats: list[str]
    prompts: dict[str, list[Message]] = field(default_factory=dict)
    scope: str = "in all"

    def rows(self) -> list[dict[str, Any]]:
        """Returns one row for each model, with each range as a low and a high column."""
        rows = []
        for model in self.models:
            row: dict[str, Any] = {"agent": model.agent, "episodes": model.episodes}
            for name in ModelEstimate._fields[2:]:
                row[f"{name}_low"], row[f"{name}_high"] = getattr(model, name) or (None, None)
            rows.append(row)
        return rows

    def __str__(self) -> str:
        return self.text()

    def text(self, *, every_prompt: bool = False) -> str:
        """Returns the text that `--dry-run` prints. `every_prompt` shows the first prompt of each condition."""
        each = {f" of {name}": prompt for name, prompt in self.prompts.items()}
        blocks = []
        for whose, prompt in each.items() if every_prompt else [("", self.first_prompt)]:
            blocks += [f"The first prompt{whose}:"] if prompt else []
            blocks += [f"[{message.role}]\n{message.text}" for message in prompt]
        blocks.append(f"{count(self.episodes, self.noun)} {self.scope}.")
        for model in self.models:
            cost = " to ".join(map(dollars, model.cost)) if model.cost else "unknown"
            blocks.append(
                f"{model.agent}: {count(model.episodes, self.noun)}\n  calls          {model.calls}\n"
                f"  input tokens   {model.input_tokens}\n  output tokens  {model.output_tokens}\n"
                f"  cost           {cost}"
            )
        return "\n\n".join([*blocks, "\n".join(self.caveats)]).strip()


class _Usage(NamedTuple):
    calls: int
    input_tokens: float
    output_tokens: float
    cached_tokens: float = 0
    cache_write_tokens: float = 0


class _Walk(NamedTuple):
    """How `frontier` plays a job, which gives the low end of an estimate."""

    own_steps: list[int]  # how many steps came before each move that would need a call
    observation_tokens: float  # on average, over the walk
    attempt: Attempt


def estimate_plan(plan: Plan, held: Store | None = None) -> RunEstimate:
    """Estimates a plan. With `held`, the run file so far, it covers only the jobs that are left."""
    for condition in plan.conditions:
        condition.identity()  # refuses a harness that cannot work
    players = {c.label: c.player for c in plan.conditions if isinstance(c.player, Model) and not c.agent}
    totals: dict[str, Counter[tuple[_Usage, _Usage]]] = {label: Counter() for label in players}
    prompts: dict[Condition, list[Message]] = {}
    walks: dict[tuple[object, ...], _Walk] = {}
    left, begun = 0, min(plan.repeats, held.repeats_begun()) if held else 0
    for job in plan.first_repeats(1).jobs():
        starts = _starts(job, plan.repeats, begun, held)
        left += starts.total()
        if (model := players.get(job.condition.label)) is None:
            continue
        prompts[job.condition] = prompts.get(job.condition) or _first_prompt(job)
        key = job.world.id, job.probe and job.probe.number, job.condition.names, job.condition.assist
        if starts and key not in walks:
            walks = {kept: walk for kept, walk in walks.items() if kept[:2] == key[:2]} | {key: _walk(job)}
        for start, times in starts.items():
            totals[job.condition.label][_usages(job, walks[key], start, least_cacheable_tokens(model))] += times
    models = [_summed(label, usages, price_of(players[label])) for label, usages in totals.items()]
    names = condition_names({one: (one.label, one.columns()) for one in plan.conditions})
    return RunEstimate(
        left,
        "probe" if plan.probes else "episode",
        next(filter(None, prompts.values()), []),
        models,
        _caveats(plan.conditions, models, held),
        {names[condition]: prompt for condition, prompt in prompts.items()},
        f"left to play in {held.path}" if held else "in all",
    )


def rough_tokens(text: str) -> int:
    """Counts a token for each short word, digit and mark. Counting characters would undercount coordinates."""
    return len(_PIECE.findall(text))


def weight(job: Job) -> float:
    """Returns a number in proportion to a job's tokens, for projecting the cost of some jobs onto the others."""
    first = job.budget - 1 if job.probe else 0
    kept = factors_of(job.condition).turns_kept
    return _TYPICAL_TURN * (5 * (job.budget - first) + _turns_sent(range(first, job.budget), kept))


def factors_of(condition: Condition) -> Factors:
    return condition.factors or Factors()


def _first_prompt(job: Job) -> list[Message]:
    factors, attempt = factors_of(job.condition), Attempt(job)
    with closing(attempt.episode):
        if not attempt.needs_move():
            return []
    conversation = Conversation(factors, attempt.history[0], job.world.wording)
    for observation in attempt.history[1:]:
        conversation.add(observation)
    return conversation.messages(f"[what {factors.memory} writes goes here]" if is_users(factors.memory) else None)


def _walk(job: Job) -> _Walk:
    attempt = Attempt(job)
    with closing(attempt.episode):
        while attempt.needs_move():
            attempt.episode.step(frontier_move(attempt.episode.knowledge))
    wording, known = job.world.wording, attempt.episode.knowledge
    sizes = [rough_tokens(wording.describe(observation, known)) for observation in attempt.history]
    own_steps = [step for step, mover in enumerate(attempt.episode.movers) if mover == AGENT]
    return _Walk(own_steps, sum(sizes) / len(sizes), attempt)


def _turns_sent(steps: Iterable[int], kept: int | None) -> int:
    return sum(steps) if kept is None else sum(min(step, kept) for step in steps)


def _starts(job: Job, repeats: int, begun: int, held: Store | None) -> Counter[int]:
    """Counts a job's unfinished repeats by the step from which each would continue."""
    made = [held.steps_made(job._replace(repeat=repeat)) for repeat in range(begun)] if held else []
    return Counter(steps for steps in made if steps is not None) + Counter({0: repeats - len(made)})


def _usages(job: Job, walk: _Walk, start: int, least_cached: int) -> tuple[_Usage, _Usage]:
    factors = factors_of(job.condition)
    parts = summary_parts(factors.memory)
    summary = rough_tokens(job.world.wording.summarise(walk.attempt.episode.knowledge, parts)) if parts else 0
    system = rough_tokens(system_prompt(factors, job.world.wording)) + _TOKENS_AROUND_A_MESSAGE
    if tool := reply_tool(factors, job.world.wording):
        system += rough_tokens(json.dumps(tool)) + _TOKENS_ABOUT_TOOLS
    observation = walk.observation_tokens + _TOKENS_AROUND_A_MESSAGE
    every_step = range(max(start, walk.own_steps[0]), job.budget) if walk.own_steps else range(0)
    fewest_steps = [step for step in walk.own_steps if step >= start] or every_step[:1]

    def usage(end: int, steps: Sequence[int], summary_share: float, *, cached: bool) -> _Usage:
        reply = _REPLY_TOKENS[factors.reply_style][end]
        output = reply + _THINKING_TOKENS.get(factors.reasoning or "", (0, 0))[end]
        turn = observation + (_REPLY_TOKENS["move"][0] if job.probe else reply) + _TOKENS_AROUND_A_MESSAGE
        earlier = _turns_sent(steps, factors.turns_kept) * turn
        sent = len(steps) * (system + observation + summary * summary_share) + earlier
        plain = _Usage(len(steps), sent, len(steps) * min(output, factors.max_output_tokens or output))
        if not cached:
            return plain
        if factors.turns_kept is None and job.probe and job.probe.shared_steps:
            # It reads the prefix that the probe before it wrote, and writes what the next will read.
            sizes = {step: size for step in job.probe.shared_steps if (size := system + step * turn) >= least_cached}
            own = sizes.pop(len(job.probe.script), 0)
            read = sum(sizes.values()) or system * (system >= least_cached)
            return plain._replace(cached_tokens=read, cache_write_tokens=max(0, own - read))
        if factors.turns_kept is not None or job.probe:  # only the system prompt is repeated
            return plain._replace(cached_tokens=len(steps) * system * (system >= least_cached))
        # Each call reads the prefix that the one before it wrote.
        prefixes = [0, *(size for step in steps if (size := system + step * turn) >= least_cached)]
        return plain._replace(cached_tokens=sum(prefixes[:-1]), cache_write_tokens=prefixes[-1])

    # A summary grows as the walk goes on, and a probe is asked at the end of its walk.
    return usage(0, fewest_steps, 1 if job.probe else 0.5, cached=True), usage(1, every_step, 1, cached=False)


def _summed(label: str, usages: Counter[tuple[_Usage, _Usage]], price: Price | None) -> ModelEstimate:
    low, high = (
        [round(sum(ends[end][part] * times for ends, times in usages.items())) for part in range(len(_Usage._fields))]
        for end in (0, 1)
    )
    cost = price and Range(*(price.cost(Usage(*end[1:])) or 0 for end in (low, high)))
    calls, input_tokens, output_tokens, *_ = map(Range, low, high)
    return ModelEstimate(label, usages.total(), calls, input_tokens, output_tokens, cost)


def _caveats(conditions: Sequence[Condition], models: list[ModelEstimate], held: Store | None) -> list[str]:
    caveats = [
        f"What {label} asks is up to its code, so it is left out. A run with --limit 3 shows what it takes."
        for label in dict.fromkeys(condition.label for condition in conditions if condition.agent)
    ]
    if not models:
        return caveats
    factors = [factors_of(one) for one in conditions if isinstance(one.player, Model) and not one.agent]
    caveats.append(
        "Each range runs from a model that plays as well as frontier, with its prompts cached where they are "
        "long enough, to one that uses up every budget, with no caching. Tokens are estimated."
    )
    if any(each.reasoning is None for each in factors):
        caveats.append("Where no reasoning effort is set, any thinking that a model does by default comes on top.")
    if any(each.reasoning != "none" and each.carry_reasoning and each.turns_kept != 0 for each in factors):
        caveats.append("Earlier reasoning goes back in each prompt. Where a provider bills that, it comes on top.")
    if any(map(reply_tool, factors)):
        caveats.append("With the reply style tool, each move goes as a tool call, and the next turn as its result.")
    if any(is_users(each.memory) for each in factors):
        caveats.append("What your own memory harness writes, and any calls that it makes, come on top.")
    if unpriced := [model.agent for model in models if model.cost is None]:
        caveats.append(f"The price of {', '.join(unpriced)} is unknown. Give one to see the cost.")
    tokens, cost = held.spent() if held else (0, 0)
    if held and tokens:
        spent = f"{dollars(cost)}, at the prices of its last run, and " * bool(cost) + f"{tokens:,} tokens"
        caveats.append(f"{held.path} has already taken {spent}, which a cap counts too.")
    return caveats
