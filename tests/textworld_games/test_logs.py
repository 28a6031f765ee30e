"""Logs of real games, played through TextWorld's own interface and scored from their text."""

import json
import random
import shutil

import pytest

import misstep
from tests.support.balrog import write_episode

pytestmark = pytest.mark.textworld
ROUTE = [*"nnes", "take latchkey", "s", "unlock gate with latchkey", "open gate", "e", "e", "take keycard"]
SLIPS = ["xyzzy", "go up", "take moon", "open north", "Go North", "i", "l", "", "take all"]


def played(path, commands, hide_objective=True):
    """Commands with their answers. `commands` is a list, or gives each command from the game's state."""
    import textworld

    env = textworld.start(str(path), textworld.EnvInfos(admissible_commands=True, objective=True))
    state, steps = env.reset(), []
    for number in range(len(commands) if isinstance(commands, list) else 70):
        command = commands[number] if isinstance(commands, list) else commands(state)
        state, _, done = env.step(command)
        steps.append((command, state.feedback.split(state.objective)[-1] if hide_objective else state.feedback))
        if done:
            break
    env.close()
    return steps


@pytest.fixture
def games(challenge, tmp_path):
    """A folder with a folder for each game. The treasure is there as a .ulx, of which only the .json can be read."""
    for name in ("coins", "treasure", "cooking"):
        (folder := tmp_path / "games" / name).mkdir(parents=True)
        shutil.copy(challenge(name)[1].with_suffix(".json"), folder)
        (folder / "game.ulx").touch() if name == "treasure" else shutil.copy(challenge(name)[1], folder)
    return tmp_path / "games"


@pytest.fixture
def scored(games, tmp_path):
    """Scores one episode in BALROG's layout. Gives its row and its steps."""
    numbers = iter(range(100))

    def score(steps, task="hunt"):
        folder = tmp_path / f"submission-{next(numbers)}"
        write_episode(folder, "textworld", task, steps, progression=float("The End" in steps[-1][1]))
        [row] = misstep.score(folder, env=f"textworld:{games}", out=folder.with_suffix(".db"))
        return row, list(misstep.Run(folder.with_suffix(".db")).step_rows())

    return score


@pytest.mark.parametrize("name", ["coins", "treasure", "cooking"])
@pytest.mark.parametrize("seed", range(3))
def test_the_text_gives_the_verdicts_that_the_games_trace_gives(challenge, scored, name, seed):
    world, path = challenge(name)
    rng = random.Random(seed)

    def choose(state):
        useful = [one for one in state.admissible_commands if one.startswith(("go", "open", "unlock", "examine cook"))]
        return rng.choice(rng.choices([useful, state.admissible_commands, SLIPS], [5, 4, 1])[0] or SLIPS)

    steps = played(path, ["goal", "inventory"], hide_objective=False) + played(path, choose)
    row, verdicts = scored(steps)
    [replayed] = misstep.score(
        [{"seed": world.seed, "actions": [one for one, _ in steps]}], env=world.env, generate=world.setting
    )
    assert (row["world_id"], row["setting"], row["diverged_at"]) == (f"{name}/game", f"game={name}", None)
    assert (row["cases"], row["errors"], row["success"]) == (
        replayed["cases"],
        replayed["errors"],
        replayed["success"],
    )
    assert any(one["error"] for one in verdicts)


def test_the_agent_knows_no_treasure_that_its_log_did_not_name(challenge, scored):
    path, commands = challenge("treasure")[1], ["goal", *ROUTE[:-1], "look"]
    _, hidden = scored(played(path, commands))
    _, shown = scored(played(path, commands, hide_objective=False))
    assert (shown[-1]["case"], shown[-1]["error"]) == (2, True)
    assert not any(step["error"] or step["case"] == 2 for step in hidden)


def test_nothing_is_judged_once_the_log_parts_from_the_game(challenge, scored):
    steps = played(challenge("treasure")[1], ROUTE)
    steps[3] = ("s", "-= Moon =-\nIt is cold.")
    row, verdicts = scored(steps)
    assert (row["diverged_at"], row["success"], row["steps"]) == (4, True, len(ROUTE))
    assert [bool(step["case"]) for step in verdicts] == [True] * 3 + [False] * 8


def test_commands_that_the_interpreter_dropped_are_not_judged(challenge, scored):
    row, verdicts = scored(played(challenge("treasure")[1], ["hmm\nn", "xyzzy", "n", "xyzzy"]))
    assert [(step["case"], step["error"]) for step in verdicts] == [(1, True), (0, False), (1, False), (1, True)]
    assert "never reached the game" in verdicts[1]["why"]
    assert (row["diverged_at"], row["rooms_visited"]) == (None, 3)


def test_an_agent_that_never_saw_a_room_is_still_scored(scored, games):
    shutil.rmtree(games / "cooking")
    row, _ = scored([("hello", "That's not a verb I recognise.")] * 3)
    assert row["world_id"].startswith("unknown game")
    assert (row["exploration_refused_errors"], row["refused_commands"]) == (3, {"hello": 3})


def test_other_games_are_passed_over_and_an_unknown_one_is_named(cli, challenge, games, tmp_path):
    write_episode(tmp_path / "logs/m", "textworld", "hunt", played(challenge("treasure")[1], ROUTE), progression=1.0)
    write_episode(tmp_path / "logs/m", "textworld", "hunt", [("n", "-= Moon =-\nIt is cold.")], run=1)
    write_episode(tmp_path / "logs/m", "crafter", "default", [("Do", "grass")])
    _, out, err = cli("score", tmp_path / "logs", "--env", f"textworld:{games}", "--out", tmp_path / "run.db")
    said = " ".join((out + err).split())
    assert "crafter 1" in said
    assert "hunt_run_01.csv" in said and "fits no game" in said
    assert [episode.row["success"] for episode in misstep.Run(tmp_path / "run.db").episodes()] == [True]


@pytest.mark.parametrize("game", ["treasure/game.ulx", "/home/me/tw_games/treasure/game.ulx", r"C:\tw\treasure\game"])
def test_a_walk_names_a_ulx_game_by_any_path_to_it(games, game):
    [row] = misstep.score([{"game": game, "actions": ROUTE}], env=f"textworld:{games}")
    assert (row["world_id"], row["success"], row["union_errors"]) == ("treasure/game", True, 0)


def test_a_game_that_could_be_two_is_refused(games):
    with pytest.raises(misstep.InputError, match="could be"):
        misstep.score([{"game": "game.z8", "actions": ["n"]}], env=f"textworld:{games}")


def test_a_chat_log_of_a_challenge_is_read_with_its_seed(challenge, tmp_path):
    world, path = challenge("treasure")
    messages = [{"role": "user", "content": "Find the keycard."}]
    for command, answer in played(path, ROUTE):
        messages += [{"role": "assistant", "content": command}, {"role": "user", "content": answer}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"seed": world.seed, "messages": messages}))
    [row] = misstep.score(tmp_path / "log.jsonl", env=world.env, generate=world.setting)
    assert (row["success"], row["union_errors"], row["cases"][-1]) == (True, 0, "2")


def test_a_first_again_repeats_nothing(challenge, judge):
    verdicts, episode = judge(challenge("treasure")[0], ["again"])
    assert (verdicts, episode.verdict.error_type) == (["1!"], "refused")
    assert judge(challenge("treasure")[0], ["g", "n", "again"])[0] == ["1!", "1", "1"]


@pytest.mark.parametrize("name", ["treasure", "cooking"])
def test_an_error_is_never_among_its_own_sound_moves(challenge, scored, name):
    rng = random.Random(0)
    for _ in range(3):
        _, verdicts = scored(played(challenge(name)[1], lambda state: rng.choice(state.admissible_commands)))
        errors = [step for step in verdicts if step["error"]]
        assert errors
        assert not any(step["move"].partition(" from ")[0] in step["sound_moves"] for step in errors)
