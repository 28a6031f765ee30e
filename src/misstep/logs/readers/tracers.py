"""The exports of Langfuse and LangSmith. Both are trees of spans under other names, and are read as such."""

from collections.abc import Iterator

from misstep.logs import names
from misstep.logs.readers.langchain import chat_message
from misstep.logs.readers.otel import OpenTelemetry
from misstep.logs.values import Json, field, objects, parsed, word

_OPERATIONS = {"generation": "chat", "llm": "chat", "tool": "execute_tool", "agent": "invoke_agent"}


class Langfuse(OpenTelemetry):
    """A record is a trace with its observations, a page of observations, or one of them."""

    format = "langfuse"
    title = "Langfuse traces and observations"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return bool(_observations(record))

    def spans(self, record: Json) -> Iterator[Json]:
        session = record.get("sessionId") or field(record, "trace", "sessionId")
        for one in _observations(record):
            usage = one.get("usageDetails") or one.get("usage")
            error = (one.get("statusMessage") or "error") if one.get("level") == "ERROR" else None
            ids = one.get("traceId"), one.get("id"), one.get("parentObservationId"), one.get("startTime")
            attributes = _attributes(one["type"], one.get("input"), one.get("output"))
            attributes |= _usage(field(usage, "input"), field(usage, "output"), one.get("calculatedTotalCost"))
            yield _span(ids, one.get("name"), attributes | {"session.id": session}, error)


class LangSmith(OpenTelemetry):
    """A record is a run, which may hold its children."""

    format = "langsmith"
    title = "LangSmith runs"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return any("run_type" in run and "inputs" in run for run in objects(record.get("runs")) or [record])

    def spans(self, record: Json) -> Iterator[Json]:
        for run in objects(record.get("runs")) or [record]:
            ids = run.get("trace_id") or run.get("id"), run.get("id"), run.get("parent_run_id"), run.get("start_time")
            inputs, outputs = run.get("inputs"), run.get("outputs")
            attributes = _attributes(run.get("run_type"), _only(inputs, "input"), _only(outputs, "output"))
            attributes |= _usage(run.get("prompt_tokens"), run.get("completion_tokens"), run.get("total_cost"))
            thread = names.first(field(run, "extra", "metadata") or {}, names.CONVERSATION)
            yield _span(ids, run.get("name"), attributes | {"session.id": thread}, run.get("error"))
            for child in objects(run.get("child_runs")):
                yield from self.spans({"trace_id": ids[0], "parent_run_id": ids[1]} | child)


def _observations(record: Json) -> list[Json]:
    listed = field(record, "trace", "observations") or record.get("observations") or record.get("data")
    return [one for one in objects(listed) or [record] if {"traceId", "type", "startTime"} <= one.keys()]


def _only(value: object, key: str) -> object:
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


def _span(ids: tuple[object, ...], name: object, attributes: Json, error: object) -> Json:
    span = dict(zip(("trace_id", "span_id", "parent_id", "start_time"), ids, strict=True))
    status = {"code": "ERROR", "message": error} if error else None
    return span | {"name": name, "status": status, "attributes": {k: v for k, v in attributes.items() if v is not None}}


def _usage(input_tokens: object, output_tokens: object, cost: object) -> Json:
    return {"gen_ai.usage.input_tokens": input_tokens, "gen_ai.usage.output_tokens": output_tokens, "cost": cost}


def _attributes(kind: object, given: object, returned: object) -> Json:
    operation = _OPERATIONS.get((word(kind) or "").lower())
    if operation == "chat":
        found = {"gen_ai.input.messages": _messages(given), "gen_ai.output.messages": _messages(returned)}
    elif operation == "execute_tool":
        message = next(iter(_messages(returned)), {})  # LangChain's tools return a message
        found = {"input.value": given, "output.value": message.get("content", returned)}
        found["error.type"] = "error" if message.get("status") == "error" else None
    else:
        found = {}
    return {"gen_ai.operation.name": operation, **found}


def _messages(value: object) -> list[Json]:
    """The messages in a model's request or response, as OpenAI's client or LangChain gives them."""
    if isinstance(value := parsed(value), list):
        return [message for item in value for message in _messages(item)]
    if not isinstance(value, dict):
        return []
    if "role" in (message := chat_message(value)):
        return [message]
    return _messages(names.first(value, ("messages", "generations", "choices", "message")) or [])
