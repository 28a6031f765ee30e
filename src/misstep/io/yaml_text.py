"""Reads YAML with every scalar as text, so that NO, on, 1e3 and 007 stay as they were typed."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from misstep.errors import InputError
from misstep.io.json_text import TOO_DEEP
from misstep.limits import MAX_NESTING

MAX_YAML_VALUES = 250_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?((0|[1-9][0-9]{0,99})(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Text(str):
    """The text of a YAML scalar, with its line number and the way it was written."""

    line: int
    bare: bool  # no quotes
    folded: bool  # written on several lines, which YAML has joined


def literal(value: Any) -> Any:
    """Converts parsed YAML to Python values: unquoted numbers, true, false and null get their usual types."""
    if isinstance(value, dict):
        return {str(key): literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    if isinstance(value, Text):
        return number(_WORDS.get(value, str(value))) if value.bare else str(value)
    return value


def is_literal(text: str) -> bool:
    return text in _WORDS or _NUMBER.fullmatch(text) is not None


def number(value: Any) -> Any:
    """Converts a text such as "12" or "0.5" to a number, and returns any other value unchanged."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return int(value) if value.removeprefix("-").isdigit() else float(value)
    return value


def yaml_documents(text: str, name: str) -> list[Any]:
    """Parses the text's non-empty documents into dicts, lists and `Text`, with None for a missing value."""
    events = _limited(yaml.parse(text, _LOADER))
    try:
        documents = [_node(next(events), events, 1) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = min((error.problem_mark or error.context_mark).line + 1, text.rstrip().count("\n") + 1)  # type: ignore[union-attr]
        hint = (
            "Indent with spaces, not tabs." if "\t" in text.split("\n")[line - 1] else "Check quotes and indentation."
        )
        cause = " ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{name}, line {line}: not valid YAML ({cause}). {hint}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{name}: not valid YAML: it holds control characters. Save it as plain text.") from None
    except InputError as error:
        raise InputError(f"{name}, {error}") from None
    return [document for document in documents if document is not None]


def _limited(events: Iterator[Any]) -> Iterator[Any]:
    seen = 0
    for event in events:
        seen = 0 if isinstance(event, yaml.DocumentStartEvent) else seen + 1
        if seen > MAX_YAML_VALUES:
            raise InputError(
                f"line {event.start_mark.line + 1}: one YAML document has more than the limit of "
                f"{MAX_YAML_VALUES:,} values. Split it with lines of ---."
            )
        yield event


def _node(event: Any, events: Iterator[Any], depth: int) -> Any:
    line, last_line = event.start_mark.line + 1, event.end_mark.line + 1
    if isinstance(event, yaml.AliasEvent):
        raise InputError(f"line {line}: YAML aliases (*{event.anchor}) are not read. Write the value out, or quote it.")
    if isinstance(event, yaml.ScalarEvent):
        if not event.value and not event.style:
            return None
        text = Text(event.value)
        text.line, text.bare = line, not event.style
        keeps_breaks = event.style == "|" or (event.style in ("'", '"') and "\n" in event.value.strip())  # as dumped
        text.folded = last_line > line and not keeps_breaks
        return text
    if depth > MAX_NESTING:
        raise InputError(f"line {line}: {TOO_DEEP}")
    items = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        items.append(_node(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    mapping = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, Text):
            raise InputError(f"line {line}: a name before a colon must be text. Put it in quotes.")
        if key in mapping:
            raise InputError(f"line {key.line}: {key!r} is given twice. Remove or rename one.")
        mapping[key] = value
    return mapping
