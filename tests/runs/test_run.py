import csv
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pandas
import pytest

import misstep
from misstep.runs.session import NothingLeft, open_session
from misstep.store.editing import editing
from tests.support.worlds import drawn

AGENT = """
    from helper import CHOICE

    class Mine:
        def __init__(self, depth=1):
            self.depth = depth

        def move(self, history):
            return history.latest.legal_moves[CHOICE]
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.db"


def test_a_run_prints_a_table_and_resumes(cli, out):
    command = "run", "--agent", "frontier", "random", "--suite", "paper", "--out", out
    first = cli(*command, "--limit", 5)
    assert first.code == 0
    assert "10 episodes: 10 new, 0 already" in first.out
    assert "Rules: released" in first.out
    assert "108 episodes: 98 new, 10 already" in cli(*command, "--repeats", 2).out
    assert "108 episodes: 0 new, 108 already" in cli(*command, "--repeats", 2).out
    at_once = misstep.run(agents=["frontier", "random"], suite="paper", repeats=2, out=out.with_name("whole.db"))
    assert list(misstep.Run(out).rows()) == list(at_once.rows())
    assert sorted(file.name for file in out.parent.iterdir()) == ["run.db", "whole.db"]


def test_a_short_run_spreads_over_the_settings(out):
    rows = list(misstep.run(agents="frontier", suite="wide", limit=25, out=out).rows())
    assert len({row["setting"] for row in rows}) == 25


def test_seeds_and_repeats_change_the_random_moves(tmp_path):
    def moves(seed):
        run = misstep.run(agents="random", suite="paper", repeats=2, seed=seed, out=tmp_path / f"{seed}.db")
        return {row["moves"] for row in run.rows()}

    assert len(moves(0) | moves(1)) == 4 * 27


@pytest.mark.parametrize(
    ("flags", "difference"),
    [
        (["--budget", 5], "budget: not set in the file, 5.0 now"),
        (["--seed", 1], "seed: 0 in the file, 1 now"),
        (["--rules", "written"], "rules: 'released' in the file, 'written' now"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(cli, out, flags, difference):
    command = "run", "--agent", "random", "--suite", "paper", "--out", out
    cli(*command, "--limit", 2)
    before = out.read_bytes()
    result = cli(*command, *flags)
    assert (result.code, out.read_bytes()) == (2, before)
    assert difference in result.err


def test_adding_a_level_extends_a_run_and_names_the_conditions(out):
    misstep.run(agents="random", suite="paper", limit=2, out=out)
    run = misstep.run(agents="random", suite="paper", limit=2, assist=["none", "explore"], out=out)
    assert run.new == 2
    assert {row["condition"] for row in run.rows()} == {"random [assist=none]", "random [assist=explore]"}
    for row in run.rows():
        helped = ["H" if case == "1" and row["assist"] == "explore" else "A" for case in row["cases"]]
        assert row["movers"] == "".join(helped)


def test_another_world_under_a_stored_id_is_refused(out):
    misstep.run(agents="random", worlds=[drawn("@.G")], out=out)
    with pytest.raises(misstep.InputError, match="another world with the id 'drawn'"):
        misstep.run(agents="random", worlds=[drawn("@G.")], out=out)


@pytest.mark.parametrize(
    ("module", "source", "spec", "difference"),
    [
        ("mine", AGENT.replace("[CHOICE]", "[0 * CHOICE]"), "mine:Mine", "source_hash"),
        ("helper", "CHOICE = -1", "mine:Mine", "source_hash"),
        ("mine", AGENT + "        version = 2\n", "mine:Mine", "version: not set in the file, '2' now"),
        ("mine", AGENT, "mine:Mine:depth=2", "setting depth: 1 in the file, 2 now"),
    ],
)
def test_changed_code_never_resumes_into_old_numbers(cli, write_module, module, source, spec, difference):
    write_module("helper", "CHOICE = 0")
    write_module("mine", AGENT)
    flags = "--label", "mine", "--suite", "paper", "--limit", 2, "--out", "run.db"
    assert "2 new" in cli("run", "--agent", "mine:Mine", *flags).out
    assert "0 new" in cli("run", "--agent", "mine:Mine", *flags).out
    write_module(module, source)
    result = cli("run", "--agent", spec, *flags)
    assert result.code == 2
    assert difference in result.err


def test_a_file_edited_after_its_import_is_not_taken_for_the_running_code(write_module, tmp_path):
    write_module("helper", "CHOICE = 0")
    write_module("mine", AGENT)
    misstep.run(agents="mine:Mine", suite="paper", limit=1, out="old.db")
    (tmp_path / "helper.py").write_text("CHOICE = -1")
    with pytest.raises(misstep.InputError, match="changed after it was imported"):
        misstep.run(agents="mine:Mine", suite="paper", limit=1, out="new.db")


def test_code_without_a_file_is_hashed_too(out):
    def typed(word, helper):
        cell = {"__name__": "__main__"}
        exec(f"def pick(): return {helper!r}\nclass Mine:\n def move(self, history): return {word!r} + pick()", cell)
        return cell["Mine"]

    common = {"worlds": [drawn("@G")], "out": out}
    assert misstep.run(agents=typed("ri", "ght"), **common).new == 1
    assert misstep.run(agents=typed("ri", "ght"), **common).new == 0
    for changed in (typed("le", "ght"), typed("ri", "ft")):
        with pytest.raises(misstep.InputError, match="source_hash"):
            misstep.run(agents=changed, **common)


class Scripted:
    def __init__(self, answers):
        self.answers = answers

    def move(self, history):
        return self.answers.pop(0)


def test_an_instance_is_copied_for_each_episode_and_any_other_answer_is_invalid(out):
    common = {"worlds": [drawn("@.G")], "repeats": 2, "out": out}
    run = misstep.run(agents=Scripted(["Right", 3, "north", None, "R"]), **common)
    assert [row["moves"] for row in run.rows()] == ["RXXXR"] * 2
    with pytest.raises(misstep.InputError, match="state_hash"):
        misstep.run(agents=Scripted(["R", "R"]), **common)


def test_an_agent_that_raises_stops_the_run_and_keeps_what_finished(out):
    worlds = [drawn("@G", id="short"), drawn("@..G", id="long")]
    misstep.run(agents=Scripted(["R"]), worlds=worlds[:1], out=out)
    with pytest.raises(misstep.MisstepError, match=r"(?s)world 'long' at step 2.*IndexError"):
        misstep.run(agents=Scripted(["R"]), worlds=worlds, out=out)
    endings = {row["world_id"]: row["terminated_reason"] for row in misstep.Run(out).rows()}
    assert endings == {"short": "goal_activated", "long": "interrupted"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--agent", "random", "--suite", "papr"], "Did you mean 'paper'?"),
        (["--agent", "random", "--study", "harnes"], "Did you mean 'harness'?"),
        (["--agent", "random"], "no worlds were named"),
        (["--suite", "paper"], "no player was named"),
        (["--agent", "random", "random", "--suite", "paper"], "two players"),
        (["--agent", "random", "--suite", "paper", "--repeats", 0], "1 or more"),
        (["--agent", "random", "--suite", "paper", "--budget", 0], "above 0"),
        (["--agent", "random", "--suite", "paper", "--workers", 0], "above 0"),
        (["--agent", "random", "--suite", "paper", "--memory", "summary"], "only a language model"),
        (["--agent", "random", "--suite", "paper", "--names", "misleading"], "symbols for names"),
        (["--agent", "random", "--suite", "paper", "--repaets", 2], "--repeats"),
    ],
)
def test_bad_input_exits_2_before_anything_is_written(cli, out, flags, message):
    result = cli("run", *flags, "--out", out)
    assert (result.code, list(out.parent.iterdir())) == (2, [])
    assert message in result.err


def test_other_files_are_never_taken_for_runs_or_overwritten(cli, out):
    notes, other = out.with_name("notes.txt"), out.with_name("other.db")
    notes.write_text("my notes, long enough to be looked at" * 10)
    with closing(sqlite3.connect(other)) as connection:
        connection.execute("CREATE TABLE mine (a)")
    for file in (notes, other):
        before = file.read_bytes()
        result = cli("run", "--agent", "random", "--suite", "paper", "--out", file)
        assert (result.code, "not a run file" in result.err, file.read_bytes()) == (2, True, before)
    misstep.run(agents="random", suite="paper", limit=1, out=out)
    assert "would be overwritten" in cli("export", out, "--out", out).err
    with closing(sqlite3.connect(out)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "has format 99" in cli("export", out).err


@pytest.mark.slow
def test_a_second_writer_is_refused_and_a_reader_is_not(cli, out):
    command = ["run", "--agent", "random", "--suite", "paper", "--limit", "1", "--out", str(out)]
    with open_session(out, "me", "keyboard", [drawn("@.G")]) as session:
        session.step("right")
        assert "being written by another" in cli(*command).err
        other = subprocess.run([sys.executable, "-m", "misstep", *command], capture_output=True, text=True)
        assert (other.returncode, "being written by another" in other.stderr) == (2, True)
        assert [row["terminated_reason"] for row in misstep.Run(out).rows()] == ["abandoned"]
    assert cli(*command).code == 0


def test_a_half_read_run_does_not_block_its_writer(out):
    rows = misstep.run(agents="frontier", suite="wide", out=out).rows()
    next(rows)
    with closing(sqlite3.connect(out, timeout=0)) as connection:
        assert connection.execute("BEGIN EXCLUSIVE").connection.in_transaction


def test_sessions_serve_each_world_once(out):
    worlds = [drawn("@G", id="a"), drawn("@G", id="b")]
    for _ in worlds:
        with open_session(out, "me", "keyboard", worlds) as session:
            session.step("right")
    assert sorted((row["world_id"], row["success"]) for row in misstep.Run(out).rows()) == [("a", True), ("b", True)]
    with pytest.raises(NothingLeft), open_session(out, "me", "keyboard", worlds):
        pass


def test_stored_moves_can_be_scored_again(out):
    run = misstep.run(agents="sweep", suite="paper", out=out)
    for rules in ("released", "written"):
        rescored = misstep.score(run.rows(), run.worlds(), rules=rules, budget=3, chance=True)
        assert rescored == list(run.rows(rules=rules))
    stored = list(run.rows())
    assert stored != rescored
    with editing(out) as connection:
        connection.execute("""UPDATE episodes SET scorer = 0, scores = '{"rules": "released"}'""")
    assert list(run.rows()) == stored


def test_the_three_namings_are_paired(out):
    run = misstep.run(agents="frontier", study="semantic", limit=1, out=out)
    rows = list(run.rows())
    assert [row["names"] for row in rows] == ["symbolic", "meaningful", "misleading"]
    assert len({(row["world_id"], row["world_hash"], row["graph_id"], row["moves"]) for row in rows}) == 1
    assert len({episode.world().tasks for episode in run.episodes()}) == 3


@pytest.mark.parametrize("steps", [[], ["--steps"]])
def test_every_export_format_holds_the_same_rows(cli, out, steps):
    worlds = [replace(drawn("@GA", id="-w", G="A"), setting={"size": 1}), replace(drawn("@.G"), setting={"kind": "x"})]
    misstep.run(agents="random", label="=cmd()", worlds=worlds, out=out)
    rows = [json.loads(line) for line in cli("export", out, *steps).out.splitlines()]
    table = list(csv.DictReader(io.StringIO(cli("export", out, "--format", "csv", *steps).out)))
    assert cli("export", out, "--out", out.with_suffix(".parquet"), *steps).code == 0
    frame = pandas.read_parquet(out.with_suffix(".parquet"))
    assert all(list(row) == list(rows[0]) == list(frame.columns) for row in rows + table)
    assert len(rows) == len(table) == len(frame) == len(misstep.Run(out).frame(steps=bool(steps)))
    assert (rows[0]["agent"], table[0]["agent"], frame["agent"][0]) == ("=cmd()", "'=cmd()", "=cmd()")


def test_step_rows_agree_with_episode_rows(out):
    run = misstep.run(agents="random", suite="paper", limit=1, out=out)
    (row,), steps = run.rows(), list(run.step_rows())
    assert "".join(str(int(step["error"])) for step in steps) == row["errors"]
    assert sum(step["forced"] for step in steps) == row["forced_errors"]
    assert all((step["move"] in step["sound_moves"]) != step["error"] and step["why"] for step in steps)
