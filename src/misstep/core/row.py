"""The fields of an episode's row. A world's setting, and a scored walk's own fields, stand beside them."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, TypedDict, TypeVar

from misstep.core.protocols import Moves, World

Row = dict[str, Any]


class Names(TypedDict):
    agent: str
    condition: str  # the agent, with the factors that vary for it
    env: str
    world_id: str
    repeat: int
    model: str | None
    reference: bool  # an agent that a study plays only as a yardstick
    until_decided: str | None  # the metric that its run could stop early on


class WorldColumns(TypedDict):
    setting: str
    world_hash: str
    graph_id: str
    split: str | None
    tasks: int | None
    open_cells: int | None
    density: float | None
    budget: int | None


class FactorColumns(TypedDict):
    strategy: str | None
    reply_style: str | None
    template: str | None
    memory: str | None
    history: str | None
    reasoning: str | None
    temperature: float | None
    max_output_tokens: int | None
    schema: bool | None
    strict: bool | None
    loop_warning: bool | None
    carry_reasoning: bool | None
    wording: str | None
    names: str | None
    assist: str


class Scores(TypedDict):
    success: bool
    terminated_reason: str
    failure_cause: str | None
    losing_move: str | None
    diverged_at: int | None  # the first step that is not judged because a replay parted from its log
    steps: int
    invalid_actions: int
    unreadable_replies: int
    assisted_steps: int
    unjudged_steps: int
    coverage: float | None
    exploration_errors: int
    exploration_eligible_steps: int
    exploration_error_rate: float | None
    exploitation_errors: int
    exploitation_eligible_steps: int
    exploitation_error_rate: float | None
    union_errors: int
    union_error_rate: float | None
    rules: str
    moves: Moves
    movers: str
    cases: str
    errors: str
    new_cells: str
    new_places: str | None  # a digit a step, 1 where coverage grew; None on the grid, where `new_cells` says that


class ErrorTypes(TypedDict):
    """Each count of errors, split in three, and the commands behind the errors. An unreadable reply is refused."""

    exploration_refused_errors: int
    exploration_stayed_errors: int
    exploration_wrong_way_errors: int
    exploitation_refused_errors: int
    exploitation_stayed_errors: int
    exploitation_wrong_way_errors: int
    union_refused_errors: int
    union_stayed_errors: int
    union_wrong_way_errors: int
    refused_commands: dict[str, int]  # with how often, the most repeated first


class Chances(TypedDict):
    """From judging the moves not made. A choice is a step with both a right and a wrong legal move."""

    forced_errors: int
    avoidable_errors: int
    chance_exploration_error_rate: float | None
    chance_exploitation_error_rate: float | None
    chance_union_error_rate: float | None
    exploration_choices: int
    exploration_choice_errors: int
    exploration_chance_errors: float
    exploitation_choices: int
    exploitation_choice_errors: int
    exploitation_chance_errors: float
    mixed_choices: int
    mixed_choice_errors: int
    mixed_chance_errors: float


class Waste(TypedDict):
    wasted_steps: int
    wasted_share: float | None
    wasted_exploring_steps: int
    wasted_exploiting_steps: int
    mixed_stretches: int
    mixed_stretches_explored: int
    # The fields above count the agent's own moves. These count an assistant's too, so they compare across assists.
    episode_wasted_steps: int
    episode_wasted_share: float | None


class Usage(TypedDict):
    """None is unknown, never zero."""

    calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cost: float | None
    dropped_settings: str | None
    reasoning_dropped: int | None  # calls in which the provider left out, or refused, reasoning of earlier turns


class EpisodeRow(Names, WorldColumns, FactorColumns, Scores, ErrorTypes, Chances, Waste, Usage):
    pass


FIELDS = tuple(EpisodeRow.__annotations__)
FACTORS = tuple(FactorColumns.__annotations__)
USAGE = tuple(Usage.__annotations__)
MEASURED = tuple(name for part in (Scores, ErrorTypes, Chances, Waste) for name in part.__annotations__)


def setting_name(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(setting.items()))


def pairing_columns(world: World) -> dict[str, str]:
    """What statistics need of a world in each row: to weigh settings, to pair, and to cluster."""
    return {"setting": setting_name(world.setting), "world_hash": world.content_hash[:16], "graph_id": world.graph_id}


def world_columns(world: World) -> Row:
    return {**world.setting, **pairing_columns(world), "split": world.split, **world.facts()}


Key = TypeVar("Key")


def condition_names(
    conditions: Mapping[Key, tuple[str, Row]], dropped: Collection[tuple[Key, str]] = ()
) -> dict[Key, str]:
    """Each condition is an agent and its columns. A name never claims a setting that was `dropped` for it."""
    names = {}
    for agent in {agent for agent, _ in conditions.values()}:
        own = {key: columns for key, (label, columns) in conditions.items() if label == agent}
        varying = [name for name in FACTORS if len({columns.get(name) for columns in own.values()}) > 1]
        shown = {
            key: tuple(f"{name}={_level(columns[name], (key, name) in dropped)}" for name in varying)
            for key, columns in own.items()
        }
        twins, seen = Counter(shown.values()), Counter[tuple[str, ...]]()
        for key, levels in shown.items():
            seen[levels] += 1
            parts = [*levels, f"variant={seen[levels]}"] if twins[levels] > 1 else levels
            names[key] = f"{agent} [{', '.join(parts)}]" if parts else agent
    return names


def _level(level: object, dropped: bool) -> object:
    return "dropped" if dropped else "default" if level is None else level
