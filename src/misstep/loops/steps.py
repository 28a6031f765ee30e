"""A call with its result, in the form that the rules compare."""

import re
from functools import cached_property
from os.path import commonprefix
from zlib import crc32

from misstep.loops.calls import HEAD, Call
from misstep.loops.memory import LazyText
from misstep.loops.noise import without_likely_noise, without_noise
from misstep.loops.results import Kind, has_failed, is_still_going, kind_of, says_no_change
from misstep.loops.values import encoded, fingerprint

_LONGEST_ERROR = 400  # in a longer one, the words that it shares with the call may be what matters
_MOST_LINES = 500
_NAME = r"[a-z_/](?:[\w./-]*\w)?"


class Step(LazyText):
    """`text` is the result. Steps with equal keys have the same call, or the same result, but for noise."""

    result_key = b""
    is_new_call = is_new_result = True

    def __init__(self, number: int, turn: int, call: Call, call_text: str, text: str, failed: bool | None) -> None:
        self.number, self.turn, self.call, self.text, self._failed = number, turn, call, text, failed
        self.call_key = fingerprint(call_text)
        self.unnumbered_call = crc32(encoded(call_text).translate(None, b"0123456789"))
        self.may_quote_call = len(text) <= _LONGEST_ERROR + len(call_text)

    @cached_property
    def failed(self) -> bool | None:
        """None if nothing says that the call failed, and nothing says that it did not."""
        return has_failed(self.call, self.text) if self._failed is None else self._failed

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.call, self.text, self.failed)

    @cached_property
    def is_wait(self) -> bool:
        """An argument such as `wait_seconds` makes a call a wait only if the result says that the job is not done."""
        call = self.call
        return call.may_wait and (call.sleeps or call.waits or (call.has_time_to_wait and is_still_going(self.text)))

    @cached_property
    def says_no_change(self) -> bool:
        return says_no_change(self.text)

    def has_the_error_of(self, other: "Step") -> bool:
        """Whether the errors differ only in what they quote from their calls, as in `cat: a.txt: Permission denied`."""
        mine, theirs = self.error_words, other.error_words
        return len(mine) == len(theirs) and all(
            a == b or (a_is_quoted and b_is_quoted)
            for (a, a_is_quoted), (b, b_is_quoted) in zip(mine, theirs, strict=True)
        )

    @cached_property
    def error_words(self) -> list[tuple[int, bool]]:
        """A digest of each word of a short error, and whether it is a name that the call has too."""
        if not (self.may_quote_call and self.failed):
            return []
        error, call = self.text, self.call.text
        start = error.find(call[:12])
        quote = commonprefix([call, error[start:]]) if start >= 0 else ""  # noqa: RUF071
        if " " in quote:  # the call, or as much of it as the error has room for
            error = error.replace(quote, "")
        names = set(re.findall(_NAME, call.lower())) if len(error) <= _LONGEST_ERROR else ()
        words = re.findall(rf"{_NAME}|\d+|[^\W\d]", without_likely_noise(without_noise(error), is_failure=True))
        return [(crc32(encoded(word)), word in names) for word in words]

    @cached_property
    def lines(self) -> list[int]:
        """Digests of the lines that were read, or of the sentences if there are few lines."""
        if self.call.searches or not (self.call.asks or re.search("offset|start|line|range", self.call.text[:HEAD])):
            return []
        text = self.text if self.text.count("\n") > 2 else self.text.replace(". ", "\n")
        return list(map(crc32, encoded(text).split(b"\n", _MOST_LINES)))  # `hash` differs between processes
