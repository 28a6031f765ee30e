"""The factors, which are the settings that say how a language model is prompted, and the prompts that they give."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from misstep.agents.lm import memory as memories
from misstep.agents.lm.own_wording import wording_factory
from misstep.core.protocols import Wording
from misstep.envs.adapters import GRID, wording_of
from misstep.errors import InputError, check_choice, unknown
from misstep.io.json_text import digest
from misstep.limits import MAX_STEPS
from misstep.models.calls import REASONING_LEVELS, Tool
from misstep.plugins.source import code_identity

# Part of a run's identity. Raise it with any change to what a model is told, or to how its replies are read.
WORDING_VERSION = 1

GRID_WORDING = wording_of(GRID)
TOOL = "tool"
REPLY_STYLES = (*GRID_WORDING.reply_formats, TOOL)
NO_REPLY = "(empty reply)"  # some providers reject an empty turn

_MAX_TEMPERATURE = 2
_MAX_OUTPUT_TOKENS = 10_000_000
_PLACEHOLDERS = ("rules", "strategy", "reply_format")
# Only a word in braces is a placeholder, so that a template can hold JSON as it is.
_PLACEHOLDER = re.compile(r"(?P<escape>\\)?(?P<whole>\{\{ ?(?P<double>\w+) ?\}\}|\{ ?(?P<single>\w+) ?\})")


@dataclass(frozen=True)
class Factors:
    """How a model is prompted. Each field is also a flag, a key in a study file and a column in the rows.

    The values are checked and given a standard spelling, so that two ways to write one setting compare equal.
    """

    strategy: str = "base"  # base, explore, exploit or balance
    reply_style: str = "move"  # move, reason or tool
    template: str | None = None  # the text of the user's own system prompt
    memory: str = "none"  # none, summary, summary:walls=off, or my.module:MyMemory
    history: str = "all"  # all, summary, or the number of latest turns
    reasoning: str | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None
    schema: bool = False
    strict: bool = False
    loop_warning: bool = False
    wording: str | None = None  # my.module:MyWording
    carry_reasoning: bool = True  # whether earlier turns go back with their reasoning

    def __post_init__(self) -> None:
        _check(self)
        history, memory = _history(self.history), memories.normal_spec(self.memory)
        normal = {
            "template": self.template and self.template.replace("\r\n", "\n"),
            "wording": None if self.wording in (None, "default") else str(self.wording).strip(),
            "history": history,
            "memory": "summary" if (history, memory) == ("summary", "none") else memory,
            "carry_reasoning": self.carry_reasoning in (True, "on"),
            "reasoning": _reasoning(self.reasoning),
            "temperature": None if self.temperature is None else float(self.temperature),
        }
        for name, value in normal.items():
            object.__setattr__(self, name, value)
        if self.template is not None:
            _check_template(self, self.template)

    @property
    def turns_kept(self) -> int | None:
        """How many earlier turns are sent with the latest observation. None means all of them."""
        return None if self.history == "all" else 0 if self.history == "summary" else int(self.history)

    def identity(self) -> dict[str, Any]:
        """Returns everything here that can change results, as JSON. This imports and checks the user's own classes."""
        # The grid's prompt stands for all built-in wording. Another environment's rules are in its worlds' hashes.
        identity = asdict(self) | {"wording": f"{WORDING_VERSION}-{digest(system_prompt(self))[:12]}"}
        if self.carry_reasoning:
            del identity["carry_reasoning"]  # a stored identity names this factor only when it is off
        if self.wording:
            identity["own wording"] = {"name": self.wording, **_class_identity(wording_factory(self.wording))}
        if memories.is_users(self.memory):
            identity["harness"] = _class_identity(memories.harness_factory(self.memory))
        return identity


def carries_by_default(conditions: Sequence[Factors]) -> bool:
    """Says whether these conditions of one model send its earlier reasoning back, if the user has not chosen.

    Some providers drop that reasoning once an earlier turn has changed, so a test of memory is fair only if no
    condition sends it. Several providers need it with tool calls, so those keep it, unless the conditions treat earlier
    turns differently.
    """
    return all(one.reply_style == TOOL for one in conditions) and treat_earlier_turns_alike(conditions)


def treat_earlier_turns_alike(conditions: Sequence[Factors]) -> bool:
    return len({(one.memory, one.history, one.loop_warning) for one in conditions}) <= 1


def system_prompt(factors: Factors, wording: Wording = GRID_WORDING) -> str:
    """Returns the rules, the strategy and the reply format, joined or filled into the user's template."""
    if factors.reply_style == TOOL:
        reply_format = f'Each turn, call the tool "{wording.move_field[0]}" once. Its result tells you what happened.'
    else:
        reply_format = wording.reply_formats[factors.reply_style]
    parts = (wording.rules, wording.strategies[factors.strategy], reply_format)
    if factors.template is None:
        return "\n\n".join(filter(None, parts))
    values = dict(zip(_PLACEHOLDERS, parts, strict=True))
    return _PLACEHOLDER.sub(
        lambda match: match["whole"] if match["escape"] else values[match["double"] or match["single"]],
        factors.template,
    ).strip()


def reply_schema(factors: Factors, wording: Wording = GRID_WORDING) -> dict[str, Any]:
    fields: dict[str, Any] = {"reason": {"type": "string"}} if factors.reply_style == "reason" else {}
    fields.update([wording.move_field])
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def reply_tool(factors: Factors, wording: Wording = GRID_WORDING) -> Tool | None:
    """Returns the tool for the reply style `tool`. Its arguments look like a reply in the style `move`."""
    name = wording.move_field[0]
    description = f"Takes one step with the given {name}, and tells you what happened."
    return Tool(name, description, reply_schema(factors, wording)) if factors.reply_style == TOOL else None


def as_reply(move: str | None, wording: Wording = GRID_WORDING) -> str:
    """Writes a move that a script or an assistant made as the model would have written it, without a reason."""
    return NO_REPLY if move is None else json.dumps({wording.move_field[0]: move}, ensure_ascii=False)


def _class_identity(factory: Any) -> dict[str, Any]:
    return {"settings": factory.keywords, **code_identity(factory.func)}


def _check(given: Any) -> None:
    """Refuses factors of the wrong type or range. They may come from a study file, so any type can occur."""

    def require(name: str, is_valid: bool, expected: str) -> None:
        if not is_valid:
            raise InputError(f"{name} must be {expected}, not {getattr(given, name)!r}.")

    check_choice("strategy", given.strategy, GRID_WORDING.strategies)
    check_choice("reply style", given.reply_style, REPLY_STYLES)
    if not isinstance(given.carry_reasoning, bool):
        check_choice("carry_reasoning", given.carry_reasoning, ("on", "off"))
    for name in ("schema", "strict", "loop_warning"):
        require(name, isinstance(getattr(given, name), bool), "true or false")
    require("template", isinstance(given.template, str | None), "text")
    is_spec = isinstance(given.wording, str) and ":" in given.wording
    require("wording", is_spec or given.wording in (None, "default"), "default, or your own as my.module:MyWording")
    if (value := given.temperature) is not None:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        require("temperature", is_number and 0 <= value <= _MAX_TEMPERATURE, f"a number from 0 to {_MAX_TEMPERATURE}")
    if (limit := given.max_output_tokens) is not None:
        in_range = type(limit) is int and 1 <= limit <= _MAX_OUTPUT_TOKENS
        require("max_output_tokens", in_range, f"a whole number from 1 to {_MAX_OUTPUT_TOKENS:,}")


def _check_template(factors: Factors, template: str) -> None:
    """Refuses unknown placeholders, and a template that would leave a chosen factor without effect."""
    used = set()
    for match in _PLACEHOLDER.finditer(template):
        if match["escape"]:
            continue
        if (name := match["double"] or match["single"]) not in _PLACEHOLDERS:
            line = template.count("\n", 0, match.start()) + 1
            raise InputError(
                f"the prompt template, line {line}: {unknown('placeholder', name, _PLACEHOLDERS)} "
                f"To keep the braces as text, write \\{match['whole']}."
            )
        used.add(name)
    for name, level, default in (("strategy", factors.strategy, "base"), ("reply_format", factors.reply_style, "move")):
        if level != default and name not in used:
            raise InputError(f"the prompt template has no {{{name}}}, so {level!r} would change nothing. Add it.")
    if not system_prompt(factors):
        raise InputError("the prompt template is empty. Write a system prompt in it, such as '{rules} {reply_format}'.")


def _history(value: object) -> str:
    text = str(value).strip()
    if text in ("all", "summary"):
        return text
    if text.isdecimal() and len(text) < 10 and int(text) <= MAX_STEPS:
        return str(int(text))
    hint = "Or give the number of turns to keep, such as 10."
    raise InputError(f"{unknown('history', value, ('all', 'summary'))} {hint}")


def _reasoning(value: Any) -> str | None:
    level = "none" if value is False or value == "off" else value  # YAML reads `off` as false
    if level is not None:
        check_choice("reasoning effort", level, REASONING_LEVELS)
    return level and str(level)
