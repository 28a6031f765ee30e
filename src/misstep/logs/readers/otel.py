"""OpenTelemetry spans as OTLP JSON or from the console exporter, with the GenAI or the OpenInference attributes.

Checked against opentelemetry-semantic-conventions 0.67b2, openinference-semantic-conventions 0.1.48, and real
instrumentation of scripted models. `server_tool_call` parts are no steps.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from misstep.core.logged_episode import ToolCall
from misstep.logs import names
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import add_user_message
from misstep.logs.metadata import describe
from misstep.logs.readers.base import Reader
from misstep.logs.readers.otel_agents import Place, Trace
from misstep.logs.readers.otel_messages import ModelSpan, model_span
from misstep.logs.values import Json, field, objects, parsed, text_of, word

# The conventions of GenAI, OpenInference, OpenLLMetry and Vercel's AI SDK each name a span's kind in their own way.
_KIND_KEYS = (
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "llm.request.type",
    "ai.operationId",
)
_KINDS: dict[str, Literal["tool", "agent", "model"]] = {
    **dict.fromkeys(("execute_tool", "TOOL", "tool", "ai.toolCall"), "tool"),
    **dict.fromkeys(("invoke_agent", "AGENT", "agent"), "agent"),
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "LLM"), "model"),
    **dict.fromkeys(("ai.generateText.doGenerate", "ai.streamText.doStream"), "model"),
}
_TOOLS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "input.value",
    "ai.toolCall.args",
    "traceloop.entity.input",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "output.value",
    "ai.toolCall.result",
    "traceloop.entity.output",
)
_OF_THE_EPISODE = (*names.TASK_ID, *names.TRIAL, "success", "resolved", "passed", "correct")


class OpenTelemetry(Reader):
    """Reads spans. They are written in any order, so each is held until the file has been read, and then sorted."""

    format = "opentelemetry"
    title = "OpenTelemetry spans"

    def set_up(self) -> None:
        self._held: list[tuple[Place, Trace, ToolCall | ModelSpan]] = []
        self._traces: dict[str | None, Trace] = {}
        self._calls_to_come: Counter[str | None] = Counter()
        self._unread: dict[Trace, str] = {}
        self._blank_spans: set[EpisodeBuilder] = set()

    @classmethod
    def knows(cls, record: Json) -> bool:
        is_span = "traceId" in record or field(record, "context", "trace_id") is not None
        return "resourceSpans" in record or "resource_spans" in record or (is_span and "attributes" in record)

    def read(self, record: Json) -> None:
        for span in self.spans(record):
            attributes = _attributes(span.get("attributes"))
            id = word(span.get("traceId") or span.get("trace_id") or field(span, "context", "trace_id"))
            trace = self._traces.get(id) or self._traces.setdefault(id, Trace(id))
            kinds = [kind for key in _KIND_KEYS if (kind := word(attributes.get(key)))]
            role = next(filter(None, map(_KINDS.get, kinds)), None)
            role = role or ("tool" if not kinds and "gen_ai.tool.name" in attributes else None)
            place = trace.add(span, attributes, None if role == "model" else role)
            if place is None:
                continue
            if role != "tool":  # whose `success` is that of a call
                trace.about |= {key: attributes[key] for key in _OF_THE_EPISODE if key in attributes}
            if role == "tool":
                self._held.append((place, trace, _tool_span(span, attributes)))
            elif role == "model":
                self._held.append((place, trace, model_span(attributes)))
            elif "tool.name" in attributes or "gen_ai.tool.call.arguments" in attributes:
                self._unread[trace] = f"a tool's span of the kind {kinds}"

    def spans(self, record: Json) -> Iterator[Json]:
        """The spans in a record. A subclass overrides this to convert another tracer's records."""
        if "attributes" in record:
            yield record
        for resource in objects(record.get("resourceSpans") or record.get("resource_spans")):
            for scope in objects(resource.get("scopeSpans") or resource.get("scope_spans")):
                yield from objects(scope.get("spans"))

    def catch_up(self) -> None:
        self._drop_doubled_model_spans()
        self._held.sort(key=lambda held: held[0].start)
        for place, trace, span in self._held:
            tool, makes_calls = (span.tool, True) if isinstance(span, ToolCall) else (None, bool(span.calls))
            trace.assign(place, tool, makes_calls)
        for place, trace, span in self._held:
            if place.agent is None or (place.agent.is_in_a_tool and not place.agent.makes_calls):
                continue  # a model that a tool merely asks something is not an agent
            id = trace.episode_id(place)
            builder = self.ongoing(id)
            builder.episode.parent_id = None if id == trace.main_id else trace.main_id
            if trace.about and id == trace.main_id:
                describe(builder.episode, {"success": trace.about.get("correct")} | trace.about)
            if trace in self._unread:
                builder.misread(self._unread[trace])
            if isinstance(span, ModelSpan):
                self._calls_to_come[id] = len(span.calls)
                _add_model_span(builder, span)
                continue
            self._calls_to_come[id] -= 1
            if self._calls_to_come[id] < 0:  # not known to have been made together with the call before
                builder.reply(paid_before=True)
            if span.arguments is not None or span.result:
                builder.step(span.tool, span.arguments, span.result, span.failed)
            else:
                self._blank_spans.add(builder)
        self._held.clear()

    def _drop_doubled_model_spans(self) -> None:
        """Where a framework and its client both recorded one model call, keeps the inner span, unless that is empty."""
        models = {place for place, _, span in self._held if isinstance(span, ModelSpan)}
        doubled = set()
        for place, trace, span in self._held:
            if isinstance(span, ModelSpan) and (outer := trace.parent_of(place)) in models:
                doubled.add(outer if span.asked or span.calls or span.results else place)
        self._held = [held for held in self._held if held[0] not in doubled]

    def close(self) -> None:
        self.catch_up()
        for builder in self._blank_spans:
            if not any(builder.episode.calls()):
                builder.misread("a tool's span without arguments or a result (turn on content capture)")
        self._unread.clear()
        self._blank_spans.clear()
        self._traces.clear()
        super().close()


def _add_model_span(builder: EpisodeBuilder, span: ModelSpan) -> None:
    """Adds a model's reply. The calls in it become the steps only if the tools have no spans of their own."""
    for call_id, result in span.results:
        builder.result(call_id, result, may_be_stray=True)
    if not builder.episode.turns:
        builder.system_message(span.system)
    add_user_message(builder, span.asked)
    builder.reply(usage=span.tokens)
    builder.say(span.said)
    if span.unread:
        builder.misread(f"a part of type {span.unread!r}")
    for call in span.calls:
        builder.call(*call, stand_in=True)


def _attributes(listed: object) -> Json:
    if isinstance(listed, dict):
        return listed
    return {str(item.get("key")): _value(item.get("value")) for item in objects(listed)}


def _value(wrapped: object) -> Any:
    """Unwraps an attribute's value, which OTLP puts in an object that names its type."""
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(item) for item in objects(field(value, "values"))]
        return _attributes(field(value, "values")) if kind.startswith("kvlist") else value
    return None


def _tool_span(span: Json, attributes: Json) -> ToolCall:
    status = span.get("status")
    code = field(status, "code") or field(status, "status_code")
    failed = code in (2, "STATUS_CODE_ERROR", "ERROR") or "error.type" in attributes
    result = names.first(attributes, _RESULTS)
    if result is None and failed:
        result = field(status, "message") or field(status, "description") or attributes.get("error.type")
    tool = word(names.first(attributes, _TOOLS) or span.get("name"))
    arguments = parsed(names.first(attributes, _ARGUMENTS))
    if arguments is None and names.first(attributes, _RESULTS) is None:
        result = None  # an error's type alone would make unlike calls look the same
    return ToolCall(tool, arguments, text_of(result), failed=failed)
