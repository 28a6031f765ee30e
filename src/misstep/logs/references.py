"""Files that list something for each task: its references, or the patch that an agent predicted."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from misstep.core.needs.calls import ToolKinds
from misstep.core.needs.reference import KINDS, Reference, read_reference
from misstep.errors import InputError
from misstep.io.lines import PathLike, at, file_name
from misstep.logs import names
from misstep.logs.task_files import table_records
from misstep.logs.values import Json, field, parsed, word

_ID = (*names.TASK_ID, "id", "_id", "qid")
_MAY_BE_JSON = (*KINDS, "evidence", "changing", "evaluation_criteria")


def read_references(path: PathLike, tools: ToolKinds) -> dict[str, list[Reference]]:
    """Each task's references, by its id. A task that has several records has several references."""
    references: dict[str, list[Reference]] = {}
    for place, id, record in _by_task(path, KINDS, "references", "'id' and 'patch', 'calls', 'answer' or 'needs'"):
        given = {key: _cell(key, value) for key, value in record.items() if value != ""}
        if isinstance(criteria := given.get("evaluation_criteria"), dict):  # tau2-bench's tasks
            given = {"actions": criteria.get("actions") or []}
        with at(place):
            references.setdefault(id, []).append(read_reference(given, tools))
    return references


def read_predictions(path: PathLike) -> dict[str, str]:
    """The agent's patch for each task, from a SWE-bench predictions file."""
    patches: dict[str, str] = {}
    for place, id, record in _by_task(path, ("model_patch",), "predictions", "'instance_id' and 'model_patch'"):
        patch = record.get("model_patch") or ""
        if "model_patch" not in record or not isinstance(patch, str):
            raise InputError(f"{place}: a prediction needs a 'model_patch' as text, and this has {', '.join(record)}.")
        if patches.setdefault(id, patch) != patch:
            raise InputError(f"{place}: {id!r} has two different patches. Score each agent with its own predictions.")
    return patches


def _cell(key: str, value: object) -> Any:
    """A table keeps a list as JSON, or as Python writes it. An answer such as `[sic]` stays text."""
    if key not in _MAY_BE_JSON:
        return value
    if isinstance(value := parsed(value), str) and value.startswith(("['", "[{")):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value)
    return value


def _by_task(path: PathLike, kinds: Sequence[str], what: str, columns: str) -> Iterator[tuple[str, str, Json]]:
    """Each record with its place and its task's id. The file may also be one object from ids to records."""

    def is_header(header: Sequence[str]) -> bool:
        return not set(_ID).isdisjoint(header) and not set(kinds).isdisjoint(header)

    is_empty = True
    for place, record in table_records(path, is_header, what, columns):
        is_empty = False
        if id := word(names.first(record, _ID)):
            yield place, id.strip(), record
        elif record and all(isinstance(value, Mapping) for value in record.values()):
            yield from (
                (f"{place}, {key!r}", word(field(one, "instance_id")) or key, one) for key, one in record.items()
            )
        else:
            raise InputError(f"{place}: it names no task. Give it an 'id', 'task_id' or 'instance_id'.")
    if is_empty:
        raise InputError(f"{file_name(path)} holds no {what}. Each needs {columns}.")
