import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import misstep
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
