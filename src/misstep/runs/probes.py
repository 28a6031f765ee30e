"""The two frozen sets of probes. `scripts/build_probes.py` and `build_probes_2.py` say how they were chosen."""

import gzip
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from misstep.envs.world_files import any_world_from_json
from misstep.errors import InputError, check_choice, check_whole
from misstep.runs.arguments import as_list
from misstep.runs.plan import Plan, Probe
from misstep.store.identity import Condition

DATA_FILES = {1: "probes.json.gz", 2: "probes-2.json.gz"}
SKILLS = ("exploration", "exploitation", "mixed")  # a set takes one of each in turn
LENGTHS = (48, 144, 432)  # of the second set's histories, in steps

Skills = str | Sequence[str] | None
Lengths = int | Sequence[int] | None


@cache
def _frozen_set(probe_set: int) -> tuple[str, list[Probe]]:
    """Returns a set's hash and its probes. Their worlds are still JSON, since most runs ask only a few of them."""
    text = gzip.decompress(files("misstep.runs").joinpath(DATA_FILES[probe_set]).read_bytes())
    content = json.loads(text)
    probes: list[Probe] = []
    if probe_set == 1:
        for number, (index, script, distance, age) in enumerate(content["probes"]):
            facts = {"third": SKILLS[number % 3], "distance": distance, "fact_age": age}
            probes.append(Probe(number, content["worlds"][index], script, facts))
    else:
        for history in content:
            # Each probe but the last leaves its prompt in the provider's cache, for the next one to read.
            cached = [step for step, _, _ in history["probes"][:-1]]
            for place, (step, distance, age) in enumerate(history["probes"]):
                facts = {"third": SKILLS[history["third"]], "distance": distance, "fact_age": age}
                facts["length"], shared = history["length"], tuple(cached[max(0, place - 1) : place + 1])
                probes.append(Probe(len(probes), history["world"], history["script"][:step], facts, shared))
    return hashlib.sha256(text).hexdigest()[:16], probes


def probe_set_hash(probe_set: int = 1) -> str:
    return _frozen_set(probe_set)[0]


def load_probes(
    count: int | None = None, *, probe_set: int = 1, skill: Skills = None, length: Lengths = None
) -> list[Probe]:
    """Returns the first `count` probes of these skills and lengths, or all. The default length is the shortest."""
    records = _chosen(check_whole("the probe set", probe_set, 1, len(DATA_FILES)), skill, length)
    if count is not None:
        records = records[: check_whole("the number of probes", count, 1, len(records))]
    bodies: list[Any] = [record.world for record in records]
    worlds = {name: any_world_from_json(body) for name, body in {body["id"]: body for body in bodies}.items()}
    return [record._replace(world=worlds[body["id"]]) for record, body in zip(records, bodies, strict=True)]


def probes_available(probe_set: int = 1, skill: Skills = None) -> int:
    return len(_chosen(probe_set, skill, None))


def _chosen(probe_set: int, skill: Skills, length: Lengths) -> list[Probe]:
    skills = as_list(skill) or SKILLS
    for name in skills:
        check_choice("skill", name, SKILLS)
    records = [record for record in _frozen_set(probe_set)[1] if record.facts["third"] in skills]
    if probe_set == 1:
        if length is not None:
            raise InputError("only the second set's histories have stated lengths. Add --probe-set 2.")
        return records
    lengths = as_list(length) or LENGTHS[:1]
    if wrong := [steps for steps in lengths if steps not in LENGTHS]:
        raise InputError(f"a history's length is one of {', '.join(map(str, LENGTHS))} steps, not {wrong[0]!r}.")
    by_length = [[record for record in records if record.facts["length"] == steps] for steps in set(lengths)]
    # The surplus of short histories is left out, so that the lengths have equal shares however many probes are asked.
    return sorted((record for turn in zip(*by_length, strict=False) for record in turn), key=lambda one: one.number)


def probe_plan(conditions: Sequence[Condition], count: int, *, repeats: int = 1, seed: int = 0, **choice: Any) -> Plan:
    """Returns a plan that asks `count` probes. `choice` holds the keywords of `load_probes`."""
    if other_names := sorted({condition.names for condition in conditions} - {None, "symbolic"}, key=str):
        raise InputError(
            f"the probes' tasks have symbols for names, so they have no {other_names[0]} ones. "
            "Leave --names out, or compare names with `misstep run --study semantic`."
        )
    probes, probe_set = load_probes(count, **choice), choice.get("probe_set", 1)
    worlds = list({probe.world.id: probe.world for probe in probes}.values())
    return Plan(conditions, worlds, repeats, seed=seed, probes=probes, probe_set=probe_set_hash(probe_set))
