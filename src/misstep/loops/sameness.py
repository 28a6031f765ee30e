"""Tells whether a result is the same as an earlier one but for noise."""

from functools import cached_property
from string import ascii_letters, digits
from zlib import crc32

from misstep.loops.memory import LazyText, Recent
from misstep.loops.noise import without_likely_noise, without_noise, without_tally
from misstep.loops.steps import Step
from misstep.loops.values import encoded, fingerprint
from misstep.loops.values import excerpt as excerpt

_FEWEST_KEPT, _MOST_KEPT = 32, 256  # results
_LONGEST_KEPT = 200_000  # characters
_ZERO, _DIGITS_TO_ZERO = ord("0"), bytes.maketrans(digits.encode(), b"0" * 10)
_NOT_OUTLINE = (ascii_letters + digits + "._:+-").encode()


class _Result(LazyText):
    def __init__(self, step: Step, key: bytes) -> None:
        self._step, self.text, self.key = step, step.text, key

    @cached_property
    def wording(self) -> int:
        """A digest of the longer words that have no digit. A shorter one may be a unit, a month or a weekday."""
        words = encoded(self.text).translate(_DIGITS_TO_ZERO).split()
        return crc32(b"".join([word for word in words if len(word) > 3 and _ZERO not in word]))

    @cached_property
    def plain_digest(self) -> bytes:
        """A digest of the text without noise. If that took out what may be news, it holds only for the same call."""
        step, text = self._step, without_noise(self.text)
        if step.failed:
            return fingerprint(without_likely_noise(text, is_failure=True))
        plain = without_likely_noise(without_tally(text) if step.call.reads else text)
        return fingerprint(text) if plain == text or step.call.pages else fingerprint(plain) + step.call_key


class ResultKeys:
    """Noise changes neither a text's outline (its spaces and brackets) nor its wording.

    Most results have an outline that no earlier one had, and most others a new wording. Only the rest are searched for
    noise, which takes far longer.
    """

    def __init__(self, memory: int) -> None:
        size = min(memory, max(memory // 4, _FEWEST_KEPT), _MOST_KEPT)
        self._by_outline: Recent[_Result] = Recent(size)
        self._by_wording: Recent[_Result] = Recent(size)
        self._keys: Recent[bytes] = Recent(memory)  # by the digest of the text, and by that without noise

    def key_of(self, step: Step) -> bytes:
        """The digest of the first result that was the same as this one."""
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
