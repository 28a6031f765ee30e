"""Careful access to JSON of any shape, since a log may hold anything under any key."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from misstep.errors import InputError

Json = dict[str, Any]
_MEDIA = ("image", "image_url", "input_image", "document", "input_audio", "computer_screenshot")
# A table may group the thousands, or add ".0". But "2.000" could be either.
_WHOLE_NUMBER = re.compile(r"(?!\d+\.000$)(\d{1,29}|\d{1,3}(?:[,.'\s]\d{3}){1,6})(?:[.,]00?)?")
_NOT_CONTENT = ("cache_control", "encrypted_content")  # these differ between two copies of one result
_THINKING = ("thinking", "reasoning")


def field(value: object, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def word(value: object) -> str | None:
    """A string or a whole number as text, for use as an id or a name. It is None for anything else, or if empty."""
    if isinstance(value, float) and value.is_integer():  # as a data frame writes it
        value = int(value)
    return str(value) if isinstance(value, str | int) and value != "" else None


def as_tuple(given: Iterable[str] | None) -> tuple[str, ...]:
    """An argument that may be one text, several or None."""
    return (given,) if isinstance(given, str) else tuple(given or ())


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def required_objects(record: Json, key: str) -> list[Json]:
    items = record[key]
    if not isinstance(items, list):
        raise InputError(f"{key!r} is not a list.")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f"item {number} of {key!r} is not an object.")
    return items


def parsed(value: object) -> Any:
    """The object or list in a string of JSON; anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def without(value: Any, *keys: str) -> Any:
    """An object without these keys, unless it has no others."""
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if key not in keys} or value


def words_in(content: object) -> str:
    """What a message says, without its reasoning, calls and images."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def reasoning_in(message: Json) -> str:
    """A reply's reasoning, from a field beside its content or from blocks inside it."""
    blocks = [block for block in objects(message.get("content")) if block.get("type") in _THINKING]
    texts = [message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")]
    texts += [block.get(block["type"]) for block in blocks]
    return "\n".join(text for text in texts if isinstance(text, str))


def text_of(content: object) -> str:
    """A message's content as text. An image becomes a digest, so that a new screenshot is a new result."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and content and all(word(field(part, "type")) for part in content):
        return "\n".join(map(_text_of_part, content))
    return "" if content is None else json.dumps(content, ensure_ascii=False, sort_keys=True, default=str)


def _text_of_part(part: Json) -> str:
    if part["type"] in ("text", "input_text", "output_text") and isinstance(part.get("text"), str):
        return str(part["text"])
    part = {key: value for key, value in part.items() if key not in _NOT_CONTENT}
    return digest(part["type"], part) if part["type"] in _MEDIA else text_of(part)


def digest(kind: str, data: object) -> str:
    return f"<{kind} {blake2b(text_of(data).encode(errors='surrogatepass'), digest_size=16).hexdigest()}>"


def integer(value: object, default: int | None = None) -> int | None:
    """Reads an integer, such as an exit code, which a table may keep as text."""
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,10}(?:\.0*)?", value):
        return int(float(value))
    return value if type(value) is int else default


def whole_number(value: object) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    if isinstance(value, str) and (match := _WHOLE_NUMBER.fullmatch(value)):
        return int(re.sub(r"\D", "", match[1]))
    return int(value) if isinstance(value, float) and value.is_integer() and value >= 0 else None  # from a data frame
