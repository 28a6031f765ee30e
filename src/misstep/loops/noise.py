"""Learns an episode's noise: the ids, counters and line numbers by which alone a result differs from the last one."""

import re
from functools import cached_property
from string import ascii_letters, digits
from zlib import crc32

from misstep.loops.calls import HEAD, Call
from misstep.loops.memory import LazyText, Recent
from misstep.loops.sameness import MASK, encoded, fingerprint, without_noise
from misstep.loops.steps import Step
from misstep.loops.tokens import SHORT, TOKEN, Change

_MOST_TOKENS = 400  # from the start of a result
_LAST_WORDS = 60  # of a result that has more
_FEWEST_KEPT, _MOST_KEPT = 32, 256  # results
_LONGEST_KEPT = 50_000  # characters
_NOT_OUTLINE = (ascii_letters + digits + "._:+-").encode()


class _Result(LazyText):
    """A result that later ones are compared with. Its shape is the text around its tokens."""

    moving: frozenset[int] | None = None  # the tokens that changed since this call's last result
    is_filed = False  # under its shape

    def __init__(self, step: Step) -> None:
        self.text, self.step, self.call_key = step.text, step.number, step.call_key
        self.digest = self.key = fingerprint(step.text)

    @cached_property
    def _parts(self) -> list[str]:
        """Gaps and tokens by turns. Tokens far from both ends count as part of a gap."""
        parts = TOKEN.split(without_noise(self.text), _MOST_TOKENS)
        if len(parts) > 2 * _MOST_TOKENS:
            middle = parts[-1].rsplit(" ", _LAST_WORDS)[0]
            gap, *last = TOKEN.split(parts[-1][len(middle) :], _MOST_TOKENS)
            parts[-1:] = [middle + gap, *last]
        return parts

    @property
    def gaps(self) -> list[str]:
        return self._parts[::2]

    @cached_property
    def shape(self) -> bytes:
        return fingerprint(*self.gaps)

    @cached_property
    def tokens(self) -> str:
        """A long one is kept as a digest, since it may be a secret or a whole image."""
        return " ".join([token if len(token) <= SHORT else fingerprint(token).hex() for token in self._parts[1::2]])


class LearnedNoise:
    def __init__(self, memory: int) -> None:
        size = min(memory, max(memory // 4, _FEWEST_KEPT), _MOST_KEPT)
        self._by_outline: Recent[_Result] = Recent(size)
        self._by_shape: Recent[_Result] = Recent(2 * size)  # and by shape and call
        self._keys: Recent[bytes] = Recent(memory)  # by shape and tokens
        self._labels: Recent[bool] = Recent(size)  # under which one call's results had noise
        self._ids: Recent[tuple[bytes, bytes, int]] = Recent(size)  # taken for noise: shape, call and place

    def follow_ids(self, call: Call, call_text: str, result: str) -> tuple[str, str]:
        """An id that the agent uses was news after all. But a click only points at whatever stands in that place."""
        for token in TOKEN.findall(call_text[:HEAD]) if self._ids else ():
            if (source := self._ids.get(token)) is None:
                continue
            shape, call_key, place = source
            if call.points and token not in call.typed:
                for name in re.findall(r"[\w-]++", call_text[:HEAD]):
                    if token in TOKEN.findall(name):
                        alone, lasting = rf"(?<![\w-]){name}(?![\w-])", name.replace(token, f"{MASK}{place}", 1)
                        call_text, result = re.sub(alone, lasting, call_text), re.sub(alone, lasting, result)
            else:
                self._ids.pop(token, None)
                self._by_shape.pop(shape, None)
                self._by_shape.pop(shape + call_key, None)
        return call_text, result

    def key_of(self, step: Step) -> bytes:
        """A digest of the result, which is that of an earlier one if they differ only in noise.

        Noise leaves a text's outline, its spaces and brackets, as it is. Most results have an outline that no earlier
        one had, and need no more study than that.
        """
        new, outline = _Result(step), crc32(encoded(step.text).translate(None, _NOT_OUTLINE))
        last = self._by_outline.get(outline)
        if last and last.digest == new.digest:
            last.step, last.moving = step.number, frozenset() if last.call_key == step.call_key else last.moving
            new = last
        elif last:
            self._file(last)
            self._compare(step, new)
            self._file(new)
        if len(new.text) > _LONGEST_KEPT:
            new.forget_text()
        self._by_outline.swap(outline, new)
        return new.key

    def _file(self, result: _Result) -> None:
        if not result.is_filed:
            result.is_filed = True
            self._keys.swap(result.shape + fingerprint(result.tokens), result.key)
            self._by_shape.swap(result.shape, result)
            self._by_shape.swap(result.shape + result.call_key, result)

    def _compare(self, step: Step, new: _Result) -> None:
        """Gives the new result the key of the last one of its shape, if the tokens that differ are noise."""
        new.key = self._keys.get(new.shape + fingerprint(new.tokens), new.key)
        own = self._by_shape.get(new.shape + step.call_key)
        if not (last := own or self._by_shape.get(new.shape)):
            return
        call, before, tokens = step.call, last.tokens.split(), new.tokens.split()
        changed = [place for place, pair in enumerate(zip(before, tokens, strict=True)) if pair[0] != pair[1]]
        # After a click, a page may come with new names for its parts, and so the next click is never the same.
        again = bool(own) or (call.points and not set(TOKEN.findall(call.text[:HEAD])).isdisjoint(before))
        change = Change(call, new.gaps, before, tokens, bool(step.failed), step.number - last.step)
        if self._is_noise(change, changed, last.moving, again):
            new.key = last.key
            for place in () if step.failed else changed:
                if not change.is_tick(change.label(place)) and not change.is_tally(place):
                    self._ids.swap(tokens[place], (new.shape, step.call_key, place))
        new.moving = frozenset(changed) if own and len(changed) <= 8 else None

    def _is_noise(self, change: Change, changed: list[int], moving: frozenset[int] | None, again: bool) -> bool:
        others = []
        for place in changed:
            label = change.label(place)
            if change.is_tick(label):
                continue
            if not again and not self._carries_over(change, place, label):
                return False
            if change.is_failure and change.is_name(label):
                continue
            held_still = again and moving is not None and place not in moving
            if held_still or not (change.may_be_noise(place, label) or (again and change.is_tally(place))):
                return False
            others.append(place)
        if others and change.is_data(others):
            return False
        for place in others if again else ():
            if label := change.label(place):
                self._labels.swap(label, True)
        return True

    def _carries_over(self, change: Change, place: int, label: str) -> bool:
        """Different calls are meant to get different answers. Only their failures, and known noise, may be the same."""
        may_be_the_same = (
            change.is_failure or self._labels.get(label) or change.is_fence(place) or change.keeps_pace(place)
        )
        return bool(may_be_the_same) and not change.is_echo(place)
