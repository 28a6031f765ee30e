"""Scoring episodes that were played elsewhere, and storing them as a run."""

import json
import random

import pandas
import pytest

import misstep
from misstep.core.row import COLUMNS
from tests.support.plain_scenes import random_episode

HALL = {"place": "hall", "exits": {"north": None, "south": None}}
EPISODE = {
    "id": "one",
    "goal": "out",
    "scenes": [
        HALL,
        {"action": "look", "neutral": True, **HALL},
        {"action": "look", **HALL},
        {"action": "north", "place": "porch", "ready": [{"name": "out", "place": "porch", "action": "leave"}]},
        {"action": "leave", "place": "porch", "achieved": ["out"]},
    ],
}


@pytest.fixture
def file(tmp_path):
    def write(*records, name="episodes.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return tmp_path / name

    return write


def test_a_row_by_hand():
    [row] = misstep.score([{**EPISODE, "note": "mine"}])
    assert (row["cases"], row["errors"], row["success"], row["unjudged_steps"]) == ("0112", "0100", True, 1)
    assert (row["exploration_error_rate"], row["union_error_rate"], row["coverage"]) == (0.5, 1 / 3, None)
    assert (row["world_id"], row["note"], row["moves"]) == ("one", "mine", ["look", "look", "north", "leave"])
    assert "scenes" not in row


def test_scenes_one_by_one_give_the_same_verdicts_and_a_bad_one_changes_nothing():
    scorer = misstep.SceneScorer("out", misstep.Scene(**HALL))
    with pytest.raises(misstep.InputError, match="scene 1: place is missing"):
        scorer.step({"action": "north"})
    verdicts = [scorer.step(scene) for scene in EPISODE["scenes"][1:]]
    assert [(one.case, one.kind) for one in verdicts] == [(0, None), (1, "exploration"), (1, None), (2, None)]
    [row] = misstep.score([EPISODE], chance=True)
    assert {**scorer.row(), "world_id": "one"} == {name: row[name] for name in scorer.row()}
    with pytest.raises(misstep.MisstepError, match="has ended"):
        scorer.step(EPISODE["scenes"][1])


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"action": "north"}, "place is missing"),
        ({"place": "hall"}, "action is missing"),
        ({"action": 3, "place": "hall"}, "action must be text"),
        ({"action": "a", "place": 7}, "place must be text"),
        ({"action": "a", "place": "b", "exits": ["north"]}, "exits must be a mapping"),
        ({"action": "a", "place": "b", "exit": {}}, "Did you mean 'exits'"),
        ({"action": "a", "place": "b", "Lost": True}, "Did you mean 'lost'"),
        ({"action": "a", "place": "b", "links": [["a", "b"]]}, "[from, action, to]"),
        ({"action": "a", "place": "b", "ready": ["task"]}, "a task with a name"),
        ({"action": "a", "place": "b", "ready": [{"name": "t", "at": "b"}]}, "field of a ready task"),
        ({"action": "a", "place": "b", "achieved": "out"}, "achieved must be a list"),
        ({"action": "a", "place": "b", "neutral": "false"}, "neutral must be true or false"),
        ("north", "a scene must be"),
    ],
)
def test_a_bad_scene_is_named_with_its_line_and_nothing_is_stored(cli, file, tmp_path, scene, cause):
    result = cli("score", file(EPISODE, {**EPISODE, "scenes": [HALL, scene]}), "--out", tmp_path / "run.db")
    assert (result.code, result.out) == (2, "")
    assert all(part in result.err for part in ("line 2", "scene 1", cause)), result.err
    assert not (tmp_path / "run.db").exists()


@pytest.mark.parametrize(
    ("record", "flags", "cause"),
    [
        ({"scenes": [HALL]}, [], '"goal"'),
        ({"goal": "out", "scenes": []}, [], "begins with the start"),
        ({"goal": "out", "scenes": EPISODE["scenes"][1:]}, [], "the first scene is the start"),
        (EPISODE, ["--suite", "small"], "with no worlds named"),
        (EPISODE, ["--budget", "3"], "a budget has no meaning"),
        ({"world_id": "a", "moves": "UU"}, [], "no worlds were named"),
    ],
)
def test_a_bad_episode(cli, file, record, flags, cause):
    result = cli("score", file(record), *flags)
    assert (result.code, cause in result.err) == (2, True), result.err


def test_warnings_when_the_metric_is_blind(cli, file):
    fresh = [{"action": "retry", "place": f"page?session={n}", "exits": {"retry": None}} for n in range(30)]
    stuck = {"goal": "out", "scenes": [{"place": "page", "exits": {"retry": None}}, *fresh]}
    assert "no place repeats" in cli("score", file(stuck)).err
    blind = {"goal": "out", "scenes": [{"place": "page"}, *[{"action": "retry", "place": "page"}] * 30]}
    assert "most steps were not judged (30 of 30)" in cli("score", file(blind)).err
    assert cli("score", file(EPISODE)).err == ""
    longer = [{**scene, "place": f"{scene['place']}.{lap}"} for lap in range(2) for scene in fresh]
    once = {"goal": "out", "scenes": [*stuck["scenes"], fresh[-1], *longer]}
    assert "hardly any place repeats" in cli("score", file(once)).err


def test_warnings_when_a_success_may_be_missed(cli, file):
    win = {"action": "north", "place": "yard", "achieved": ["out"]}
    assert "no goal, such as 'exit', was ever" in cli("score", file({"goal": "exit", "scenes": [HALL, win]})).err
    late = {"goal": "out", "scenes": [HALL, {"action": "jump", "place": "hall", "lost": True}, win]}
    assert "moves after a loss were left out of 1 walk" in cli("score", file(late)).err


def test_warnings_about_what_a_run_file_fills_in(cli, file, tmp_path):
    bare = {"goal": "out", "scenes": [HALL]}
    said = cli("score", file(bare, {**bare, "id": 1, "setting": "hard", "env": "web"}), "--out", tmp_path / "a.db").err
    assert "not stored: env, setting." in said
    assert "warning:" not in cli("score", file({**bare, "id": 0}), "--out", tmp_path / "b.db").err


def test_a_scorer_needs_a_goal_and_each_action():
    with pytest.raises(misstep.InputError, match='needs a "goal"'):
        misstep.SceneScorer(None, HALL)
    scorer = misstep.SceneScorer("out", misstep.Scene("hall", {"north": None}))
    with pytest.raises(misstep.InputError, match="scene 1: action is missing"):
        scorer.step(misstep.Scene("yard"))
    assert scorer.step(misstep.Scene("yard", action="north")).progress


def test_stored_scenes_give_the_same_rows_under_both_rules_and_are_stored_once(cli, file, tmp_path):
    records = [
        {**random_episode(random.Random(n)), "id": n, "world_id": f"w{n % 6}", "agent": "ab"[n // 12], "model": "m"}
        for n in range(24)
    ]
    out = tmp_path / "run.db"
    assert "24 new" in cli("score", file(*records), "--out", out).err
    assert "1 new, 24 already" in cli("score", file(*records, {**records[0], "id": 24}), "--out", out).err
    for rules in ("released", "written"):
        stored = {row["id"]: row for row in misstep.Run(out).rows(rules=rules)}
        for row in misstep.score(records, rules=rules, chance=True):
            assert {name: stored[row["id"]][name] for name in row} == row
    assert [stored[n]["repeat"] for n in (0, 6, 24, 12)] == [0, 1, 2, 0]
    assert set(COLUMNS) <= stored[0].keys()
    assert (stored[0]["budget"], stored[0]["env"]) == (None, "scenes")
    assert cli("compare", out).code == cli("report", out, "--out", tmp_path / "page.html").code == 0
    for name in ("rows.csv", "rows.parquet"):
        assert cli("export", out, "--out", tmp_path / name).code == 0
    assert cli("export", out, "--steps", "--out", tmp_path / "steps.parquet").code == 0
    assert list(pandas.read_parquet(tmp_path / "rows.parquet")["moves"][0]) == next(misstep.Run(out).rows())["moves"]
    steps = pandas.read_parquet(tmp_path / "steps.parquet")
    assert steps["wasted"].sum() == sum(row["wasted_steps"] for row in misstep.Run(out).rows())


def test_grid_walks_are_stored_as_the_run_that_made_them(tmp_path):
    worlds = misstep.worlds(suite="small")
    played = misstep.run(agents=["random", "frontier"], worlds=worlds, repeats=2, out=tmp_path / "played.db")
    misstep.score(list(played.rows()), worlds, budget=3, out=tmp_path / "scored.db")
    assert list(misstep.Run(tmp_path / "scored.db").rows()) == list(played.rows())


def test_scenes_do_not_join_a_run_on_the_grid(cli, file, tmp_path):
    misstep.run(agents="frontier", suite="small", out=tmp_path / "run.db")
    result = cli("score", file(EPISODE), "--out", tmp_path / "run.db")
    assert (result.code, "env: 'grid' in the file, 'scenes' now" in result.err) == (2, True)
