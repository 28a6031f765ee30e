"""Reads and writes the parts that typed grid worlds and worlds of places share, such as tasks and their needs."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import yaml

from misstep.core import fields
from misstep.core.tasks import NO_NEEDS, Needs
from misstep.errors import InputError, check_choice, unknown
from misstep.io.lines import at
from misstep.io.toml_text import toml_document
from misstep.io.yaml_text import Text, is_literal, literal, yaml_documents
from misstep.limits import MAX_TASKS, check_limit

_OR, _AND = re.compile(r" or |\|\|?", re.IGNORECASE), re.compile(r" and |&&?", re.IGNORECASE)
_NOTHING = ("", "~", "null", "none", "nothing")


def tidied(text: str) -> str:
    """Normalises accents and no-break spaces, so that two names that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def typed_documents(text: str, name: str, is_toml: bool) -> list[Any]:
    """Parses a file into one document for each world. A JSON record that was saved as YAML gets JSON's types back."""
    parsed = [toml_document(tidied(text), name)] if is_toml else yaml_documents(tidied(text), name)
    return [
        literal(one) if isinstance(one, dict) and one.keys() & {"format", "episode"} and "map" not in one else one
        for found in parsed
        for one in (found if isinstance(found, list) else [found])
    ]


def checked_keys(
    document: Mapping[str, Any], place: str, allowed: Sequence[str], first: str, fix: str
) -> dict[str, str]:
    """Refuses unknown keys, and a missing `first`, tasks or goal. Gives each key as parsed, which knows its line."""
    for key in document:
        with at_line(place, key):
            check_choice("key", key, allowed)
    for key in (first, "tasks", "goal"):
        if not document.get(key):
            raise InputError(f"{place}: {key} is missing or empty. {fix if key == first else 'Add it.'}")
    return {key: key for key in document}


def at_line(place: str, text: object, rows_down: int = 0) -> AbstractContextManager[None]:
    return at(f"{place}, line {text.line + rows_down}" if isinstance(text, Text) else place)


def label_of(value: object, name: str) -> str:
    if isinstance(value, int | float):
        raise fields.wrong(name, "text in quotes", value)
    return fields.label(str(value) if isinstance(value, Text) else value, name)


def given_as(mapping: Mapping[str, Any], key: str) -> Any:
    """Gives an optional key's value. An unquoted null is None, except for ~ where it can be a mark on the map."""
    value = mapping.get(key)
    is_mark = value == "~" and key in ("at", "start")
    return None if isinstance(value, Text) and literal(value) is None and not is_mark else value


def whole(value: object) -> object:
    return int(value) if isinstance(value, Text) and re.fullmatch("-?[0-9]{1,30}", value) else literal(value)


def read_extras(document: Mapping[str, Any]) -> dict[str, Any]:
    """Reads the optional keys of a document, under the names of a world's fields."""
    numbers = {key: whole(document.get(key)) for key in ("seed", "budget_steps")}
    return {
        "setting": fields.setting(fields.optional({"setting": literal(document.get("setting"))}, "setting", dict)),
        "seed": fields.optional(numbers, "seed", int),
        "default_budget": fields.budget(fields.optional(numbers, "budget_steps", int), "budget_steps"),
        "split": None if document.get("split") is None else label_of(document["split"], "split"),
        "canary": literal(document.get("canary")),
    }


def read_tasks(given: object, place: str, keys: Sequence[str]) -> Iterator[tuple[str, Mapping[str, Any], Needs]]:
    """Yields each task's name, its details and its needs. The name carries its line number, for error messages."""
    with at(place):
        if not isinstance(given, dict):
            raise fields.wrong("tasks", "a mapping from each name to its details, with no dashes", literal(given))
        check_limit("tasks", len(given), MAX_TASKS)
    names = dict.fromkeys(map(str, given))
    for key, value in given.items():
        details = value if isinstance(value, dict) else {"needs": value}
        with at_line(place, key), at(f"task {str(key)!r}"):
            for detail in details:
                if detail in names and details[detail] is None:
                    raise InputError(f"a comma ends the needs before {detail!r}. Join them with 'and' or 'or'.")
                check_choice("key", detail, keys)
            needs = _read_needs(details.get("needs"), names)
        yield key, details, needs


def _read_needs(given: object, names: Collection[str]) -> Needs:
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], str):
        given = [given]
    if given is None or given == []:
        return NO_NEEDS
    if not isinstance(given, list):
        return _parse_needs(str(given) if isinstance(given, str) else label_of(given, "needs"), names)
    if not all(isinstance(group, list) for group in given):
        raise InputError("a flat list could mean all or any. Write 'A and B', 'A or B', or groups: [[A, B], [C]].")
    return tuple(tuple(_known(label_of(name, "a prerequisite"), names) for name in group) for group in given)


def _parse_needs(text: str, names: Collection[str]) -> Needs:
    if text not in names and text.strip().lower() in _NOTHING:
        return NO_NEEDS
    for name in names:
        if name in text and (_OR.search(name) or _AND.search(name)):
            raise InputError(f"{name!r} could be one task or several. Write the needs as groups: [[{name}]].")
    return tuple(
        tuple(_known(name.strip(), names) for name in _AND.split(_unbracketed(group.strip(), names)))
        for group in _OR.split(text)
    )


def _unbracketed(group: str, names: Collection[str]) -> str:
    return group[1:-1] if group.startswith("(") and group.endswith(")") and group not in names else group


def _known(name: str, names: Collection[str]) -> str:
    if name in names:
        return name
    if any(sign in name for sign in "(),+"):
        raise InputError(f"cannot read {name!r}. Write groups of 'and', joined by 'or': (A and B) or (A and C).")
    raise unknown("prerequisite", name, names)


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else "'" if is_literal(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Writer.add_representer(str, _Writer.represent_str)


def typed_text(documents: Iterable[Mapping[str, Any]]) -> str:
    """Writes worlds as YAML. A world that `tidied` would change is written with escapes, which it leaves alone."""
    dump: Callable[..., Any] = partial(yaml.dump, Dumper=_Writer, sort_keys=False, default_flow_style=None, width=2**30)
    texts = ((dump(document, allow_unicode=True), document) for document in documents)
    return "---\n".join(text if tidied(text) == text else dump(document) for text, document in texts)
