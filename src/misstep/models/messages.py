"""Converts our messages into pydantic-ai's, and its replies into the JSON that a run stores."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai.messages import (
    CachePoint,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_core import to_jsonable_python

from misstep.io.text import encodable
from misstep.models import sizes
from misstep.models.calls import NOT_CARRIED_OUT, Message, Request
from misstep.models.replies import is_json_object

_EMPTY_REPLY = "(empty reply)"
_MENDED = "mended"  # a key in a stored reply's metadata: the server had mixed up its answer and its reasoning
_MOST_CACHE_MARKS = 3  # providers take four, and one is on the system prompt


class MessageConverter:
    """Converts messages and caches the results. A message unused for twice `period` requests is forgotten."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._requests = 0
        self._recent: dict[Message, ModelMessage] = {}
        self._older: dict[Message, ModelMessage] = {}

    def convert(self, messages: Sequence[Message]) -> list[ModelMessage]:
        self._requests += 1
        if self._requests % self._period == 0:
            self._recent, self._older = {}, self._recent
        recent = self._recent
        for message in messages:
            if message not in recent:
                recent[message] = self._older.get(message) or _convert(message)
        return [recent[message] for message in messages]

    def history(self, request: Request, *, marks_cache: bool) -> list[ModelMessage]:
        """Returns the request's messages as they are sent, with any tool calls and cache marks."""
        folded = len(request.messages) - len(turns := request.turns)
        messages = [*request.messages[:folded], *turns]  # each message keeps its index
        history = self.convert(messages)
        if request.tool or not request.carry_reasoning:
            for place, reply in enumerate(history):
                if isinstance(reply, ModelResponse):
                    history[place] = reply = _reply(request, place, reply)
                    if reply.tool_calls:
                        history[place + 1] = _results(reply.tool_calls, messages[place + 1].text)
        for place in _cache_marks(request) if marks_cache else ():
            history[place] = _marked(history[place])
        return history[folded:]


def _convert(message: Message) -> ModelMessage:
    if message.role == "system":
        return ModelRequest([SystemPromptPart(encodable(message.text))])
    if message.role == "user":
        return ModelRequest([UserPromptPart(encodable(message.text))])
    # Some providers reject an empty turn, or thinking that no text follows; some chat templates, a missing turn.
    if not message.raw or not message.text.strip():
        return _plain(message.text)
    try:
        stored = ModelMessagesTypeAdapter.validate_json(f"[{message.raw}]")[0]
    except ValidationError:  # stored by a version of pydantic-ai that this one cannot read
        return _plain(message.text)
    return _plain(message.text) if _MENDED in (stored.metadata or {}) else stored


def _plain(text: str) -> ModelResponse:
    return ModelResponse([TextPart(encodable(text) if text.strip() else _EMPTY_REPLY)])


def _reply(request: Request, place: int, stored: ModelResponse) -> ModelResponse:
    """Returns an earlier reply as the model gave it, or rebuilt from its text if its reasoning must be left out."""
    message = request.messages[place]
    called = bool(request.tool and (stored.tool_calls or not message.raw) and is_json_object(message.text))
    if message.raw and request.carry_reasoning and (called or not stored.tool_calls):
        return stored
    if request.tool and called:
        # Mistral's templates take only ids of nine letters and digits.
        return ModelResponse([ToolCallPart(request.tool.name, encodable(message.text), f"call{place:05}")])
    return _plain(message.text)


def _results(calls: Sequence[ToolCallPart], text: str) -> ModelRequest:
    texts = [encodable(text)] + [NOT_CARRIED_OUT] * (len(calls) - 1)
    return ModelRequest(
        [ToolReturnPart(call.tool_name, said, call.tool_call_id) for call, said in zip(calls, texts, strict=True)]
    )


def _cache_marks(request: Request) -> list[int]:
    """Returns the indexes of the observations up to which the provider should cache the prompt.

    Writing to a cache costs more than plain input, so only what another prompt will repeat is marked. In a conversation
    that is up to the observation before the latest, and the last prompt's mark is kept. The latest observation may come
    with a summary that the next prompt leaves out, and a sliding window repeats no prefix at all.
    """
    messages, places = request.messages, set()
    for reply in (len(messages) - 2, len(messages) - 4):
        if not sizes.call_at(messages, reply):
            break
        places.add(reply - 1)
    for length in request.shared:
        places.update([place for place, message in enumerate(messages[:length]) if message.role == "user"][-1:])
    return sorted(places)[-_MOST_CACHE_MARKS:]


def _marked(turn: ModelMessage) -> ModelMessage:
    match turn:
        case ModelRequest(parts=[UserPromptPart(content=str(text))]):
            return ModelRequest([UserPromptPart([text, CachePoint()])])
        case ModelRequest(parts=results):
            return ModelRequest([*results, UserPromptPart([CachePoint()])])
    return turn


def to_raw(response: ModelResponse, prompt: Sequence[Message], redact: Callable[[str], str], *, mended: bool) -> str:
    metadata = {**(response.metadata or {}), **sizes.prompt_size(prompt), **({_MENDED: True} if mended else {})}
    [data] = ModelMessagesTypeAdapter.dump_python(
        [replace(response, provider_url=None, metadata=metadata)], exclude_none=True
    )
    return json.dumps(cleaned(data, redact), ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)


def cleaned(value: Any, redact: Callable[[str], str]) -> Any:
    """Returns a JSON value without secrets, and without characters that cannot be encoded."""
    if isinstance(value, str):
        return encodable(redact(value))
    if isinstance(value, dict):
        return {cleaned(key, redact): cleaned(item, redact) for key, item in value.items()}
    return [cleaned(item, redact) for item in value] if isinstance(value, list | tuple) else value
