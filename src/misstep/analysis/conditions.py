"""Describes each condition by who played and by its level of each factor, and makes its name from that."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from misstep.core.row import FACTORS
from misstep.errors import InputError, check_choice

Row = Mapping[str, Any]

KEY_FIELDS = ("condition", "agent", "model", "run", "reference", "dropped_settings", *FACTORS)
OWN_NAME = "own_name"  # the field that keeps a renamed condition's name in its own file

# Rows that were scored elsewhere lack some fields. The first of these that a row has is used, or else the default.
STAND_INS = {"condition": ("condition", "agent"), "graph_id": ("graph_id", "world_id"), "assist": ("assist",)}
_DEFAULTS = {"condition": "all", "assist": "none"}


class RunName(str):
    """A baseline that is known to name a run file, even if a condition has the same name."""


def value_of(row: Row, field: str) -> Any:
    for name in STAND_INS.get(field, (field,)):
        if (value := row.get(name)) is not None:
            return value
    return _DEFAULTS.get(field)


def grouped(rows: Iterable[Row], field: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(value_of(row, field), []).append(row)
    return groups


@dataclass(frozen=True)
class Key:
    """What defines a condition. `dropped` are the settings that the model rejected.

    `levels` has the level of each factor that was in force, or a frozenset if the condition has several.
    """

    agent: Any
    model: Any
    run: Any
    reference: bool
    levels: Mapping[str, Any]
    dropped: frozenset[str]

    def differs_in(self, other: "Key") -> list[str]:
        own, others = ({"model": key.model, **key.levels} for key in (self, other))
        return [factor for factor in own if own[factor] != others[factor]]

    def show(self, factor: str) -> str:
        return "dropped" if factor in self.dropped else show_level(self.levels[factor], factor)


def keys(rows: Iterable[Row], factors: Iterable[str] = ()) -> dict[Any, Key]:
    """Returns the Key of each condition. `factors` are further fields to treat as factors."""
    fields = list(dict.fromkeys([*FACTORS, *factors]))
    return {
        name: Key(
            own[0].get("agent") or name,
            own[0].get("model"),
            own[0].get("run"),
            bool(own[0].get("reference")),
            {field: _one(frozenset(value_of(row, field) for row in own)) for field in fields},
            frozenset(setting for row in own for setting in (row.get("dropped_settings") or "").split()),
        )
        for name, own in grouped(rows, "condition").items()
    }


def _one(values: frozenset[Any]) -> Any:
    return next(iter(values)) if len(values) == 1 else values


def show_level(level: Any, field: str) -> str:
    """A level as text. A null is not shown as "None", which could be mistaken for the level `none`."""
    if isinstance(level, frozenset):
        return "/".join(sorted(show_level(one, field) for one in level))
    if level is None:
        return "default" if field in FACTORS else "not set"
    return str(level)


def subject(key: Key, every: Iterable[Key], without: Collection[str]) -> str:
    """Names an agent with the level of each factor that varies among its conditions, except those in `without`."""
    siblings = [other for other in every if other.agent == key.agent]
    return _text(key, [factor for factor in _varying(siblings) if factor not in without])


def _varying(siblings: Sequence[Key]) -> list[str]:
    return [factor for factor in siblings[0].levels if len({key.show(factor) for key in siblings}) > 1]


def _text(key: Key, factors: Iterable[str], *more: str) -> str:
    levels = [*(f"{factor}={key.show(factor)}" for factor in factors), *more]
    return f"{key.agent} [{', '.join(levels)}]" if levels else str(key.agent)


def _names(siblings: Mapping[Any, Key]) -> dict[Any, str]:
    """Gives each of one agent's conditions in one run a name of its own."""
    every = list(siblings.values())
    factors = _varying(every)
    if len({_text(key, factors) for key in every}) < len(every):
        factors = [name for name in every[0].levels if name in factors or any(name in key.dropped for key in every)]
    twins, seen = Counter(_text(key, factors) for key in every), Counter[str]()
    names = {}
    for name, key in siblings.items():
        seen[text := _text(key, factors)] += 1
        names[name] = _text(key, factors, f"variant={seen[text]}") if twins[text] > 1 else text
    return names


def _by_player(found: Mapping[Any, Key]) -> list[dict[Any, Key]]:
    players: dict[tuple[Any, Any], dict[Any, Key]] = {}
    for name, key in found.items():
        players.setdefault((key.run, key.agent), {})[name] = key
    return list(players.values())


def names_in_force(rows: Iterable[Row]) -> dict[Any, str]:
    """Returns new names for the conditions whose stored name mentions a setting that the model rejected."""
    return {
        name: text
        for siblings in _by_player(keys(rows))
        for name, text in _names(siblings).items()
        if len(siblings) > 1 and siblings[name].dropped
    }


def own_name(row: Row) -> Any:
    return row.get(OWN_NAME) or value_of(row, "condition")


def rename(rows: Sequence[MutableMapping[str, Any]], shown: Mapping[str, str]) -> dict[Any, str]:
    """Renames agents or conditions in the rows, in place. Returns the new name for each old one."""
    before = keys(rows)
    for name in shown:
        check_choice(
            "condition or agent", name, dict.fromkeys(map(str, [*(key.agent for key in before.values()), *before]))
        )
    for row in rows:
        if row.get("agent") in shown:
            row["agent"] = shown[row["agent"]]
    after = keys(rows)
    names = {name: text for siblings in _by_player(after) for name, text in _names(siblings).items()}
    if len(_by_player(after)) < len(_by_player(before)):
        raise InputError("two agents would be shown under one name. Give each a name of its own.")
    owners, agents = Counter(names.values()), {key.agent for key in before.values()}
    changed = {
        name: f"{after[name].run}: {text}" if owners[text] > 1 else text
        for name, text in names.items()
        if before[name].agent in shown
    } | {name: text for name, text in shown.items() if name not in agents}
    if len({changed.get(name, name) for name in before}) < len(before):
        raise InputError("two conditions would be shown under one name. Give each a name of its own.")
    for row in rows:
        if (name := value_of(row, "condition")) in changed:
            row[OWN_NAME], row["condition"] = own_name(row), changed[name]
    return {**shown, **changed}
