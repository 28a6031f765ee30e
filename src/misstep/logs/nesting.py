"""Finds the episodes in a record that wraps them, as `{"results": [...]}` does, or an object from ids to episodes."""

from collections.abc import Iterator

from misstep.logs import names
from misstep.logs.readers import READERS
from misstep.logs.values import Json, objects, parsed

_DEEPEST = 3


def with_parsed_lists(record: Json) -> Json:
    """Data sets often keep the list of turns as a string of JSON."""
    lists = {key: parsed(record[key]) for key in names.LISTS if isinstance(record.get(key), str)}
    return record | lists if lists else record


def episodes_inside(record: Json, depth: int = 0) -> Iterator[Json]:
    """A record around one episode describes it. Around several, it may only name their agent."""
    inner = {key: value for key, value in record.items() if isinstance(value, dict)}
    own = {key: value for key, value in inner.items() if _is_an_episode(value)}
    if len(own) == 1 and len(inner) < len(record):
        [(key, episode)] = own.items()
        yield {name: value for name, value in record.items() if name != key} | episode
        return
    shared = {"agent": record["agent"]} if "agent" in record else {}
    for key, value in record.items():
        if key in own:
            yield shared | ({} if names.first(value, names.ID) else {"id": key}) | value
        elif depth < _DEEPEST:
            for item in [value] if key in inner else objects(value):
                yield from [shared | item] if _is_an_episode(item) else episodes_inside(item, depth + 1)


def _is_an_episode(record: Json) -> bool:
    has_outcome = names.first(record, names.OUTCOME) is not None  # an episode without a step still counts then
    has_turns = any(isinstance(record.get(key), list | str) and (record[key] or has_outcome) for key in names.LISTS)
    return has_turns and any(reader.knows(with_parsed_lists(record)) for reader in READERS)
