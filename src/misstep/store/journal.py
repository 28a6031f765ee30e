"""An episode's stored calls. Playing it again from them resumes it, with any user's state, at no cost."""

import base64
import zlib
from bisect import bisect_left
from collections.abc import Iterable

from misstep.io.json_text import digest
from misstep.models.calls import Request
from misstep.store.calls import MOVE, Call

MEMORY = "memory"  # the purpose of a call that a user's harness makes
_ZLIB_WINDOW = 2**15


class Journal:
    """A move's `prompt` holds the harness's notes, packed. A call through `ask` keeps only its prompt's hash."""

    def __init__(self, calls: Iterable[Call], steps_made: int) -> None:
        self._steps_made = steps_made
        self.moves: dict[int, Call] = {}
        self._unused: dict[int, list[Call]] = {}
        self._numbers: dict[int, int] = {}
        for call in calls:
            self._numbers[call.step] = call.number + 1
            if call.purpose == MOVE:
                self.moves[call.step] = call
            else:
                self._unused.setdefault(call.step, []).append(call)

    def take(self, step: int, prompt: str) -> Call | None:
        """The stored answer to an `ask`. For a step that is over, any will do rather than paying again."""
        unused = self._unused.get(step, [])
        is_over = step in self.moves or step <= self._steps_made
        fitting = [call for call in unused if call.prompt == prompt] or (unused if is_over else [])
        return unused.pop(unused.index(fitting[0])) if fitting else None

    def next_number(self, step: int) -> int:
        number = self._numbers.get(step, 0)
        self._numbers[step] = number + 1
        return number


def prompt_hash(request: Request) -> str:
    return digest([[message.text for message in request.messages], request.max_output_tokens])[:16]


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
