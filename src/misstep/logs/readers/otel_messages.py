"""What the span of a model's call holds, whichever client's messages it recorded."""

from typing import Any, NamedTuple

from misstep.logs import names
from misstep.logs.blocks import usual_blocks, usual_messages
from misstep.logs.conversation import role_of
from misstep.logs.readers.langchain import chat_message
from misstep.logs.usage import TokenUsage, usage_in, usage_of
from misstep.logs.values import Json, field, objects, parsed, text_of, word, words_in

_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages")
_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "ai.response.toolCalls")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_HOLDERS = ("messages", "generations", "choices", "candidates", "message", "contents", "content", "output", "input")
_KEPT_RESULTS = 32  # each request repeats the whole history, of which only the end is new

Call = tuple[str | None, str | None, object]  # its id, tool and arguments
Result = tuple[str | None, str]


class ModelSpan(NamedTuple):
    tokens: TokenUsage | None
    results: list[Result]
    calls: list[Call]
    system: str
    asked: str  # by the user, since the reply before
    said: str
    unread: str | None  # the type of a call that is not understood


def model_span(attributes: Json) -> ModelSpan:
    inputs, outputs = _messages(attributes, _INPUTS), _messages(attributes, _OUTPUTS)
    start = max((index + 1 for index, one in enumerate(inputs) if role_of(one) == "assistant"), default=0)
    tools = {tool for one in inputs[start - 1 : start] for _, tool, _ in _calls(one)}
    with_ids = [result for one in inputs for result in _results(one, tools) if result[0]]
    without_ids = [result for one in inputs[start:] for result in _results(one, tools) if not result[0]]
    unknown = (block for one in outputs for block in objects(one.get("content")) if "arguments" in block)
    return ModelSpan(
        usage_of(
            names.first(attributes, _INPUT_TOKENS), names.first(attributes, _OUTPUT_TOKENS), attributes.get("cost")
        )
        or next((usage_in(one.get("usage")) for one in outputs), None),
        with_ids[::-1][:_KEPT_RESULTS] + without_ids,  # the newest first, since ids may be used again
        [call for one in outputs for call in _calls(one)],
        _words(inputs, "system"),
        _words(inputs[start:], "user"),
        _words(outputs[-1:], "assistant") or words_in(attributes.get("ai.response.text")),
        next((str(block.get("type")) for block in unknown if block.get("type") != "server_tool_call"), None),
    )


def messages_in(value: object) -> list[Json]:
    """The messages in a model's request or response."""
    if isinstance(value := parsed(value), list):
        return [message for item in value for message in messages_in(item)]
    if not isinstance(value, dict):
        return []
    message = value if "parts" in value else chat_message(value)
    if "role" in message or "tool_calls" in message:
        return usual_messages({"role": "assistant"} | message)
    if "parts" in value:  # without a role
        return usual_messages(value)
    if "toolCallId" in value or "call_id" in value:  # an item outside any message
        blocks = usual_blocks({"type": "tool_call"} | value)
        return [{"role": "tool" if blocks[0]["type"] == "tool_result" else "assistant", "content": blocks}]
    return messages_in(names.first(value, _HOLDERS))


def _words(messages: list[Json], role: str) -> str:
    return "\n\n".join(filter(None, (words_in(one.get("content")) for one in messages if role_of(one) == role)))


def _blocks(message: Json, kind: str) -> list[Json]:
    return [block for block in objects(message.get("content")) if block.get("type") == kind]


def _calls(message: Json) -> list[Call]:
    calls = []
    for listed in objects(message.get("tool_calls")) or _blocks(message, "tool_use"):
        call = listed["tool_call"] if isinstance(listed.get("tool_call"), dict) else listed
        body = call["function"] if isinstance(call.get("function"), dict) else call
        arguments = parsed(names.first(body, (*names.ARGUMENTS, "input")))
        calls.append((word(call.get("id")), word(body.get("name")), arguments))
    return calls


def _results(message: Json, tools: set[str | None]) -> list[Result]:
    """The results in a message. Langfuse also logs tools' definitions as messages, and a tool's name as a role."""
    if blocks := _blocks(message, "tool_result"):
        return [(word(block.get("tool_use_id")), text_of(block.get("content"))) for block in blocks]
    is_result = role_of(message) == "tool" or (role_of(message) is None and word(message.get("role")) in tools)
    if not is_result or field(message, "content", "function", "name"):
        return []
    return [(word(message.get("tool_call_id")), text_of(message.get("content")))]


def _messages(attributes: Json, keys: tuple[str, ...]) -> list[Json]:
    """The messages in one attribute of JSON, or spread over attributes such as `gen_ai.prompt.0.role`."""
    found = (messages_in(attributes.get(key)) or messages_in(_nested(attributes, f"{key}.")) for key in keys)
    return next(filter(None, found), [])


def _nested(flat: Json, prefix: str, depth: int = 0) -> Any:
    """The value that the attributes with this prefix spell out. Numbers in their names are places in a list."""
    groups: dict[str, Json] = {}
    for key, value in flat.items():
        if key.startswith(prefix) and depth < 9:
            name, dot, rest = key.removeprefix(prefix).partition(".")
            groups.setdefault(name, {})[dot + rest] = value
    found = {name: group[""] if "" in group else _nested(group, ".", depth + 1) for name, group in groups.items()}
    is_list = found and all(name.isdecimal() and len(name) < 9 for name in found)
    return [found[name] for name in sorted(found, key=int)] if is_list else found
