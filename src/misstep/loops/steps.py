"""A call with its result, and the keys by which the monitor tells whether two results differ only in noise."""

import re
from os.path import commonprefix
from string import ascii_letters, digits
from zlib import crc32

from misstep.loops.calls import HEAD, WatchedCall
from misstep.loops.memory import Lazy, LazyText, Recent
from misstep.loops.noise import without_likely_noise, without_noise, without_tally
from misstep.loops.results import Kind, has_failed, is_still_going, kind_of, says_no_change
from misstep.loops.values import encoded, fingerprint

_LONGEST_ERROR = 400  # in a longer one, the words that it shares with the call may be what matters
_MOST_LINES = 500
_NAME = r"[a-z_/](?:[\w./-]*\w)?"


class WatchedStep(LazyText):
    """A call and its result `text`. Steps have equal keys if their calls, or results, differ only in noise."""

    result_key = b""
    is_new_call = is_new_result = True

    def __init__(
        self, number: int, turn: int, call: WatchedCall, call_text: str, text: str, failed: bool | None
    ) -> None:
        self.number, self.turn, self.call, self.text, self._failed = number, turn, call, text, failed
        self.call_key = fingerprint(call_text)
        self.unnumbered_call = crc32(encoded(call_text).translate(None, b"0123456789"))
        self.may_quote_call = len(text) <= _LONGEST_ERROR + len(call_text)

    @Lazy
    def failed(self) -> bool | None:
        """Whether the call failed, or None if nothing shows it either way."""
        return has_failed(self.call, self.text) if self._failed is None else self._failed

    @Lazy
    def kind(self) -> Kind:
        return kind_of(self.call, self.text, self.failed)

    @Lazy
    def is_wait(self) -> bool:
        """Whether the call waits. An argument such as `wait_seconds` counts only if the job is still running."""
        call = self.call
        return call.may_wait and (call.sleeps or call.waits or (call.has_time_to_wait and is_still_going(self.text)))

    @Lazy
    def says_no_change(self) -> bool:
        return says_no_change(self.text)

    def has_the_error_of(self, other: "WatchedStep") -> bool:
        """Whether the errors differ only in what they quote from their calls, as in `cat: a.txt: Permission denied`."""
        mine, theirs = self.error_words, other.error_words
        return len(mine) == len(theirs) and all(
            a == b or (a_is_quoted and b_is_quoted)
            for (a, a_is_quoted), (b, b_is_quoted) in zip(mine, theirs, strict=True)
        )

    @Lazy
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

    @Lazy
    def lines(self) -> list[int]:
        """Digests of the lines that were read, or of the sentences if there are few lines."""
        if self.call.searches or not (self.call.asks or re.search("offset|start|line|range", self.call.text[:HEAD])):
            return []
        text = self.text if self.text.count("\n") > 2 else self.text.replace(". ", "\n")
        return list(map(crc32, encoded(text).split(b"\n", _MOST_LINES)))  # `hash` differs between processes


_FEWEST_KEPT, _MOST_KEPT = 32, 256  # results
_LONGEST_KEPT = 200_000  # characters
_ZERO, _DIGITS_TO_ZERO = ord("0"), bytes.maketrans(digits.encode(), b"0" * 10)
_NOT_OUTLINE = (ascii_letters + digits + "._:+-").encode()


class _Result(LazyText):
    def __init__(self, step: WatchedStep, key: bytes) -> None:
        self._step, self.text, self.key = step, step.text, key

    @Lazy
    def wording(self) -> int:
        """A digest of the longer words that have no digit. A shorter one may be a unit, a month or a weekday."""
        words = encoded(self.text).translate(_DIGITS_TO_ZERO).split()
        return crc32(b"".join([word for word in words if len(word) > 3 and _ZERO not in word]))

    @Lazy
    def plain_digest(self) -> bytes:
        """A digest of the text without noise. If the noise might be data, the digest includes the call."""
        step, text = self._step, without_noise(self.text)
        if step.failed:
            return fingerprint(without_likely_noise(text, is_failure=True))
        plain = without_likely_noise(without_tally(text) if step.call.reads else text)
        return fingerprint(text) if plain == text or step.call.pages else fingerprint(plain) + step.call_key


class ResultKeys:
    """Gives results the same key if they differ only in noise.

    Searching for noise is slow. Noise changes neither a text's outline (its spaces and brackets) nor its longer words,
    so a result is searched only if an earlier one had the same outline and words.
    """

    def __init__(self, memory: int) -> None:
        size = min(memory, max(memory // 4, _FEWEST_KEPT), _MOST_KEPT)
        self._by_outline: Recent[_Result] = Recent(size)
        self._by_wording: Recent[_Result] = Recent(size)
        self._keys: Recent[bytes] = Recent(memory)  # by the digest of the text, and by that without noise

    def key_of(self, step: WatchedStep) -> bytes:
        """Returns the key of the step's result: the digest of the first result that equalled it, apart from noise."""
        digest = fingerprint(step.text)
        if key := self._keys.get(digest):
            return key
        new, outline = _Result(step, digest), crc32(encoded(step.text).translate(None, _NOT_OUTLINE))
        if last := self._by_outline.swap(outline, new):
            self._by_wording.swap((outline, last.wording), last)
            if last := self._by_wording.get((outline, new.wording)):
                self._keys.swap(last.plain_digest, last.key)
                new.key = self._keys.get(new.plain_digest, digest)
        if len(new.text) > _LONGEST_KEPT:
            new.forget_text()
        self._keys.swap(digest, new.key)
        return new.key
