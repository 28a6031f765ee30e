"""Checks that each answer comes from the same model, and that the model was given the whole prompt."""

import re
from collections.abc import Sequence

from misstep.models import sizes
from misstep.models.calls import Fault, FaultKind, ModelAnswer, Request
from misstep.models.sizes import CallSize

_DATE = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")
_MOST_CHARACTERS_A_TOKEN = 16  # English has about 4
_SHORT_PROMPT = 2000  # characters
_TURNS_COMPARED = 4  # over fewer turns, a memory summary that shrinks could outweigh the new messages
_MUCH_LONGER = 1.3
_TRUNCATED = (
    "the server counts too few tokens for the prompt, so it drops old turns, and the model cannot see all that it is "
    "scored on. Such episodes are left out of the rates. Give the server a larger context (for Ollama, set "
    "OLLAMA_CONTEXT_LENGTH) and repeat the command, or send less with --history in a new run file."
)


class ServedModel:
    """Tracks the name under which answers come. A new name is allowed if `accepted` (--accept-change) mentions it."""

    def __init__(self, accepted: str = "") -> None:
        self._accepted = accepted
        self.names: list[str] = []

    def fault(self, answer: ModelAnswer) -> Fault | None:
        name = sizes.call_size(answer.raw).model
        if not name or name in self.names:
            return None
        is_accepted = re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-]|\.\w)", self._accepted)
        if is_accepted or not self.names or _is_same(name, self.names):
            self.names.append(name)
            return None
        cause = (
            f"its answers now come from {name!r}, and earlier ones from {self.names[0]!r}. Serve the earlier model "
            f'again, or give this one its own --label. If they are the same, add --accept-change "{name} is the same".'
        )
        return Fault(FaultKind.OTHER_MODEL, cause)


def _is_same(name: str, known: Sequence[str]) -> bool:
    """Says whether a name is a known one, apart from a folder or maker before it, or a date that an alias lacks."""
    new, *old = (one.lower().rpartition("/")[2].removesuffix(":latest") for one in (name, *known))
    undated = _DATE.sub("", new)
    return new in old or set(old) == {undated} or (new == undated and new in (_DATE.sub("", one) for one in old))


class PromptCounts:
    """Tracks the server's token counts, to notice when it silently drops part of a prompt."""

    def __init__(self) -> None:
        self.longest = CallSize()
        self._counts: set[int] = set()
        self._fullest: dict[str, CallSize] = {}  # for each system prompt, the probe at which the count last grew

    def add(self, size: CallSize) -> None:
        self.longest = max(self.longest, size, key=lambda one: one.characters)
        self._counts.add(size.input_tokens)

    def likely_tokens(self, request: Request) -> float:
        """Estimates a prompt's tokens from the previous call of its conversation, or else from the longest call."""
        messages = request.messages
        last = sizes.call_size(messages[-2].raw if len(messages) > 1 else None)
        known = last if last.input_tokens and last.characters else self.longest
        rate = known.input_tokens / known.characters if known.input_tokens else 1 / 4
        carries_reasoning = request.carry_reasoning and last.messages == len(messages) - 2
        return sizes.characters(messages) * rate + (last.output_tokens if carries_reasoning else 0)

    def fault(self, request: Request, answer: ModelAnswer) -> Fault | None:
        """Returns a fault if the server counted too few tokens to have read the whole prompt."""
        now = sizes.call_size(answer.raw)
        if not now.input_tokens or answer.reasoning_dropped or answer.repeating:
            return None
        if self._counts == {now.input_tokens}:
            return None  # a count that never changes tells nothing
        # The model's own turns are left out, since they may be white space that takes almost no tokens.
        characters = sum(len(message.text) for message in request.messages if message.role != "assistant")
        is_too_few = characters > max(_SHORT_PROMPT, _MOST_CHARACTERS_A_TOKEN * now.input_tokens)
        if is_too_few or self._probe_has_stalled(request, now) or _conversation_has_stalled(request, now):
            return Fault(FaultKind.TRUNCATED, _TRUNCATED)
        return None

    def _probe_has_stalled(self, request: Request, now: CallSize) -> bool:
        """Says whether a probe is much longer than an earlier one, and yet was counted as no more tokens."""
        first, latest = request.messages[0], request.messages[-1]
        if first.role != "system" or request.holds_own_replies or len(latest.text) > now.characters / 10:
            return False
        fullest = self._fullest.setdefault(first.text, now)
        if now.input_tokens > 1.05 * fullest.input_tokens:
            self._fullest[first.text] = now
            return False
        return now.characters > _MUCH_LONGER * fullest.characters


def _conversation_has_stalled(request: Request, now: CallSize) -> bool:
    """Says whether the count has stopped growing. Three pairs of calls must agree, since one count may be odd."""
    messages = request.messages
    last = len(messages) - 2
    base = last - 2 * (1 if sizes.repeats_last_prompt(request) else _TURNS_COMPARED)

    def grew_too_little(place: int, later: CallSize | None) -> bool:
        if not later or not later.input_tokens or not (earlier := sizes.call_at(messages, place)):
            return False
        replies = sum(len(message.text) for message in messages[place : later.messages : 2])
        # Some providers count the reasoning of the latest reply only.
        reply = messages[place - 2].raw if request.carry_reasoning else None
        forgotten = sizes.call_size(reply).output_tokens if sizes.holds_reasoning(reply) else 0
        tokens = max(0, later.input_tokens - earlier.input_tokens + forgotten)
        return later.characters - earlier.characters - replies > _MOST_CHARACTERS_A_TOKEN * tokens

    return base > 2 and all(
        grew_too_little(*pair) for pair in ((base, now), (base - 2, now), (base, sizes.call_at(messages, last)))
    )


def longest_whole_prompt(calls: Sequence[CallSize]) -> int:
    """Estimates, in characters, the longest prompt that a server which drops turns has read in full."""
    peak = max((one.input_tokens for one in calls), default=0)
    return min((one.characters for one in calls if one.input_tokens >= 0.9 * peak), default=0)
