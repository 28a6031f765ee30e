"""The graph map against right answers that it shares no code with."""

import gzip
import json
import random
from itertools import pairwise

import pytest

import misstep
from tests.support.plain_scenes import plain_verdicts, random_episode, walk_as_scenes
from tests.support.slow_scorer import slow_waste

RULES = [("released", "errors"), ("written", "errors_written")]


def lines(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


@pytest.mark.parametrize(("rules", "field"), RULES)
@pytest.mark.slow
def test_every_step_in_the_houses(shared_data, cli, rules, field):
    result = cli("score", shared_data / "scenes" / "houses.jsonl.gz", "--rules", rules, "--json")
    rows = [json.loads(line) for line in result.out.splitlines()]
    expected = lines(shared_data / "scenes" / "houses-expected.jsonl.gz")
    assert (result.code, len(rows)) == (0, 60)
    for row, right in zip(rows, expected, strict=True):
        assert (row["cases"], row["errors"], row["success"]) == (right["cases"], right[field], right["success"])


@pytest.mark.slow
def test_every_step_of_the_authors_walks_told_as_scenes(shared_data):
    bench = shared_data / "explo2"
    worlds = {world.id: world for world in misstep.worlds(worlds=bench / "v2-maps.jsonl.gz")}
    pairs = list(zip(lines(bench / "v2-walks.jsonl.gz"), lines(bench / "v2-expected.jsonl.gz"), strict=True))
    assert len(pairs) == 3000
    for walk, right in pairs:
        episode = walk_as_scenes(worlds[walk["map_id"]], walk["moves"])
        for rules, field in RULES:
            [row] = misstep.score([episode], rules=rules)
            assert (row["cases"], row["errors"], row["success"]) == (right["cases"], right[field], right["success"])


@pytest.mark.parametrize("rules", ["released", "written"])
@pytest.mark.parametrize("chance", [False, True])
def test_it_agrees_with_a_plain_scorer_on_random_directed_graphs(rules, chance):
    episodes = [random_episode(random.Random(seed)) for seed in range(800)]
    rows = misstep.score(episodes, rules=rules, chance=chance)
    for seed, (episode, row) in enumerate(zip(episodes, rows, strict=True)):
        assert (row["cases"], row["errors"], row["success"]) == plain_verdicts(episode, rules), seed
    assert {pair for row in rows for pair in zip(row["cases"], row["errors"], strict=True)} == {
        ("0", "0"),
        *((case, error) for case in "1234" for error in "01"),
    }


def test_the_sound_moves_are_those_that_a_plain_scorer_finds_no_error_in():
    tried = 0
    for seed in range(600):
        episode = random_episode(random.Random(seed))
        scorer = misstep.SceneScorer(episode["goal"], episode["scenes"][0])
        failed = set()
        for before, scene in pairwise(episode["scenes"]):
            if not scorer.ending and scorer.step(scene).error and scene["place"] == before["place"]:
                failed.add((scene["place"], scene["action"]))
        known = scorer.knowledge
        for action, far in () if scorer.ending else known.exits.get(known.position, {}).items():
            arrived = [task.name for task in known.ready if task.action is None and task.place in (None, far)]
            if far is not None and far != known.position and (known.position, action) not in failed:
                scenes = [*episode["scenes"], {"action": action, "place": far, "achieved": arrived}]
                _, errors, _ = plain_verdicts({**episode, "scenes": scenes}, "released")
                assert (action in scorer.sound_moves()) == (errors[-1] == "0"), seed
                tried += 1
    assert tried > 150


def wanderings():
    for number, world in enumerate(misstep.worlds(suite="wide", seeds=3)):
        rng, episode = random.Random(number), misstep.ScoredEpisode(world, 150)
        lapses = rng.choice([0.1, 0.4, 0.9])
        while not episode.ending:
            episode.step(rng.choice("UDLRX") if rng.random() < lapses else episode.knowledge.frontier_moves()[0])
        yield world, episode.row()


def test_wasted_steps_and_style_agree_with_a_plain_scorer():
    for world, row in wanderings():
        stretches = slow_waste(world, row["moves"])
        mixed = [end for case, end, _ in stretches if case == 4 and end]
        exploring = sum(steps for case, end, steps in stretches if end == "cell" or (case, end) == (1, None))
        exploiting = sum(steps for case, end, steps in stretches if end == "task" or (case in (2, 3) and not end))
        assert row["wasted_steps"] == sum(steps for _, _, steps in stretches)
        assert (row["wasted_exploring_steps"], row["wasted_exploiting_steps"]) == (exploring, exploiting)
        assert (row["mixed_stretches"], row["mixed_stretches_explored"]) == (len(mixed), mixed.count("cell"))


def test_a_grid_told_as_scenes_has_the_same_chances_lapses_and_waste():
    for world, row in wanderings():
        [told] = misstep.score([walk_as_scenes(world, row["moves"])], chance=True)
        same = row.keys() - {
            "world_id",
            "moves",
            "coverage",
            "new_places",
            "failure_cause",
            "unreadable_replies",
            "refused_commands",
            "terminated_reason",
        }
        assert {name: told[name] for name in same} == {name: row[name] for name in same}


def test_frontier_wastes_no_step(tmp_path):
    rows = list(misstep.run(agents="frontier", suite="wide", seeds=2, out=tmp_path / "run.db").rows())
    assert len(rows) == 50
    assert {(row["wasted_steps"], row["wasted_share"]) for row in rows} == {(0, 0)}
