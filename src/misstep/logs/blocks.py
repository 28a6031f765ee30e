"""Puts messages whose calls and results are spelled in another way into the shape of Anthropic's.

A block names its kind in `type` or by its key, in any letter case. Checked against real sessions of pi, and real spans
of Vercel's AI SDK, Google's ADK and OpenAI's Agents SDK. Bedrock, OpenCode and Vercel's UI messages had only small
samples. A block that is not understood stays as it is, so that the reader can refuse it.
"""

import re

from misstep.logs import names
from misstep.logs.values import Json, field, objects, text_of, word

_CALL = re.compile(r"(?:tool|function)[-_]?(?:use|call)", re.IGNORECASE)
_RESULT = re.compile(r"(?:tool|function)[-_]?(?:call[-_]?)?(?:result|response|output)", re.IGNORECASE)
_IDS = ("toolCallId", "toolUseId", "callID", "call_id", "tool_call_id", "tool_use_id", "id")
_ARGUMENTS = ("input", *names.ARGUMENTS)
_OUTPUTS = ("errorText", "error", "output", "result", "response", "content")


def unwrapped(record: Json) -> Json:
    """Lifts a message to the top of its record, since session files nest it under `message` or `info`."""
    if record.get("content") is None:
        for key in ("message", "info"):
            if isinstance(inner := record.get(key), dict) and ("role" in inner or "content" in inner):
                return {name: value for name, value in record.items() if name != key} | inner
    return record


def usual_messages(message: Json) -> list[Json]:
    """Converts a message to Anthropic's shape. One that holds several replies of the model is split up."""
    if "toolCallId" in message:
        message = {"tool_call_id": message["toolCallId"], "is_error": message.get("isError")} | message
    key = "parts" if objects(message.get("parts")) else "content"
    if not isinstance(message.get(key), list):
        return [message]
    is_of_a_tool = key == "content" and (message.get("role") == "tool" or "tool_call_id" in message)
    replies: list[list[object]] = [[]]
    for block in message[key]:
        if field(block, "type") == "step-start":
            replies += [[]] * bool(replies[-1])
        else:
            usual = usual_blocks(block) if isinstance(block, dict) else [block]
            is_data = is_of_a_tool and field(usual[0], "type") != "tool_result"  # whatever it looks like
            replies[-1] += [block] if is_data else usual
    rest = {name: value for name, value in message.items() if name != "parts"}
    return [rest | {"content": blocks} for blocks in replies]


def usual_blocks(block: Json) -> list[Json]:
    kind, body = word(block.get("type")), block
    if kind in ("tool_use", "tool_result"):
        return [block]
    if kind is None:
        kind = next((key for key in block if block[key] and names.names_a_call_or_result(key)), "text")
        body = block[kind] if isinstance(block.get(kind), dict) else block
    if kind in ("text", "reasoning") and isinstance(text := names.first(body, ("text", "content")), str):
        is_thought = kind == "reasoning" or block.get("thought")
        return [{"type": "thinking", "thinking": text} if is_thought else {"type": "text", "text": text}]
    if _RESULT.fullmatch(kind):
        return _result(body) or [block]
    for key in ("state", "toolInvocation"):  # a part of a user interface holds a call together with its result
        body = body | body[key] if isinstance(body.get(key), dict) else body
    has_call_id = "toolCallId" in body or "callID" in body
    tool = word(names.first(body, ("name", "toolName", "tool"))) or (has_call_id and kind.partition("tool-")[2])
    arguments = names.first(body, _ARGUMENTS)
    has_unknown_arguments = arguments is None and any(isinstance(value, dict | list) for value in body.values())
    if not (tool and (has_call_id or _CALL.fullmatch(kind))) or has_unknown_arguments:
        return [block]
    return [{"type": "tool_use", "id": names.first(body, _IDS), "name": tool, "input": arguments}, *_result(body)]


def _result(body: Json) -> list[Json]:
    key = next((key for key in _OUTPUTS if body.get(key) is not None and (body[key] or "error" not in key)), None)
    if key is None:
        return []
    output, state = body[key], body.get("status") or body.get("state")
    if isinstance(output, dict) and output.keys() == {"type", "value"}:
        output, state = output["value"], output["type"]
    elif objects(output) and all(isinstance(part, dict) and [*part] in (["text"], ["json"]) for part in output):
        output = "\n".join(text_of(part.get("text", part.get("json"))) for part in output)
    failed = key.startswith("error") or body.get("isError") or (isinstance(state, str) and "error" in state)
    status = "error" if failed else None
    return [{"type": "tool_result", "tool_use_id": names.first(body, _IDS), "content": output, "status": status}]
