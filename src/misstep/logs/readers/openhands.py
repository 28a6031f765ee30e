"""OpenHands' events, in the older and the SDK's form, alone or as the `history` of an evaluation's output.

Checked against OpenHands/OpenHands at 6110c37, its SDK at 124bf91 and 18de68b, and two recordings in the older
form. The calls of other agents (ACP) were checked against the event's fields in openhands-sdk 1.58.2.
"""

from misstep.logs.builder import EpisodeBuilder
from misstep.logs.readers.base import Reader
from misstep.logs.usage import usage_in
from misstep.logs.values import Json, field, integer, objects, parsed, reasoning_in, text_of, without, word, words_in

_NOT_CALLS = ("message", "system", "recall", "change_agent_state", "condensation", "condensation_request", "null")
_BOOKKEEPING = ("security_risk", "confirmation_state", "kind")


class OpenHands(Reader):
    format = "openhands"
    title = "OpenHands"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return _is_event(record) or any(map(_is_event, _history(record)))

    def read(self, record: Json) -> None:
        is_event = _is_event(record)
        builder = self.ongoing() if is_event else self.whole_episode(record)
        for event in [record] if is_event else _history(record):
            (_add_sdk_event if "kind" in event else _add_event)(builder, event)


def _is_event(record: Json) -> bool:
    if "kind" in record:
        return "source" in record and str(record["kind"]).endswith(("Event", "Observation", "Condensation", "Request"))
    is_action = isinstance(record.get("action"), str) and "args" in record and "observation" not in record
    is_observation = isinstance(record.get("observation"), str) and "content" in record and "action" not in record
    return (is_action or is_observation) and ("source" in record or "extras" in record or "message" in record)


def _history(record: Json) -> list[Json]:
    """The events in a record's `history`, which early versions keep as pairs of an action and its observation."""
    history = record.get("history")
    items = history if isinstance(history, list) else []
    return [event for item in items for event in objects(item if isinstance(item, list) else [item])]


def _add_event(builder: EpisodeBuilder, event: Json) -> None:
    if event.get("action") == "message":
        _add_message(builder, event, field(event, "args", "content"))
    elif "action" in event:
        if event.get("source") not in ("user", "environment") and event["action"] not in _NOT_CALLS:
            response = field(event, "tool_call_metadata", "model_response")
            builder.reply(word(field(response, "id")), usage_in(field(response, "usage")))
            builder.say(words_in(field(event, "args", "thought")))
            tool = word(field(event, "tool_call_metadata", "function_name")) or word(event["action"])
            builder.call(word(event.get("id")), tool, _arguments(event.get("args")))
    elif event.get("observation") not in ("agent_state_changed", "recall", "null"):
        code = integer(field(event, "extras", "metadata", "exit_code"), integer(field(event, "extras", "exit_code")))
        result, failed = text_of(event.get("content")), event.get("observation") == "error"
        # What the user runs is observed too.
        builder.result(word(event.get("cause")), result, failed, _ended_with(code), may_be_stray=True)


def _add_sdk_event(builder: EpisodeBuilder, event: Json) -> None:
    call_id = word(event.get("tool_call_id"))
    if event["kind"] == "ActionEvent":
        builder.reply(word(event.get("llm_response_id")))
        builder.say(words_in(event.get("thought")), reasoning_in(event))
        tool = word(event.get("tool_name"))
        arguments = event.get("action") or parsed(field(event, "tool_call", "arguments"))
        builder.call(call_id, tool, _arguments(arguments))
    elif event["kind"] == "MessageEvent":
        _add_message(builder, event, field(event, "llm_message", "content"))
    elif event["kind"] == "ObservationEvent":
        seen = event.get("observation")
        is_text = isinstance(seen, dict) and ("content" in seen or "output" in seen)
        result = field(seen, "content") or field(seen, "output") or None if is_text else seen
        code = _ended_with(integer(field(seen, "exit_code")))
        builder.result(call_id, text_of(result), field(seen, "is_error") is True, code)
    elif event["kind"] == "ACPToolCallEvent":  # another agent's call, which is logged again when it ends
        failed = event.get("is_error") is True or event.get("status") == "failed"
        if event.get("status") not in ("pending", "in_progress"):
            builder.reply()
            tool = word(event.get("tool_kind")) or word(event.get("title"))
            result = text_of(event.get("raw_output") or event.get("content"))
            builder.step(tool, event.get("raw_input") or event.get("title"), result, failed)
    elif call_id:
        builder.result(call_id, text_of(event.get("error") or event.get("rejection_reason")), failed=True)


def _add_message(builder: EpisodeBuilder, event: Json, content: object) -> None:
    if event.get("source") == "user":
        builder.user_message(words_in(content))
    elif event.get("source") == "agent":
        builder.reply()
        builder.say(words_in(content))


def _ended_with(exit_code: int | None) -> int | None:
    return None if exit_code == -1 else exit_code  # a command that still runs


def _arguments(arguments: object) -> object:
    """A call's arguments without the empty ones, which events always list and which would hide those that matter."""
    arguments = without(arguments, *_BOOKKEEPING)
    if not isinstance(arguments, dict):
        return arguments
    return {key: value for key, value in arguments.items() if value is not None and value is not False and value != ""}
