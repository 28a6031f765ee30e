"""Records in JSON: those of (EXPLO)²-Bench, and misstep's own."""

import gzip
import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from misstep.envs.grid.records import world_from_json, world_to_json
from misstep.envs.grid.world import Task
from misstep.envs.selection import select_worlds
from misstep.envs.world_files import read_worlds, write_worlds
from misstep.errors import InputError
from misstep.io.json_text import digest
from tests.support.suites import suite
from tests.support.worlds import drawn, random_worlds

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)
NAMES = st.sampled_from(
    ["NO", "on", "1e3", "007", "null", "none", "~", "or", "a and b", "(x)", "#", "@", ".", "a", "b", "e\u0301", "x: y"]
) | st.text(min_size=1, max_size=6).filter(lambda name: name.isprintable() and name.strip())


def bench_record(**changes):
    """Changes are made to the episode, by a path with __ between its keys, before the checksum is taken."""
    episode = {
        "grid": {"width": 3, "height": 2, "blocked": [[1, 1]], "start": [0, 0]},
        "task_graph": {
            "goal_id": "G_00",
            "nodes": {
                "G_00": {"visible_name": "K2AZ", "prerequisites": [["R_01"]]},
                "R_01": {"visible_name": "8T7Q", "prerequisites": [[]]},
            },
        },
        "discovery_map": {"0,1": ["G_00"], "2,1": ["R_01"]},
        "hidden_budget": 11,
    }
    for path, value in changes.items():
        episode = changed(episode, path.split("__"), value)
    return {
        "map_id": "m1",
        "generation": {"exploration_profile": "low", "dag_profile": "easier", "seed": 4},
        "split": "test",
        "canary": {"project": "not for training"},
        "episode": episode,
        "episode_sha256": digest(episode),
    }


def changed(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], new)
    return copy


def paths(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [(), *((key, *path) for key, child in children for path in paths(child))]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds")

    def save(*records):
        (folder / "maps.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return folder / "maps.jsonl"

    return save


def test_a_bench_record_keeps_visible_names_only(saved):
    (world,) = read_worlds(saved(bench_record()))
    assert world.tasks == (Task("K2AZ", (0, 1), (("8T7Q",),)), Task("8T7Q", (2, 1)))
    assert (world.id, world.grid.rows, world.start, world.goal) == ("m1", ("...", ".#."), (0, 0), "K2AZ")
    assert (world.budget(), world.seed, world.split) == (11, 4, "test")
    assert world.setting == {"exploration_level": "low", "task_level": "easier"}


@pytest.mark.slow
def test_the_authors_maps_are_read_as_they_are(shared_data, tmp_path):
    v2, v3 = (read_worlds(shared_data / "explo2" / f"{version}-maps.jsonl.gz") for version in ("v2", "v3"))
    assert (len(v2), len({world.graph_id for world in v2})) == (250, 50)
    assert (len(v3), len({tuple(world.setting.values()) for world in v3})) == (180, 81)
    write_worlds(v3, tmp_path / "v3.yaml")
    assert read_worlds(tmp_path / "v3.yaml") == v3
    assert (tmp_path / "v3.yaml").read_text().count("EXPLO2BENCH:") == 2 * 180


def test_a_split_is_a_filter(saved):
    path = saved(*(bench_record() | {"map_id": str(n), "split": s} for n, s in enumerate(["test", None, "train"])))
    assert [world.id for world in select_worlds(worlds=path, split="train")] == ["2"]
    with pytest.raises(InputError, match=r"maps\.jsonl: unknown split 'tset'\. Did you mean 'test'"):
        select_worlds(worlds=path, split="tset")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (bench_record(task_graph__nodes__R_01__prerequisites=[["G_00"]]), "cycle"),
        (bench_record(task_graph__nodes__G_00__prerequisites=[["R_02"]]), "unknown prerequisite 'R_02'. Did you mean"),
        (bench_record(grid__start=[1, 1]), "the start at (1, 1) is in a wall"),
        (bench_record(discovery_map={"1,1": ["G_00"], "2,1": ["R_01"]}), "task 'K2AZ' at (1, 1) is in a wall"),
        (bench_record(discovery_map={"2,1": ["G_00", "R_01"]}), "share the cell"),
        (bench_record(discovery_map={"2,1": ["R_01"]}), "node 'G_00' has no place"),
        (bench_record(grid__blocked=[[1, 0], [1, 1]]), "cut off from the start"),
        (bench_record(grid__width="3"), "episode.grid.width must be a whole number, not '3'"),
        (bench_record(grid__width=10**9), "the limit is 2,000"),
        (bench_record(hidden_budget=0), "above 0"),
        (changed(bench_record(), ["episode", "hidden_budget"], 12), "wrong checksum"),
        (bench_record() | {"map_id": "first"}, "an earlier world also has the id 'first'"),
        ({"map_id": "m1", "moves": "UU"}, "this is a walk, not a world"),
        (world_to_json(drawn("@G")) | {"format": "misstep-world/2"}, "Upgrade misstep"),
        (world_to_json(drawn("@G")) | {"rows": ["..", "."]}, "rows[1] must be 2 of"),
    ],
)
def test_a_bad_record_is_named_with_its_line_and_cause(cli, saved, record, message):
    path = saved(bench_record() | {"map_id": "first"}, record)
    result = cli("worlds", "--worlds", path)
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith(f"error: {path}, line 2: ")
    assert message in result.err


def test_a_cut_off_line_is_named(tmp_path):
    line = json.dumps(bench_record())
    (tmp_path / "cut.jsonl").write_text(f"\n{line}\n{line[:-30]}")
    with pytest.raises(InputError, match=r"cut\.jsonl, line 3: the JSON is cut off"):
        read_worlds(tmp_path / "cut.jsonl")


@pytest.mark.parametrize(
    "save",
    [
        lambda records: "\r\n\r\n".join(json.dumps(record) + "  " for record in records).encode("utf-8-sig"),
        lambda records: json.dumps(records, indent=2, sort_keys=True).encode(),
        lambda records: json.dumps(records).encode("utf-16"),
        lambda records: gzip.compress(json.dumps(records, ensure_ascii=False).encode()),
    ],
)
def test_records_read_the_same_however_they_were_saved(saved, tmp_path, save):
    records = [bench_record(task_graph__nodes__R_01__visible_name="café"), world_to_json(drawn("@G"))]
    (tmp_path / "maps.txt").write_bytes(save(records))
    assert read_worlds(tmp_path / "maps.txt") == read_worlds(saved(*records))


@settings(max_examples=400)
@given(st.data(), st.sampled_from([bench_record() | {"episode_sha256": None}, world_to_json(suite("paper")[0])]))
def test_any_record_gives_a_world_or_a_clear_error(saved, data, record):
    path = saved(changed(record, data.draw(st.sampled_from(paths(record))), data.draw(JSON_VALUES)))
    with suppress(InputError):
        for world in read_worlds(path):
            assert world_from_json(world_to_json(world)) == world


def test_the_stored_form_never_changes():
    stored = (
        '{"format": "misstep-world/1", "id": "drawn", "rows": ["...", ".#."], "start": [1, 0], "tasks": '
        '[["G", [0, 1], [["A"]]], ["A", [2, 1], [[]]]], "goal": "G", "setting": {"size": 2}, "seed": 0, '
        '"default_budget": 9, "split": "test", "canary": "c"}'
    )
    world = replace(drawn("G#A .@.", G="A"), setting={"size": 2}, seed=0, default_budget=9, split="test", canary="c")
    assert json.dumps(world_to_json(world)) == stored
    assert world_from_json(json.loads(stored)) == world


@pytest.mark.parametrize("name", ["w.jsonl", "w.jsonl.gz", "w.json", "w.yaml", "W.YML.GZ"])
def test_suites_read_back_equal(tmp_path, name):
    worlds = [*suite("paper"), *suite("semantic"), suite("layout")[0], suite("large")[-1]]
    write_worlds(worlds, tmp_path / name)
    assert read_worlds(tmp_path / name) == worlds
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.lower().endswith(".gz")


@settings(max_examples=100)
@example(drawn("@G"), ["e\u0301", "007"], "\N{NO-BREAK SPACE}\n")
@given(random_worlds(), st.lists(NAMES, min_size=5, max_size=5, unique=True), JSON_VALUES)
def test_any_world_reads_back_equal(saved, world, names, canary):
    new = {task.name: name for task, name in zip(world.tasks, names, strict=False)}
    tasks = tuple(Task(new[n], at, tuple(tuple(map(new.get, g)) for g in needs)) for n, at, needs in world.tasks)
    setting = {"text": names[1], "number": 1e-5}
    world = replace(world, id=names[0], tasks=tasks, goal=new[world.goal], setting=setting, canary=canary)
    for suffix in (".yaml", ".json"):
        write_worlds([world], path := saved().with_suffix(suffix))
        assert read_worlds(path) == [world]


def test_reading_records_imports_nothing_heavy(saved):
    code = (
        "import sys; from misstep.envs.selection import select_worlds; select_worlds(worlds=sys.argv[1]);"
        "heavy = {'yaml', 'pydantic', 'numpy', 'rich', 'misstep.envs.grid.generation.suites'};"
        "print(sorted(heavy & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, saved(bench_record())], text=True) == "[]\n"
