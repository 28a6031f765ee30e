"""Parses one JSON text, with size limits and clear errors, and computes the digest of a JSON value."""

import hashlib
import json
from typing import Any

from misstep import limits
from misstep.errors import InputError

TOO_DEEP = f"nested deeper than the limit of {limits.MAX_NESTING}."


class JsonError(InputError):
    """A text is not valid JSON. `line` counts from 1 within that text."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


def parse_json(text: str) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cut_off = cut_off or text[error.pos :] == "\n"
        cause = "the JSON is cut off" if cut_off else f"not valid JSON at column {error.colno} ({error.msg})"
        raise JsonError(f"{cause}.", min(error.lineno, text.rstrip().count("\n") + 1)) from None
    except RecursionError:
        raise JsonError(TOO_DEEP) from None
    except ValueError:
        raise JsonError("a number has too many digits.") from None
    check_nesting(value, text, 0, len(text))
    return value


def check_nesting(value: Any, text: str, start: int, end: int) -> None:
    """Refuses a value that is nested too deeply. Counting the brackets in its text rules out most values quickly."""
    if text.count("[", start, end) + text.count("{", start, end) > limits.MAX_NESTING and is_too_deep(value):
        raise JsonError(TOO_DEEP)


def is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limits.MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is list or type(child) is dict
        ]
        if not level:
            return False
    return True


def digest(value: object) -> str:
    """SHA-256 of a value as compact JSON with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
