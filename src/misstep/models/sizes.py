"""Estimates the tokens in a prompt without a tokenizer.

Each stored reply records the size of the prompt that it answered, and the tokens that the provider counted. Later
prompts of the same conversation are measured against those figures, also after resuming.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from misstep.models.calls import Message, Request

_TOKENS_AROUND_A_MESSAGE = 40  # at most, for a chat template's marks and a tool call's id
_TOKENS_AROUND_A_TOOL = 800  # at most, for the provider's own words on tools and schemas
_MARKS_OF_REASONING = ('"thinking"', '"commentary"', "signature")


class CallSize(NamedTuple):
    """The size of a call's prompt and reply, as its stored reply records it. 0 means unknown."""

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


def prompt_size(prompt: Sequence[Message]) -> dict[str, dict[str, int]]:
    """Returns the metadata that a stored reply needs for `call_size`."""
    return {"prompt": {"messages": len(prompt), "characters": characters(prompt)}}


def as_stored(prompt: Sequence[Message], input_tokens: int, output_tokens: int, **more: object) -> str:
    """Returns the JSON that `call_size` reads, for a reply that did not come through pydantic-ai."""
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return json.dumps({"metadata": prompt_size(prompt), "usage": usage, **more})


def characters(prompt: Sequence[Message]) -> int:
    return sum([len(message.text) for message in prompt])


def call_at(prompt: Sequence[Message], place: int) -> CallSize | None:
    """Returns the size of the call that gave the reply at this index, unless turns have been dropped since."""
    found = call_size(prompt[place].raw) if place > 0 else CallSize()
    return found if found.messages == place > 0 else None


def repeats_last_prompt(request: Request) -> bool:
    """Says whether the prompt begins with the whole previous one, as it does without a window or a summary."""
    last = call_at(request.messages, len(request.messages) - 2)
    return last is not None and last.characters == characters(request.messages[:-2])


def most_input_tokens(request: Request) -> int:
    """Returns an upper bound: the provider's count for the previous call, plus a token for each new byte."""
    messages, known = request.messages, 0
    if (last := call_at(messages, len(messages) - 2)) and last.input_tokens:
        messages, known = messages[-2:], last.input_tokens
    elif shape := request.tool or request.schema:
        known = _TOKENS_AROUND_A_TOOL + len(repr(shape).encode())
    texts = sum(len(message.text.encode(errors="replace")) + _TOKENS_AROUND_A_MESSAGE for message in messages)
    reasoning = sum(call_size(message.raw).output_tokens for message in messages if message.raw)
    return known + texts + reasoning * request.carry_reasoning
