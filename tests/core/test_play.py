from dataclasses import replace

import pytest

from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.grid import Grid
from misstep.envs.grid.knowledge import TaskInfo
from misstep.envs.grid.world import Task, World
from misstep.errors import InputError, MisstepError
from tests.support.worlds import drawn


def test_up_raises_y_and_walls_use_a_step():
    episode = ScoredEpisode(drawn(".G @#"))
    assert episode.observations[0].legal_moves == ("up",)
    blocked = episode.step("right")
    assert (blocked.step, blocked.position, blocked.moved) == (1, (0, 0), False)
    assert episode.step("up").position == (0, 1)


@pytest.mark.parametrize("move", ["up", "down", "left", "right"])
def test_the_edge_of_the_grid_is_a_wall(move):
    for picture in ("@.. ... ..G", "G.. ... ..@", "..@ ... G..", "..G ... @.."):
        episode = ScoredEpisode(drawn(picture))
        assert episode.step(move).moved == (move in episode.observations[0].legal_moves)
        assert len(episode.observations[0].legal_moves) == 2


def test_a_task_found_too_early_needs_a_second_visit():
    episode = ScoredEpisode(drawn("@GA", G="A"))
    early, needed, again = (episode.step(move) for move in ("right", "right", "left"))
    assert (early.discovered, early.achieved) == (TaskInfo("G", (("A",),), ()), None)
    assert needed.discovered == needed.achieved == TaskInfo("A", ((),), ("G",))
    assert (again.discovered, again.achieved.name, episode.ending) == (None, "G", "goal_activated")
    with pytest.raises(MisstepError, match="has ended"):
        episode.step("left")


def test_the_start_cell_counts_as_entered():
    world = drawn("@.G")
    assert ScoredEpisode(replace(world, start=(2, 0))).ending == "goal_activated"


@pytest.mark.parametrize(
    ("budget", "ending"), [(2, "goal_activated"), (1, "budget_exhausted"), (0, "budget_exhausted")]
)
def test_the_goal_on_the_last_step_is_a_success(budget, ending):
    episode = ScoredEpisode(drawn("@.G"), budget)
    episode.play("RR")
    assert (episode.ending, episode.row()["steps"]) == (ending, budget)


def test_the_budget_is_floored_without_float_error():
    world = drawn("@" + "." * 98 + "G")
    assert (world.budget(), world.budget(0.29), world.budget(0.295)) == (300, 29, 29)
    for bad in (0, -1, float("nan"), float("inf"), 1e9):
        with pytest.raises(InputError):
            world.budget(bad)


def test_the_order_of_names_gives_nothing_away():
    seen = [ScoredEpisode(drawn("@GABC", G=needs)).step("right").discovered for needs in ("CA|B", "B|AC")]
    assert seen[0] == seen[1]


def test_knowledge_follows_from_the_observations():
    episode = ScoredEpisode(drawn("#..G @BA#", B="A", G="B"))
    episode.play("RR")
    knowledge = episode.knowledge
    assert knowledge.observed == {(0, 0), (1, 0), (2, 0)}
    assert knowledge.unobserved == {(1, 1), (2, 1)}
    assert knowledge.walls == {(-1, 0), (0, 1), (0, -1), (1, -1), (2, -1), (3, 0)}
    assert (list(knowledge.tasks), dict(knowledge.achieved), list(knowledge.pending)) == (["B", "A"], {"A": 2}, ["B"])
    assert (knowledge.distance([(1, 1)]), knowledge.moves_toward([(1, 1)])) == (2, ["up", "left"])
    assert (knowledge.distance([(3, 1)]), knowledge.moves_toward([(3, 1)])) == (None, [])


@pytest.mark.parametrize(
    ("picture", "needs", "message"),
    [
        ("@AG", {"A": "G", "G": "A"}, "form a cycle"),
        ("@AG", {"G": "Z"}, "unknown prerequisite 'Z'"),
        ("@G#.", {}, r"cut off from the start: 1 in all, the first at \(3, 0\)"),
        ("@A", {}, "unknown goal 'G'"),
    ],
)
def test_a_broken_world_cannot_be_made(picture, needs, message):
    with pytest.raises(InputError, match=f"world 'drawn': .*{message}"):
        drawn(picture, **needs)


@pytest.mark.parametrize(
    ("start", "cell", "message"),
    [((2, 0), (0, 0), "the start .* in a wall"), ((0, 0), (2, 0), "'G' .* in a wall"), ((0, 0), (-1, 0), "outside")],
)
def test_the_start_and_the_tasks_stand_on_open_cells(start, cell, message):
    with pytest.raises(InputError, match=message):
        World("w", Grid(("..#",)), start, (Task("G", cell),), "G")
