"""`--fields`: a user's names for the parts of a log, and a guess at them for the message that refuses one."""

from collections.abc import Iterable, Mapping

from misstep.errors import InputError, check_choice
from misstep.io.csv_text import column_name
from misstep.logs import names
from misstep.logs.values import Json, as_tuple, field, integer, objects, parsed

FieldNames = Mapping[str, str] | Iterable[str] | str

# Each part that can be named, with the usual names that it then takes the place of.
_OF_AN_EPISODE = {
    "id": names.EPISODE,
    "task_id": names.TASK_ID,
    "task": (*names.TASK, *names.OPENING),
    "agent": (),
    "trial": names.TRIAL,
    "success": names.OUTCOME,
    "patch": ("model_patch",),
    "steps": names.LISTS,
    "messages": names.LISTS,
}
_OF_AN_ITEM = {
    "action": names.ACTION,
    "tool": names.TOOL,
    "arguments": names.ARGUMENTS,
    "observation": names.RESULT,
    "observation_before": (),
    "thought": names.THOUGHT,
    "role": names.ROLE,
    "content": names.TEXT,
}
_HINTS = {
    "action": ("act", "cmd", "command", "normal", "pars", "move", "code", "call"),
    "observation": ("obs", "res", "out", "feed", "screen", "state"),
    "role": ("role", "who", "speak", "send", "kind", "type"),
    "content": ("text", "content", "body", "say", "said", "msg"),
}


class Fields:
    """Renames the fields of each record to those of the plain format. A dot goes into a nested object."""

    def __init__(self, given: FieldNames | None = None) -> None:
        self._paths = _parse(given)
        self._found: set[str] = set()

    def check_found(self) -> None:
        """Raises if a named field was in no record, since a typo would silently lose every outcome or result."""
        if part := next((part for part in self._paths if part not in self._found), None):
            raise InputError(f"--fields names the {part}, but no record has {self._paths[part]!r}. Check its spelling.")

    def rename_columns(self, cells: Mapping[str, str]) -> dict[str, str]:
        paths = {part: column_name(path) for part, path in self._paths.items()}
        renamed = self._renamed(dict(cells), _OF_AN_EPISODE | _OF_AN_ITEM, paths)
        return renamed | {"episode": renamed["id"]} if "id" in paths and "id" in renamed else renamed

    def rename(self, record: Json) -> Json:
        if not self._paths or "read_from" in record:
            return record
        record = self._renamed(record, _OF_AN_EPISODE, self._paths)
        for key in names.LISTS:
            if objects(items := parsed(record.get(key))):
                return {**record, key: [self._renamed(item, _OF_AN_ITEM, self._paths) for item in objects(items)]}
        if "id" in self._paths and "id" in record:  # a record is one step or message
            record["episode"] = record["id"]
        return self._renamed(record, _OF_AN_ITEM, self._paths)

    def _renamed(self, record: Json, parts: Mapping[str, tuple[str, ...]], named: Mapping[str, str]) -> Json:
        paths = {part: path for part, path in named.items() if part in parts}
        found = {part: record.get(path, _at(record, path)) for part, path in paths.items()}
        self._found.update(part for part, value in found.items() if value is not None)
        dropped = {*paths.values(), *(name for part in paths for name in parts[part])}
        kept = {key: value for key, value in record.items() if key not in dropped}
        return kept | {part: value for part, value in found.items() if value is not None}


def _at(value: object, path: str) -> object:
    """The value at a dotted path. A number in the path is an index into a list, where -1 is the last item."""
    for key in path.split("."):
        if isinstance(value, list) and (index := integer(key)) is not None:
            value = value[index] if -len(value) <= index < len(value) else None
        else:
            value = field(value, key)
    return value


def _parse(given: FieldNames | None) -> dict[str, str]:
    if not isinstance(given, Mapping):
        pairs = [pair.partition("=") for text in as_tuple(given) for pair in text.split(",")]
        if wrong := next((part for part, _, path in pairs if not path), None):
            raise InputError(f"--fields takes PART=FIELD, such as action=command, and not {wrong!r}.")
        given = {part.strip(): path.strip() for part, _, path in pairs}
    for part in given:
        check_choice("part of a log", part, _OF_AN_EPISODE | _OF_AN_ITEM)
    return dict(given)


def advice(record: Json) -> str:
    """Sentences for a refusal: the fields that the record has, and the `--fields` that would likely read it."""
    lists = {path: items for path, value in _flat(record).items() if (items := objects(parsed(value)))}
    path = max(lists, key=lambda path: len(lists[path]), default=None)
    inner = list({key: None for item in lists[path][:20] for key in _flat(item)}) if path else list(_flat(record))
    of_items = f", and the items of {path} have {_listed(inner)}" if path else ""
    seen = f" It has the fields {_listed(record)}{of_items}."
    for key, parts in (("steps", ("action", "observation")), ("messages", ("role", "content"))):
        guesses = {part: _guess(part, inner) for part in parts}
        if all(guesses.values()) and len(set(guesses.values())) == len(parts):
            pairs = {key: path, **guesses}
            flags = " ".join(f"{part}={name}" for part, name in pairs.items() if name and name != part)
            return f"{seen} Try --fields {flags}" if flags else seen
    steps = f"steps={path} " if path else ""
    return f"{seen} Name them with --fields, as in --fields {steps}action=NAME observation=NAME"


def _flat(record: Json) -> Json:
    """A copy of the record in which the fields of each nested object have dotted names."""
    flat: Json = {}
    for key, value in record.items():
        flat |= {f"{key}.{name}": one for name, one in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def _guess(part: str, keys: list[str]) -> str | None:
    hinted = (key for hint in _HINTS[part] for key in keys if hint in key.lower().rpartition(".")[2])
    return next((key for key in _OF_AN_ITEM[part] if key in keys), None) or next(hinted, None)


def _listed(keys: Iterable[str]) -> str:
    shown = [key[:40] for key in keys]
    return ", ".join(shown[:15]) + " and more" * (len(shown) > 15)
