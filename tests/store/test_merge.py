import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import misstep
from misstep.store.editing import editing
from misstep.store.schema import EPISODE_PARTS, create_tables, select
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.run_files import WORLDS, calls_billed, contents, episode_of_scenes, mock
from tests.support.worlds import drawn

CARRIED = ("settings", "invocations", "worlds", "conditions", "episodes", *EPISODE_PARTS)
CARRIED += ("discarded_calls", "plans", "unread")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lose_a_call(path, times=1):
    with editing(path) as connection:
        for _ in range(times):
            connection.execute("INSERT INTO discarded_calls (condition, reason, text) VALUES (1, 'no move', '')")


def test_merging_knows_every_table_and_carries_every_column(copy_of, tmp_path):
    with closing(sqlite3.connect(":memory:")) as blank:
        create_tables(blank)
        tables = {name for (name,) in blank.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    assert tables - {"checksums"} == set(CARRIED), "teach merge, drop and salvage the new table"
    filled = set()
    for name in ("shop", "scored", "logs"):
        lose_a_call(source := copy_of(name))
        misstep.merge(source, merged := tmp_path / f"{name}-merged.db")
        with editing(source) as before, editing(merged) as after:
            for table in CARRIED:
                old, new = ([repr(one | {"key": 0, "episode": 0}) for one in select(c, table)] for c in (before, after))
                assert sorted(old) == sorted(new), table
                filled |= {table} if old else set()
    assert filled == set(CARRIED)


def test_a_file_merged_with_its_copy_is_itself(any_run, copy_of, tmp_path):
    before, out = any_run.read_bytes(), tmp_path / "all.db"
    first, second = misstep.merge([any_run, copy_of(any_run.stem, "copy")], out, as_repeats=True)
    assert (first.new, second.new, second.duplicates) == (len(contents(any_run)), 0, first.new)
    assert (contents(out), calls_billed(out)) == (contents(any_run), calls_billed(any_run))
    assert any_run.read_bytes() == before


def test_parts_played_apart_equal_one_run_and_resume_as_one(cli):
    agents = ["noisy:explore=0.5", "random"]
    whole = {"agents": agents, "assist": ["none", "both"], "repeats": 2, **WORLDS}
    misstep.run(**whole, out="whole.db")
    misstep.probe(agents="random", probes=3, out="whole.db")
    misstep.run(**whole | {"assist": "both", "agents": agents[::-1], "seeds": 1, "first_seed": 1}, out="a.db")
    misstep.run(**whole | {"assist": "none"}, out="b.db")
    misstep.run(**whole | {"assist": "both"}, out="c.db")
    misstep.probe(agents="random", probes=3, out="d.db")
    result = cli("merge", "a.db", "b.db", "c.db", "d.db", "--out", "all.db")
    assert "c.db: 4 new episodes, 4 already there." in result.out
    assert contents("all.db") == contents("whole.db")
    assert misstep.run(**whole, out="all.db").new == 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_that_was_resumed_replaces_its_unfinished_self(copy_of, server, tmp_path, order):
    early, late = copy_of("format-1", "early"), copy_of("format-1", "late")
    misstep.run(models="mock", label="capped", base_url=server.url, limit=1, **WORLDS, out=late)
    misstep.merge([early, late][::order], out := tmp_path / "all.db")
    assert (contents(out), calls_billed(out)) == (contents(late), calls_billed(late))


def test_equal_episodes_that_were_paid_twice_count_once_and_are_billed_twice(copy_of, server, tmp_path):
    mine, yours, out = copy_of("model"), tmp_path / "yours.db", tmp_path / "all.db"
    misstep.run(**mock(server), **WORLDS, out=yours)
    for sources, into in (([mine, yours], out), ([yours, mine], out), ([out], yours)):
        misstep.merge(sources, into)
        assert (len(contents(into)), calls_billed(into)) == (2, 2 * calls_billed(mine))
    misstep.merge([mine], yours, as_repeats=True)
    assert (len(contents(yours)), calls_billed(yours)) == (4, 2 * calls_billed(mine))


def test_two_samples_of_one_repeat_are_refused_or_kept_as_repeats(cli, copy_of, tmp_path):
    mine, yours, out = copy_of("model"), tmp_path / "yours.db", tmp_path / "all.db"
    with ChatServer(lambda messages: solver(messages) if len(messages) > 2 else "pass") as other:
        misstep.run(**mock(other), **WORLDS, repeats=2, out=yours)
    before = mine.read_bytes()
    for target in (out, mine):
        result = cli("merge", mine, yours, "--out", target)
        assert result.code == 2
        assert "'mock' on world 'custom-low-easier-s0', repeat 0: move 1: 'L' in the files before it, 'X'" in result.err
    assert (out.exists(), mine.read_bytes()) == (False, before)
    assert cli("merge", mine, yours, "--out", out, "--as-repeats").code == 0
    assert sorted(repeat for _, _, repeat, _ in contents(out)) == [0, 0, 1, 1, 2, 2]
    for source, target in ((yours, out), (out, yours)):
        misstep.merge(source, target, as_repeats=True)
        assert (len(contents(target)), calls_billed(target)) == (6, calls_billed(out))


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 1}, "seed: 0 in the files before it, 1 in this one"),
        ({"budget": 2}, "budget: not set in the files before it, 2 in this one"),
        ({"rules": "written"}, "rules: 'released' in the files before it, 'written'"),
        ({"agents": "forgetful:k=3"}, "its 'mine' has other settings"),
        ({"worlds": [drawn("@..G", id="w")]}, "another world with the id 'w':\n  rows:"),
    ],
)
def test_a_conflict_is_refused_with_the_difference(cli, tmp_path, change, difference):
    base = {"agents": "forgetful:k=2", "label": "mine", "worlds": [drawn("@.G", id="w")]}
    misstep.run(**base, out="a.db")
    misstep.run(**base | change, out="b.db")
    result = cli("merge", "a.db", "b.db", "--out", "all.db")
    assert (result.code, sorted(file.name for file in tmp_path.iterdir())) == (2, ["a.db", "b.db"])
    assert difference in result.err


def test_environments_are_not_mixed(cli, copy_of):
    assert "env: 'grid' in the files" in cli("merge", copy_of("model"), copy_of("scored"), "--out", "all.db").err


def test_other_recorded_episodes_of_a_stored_task_are_refused_or_kept_as_repeats(cli, copy_of):
    misstep.score([episode_of_scenes(2), episode_of_scenes(0, note="other")], out="more.db")
    refused = cli("merge", copy_of("scored"), "more.db", "--out", "all.db")
    assert (refused.code, "each file has an episode that the other lacks" in refused.err) == (2, True)
    _, more, again = misstep.merge([copy_of("scored"), "more.db", "more.db"], "all.db", as_repeats=True)
    assert (more.new, again.new, again.duplicates) == (2, 0, 2)
    found = sorted((row["steps"], row["note"]) for row in misstep.Run("all.db").rows())
    assert found == [(1, "kept"), (1, "other"), (3, "kept"), (3, "kept"), (5, "kept")]


def test_notes_and_the_first_order_of_worlds_are_kept():
    worlds = [replace(drawn("@.G"), id=name) for name in "abcd"]
    misstep.run(agents=["frontier", "random"], worlds=worlds[2:], out="plain.db")
    misstep.run(agents=["frontier", "random"], worlds=worlds, until_decided="success", out="ruled.db")
    with editing(misstep.Run("ruled.db").path) as connection:
        change = json.dumps({"accepted_changes": [{"code": "Mine", "reason": "a comment"}]})
        connection.execute("UPDATE conditions SET notes = json_patch(notes, ?) WHERE key = 1", (change,))
    misstep.merge(["plain.db", "ruled.db", "ruled.db"], "all.db")
    merged = misstep.Run("all.db")
    assert {row["until_decided"] for row in merged.rows()} == {"success"}
    assert [change["reason"] for change in merged.accepted_changes()] == ["a comment"]
    assert list(merged.worlds())[:2] == list(misstep.Run("plain.db").worlds())


def test_lost_calls_add_up_and_a_copy_of_them_does_not(tmp_path):
    for name, repeats in (("a.db", 1), ("b.db", 2)):
        misstep.run(agents="frontier", repeats=repeats, **WORLDS, out=name)
        lose_a_call(tmp_path / name, 2)
    misstep.merge(["a.db", "b.db", "a.db"], "all.db")
    assert calls_billed(tmp_path / "all.db") == 4
