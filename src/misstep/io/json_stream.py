"""Splits a file into JSON records, as they arrive. A bad record is reported, and the rest are still read.

It is built on `json`, since ijson refuses NaN and large integers, which logs hold, and names no line in its errors.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from misstep import limits
from misstep.errors import InputError
from misstep.io.json_text import TOO_DEEP, JsonError, check_nesting, parse_json
from misstep.io.lines import NOT_UTF_8, PIECE, PathLike, file_name, has_bad_bytes, join_lines, read_lines

_SPACE = re.compile(r"[\s,]*")
_OPENS_A_DOCUMENT = re.compile(r'\s*(?:\{\s*(?:"|$)|\[\s*(?:[{\[]|$))')
_BRACKET = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|([\[{])|([\]}])')  # outside strings
_SMALL_FILE = 2**24  # bytes
_DECODER = json.JSONDecoder()


class Record(NamedTuple):
    """A JSON value, with the line of the file on which it starts."""

    line: int
    value: Any
    array: int = 0  # which of the file's top-level arrays holds it, from 1


class BadRecord(NamedTuple):
    """A part of a file that could not be parsed."""

    line: int
    cause: str
    is_last: bool = False  # cut off by the end of the file
    is_object: bool = True  # False for a stray line of text


def json_records(path: PathLike, lines: Iterator[str] | None = None) -> Iterator[tuple[str, Any]]:
    """Yields each record of a file with its place, such as "FILE, line 3". A bad record raises an InputError."""
    name = file_name(path)
    for number, record in enumerate(records(read_lines(path) if lines is None else lines, name), 1):
        if isinstance(record, BadRecord):
            raise InputError(f"{name}, line {record.line}: {record.cause} Fix or remove that line.")
        yield f"{name}, record {number}" if record.array else f"{name}, line {record.line}", record.value


def single_object(path: PathLike) -> Record | None:
    """Parses a small file of one JSON object faster than `records`, without checking its depth. Otherwise None."""
    import msgspec

    file = Path(path)
    try:
        if file.suffix not in (".json", ".traj") or not file.is_file() or file.stat().st_size > _SMALL_FILE:
            return None
        return Record(1, msgspec.json.decode(file.read_bytes(), type=dict))
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None  # `records` reads it, or names the cause


def records(lines: Iterator[str], name: str = "the file", lines_only: bool = False) -> Iterator[Record | BadRecord]:
    """Reads JSON Lines, or documents that span lines. The items of a top-level array come one at a time."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    head = list(islice(numbered, 1))
    if head and not lines_only and opens_a_document(head[0][1]):
        head += islice(numbered, 1)
        if not _is_a_bad_first_line([line for _, line in head]):
            text = head[0][1] + "".join("\n" * (number - head[0][0] - 1) + line for number, line in head[1:])
            return _Documents(text, head[0][0], lines, name).records()
    return _json_lines(chain(head, numbered))


def opens_a_document(line: str) -> bool:
    return bool(_OPENS_A_DOCUMENT.match(line)) and not _parses(line)


def _is_a_bad_first_line(head: list[str]) -> bool:
    first = head[0].strip()
    goes_on = first.endswith(("[", "{")) or (first.startswith("[") and first.endswith(","))
    return not goes_on and len(head) == 2 and head[1].startswith(("{", "[")) and _parses(head[1])


def _parses(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _is_a_tag(item: object) -> bool:
    """Whether the item is a name or a list of names. A list that starts with one is a single record."""
    return isinstance(item, str) or (isinstance(item, list) and all(isinstance(name, str) for name in item))


def _json_lines(numbered: Iterator[tuple[int, str]]) -> Iterator[Record | BadRecord]:
    for number, line in numbered:
        if has_bad_bytes(line):
            yield BadRecord(number, NOT_UTF_8, not line.endswith(("\n", "}")), bool(_OPENS_A_DOCUMENT.match(line)))
            continue
        try:
            value = parse_json(line.lstrip("\ufeff"))  # files that were joined keep their byte-order marks
        except JsonError as error:
            is_last = not line.endswith("\n") and "limit" not in str(error)
            yield BadRecord(number, str(error), is_last, is_object=bool(_OPENS_A_DOCUMENT.match(line)))
            continue
        if isinstance(value, list) and not any(map(_is_a_tag, value[:2])):
            yield from (Record(number, item, number) for item in value)
        else:
            yield Record(number, value)


class _Documents:
    """Reads JSON values that span several lines, and keeps only about one record's text in memory."""

    def __init__(self, text: str, line: int, lines: Iterator[str], name: str) -> None:
        self._text, self._at, self._line, self._lines, self._name = text, 0, line, lines, name

    def records(self) -> Iterator[Record | BadRecord]:
        arrays, array = 0, 0
        while next_character := self._peek():
            if next_character == "[" and not array:
                array = arrays = arrays + 1
                self._advance(self._at + 1)
            elif next_character == "]" and array:
                array = 0
                self._advance(self._at + 1)
            else:
                yield (record := self._record(array))
                if isinstance(record, BadRecord) and not self._peek():
                    return
        if array:
            yield BadRecord(self._line - self._text.endswith("\n"), "the JSON is cut off.", is_last=True)

    def _record(self, array: int) -> Record | BadRecord:
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                check_nesting(value, self._text, self._at, end)
            except json.JSONDecodeError as error:
                rest = self._text[error.pos :]
                if not rest.strip() and self._read_more_of_record():
                    continue
                is_open = "Unterminated" in error.msg or (len(rest) < 6 and not rest.startswith(("}", "]")))
                if "\n" not in rest and is_open and not self._has_more():
                    self._advance(len(self._text))
                    return BadRecord(line, "the JSON is cut off.", is_last=True)
                where = line + self._text.count("\n", self._at, error.pos)
                bad = BadRecord(where, f"not valid JSON at column {error.colno} ({error.msg}).")
            except RecursionError:
                bad = BadRecord(line, TOO_DEEP)
            except ValueError as error:
                bad = BadRecord(line, str(error) if isinstance(error, JsonError) else "a number has too many digits.")
            else:
                is_text = not has_bad_bytes(self._text[self._at : end])
                self._advance(end)
                return Record(line, value, array) if is_text else BadRecord(line, NOT_UTF_8)
            self._skip_record()
            return bad

    def _skip_record(self) -> None:
        """Moves to the next line that opens a record at the same indentation."""
        before = self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]
        indent = before if before.isspace() else ""
        opening = re.compile(f"\n{indent}[{{\\[]")
        while not (found := opening.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._advance(len(self._text))
                return
        self._advance(found.end() - 1)

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text):
                return self._text[self._at]
            if not self._read_more():
                return ""

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _has_more(self) -> bool:
        return self._text.endswith("\n") and self._read_more()

    def _read_more_of_record(self) -> bool:
        """Buffers more of the record, and returns whether there was more. The size limit is checked before parsing."""
        size = len(self._text) - self._at
        if size < min(PIECE // 4, limits.MAX_DOCUMENT_CHARS // 2):
            return self._read_more()
        whole = join_lines(_until_closed(chain([self._text[self._at :]], self._lines)), self._name)
        self._text = self._text[: self._at] + whole
        return len(whole) > size

    def _read_more(self) -> bool:
        """Doubles the buffered text, so that repeated attempts to parse a record take linear time in all."""
        start = self._text.rfind("\n", 0, self._at) + 1
        wanted, more = max(len(self._text) - start, 2**14), []
        for line in self._lines:
            more.append(line)
            wanted -= len(line)
            if wanted <= 0:
                break
        if more:
            self._text, self._at = self._text[start:] + "".join(more), self._at - start
        return bool(more)


def _until_closed(lines: Iterator[str]) -> Iterator[str]:
    """The lines up to the one that closes the first bracket."""
    depth = 0
    for line in lines:
        yield line
        if "{" in line or "}" in line or "[" in line or "]" in line:
            for match in _BRACKET.finditer(line):
                depth += (match.lastindex == 1) - (match.lastindex == 2)
                if not depth:
                    return
