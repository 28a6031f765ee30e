"""Converts any value to a canonical text, so that equal calls and results compare as equal, and shortens texts."""

import json
import re
from _blake2 import blake2b  # `hashlib` gives this one, but first loads OpenSSL, which the hook has no time for
from collections.abc import Callable, Mapping, Set
from functools import lru_cache
from itertools import count
from typing import Any

from misstep.loops.secrets import masked

Edit = Callable[[Any], Any]

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_BEFORE_JSON = re.compile(r"[\w\s.:=(\[\]/-]*+")
_JSON = json.JSONDecoder(strict=False)
_SERIALS = count(1)


def as_text(value: object, edit: Edit | None = None) -> str:
    """A value as text. Any JSON, even inside a string, gets sorted keys, and is first passed through `edit`."""
    if isinstance(value, str):
        text = _without_colour(value).strip()
        return _with_sorted_json(text, edit) if "{" in text or text.startswith("[") else text
    if value is None:
        return ""
    if isinstance(value, bytes):
        return as_text(value.decode(errors="backslashreplace"), edit)
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    try:
        return _dump(value, edit)
    except (TypeError, ValueError, RecursionError):
        return repr(_attributes(value) or value) if _has_default_repr(value) else repr(value)


def unescaped(text: str) -> str:
    """Restores the line ends and tabs of an output that was wrapped in JSON, so that its words can be matched."""
    if "\\" not in text:
        return text
    return _without_colour(text.replace("\\n", "\n").replace("\\t", "\t").replace("\\u001b", "\x1b"))


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def fingerprint(text: str) -> bytes:
    return blake2b(encoded(text), digest_size=16).digest()


def excerpt(text: str, length: int = 100) -> str:
    """The text on one line, without secrets. A long one keeps its start and its end, which state the outcome."""
    text = masked(text)
    line = " ".join((text if len(text) <= 8 * length else f"{text[: 4 * length]} ... {text[-4 * length :]}").split())
    tail = length // 3
    return line if len(line) <= length else f"{line[: length - tail - 5]} ... {line[-tail:]}"


def _without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _with_sorted_json(text: str, edit: Edit | None = None) -> str:
    """Sorts the keys of JSON in a text. It may follow a name or a status, as in `search({...})` or `500: {...}`."""
    if text.startswith("[") and text.endswith("]"):
        start = 0
    elif (start := text.find("{", 0, 200)) < 0 or not _BEFORE_JSON.fullmatch(text, 0, start):
        return text
    try:
        value, end = (_python_dict if text.startswith("{'", start) else _JSON.raw_decode)(text, start)
        return text[:start] + _dump(value, edit) + text[end:]
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text


def _python_dict(text: str, start: int) -> tuple[object, int]:
    """Parses a Python dict in a text, since many logs hold `str(arguments)` in place of JSON."""
    from ast import literal_eval

    end = text.rfind("}") + 1
    if end - start > 20_000 or re.search(r"\\[^'nrtxuU]", text[start:end].replace("\\\\", "")):
        raise ValueError("too long to parse quickly, or not written by repr")
    return literal_eval(text[start:end]), end


def _dump(value: object, edit: Edit | None) -> str:
    return _ENCODER.encode(_opened(edit(value) if edit else value))


def _opened(value: object) -> object:
    """Sorts the keys of JSON that is held in string values, which is how a tool call's arguments often come."""
    if isinstance(value, dict):
        return {key: _opened(item) for key, item in value.items()}
    return _with_sorted_json(value) if isinstance(value, str) and value.startswith("{") else value


def _plain(value: Any) -> object:
    """What stands in for a value that JSON cannot hold."""
    if hasattr(value, "tolist"):  # the repr of a large array leaves most of it out
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(map(as_text, value))
    if not _has_default_repr(value):
        return str(value)
    name, attributes = type(value).__name__, _attributes(value)
    return {name: attributes} if attributes else f"<{name} {_serial(value)} without attributes>"


def _has_default_repr(value: object) -> bool:
    """Whether the value's repr shows only its address, which is useless for comparing, as addresses are reused."""
    kind: Any = type(value)
    return (kind.__repr__ is object.__repr__ and kind.__str__ is object.__str__) or hasattr(kind, "gi_frame")


def _attributes(value: object) -> dict[str, object]:
    state = object.__getstate__(value)  # with slots, a pair of dicts
    parts = state if isinstance(state, tuple) else [state]
    return {name: item for part in parts if isinstance(part, dict) for name, item in part.items()}


@lru_cache(maxsize=16)
def _serial(opaque: object) -> int:
    """Numbers an object that has no readable content, so that it equals only itself."""
    return next(_SERIALS)


_ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False, default=_plain)
