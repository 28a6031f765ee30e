"""How a language model is prompted. Each field is a flag, a key in a study file, and a column in the rows."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from misstep.agents.lm import memory as memories
from misstep.agents.lm.own_wording import wording_identity
from misstep.core.protocols import Wording
from misstep.envs.grid.wording import GRID_WORDING, REPLY_FORMATS, STRATEGIES
from misstep.errors import InputError, check_choice, unknown
from misstep.io.json_text import digest
from misstep.limits import MAX_STEPS
from misstep.models.calls import REASONING_LEVELS, Tool

# Part of a run's identity. Raise it with any change to what a model is told, or to how its replies are read.
WORDING_VERSION = 1

TOOL = "tool"
REPLY_STYLES = (*REPLY_FORMATS, TOOL)
REASON_REMINDER = "Give a short reason, and then your move."
NO_REPLY = "(empty reply)"  # some providers reject an empty turn

_PLACEHOLDERS = ("rules", "strategy", "reply_format")
# Only a word in braces is a placeholder, so that a template can hold JSON as it is.
_PLACEHOLDER = re.compile(r"(?P<escape>\\)?(?P<whole>\{\{ ?(?P<double>\w+) ?\}\}|\{ ?(?P<single>\w+) ?\})")


def system_prompt(factors: "Factors", wording: Wording = GRID_WORDING) -> str:
    """The rules of play, the strategy's sentence and the reply format, or the user's template filled with them."""
    parts = (wording.rules, wording.strategies[factors.strategy], _reply_format(factors.reply_style, wording))
    if factors.template is None:
        return "\n\n".join(filter(None, parts))
    values = dict(zip(_PLACEHOLDERS, parts, strict=True))
    return _PLACEHOLDER.sub(
        lambda match: match["whole"] if match["escape"] else values[match["double"] or match["single"]],
        factors.template,
    ).strip()


def _reply_format(style: str, wording: Wording) -> str:
    if style != TOOL:
        return wording.reply_formats[style]
    return f'Each turn, call the tool "{wording.move_field[0]}" once. Its result tells you what happened.'


def check_template(factors: "Factors") -> None:
    """Refuses unknown placeholders, and a template that would leave a chosen factor without effect."""
    if (template := factors.template) is None:
        return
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


def reply_schema(factors: "Factors", wording: Wording = GRID_WORDING) -> dict[str, Any]:
    fields: dict[str, Any] = {"reason": {"type": "string"}} if factors.reply_style == "reason" else {}
    fields.update([wording.move_field])
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def reply_tool(factors: "Factors", wording: Wording = GRID_WORDING) -> Tool | None:
    """Its arguments are a reply of the style `move`, so that one reader serves both."""
    if factors.reply_style != TOOL:
        return None
    name = wording.move_field[0]
    return Tool(
        name, f"Takes one step with the given {name}, and tells you what happened.", reply_schema(factors, wording)
    )


def as_reply(move: str | None, wording: Wording = GRID_WORDING) -> str:
    """A move that a script or an assistant made, as the model would have written it. No reason is made up for it."""
    return NO_REPLY if move is None else json.dumps({wording.move_field[0]: move}, ensure_ascii=False)


_MAX_TEMPERATURE = 2
_MAX_OUTPUT_TOKENS = 10_000_000


@dataclass(frozen=True)
class Factors:
    """Values are checked, and given one spelling, so that equal settings are equal."""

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
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("reply style", self.reply_style, REPLY_STYLES)
        for name in ("schema", "strict", "loop_warning"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        history, memory = _history(self.history), _memory(self.memory)
        normal = {
            "template": _template(self.template),
            "wording": _wording(self.wording),
            "history": history,
            "memory": "summary" if (history, memory) == ("summary", "none") else memory,
            "carry_reasoning": _carried(self.carry_reasoning),
            "reasoning": _reasoning(self.reasoning),
            "temperature": _temperature(self.temperature),
            "max_output_tokens": _output_limit(self.max_output_tokens),
        }
        for name, value in normal.items():
            object.__setattr__(self, name, value)
        check_template(self)

    @property
    def turns_kept(self) -> int | None:
        """How many earlier turns are sent with the latest observation. None is all of them."""
        return None if self.history == "all" else 0 if self.history == "summary" else int(self.history)

    def identity(self) -> dict[str, Any]:
        """All that changes results, as JSON. It imports a user's harness, and refuses one that cannot work."""
        # The grid's prompt stands for all built-in words. Another environment's rules are in its worlds' hashes.
        identity = asdict(self) | {"wording": f"{WORDING_VERSION}-{digest(system_prompt(self))[:12]}"}
        if self.carry_reasoning:
            del identity["carry_reasoning"]  # as in format 1, whose probe files are named after an identity
        if self.wording:
            identity["own wording"] = wording_identity(self.wording)
        if memories.is_users(self.memory):
            identity["harness"] = memories.harness_identity(self.memory)
        return identity


def carries_by_default(conditions: Sequence[Factors]) -> bool:
    """Whether these conditions of one model send its earlier reasoning back, where the user has not said.

    Some providers drop that reasoning once an earlier turn has changed, so a test of memory is fair only if no
    condition sends it. Several providers need it with tool calls, so those keep it, unless the conditions treat earlier
    turns differently.
    """
    return all(one.reply_style == "tool" for one in conditions) and treat_earlier_turns_alike(conditions)


def treat_earlier_turns_alike(conditions: Sequence[Factors]) -> bool:
    return len({(one.memory, one.history, one.loop_warning) for one in conditions}) <= 1


def _template(value: object) -> str | None:
    if not isinstance(value, str | None):
        raise InputError(f"the prompt template must be text, not {value!r}.")
    return value and value.replace("\r\n", "\n")


def _wording(value: object) -> str | None:
    if value in (None, "default"):
        return None
    if not isinstance(value, str) or ":" not in value:
        raise InputError(f"wording must be default, or your own as my.module:MyWording, not {value!r}.")
    return value.strip()


def _memory(value: object) -> str:
    if isinstance(value, bool | None):  # YAML reads `off` as false
        return "summary" if value else "none"
    if not isinstance(value, str):
        raise InputError(f"memory must be none, summary, summary:PART=off or my.module:MyMemory, not {value!r}.")
    return memories.normal_spec(value)


def _history(value: object) -> str:
    text = str(value).strip()
    if text in ("all", "summary"):
        return text
    if text.isdecimal() and len(text) < 10 and int(text) <= MAX_STEPS:
        return str(int(text))
    raise InputError(
        f"{unknown('history', value, ('all', 'summary'))} Or give the number of turns to keep, such as 10."
    )


def _reasoning(value: object) -> str | None:
    if value is False or value == "off":
        return "none"
    if value is None:
        return None
    check_choice("reasoning effort", value, REASONING_LEVELS)
    return str(value)


def _carried(value: object) -> bool:
    if isinstance(value, bool):
        return value
    check_choice("carry_reasoning", value, ("on", "off"))
    return value == "on"


def _temperature(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _MAX_TEMPERATURE:
        raise InputError(f"temperature must be a number from 0 to {_MAX_TEMPERATURE}, not {value!r}.")
    return float(value)


def _output_limit(value: object) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= _MAX_OUTPUT_TOKENS:
        raise InputError(f"max_output_tokens must be a whole number from 1 to {_MAX_OUTPUT_TOKENS:,}, not {value!r}.")
    return value
