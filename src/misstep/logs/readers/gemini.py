"""The contents of the Gemini API, and Gemini CLI's session files and `--output-format stream-json`, which hold them.

Gemini CLI was checked against a recorded session, and against what each tool shows on the screen in its source.
"""

from collections.abc import Iterable
from typing import Any

from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import add_user_message, tool_message
from misstep.logs.readers.base import Reader
from misstep.logs.readers.messages import Messages
from misstep.logs.usage import total
from misstep.logs.values import Json, digest, field, objects, text_of, whole_number, word

# For these tools, the stream's `output` is the screen's summary, such as "Found 1 matching file(s)", and no result.
_SUMMARISED = (
    *("glob", "grep_search", "search_file_content", "list_directory", "read_file", "read_many_files"),
    *("google_web_search", "web_fetch", "get_internal_docs", "list_mcp_resources", "read_mcp_resource"),
)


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
    """A field by its name in snake case, as the Python library spells it, or in camel case, as the API does."""
    first, *others = name.split("_")
    found = field(value, name)
    return field(value, first + "".join(map(str.title, others))) if found is None else found


def _content(message: Json) -> Any:
    """The content of a message, of a response's first candidate, or of an event of the Agent Development Kit."""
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
    """The results among the parts, as tool messages. Each is `{"output": ...}`, `{"error": ...}` or any object."""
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


class GeminiCli(Reader):
    """Reads a session file, which repeats a message whenever it changes. Rewound steps did run, so they are kept."""

    format = "gemini-cli"
    title = "Gemini CLI"

    def set_up(self, session: str | None = None) -> None:
        self._session = session
        self._latest: object = None
        self._is_copy: dict[object, bool] = {}  # by message
        self._answered: dict[tuple[object, object], bool] = {}  # by message and call
        self._call_ids: set[str | None] = set()

    @classmethod
    def knows(cls, record: Json) -> bool:
        if "messages" in record and any(one.get("type") == "gemini" for one in objects(record["messages"])):
            return True
        is_user = record.get("type") == "user" and "content" in record and "id" in record and "message" not in record
        return is_user or record.get("type") == "gemini" or ("sessionId" in record and "projectHash" in record)

    def continues(self, record: Json) -> bool:
        return len(record) == 1 and next(iter(record)).startswith("$")

    def read(self, record: Json) -> None:
        if "type" in record:
            self._add(record)
            return
        session = word(record.get("sessionId"))
        if session != self._session and not self.continues(record):
            self.close()
            self.set_up(session)
        for message in objects(record.get("messages") or field(record, "$set", "messages")):
            self._add(message)

    def close(self) -> None:
        super().close()
        self.set_up()

    def _add(self, message: Json) -> None:
        id = word(message.get("id")) or object()
        is_new = id not in self._is_copy
        if is_new:  # a resumed session of the older form is copied into a file of the newer
            time = word(message.get("timestamp"))
            self._is_copy[id] = bool(time and self._session) and self.other_logs.is_copy(self._session, str(id), time)
        if self._is_copy[id]:
            return
        builder, parts = self.ongoing(self._session), parts_of(message.get("content"))
        if message.get("type") == "gemini":
            self._add_reply(builder, id, message, is_new)
        elif message.get("toolCalls"):
            builder.misread(f"a message of type {message.get('type')!r}")
        elif message.get("type") == "user" and is_new:
            for result in (results := results_in(parts)):
                if result.get("tool_call_id"):
                    builder.result(result["tool_call_id"], result["content"], bool(result["status"]), may_be_stray=True)
            if not results:
                add_user_message(builder, words_of(parts))

    def _add_reply(self, builder: EpisodeBuilder, id: object, message: Json, is_new: bool) -> None:
        parts = parts_of(message.get("content"))
        calls, quoted = objects(message.get("toolCalls")), calls_in(parts)
        if not calls and quoted:  # history that is given to the model again comes under new ids of messages
            calls = [call for call in quoted if word(call["id"]) not in self._call_ids]
            if not calls and is_new:
                return
        if is_new or id == self._latest:
            usage = message.get("tokens")
            counts = (field(usage, key) for key in ("input", "output", "thoughts", "tool"))
            builder.reply(id, whole_number(field(usage, "total")) or total(*counts))
            builder.say(words_of(parts) * is_new)
            self._latest = id
        for index, call in enumerate(calls):
            call_id = word(call.get("id"))
            key = id, call_id or index
            if key not in self._answered:
                self._answered[key] = False
                self._call_ids.add(call_id)
                builder.call(call_id, word(call.get("name")), call.get("args"))
            failed = call.get("status") in ("error", "cancelled")
            if not self._answered[key] and (
                call.get("result") is not None or failed or call.get("status") == "success"
            ):
                self._answered[key] = True
                text, has_error = _result(call)
                builder.result(call_id, text, failed or has_error, may_be_stray=True)


def _result(call: Json) -> tuple[str, bool]:
    """A call's result and whether it failed. The results of calls that were made together with it are left out."""
    parts = parts_of(call.get("result"))
    results = results_in(parts)
    own = [result for result in results if result.get("tool_call_id") == word(call.get("id"))] or results
    if own:
        return own[0]["content"], bool(own[0].get("status"))
    return words_of(parts) or text_of(call.get("result") or call.get("resultDisplay")), False


class GeminiCliStream(Reader):
    format = GeminiCli.format
    title = GeminiCli.title

    def set_up(self) -> None:
        self._session: str | None = None
        self._reply = 0
        self._summarised: set[str | None] = set()

    @classmethod
    def knows(cls, record: Json) -> bool:
        kind = record.get("type")
        return (kind == "init" and "session_id" in record) or (
            kind in ("tool_use", "tool_result") and "tool_id" in record
        )

    def continues(self, record: Json) -> bool:
        return bool(self.open) and record.get("type") == "message"

    def read(self, record: Json) -> None:
        kind = record["type"]
        if kind == "init":
            self._session = word(record["session_id"])
        builder = self.ongoing(self._session)
        if kind == "tool_use" or record.get("role") == "assistant":
            builder.reply(self._reply)
            if kind == "tool_use":
                if record.get("tool_name") in _SUMMARISED:
                    self._summarised.add(word(record["tool_id"]))
                builder.call(word(record["tool_id"]), word(record.get("tool_name")), record.get("parameters"))
            else:
                builder.say(text_of(record.get("content")))
            return
        self._reply += 1
        if kind == "tool_result":
            id, failed = word(record["tool_id"]), record.get("status") == "error"
            output = record.get("output") if failed or id not in self._summarised else None
            result = field(record, "error", "message") or output
            builder.result(id, None if result is None else text_of(result), failed)
        elif kind == "message":
            add_user_message(builder, text_of(record.get("content")))
