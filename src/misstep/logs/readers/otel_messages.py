"""What the span of a model's call holds. Each convention's messages are first put in the shape of OpenAI's."""

from typing import Any, NamedTuple

from misstep.logs import names
from misstep.logs.conversation import role_of
from misstep.logs.values import Json, Usage, field, objects, parsed, text_of, usage_of, word, words_in

_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages")
_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_KEPT_RESULTS = 32  # each request repeats the whole history, of which only the end is new


class ModelSpan(NamedTuple):
    tokens: Usage | None
    results: list[tuple[str | None, str]]
    calls: list[tuple[str | None, str | None, object]]
    system: str
    asked: str  # by the user, right before it
    said: str
    unread: str | None  # the type of a call that is not understood


def model_span(attributes: Json) -> ModelSpan:
    inputs, outputs = _messages(attributes, _INPUTS), _messages(attributes, _OUTPUTS)
    results = [(word(one.get("tool_call_id")), text_of(one.get("content"))) for one in inputs if role_of(one) == "tool"]
    calls = [_call(field(call, "tool_call") or call) for one in outputs for call in objects(one.get("tool_calls"))]
    return ModelSpan(
        usage_of(
            names.first(attributes, _INPUT_TOKENS), names.first(attributes, _OUTPUT_TOKENS), attributes.get("cost")
        ),
        results[-_KEPT_RESULTS:],
        calls,
        "\n".join(words_in(one.get("content")) for one in inputs if role_of(one) == "system"),
        "".join(words_in(one.get("content")) for one in inputs[-1:] if role_of(one) == "user"),
        "".join(words_in(one.get("content")) for one in outputs[-1:]) or words_in(attributes.get("ai.response.text")),
        next((one["unread"] for one in outputs if one.get("unread")), None),
    )


def _call(call: Json) -> tuple[str | None, str | None, object]:
    body = call["function"] if isinstance(call.get("function"), dict) else call
    return word(call.get("id")), word(body.get("name")), parsed(names.first(body, names.ARGUMENTS))


def _messages(attributes: Json, keys: tuple[str, ...]) -> list[Json]:
    """The messages are one attribute of JSON, or are spread over attributes such as `gen_ai.prompt.0.role`."""
    for key in keys:
        if messages := objects(parsed(attributes.get(key))) or objects(_nested(attributes, f"{key}.")):
            return [chat for one in messages for chat in _chat_messages(field(one, "message") or one)]
    return []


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


def _chat_messages(message: Any) -> list[Json]:
    """A message of GenAI's holds parts, of which each result becomes a message of its own."""
    if not (parts := objects(field(message, "parts"))):
        return objects([message])
    kinds = [part.get("type") for part in parts]
    results = [
        {"role": "tool", "tool_call_id": part.get("id"), "content": part.get("response", part.get("result"))}
        for part in parts
        if part.get("type") == "tool_call_response"
    ]
    unknown = (
        part for part in parts if "arguments" in part and part.get("type") not in ("tool_call", "server_tool_call")
    )
    return results or [
        {
            "role": message.get("role"),
            "content": [part.get("content") for part, kind in zip(parts, kinds, strict=True) if kind == "text"],
            "tool_calls": [part for part, kind in zip(parts, kinds, strict=True) if kind == "tool_call"],
            "unread": next((str(part.get("type")) for part in unknown), None),
        }
    ]
