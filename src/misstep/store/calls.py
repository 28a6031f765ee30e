"""Model calls as they are stored."""

import base64
import json
import sqlite3
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from misstep.models.calls import Answer

MOVE = "move"  # the purpose of the call that gives a step's move
ASKED = "asked"  # of one that a user's agent makes
MEMORY = "memory"  # the purpose of a call that a user's harness makes
_ZLIB_WINDOW = 2**15
_DETAILS = Answer._fields[9:]  # those with no column of their own


class PackedPrompt(NamedTuple):
    """Messages as JSON, packed as a change to those of the call at `step` and `number`. Step 0 stands for no call."""

    step: int
    number: int
    change: str


class Call(NamedTuple):
    """An answered model call."""

    step: int  # the number of the move that it leads up to, from 1
    number: int  # its place among that step's calls, from 0
    purpose: str
    prompt: str  # only what is new in this turn, so that the file grows linearly
    answer: Answer
    said: Sequence[str] = ()  # what a user's wording wrote since the call before
    asked: PackedPrompt | None = None  # the prompt that a user's code gave to `ask`


def write_call(connection: sqlite3.Connection, episode: int, call: Call) -> None:
    answer, place = call.answer, (episode, call.step, call.number)
    usage = answer.input_tokens, answer.output_tokens, answer.cached_tokens, answer.cost
    texts = map(_to_stored, (" ".join(answer.dropped), call.prompt, answer.text, answer.thinking, answer.raw))
    connection.execute(
        "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*place, call.purpose, answer.cut_off, *usage, *texts),
    )
    details = {name: value for name in _DETAILS if (value := getattr(answer, name)) is not Answer._field_defaults[name]}
    details |= {name: value for name, value in (("said", call.said), ("asked", call.asked)) if value}
    if details:
        connection.execute("INSERT INTO call_details VALUES (?, ?, ?, ?)", (*place, json.dumps(details)))


def read_calls(connection: sqlite3.Connection, episode: int) -> list[Call]:
    records = connection.execute(
        "SELECT step, number, purpose, details, prompt, text, thinking, raw, cut_off, dropped, input_tokens,"
        " output_tokens, cached_tokens, cost FROM calls LEFT JOIN call_details USING (episode, step, number)"
        " WHERE episode = ? ORDER BY step, number",
        (episode,),
    )
    calls = []
    for (
        step,
        number,
        purpose,
        extra,
        *texts,
        cut_off,
        dropped,
        tokens_in,
        tokens_out,
        cached,
        cost,
    ) in records.fetchall():
        prompt, text, thinking, raw = map(_from_stored, texts)
        answer = Answer(text, thinking, raw, bool(cut_off), tokens_in, tokens_out, cached, cost, tuple(dropped.split()))
        details = json.loads(extra) if extra else {}
        said, asked = details.pop("said", ()), details.pop("asked", None)
        answer = answer._replace(**details) if details else answer
        calls.append(Call(step, number, purpose, prompt, answer, said, asked and PackedPrompt(*asked)))
    return calls


def served_models(connection: sqlite3.Connection, agent: str) -> list[str]:
    """The server's names for the models that gave this agent's stored answers, the earliest first."""
    query = (
        "SELECT json_extract(raw, '$.model_name') AS name FROM calls JOIN episodes ON episodes.key = episode"
        " JOIN conditions ON conditions.key = condition WHERE agent = ? AND json_valid(raw)"
        " GROUP BY name ORDER BY min(calls.rowid)"
    )
    return [name for (name,) in connection.execute(query, (agent,)).fetchall() if name]


def holds_reasoning(connection: sqlite3.Connection, condition: int) -> bool:
    """Whether any stored reply of this condition came with reasoning, in the clear or encrypted."""
    query = (
        "SELECT 1 FROM calls JOIN episodes ON episodes.key = episode"
        " WHERE condition = ? AND (thinking != '' OR raw LIKE '%signature%') LIMIT 1"
    )
    return bool(connection.execute(query, (condition,)).fetchall())


def _to_stored(text: str) -> str | bytes:
    """A reply can hold half of a surrogate pair, which SQLite refuses as text."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def _from_stored(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="surrogatepass")


def pack(notes: str, before: str) -> str:
    """Notes as a change to those of the turn before. Stored whole, growing notes would fill the file quadratically."""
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
