"""The type of each error, the step that loses a game, and the reasons that verdicts give."""

import random

import pytest

import misstep
from examples.shop import Shop
from misstep.core.scene import checked_scene, diverged_scenes
from misstep.core.vocabulary import ERROR_TYPES
from tests.support.plain_scenes import random_episode

HALL = {"place": "hall", "exits": {"north": "yard", "east": None, "wait": "hall"}}
YARD = {"action": "north", "place": "yard", "exits": {"south": "hall"}}


def verdicts(*scenes):
    scorer = misstep.SceneScorer("out", HALL)
    return [scorer.step(scene) for scene in scenes], scorer.row()


def test_each_error_is_refused_stayed_or_went_the_wrong_way():
    refused = [{"action": action, "place": "hall"} for action in ("dance", "sing", "sing", None)]
    back_and_forth = [YARD, {"action": "south", "place": "hall"}, YARD]
    steps, row = verdicts(*refused, {"action": "wait", "place": "hall"}, *back_and_forth)
    assert [step.error_type for step in steps] == [*["refused"] * 4, "stayed", None, None, "wrong_way"]
    assert [row[f"exploration_{name}_errors"] for name in ERROR_TYPES] == [4, 1, 1]
    assert list(row["refused_commands"].items()) == [("sing", 2), ("dance", 1)]
    assert [step.why.partition(". ")[0] for step in steps[2:6]] == [
        '"sing" was refused',
        "The reply named no action",
        '"wait" left the agent at hall',
        '"north" led to yard',
    ]
    assert steps[-1].why == (
        '"north" led to yard. That is an error, because the agent came no closer to any unexplored place.'
    )


def test_the_rows_count_the_types_of_the_verdicts_and_no_error_is_among_its_sound_moves():
    seen = set()
    for seed in range(300):
        episode = random_episode(random.Random(seed))
        scorer = misstep.SceneScorer(episode["goal"], episode["scenes"][0])
        steps = [(scene["action"], scorer.step(scene)) for scene in episode["scenes"][1:] if not scorer.ending]
        errors, row = [(move, step) for move, step in steps if step.error], scorer.row()
        for scope, cases in {"exploration": (1, 4), "exploitation": (2, 3, 4), "union": (1, 2, 3, 4)}.items():
            types = [step.error_type for _, step in errors if step.case in cases]
            assert [row[f"{scope}_{name}_errors"] for name in ERROR_TYPES] == list(map(types.count, ERROR_TYPES))
        assert not [move for move, step in errors if move in step.sound_moves]
        assert row["forced_errors"] == sum("No sound move was on offer." in step.why for _, step in steps)
        seen |= {(step.error_type, step.forced) for _, step in errors}
    assert len(seen) == 6


def test_a_move_that_failed_is_not_recommended_until_a_task_may_have_cleared_its_way():
    locked, wait = {"action": "north", "place": "hall"}, {"action": "wait", "place": "hall"}
    steps, _ = verdicts(locked, wait, {"action": "take key", "place": "hall", "achieved": ["key"]}, wait)
    assert [step.sound_moves for step in steps] == [["east"], ["east"], ["east"], ["north", "east"]]


def test_a_step_that_loses_the_game_went_through():
    [step], row = verdicts({"action": "refund order 7", "place": "hall", "lost": True})
    assert (step.lost, step.valid, step.error_type) == (True, True, "wrong_way")
    assert step.why.startswith('"refund order 7" lost the game. ')
    assert (row["failure_cause"], row["losing_move"]) == ("lost", "refund order 7")
    assert (row["invalid_actions"], row["refused_commands"], row["union_errors"]) == (0, {}, 1)


def test_losing_alone_makes_no_error():
    [step], row = verdicts({"action": "east", "place": "pit", "lost": True, "explanation": "led over a cliff"})
    assert (step.lost, step.error, row["union_errors"]) == (True, False, 0)
    assert step.why.startswith('"east" led over a cliff, which lost the game. ')


@pytest.mark.parametrize(
    ("won", "lost", "cause"), [(True, False, None), (False, True, "lost"), (False, False, "unclear")]
)
def test_nothing_is_judged_after_a_replay_parts_from_its_log(won, lost, cause):
    later = diverged_scenes(checked_scene(YARD, "north", 1, "out"), [("a", "A."), ("b", "B.")], won=won, lost=lost)
    steps, row = verdicts(YARD, *later)
    assert (row["success"], row["failure_cause"], row["diverged_at"]) == (won, cause, 2)
    assert (row["steps"], row["cases"], row["errors"], row["wasted_steps"]) == (3, "100", "000", 0)
    assert [(step.step, "no longer matches the log" in step.why) for step in steps] == [
        (1, False),
        (2, True),
        (3, True),
    ]


def test_a_wall_on_the_grid_is_a_refused_command():
    episode = misstep.ScoredEpisode(misstep.worlds(suite="paper")[0])
    while not (walls := {"up", "down", "left", "right"} - set(episode.observation.legal_moves)):
        episode.step("up")
    episode.step(wall := min(walls))
    assert episode.verdict.why.startswith(f'"{wall}" ran into a wall. ')
    assert (episode.row()["refused_commands"], episode.row()["union_refused_errors"]) == ({wall: 1}, 1)


def test_the_same_moves_waste_as_much_whoever_made_them():
    [world] = misstep.worlds(env=Shop, seeds=1)
    moves = ["go to checkout", "go to home", "go to checkout", "go to home", "dance", "go to aisle 1"]
    rows = []
    for movers in ("AAAAAA", "AAAAHH"):
        episode = misstep.ScoredEpisode(world)
        episode.play(moves, movers)
        rows.append(episode.row())
    assert [(row["episode_wasted_steps"], row["episode_wasted_share"]) for row in rows] == [(3, 0.5)] * 2
    assert [row["refused_commands"] for row in rows] == [{"dance": 1}, {}]
