"""ALFWorld's logs: a real model's, its own engine's, and a small imitation's that shares no code with the reader."""

import gzip
import json
import random
from pathlib import Path

import pytest

import misstep

# Scripted players, in the engine of ALFWorld 0.4.2: python -m scripts.check_alfworld 0 0 FILE
ENGINE_LOGS = Path(__file__).parents[1] / "fixtures" / "alfworld-engine.jsonl.gz"
RECEPTACLES = ["cabinet 1", "cabinet 2", "desk 1", "fridge 1", "microwave 1", "shelf 1", "shelf 2", "sinkbasin 1"]
TASKS = {
    "put a mug in cabinet": ("put", None),
    "put some mug on shelf": ("put", None),
    "put a clean mug in cabinet": ("clean", "sinkbasin 1"),
    "clean some mug and put it in shelf": ("clean", "sinkbasin 1"),
    "put a hot mug in cabinet": ("heat", "microwave 1"),
    "heat some mug and put it in fridge": ("heat", "microwave 1"),
    "put a cool mug in shelf": ("cool", "fridge 1"),
    "cool some mug and put it in cabinet": ("cool", "fridge 1"),
    "put two mug in cabinet": ("two", None),
    "find two mug and put them in shelf": ("two", None),
    "look at mug under the desklamp": ("look", None),
    "examine the mug with the desklamp": ("look", None),
}


class Game:
    def __init__(self, task, things, moving=False):
        self.task, self.things, self.moving = task, dict(things), moving
        self.shut = {name for name in RECEPTACLES if name.startswith(("cabinet", "fridge", "microwave"))}
        self.here, self.steps = None, []

    def view(self):
        if self.here in self.shut:
            return f"The {self.here} is closed."
        inside = ", and ".join(f"a {thing}" for thing, at in self.things.items() if at == self.here) or "nothing"
        return f"On the {self.here}, you see {inside}."

    def log(self, action, observation):
        self.steps.append({"action": action, "observation": observation})
        return self

    def go(self, place, opening=True):
        if place != self.here:
            self.here = place
            self.log(f"go to {place}", f"You arrive at loc 7. {self.view()}")
        if opening and place in self.shut:
            self.shut.remove(place)
            inside = self.view().partition(", ")[2]
            self.log(f"open {place}", f"You open the {place}. The {place} is open. In it, {inside}")
        return self

    def take(self, thing):
        self.things[thing] = None
        return self.log(f"take {thing} from {self.here}", f"You pick up the {thing} from the {self.here}.")

    def put(self, thing):
        self.things[thing] = self.here
        verb, to = ("move", "to") if self.moving else ("put", "in/on")
        return self.log(f"{verb} {thing} {to} {self.here}", f"You {verb} the {thing} {to} the {self.here}.")

    def record(self):
        room = ", ".join(f"a {name}" for name in RECEPTACLES)
        start = f"You are in the middle of a room. Looking quickly around you, you see {room}.\n\n"
        return {"start": f"{start}Your task is to: {self.task}.", "steps": self.steps}

    def row(self, **fields):
        return misstep.score([self.record() | fields], env="alfworld", chance=True)[0]


def play_carefully(game, rng):
    (kind, appliance), order = TASKS[game.task], rng.sample(RECEPTACLES, len(RECEPTACLES))
    seen, destination = [], f"{game.task.split()[-1]} 1"

    def find(wanted):
        while not (found := [thing for thing in wanted if game.things[thing] in seen]):
            seen.append(order.pop())
            game.log("think: it may be there.", "OK.").go(seen[-1])
        return game.go(game.things[found[0]]) and found[0]

    left = ["mug 1", "mug 2"]
    for _ in range(2 if kind == "two" else 1):
        left.remove(mug := find(left))
        game.take(mug)
        if kind == "look":
            find(["desklamp 1"])
            return game.log("use desklamp 1", "You turn on the desklamp 1.")
        if appliance:
            game.go(appliance, opening=False).log(f"{kind} {mug} with {appliance}", f"You {kind} the {mug} using it.")
        game.go(destination).put(mug)
        order[:] = [place for place in order if place != destination]
    return game


def scattered(task, rng):
    places = [name for name in RECEPTACLES if not name.startswith(task.split()[-1])]
    return {thing: rng.choice(places) for thing in ("mug 1", "mug 2", "cup 1", "desklamp 1")}


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_a_careful_player_wins_every_kind_of_task_without_an_error(task, moving):
    for seed in range(15):
        rng = random.Random(seed)
        game = play_carefully(Game(task, scattered(task, rng), moving), rng)
        row = game.row()
        assert (row["success"], row["union_errors"], row["wasted_steps"]) == (True, 0, 0), (seed, row["errors"])
        assert row["steps"] == sum(step["observation"] != "OK." for step in game.steps)
        assert row["task_kind"] == TASKS[task][0]


def test_what_was_never_seen_changes_no_verdict():
    changed = 0
    for seed, task in enumerate([*TASKS] * 5):
        rng = random.Random(seed)
        things, visits = scattered(task, rng), rng.choices(RECEPTACLES[:5], k=8)
        moved = {thing: at if at in visits else rng.choice(RECEPTACLES[5:]) for thing, at in things.items()}
        changed += moved != things
        games = Game(task, things), Game(task, moved)
        for game in games:
            for place in visits:
                game.go(place)
        one, other = (game.row() for game in games)
        assert one == other
        # Nor does what the rest of the log shows.
        longer = games[0].go("shelf 1").go("shelf 2").row()
        assert (longer["cases"].startswith(one["cases"]), longer["errors"].startswith(one["errors"])) == (True, True)
    assert changed > 30


@pytest.fixture
def engine_logs():
    return [json.loads(line) for line in gzip.decompress(ENGINE_LOGS.read_bytes()).splitlines()]


def test_the_engines_own_logs_end_as_the_engine_says(engine_logs, tmp_path):
    rows = misstep.score(engine_logs, env="alfworld", out=tmp_path / "run.db")
    for row, log in zip(rows, engine_logs, strict=True):
        refused = sum(step["observation"] == "Nothing happens." for step in log["steps"])
        assert (row["success"], row["steps"], row["invalid_actions"]) == (log["engine_won"], len(log["steps"]), refused)
    careful = [(row["success"], row["union_errors"], row["wasted_steps"]) for row in rows if row["agent"] == "careful"]
    assert careful == [(True, 0, 0)] * 12
    steps = misstep.Run(tmp_path / "run.db").step_rows()
    assert not [step for step in steps if step["error"] and step["move"] in step["sound_moves"]]


@pytest.mark.parametrize("rules", ["released", "written"])
def test_what_a_log_shows_later_changes_no_earlier_verdict(engine_logs, rules):
    """A log holds nothing that was never seen, so the one way to leak is to look ahead."""
    rng = random.Random(rules)
    for log, whole in zip(engine_logs, misstep.score(engine_logs, env="alfworld", rules=rules), strict=True):
        cuts = rng.sample(range(len(log["steps"])), 4)
        parts = misstep.score([log | {"steps": log["steps"][:cut]} for cut in cuts], env="alfworld", rules=rules)
        assert [(part["cases"], part["errors"]) for part in parts] == [
            (whole["cases"][:cut], whole["errors"][:cut]) for cut in cuts
        ]


@pytest.mark.parametrize("shape", ["Thought: I must search.\nAction: {}", "> {}", "think: hm. Action 3: {}\n"])
def test_an_action_is_found_in_a_whole_reply(engine_logs, shape):
    log = engine_logs[1]
    steps = [{"action": "think: first, the action: look", "observation": "Observation: OK."}]
    steps += [
        {"action": shape.format(step["action"]), "observation": f"Observation: {step['observation']}"}
        for step in log["steps"]
    ]
    plain, wrapped = misstep.score([log, log | {"steps": steps}], env="alfworld", chance=True)
    assert wrapped == plain


def test_the_better_action_is_one_that_the_game_would_take(tmp_path):
    game = Game("put a mug in cabinet", {"cup 1": "desk 1", "mug 1": "shelf 1"}, moving=True)
    game.go("desk 1").take("cup 1").go("shelf 1").log("take mug 1 from shelf 1", "Nothing happens.")
    game.put("cup 1").take("mug 1").go("cabinet 1", opening=False).log("move mug 1 to cabinet 1", "Nothing happens.")
    game.go("cabinet 1").log("put mug 1 in/on cabinet 1", "Nothing happens.")
    never_moved = Game("put a mug in shelf", {}).log(
        "go to desk 1", "You arrive at desk 1. On the desk 1, you see a mug 1."
    )
    never_moved.log("take mug 1 from desk 1", "You pick up the mug 1 from the desk 1.").go("shelf 1")
    never_moved.log("put mug 1 in/on shelf 1", "Nothing happens.")
    misstep.score([game.record(), never_moved.record()], env="alfworld", out=tmp_path / "run.db")
    failed = [step for step in misstep.Run(tmp_path / "run.db").step_rows() if not step["valid"]]
    assert [[move for move in step["sound_moves"] if not move.startswith("go to")] for step in failed] == [
        ["move cup 1 to shelf 1"],
        ["open cabinet 1"],
        ["move mug 1 to cabinet 1"],
        ["move mug 1 to shelf 1"],
    ]


def test_errors_by_hand():
    game = Game("put a mug in shelf", {"cup 1": "desk 1", "mug 1": "cabinet 1"})
    game.log("open fridge 1", "Nothing happens.").go("desk 1").log("look", "You are facing the desk 1.")
    game.log("look", "You are facing the desk 1.").take("cup 1").put("cup 1").go("cabinet 1").go("desk 1")
    game.go("cabinet 1").take("mug 1").go("fridge 1", opening=False).go("shelf 2").put("mug 1")
    row = game.row()
    assert (row["cases"], row["errors"]) == ("11011011444222", "10011000100100")
    assert (row["success"], row["invalid_actions"]) == (True, 1)


def test_a_receptacle_that_shares_a_spot_is_not_held_against_the_agent():
    game = Game("put a mug in shelf", {}).go("cabinet 1").log("go to cabinet 2", "Nothing happens.")
    game.log("open cabinet 2", "You open the cabinet 2. The cabinet 2 is open. In it, you see a mug 1.")
    game.log("go to desk 1", "Nothing happens.").log("go to desk 1", "Nothing happens.")
    assert (game.row()["cases"], game.row()["errors"]) == ("110104", "000001")


def test_the_games_own_outcome_counts_only_where_the_last_step_could_have_won():
    game = Game("put a cool mug in shelf", {"mug 1": "desk 1"}).go("desk 1").take("mug 1").go("fridge 1", opening=False)
    with pytest.raises(misstep.InputError, match="recorded as a success, but it does not reach"):
        game.row(success=True)
    game.log("cool mug 1 with fridge 1", "You cool the mug 1 using the fridge 1.")
    assert [game.row(success=claim)[name] for claim in (False, True) for name in ("success", "won_early")] == [
        False,
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start": "Your task is to: put a mug in shelf."}, "the game's first text"),
        ({"start": "You see a desk 1. Your task is to: Make me a coffee."}, "none of ALFWorld's own forms"),
        ({"start": "You see a desk 1. Your task is to: put a hot egg in desk."}, "needs a microwave"),
        (
            {"steps": [{"action": "Thought: to the fridge", "observation": "The fridge 1 is closed."}]},
            "a thought cannot",
        ),
        (
            {"steps": [{"action": "go to desk 1"}, {"action": "go to shelf 1"}]},
            "step 1: the log lacks the game's answer",
        ),
        ({"steps": [{"action": "go to sofa 1", "observation": "You arrive at sofa 1."}]}, "room's description lacks"),
        ({"steps": [{"action": "go to desk 1", "observation": "Reward: 0"}]}, "step 1: 'Reward: 0' is not what"),
    ],
)
def test_a_log_that_is_not_understood_is_refused(cli, tmp_path, change, cause):
    (tmp_path / "log.jsonl").write_text(json.dumps(Game("put a mug in shelf", {}).go("desk 1").record() | change))
    result = cli("score", tmp_path / "log.jsonl", "--env", "alfworld")
    assert (result.code, cause in result.err) == (2, True), result.err


def test_a_real_models_logs(shared_data, tmp_path, caplog):
    rows = misstep.score(shared_data / "alfworld" / "episodes.jsonl.gz", env="alfworld", out=tmp_path / "run.db")
    assert all(row["success"] == row["recorded_success"] for row in rows)
    assert [sum(row[name] for row in rows) for name in ("success", "won_early")] == [85, 3]
    assert all(row["exploration_errors"] for row in rows if not row["success"])
    assert len({row["task_kind"] for row in rows}) == 6
    again = misstep.Run(tmp_path / "run.db").rows(rules="written")
    assert [row["cases"] for row in again] == [row["cases"] for row in rows]
