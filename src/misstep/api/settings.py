"""The types of the keywords that several public functions share, so that an editor can complete and check them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from misstep.errors import check_choice

if TYPE_CHECKING:
    from misstep.agents.registry import AgentLike
    from misstep.core.protocols import AnyWorld
    from misstep.io.lines import PathLike
    from misstep.models.calls import Model


class WorldSettings(TypedDict, total=False):
    """Chooses among the worlds of an environment or a file. `misstep.worlds` describes each key."""

    suite: str | None
    generate: Mapping[str, Any] | None
    seeds: int | None
    first_seed: int | None
    split: str | None
    ids: Sequence[str] | None


def checked_world_settings(settings: WorldSettings) -> WorldSettings:
    for name in settings:
        check_choice("setting", name, WorldSettings.__annotations__)
    return settings


class ResourceSettings(TypedDict, total=False):
    """Limits what a run may spend and use, and never changes its rows. Each key is a flag of `misstep run`."""

    concurrency: int | None
    max_cost: float | None
    max_tokens: int | None
    workers: int | None
    scheduler: str | None


class PlayerSettings(ResourceSettings, total=False):
    """Says who plays, and how. Each key is a flag of `misstep run`, and a factor's levels go in a list."""

    agents: AgentLike | Sequence[AgentLike] | None
    models: str | Model | Sequence[str | Model] | None
    agent_models: str | Model | Sequence[str | Model] | None
    label: str | Sequence[str] | None
    base_url: str | None
    key_env: str | None
    price: str | Sequence[float] | None
    extra: Mapping[str, Any] | None
    context_length: int | None
    accept_change: str | None
    strategy: str | Sequence[str] | None
    reply_style: str | Sequence[str] | None
    template: PathLike | Sequence[PathLike] | None
    memory: str | Sequence[str] | None
    history: str | int | Sequence[str | int] | None
    reasoning: str | Sequence[str | None] | None
    carry_reasoning: bool | str | Sequence[bool | str] | None
    temperature: float | Sequence[float] | None
    max_output_tokens: int | Sequence[int] | None
    schema: bool | Sequence[bool] | None
    strict: bool | Sequence[bool] | None
    loop_warning: bool | Sequence[bool] | None
    wording: str | Sequence[str] | None
    names: str | Sequence[str] | None
    repeats: int | None
    seed: int | None
    until_decided: str | None
    margin: float | None


class ProbeSettings(PlayerSettings, total=False):
    probe_set: int
    skill: str | Sequence[str] | None
    length: int | Sequence[int] | None


class RunSettings(PlayerSettings, WorldSettings, total=False):
    """Everything that decides which episodes a run plays."""

    env: str | Callable[..., Any] | None
    worlds: PathLike | Iterable[AnyWorld] | None
    budget: float | None
    limit: int | None
    rules: str | None
    assist: str | Sequence[str] | None
