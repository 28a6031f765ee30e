"""OpenTelemetry spans as OTLP JSON or from the console exporter, with the GenAI or the OpenInference attributes.

Checked against opentelemetry-semantic-conventions 0.67b2, openinference-semantic-conventions 0.1.48, and real
instrumentation of scripted models. `server_tool_call` parts are no steps.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import add_user_message
from misstep.logs.history import History
from misstep.logs.readers.base import NewEpisode, Reader
from misstep.logs.readers.otel_agents import Place, Trace
from misstep.logs.values import Json, Usage, field, objects, parsed, text_of, usage_of, word

_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "input.value")
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "output.value")
_FLAT_CALL = re.compile(r"(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call\.)function\.name")
_FLAT_RESULT = re.compile(r"(llm\.input_messages\.\d+\.message\.)tool_call_id")
_KEPT_RESULTS = 32  # each request repeats the whole history, of which only the end is new


class _ToolSpan(NamedTuple):
    tool: str | None
    arguments: object
    result: str
    failed: bool


class _ModelSpan(NamedTuple):
    tokens: Usage | None
    results: list[tuple[str | None, str]]
    calls: list[tuple[str | None, str | None, object]]
    asked: str  # by the user, right before it
    said: str
    unread: str | None  # the type of a call that is not understood


class OpenTelemetry(Reader):
    """Spans are written as they end, in any order, so what matters of each is held until the file has been read."""

    format = "opentelemetry"
    title = "OpenTelemetry GenAI or OpenInference spans"

    def __init__(self, new_episode: NewEpisode, history: History) -> None:
        super().__init__(new_episode, history)
        self._held: list[tuple[Place, Trace, _ToolSpan | _ModelSpan]] = []
        self._traces: dict[str | None, Trace] = {}
        self._calls_to_come: Counter[str | None] = Counter()
        self._unread: dict[Trace, str] = {}
        self._blank_spans: set[EpisodeBuilder] = set()

    @classmethod
    def knows(cls, record: Json) -> bool:
        is_span = "traceId" in record or field(record, "context", "trace_id") is not None
        return "resourceSpans" in record or "resource_spans" in record or (is_span and "attributes" in record)

    def read(self, record: Json) -> None:
        for span in _spans(record):
            attributes = _attributes(span.get("attributes"))
            id = word(span.get("traceId") or span.get("trace_id") or field(span, "context", "trace_id"))
            trace = self._traces.get(id) or self._traces.setdefault(id, Trace(id))
            operation, kind = attributes.get("gen_ai.operation.name"), attributes.get("openinference.span.kind")
            is_tool = (
                operation == "execute_tool" or kind == "TOOL" or (not operation and "gen_ai.tool.name" in attributes)
            )
            is_agent = operation == "invoke_agent" or kind == "AGENT"
            place = trace.add(span, attributes, "tool" if is_tool else "agent" if is_agent else None)
            if place is None:
                continue
            if is_tool:
                self._held.append((place, trace, _tool_span(span, attributes)))
            elif operation in _MODEL_CALLS or kind == "LLM":
                self._held.append((place, trace, _model_span(attributes)))
            elif "tool.name" in attributes or "gen_ai.tool.call.arguments" in attributes:
                self._unread[trace] = f"a tool's span of the kind {operation or kind!r}"

    def catch_up(self) -> None:
        self._held.sort(key=lambda held: held[0].start)
        for place, trace, span in self._held:
            trace.assign(
                place,
                span.tool if isinstance(span, _ToolSpan) else None,
                isinstance(span, _ToolSpan) or bool(span.calls),
            )
        for place, trace, span in self._held:
            if not trace.is_part_of_an_episode(place):
                continue
            id = trace.episode_id(place)
            builder = self.ongoing(id)
            builder.episode.parent_id = None if id == trace.main_id else trace.main_id
            if trace in self._unread:
                builder.misread(self._unread[trace])
            if isinstance(span, _ModelSpan):
                self._calls_to_come[id] = len(span.calls)
                _add_model_span(builder, span)
                continue
            self._calls_to_come[id] -= 1
            if self._calls_to_come[id] < 0:  # not known to have been made together with the call before
                builder.reply(paid_before=True)
            if span.arguments is not None or span.result:
                builder.step(*span)
            else:
                self._blank_spans.add(builder)
        self._held.clear()

    def close(self) -> None:
        self.catch_up()
        for builder in self._blank_spans:
            if not any(builder.episode.calls()):
                builder.misread("a tool's span without arguments or a result (turn on content capture)")
        self._unread.clear()
        self._blank_spans.clear()
        self._traces.clear()
        super().close()


def _add_model_span(builder: EpisodeBuilder, span: _ModelSpan) -> None:
    """The calls in the model's messages are the steps where the tools have no spans of their own."""
    for call_id, result in reversed(span.results):  # the newest first, since ids may be used again
        builder.result(call_id, result, may_be_stray=True)
    add_user_message(builder, span.asked)
    builder.reply(usage=span.tokens)
    builder.say(span.said)
    if span.unread:
        builder.misread(f"a part of type {span.unread!r}")
    for call in span.calls:
        builder.call(*call, stand_in=True)


def _spans(record: Json) -> Iterator[Json]:
    if "attributes" in record:
        yield record
    for resource in objects(record.get("resourceSpans") or record.get("resource_spans")):
        for scope in objects(resource.get("scopeSpans") or resource.get("scope_spans")):
            yield from objects(scope.get("spans"))


def _attributes(listed: object) -> Json:
    if isinstance(listed, dict):
        return listed
    return {str(item.get("key")): _value(item.get("value")) for item in objects(listed)}


def _value(wrapped: object) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(item) for item in objects(field(value, "values"))]
        return _attributes(field(value, "values")) if kind.startswith("kvlist") else value
    return None


def _first(attributes: Json, keys: tuple[str, ...]) -> object:
    return next((attributes[key] for key in keys if key in attributes), None)


def _tool_span(span: Json, attributes: Json) -> _ToolSpan:
    status = field(span, "status", "code") or field(span, "status", "status_code")
    failed = status in (2, "STATUS_CODE_ERROR", "ERROR") or "error.type" in attributes
    result = _first(attributes, _RESULTS)
    if result is None and failed:
        result = (
            field(span, "status", "message") or field(span, "status", "description") or attributes.get("error.type")
        )
    tool = word(attributes.get("gen_ai.tool.name") or attributes.get("tool.name") or span.get("name"))
    arguments = parsed(_first(attributes, _ARGUMENTS))
    if arguments is None and _first(attributes, _RESULTS) is None:
        result = None  # an error's type alone would make unlike calls look the same
    return _ToolSpan(tool, arguments, text_of(result), failed)


def _model_span(attributes: Json) -> _ModelSpan:
    tokens = usage_of(
        _first(attributes, ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")),
        _first(
            attributes, ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
        ),
    )
    results = [
        (word(part.get("id")), text_of(part.get("response", part.get("result"))))
        for part in _parts(attributes.get("gen_ai.input.messages"), "tool_call_response")
    ]
    output = _parts(attributes.get("gen_ai.output.messages"))
    calls = [
        (word(part.get("id")), word(part.get("name")), parsed(part.get("arguments")))
        for part in output
        if part.get("type") == "tool_call"
    ]
    for key, value in attributes.items():
        if match := _FLAT_CALL.fullmatch(key):
            arguments = parsed(attributes.get(match[1] + "function.arguments"))
            calls.append((word(attributes.get(match[1] + "id")), word(value), arguments))
        elif match := _FLAT_RESULT.fullmatch(key):
            results.append((word(value), text_of(attributes.get(match[1] + "content"))))
    asked, said = _last_words(attributes, "input", "user"), _last_words(attributes, "output", "assistant")
    unread = next((str(part.get("type")) for part in output if _is_an_unknown_call(part)), None)
    return _ModelSpan(tokens, results[-_KEPT_RESULTS:], calls, asked, said, unread)


def _is_an_unknown_call(part: Json) -> bool:
    return "arguments" in part and part.get("type") not in ("tool_call", "server_tool_call")


def _last_words(attributes: Json, side: str, role: str) -> str:
    """The text of the last message on that side, if it has this role and answers no call."""
    for message in objects(parsed(attributes.get(f"gen_ai.{side}.messages")))[-1:]:
        if message.get("role") == role and not _parts([message], "tool_call_response"):
            return "\n".join(text_of(part.get("content")) for part in _parts([message], "text"))
    last = 0
    while f"llm.{side}_messages.{last + 1}.message.role" in attributes:
        last += 1
    prefix = f"llm.{side}_messages.{last}.message."
    is_plain = attributes.get(f"{prefix}role") == role and f"{prefix}tool_call_id" not in attributes
    return text_of(attributes.get(f"{prefix}content")) if is_plain else ""


def _parts(messages: object, kind: str | None = None) -> list[Json]:
    parts = (part for message in objects(parsed(messages)) for part in objects(message.get("parts")))
    return [part for part in parts if kind in (None, part.get("type"))]
