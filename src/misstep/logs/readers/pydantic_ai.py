"""pydantic-ai's messages, as `all_messages_json` writes them."""

from collections.abc import Iterable, Iterator

from misstep.logs.conversation import MessageParser, tool_message
from misstep.logs.readers.messages import Messages
from misstep.logs.values import Json, field, objects, text_of, word

_FAILURES = ("failed", "denied", "retried")


class PydanticAi(Messages):
    format = "pydantic-ai"
    title = "pydantic-ai messages"
    keys = ("messages", "all_messages", "message_history", "history")

    @classmethod
    def knows(cls, record: Json) -> bool:
        return any(one.get("kind") in ("request", "response") and "parts" in one for one in cls.messages_in(record)[:1])

    def add(self, conversation: MessageParser, messages: Iterable[Json]) -> None:
        messages = list(messages)
        for part in (part for message in messages for part in objects(message.get("parts"))):
            if part.get("tool_name") and not _kind(part).endswith(("tool-call", "tool-return", "retry-prompt")):
                conversation.builder.misread(f"a part of the kind {_kind(part)!r}")
        super().add(conversation, messages)

    def translate(self, message: Json) -> Iterable[Json]:
        parts = objects(message.get("parts"))
        if message.get("kind") == "response" or any(_kind(part).endswith("tool-call") for part in parts):
            yield _reply(message, parts)
        elif message.get("kind") != "request":
            yield message
        elif message.get("instructions") and any(_kind(part) == "user-prompt" for part in parts):
            yield {"role": "system", "content": message["instructions"]}
        yield from _answers(parts)


def _kind(part: Json) -> str:
    return word(part.get("part_kind")) or ""


def _reply(message: Json, parts: list[Json]) -> Json:
    usage = message.get("usage")
    used = {
        "input_tokens": field(usage, "input_tokens") or field(usage, "request_tokens"),
        "output_tokens": field(usage, "output_tokens") or field(usage, "response_tokens"),
    }
    return {
        "role": "assistant",
        "content": "\n".join(text_of(part.get("content")) for part in parts if _kind(part) == "text"),
        "reasoning": "\n".join(text_of(part.get("content")) for part in parts if _kind(part) == "thinking"),
        "tool_calls": [
            {"id": part.get("tool_call_id"), "name": part.get("tool_name"), "arguments": part.get("args")}
            for part in parts
            if _kind(part).endswith("tool-call")
        ],
        "usage": used if any(used.values()) else None,  # zeros stand for usage that is not known
    }


def _answers(parts: list[Json]) -> Iterator[Json]:
    has_results = False
    for part in parts:
        kind, content = _kind(part), part.get("content")
        if kind.endswith("tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
            has_results = True
            failed = kind == "retry-prompt" or part.get("outcome") in _FAILURES
            yield tool_message(part.get("tool_call_id"), content, failed)
        elif kind == "system-prompt":
            yield {"role": "system", "content": content}
        elif kind == "user-prompt" and not (has_results and isinstance(content, list)):  # else files from a tool
            yield {"role": "user", "content": content}
