"""Reads files of walks: JSON, or CSV as spreadsheets, data frames and `misstep export` write it."""

import ast
import os
import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from misstep.core import fields
from misstep.core.row import COLUMNS, MEASURED
from misstep.errors import InputError
from misstep.io.csv_text import as_table
from misstep.io.json_stream import json_records
from misstep.io.json_text import JsonError, parse_json
from misstep.io.lines import STANDARD_INPUT, PathLike, at, file_name, head_of, read_lines
from misstep.io.yaml_text import number

_DATA_FILE = re.compile(r"[^.].*\.(jsonl?|ndjson|csv|tsv)(\.(gz|zst|xz|bz2))?", re.IGNORECASE)
_PLAYED = ("moves", "actions", "scenes", "steps")
_TYPES = {name: get_args(column.type) or (column.type,) for name, column in COLUMNS.items()}
_TEXTS = {"id", "map_id", "game", "goal", "start", *(name for name, kinds in _TYPES.items() if str in kinds)}
_MISSING = ("NA", "NaN", "nan")  # as R and data frames write it
_SWITCHES = {"true": True, "false": False}
_QUOTED_FORMULA = re.compile(r"'(?=\s*[=+@-])")  # as `spreadsheet_safe` writes it
_DECIMAL_COMMA = re.compile(r"(?![1-9][0-9]{0,2},[0-9]{3}$)[0-9]+,[0-9]+([eE]-?[0-9]+)?")


def walk_files(paths: Iterable[PathLike], skip: PathLike | None) -> Iterator[PathLike]:
    """Yields the named files and the data files in the named folders, each once, leaving out `skip`."""
    seen = set() if skip is None else {os.path.realpath(skip)}
    for file in (file for path in paths for file in _files_at(path)):
        if (real := os.path.realpath(file)) not in seen:
            seen.add(real)
            yield file


def _files_at(path: PathLike) -> Iterator[PathLike]:
    if path == STANDARD_INPUT or not os.path.isdir(path):  # noqa: PTH112 - Path's can raise
        yield path
        return
    for parent, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if _DATA_FILE.fullmatch(name))


def holds_walks(file: PathLike, replayed: bool) -> bool:
    """Tells whether a file holds walks and not logs. `actions` make a walk only if they can be `replayed`."""
    try:
        with closing(walk_records(file)) as records:
            _, first = next(records, ("", None))
    except InputError:  # reading it as walks then names the bad line
        with suppress(InputError):
            return Path(file).is_file() and bool(re.search(r'"(?:moves|scenes)":', head_of(Path(file))))
        return False
    if not isinstance(first, Mapping):
        return False
    return "moves" in first or "scenes" in first or (replayed and "actions" in first and "observations" not in first)


def walk_records(path: PathLike) -> Generator[tuple[str, Any], None, None]:
    """Yields each record of a file of walks, with its place in the file."""
    name = file_name(path)
    table, lines = as_table(read_lines(path), name, _is_header)
    if table is None:
        yield from _json_walks(path, lines)
        return
    for line, cells in table:
        with at(place := f"{name}, line {line}"):
            record = _record(cells)
        yield place, record


def _json_walks(path: PathLike, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    blank, first = next(((number, line) for number, line in enumerate(lines) if line.strip()), (0, ""))
    if re.match(r'\s*"?\w[^\n{\[]*[,;\t]', first):
        raise InputError(
            f"{file_name(path)}: a table of walks needs a header with the columns world_id and moves, "
            "or with --env seed and actions."
        )
    return json_records(path, chain(["\n"] * blank, [first] * bool(first), lines))


def _is_header(names: Sequence[str]) -> bool:
    has_world = not {"world_id", "map_id", "seed", "goal", "start"}.isdisjoint(names)
    return (has_world and not {"moves", "actions", "scenes"}.isdisjoint(names)) or {"start", "steps"} <= set(names)


def _record(cells: Mapping[str, str]) -> dict[str, Any]:
    record = {name: _value(name, cell) for name, cell in cells.items() if not _is_lost(name, cell)}
    if record.get("steps") == 0 and record.get("moves", "") is None:
        record["moves"] = ""  # elsewhere an empty cell may be a row that was cut short
    return record


def _is_lost(name: str, cell: str) -> bool:
    """Tells whether a cell that identifies the world is empty, or is a hash that a spreadsheet rounded as a number."""
    return name in ("setting", "world_hash", "graph_id") and bool(re.fullmatch(r"|[0-9.,]+E[-+][0-9]+", cell))


def _value(name: str, cell: str) -> Any:
    if not cell or (cell in _MISSING and NoneType in _TYPES.get(name, ())):
        return None
    if name in _PLAYED and cell.startswith("["):
        return _listed(name, cell)
    text = cell[1:] if _QUOTED_FORMULA.match(cell) else cell
    if name in _TEXTS or name == "actions":
        return text
    if text.lower() in _SWITCHES:
        return _SWITCHES[text.lower()]
    if name not in _TYPES and name != "seed":  # in the user's own fields, 1.10 and 007 stay as they were typed
        return found if str(found := number(text)) == text else text
    return _figure(name, text)


def _figure(name: str, text: str) -> Any:
    """Reads a row's field that is a number or a truth value. A field that scoring recomputes may hold anything."""
    kinds = _TYPES.get(name, (int,))
    value = number(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    if float in kinds and type(value) in (int, float):
        return float(value)
    if bool in kinds and value in (0, 1):
        return bool(value)
    if int in kinds and re.fullmatch(r"-?[0-9]{1,99}(\.0)?", text):  # a data frame writes 3.0 in a column with gaps
        return int(text.removesuffix(".0"))
    if name in MEASURED and name != "success":
        return text
    raise fields.wrong(name, "true or false" if bool in kinds else "a number in plain digits", text)


def _listed(name: str, cell: str) -> Any:
    with suppress(JsonError):
        return parse_json(cell)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(cell)  # a data frame writes a list as Python does
    raise fields.wrong(name, 'a whole list, such as ["up", "left"]', cell)
