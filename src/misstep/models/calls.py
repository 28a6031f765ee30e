"""The requests, answers and faults of a call to a model, in a form that is the same for every provider."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, Protocol

from misstep.errors import InputError, MisstepError

REASONING_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
LONGEST_REPLY = 128_000  # tokens; few models can write more
NOT_CARRIED_OUT = "Not carried out: only the first call of a turn counts."  # the result of any further call


class Usage(NamedTuple):
    """The tokens and dollars that one attempt at a call used. None means unknown, and not zero."""

    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None  # reasoning included
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None


class Price(NamedTuple):
    """US dollars for a million tokens. Reading and writing a cache cost the same as other input unless given."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None

    def cost(self, usage: Usage) -> float | None:
        if usage.input_tokens is None:
            return None
        read = min(usage.cached_tokens or 0, usage.input_tokens)
        written = 0 if self.cache_write is None else min(usage.cache_write_tokens or 0, usage.input_tokens - read)
        return (
            (usage.input_tokens - read - written) * self.input
            + read * (self.input if self.cached_input is None else self.cached_input)
            + (usage.output_tokens or 0) * self.output
            + written * (self.cache_write or 0)
        ) / 1e6


@dataclass(frozen=True)
class Model:
    """A language model, with how to reach it and what it costs.

    Parameters
    ----------
    name
        "provider:name" for a hosted model. With `base_url`, the name is sent to the server as it is.
    label
        What to call the model in the results. The default is its name.
    base_url
        The URL of a server that offers OpenAI's chat completions.
    key_env
        The environment variable that holds the key, if it is not the provider's usual one.
    concurrency
        How many episodes the model plays at once.
    price
        US dollars for a million tokens, as (input, output). The prices of cached input and cache writes may follow.
    extra
        More fields for the body of each request.
    context_length
        How many tokens the model's context holds. If the server refuses a longer prompt, that counts as an overflow.

    Examples
    --------
    >>> misstep.Model("mine", base_url="http://127.0.0.1:8080/v1", price=(0.1, 0.4))
    """

    name: str
    label: str | None = None
    base_url: str | None = field(default=None, repr=False)
    key_env: str | None = None
    concurrency: int | None = None
    price: Price | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    context_length: int | None = None


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str
    raw: str | None = None  # an Answer's `raw`, which carries reasoning signatures into later turns


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema for an object


class AutoLimit(NamedTuple):
    """Marks a request for which the user set no output limit, so that misstep may choose one, as under a cap."""

    least: int = 1  # the smallest limit worth sending, since a smaller one has cut a reply off
    bound: int | None = None  # the server writes no more than this, even without a limit
    account_limit: int | None = None  # the largest limit that the account's tokens a minute leave room for


@dataclass(frozen=True)
class Request:
    """The messages and settings of one call. A setting that is None is not sent.

    With a `tool`, an earlier reply that is a JSON object is sent as a call of it, and the next message as its result.
    """

    messages: Sequence[Message]
    temperature: float | None = None
    reasoning: str | None = None
    max_output_tokens: int | None = None
    schema: Mapping[str, Any] | None = None  # with a tool, it only asks that the arguments be held to their schema
    droppable: frozenset[str] = frozenset()  # the settings above that may be dropped if the model rejects them
    tool: Tool | None = None
    carry_reasoning: bool = True  # whether earlier turns go back with their reasoning
    shared: tuple[int, ...] = ()  # the lengths, in messages, of the prefixes that other requests begin with too
    auto_limit: AutoLimit | None = None
    # These two are dropped whenever a model rejects them.
    tool_choice: Literal["required"] | None = "required"
    system_role: Literal[True] | None = True  # if None, the system prompt is put into the first user message

    @property
    def turns(self) -> Sequence[Message]:
        """The messages to send, which have no system message if the model takes none."""
        messages = self.messages
        if self.system_role or len(messages) < 2 or messages[0].role != "system":
            return messages
        return [messages[1]._replace(text=f"{messages[0].text}\n\n{messages[1].text}"), *messages[2:]]

    @property
    def holds_own_replies(self) -> bool:
        """Whether the model itself wrote any earlier turn, as opposed to a script or an assistant."""
        return any(message.raw for message in self.messages)


class ModelAnswer(NamedTuple):
    """A reply from the model that can be scored and stored."""

    text: str  # if the model called the request's tool, the arguments, as JSON
    thinking: str
    raw: str  # the provider's whole message, as JSON
    cut_off: bool  # by the output limit
    input_tokens: int | None  # cached ones included
    output_tokens: int | None  # reasoning included
    cached_tokens: int | None
    cost: float | None  # None means unknown, and not free
    dropped: tuple[str, ...] = ()  # settings that were asked for but not applied
    cache_write_tokens: int | None = None
    reasoning_dropped: bool | None = None  # whether the provider left out, or refused, reasoning of earlier turns
    called_tool: bool = False
    repeating: bool = False  # whether the server ended the reply, because the model kept repeating itself
    server_error: str | None = None  # what came in place of a reply, because the server could not read the model's

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens, self.cost)


class FaultKind(Enum):
    """Why an attempt at a call gave no answer."""

    RATE_LIMIT = auto()  # the provider asks for fewer calls
    TRANSIENT = auto()  # a server error, a dropped connection or a broken reply
    TIMEOUT = auto()  # the model may have been writing, and billing, all along
    UNREACHABLE = auto()
    FILTERED = auto()  # by the provider's content filter
    SIGNATURE = auto()  # the reasoning of earlier turns is not accepted back
    OVERFLOW = auto()
    KEY = auto()
    MODEL = auto()
    QUOTA = auto()
    ACCOUNT_LIMIT = auto()  # this one request is larger than the account allows
    MALFORMED = auto()  # the server could not read what the model wrote
    CUT_OFF = auto()  # by an output limit that the user did not set, and that can be raised
    UNUSABLE = auto()  # an answer that must not be scored
    OTHER_MODEL = auto()
    TRUNCATED = auto()  # the server dropped part of the prompt
    REJECTED = auto()  # the provider refuses the request for any other reason


class Fault(NamedTuple):
    kind: FaultKind
    cause: str  # in the provider's words, so it may hold a key
    retry_after: float | None = None
    status: int | None = None
    billed: Usage | None = None  # if the provider may charge for the attempt


class Meter(Protocol):
    """Counts what every attempt at a call uses, so that a run stays under its caps."""

    def room_for(self, request: Request) -> AbstractAsyncContextManager[int | None]:
        """Reserves money for one attempt, and yields the output limit to send. It may wait, or raise at a cap."""

    def count(self, request: Request, usage: Usage) -> None: ...

    async def lose(self, request: Request, usage: Usage) -> None:
        """Counts an attempt that gave no answer, but may be billed all the same."""


class ProviderUnavailable(MisstepError):
    """The retries ran out, or cannot help. The episode is interrupted, and can be resumed."""


class PromptRejected(ProviderUnavailable):
    """The server is up, and gives no usable answer to this prompt. Other episodes can go on."""


class ProviderRefusal(InputError):
    """The run has to stop, because of a wrong key, an unknown model, a spent quota or a rejected setting."""


class PromptTruncated(ProviderRefusal):
    """The server drops part of long prompts without saying so."""


class ContextOverflow(MisstepError):
    """The prompt does not fit the model's context. The episode fails, and is not retried."""
