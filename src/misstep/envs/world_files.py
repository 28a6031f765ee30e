"""Reads and writes worlds, in world files and as the JSON that a run file stores."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from misstep.core.protocols import AnyWorld
from misstep.envs.grid import world as grid
from misstep.envs.grid.records import FORMAT, bench_world, checked_record, world_from_json, world_to_json
from misstep.envs.scenes.world import SceneWorld, scene_world_from_json, scene_world_to_json
from misstep.errors import InputError
from misstep.io.json_stream import json_records
from misstep.io.lines import PathLike, at, file_name, join_lines, read_lines
from misstep.io.writing import plain_name, writing_text

_TOML_LINE = re.compile(r"""\s*["']?[\w.-]+["']?\s*=""")
_WRITTEN = (".jsonl", ".json", ".yaml", ".yml", ".ndjson", "")


def read_worlds(path: PathLike) -> list[AnyWorld]:
    """Reads (EXPLO)²-Bench records, worlds written by misstep, or typed YAML or TOML; gzipped or not."""
    worlds: dict[str, AnyWorld] = {}
    for place, world in _placed_worlds(path):
        if world.id in worlds:
            raise InputError(f"{place}: an earlier world also has the id {world.id!r}. Rename or remove one.")
        worlds[world.id] = world
    if not worlds:
        raise InputError(f"{file_name(path)}: there are no worlds in it. Check that this is the right file.")
    return list(worlds.values())


def _placed_worlds(path: PathLike) -> Iterator[tuple[str, AnyWorld]]:
    name, stem = file_name(path), Path(Path(path).name.removesuffix(".gz")).stem
    lines = read_lines(path)
    skipped, first = next(((n, line) for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), (0, ""))
    if not first:
        return
    lines = chain(repeat("\n", skipped), [first], lines)
    suffix = _suffix(path)
    if suffix in (".json", ".jsonl") or (suffix != ".toml" and first.lstrip().startswith(("{", "["))):
        for number, (place, record) in enumerate(json_records(path, lines), 1):
            yield place, _world(record, place, stem if number == 1 else f"{stem}-{number}")
        return
    is_toml = suffix == ".toml" or bool(_TOML_LINE.match(first))
    from misstep.envs.typed_parts import typed_documents  # YAML is slow to import

    documents = typed_documents(join_lines(lines, name), name, is_toml)
    for number, document in enumerate(documents, 1):
        place = name if len(documents) == 1 else f"{name}, world {number}"
        yield place, _world(document, place, stem if number == 1 else f"{stem}-{number}", typed=True)


def _world(given: object, place: str, default_id: str, typed: bool = False) -> AnyWorld:
    record = given if isinstance(given, dict) else {}
    if "places" in record and "map" not in record:
        from misstep.envs.places import places_world

        return places_world(record, place, default_id)
    if "map" in record or (typed and record is given and record.keys().isdisjoint(("format", "episode"))):
        from misstep.envs.grid.typed import typed_world

        return typed_world(record, place, default_id)
    with at(place):
        if "format" in record:
            return world_from_json(checked_record(record))
        if "episode" in record:
            return bench_world(record)
        kind = "a walk, not a world" if "moves" in record else "not a world"
        raise InputError(
            f"this is {kind}. Give (EXPLO)²-Bench records, the output of `misstep worlds`, "
            "or YAML or TOML with a map or places, tasks and a goal."
        )


def _suffix(path: PathLike) -> str:
    return plain_name(path).suffix.lower()


def check_writable(path: PathLike) -> None:
    if _suffix(path) not in _WRITTEN:
        raise InputError(f"{path}: worlds are written as .jsonl, .json or .yaml, with or without .gz.")


def write_worlds(worlds: Sequence[AnyWorld], path: PathLike) -> None:
    """Writes worlds in the format that the file's name asks for. The same worlds always give the same bytes."""
    check_writable(path)
    if _suffix(path) in (".yaml", ".yml"):
        from misstep.envs.grid.typed import grid_document
        from misstep.envs.typed_parts import typed_text

        text = typed_text(grid_document(one) if isinstance(one, grid.World) else _places(one) for one in worlds)
    else:
        lines = [json.dumps(world_record(world), separators=(",", ":")) for world in worlds]
        text = "[\n" + ",\n".join(lines) + "\n]\n" if _suffix(path) == ".json" else "\n".join([*lines, ""])
    with writing_text(path) as stream:
        stream.write(text)


def world_record(world: AnyWorld) -> dict[str, Any]:
    return world_to_json(world) if isinstance(world, grid.World) else _places(world)


def _places(world: AnyWorld) -> dict[str, Any]:
    from misstep.envs.places import PLACES, places_document

    if not isinstance(world, SceneWorld) or world.env != PLACES:
        raise InputError(f"the worlds of {world.env!r} cannot be written to a file. They follow from their seeds.")
    return places_document(world)


def any_world_to_json(world: AnyWorld) -> dict[str, Any]:
    return world_to_json(world) if isinstance(world, grid.World) else scene_world_to_json(world)


def any_world_from_json(record: Mapping[str, Any]) -> AnyWorld:
    return world_from_json(record) if record["format"] == FORMAT else scene_world_from_json(record)
