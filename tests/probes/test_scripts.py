"""The scripts behind the set and the manual's figures still work, at a small size."""

import importlib.util
import json
from pathlib import Path

from misstep.envs.grid.records import world_to_json
from misstep.runs.probes import load_probes


def script(name):
    spec = importlib.util.spec_from_file_location(name, Path(__file__).parents[2] / "scripts" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_builder_still_makes_the_walks_of_the_frozen_set():
    builder = script("build_probes")
    for probe in load_probes(12):
        index = probe.world.seed - builder.FIRST_SEED
        walks = (one for number in range(builder.WALKS) for one in builder.walk(index, probe.world, number))
        found = next(one for one in walks if one.script == probe.script)
        assert (found.distance, found.age) == (probe.facts["distance"], probe.facts["fact_age"])


def test_the_builder_is_seeded():
    builder = script("build_probes")
    built = builder.build(probes=9, world_count=5)
    assert built == builder.build(probes=9, world_count=5)
    assert json.loads(built)["worlds"] == [world_to_json(world) for world in builder.make_worlds(5)]


def test_the_scaling_study_prints_its_tables_and_draws_its_figure(tmp_path, capsys):
    scaling = script("scaling")
    scaling.WORLDS_BY_TASKS, scaling.EARLY, scaling.EARLY_TASKS, scaling.EARLY_WORLDS = {4: 3}, (0,), 4, 2
    scaling.main(tmp_path, tmp_path / "figure.png", None)
    assert capsys.readouterr().out.count("\n| 4 |") == 4
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
