"""Finds which setting of a request a provider has objected to, and leaves it out of later requests if it may."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from misstep.models.calls import Request

# What the providers call each setting, in requests and in errors. Reasoning comes first: the others depend on it.
_WIRE_NAMES = {
    "reasoning": "reasoning|reasoning_?effort|effort|thinking|thinking_?(config|level|budget)",
    "temperature": "temperature",
    "max_output_tokens": "max_?(output_?|completion_)?tokens",
    "schema": "response_format|text.format|output_config(.format)?|output.format|json.(schema|mode)"
    "|response_?(json_?)?schema|structured outputs?",
    "tool_choice": "tool.?choice|tool_?config|function.?calling.?(config|mode)",
}
NO_SYSTEM_ROLE = re.compile(
    r"(system|developer).{0,3}(role|message|prompt|instruction)s?.{0,30}\b(not |un)(supported|allowed|enabled)"
    r"|(not support|unsupported (message )?role).{0,20}\bsystem\b|roles must alternate|only user and assistant roles",
    re.IGNORECASE,
)
# Any model may reject these two settings. The text tells the user what is done instead.
FALLBACKS = {"system_role": "the rules open the first turn", "tool_choice": "the tool is offered but not forced"}


def _asked(request: Request) -> list[str]:
    """Returns the names of the settings that the request has."""
    names = [name for name in _WIRE_NAMES if request.tool or name != "tool_choice"]
    return [name for name in names if getattr(request, name) is not None]


def left_out(request: Request, sent: Request) -> tuple[str, ...]:
    return tuple(name for name in (*_asked(request), "system_role") if getattr(sent, name) != getattr(request, name))


def may_drop(request: Request, name: str) -> bool:
    return name in request.droppable or name in FALLBACKS


def output_limit(request: Request, extra: Mapping[str, Any]) -> int | None:
    """Returns the output limit that the request or one of the model's extra fields sets."""
    given = _extra_fields(extra, "max_output_tokens").values()
    return request.max_output_tokens or next((limit for limit in given if type(limit) is int and limit > 0), None)


def blamed(request: Request, complaint: str) -> str | None:
    """Returns the setting that an error message is about. If the message names several, that is the first one."""
    if request.system_role and request.messages[0].role == "system" and NO_SYSTEM_ROLE.search(complaint):
        return "system_role"
    names = _asked(request)
    complaint = complaint.replace("output_config.effort", "effort")
    named = [
        (match.start(), name)
        for name in names
        if (match := re.search(rf"\b({_WIRE_NAMES[name]})\b", complaint, re.IGNORECASE))
    ]
    if named:
        return "tool_choice" if any(name == "tool_choice" for _, name in named) else min(named)[1]
    if "requested parameters" in complaint:  # OpenRouter does not say which; temperature is the usual one
        suspects = [name for name in names if name in request.droppable]
        return "temperature" if "temperature" in suspects else next(iter(suspects), None)
    return None


def clash(request: Request, extra: Mapping[str, Any]) -> str | None:
    """Returns an error message if an extra field would silently replace one of the request's settings."""
    for name in _asked(request):
        for key in _extra_fields(extra, name):
            return f"its extra field {key!r} would replace the setting {name}. Give only one of them."
    return None


def _extra_fields(extra: Mapping[str, Any], setting: str) -> dict[str, Any]:
    """Returns the extra fields that stand for this setting. Google keeps its settings under generationConfig."""
    fields = {**nested, **extra} if isinstance(nested := extra.get("generationConfig"), Mapping) else extra
    return {key: value for key, value in fields.items() if re.fullmatch(_WIRE_NAMES[setting], str(key), re.IGNORECASE)}


class RejectedSettings:
    """Remembers what a model rejected. It may accept a temperature at one level of reasoning and not at another."""

    def __init__(self) -> None:
        self._seen: set[object] = set()

    def add(self, request: Request, name: str) -> None:
        self._seen.add(_case(request, name))

    def removed_from(self, request: Request) -> Request:
        for name in (*_asked(request), "system_role"):
            if may_drop(request, name) and _case(request, name) in self._seen:
                request = replace(request, **dict[str, Any]({name: None}))
        return request


def _case(request: Request, name: str) -> object:
    return name, repr(getattr(request, name)), request.reasoning
