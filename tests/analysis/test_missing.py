"""Episodes that are missing, or that only one agent has, never flatter an agent."""

import json

import pytest

import misstep
from misstep import compare
from tests.support.rows import episode, outcomes


def never_began(condition, world):
    """The row of a planned episode with no result has its names, and no measures."""
    names = ("agent", "condition", "world_id", "world_hash", "graph_id", "setting", "repeat", "budget")
    return {name: episode(condition, world)[name] for name in names} | {"terminated_reason": "interrupted"}


def test_episodes_that_never_began_enter_the_bounds():
    rows = outcomes("a", "1" * 11) + [never_began("a", world) for world in range(11, 20)]
    assert "success is 55.0% or 100.0% for a" in compare(rows).warnings[0]


def test_an_environment_that_fails_to_start_cannot_raise_an_agents_success(write_module, cli):
    write_module(
        "flaky",
        """
        from misstep import Scene

        class Corridor:
            rules = "Find the way out."
            goal = "out"

            def reset(self, seed):
                if seed >= 11:
                    raise RuntimeError("no such level")
                return Scene("start", {"on": None}, text="A corridor.")

            def step(self, action):
                return Scene("end", {"back": "start"}, achieved=["out"], text="The way out.")
        """,
    )
    cli("run", "--env", "flaky:Corridor", "--seeds", 20, "--agent", "frontier", "--out", "run.db")
    assert "success is 55.0% or 100.0% for frontier" in compare("run.db").warnings[0]


def test_missing_tasks_cannot_pass_a_gate():
    old = outcomes("old", "1" * 60)
    assert compare(old + outcomes("new", "1" * 60), baseline="old", margin=0.2).verdict == "no_worse"
    (check,) = compare(old + outcomes("new", "1" * 28), baseline="old", margin=0.2).checks
    assert check.verdict == "inconclusive"
    assert "only 28 of the baseline's 60 worlds" in check.sentence
    assert compare(old + outcomes("new", "0" * 28), baseline="old", margin=0.2).verdict == "worse"


def test_an_unfinished_baseline_cannot_pass_a_gate():
    rows = [*outcomes("old", "1" * 59), never_began("old", 59), *outcomes("new", "1" * 59 + "0")]
    assert compare(rows, baseline="old", margin=0.2).verdict == "inconclusive"


def test_worlds_that_a_stopping_rule_spared_are_missing_only_across_runs():
    old, new = (outcomes(name, "1" * size, until_decided="success") for name, size in (("old", 60), ("new", 30)))
    assert compare(old + new, baseline="old", margin=0.3).verdict == "no_worse"
    assert compare([old, new], baseline="old", margin=0.3).verdict == "inconclusive"


def test_runs_with_different_environment_code_are_not_compared():
    rows = outcomes("old", "1" * 9, env="my:Env", env_code="1") + outcomes("new", "0" * 9, env="my:Env", env_code="2")
    for gate in ({}, {"baseline": "old", "margin": 0.1}):
        with pytest.raises(misstep.InputError, match="environment's code differs"):
            compare(rows, **gate)


def test_steps_on_success_never_stand_side_by_side(tmp_path, cli):
    printed = cli(
        "run", "--agent", "frontier", "random", "--suite", "small", "--limit", 3, "--out", tmp_path / "run.db"
    )
    assert "steps on" not in printed.out
    quick = [episode("quick", world, cases="1" * (10 if world < 10 else 90)) for world in range(20)]
    slow = [episode("slow", world, cases="1" * 30, success=world < 10) for world in range(20)]
    (first, *_) = compare(quick + slow, metrics="steps_on_success").screen
    assert first.startswith("slow is higher than quick on steps on success: 30.0 against 10.0 on 10 worlds")


def test_a_file_with_an_unread_episode_cannot_pass_a_gate(tmp_path, cli):
    call = {"action": "look", "observation": "a room"}
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        records = (json.dumps({"id": f"t{task}", "success": True, "steps": [call]}) for task in range(60))
        (tmp_path / name / "runs.jsonl").write_text("\n".join(records))
        assert cli("score", tmp_path / name, "--out", tmp_path / f"{name}.db").code == 0
    gate = ("compare", tmp_path / "new.db", "--baseline", tmp_path / "old.db", "--margin", 0.2)
    assert cli(*gate).code == 0
    (tmp_path / "new" / "cut.json").write_text('{"id": "t60", "steps": [{"action": "lo')
    cli("score", tmp_path / "new", "--out", tmp_path / "new.db")
    result = cli(*gate)
    assert (result.code, "1 episode could not be read" in result.out) == (3, True)
