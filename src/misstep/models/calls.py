"""What goes to a model and what comes back, apart from any provider."""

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
    """What an attempt at a call took. None is unknown, never zero."""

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
        "provider:name" for a hosted model. With `base_url`, it is sent as typed.
    label
        What to call it in the results.
    base_url
        A server that speaks OpenAI chat completions.
    key_env
        The environment variable that holds the key, if not the provider's usual one.
    concurrency
        Episodes in flight.
    price
        Dollars for a million tokens: (input, output), then perhaps cached input and cache writes.
    extra
        More fields for each request's body.
    context_length
        The tokens that its context holds. A longer prompt that the server refuses, in any words, is an overflow.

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
    """Marks a request whose output limit is not the user's, so that a cap may set or lower it."""

    least: int = 1  # a smaller limit has cut a reply off
    bound: int | None = None  # the server writes no more than this, even without a limit
    account_limit: int | None = None  # the largest limit that the account's tokens a minute leave room for


@dataclass(frozen=True)
class Request:
    """A setting that is None is not sent.

    With a `tool`, an earlier turn whose text is a JSON object goes as a call of it, and the next message as its result.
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
    system_role: Literal[True] | None = True  # without it, the system prompt opens the first turn

    @property
    def turns(self) -> Sequence[Message]:
        """The messages, in the roles that the model takes."""
        messages = self.messages
        if self.system_role or len(messages) < 2 or messages[0].role != "system":
            return messages
        return [messages[1]._replace(text=f"{messages[0].text}\n\n{messages[1].text}"), *messages[2:]]

    @property
    def holds_own_replies(self) -> bool:
        """Whether any earlier turn is one that the model wrote, and not a script or an assistant."""
        return any(message.raw for message in self.messages)


class Answer(NamedTuple):
    text: str  # if the model called the request's tool, the arguments, as JSON
    thinking: str
    raw: str  # the provider's whole message, as JSON
    cut_off: bool  # by the output limit
    input_tokens: int | None  # cached ones included
    output_tokens: int | None  # reasoning included
    cached_tokens: int | None
    cost: float | None  # None is unknown, never free
    dropped: tuple[str, ...] = ()  # settings that were asked for but not applied
    cache_write_tokens: int | None = None
    reasoning_dropped: bool | None = None  # whether the provider left out, or refused, reasoning of earlier turns
    called_tool: bool = False
    repeating: bool = False  # whether the server ended the reply, because the model kept repeating itself
    server_error: str | None = None  # what came in place of a reply, because the server could not read the model's

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens, self.cost)


class Kind(Enum):
    """Why an attempt at a call gave no answer."""

    LIMITED = auto()  # the provider asks for fewer calls
    PASSING = auto()  # a server error, a dropped connection or a broken reply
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
    REJECTED = auto()  # anything else that the provider holds against the request


class Fault(NamedTuple):
    kind: Kind
    cause: str  # in the provider's words, so it may hold a key
    retry_after: float | None = None
    status: int | None = None
    billed: Usage | None = None  # if the provider may charge for the attempt


class Meter(Protocol):
    """Is told of every attempt at a call, so that it can keep a cap."""

    def room_for(self, request: Request) -> AbstractAsyncContextManager[int | None]:
        """Is held during one attempt, and gives the output limit to send. It may wait, or raise to stop the call."""

    def count(self, request: Request, usage: Usage) -> None: ...

    async def lose(self, request: Request, usage: Usage) -> None:
        """Takes an attempt that may be billed, though it gave the caller no answer."""


class ProviderUnavailable(MisstepError):
    """The retries ran out, or cannot help. The episode is interrupted, and can be resumed."""


class PromptRejected(ProviderUnavailable):
    """The server is up, and gives no usable answer to this prompt. Other episodes can go on."""


class ProviderRefusal(InputError):
    """A wrong key, an unknown model, a spent quota or a rejected setting. The run stops at once."""


class PromptTruncated(ProviderRefusal):
    """The server drops part of long prompts without saying so."""


class ContextOverflow(MisstepError):
    """The prompt does not fit the model's context. The episode fails, and is not retried."""
