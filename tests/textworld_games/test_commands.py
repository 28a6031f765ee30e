"""`run` and `score`, on challenges and on a user's own games."""

import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import misstep
from misstep.envs.textworld import game as generation
from misstep.envs.textworld.tasks import quest_of
from tests.support.model_servers import ChatServer

pytestmark = pytest.mark.textworld
COINS = ["--env", "textworld:coin_collector", "--set", "level=105"]
ROUTE = [*"nnes", "take latchkey", "s", "unlock gate with latchkey", "open gate", "e", "e", "take keycard"]


def along_the_route(messages):
    return json.dumps({"action": ROUTE[len(messages) // 2 - 1]})


@pytest.mark.parametrize("name", ["coins", "treasure", "cooking"])
def test_frontier_wins_and_random_errs(challenge, tmp_path, name):
    misstep.run(worlds=[challenge(name)[0]], agents=["frontier", "random"], repeats=3, out=tmp_path / "run.db")
    rows = list(misstep.Run(tmp_path / "run.db").rows())
    assert {(row["success"], row["union_errors"]) for row in rows if row["agent"] == "frontier"} == {(True, 0)}
    assert sum(row["union_errors"] for row in rows) > 0.25 * sum(
        row["steps"] for row in rows if row["agent"] == "random"
    )


@pytest.mark.parametrize(("name", "most"), [("coins", 0.01), ("treasure", 0.05)])
def test_an_independent_player_errs_little_from_the_seed_and_from_the_game(challenge, name, most):
    from tests.support.textworld_player import depth_first_walk

    world, path = challenge(name)
    walk = depth_first_walk(path)
    [seeded] = misstep.score([{**walk, "seed": world.seed}], env=world.env, generate=world.setting)
    [compiled] = misstep.score([{**walk, "game": str(path)}], env="textworld")
    assert seeded["success"] and seeded["recorded_success"]
    assert seeded["union_error_rate"] <= most
    assert (compiled["cases"], compiled["errors"]) == (seeded["cases"], seeded["errors"])


def test_a_model_plays_several_games_at_once(challenge, tmp_path):
    out = tmp_path / "run.db"
    with ChatServer(along_the_route) as server:
        model = misstep.Model("scripted", base_url=server.url)
        misstep.run(worlds=[challenge("treasure")[0]], models=model, repeats=6, concurrency=6, out=out)
    assert [(row["success"], row["moves"]) for row in misstep.Run(out).rows()] == [(True, ROUTE)] * 6


def test_a_stored_run_is_read_without_textworld(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        cli("run", *COINS, "--seeds", 1, "--agent", "random", "frontier", "--workers", 2, "--out", "run.db").code == 0
    )
    script = """
import sys
sys.modules.update(textworld=None, jericho=None)
from misstep.cli import run_command
for line in ["export run.db --steps --out steps.jsonl", "report run.db --out run.html"]:
    assert run_command(line.split()) == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    steps = [json.loads(line) for line in (tmp_path / "steps.jsonl").read_text().splitlines()]
    assert sum(step["error"] for step in steps) == sum(row["union_errors"] for row in misstep.Run("run.db").rows()) > 0


def test_an_export_scores_the_same_again(cli, challenge, tmp_path):
    world, _ = challenge("cooking")
    misstep.run(worlds=[world], agents="random", out=tmp_path / "run.db")
    assert cli("export", tmp_path / "run.db", "--out", tmp_path / "walks.jsonl").code == 0
    [stored], [again] = misstep.Run(tmp_path / "run.db").rows(), misstep.score(tmp_path / "walks.jsonl", env=world.env)
    assert (again["errors"], again["world_hash"]) == (stored["errors"], stored["world_hash"])


@pytest.mark.parametrize(
    ("walk", "settings", "message"),
    [
        ({"level": 105, "actions": ["Well, hello", "n. n"]}, {}, "step 2, 'n. n', chains commands"),
        ({"level": 105, "actions": ["n", "undo"]}, {}, "step 2, 'undo'"),
        ({"actions": ["n"]}, {}, "as in --set level=110"),
        ({"level": 105, "actions": ["n"]}, {"level": 3}, "its level is 105"),
    ],
)
def test_a_walk_that_may_be_replayed_wrongly_is_refused(walk, settings, message):
    with pytest.raises(misstep.InputError, match=message):
        misstep.score([{"seed": 0, **walk}], env="textworld:coin_collector", generate=settings)


def test_copies_of_a_game_are_one_cluster(challenge, tmp_path):
    for name, copy in [("coins", "a"), ("coins", "tw-b"), ("treasure", "c")]:
        for suffix in (".z8", ".json"):
            shutil.copy(challenge(name)[1].with_suffix(suffix), tmp_path / f"{copy}{suffix}")
    walks = [{"game": game, "actions": ["look", "n", "s", "w", "e"]} for game in ("a.z8", "tw-b", "c.z8")]
    a, b, c = misstep.score(walks, env=f"textworld:{tmp_path}")
    assert a["graph_id"] == b["graph_id"] != c["graph_id"]
    assert (a["cases"], a["errors"]) == (b["cases"], b["errors"])
    assert [world.id for world in misstep.worlds(env=f"textworld:{tmp_path}")] == ["a", "c", "tw-b"]


def test_a_quest_that_is_not_understood_is_judged_in_part(challenge, judge, tmp_path, caplog):
    _, path = challenge("treasure")
    game = json.loads(path.with_suffix(".json").read_text())
    game["metadata"]["walkthrough"].append("eat keycard")
    (tmp_path / "game.json").write_text(json.dumps(game))
    [world] = misstep.worlds(env=f"textworld:{shutil.copy(path, tmp_path)}")
    assert "Not judged: any other command the first time" in caplog.text
    verdicts, episode = judge(world, ["n", "s", "n", "s", "xyzzy"])
    assert verdicts[:2] == ["1", "0"]
    assert verdicts[-1] == "1!"
    assert "0" not in verdicts[3:]
    assert episode.row()["failure_cause"] == "unclear"


@pytest.mark.parametrize("seed", [0, 3, 5])
def test_the_objective_of_a_custom_game_gives_its_ends_and_not_its_route(seed):
    import textworld

    options = textworld.GameOptions()
    options.seeds, options.nb_rooms, options.nb_objects, options.quest_length = seed, 5, 10, 4
    options.nb_parallel_quests = 2 if seed else 1
    game = json.loads(json.dumps(textworld.generator.make_game(options).serialize()))
    objective = quest_of(game).objective
    assert "north" in game["objective"]
    assert not re.search("north|south|east|west", objective)
    assert all(quest["commands"][-1] in objective for quest in game["quests"])
    assert quest_of(game | {"objective": "Tidy up."}).objective == "Tidy up."

    [*_, event] = game["quests"][-1]["win_events"]
    event["commands"] = ["go north"]
    assert re.search(r"reach the [a-z ]+\.$", quest_of(game).objective)


def test_seeds_for_a_compiled_game_are_not_dropped_in_silence(challenge, caplog):
    env = f"textworld:{challenge('coins')[1]}"
    assert len(misstep.worlds(env=env)) == 1
    assert not caplog.messages
    assert len(misstep.worlds(env=env, seeds=5)) == 1
    assert "give --repeats" in caplog.text


def test_a_models_run_resumes_in_mid_game(challenge, tmp_path):
    with ChatServer(along_the_route) as server:
        plan = {"worlds": [challenge("treasure")[0]], "models": misstep.Model("scripted", base_url=server.url)}
        assert misstep.run(**plan, out=tmp_path / "run.db", max_tokens=3000).unfinished == 1
        assert 0 < server.answered < len(ROUTE)
        [row] = misstep.run(**plan, out=tmp_path / "run.db").rows()
    assert (row["success"], row["moves"], server.answered) == (True, ROUTE, len(ROUTE))


@pytest.mark.parametrize(
    ("suffix", "spoil", "message"),
    [
        (".z8", lambda data: data[:-20_000], "is damaged"),
        (".z8", lambda data: b"", "is damaged"),
        (".json", lambda data: b"[]", "is not TextWorld's description"),
        (".json", None, "needs the game.json"),
    ],
)
def test_a_damaged_game_is_refused(cli, challenge, tmp_path, suffix, spoil, message):
    shutil.copytree(challenge("coins")[1].parent, tmp_path, dirs_exist_ok=True)
    file = tmp_path / f"game{suffix}"
    file.write_bytes(spoil(file.read_bytes())) if spoil else file.unlink()
    code, _, err = cli("run", "--env", f"textworld:{tmp_path / 'game.z8'}", "--agent", "random", "--dry-run")
    assert code == 2
    assert message in " ".join(err.split())


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("coin_colector", {}, "Did you mean 'coin_collector'"),
        ("", {}, "name a game"),
        ("coin_collector", {"levle": 3}, "Did you mean 'level'"),
        ("coin_collector", {"level": 300}, "at most 100"),
        ("treasure_hunter", {"level": "hard"}, "from 1 to 30"),
        ("cooking", {"go": 5}, "1, 6, 9 or 12"),
        ("cooking", {"recipe": 1, "take": 2}, "take must be"),
        ("cooking", {"cut": "maybe"}, "true or false"),
    ],
)
def test_bad_names_and_settings(name, settings, message):
    with pytest.raises(misstep.InputError, match=message):
        misstep.worlds(env=f"textworld:{name}", generate=settings)


def test_a_game_is_made_once_and_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    attempts, together = [], threading.Barrier(4)

    def compile_or_fail(challenge, settings, seed, path):
        attempts.append(seed)
        path.parent.mkdir()
        path.write_text("half" if len(attempts) == 1 else "whole")
        path.with_suffix(".json").touch()
        if len(attempts) == 1:
            raise OSError("the disk is full")

    def ask(_):
        together.wait()
        return generation.game_file("cooking", {}, 7).read_text()

    monkeypatch.setattr(generation, "_compile", compile_or_fail)
    with pytest.raises(OSError, match="full"):
        generation.game_file("cooking", {}, 7)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == ["whole"] * 4
    assert attempts == [7, 7]
    generation.game_file("cooking", {}, 7).unlink()
    assert generation.game_file("cooking", {}, 7).read_text() == "whole"


def test_another_games_json_is_refused(challenge, tmp_path):
    shutil.copy(challenge("coins")[1], tmp_path)
    shutil.copy(challenge("cooking")[1].with_suffix(".json"), tmp_path)
    with pytest.raises(misstep.InputError, match="different games"):
        misstep.score([{"actions": ["look"]}], env=f"textworld:{tmp_path / 'game.z8'}")


def test_games_of_one_name_in_two_folders_are_stored_apart(challenge, tmp_path):
    walks = [{"game": str(challenge(name)[1]), "actions": ["n", "s", "n"]} for name in ("coins", "treasure")]
    rows = misstep.score(walks, env="textworld", out=tmp_path / "run.db")
    stored = misstep.Run(tmp_path / "run.db").rows()
    assert len({(row["world_hash"], row["errors"]) for row in [*rows, *stored]}) == 2
    assert len({row["world_id"] for row in rows}) == 2
