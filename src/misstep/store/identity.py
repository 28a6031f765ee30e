"""Conditions and their identities. Comparing identities tells whether a command continues a stored run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from misstep.agents.lm.factors import Factors
from misstep.agents.registry import AgentMaker
from misstep.core.row import FACTORS
from misstep.envs.adapters import family_of
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.models.calls import Model
from misstep.plugins.specs import parse_spec

Identity = Mapping[str, Any]
MODEL_FACTORS = tuple(field.name for field in fields(Factors))
CALL_FACTORS = ("reasoning", "temperature", "max_output_tokens")  # all that applies to an agent's own prompts
HASH = "source_hash"
_SIDES = ("in the file", "now")
_CODE_OF = {"memory": "harness", "wording": "own wording"}  # the key that describes a level's code
_DEFAULTS = {field.name: field.default for field in fields(Factors)} | {"assist": "none"}
_IN_SYSTEM_PROMPT = {"strategy", "reply_style", "template"}


@dataclass(frozen=True, eq=False)
class Condition:
    """One player under one level of each factor. A player outside the process, such as a person, is a string."""

    label: str
    player: AgentMaker | Model | str
    factors: Factors | None = None  # only for a language model
    names: str | None = None  # None keeps each world's own task names
    assist: str = "none"
    droppable: frozenset[str] = frozenset()  # settings from a built-in study, which a model may reject
    reference: bool = False  # played only for comparison
    agent: AgentMaker | None = None  # a user's agent, which makes the moves by asking the model in `player`

    def identity(self) -> dict[str, Any]:
        """Returns the settings that can change results. A URL, key, price or concurrency is not among them."""
        player = self.player
        identity: dict[str, Any]
        if isinstance(player, Model):
            # Hashed, since extra fields may hold a secret.
            extra = {f"extra field {key} (hashed)": digest(value)[:12] for key, value in player.extra.items()}
            use = {**self._levels(), **self.agent.identity} if self.agent else (self.factors or Factors()).identity()
            identity = {"model": player.name, **extra, **use}
        else:
            identity = {"played through": player} if isinstance(player, str) else dict(player.identity)
        return identity | {"names": self.names, "assist": self.assist}

    def columns(self) -> dict[str, Any]:
        """Returns the fields that the condition adds to each of its rows."""
        columns = dict.fromkeys(MODEL_FACTORS) | self._levels()
        if columns["template"] is not None:
            columns["template"] = digest(columns["template"])[:8]
        model = self.player.name if isinstance(self.player, Model) else None
        return {"model": model, **columns, "names": self.names, "assist": self.assist, "reference": self.reference}

    def _levels(self) -> dict[str, Any]:
        return {name: getattr(self.factors, name, None) for name in (CALL_FACTORS if self.agent else MODEL_FACTORS)}


def differences(stored: Identity, wanted: Identity, sides: tuple[str, str] = _SIDES) -> list[str]:
    """Returns a line for each setting that differs. `sides` are the words that label the two values."""

    def show(value: object) -> str:
        text = "not set" if value is None else repr(value)
        return text if len(text) <= 60 else f"{text[:57]}..."

    stored, wanted = _flat(stored), _flat(wanted)
    return [
        f"{key}: {show(stored.get(key))} {sides[0]}, {show(wanted.get(key))} {sides[1]}"
        for key in {**stored, **wanted}
        if not _equal(stored.get(key), wanted.get(key))
    ]


def _flat(identity: Identity) -> Identity:
    own = {f"{key} {part}": value for key in _CODE_OF.values() for part, value in (identity.get(key) or {}).items()}
    return {key: value for key, value in identity.items() if key not in _CODE_OF.values()} | own


def _equal(first: object, second: object) -> bool:
    return first == second or repr(first) == repr(second)  # NaN is a common default, and is not equal to itself


def same(stored: Identity, wanted: Identity) -> bool:
    """Whether two identities are equal. A missing key counts as None, so a release can add optional settings."""
    return all(_equal(stored.get(key), wanted.get(key)) for key in {**stored, **wanted})


def setting_differences(stored: Identity, wanted: Identity, sides: tuple[str, str] = _SIDES) -> list[str]:
    """Compares the settings that both sides have. Different levels of one game count as the same environment."""
    shared = sorted(stored.keys() & wanted.keys())
    if "env" in shared and family_of(stored["env"]) == family_of(wanted["env"]):
        shared.remove("env")
    return differences({key: stored[key] for key in shared}, {key: wanted[key] for key in shared}, sides)


def check_agent(label: str, stored: Sequence[Identity], wanted: Sequence[Identity]) -> list[str]:
    """Refuses conditions that would replace an agent's stored ones. Adding to them, or resuming some, is allowed.

    Setting a factor that a stored condition left at its default counts as adding. Returns the levels added that way.
    """
    added = [new for new in wanted if not any(same(old, new) for old in stored)]
    left_out = [old for old in stored if not any(same(old, new) for new in wanted)]
    levels: dict[str, None] = {}
    for new in added if left_out else ():
        clashing = [old for old in stored if _clash(old, new)]
        related = [old for old in stored if _only_levels_differ(old, new)]
        extended = [old for old in related if all(_level(old, name) is None for name in _levels_changed(old, new))]
        if clashing or not extended:
            found = min((differences(old, new) for old in clashing or left_out), key=len)
            fix = "Use the stored settings, give it a new --label to keep both, or use another --out file."
            if related and not clashing:
                fix += " To add a level, name it along with the stored one."
            raise refusal(f"{label!r} is stored with other settings", found, fix)
        nearest = min((_levels_changed(old, new) for old in extended), key=len)
        for name, level in nearest.items():
            text = str(level)
            levels[f"{name}={text}" if len(text) <= 60 and text.isprintable() else f"{name}={text[:40]!r}..."] = None
    return list(levels)


def are_levels_of_one_agent(one: Identity, other: Identity) -> bool:
    """Whether two conditions can share a label."""
    return _only_levels_differ(one, other) and not _clash(one, other)


def codes(identity: Identity) -> dict[str, Any]:
    """Returns the parts of an identity that hold the hash and version of a user's code, by the name of its class."""
    found = {identity["agent"]: identity} if HASH in identity else {}
    for factor, key in _CODE_OF.items():
        if identity.get(key):
            found[parse_spec(_level(identity, factor)).name] = identity[key]
    return found


def _level(identity: Identity, factor: str) -> Any:
    """Returns the factor's level, or None if it is at its default."""
    level = (identity.get(_CODE_OF[factor]) or {}).get("name") if factor == "wording" else identity.get(factor)
    return None if level == _DEFAULTS.get(factor) else level


def _levels_changed(old: Identity, new: Identity) -> dict[str, Any]:
    return {name: _level(new, name) for name in FACTORS if _level(old, name) != _level(new, name)}


def _only_levels_differ(old: Identity, new: Identity) -> bool:
    changed = _levels_changed(old, new)
    explained = {_CODE_OF[name] for name in changed if name in _CODE_OF} | (changed.keys() - {"wording"})

    def rest(identity: Identity) -> Identity:
        kept = {key: value for key, value in identity.items() if key not in explained}
        if "wording" in kept and changed.keys() & _IN_SYSTEM_PROMPT:  # its version, without the prompt's hash
            kept["wording"] = kept["wording"].partition("-")[0]
        return kept

    return same(rest(old), rest(new))


def _clash(old: Identity, new: Identity) -> bool:
    """Whether two different conditions would get the same name in rows, or use different code under one class name."""
    before, now = codes(old), codes(new)
    recoded = any(
        before[name].get(key) != now[name].get(key) for name in before.keys() & now.keys() for key in (HASH, "version")
    )
    return recoded or not _levels_changed(old, new)


def refusal(what: str, found: list[str], fix: str) -> InputError:
    return InputError("\n  ".join([f"{what}:", *found]) + f"\n{fix}")
