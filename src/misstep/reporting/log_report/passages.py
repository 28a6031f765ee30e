"""Turns a value from a log into text to show: secrets masked, evidence marked, and long stretches folded."""

import json
import re
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import NamedTuple

from misstep.core.needs.answers import plain_words
from misstep.io.text import count, printable
from misstep.loops.secrets import masked

_LINE_WIDTH = 100  # a longer line counts as several when deciding what to fold
_LAST_LINES = 3  # errors usually stand at the end of a result
_SHORTEST_FOLD = 4
_DEEPEST_NESTING = 8


class Span(NamedTuple):
    """A run of text. `needs` holds the numbers of the needs for which it is evidence."""

    text: str
    needs: Sequence[int] = ()


class Passage(NamedTuple):
    """A part of a text. If it is folded, `fold` says how much it holds, such as "120 more lines"."""

    spans: Sequence[Span]
    fold: str = ""


class Marker(NamedTuple):
    """What to mark as the evidence of a need."""

    pattern: re.Pattern[str]
    need: int

    @staticmethod
    def of(evidence: str, need: int, *, loosely: bool) -> "Marker":
        """Builds a pattern in which any white space matches any other. `loosely` also ignores case and punctuation."""
        text = safe_text(evidence)
        if loosely and (words := plain_words(text).split()):
            # A number may hold commas, and a word in a script without spaces may touch its neighbours.
            inside = r"[\W_]*".join(re.sub(r"(?<=\d)(?=\d)", ",?", word) for word in words)
            return Marker(re.compile(rf"(?<![a-z0-9]){inside}(?![a-z0-9])", re.IGNORECASE), need)
        # A result that is JSON may hold the text with its quotes, line ends or letters escaped.
        forms = dict.fromkeys((text, json.dumps(text)[1:-1], as_json(text)[1:-1]))
        patterns = (r"(?:\s|\\[nrt])+".join(map(re.escape, form.split())) or "(?!)" for form in forms)
        return Marker(re.compile("|".join(patterns)), need)


def safe_text(text: str) -> str:
    """The text with likely secrets masked, and control characters spelled out."""
    return printable(masked(text.replace("\r\n", "\n")))


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def readable(value: object, depth: int = 0) -> str:
    """Structured arguments and results as indented `name: value` lines, so that code inside them keeps its lines."""
    if isinstance(value, str):
        return value
    if not isinstance(value, dict | list) or not value or depth == _DEEPEST_NESTING:
        return as_json(value)
    if depth and len(one_line := as_json(value)) < _LINE_WIDTH and "\\" not in one_line:
        return one_line
    if isinstance(value, list):
        return "\n".join("- " + indent(readable(item, depth + 1), "  ").removeprefix("  ") for item in value)
    lines = []
    for name, item in value.items():
        text = readable(named_value(str(name), item), depth + 1)
        lines.append(f"{name}:\n{indent(text, '  ')}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)


def named_value(name: str, value: object) -> object:
    """The value, or "[secret]" if its name suggests a secret, as `password` does."""
    probe = f'"{name}": "some value"'
    return "[secret]" if value and isinstance(value, str) and masked(probe) != probe else value


def passages(value: object, markers: Sequence[Marker], first_lines: int) -> list[Passage]:
    """Splits the value's text into passages, which are folded unless they hold its start, its end or evidence."""
    text = safe_text(readable(value)).strip("\n")
    marks = _marks(text, markers)
    result, position = [], 0
    for start, end in _folds(text, marks, first_lines):
        lines = text.count("\n", start, end - 1) + 1
        more = "more " if start else ""
        size = count(lines, f"{more}line") if lines >= _SHORTEST_FOLD else count(end - start, f"{more}character")
        result += [Passage(_spans(text, position, start, marks)), Passage([Span(text[start:end])], size)]
        position = end
    result.append(Passage(_spans(text, position, len(text), marks)))
    return [passage for passage in result if passage.spans]


class _Mark(NamedTuple):
    start: int
    end: int
    needs: list[int]


def _marks(text: str, markers: Sequence[Marker]) -> list[_Mark]:
    """Where each piece of evidence first occurs in the text, in order. Places that overlap are merged."""
    marks: list[_Mark] = []
    for start, end, need in sorted(
        (*found.span(), need) for pattern, need in markers if (found := pattern.search(text))
    ):
        if marks and start < marks[-1].end:
            earlier = marks.pop()
            marks.append(_Mark(earlier.start, max(earlier.end, end), sorted({*earlier.needs, need})))
        else:
            marks.append(_Mark(start, end, [need]))
    return marks


def _folds(text: str, marks: Sequence[_Mark], first_lines: int) -> Iterator[tuple[int, int]]:
    """Yields the start and the end of each part of the text that is folded."""
    start = _after_lines(text, 0, first_lines)
    kept = [(_before_lines(text, mark.start, 2), _after_lines(text, mark.end, 2)) for mark in marks]
    for end, next_start in [*kept, (_before_lines(text, len(text), _LAST_LINES if first_lines else 0), len(text))]:
        if _after_lines(text, start, _SHORTEST_FOLD) < end:
            yield start, end
        start = max(start, next_start)


def _after_lines(text: str, position: int, lines: int) -> int:
    limit = min(len(text), position + lines * _LINE_WIDTH)
    for _ in range(lines):
        if not (position := text.find("\n", position, limit) + 1):
            return limit
    return position


def _before_lines(text: str, position: int, lines: int) -> int:
    limit = max(0, position - lines * _LINE_WIDTH)
    for _ in range(lines):
        if (position := text.rfind("\n", limit, position)) < 0:
            return limit
    return position + bool(lines)


def _spans(text: str, start: int, end: int, marks: Sequence[_Mark]) -> list[Span]:
    spans = []
    for mark in marks:
        if start <= mark.start < end:
            spans += [Span(text[start : mark.start]), Span(text[mark.start : mark.end], mark.needs)]
            start = mark.end
    return [span for span in (*spans, Span(text[start:end])) if span.text]
