"""How large a prompt is, without a tokenizer.

A stored reply notes the size of the prompt that it answered, and the tokens that the provider counted. That is all it
takes to tell, also after resuming, whether a conversation still has all its turns, and how many tokens it has come to.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from misstep.models.calls import Message, Request

_TOKENS_AROUND_A_MESSAGE = 40  # at most, for a chat template's marks and a tool call's id
_TOKENS_AROUND_A_TOOL = 800  # at most, for the provider's own words on tools and schemas
_MARKS_OF_REASONING = ('"thinking"', '"commentary"', "signature")


class CallSize(NamedTuple):
    """What a stored reply says of its call. 0 is unknown."""

    messages: int = 0
    characters: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    model: str = ""  # as the server names it


def call_size(raw: str | None) -> CallSize:
    try:
        stored = json.loads(raw or "")
        prompt, usage = stored["metadata"]["prompt"], stored["usage"]
        tokens = usage["input_tokens"], usage["output_tokens"]
        return CallSize(prompt["messages"], prompt["characters"], *tokens, stored.get("model_name") or "")
    except (ValueError, LookupError, TypeError):  # a script's turn, or a reply that was stored in another form
        return CallSize()


def holds_reasoning(raw: str | None) -> bool:
    return raw is not None and any(mark in raw for mark in _MARKS_OF_REASONING)


def note(prompt: Sequence[Message]) -> dict[str, dict[str, int]]:
    """The metadata that `call_size` reads."""
    return {"prompt": {"messages": len(prompt), "characters": characters(prompt)}}


def as_stored(prompt: Sequence[Message], input_tokens: int, output_tokens: int) -> dict[str, object]:
    """All that `call_size` reads, for a reply that did not come through pydantic-ai."""
    return {"metadata": note(prompt), "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens}}


def characters(prompt: Sequence[Message]) -> int:
    return sum([len(message.text) for message in prompt])


def grew_from(prompt: Sequence[Message], place: int) -> CallSize | None:
    """The call that gave the reply at this place, if no turn has left the conversation since."""
    found = call_size(prompt[place].raw) if place > 0 else CallSize()
    return found if found.messages == place > 0 else None


def repeats_last_prompt(request: Request) -> bool:
    """Whether the prompt begins with all of the one before it, as it does without a window or a summary."""
    last = grew_from(request.messages, len(request.messages) - 2)
    return last is not None and last.characters == characters(request.messages[:-2])


def most_input_tokens(request: Request) -> int:
    """What the provider counted for the call before, and what is new. At a token a byte, that is an upper bound."""
    messages, known = request.messages, 0
    if (last := grew_from(messages, len(messages) - 2)) and last.input_tokens:
        messages, known = messages[-2:], last.input_tokens
    elif shape := request.tool or request.schema:
        known = _TOKENS_AROUND_A_TOOL + len(repr(shape).encode())
    texts = sum(len(message.text.encode(errors="replace")) + _TOKENS_AROUND_A_MESSAGE for message in messages)
    reasoning = sum(call_size(message.raw).output_tokens for message in messages if message.raw)
    return known + texts + reasoning * request.carry_reasoning


def likely_input_tokens(request: Request) -> float:
    """From the rate of tokens to characters in the call before. 0 if there was none."""
    last = call_size(request.messages[-2].raw) if len(request.messages) > 1 else CallSize()
    if not last.characters:
        return 0
    grown = request.carry_reasoning and last.messages == len(request.messages) - 2
    reasoning = last.output_tokens if grown else 0
    return characters(request.messages) * last.input_tokens / last.characters + reasoning
