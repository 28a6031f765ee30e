"""Turns the name, class or instance of an agent into an `AgentMaker`, which makes a new agent for each episode."""

import copy
import hashlib
import inspect
import json
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from misstep.agents.protocol import Agent
from misstep.agents.scripted import Forgetful, Frontier, Noisy, Planner, RandomWalk, Sweep
from misstep.errors import InputError, check_choice
from misstep.io.lines import at
from misstep.plugins.source import code_identity
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings

# A built-in agent's moves are part of stored runs' identity. If they ever change, give its class a `version`.
BUILT_IN: Mapping[str, Callable[..., Agent]] = {
    "random": RandomWalk,
    "frontier": Frontier,
    "sweep": Sweep,
    "planner": Planner,
    "forgetful": Forgetful,
    "noisy": Noisy,
}

AgentLike = str | Agent | Callable[[], Agent]


@dataclass(frozen=True, eq=False)
class AgentMaker:
    label: str
    identity: Mapping[str, Any]  # everything that can change its results
    factory: Callable[..., Agent]
    settings: Mapping[str, Any]
    prototype: Agent | None = None
    takes_ask: bool = False
    needs_ask: bool = False  # its `ask` has no default

    @property
    def is_users(self) -> bool:
        return "source_hash" in self.identity

    def make(self) -> Agent:
        return self.factory(**self.settings) if self.prototype is None else copy.deepcopy(self.prototype)


def resolve_agent(agent: AgentLike) -> AgentMaker:
    """Returns the maker for an agent. It makes one agent at once, so that a mistake shows before anything runs."""
    maker = _from_spec(agent) if isinstance(agent, str) else _from_object(agent)
    with at(f"agent {maker.label!r}"):
        try:
            made = maker.make()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"making one failed: {type(error).__name__}: {error}") from error
        if not callable(getattr(made, "move", None)):
            raise InputError("it has no method move(self, history).")
    with suppress(ValueError):  # a method written in C has no signature
        for parameter in list(inspect.signature(made.move).parameters.values())[1:]:
            if parameter.name == "ask":
                maker = replace(maker, takes_ask=True, needs_ask=parameter.default is parameter.empty)
    if (version := getattr(made, "version", None)) is not None:
        maker = replace(maker, identity={**maker.identity, "version": str(version)})
    return maker


def _from_spec(text: str) -> AgentMaker:
    spec = parse_spec(text)
    if not spec.is_users:
        check_choice("agent", spec.name, BUILT_IN)
    elif (name := spec.name.partition(":")[0]) in BUILT_IN:
        raise InputError(f"in {text!r}, write each setting of {name!r} as key=value.")
    factory = import_users_class(spec.name) if spec.is_users else BUILT_IN[spec.name]
    identity = {"agent": spec.name, **_prefixed(resolve_settings(spec.name, factory, spec.settings))}
    if spec.is_users:
        identity |= code_identity(factory)
    return AgentMaker(text.strip(), identity, factory, spec.settings)


def _from_object(agent: Any) -> AgentMaker:
    is_factory = inspect.isclass(agent) or inspect.isfunction(agent)
    factory = agent if is_factory else type(agent)
    name = f"{factory.__module__}:{factory.__qualname__}"
    identity: dict[str, Any] = {"agent": name, **code_identity(factory)}
    if is_factory:
        return AgentMaker(factory.__name__, identity | _prefixed(resolve_settings(name, factory, {})), factory, {})
    return AgentMaker(factory.__name__, identity | {"state_hash": _state_hash(agent)}, factory, {}, agent)


def _prefixed(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {f"setting {key}": value for key, value in settings.items()}


def _state_hash(agent: object) -> str:
    def encode(value: object) -> object:
        # Sets have no fixed order from one process to the next.
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else pickle.dumps(value).hex()

    try:
        state = agent.__getstate__()
        try:
            encoded = json.dumps(state, default=encode).encode()
        except TypeError:
            encoded = pickle.dumps(state)
    except Exception as error:
        raise InputError(
            f"the state of this {type(agent).__name__} cannot be hashed ({error}). Pass its class, not an instance."
        ) from None
    return hashlib.sha256(encoded).hexdigest()[:16]
