"""A name or a field that is spelt in two ways gives the clean result, or a refusal that names both spellings."""

import copy
import json

import pytest

import misstep
from examples.shop import Shop

SCENES = [
    {"place": "hall", "exits": {"north": None, "east": None, "open chest": None}},
    {"action": "north", "place": "yard", "exits": {"south": "hall"}, "ready": [{"name": "out", "place": "hall"}]},
    {"action": "wait", "place": "yard"},
    {"action": "south", "place": "hall", "achieved": ["out"]},
]


def changed(step, **fields):
    scenes = copy.deepcopy(SCENES)
    scenes[step] = {name: value for name, value in (scenes[step] | fields).items() if value is not None}
    return scenes


SLIPS = [
    (changed(3, achieved=["Out"]), "'out'", "'Out'"),
    (changed(1, ready=[{"name": "out", "place": "hall "}]), "'hall'", "'hall '"),
    (changed(1, ready=[{"name": "out\N{NO-BREAK SPACE}", "place": "hall"}]), "'out'", r"'out\xa0'"),
    (changed(1, exits={"south": "HALL"}), "'hall'", "'HALL'"),
    (changed(2, place="yard\N{ZERO WIDTH SPACE}"), "'yard'", r"'yard\u200b'"),
    (changed(2, links=[["hall", "North", "yard"]]), "'north'", "'North'"),
    (changed(1, action="open  chest", place="hall", exits=None), "'open chest'", "'open  chest'"),
    (changed(3, achieved=None, achived=["out"]), "'achieved'", "'achived'"),
    (changed(3, achieved=None, acheived=["out"]), "'achieved'", "'acheived'"),
    (changed(2, nuetral=True), "'neutral'", "'nuetral'"),
    (changed(2, lsot=True), "'lost'", "'lsot'"),
]


@pytest.mark.parametrize(("scenes", "right", "slip"), SLIPS)
def test_a_file_with_a_slip_is_refused(cli, tmp_path, scenes, right, slip):
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": "a", "goal": "out", "scenes": scenes}))
    result = cli("score", tmp_path / "in.jsonl", "--out", tmp_path / "run.db")
    assert (result.code, right in result.err, slip in result.err) == (2, True, True), result.err
    assert not (tmp_path / "run.db").exists()


@pytest.mark.parametrize(("scenes", "right", "slip"), SLIPS)
def test_a_scorer_refuses_the_slip_and_then_takes_the_mended_scene(scenes, right, slip):
    scorer, messages = misstep.SceneScorer("out", scenes[0]), []
    for given, clean in zip(scenes[1:], SCENES[1:], strict=True):
        try:
            scorer.step(given)
        except misstep.InputError as error:
            messages.append(str(error))
            scorer.step(clean)
    assert [(right in message, slip in message) for message in messages] == [(True, True)]
    assert (scorer.row()["success"], scorer.row()["errors"]) == (True, "010")


def test_an_action_that_went_through_counts_as_the_one_on_offer():
    back = [{"action": "south", "place": "hall"}, {"action": "north", "place": "yard"}]
    plays = [[SCENES[0], {**SCENES[1], "action": action, "ready": []}, *back] for action in ("north", "North ")]
    clean, respelt = misstep.score([{"id": "a", "goal": "out", "scenes": scenes} for scenes in plays], chance=True)
    assert (respelt, clean["errors"]) == (clean, "001")


def test_what_only_looks_like_a_slip_is_scored():
    scenes = changed(2, action="South", cost=3, next="x", lines=2, slot=1, already=True)
    scenes[0]["exits"] |= {"e": None, "E": None}
    [row] = misstep.score([{"goal": "out", "scenes": scenes}])
    assert (row["success"], row["refused_commands"]) == (True, {"South": 1})


class Shouting(Shop):
    def step(self, action):
        scene = super().step(action)
        return scene._replace(achieved=[name.title() for name in scene.achieved])


def test_a_live_environment_with_a_slip_gives_no_result(tmp_path, caplog):
    run = misstep.run(env=Shouting, seeds=1, agents="frontier", out=tmp_path / "run.db")
    assert [row["terminated_reason"] for row in run.rows()] == ["interrupted"]
    assert "'umbrella in cart' is also spelt 'Umbrella In Cart'" in caplog.text
    assert "also spelt" in misstep.check_env(Shouting)[0]


def test_episodes_without_an_id_are_not_paired_by_their_number():
    one, other = (misstep.score([{"goal": "out", "scenes": SCENES[:steps]}])[0] for steps in (2, 3))
    assert one["world_hash"] != other["world_hash"]
