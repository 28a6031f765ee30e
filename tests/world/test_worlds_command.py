import json
import re
import shlex
from pathlib import Path

import pytest

from misstep.api.worlds import worlds
from misstep.cli.options import WorldOptions
from misstep.envs.grid.drawing import draw_map, draw_task_graph, plain
from misstep.envs.grid.generation.settings import SETTING_NAMES
from misstep.envs.grid.generation.suites import SUITES
from misstep.errors import InputError
from tests.support.suites import suite
from tests.support.worlds import drawn

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs" / "worlds.md"


def test_the_drawing_shows_the_map_top_row_first_and_wires_the_tasks():
    world = drawn("A.#C.D B.@..G", B="A", G="AB|C", D="C")
    assert plain(draw_map(world)).splitlines() == ["1  A . # C . D", "0  B . @ . . G", "   0 1 2 3 4 5"]
    assert plain(draw_task_graph(world)).splitlines() == [
        "╭───── A",
        "│ ╭─── C",
        "├─│─┬─ B  needs A",
        "│ ├─│─ D  needs C  [decoy]",
        "╰─┴─┴─ G  needs (A and B) or C  [goal]",
    ]


def test_every_task_of_a_large_world_has_its_own_mark_on_the_map():
    lines = plain(draw_map(suite("large")[-1])).splitlines()[:-1]
    assert len({mark for line in lines for mark in re.findall("[a-z]+", line)}) == 128
    assert len(set(map(len, lines))) == 1


def test_it_lists_suites_then_worlds(cli):
    assert re.search(r"wide .* 250", cli("worlds").out)
    assert "27 worlds on 9 task graphs" in cli("worlds", "--suite", "paper").out


def test_it_writes_what_it_reads(cli, tmp_path):
    out = tmp_path / "new" / "mine.jsonl.gz"
    result = cli("worlds", "--set", "tasks=3,5", "density=0.2", "--seeds", 2, "--first-seed", 70, "--out", out)
    assert result == (0, "", f"Wrote 4 worlds to {out}\n")
    assert worlds(worlds=out) == worlds(generate={"tasks": [3, 5], "density": 0.2}, seeds=2, first_seed=70)
    name = "custom-task_count=5-target_density=0.2-s71"
    assert json.loads(cli("worlds", "--worlds", out, "--world", name, "--json").out)["id"] == name


def test_names_are_drawn_as_text(cli, tmp_path):
    (tmp_path / "w.yaml").write_text("map: '@G'\ntasks: {'[bold]x[/]': {at: G}}\ngoal: '[bold]x[/]'")
    assert "a  [bold]x[/]  [goal]" in cli("worlds", "--worlds", tmp_path / "w.yaml", "--draw").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--suite papr", "Did you mean 'paper'"),
        ("--suite paper --world paper-low-easy-s7", "suite 'paper': unknown world id 'paper-low-easy-s7'. Did you"),
        ("--suite paper --split test", "no world has a split"),
        ("--suite paper --seeds 0", "seeds must be a whole number from 1"),
        ("--suite wide --seeds 1000000", "too many worlds"),
        ("--suite paper --set exploration_level=higher", "Choices: low, medium, high."),
        ("--suite paper --worlds a.jsonl", "a suite cannot go with"),
        ("--worlds a.jsonl --seeds 3", "seeds cannot go with"),
        ("--worlds missing.jsonl", "missing.jsonl: cannot be read"),
        ("--set tasks", "--set takes KEY=VALUE"),
        ("--set tasks=4,density=0.1", "with spaces between"),
        ("--seeds 3", "no worlds were named"),
    ],
)
def test_bad_flags_exit_2_and_leave_the_output_alone(cli, tmp_path, flags, message):
    out = tmp_path / "kept.jsonl"
    out.write_text("kept")
    result = cli("worlds", *flags.split(), "--out", out)
    assert (result.code, result.out, out.read_text()) == (2, "", "kept")
    assert message in result.err


def test_an_unknown_kind_of_output_is_refused(cli, tmp_path):
    assert "worlds are written as .jsonl" in cli("worlds", "--suite", "paper", "--out", tmp_path / "w.csv").err
    assert not list(tmp_path.iterdir())


def test_the_file_being_read_is_never_overwritten(tmp_path):
    path = tmp_path / "all.jsonl"
    written = worlds(suite="paper", out=path)
    with pytest.raises(InputError, match="is the file being read"):
        worlds(worlds=path, ids=[written[0].id], out=str(path))
    assert worlds(worlds=path) == written


def test_world_objects_are_checked():
    first, second = suite("paper")[:2]
    assert worlds(worlds=iter([first, second]), ids=second.id) == [second]
    for given, message in [([first, first], "have the id"), ([], "is empty"), (["a.jsonl"], "not str")]:
        with pytest.raises(InputError, match=message):
            worlds(worlds=given)


def test_the_help_and_the_manual_name_every_suite_and_setting():
    assert [name for name in SUITES if name not in WorldOptions.__doc__] == []
    assert [name for name in (*SUITES, *SETTING_NAMES) if f"| `{name}` |" not in MANUAL.read_text("utf-8")] == []


def test_the_manuals_examples_run(cli, tmp_path, monkeypatch):
    manual = MANUAL.read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("kitchen.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    results = [cli(*shlex.split(line, comments=True)[1:]) for line in re.findall("^misstep worlds.*", manual, re.M)]
    assert {result.code for result in results} == {0}
    assert re.search(r"```text\n(.*?)```", manual, re.DOTALL)[1] in [result.out for result in results]


@pytest.mark.parametrize("name", ["kitchen.yaml", "detour.toml"])
def test_the_example_files_draw(cli, name):
    assert "[goal]" in cli("worlds", "--worlds", ROOT / "examples" / "worlds" / name, "--draw").out
