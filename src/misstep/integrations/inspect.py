"""The Inspect task misstep/grid. Inspect finds it by this package's entry point."""

from dataclasses import asdict, replace
from typing import Any

from misstep.errors import InputError, check_choice, check_whole, missing_extra

try:
    from inspect_ai import Task, task
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.util import LimitExceededError
except ImportError:
    raise missing_extra("inspect", "The Inspect task") from None

from misstep.agents.lm.factors import WORDING_VERSION, Factors, carries_by_default
from misstep.agents.lm.turns import FirstReplies, Turns
from misstep.agents.protocol import History
from misstep.core.endings import CONTEXT_OVERFLOW, INTERRUPTED
from misstep.core.episode import ScoredEpisode
from misstep.core.row import pairing_columns
from misstep.core.scorer import RULES
from misstep.envs.grid.records import world_from_json, world_to_json
from misstep.envs.grid.wording import describe
from misstep.envs.grid.world import World
from misstep.envs.selection import only_grids, select_worlds
from misstep.integrations.episodes import row_of
from misstep.integrations.inspect_calls import InspectModel, SampleCalls
from misstep.io.text import count
from misstep.models.calls import ContextOverflow
from misstep.runs.plan import spread

_SCORES = ("success", "exploration_error_rate", "exploitation_error_rate")
_MOVES, _ENDING, _DROPPED = "misstep:moves", "misstep:ending", "misstep:dropped"  # keys of the sample's store


@task
def grid(
    *,
    suite: str | None = None,
    worlds: str | None = None,
    split: str | None = None,
    strategy: str = "base",
    memory: str = "none",
    history: str | int = "all",
    reply_style: str = "move",
    carry_reasoning: bool | str | None = None,
    context_length: int | None = None,
    budget: float | None = None,
    rules: str = "released",
) -> Task:
    """The Inspect task in which a model explores a grid with a hidden task graph, and each step is scored.

    Parameters
    ----------
    suite
        A named set of worlds. If neither this nor `worlds` is given, it is "small".
    worlds
        The path of a file of worlds.
    split
        Play only the file's worlds in this split.
    strategy
        "base", "explore", "exploit" or "balance".
    memory
        "none", "summary", "summary:PART=off", or a harness of your own as "my.module:MyMemory".
    history
        "all", "summary", or the number of latest turns to send.
    reply_style
        "move", "reason" or "tool".
    carry_reasoning
        Whether earlier turns are sent back with their reasoning. By default they are only with tool calls.
    context_length
        How many tokens the model's context holds. If a longer prompt is refused, that counts as an overflow.
    budget
        The steps allowed, as a multiple of a world's open cells. The default is the world's own budget, or 3.
    rules
        "released" (the authors' scorer) or "written" (the paper's formula).

    Returns
    -------
    inspect_ai.Task
        A task with one sample for each world.

    Examples
    --------
    >>> task = grid(suite="paper", memory="summary")
    """
    check_choice("rules", rules, RULES)
    if isinstance(budget, bool) or not isinstance(budget, int | float | None):
        raise InputError(f"the budget multiplier must be a number above 0, not {budget!r}.")
    if isinstance(memory, list):  # Inspect's -T splits a value at its commas
        memory = ",".join(map(str, memory))
    factors = Factors(strategy=strategy, memory=memory, history=str(history), reply_style=reply_style)
    carried: Any = carries_by_default([factors]) if carry_reasoning is None else carry_reasoning
    factors = replace(factors, carry_reasoning=carried)
    if context_length is not None:
        check_whole("the context length", context_length, 1, 10**9)
    identity = factors.identity()
    found = select_worlds(suite=suite or (None if worlds else "small"), worlds=worlds, split=split)
    samples = [_sample(world, world.budget(budget)) for world in only_grids(spread(found, 0), "the Inspect task")]
    return Task(
        dataset=MemoryDataset(samples, name=suite or str(worlds or "small")),
        solver=walk(asdict(factors), context_length),
        scorer=missteps(rules),
        continue_on_fail=True,
        version=WORDING_VERSION,
        metadata={"wording": identity["wording"]},
    )


def _sample(world: World, steps: int) -> Sample:
    """Makes a sample. Its metadata, which the model never sees, holds the world, so a log can be scored by itself."""
    metadata = {**pairing_columns(world), "budget": steps, "world": world_to_json(world)}
    first = describe(world.open(None).observations[0])
    return Sample(first, id=world.id, metadata=metadata)


@solver
def walk(factors: dict[str, Any], context_length: int | None = None) -> Solver:
    """Asks for one move a turn, with the same prompts and the same reading of replies as `misstep run`."""
    prompting = Factors(**factors)
    models: dict[str, tuple[InspectModel, FirstReplies]] = {}

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if (name := str(state.model)) not in models:
            models[name] = (model := InspectModel(get_model(), context_length)), FirstReplies(model.notices)
        model, first_replies = models[name]
        calls = SampleCalls(model, state, generate)
        episode = ScoredEpisode(world_from_json(state.metadata["world"]), state.metadata["budget"], chance=False)
        history = History(episode, 0, episode.world.content_hash, state.epoch - 1, None)
        turns = Turns(prompting, episode, history, first_replies)
        state.store.set(_MOVES, "")
        try:
            while not episode.ending:
                await turns.take(calls)
                state.store.set(_MOVES, episode.moves)  # a limit of Inspect's can stop the next call
                state.store.set(_DROPPED, " ".join(calls.dropped) or None)
        except ContextOverflow:
            episode.end(CONTEXT_OVERFLOW)
        except BaseException as stop:
            # Inspect scores a sample after its time limit, and with --score-on-error after any error.
            if calls.is_retrying or (isinstance(stop, Exception) and not isinstance(stop, LimitExceededError)):
                state.store.set(_ENDING, INTERRUPTED)
            raise
        state.store.set(_ENDING, episode.ending)
        return state

    return solve


@scorer(metrics={name: [mean(), stderr(cluster="graph_id")] for name in _SCORES})
def missteps(rules: str = "released") -> Scorer:
    """Scores the stored moves. A rate with no eligible steps is None, which Inspect leaves out of its mean."""

    async def score(state: TaskState, target: Target) -> Score:
        if (moves := state.store.get(_MOVES)) is None:
            raise InputError("the sample holds no moves. misstep/grid has to be played by its own solver.")
        episode = ScoredEpisode(world_from_json(state.metadata["world"]), state.metadata["budget"], rules)
        episode.play(moves)
        if ending := state.store.get(_ENDING):
            episode.end(ending)
        row = row_of(episode) | {"dropped_settings": state.store.get(_DROPPED)}
        return Score(
            value={name: None if row[name] is None or ending == INTERRUPTED else float(row[name]) for name in _SCORES},
            answer=row["moves"],
            explanation=f"{row['terminated_reason']} after {count(row['steps'], 'step')}",
            metadata=row,
        )

    return score
