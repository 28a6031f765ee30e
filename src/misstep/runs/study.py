"""A study names players, factors, worlds and repeats. This module checks one, and turns it into a plan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from misstep.agents.lm.factors import Factors, carries_by_default, treat_earlier_turns_alike
from misstep.agents.lm.memory import summary_parts
from misstep.agents.registry import AgentLike, AgentMaker, resolve_agent
from misstep.core.protocols import AnyWorld
from misstep.core.row import FACTORS
from misstep.core.scorer import RULES
from misstep.envs.adapters import GRID, wording_of
from misstep.envs.drafts import made
from misstep.envs.grid.generation.names import NAMINGS
from misstep.envs.selection import named, only_grids, select_drafts
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike, read_text
from misstep.io.text import is_name
from misstep.limits import MAX_CONDITIONS, MAX_EPISODES, check_limit
from misstep.models.calls import Model, Price
from misstep.runs.plan import ASSISTED_CASES, Plan, spread, stop_rule
from misstep.store.calls import has_stored_reasoning
from misstep.store.identity import CALL_FACTORS, MODEL_FACTORS, Condition
from misstep.store.reader import Run
from misstep.store.registering import FORMER_LABELS
from misstep.store.rows import read_conditions
from misstep.store.schema import column


@dataclass(frozen=True)
class Study:
    name: str | None = None
    description: str = ""
    agents: Sequence[AgentLike] = ()
    models: Sequence[Model] = ()
    agent_models: Sequence[Model] = ()  # each agent that takes `ask` plays with each of them
    labels: Sequence[str] = ()  # for the agents and then the models, in order
    reference: Sequence[str] = ()  # scripted agents that play each world once a repeat, under no factor
    factors: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # each factor's levels
    droppable: frozenset[str] = frozenset()
    worlds: Mapping[str, Any] = field(default_factory=dict)  # the arguments of `select_worlds`
    repeats: int = 1
    limit: int | None = None
    budget: float | None = None
    seed: int = 0
    rules: str = "released"
    until_decided: str | None = None  # a metric
    margin: float | None = None
    accept_change: str | None = None

    def __post_init__(self) -> None:
        check_choice("rules", self.rules, RULES)
        for name in ("repeats", "limit"):
            if (value := getattr(self, name)) is not None and (type(value) is not int or value < 1):
                raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        if type(self.seed) is not int:
            raise InputError(f"seed must be a whole number, not {self.seed!r}.")
        if self.accept_change is not None and not (isinstance(self.accept_change, str) and self.accept_change.strip()):
            raise InputError(f"accept_change is your reason, such as 'added a comment', not {self.accept_change!r}.")
        check_limit("combinations of factor levels", prod(map(len, self.factors.values())), MAX_CONDITIONS)
        for name, levels in self.factors.items():
            check_choice("setting", name, FACTORS)
            if not levels:
                raise InputError(f"the factor {name!r} has no levels. Give it one, or leave it out.")
            for level in levels:
                check_level(name, level)

    def plan(self) -> Plan:
        conditions = self.conditions()
        rule = stop_rule(self.until_decided, self.margin, len(conditions), probes=False)
        drafts = select_drafts(**self.worlds)
        check_limit("episodes", len(conditions) * len(drafts[: self.limit]) * self.repeats, MAX_EPISODES)
        worlds = made(spread(drafts, self.seed)[: self.limit])
        check_worlds(worlds, conditions, self.budget)
        settings = self.repeats, self.budget, self.seed, self.rules
        return Plan(conditions, worlds, *settings, study=self.name, stop_rule=rule, accept_change=self.accept_change)

    def conditions(self) -> list[Condition]:
        players = self._players()
        conditions = [
            replace(player, factors=factors, names=names, assist=assist, droppable=self.droppable)
            for player in players.values()
            for factors in self._model_factors(player)
            for names in dict.fromkeys(self.factors.get("names", [None]))
            for assist in dict.fromkeys(self.factors.get("assist", ["none"]))
        ]
        references = [spec for spec in self.reference if spec not in players]
        return conditions + [Condition(spec, resolve_agent(spec), reference=True) for spec in references]

    def _players(self) -> dict[str, Condition]:
        """Returns a condition with no factors for each player, by its label."""
        players = [*self._agents(), *((model, None) for model in self.models)]
        if not players:
            raise InputError("no player was named. Give --agent (such as frontier) or --model (provider:name).")
        if self.labels and len(self.labels) != len(players):
            raise InputError(f"give one label for each agent or model: {len(players)}, not {len(self.labels)}.")
        labelled: dict[str, Condition] = {}
        for number, (player, agent) in enumerate(players):
            own = (player.label or player.name) if isinstance(player, Model) else player.label
            label = self.labels[number] if self.labels else f"{agent.label} + {own}" if agent else own
            if not is_name(label):
                raise InputError(f"the label {label!r} must be printable text on one line.")
            if label in labelled:
                raise InputError(f"two players are called {label!r}. Give each its own --label.")
            labelled[label] = Condition(label, replace(player, label=label), agent=agent)
        return labelled

    def _agents(self) -> Iterator[tuple[AgentMaker | Model, AgentMaker | None]]:
        """Yields the `player` and `agent` of a condition for each agent, once for each model that it asks."""
        agents = list(map(resolve_agent, self.agents))
        if self.agent_models and not any(agent.takes_ask for agent in agents):
            raise InputError(
                "--agent-model is for an agent with move(self, history, ask), and none was named. "
                "To have the model itself play, use --model."
            )
        for agent in agents:
            if agent.needs_ask and not self.agent_models:
                raise InputError(f"agent {agent.label!r} takes `ask`. Name the model that it asks with --agent-model.")
            if agent.takes_ask and self.agent_models:
                yield from ((model, agent) for model in self.agent_models)
            else:
                yield agent, None

    def _model_factors(self, condition: Condition) -> Iterable[Factors | None]:
        if not isinstance(condition.player, Model):
            return [None]
        names = CALL_FACTORS if condition.agent else MODEL_FACTORS
        levels = {name: list(self.factors[name]) for name in names if name in self.factors}
        if "template" in levels:
            levels["template"] = [path and read_text(path) for path in levels["template"]]
        return dict.fromkeys(Factors(**dict(zip(levels, row, strict=True))) for row in product(*levels.values()))


def check_worlds(worlds: Sequence[AnyWorld], conditions: Sequence[Condition], budget: float | None = None) -> None:
    """Refuses worlds that these conditions cannot play, before the run starts and anything is paid for."""
    namings = {condition.names for condition in conditions if condition.names}
    if worlds[0].env != GRID:
        _check_beyond_grid(worlds[0], conditions)
    for world in worlds:
        if world.budget(budget) < 1:
            raise InputError(
                f"a budget of {budget} allows no step in world {world.id!r}. Raise it; on a grid, 3 is usual."
            )
        for naming in namings:
            named(world, naming)


def _check_beyond_grid(world: AnyWorld, conditions: Sequence[Condition]) -> None:
    for condition in conditions:
        agent = condition.agent or condition.player
        if isinstance(agent, AgentMaker) and getattr(agent.make(), "needs_grid", False):
            only_grids([world], f"the agent {condition.label!r}")
        memory = condition.factors.memory if condition.factors else "none"
        for part in set(wording_of(GRID).summary_parts).difference(world.wording.summary_parts):
            if summary_parts(memory) and part not in summary_parts(memory):
                raise InputError(f"the summary has no {part} in {world.env!r}, so {memory!r} cannot switch them off.")


def check_level(name: str, level: Any) -> None:
    if name == "assist":
        check_choice("assist", level, ASSISTED_CASES)
    elif name == "names":
        if level is not None:  # each world's own
            check_choice("names", level, NAMINGS)
    elif name != "template":
        Factors(**{name: level})


def as_price(value: Any) -> Price:
    """Reads a price from text such as `IN,OUT[,CACHED[,WRITE]]`, from a sequence or from a mapping."""
    try:
        parts = Price(**value) if isinstance(value, Mapping) else value.split(",") if isinstance(value, str) else value
        sent, received, *cache = parts
        price = Price(float(sent), float(received), *(None if part in (None, "") else float(part) for part in cache))
        if all(amount is None or 0 <= amount < float("inf") for amount in price):
            return price
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"a price is dollars for a million tokens of input, output and optionally cached_input and cache_write, "
        f"as in 3,15 or 3,15,0.3,3.75; not {value!r}."
    )


def with_default_carrying(plan: Plan, out: PathLike | None) -> Plan:
    """Returns the plan with the default level of `carry_reasoning`. A model that played in `out` keeps its level."""
    prompted = {one: one.factors for one in plan.conditions if one.factors and not one.agent}
    settled: dict[Condition, Condition] = {}
    for label in dict.fromkeys(one.label for one in prompted):
        own = {one: factors for one, factors in prompted.items() if one.label == label}
        level = _carries_reasoning(label, list(own.values()), out)
        settled |= {one: replace(one, factors=replace(factors, carry_reasoning=level)) for one, factors in own.items()}
    return replace(plan, conditions=[settled.get(one, one) for one in plan.conditions])


def _carries_reasoning(label: str, wanted: Sequence[Factors], out: PathLike | None) -> bool:
    if out is None or not Path(out).is_file() or not Path(out).stat().st_size:
        return carries_by_default(wanted)
    with Run(out).opened() as connection:
        played = column(connection, "SELECT DISTINCT condition FROM episodes")
        every = [one for key, one in read_conditions(connection).items() if key in played]
        # A model that was renamed keeps its level too, so that its old command is recognised and not paid for again.
        renamed = [one for one in every if label in one.notes.get(FORMER_LABELS, ())]
        conditions = [one for one in every if one.agent == label] or renamed
        stored = {one.key: Factors(**one.factors) for one in conditions if one.factors}
        has_reasoned = any(has_stored_reasoning(connection, key) for key in stored)
    if not stored:
        return carries_by_default(wanted)
    resumed = [one for one in stored.values() if replace(one, carry_reasoning=True) in wanted]
    if not any(one.carry_reasoning for one in resumed or stored.values()):
        return False
    added = [one for one in wanted if one not in stored.values()]
    if has_reasoned and not all(any(treat_earlier_turns_alike([new, old]) for old in stored.values()) for new in added):
        raise InputError(
            f"{out}: {label!r} played with its earlier reasoning in each prompt. Some providers drop that under "
            "another memory or history, so the new condition might differ in two ways. For a fair test, run all "
            "levels in a new run file. To add it here anyway, give --carry-reasoning on."
        )
    return True
