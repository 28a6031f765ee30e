"""Writes and reads the model calls of an episode."""

import base64
import json
import re
import sqlite3
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from misstep.models.calls import Answer
from misstep.store.schema import column, insert

MOVE = "move"  # the purpose of the call that gives a step's move
ASKED = "asked"  # the purpose of a call that a user's agent makes
MEMORY = "memory"  # the purpose of a call that a user's harness makes
_ZLIB_WINDOW = 2**15
_COLUMNS = ("text", "thinking", "raw", "cut_off", "input_tokens", "output_tokens", "cached_tokens", "cost", "dropped")
_DETAILS = [name for name in Answer._fields if name not in _COLUMNS]  # these are stored as JSON in `call_details`
_CALLS = f"""
SELECT step, number, purpose, details, prompt, {", ".join(_COLUMNS)}
FROM calls LEFT JOIN call_details USING (episode, step, number) WHERE episode = ? ORDER BY step, number
"""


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
    answer: Answer
    said: Sequence[str] = ()  # what a user's wording wrote since the call before
    asked: PackedPrompt | None = None  # the prompt that a user's code gave to `ask`


def write_call(connection: sqlite3.Connection, episode: int, call: Call) -> None:
    answer, place = call.answer, {"episode": episode, "step": call.step, "number": call.number}
    values = {name: getattr(answer, name) for name in _COLUMNS}
    values |= {"purpose": call.purpose, "prompt": call.prompt, "dropped": " ".join(answer.dropped)}
    insert(connection, "calls", place | {name: _to_stored(value) for name, value in values.items()})
    details = {name: value for name in _DETAILS if (value := getattr(answer, name)) is not Answer._field_defaults[name]}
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
        calls.append(Call(step, number, purpose, prompt, Answer(**fields), said, asked and PackedPrompt(*asked)))
    return calls


def served_models(connection: sqlite3.Connection, agent: str) -> list[str]:
    """Returns the server's names for the models that gave this agent's stored answers, the earliest first."""
    query = (
        "SELECT json_extract(raw, '$.model_name') AS name FROM calls JOIN episodes ON episodes.key = episode"
        " JOIN conditions ON conditions.key = condition WHERE agent = ? AND json_valid(raw)"
        " GROUP BY name ORDER BY min(calls.rowid)"
    )
    return [name for name in column(connection, query, agent) if name]


def holds_reasoning(connection: sqlite3.Connection, condition: int) -> bool:
    """Whether any stored reply of this condition came with reasoning, in the clear or encrypted."""
    query = (
        "SELECT 1 FROM calls JOIN episodes ON episodes.key = episode"
        " WHERE condition = ? AND (thinking != '' OR raw LIKE '%signature%') LIMIT 1"
    )
    return bool(column(connection, query, condition))


def _to_stored(value: object) -> object:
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
