"""An episode that is scored into a run file counts once, and each trial counts."""

import shutil
from pathlib import Path

import pytest

import misstep
from tests.support.run_files import episode_of_scenes, logged_episode, write_lines
from tests.support.worlds import drawn


def walk(task, won, **fields):
    return {"world_id": task, "moves": "RR" if won else "R", "agent": "mine", **fields}


def scenes(task, won, **fields):
    episode = episode_of_scenes(1, id=task, **fields)
    return episode if won else episode | {"scenes": episode["scenes"][:-1]}


def log(task, won, **fields):
    return logged_episode(task, 10 if won else 9, agent="mine", **fields)


class Kind:
    def __init__(self, make, cli):
        self.make, self._cli = make, cli
        self._flags = ["--worlds", "worlds.jsonl"] if make is walk else []

    def write(self, file, outcomes, **fields):
        write_lines(file, [self.make(task, won, **fields) for task, won in zip("ab", outcomes, strict=False)])

    def score(self, *arguments, out="run.db"):
        return self._cli("score", *arguments, *self._flags, "--json", "--out", out)


@pytest.fixture(params=[walk, scenes, log])
def kind(request, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    misstep.worlds(worlds=[drawn("@.G", id=name) for name in "ab"], out="worlds.jsonl")
    return Kind(request.param, cli)


def stored(path="run.db"):
    return sorted((row["agent"], row["world_id"], row["repeat"], row["success"]) for row in misstep.Run(path).rows())


def outcomes(path="run.db"):
    return [success for *_, success in stored(path)]


def test_the_same_file_again_changes_nothing(kind):
    kind.write("one.jsonl", [True, False])
    kind.score("one.jsonl")
    before = Path("run.db").read_bytes()
    for flags in ([], ["--replace"], ["--as-repeats"]):
        assert "0 new, 2 already" in kind.score(Path("one.jsonl").absolute(), "./one.jsonl", *flags).err
    assert Path("run.db").read_bytes() == before


def test_a_corrected_file_is_refused_until_it_is_said_what_it_is(kind):
    kind.write("one.jsonl", [False, False])
    kind.score("one.jsonl")
    before = Path("run.db").read_bytes()
    kind.write("one.jsonl", [True, True])
    refused = kind.score("one.jsonl")
    assert (refused.code, refused.out, Path("run.db").read_bytes()) == (2, "", before)
    assert all(flag in refused.err for flag in ("--replace", "--as-repeats", "--label"))
    assert "2 new (in place of 2)" in kind.score("one.jsonl", "--replace").err
    assert stored() == [("mine", "a", 0, True), ("mine", "b", 0, True)]
    kind.write("two.jsonl", [False, True])
    assert kind.score("two.jsonl", "--label", "other").code == 0
    assert stored()[2:] == [("other", "a", 0, False), ("other", "b", 0, True)]


def test_trials_in_files_of_their_own_all_count_however_alike(kind):
    for number, won in enumerate([True, True, True, False]):
        kind.write(f"trials/{number}.jsonl", [won])
    kind.score("trials/0.jsonl")
    assert kind.score("trials/1.jsonl").code == 2
    for number in (1, 2, 3, 1):
        assert kind.score(f"trials/{number}.jsonl", "--as-repeats").code == 0
    kind.score("trials", out="together.db")
    assert outcomes() == outcomes("together.db") == [True, True, True, False]
    kind.write("trials/1.jsonl", [False])
    kind.score("trials/1.jsonl", "--replace")
    assert outcomes() == [True, False, True, False]


def test_a_folder_that_has_grown_adds_its_new_trials(kind):
    for number in range(2):
        kind.write(f"trials/{number}.jsonl", [True])
        assert "1 new" in kind.score("trials").err
    assert outcomes() == [True, True]


def test_episodes_that_name_their_trial_are_repeats(kind):
    for trial, won in ((3, False), (0, True), (1, True), (2, True)):
        kind.write("latest.jsonl", [won], trial=trial)
        assert kind.score("latest.jsonl").code == 0
    shutil.copy("latest.jsonl", "copy.jsonl")
    assert "0 new, 2 already" in kind.score("copy.jsonl", "latest.jsonl").err
    assert outcomes() == [True, True, True, False]
    kind.write("other.jsonl", [False], trial=2)
    assert kind.score("other.jsonl").code == 2
    assert "both are trial 2 of 'mine' on 'a'" in kind.score("latest.jsonl", "other.jsonl", out="new.db").err
    assert not Path("new.db").exists()
    kind.score("other.jsonl", "--replace")
    assert outcomes() == [True, True, False, False]


def test_a_file_that_each_trial_overwrites_cannot_lose_its_alike_episodes(kind):
    kind.write("latest.jsonl", [True, True])
    kind.score("latest.jsonl")
    kind.write("latest.jsonl", [True, False])
    assert "Give each trial's file a name of its own" in kind.score("latest.jsonl", "--as-repeats").err
    assert outcomes() == [True, True]


def test_merging_keeps_alike_trials_apart_too(kind, cli):
    for name in ("x", "y"):
        kind.write(f"{name}.jsonl", [True])
        kind.score(f"{name}.jsonl", out=f"{name}.db")
    assert cli("merge", "x.db", "y.db", "--out", "run.db").code == 2
    assert cli("merge", "x.db", "y.db", "x.db", "--out", "run.db", "--as-repeats").code == 0
    assert outcomes() == [True, True]


@pytest.mark.parametrize(("first", "second"), [("Task 1", "task  1"), ("7", "7.0"), ("007", "7")])
@pytest.mark.parametrize("make", [scenes, log])
def test_an_id_that_is_spelt_in_two_ways_is_refused_with_both(make, first, second, cli, tmp_path):
    file = write_lines(tmp_path / "one.jsonl", [make(first, True), make(second, False)])
    result = cli("score", file, "--out", tmp_path / "run.db")
    assert (result.code, f"{second!r} is spelt {first!r}" in result.err) == (2, True)
    assert list(tmp_path.iterdir()) == [file]
    misstep.score(write_lines(file, [make(first, True)]), out=tmp_path / "run.db")
    with pytest.raises(misstep.InputError, match=r"is spelt .* in .*run.db"):
        misstep.score(write_lines(file, [make(second, True)]), label="other", out=tmp_path / "run.db")


def test_an_agent_that_is_spelt_in_two_ways_is_refused_with_both():
    with pytest.raises(misstep.InputError, match="walk 2: the agent 'Mine' is spelt 'mine' in walk 1"):
        misstep.score([episode_of_scenes(0), episode_of_scenes(1, agent="Mine")])
