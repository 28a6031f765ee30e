import json
import subprocess
import sys

import pytest

import misstep
from misstep.core.row import ADDED, BUILT_IN, COLUMNS, stored_world_columns

REVISITS = """
from misstep.core.columns import Column


def revisits(row, observations):
    return len(observations) - len({observation.position for observation in observations})


COLUMN = Column("revisits", int, "The steps that ended at a known place.", "revisits", "count", "lower", revisits)
"""
# The folder is joined to the package, which has the effect of putting the new file into it.
WITH_THE_COLUMN = """
import json, misstep, misstep.core.columns
misstep.core.columns.__path__.append("added")
from misstep.cli import run_command

gate = ["--metric", "revisits", "--margin", "1"]
commands = [
    ["export", "random.db", "--out", "rows.jsonl"],
    ["compare", "frontier.db", "random.db", "--metric", "revisits"],
    ["compare", "random.db", "--baseline", "frontier.db", *gate],
    ["compare", "frontier.db", "--baseline", "random.db", *gate],
]
print(json.dumps([run_command(command) for command in commands]))
"""


def test_no_two_columns_have_one_name():
    assert len(COLUMNS) == len(BUILT_IN) + len(ADDED)


def test_one_new_file_adds_a_metric_to_runs_that_are_already_stored(tmp_path):
    for agent in ("frontier", "random"):
        misstep.run(agents=agent, suite="paper", out=tmp_path / f"{agent}.db", progress=False)
    (tmp_path / "added").mkdir()
    (tmp_path / "added" / "revisits.py").write_text(REVISITS)
    done = subprocess.run([sys.executable, "-c", WITH_THE_COLUMN], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[0, 0, 1, 0]", done.stdout + done.stderr
    assert "on revisits" in done.stdout
    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert [row["revisits"] for row in rows] == [row["new_cells"].count("0") for row in rows] != []


@pytest.mark.parametrize("name", ["success", "probe", "env", "tasks", "losing_move", "wasted_steps"])
def test_a_setting_may_have_a_columns_name(name, cli, tmp_path):
    world, run = tmp_path / "world.yaml", tmp_path / "run.db"
    world.write_text(f"map: '@.G'\ntasks: {{G: }}\ngoal: G\nsetting: {{{name}: 7, env_env: 8}}")
    assert cli("run", "--agent", "frontier", "--worlds", world, "--out", run).code == 0
    [row] = misstep.Run(run).rows()
    assert row["env_env_env" if name == "env" else f"env_{name}"] == 7
    assert (row["env_env"], row["success"], row["env"], row["tasks"], row["wasted_steps"]) == (8, True, "grid", 1, 0)
    assert row.get(name) != 7


def test_a_setting_that_was_stored_before_its_name_became_a_column_is_renamed():
    stored = {"wasted_steps": 7, "rooms": 2, "tasks": 1, "names": None}
    assert stored_world_columns(stored) == {"env_wasted_steps": 7, "rooms": 2, "tasks": 1, "names": None}
