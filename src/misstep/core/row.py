"""The columns of an episode's row. A row also holds its world's settings, and any fields that came with a walk."""

from collections import Counter
from collections.abc import Collection, Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from misstep.core import columns
from misstep.core.columns import Column
from misstep.core.protocols import AnyWorld, Moves
from misstep.core.verdict import SCOPE_CASES, SKILL_CASES
from misstep.core.vocabulary import ERROR_TYPES

Row = dict[str, Any]
Key = TypeVar("Key")


def _for_each(parts: Collection[str], name: str, kind: Any, meaning: str) -> list[Column]:
    """One column for each part, which replaces the `{}` in the name and the meaning."""
    return [Column(name.format(part), kind, meaning.format(part)) for part in parts]


_NAMES = [
    Column("agent", str, "The agent's label."),
    Column("condition", str, "The agent's label, with the factors that vary among its conditions."),
    Column("env", str, "The environment's name."),
    Column("world_id", str, "The world's id."),
    Column("repeat", int, "Which repeat on this world it is, counted from 0."),
    Column("model", str | None, "The model that played."),
    Column("reference", bool, "Whether the study plays this agent only for comparison."),
    Column("until_decided", str | None, "The metric on which the run was allowed to stop early."),
]
_WORLD = [
    Column("setting", str, "The world's settings, as one text."),
    Column("world_hash", str, "A hash of the world."),
    Column("graph_id", str, "An id that is equal for worlds that are not independent."),
    Column("split", str | None, "The split that the world belongs to."),
    Column("tasks", int | None, "The number of tasks in the world."),
    Column("open_cells", int | None, "The number of places in the world."),
    Column("density", float | None, "The tasks for each cell of the grid."),
]
_FACTOR_TYPES = {
    **dict.fromkeys(("strategy", "reply_style", "template", "memory", "history", "reasoning"), str | None),
    **{"temperature": float | None, "max_output_tokens": int | None},
    **dict.fromkeys(("schema", "strict", "loop_warning", "carry_reasoning"), bool | None),
    **{"wording": str | None, "names": str | None, "assist": str},
}
_FACTORS = [Column(name, kind, f"The level of the factor `{name}`.") for name, kind in _FACTOR_TYPES.items()]
_KINDS, _SCOPES = ("exploration", "exploitation"), tuple(SCOPE_CASES)
# `ScoredEpisode.row` computes these together, for speed.
_SCORES = [
    Column("success", bool, "Whether the agent reached the goal.", "success", "share", "higher"),
    Column("terminated_reason", str, "Why the episode ended."),
    Column("failure_cause", str | None, "Why the agent failed."),
    Column("diverged_at", int | None, "The step from which a replay no longer matched its log."),
    Column("steps", int, "The number of steps.", "steps", "count"),
    Column("invalid_actions", int, "The moves that were refused, including the unreadable replies."),
    Column("unreadable_replies", int, "The replies that named no move."),
    Column("assisted_steps", int, "The steps that an assistant made in the agent's place."),
    Column("unjudged_steps", int, "The steps that were not judged."),
    Column("coverage", float | None, "The share of the world's places that the agent visited."),
    *_for_each(_SCOPES, "{}_errors", int, "The errors that count in the {} error rate."),
    *_for_each(_KINDS, "{}_eligible_steps", int, "The steps that count in the {} error rate."),
    *_for_each(_SCOPES, "{}_error_rate", float | None, "The {} errors, over the steps that count for them."),
    *(
        column
        for name, label in ERROR_TYPES.items()
        for column in _for_each(_SCOPES, f"{{}}_{name}_errors", int, f"The {{}} errors from {label}.")
    ),
    Column("refused_commands", dict[str, int], "Each refused command with its count, the most frequent first."),
    Column("rules", str, "The rules under which the moves were judged."),
    Column("moves", Moves, "The moves, as one letter each on the grid and as a list elsewhere."),
    Column("movers", str, "A letter for each step, which says who made the move."),
    Column("cases", str, "A digit for each step, which is its case."),
    Column("errors", str, "A digit for each step, which is 1 for an error."),
    Column("new_cells", str, "A digit for each step, which is 1 for a new place or an untried exit."),
    Column("new_places", str | None, "A digit for each step, which is 1 where coverage grew. The grid has None."),
    # The rest come from also judging the moves that were not made.
    Column("forced_errors", int, "The errors made when no sound move was on offer."),
    Column("avoidable_errors", int, "The errors made when a sound move was on offer."),
    *_for_each(_SCOPES, "chance_{}_error_rate", float | None, "The {} error rate of random moves in the same states."),
    *_for_each(SKILL_CASES, "{}_choices", int, "The {} steps at which both a sound move and an error were on offer."),
    *_for_each(SKILL_CASES, "{}_choice_errors", int, "The errors among the {} choices."),
    *_for_each(SKILL_CASES, "{}_chance_errors", float, "The errors that random moves would make in the {} choices."),
    Column("wasted_steps", int, "The agent's steps beyond a shortest known way."),
    Column("wasted_share", float | None, "The wasted steps, over the agent's judged steps."),
    *_for_each(("exploring", "exploiting"), "wasted_{}_steps", int, "The steps wasted in {}."),
    Column("mixed_stretches", int, "The stretches that began in case 4 and ended in progress."),
    Column("mixed_stretches_explored", int, "The mixed stretches that ended by exploring."),
    Column("episode_wasted_steps", int, "The wasted steps, including an assistant's."),
    Column("episode_wasted_share", float | None, "The share of steps wasted, including an assistant's."),
]
_USAGE = [  # None means unknown here, and never zero
    Column("calls", int | None, "The calls to the model."),
    *_for_each(("input", "output", "cached"), "{}_tokens", int | None, "The {} tokens of those calls."),
    Column("cost", float | None, "The cost of those calls in dollars."),
    Column("dropped_settings", str | None, "The settings that the model rejected."),
    Column("reasoning_dropped", int | None, "The calls in which the provider dropped the reasoning of earlier turns."),
]
_BUILT_IN = [*_NAMES, *_WORLD, Column("budget", int | None, "The steps allowed."), *_FACTORS, *_SCORES, *_USAGE]
ADDED: list[Column] = [import_module(f"{columns.__name__}.{one.name}").COLUMN for one in iter_modules(columns.__path__)]

COLUMNS = {column.name: column for column in (*_BUILT_IN, *ADDED)}
BUILT_IN, NAMES, FACTORS, USAGE, MEASURED = (
    tuple(column.name for column in group) for group in (_BUILT_IN, _NAMES, _FACTORS, _USAGE, _SCORES + ADDED)
)
_OF_WORLD = {*(column.name for column in _WORLD), "names"}
_TAKEN = {*COLUMNS, "run", "seed", "probe", "env_code"}


def has_added_columns(scores: Row) -> bool:
    """Whether stored scores are complete. Those from before a column was added are not, and must be derived again."""
    return all(column.name in scores for column in ADDED)


def setting_name(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(setting.items()))


def pairing_columns(world: AnyWorld) -> dict[str, str]:
    """The columns that the statistics need of a world, to weigh settings, pair episodes and form clusters."""
    return {"setting": setting_name(world.setting), "world_hash": world.content_hash[:16], "graph_id": world.graph_id}


def world_columns(world: AnyWorld) -> Row:
    """The part of a row that describes its world. A setting with a column's name gets `env_` in front."""
    return {**_renamed(world.setting, _TAKEN), **pairing_columns(world), "split": world.split, **world.facts()}


def stored_world_columns(stored: Row) -> Row:
    """Brings stored `world_columns` up to date, since a column that was added later may have a setting's name."""
    return _renamed(stored, _TAKEN - _OF_WORLD)


def _renamed(values: Mapping[str, Any], taken: set[str]) -> Row:
    def free_name(name: str) -> str:
        return free_name(f"env_{name}") if name in taken or name in values else name

    return {free_name(name) if name in taken else name: value for name, value in values.items()}


def condition_names(
    conditions: Mapping[Key, tuple[str, Row]], dropped: Collection[tuple[Key, str]] = ()
) -> dict[Key, str]:
    """Names each condition by its agent and the factors that vary for that agent, as in "gpt [memory=summary]".

    A condition is given as its agent and its columns. `dropped` lists the factors that its model rejected.
    """
    names = {}
    for agent in {agent for agent, _ in conditions.values()}:
        own = {key: row for key, (label, row) in conditions.items() if label == agent}
        varying = [name for name in FACTORS if len({row.get(name) for row in own.values()}) > 1]
        shown = {
            key: tuple(f"{name}={_level(row[name], (key, name) in dropped)}" for name in varying)
            for key, row in own.items()
        }
        twins, seen = Counter(shown.values()), Counter[tuple[str, ...]]()
        for key, levels in shown.items():
            seen[levels] += 1
            parts = [*levels, f"variant={seen[levels]}"] if twins[levels] > 1 else levels
            names[key] = f"{agent} [{', '.join(parts)}]" if parts else agent
    return names


def _level(level: object, dropped: bool) -> object:
    return "dropped" if dropped else "default" if level is None else level
