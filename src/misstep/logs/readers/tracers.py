"""The exports of Langfuse and LangSmith. Both are trees of spans under other names, and are read as such.

Langfuse was checked against the API types of langfuse 5.3.0, and the real traces of many frameworks in its repository.
LangSmith was checked against the runs that LangChain records for it, but no export from its server.
"""

import re
from collections.abc import Iterator

from misstep.logs import names
from misstep.logs.readers.otel import OpenTelemetry
from misstep.logs.readers.otel_messages import messages_in
from misstep.logs.usage import total
from misstep.logs.values import Json, field, objects, parsed, whole_number, word

_OPERATIONS = dict.fromkeys(("generation", "llm", "chat_model"), "chat")
_OPERATIONS |= {"tool": "execute_tool", "agent": "invoke_agent"}


class Langfuse(OpenTelemetry):
    """Reads a Langfuse trace with its observations, a page of observations, or a single one."""

    format = "langfuse"
    title = "Langfuse traces and observations"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return bool(_observations(record))

    def spans(self, record: Json) -> Iterator[Json]:
        trace = _snake_case(_object(record.get("trace")) or record)
        scores = {str(score.get("name")): score.get("value") for score in objects(trace.get("scores"))}
        for one in map(_snake_case, _observations(record)):
            error = (one.get("status_message") or "error") if one.get("level") == "ERROR" else None
            ids = one["trace_id"], one.get("id"), one.get("parent_observation_id"), one["start_time"]
            cost = names.first(one, ("total_cost", "calculated_total_cost")) or field(one, "cost_details", "total")
            own = _attributes(one["type"], one.get("input"), one.get("output"))
            own |= _usage(*_token_counts(one), cost) | {"session.id": one.get("session_id") or trace.get("session_id")}
            # A span that came through OpenTelemetry keeps its attributes, which may tell its kind better.
            attributes = _object(field(parsed(one.get("metadata")), "attributes")) | _known(own)
            yield _span(ids, one.get("name"), attributes, error, _object(trace.get("metadata")) | scores)


class LangSmith(OpenTelemetry):
    """Reads a LangSmith run, with any child runs inside it."""

    format = "langsmith"
    title = "LangSmith runs"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return any("run_type" in run and "inputs" in run for run in objects(record.get("runs")) or [record])

    def spans(self, record: Json) -> Iterator[Json]:
        for run in objects(record.get("runs")) or [record]:
            ids = run.get("trace_id") or run.get("id"), run.get("id"), run.get("parent_run_id"), run.get("start_time")
            inputs, outputs, metadata = run.get("inputs"), run.get("outputs"), _object(field(run, "extra", "metadata"))
            attributes = _attributes(run.get("run_type"), _only(inputs, "input"), _only(outputs, "output"))
            tokens = run.get("prompt_tokens") or None, run.get("completion_tokens") or None
            attributes |= _usage(*tokens, run.get("total_cost"))
            attributes["session.id"] = names.first(metadata, names.CONVERSATION)
            scores = {name: field(stats, "avg") for name, stats in _object(run.get("feedback_stats")).items()}
            about = {} if ids[2] else {"task_id": run.get("reference_example_id")} | metadata | scores
            yield _span(ids, run.get("name"), _known(attributes), run.get("error"), about)
            for child in objects(run.get("child_runs")):
                yield from self.spans(child | {"trace_id": ids[0], "parent_run_id": ids[1]})


def _observations(record: Json) -> list[Json]:
    """A record's observations. A downloaded trace lists them twice, and only the outer list is complete."""
    listed = record.get("observations") or field(record, "trace", "observations") or record.get("data")
    return [
        one
        for one in objects(listed) or [record]
        if {"traceId", "type", "startTime"} <= one.keys() or {"trace_id", "type", "start_time", "level"} <= one.keys()
    ]


def _snake_case(record: Json) -> Json:
    """Converts the API's camel-case keys to the snake case of the Python library."""
    return {re.sub(r"(?=[A-Z])", "_", key).lower(): value for key, value in record.items()}


def _token_counts(observation: Json) -> tuple[int | None, int | None]:
    """The input and output tokens, including the cached input and the reasoning that Langfuse counts apart."""
    usage = _object(observation.get("usage_details") or observation.get("usage"))
    inputs = total(*(count for key, count in usage.items() if key.startswith(("input", "prompt", "cache"))))
    if (whole := whole_number(usage.get("total"))) and inputs is not None and inputs <= whole:
        return inputs, whole - inputs
    return usage.get("input"), usage.get("output")


def _object(value: object) -> Json:
    return value if isinstance(value := parsed(value), dict) else {}


def _known(attributes: Json) -> Json:
    return {key: value for key, value in attributes.items() if value is not None}


def _only(value: object, key: str) -> object:
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


def _span(ids: tuple[object, ...], name: object, attributes: Json, error: object, about: Json) -> Json:
    span = dict(zip(("trace_id", "span_id", "parent_id", "start_time"), ids, strict=True))
    status = {"code": "ERROR", "message": error} if error else None
    return span | {"name": name, "status": status, "attributes": _known(about) | attributes}


def _usage(input_tokens: object, output_tokens: object, cost: object) -> Json:
    return {"gen_ai.usage.input_tokens": input_tokens, "gen_ai.usage.output_tokens": output_tokens, "cost": cost}


def _attributes(kind: object, given: object, returned: object) -> Json:
    operation = _OPERATIONS.get((word(kind) or "").lower())
    if operation == "chat":
        said = returned if isinstance(parsed(returned), str) else None
        found = {"gen_ai.input.messages": given, "gen_ai.output.messages": returned, "ai.response.text": said}
    else:
        is_message = field(parsed(returned), "tool_call_id") or field(parsed(returned), "kwargs", "tool_call_id")
        message = next(iter(messages_in(returned)), {}) if is_message else {}  # as LangChain's tools return
        found = {"input.value": given, "output.value": message.get("content", returned)}
        found["error.type"] = "error" if message.get("status") == "error" else None
    return {"gen_ai.operation.name": operation, **found}
