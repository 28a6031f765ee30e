"""Splits a stored model call into its parts: reasoning, text and tool calls, as they were sent and received."""

import json
from typing import Any, NamedTuple

from misstep.agents.lm.factors import NO_REPLY
from misstep.models.calls import Answer, Message, Request, Tool
from misstep.models.sizes import holds_reasoning

REASONING = "reasoning"
CALL = "tool call"
TEXT = "text"
SERVER_ERROR = "server error"
_SEALED = "(encrypted by the provider)"
_OBSERVATION = Message("user", ".")


class Part(NamedTuple):
    kind: str  # a role, or one of the kinds above
    text: str  # for a tool call, its arguments
    tool: str = ""  # for a tool call, the tool's name


def parts_sent(message: Message, tool: Tool | None, *, carry_reasoning: bool) -> list[Part]:
    """Returns the parts of a message as the provider got them. Only an assistant's message can have several."""
    if message.role != "assistant" or not (tool or holds_reasoning(message.raw)):
        return [Part(message.role, message.text)]  # it spares importing pydantic-ai
    from pydantic_ai.messages import ModelResponse

    from misstep.models.messages import MessageConverter

    turn = message._replace(text="") if message.text == NO_REPLY else message
    request = Request([_OBSERVATION, turn, _OBSERVATION], tool=tool, carry_reasoning=carry_reasoning)
    reply = MessageConverter(period=1).history(request, marks_cache=False)[1]
    assert isinstance(reply, ModelResponse)
    sealed = any(
        getattr(part, "signature", None) or (part.provider_details or {}).get("thought_signature")
        for part in reply.parts
    )
    parts = [Part(REASONING, reply.thinking or _SEALED * sealed), Part(message.role, reply.text or "")]
    parts += [Part(CALL, _as_text(call.args), call.tool_name) for call in reply.tool_calls]
    return [part for part in parts if part.text or part.tool]


def parts_received(answer: Answer) -> list[Part]:
    """Returns the reasoning, the text and every tool call of a reply, in the order in which they came."""
    if answer.server_error:
        return [Part(SERVER_ERROR, answer.server_error)]
    if not any(mark in answer.raw for mark in ('"tool-call"', '"commentary"')) or '"mended":true' in answer.raw:
        return [Part(REASONING, answer.thinking)] * bool(answer.thinking) + [Part(TEXT, answer.text)]
    parts = []
    for part in json.loads(answer.raw)["parts"]:
        if part["part_kind"] == "tool-call":
            parts.append(Part(CALL, _as_text(part.get("args")), part["tool_name"]))
        elif part["part_kind"] in ("thinking", "text") and part["content"]:
            parts.append(Part(REASONING if part["part_kind"] == "thinking" else TEXT, part["content"]))
    return parts or [Part(TEXT, answer.text)]


def reply_columns(answer: Answer | None) -> dict[str, Any]:
    """Returns a step row's fields about its reply. The move was read from `reply`, and `other_text` is the rest."""
    if answer is None:
        return dict.fromkeys(("reply", "thinking", "other_text", "tool_calls", "server_error"))
    parts = parts_received(answer)
    other = [part.text for part in parts if part.kind == TEXT and (answer.called_tool or part.text not in answer.text)]
    return {
        "reply": answer.text,
        "thinking": "\n\n".join(part.text for part in parts if part.kind == REASONING),
        "other_text": "\n\n".join(other),
        "tool_calls": [{"name": part.tool, "arguments": part.text} for part in parts if part.kind == CALL],
        "server_error": answer.server_error,
    }


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)


def fate_of_reasoning(answer: Answer) -> str | None:
    """Returns "dropped" if the provider withheld earlier reasoning, or "refused" if the prompt had to go without it."""
    if not answer.reasoning_dropped:
        return None
    if answer.server_error:
        return "refused"
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse

    from misstep.models.replies import reasoning_dropped

    [reply] = ModelMessagesTypeAdapter.validate_json(f"[{answer.raw}]")
    return "dropped" if isinstance(reply, ModelResponse) and reasoning_dropped(reply) else "refused"
