import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import misstep
from tests.support.run_files import write_lines
from tests.support.worlds import drawn

WORLD = drawn("@GA.", id="w", G="A")


@pytest.fixture
def score(cli, tmp_path):
    misstep.worlds(worlds=[WORLD], out=tmp_path / "worlds.jsonl")

    def run(walks, *flags):
        (tmp_path / "walks.jsonl").write_text("".join(json.dumps(walk) + "\n" for walk in walks))
        return cli("score", tmp_path / "walks.jsonl", "--worlds", tmp_path / "worlds.jsonl", *flags)

    return run


@pytest.mark.parametrize(
    "moves",
    ["RXRL", "rxrl", " R X R L ", "right, X, Right, LEFT", ["right", "X", " RIGHT", "l"], ["R", None, "R", "L"]],
)
def test_moves_in_any_spelling(moves):
    (row,) = misstep.score([{"map_id": "w", "moves": moves}], [WORLD])
    assert (row["moves"], row["cases"], row["errors"], row["success"]) == ("RXRL", "1112", "0100", True)


def test_rows_come_in_order_with_their_own_fields_and_never_their_own_scores(score):
    result = score([{"world_id": "w", "moves": "R", "note": 1, "steps": 9}, {"world_id": "w", "moves": ""}], "--json")
    first, second = map(json.loads, result.out.splitlines())
    assert (first["note"], first["steps"], first["terminated_reason"]) == (1, 1, "moves_ended")
    assert (second["steps"], second["union_error_rate"], second["coverage"]) == (0, None, 0.25)


def test_no_budget_applies_unless_given(score):
    walk = {"world_id": "w", "moves": "X" * 20 + "RRL"}
    assert json.loads(score([walk], "--json").out)["success"]
    cut = json.loads(score([walk], "--json", "--budget", "1.5").out)
    assert (cut["steps"], cut["terminated_reason"]) == (6, "budget_exhausted")


def test_moves_after_the_goal_get_a_warning(score):
    result = score([{"world_id": "w", "moves": "RRLRR"}], "--json")
    assert json.loads(result.out)["steps"] == 3
    assert "moves after the goal" in result.err
    assert "walks.jsonl, line 1" in result.err


def test_tables_name_their_rules(score):
    walks = [{"world_id": "w", "moves": "RRR", "policy": "[red]\x1b"}]
    assert "Rules: written" in score(walks, "--rules", "written", "--chance").out
    assert "[red]\\x1b" in score(walks, "--by", "policy").out


@pytest.mark.parametrize(
    ("walk", "message"),
    [
        ({"world_id": "ww", "moves": "R"}, "line 2: unknown world id 'ww'. Did you mean 'w'?"),
        ({"moves": "R"}, "line 2: the walk names no world"),
        ({"world_id": "w"}, "line 2: the walk needs moves"),
        ({"world_id": "w", "moves": ["up", "north"]}, "line 2: move 2 is 'north'"),
        ("RRL", "line 2: a walk is an object"),
    ],
)
def test_a_bad_walk_stops_all_before_any_output(score, walk, message):
    result = score([{"world_id": "w", "moves": "R"}, walk], "--json")
    assert (result.code, result.out) == (2, "")
    assert message in result.err


anything = st.recursive(st.none() | st.integers() | st.text("UDLRXudwé ,ß", max_size=6), st.lists, max_leaves=6)


@given(st.fixed_dictionaries({"world_id": st.just("w") | anything, "moves": anything}))
def test_any_walk_gives_a_row_or_a_clear_error(walk):
    try:
        (row,) = misstep.score([walk], [WORLD])
    except misstep.InputError as error:
        assert str(error).startswith("walk 1: ")
    else:
        assert len(row["moves"]) == len(row["cases"]) == len(row["errors"]) == row["steps"]


@pytest.mark.parametrize(("moves", "claim", "found"), [("R", True, "does not reach"), ("RRL", False, "reaches")])
def test_a_walk_that_contradicts_its_recorded_outcome_stops_all(score, tmp_path, moves, claim, found):
    walks = [{"world_id": "w", "moves": "RRL", "success": True}, {"world_id": "w", "moves": moves, "success": claim}]
    result = score(walks, "--json", "--out", tmp_path / "run.db")
    assert (result.code, result.out, (tmp_path / "run.db").exists()) == (2, "", False)
    assert all(part in result.err for part in ("line 2: it is recorded as a", f"{found} the goal", "1 of the 2"))


def test_a_replay_with_a_forgotten_setting_is_refused(tmp_path):
    env, size = "minigrid:MiniGrid-Empty-8x8-v0", {"size": 5}
    [row] = misstep.run(env=env, generate=size, agents="frontier", seeds=1, out=tmp_path / "played.db").rows()
    walks = [{"seed": 0, "actions": row["moves"], "success": True}]
    assert misstep.score(walks, env=env, generate=size)[0]["success"]
    with pytest.raises(misstep.InputError, match=r"recorded as a success, but it does not reach.*--set"):
        misstep.score(walks, env=env, out=tmp_path / "run.db")


def test_a_budget_may_cut_a_recorded_success_short(score):
    result = score([{"world_id": "w", "moves": "X" * 20 + "RRL", "success": True}], "--json", "--budget", "1.5")
    assert json.loads(result.out)["terminated_reason"] == "budget_exhausted"


def test_a_label_and_outcomes_apply_to_walks(score, tmp_path):
    walks = [
        {"world_id": "w", "moves": moves, "trial": trial, "agent": "a"} for trial, moves in enumerate(["RRL", "R"])
    ]
    flags = ["--label", "b", "--outcomes", outcomes := tmp_path / "outcomes.csv", "--json"]
    outcomes.write_text("id,success\nw/0,1\nw/1,0\n")
    rows = map(json.loads, score(walks, *flags).out.splitlines())
    assert [(row["agent"], row["success"]) for row in rows] == [("b", True), ("b", False)]
    outcomes.write_text("id,success\nw/0,1\nw/1,1\n")
    assert "line 2: it is recorded as a success" in score(walks, *flags).err


def alfworld(task, steps=3, **fields):
    start = "You are in the middle of a room. Looking quickly around you, you see a desk 1, and a shelf 1."
    pairs = [
        ("go to desk 1", "You arrive at desk 1. On the desk 1, you see a mug 1."),
        ("take mug 1 from desk 1", "You pick up the mug 1 from the desk 1."),
        ("go to shelf 1", "You arrive at shelf 1. On the shelf 1, you see nothing."),
        ("move mug 1 to shelf 1", "You move the mug 1 to the shelf 1."),
    ]
    played = [{"action": action, "observation": seen} for action, seen in pairs[:steps]]
    return {"id": task, "start": f"{start}\nYour task is to: put a mug in shelf.", "steps": played, **fields}


def test_a_log_that_its_environment_cannot_judge_costs_only_itself(cli, tmp_path):
    logs = [alfworld("won", 4, success=True, progression=1.0), alfworld("lost"), alfworld("cut", success=True)]
    logs += [alfworld("odd") | {"start": "Welcome."}]
    result = cli("score", write_lines(tmp_path / "mine.jsonl", logs), "--env", "alfworld", "--out", tmp_path / "run.db")
    run = misstep.Run(tmp_path / "run.db")
    assert (result.code, [one.place.split()[-1] for one in run.unread()]) == (3, ["cut", "odd"])
    assert [(row["agent"], row["world_id"], row["terminated_reason"], row["progression"]) for row in run.rows()] == [
        ("mine", "won", "goal_activated", 1.0),
        ("mine", "lost", "moves_ended", None),
        ("mine", "cut", "interrupted", None),
    ]


def test_logs_that_often_contradict_their_outcomes_are_refused(tmp_path):
    logs = write_lines(tmp_path / "mine.jsonl", [alfworld(steps, steps, success=True) for steps in (1, 3, 4)])
    with pytest.raises(misstep.InputError, match="differs in 2 of the 3 episodes"):
        misstep.score(logs, env="alfworld")
