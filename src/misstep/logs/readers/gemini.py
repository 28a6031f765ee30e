"""The contents of the Gemini API, in its JSON or as its Python library dumps them."""

from collections.abc import Iterable
from typing import Any

from misstep.logs.conversation import tool_message
from misstep.logs.readers.messages import Messages
from misstep.logs.values import Json, digest, field, objects, text_of, word


class GeminiApi(Messages):
    format = "gemini"
    title = "Gemini API contents"
    keys = ("contents", "history", "messages", "events")

    @classmethod
    def knows(cls, record: Json) -> bool:
        return any(_is_content(_content(message)) for message in cls.messages_in(record)[:3])

    def translate(self, message: Json) -> Iterable[Json]:
        content = _content(message)
        if not _is_content(content):
            yield from [message] * ("author" not in message)  # an agent's events also record changes of state
            return
        parts = parts_of(content["parts"])
        calls, results = calls_in(parts), results_in(parts)
        if calls or content.get("role") in ("model", "assistant"):
            usage = {"total_tokens": _either(_either(message, "usage_metadata"), "total_token_count")}
            yield {"role": "assistant", "content": words_of(parts), "tool_calls": calls, "usage": usage}
        elif not results:
            yield {"role": content.get("role") or "user", "content": words_of(parts) + _media(parts)}
        yield from results


def _either(value: object, name: str) -> Any:
    """The API spells its keys in camel case, and the Python library in snake case."""
    first, *others = name.split("_")
    found = field(value, name)
    return field(value, first + "".join(map(str.title, others))) if found is None else found


def _content(message: Json) -> Any:
    """A response holds it in a candidate, and an event of the Agent Development Kit under `content`."""
    if "parts" in message:
        return message
    return next(iter(objects(message.get("candidates"))), message).get("content")


def _is_content(content: object) -> bool:
    parts = field(content, "parts")
    return isinstance(parts, list) and not any("type" in part or "part_kind" in part for part in objects(parts))


def parts_of(content: object) -> list[Json]:
    listed = content if isinstance(content, list) else [content]
    return objects([{"text": part} if isinstance(part, str) else part for part in listed])


def words_of(parts: list[Json]) -> str:
    return "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str) and not part.get("thought"))


def _media(parts: list[Json]) -> str:
    found = (_either(part, "inline_data") or _either(part, "file_data") for part in parts)
    return "".join(digest("media", data) for data in found if data)


def calls_in(parts: list[Json]) -> list[Json]:
    calls = []
    for part in parts:
        if call := _either(part, "function_call"):
            calls.append({"id": field(call, "id"), "name": field(call, "name"), "args": field(call, "args")})
        elif code := _either(part, "executable_code"):
            calls.append({"id": None, "name": "code_execution", "args": field(code, "code")})
    return calls


def results_in(parts: list[Json]) -> list[Json]:
    """As messages of a tool. A response is `{"output": ...}`, `{"error": ...}` or any object."""
    results: list[Json] = []
    for part in parts:
        if answer := _either(part, "function_response"):
            response = field(answer, "response")
            is_wrapped = (
                isinstance(response, dict) and len(response) == 1 and set(response) <= {"output", "result", "error"}
            )
            text = text_of(next(iter(response.values())) if is_wrapped else response)
            text += _media(objects(field(answer, "parts")) + parts)
            id, tool, failed = word(field(answer, "id")), word(field(answer, "name")), bool(field(response, "error"))
            results.append(tool_message(id, text, failed) | {"name": tool})
        elif run := _either(part, "code_execution_result"):
            failed = field(run, "outcome") not in (None, "OUTCOME_OK")
            results.append(
                {"role": "tool", "name": "code_execution", "content": text_of(field(run, "output")), "is_error": failed}
            )
    return results
