"""Turns the arguments of `run` into a study."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from misstep.core.row import FACTORS
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.models.calls import Model
from misstep.runs.study import Study, as_price
from misstep.store.identity import CALL_FACTORS, MODEL_FACTORS

_WORLD_KEYS = ("env", "suite", "worlds", "generate", "seeds", "first_seed", "split", "ids")
_PLAYER_KEYS = ("agents", "models", "agent_models", "label")
_MODEL_KEYS = ("base_url", "key_env", "price", "extra", "context_length")
_STUDY_KEYS = ("repeats", "limit", "budget", "seed", "rules", "until_decided", "margin", "accept_change")


def study_with_arguments(study: PathLike | None, arguments: Mapping[str, Any]) -> Study:
    """Loads a study, or starts an empty one, and replaces its values with the arguments that are not None."""
    for key in arguments:
        check_choice("setting", key, (*_PLAYER_KEYS, *_WORLD_KEYS, *_MODEL_KEYS, *_STUDY_KEYS, *FACTORS))
    given = {key: value for key, value in arguments.items() if value is not None}

    def among(keys: Iterable[str]) -> dict[str, Any]:
        return {key: given[key] for key in keys if key in given}

    base = Study()
    if study is not None:
        from misstep.runs.study_file import load_study

        base = load_study(study)
    agents, models, agent_models, labels = (as_list(given.get(key)) for key in _PLAYER_KEYS)
    if not agents and not models:
        agents, models, agent_models = list(base.agents), list(base.models), agent_models or list(base.agent_models)
    taken = (*_MODEL_KEYS, *CALL_FACTORS) if agent_models else ()
    if agents and not models and (stray := [key for key in among((*_MODEL_KEYS, *MODEL_FACTORS)) if key not in taken]):
        if agent_models:
            raise InputError(f"{', '.join(stray)}: an agent writes its own prompts, so only a --model takes this.")
        raise InputError(
            f"{', '.join(stray)}: only a language model takes this. Name one with --model, "
            "or with --agent-model for an agent that takes `ask`."
        )
    factors = {name: as_list(levels) for name, levels in among(FACTORS).items()}
    own_worlds = {} if among(("env", "suite", "worlds")) else base.worlds
    return replace(
        base,
        agents=agents,
        models=[_model(model, among(_MODEL_KEYS)) for model in models],
        agent_models=[_model(model, among(_MODEL_KEYS)) for model in agent_models],
        labels=labels,
        factors={**base.factors, **factors},
        droppable=base.droppable.difference(factors),
        worlds={**own_worlds, **among(_WORLD_KEYS)},
        **among(_STUDY_KEYS),
    )


def as_list(value: Any) -> list[Any]:
    """Returns the values of an argument that takes one value, several, or None."""
    if isinstance(value, list | tuple | range | None):
        return list(value or ())
    return [os.fspath(value) if isinstance(value, os.PathLike) else value]


def _model(model: object, settings: Mapping[str, Any]) -> Model:
    if not isinstance(model, str | Model):
        raise InputError(f"a model is a name such as 'provider:name', or a misstep.Model, not {model!r}.")
    amended = replace(Model(model) if isinstance(model, str) else model, **settings)
    return amended if amended.price is None else replace(amended, price=as_price(amended.price))
