"""Writes and reads an episode's model calls, and splits a stored call into its reasoning, text and tool calls."""

import base64
import json
import re
import sqlite3
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from misstep.agents.lm.factors import NO_REPLY
from misstep.models.calls import Message, ModelAnswer, Request, Tool
from misstep.models.sizes import holds_reasoning
from misstep.store.schema import column, insert

MOVE = "move"  # the purpose of the call that gives a step's move
ASKED = "asked"  # the purpose of a call that a user's agent makes
MEMORY = "memory"  # the purpose of a call that a user's harness makes
_ZLIB_WINDOW = 2**15
_COLUMNS = ("text", "thinking", "raw", "cut_off", "input_tokens", "output_tokens", "cached_tokens", "cost", "dropped")
_DETAILS = [name for name in ModelAnswer._fields if name not in _COLUMNS]  # these are stored as JSON in `call_details`
_CALLS = f"""
SELECT step, number, purpose, details, prompt, {", ".join(_COLUMNS)}
FROM calls LEFT JOIN call_details USING (episode, step, number) WHERE episode = ? ORDER BY step, number
"""
REASONING = "reasoning"
CALL = "tool call"
TEXT = "text"
SERVER_ERROR = "server error"
_SEALED = "(encrypted by the provider)"
_OBSERVATION = Message("user", ".")


class PackedPrompt(NamedTuple):
    """A prompt's messages, packed as a change to those of the call at `step` and `number`, or to none at step 0."""

    step: int
    number: int
    change: str


class Call(NamedTuple):
    """An answered model call."""

    step: int  # the number of the move that it leads up to, from 1
    number: int  # its place among that step's calls, from 0
    purpose: str
    prompt: str  # For a move, the memory harness's notes from `pack`. For a call through `ask`, its prompt's hash.
    answer: ModelAnswer
    said: Sequence[str] = ()  # what a user's wording wrote since the call before
    asked: PackedPrompt | None = None  # the prompt that a user's code gave to `ask`


def write_call(connection: sqlite3.Connection, episode: int, call: Call) -> None:
    answer, place = call.answer, {"episode": episode, "step": call.step, "number": call.number}
    values = {name: getattr(answer, name) for name in _COLUMNS}
    values |= {"purpose": call.purpose, "prompt": call.prompt, "dropped": " ".join(answer.dropped)}
    insert(connection, "calls", place | {name: storable(value) for name, value in values.items()})
    details = {
        name: value for name in _DETAILS if (value := getattr(answer, name)) is not ModelAnswer._field_defaults[name]
    }
    details |= {name: value for name, value in (("said", call.said), ("asked", call.asked)) if value}
    if details:
        insert(connection, "call_details", place | {"details": json.dumps(details)})


def read_calls(connection: sqlite3.Connection, episode: int) -> list[Call]:
    calls = []
    for step, number, purpose, extra, *stored in connection.execute(_CALLS, (episode,)).fetchall():
        prompt, *values = (one.decode(errors="surrogatepass") if isinstance(one, bytes) else one for one in stored)
        fields = dict(zip(_COLUMNS, values, strict=True)) | json.loads(extra or "{}")
        fields |= {"cut_off": bool(fields["cut_off"]), "dropped": tuple(fields["dropped"].split())}
        said, asked = fields.pop("said", ()), fields.pop("asked", None)
        calls.append(Call(step, number, purpose, prompt, ModelAnswer(**fields), said, asked and PackedPrompt(*asked)))
    return calls


def served_models(connection: sqlite3.Connection, agent: str) -> list[str]:
    """Returns the server's names for the models that gave this agent's stored answers, the earliest first."""
    query = (
        "SELECT json_extract(raw, '$.model_name') AS name FROM calls JOIN episodes ON episodes.key = episode"
        " JOIN conditions ON conditions.key = condition WHERE agent = ? AND json_valid(raw)"
        " GROUP BY name ORDER BY min(calls.rowid)"
    )
    return [name for name in column(connection, query, agent) if name]


def has_stored_reasoning(connection: sqlite3.Connection, condition: int) -> bool:
    """Whether any stored reply of this condition came with reasoning, in the clear or encrypted."""
    query = (
        "SELECT 1 FROM calls JOIN episodes ON episodes.key = episode"
        " WHERE condition = ? AND (thinking != '' OR raw LIKE '%signature%') LIMIT 1"
    )
    return bool(column(connection, query, condition))


def storable(value: object) -> object:
    """Turns text that holds half of a surrogate pair into bytes, because SQLite refuses it as text."""
    return _bytes(value) if isinstance(value, str) and re.search("[\ud800-\udfff]", value) else value


def pack(notes: str, before: str) -> str:
    """Compresses text as a change to the text before it. Storing growing notes whole would take quadratic space."""
    if not notes:
        return ""
    new, old = _bytes(notes), _bytes(before)
    head = _shared_start(new, old)
    tail = _shared_start(new[head:][::-1], old[head:][::-1])
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=old[head : head + _ZLIB_WINDOW])
    middle = packer.compress(new[head : len(new) - tail]) + packer.flush()
    return f"{head} {tail} {base64.b85encode(middle).decode()}"


def unpack(packed: str, before: str) -> str:
    if not packed:
        return ""
    old = _bytes(before)
    head, tail = map(int, packed.split()[:2])
    unpacker = zlib.decompressobj(wbits=-zlib.MAX_WBITS, zdict=old[head : head + _ZLIB_WINDOW])
    middle = unpacker.decompress(base64.b85decode(packed.split()[2]))
    return (old[:head] + middle + old[len(old) - tail :]).decode(errors="surrogatepass")


def _shared_start(one: bytes, other: bytes) -> int:
    return bisect_left(range(min(len(one), len(other))), True, key=lambda end: one[: end + 1] != other[: end + 1])


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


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


def parts_received(answer: ModelAnswer) -> list[Part]:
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


def reply_columns(answer: ModelAnswer | None) -> dict[str, Any]:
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


def fate_of_reasoning(answer: ModelAnswer) -> str | None:
    """Returns "dropped" if the provider withheld earlier reasoning, or "refused" if the prompt had to go without it."""
    if not answer.reasoning_dropped:
        return None
    if answer.server_error:
        return "refused"
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse

    from misstep.models.replies import reasoning_dropped

    [reply] = ModelMessagesTypeAdapter.validate_json(f"[{answer.raw}]")
    return "dropped" if isinstance(reply, ModelResponse) and reasoning_dropped(reply) else "refused"
