"""The two frozen sets of probes. `scripts/build_probes.py` and `build_probes_2.py` say how they were chosen."""

import gzip
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count as numbers_from
from typing import Any, NamedTuple

from misstep.envs.grid.generation.suites import check_whole
from misstep.envs.grid.records import world_from_json
from misstep.errors import InputError, check_choice
from misstep.runs.plan import Plan, Probe
from misstep.store.identity import Condition

DATA_FILES = {1: "probes.json.gz", 2: "probes-2.json.gz"}
SKILLS = ("exploration", "exploitation", "mixed")  # a set takes one of each in turn
LENGTHS = (48, 144, 432)  # of the second set's histories, in steps

Skills = str | Sequence[str] | None
Lengths = int | Sequence[int] | None


class _Record(NamedTuple):
    """A Probe whose world is still JSON, since most of a set is not asked."""

    number: int
    world: Mapping[str, Any]
    script: str
    facts: Mapping[str, Any]
    shared_steps: tuple[int, ...] = ()


class _FrozenSet(NamedTuple):
    hash: str
    records: list[_Record]


@cache
def _frozen_set(probe_set: int) -> _FrozenSet:
    text = gzip.decompress(files("misstep.runs").joinpath(DATA_FILES[probe_set]).read_bytes())
    read = _first_set if probe_set == 1 else _second_set
    return _FrozenSet(hashlib.sha256(text).hexdigest()[:16], list(read(json.loads(text))))


def _first_set(content: Mapping[str, Any]) -> Iterator[_Record]:
    for number, (index, script, distance, age) in enumerate(content["probes"]):
        facts = {"third": SKILLS[number % 3], "distance": distance, "fact_age": age}
        yield _Record(number, content["worlds"][index], script, facts)


def _second_set(histories: Sequence[Mapping[str, Any]]) -> Iterator[_Record]:
    numbers = numbers_from()
    for history in histories:
        # A probe reads what the one before it left in the cache. The last has nobody to leave anything for.
        left = [step for step, _, _ in history["probes"][:-1]]
        for place, (step, distance, age) in enumerate(history["probes"]):
            facts = {"third": SKILLS[history["third"]], "distance": distance, "fact_age": age}
            facts["length"] = history["length"]
            shared = tuple(left[max(0, place - 1) : place + 1])
            yield _Record(next(numbers), history["world"], history["script"][:step], facts, shared)


def probe_set_hash(probe_set: int = 1) -> str:
    return _frozen_set(probe_set).hash


def load_probes(
    count: int | None = None, *, probe_set: int = 1, skill: Skills = None, length: Lengths = None
) -> list[Probe]:
    """The first `count` probes of these skills and lengths, or all of them. By default, the shortest length."""
    records = _chosen(check_whole("the probe set", probe_set, 1, len(DATA_FILES)), skill, length)
    if count is not None:
        records = records[: check_whole("the number of probes", count, 1, len(records))]
    stored = {record.world["id"]: record.world for record in records}
    worlds = {name: world_from_json(world) for name, world in stored.items()}
    return [Probe(one.number, worlds[one.world["id"]], one.script, one.facts, one.shared_steps) for one in records]


def probes_available(probe_set: int = 1, skill: Skills = None) -> int:
    return len(_chosen(probe_set, skill, None))


def _chosen(probe_set: int, skill: Skills, length: Lengths) -> list[_Record]:
    skills = _listed(skill) or SKILLS
    for name in skills:
        check_choice("skill", name, SKILLS)
    records = [record for record in _frozen_set(probe_set).records if record.facts["third"] in skills]
    if probe_set == 1:
        if length is not None:
            raise InputError("only the second set's histories have stated lengths. Add --probe-set 2.")
        return records
    lengths = _listed(length) or LENGTHS[:1]
    if wrong := [steps for steps in lengths if steps not in LENGTHS]:
        raise InputError(f"a history's length is one of {', '.join(map(str, LENGTHS))} steps, not {wrong[0]!r}.")
    by_length = [[record for record in records if record.facts["length"] == steps] for steps in set(lengths)]
    # There are more short histories than long ones. Those are left out, so that any prefix has equal shares.
    return sorted((record for turn in zip(*by_length, strict=False) for record in turn), key=lambda one: one.number)


def _listed(given: object) -> Sequence[Any]:
    return [] if given is None else given if isinstance(given, list | tuple) else [given]


def probe_plan(
    conditions: Sequence[Condition],
    count: int,
    *,
    repeats: int = 1,
    seed: int = 0,
    probe_set: int = 1,
    skill: Skills = None,
    length: Lengths = None,
) -> Plan:
    if other_names := sorted({condition.names for condition in conditions} - {None, "symbolic"}, key=str):
        raise InputError(
            f"the probes' tasks have symbols for names, so they have no {other_names[0]} ones. "
            "Leave --names out, or compare names with `misstep run --study semantic`."
        )
    probes = load_probes(count, probe_set=probe_set, skill=skill, length=length)
    worlds = list({probe.world.id: probe.world for probe in probes}.values())
    return Plan(conditions, worlds, repeats, seed=seed, probes=probes, probe_set=probe_set_hash(probe_set))
