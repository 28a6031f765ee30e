"""Checks that each answer comes from the same model, and that the model was given the whole prompt."""

import re
from collections.abc import Iterable, Sequence

from misstep.models import sizes
from misstep.models.calls import Answer, Fault, Kind, Message, Request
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
    """The model that answers. `accepted` is the user's --accept-change, which allows the names that it holds."""

    def __init__(self, accepted: str = "") -> None:
        self._accepted = accepted
        self._names: list[str] = []

    def recall(self, names: Iterable[str]) -> None:
        self._names += names

    def fault(self, answer: Answer) -> Fault | None:
        name = sizes.call_size(answer.raw).model
        if not name or name in self._names:
            return None
        is_accepted = re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-]|\.\w)", self._accepted)
        if is_accepted or not self._names or _is_same(name, self._names):
            self._names.append(name)
            return None
        cause = (
            f"its answers now come from {name!r}, and earlier ones from {self._names[0]!r}. Serve the earlier model "
            f'again, or give this one its own --label. If they are the same, add --accept-change "{name} is the same".'
        )
        return Fault(Kind.OTHER_MODEL, cause, billed=answer.usage)


def _is_same(name: str, known: Sequence[str]) -> bool:
    """Replicas of one server may differ in a folder or maker before the name, and an alias leaves out the date."""
    new, *old = (one.lower().rpartition("/")[2].removesuffix(":latest") for one in (name, *known))
    undated = _DATE.sub("", new)
    return new in old or set(old) == {undated} or (new == undated and new in (_DATE.sub("", one) for one in old))


class PromptCounts:
    """The tokens that the server counted for the prompts that it answered."""

    def __init__(self) -> None:
        self.longest = CallSize()
        self._counts: set[int] = set()
        self._fullest: dict[str, CallSize] = {}  # by system prompt, the scripted history at which the count last grew

    def add(self, call_size: CallSize) -> None:
        self.longest = max(self.longest, call_size, key=lambda one: one.characters)
        self._counts.add(call_size.input_tokens)

    def likely_tokens(self, request: Request) -> float:
        """An estimate, from the prompt before it in its conversation, or else from the longest one answered."""
        size, known = sizes.characters(request.messages), self.longest
        rate = known.input_tokens / known.characters if known.input_tokens else 1 / 4
        return sizes.likely_input_tokens(request) or size * rate

    def fault(self, request: Request, answer: Answer) -> Fault | None:
        """The fault, if the server counted too few tokens to have read the whole prompt."""
        now = sizes.call_size(answer.raw)
        if not now.input_tokens or answer.reasoning_dropped or answer.repeating:
            return None
        if self._counts == {now.input_tokens}:
            return None  # a count that never changes tells nothing
        is_too_few = _told(request.messages) > max(_SHORT_PROMPT, _MOST_CHARACTERS_A_TOKEN * now.input_tokens)
        if is_too_few or self._script_has_stalled(request, now) or _conversation_has_stalled(request, now):
            return Fault(Kind.TRUNCATED, _TRUNCATED, billed=answer.usage)
        return None

    def _script_has_stalled(self, request: Request, now: CallSize) -> bool:
        """Compares a probe with others. Without a long summary, they all have about as many characters a token."""
        first, latest = request.messages[0], request.messages[-1]
        if first.role != "system" or request.holds_own_replies or len(latest.text) > now.characters / 10:
            return False
        fullest = self._fullest.setdefault(first.text, now)
        if now.input_tokens > 1.05 * fullest.input_tokens:
            self._fullest[first.text] = now
            return False
        return now.characters > _MUCH_LONGER * fullest.characters


def _told(messages: Sequence[Message]) -> int:
    """The characters without the model's own, which may be white space that takes next to no tokens."""
    return sum(len(message.text) for message in messages if message.role != "assistant")


def _conversation_has_stalled(request: Request, now: CallSize) -> bool:
    """Compares the two latest prompts with two earlier ones, so that a single odd count does not stop a run."""
    messages = request.messages
    last = len(messages) - 2
    base = last - 2 * (1 if sizes.repeats_last_prompt(request) else _TURNS_COMPARED)

    def grew_too_little(place: int, later: CallSize | None) -> bool:
        if not later or not later.input_tokens or not (earlier := sizes.grew_from(messages, place)):
            return False
        replies = sum(len(message.text) for message in messages[place : later.messages : 2])
        # Some providers count the reasoning of the latest reply only.
        reply = messages[place - 2].raw if request.carry_reasoning else None
        forgotten = sizes.call_size(reply).output_tokens if sizes.holds_reasoning(reply) else 0
        tokens = max(0, later.input_tokens - earlier.input_tokens + forgotten)
        return later.characters - earlier.characters - replies > _MOST_CHARACTERS_A_TOKEN * tokens

    return base > 2 and all(
        grew_too_little(*pair) for pair in ((base, now), (base - 2, now), (base, sizes.grew_from(messages, last)))
    )


def longest_whole_prompt(exchanges: Sequence[CallSize]) -> int:
    """For a server that drops turns: the characters of the shortest prompt at which its count neared its peak."""
    peak = max((one.input_tokens for one in exchanges), default=0)
    return min((one.characters for one in exchanges if one.input_tokens >= 0.9 * peak), default=0)
