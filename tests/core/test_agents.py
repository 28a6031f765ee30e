from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import misstep
from misstep.agents.protocol import History
from misstep.agents.registry import resolve_agent
from misstep.core.episode import ScoredEpisode
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.plugins.specs import parse_spec
from tests.support.worlds import drawn, random_worlds

PICKS = [f"frontier:pick={pick}" for pick in ("nearest", "random", "goal", "unlocks", "gain")]
COMPLETE = [*PICKS, "sweep", "planner", "noisy"]


def play(spec, world, script="", budget=2000, seed=0):
    episode = ScoredEpisode(world, budget)
    episode.play(script)
    agent, history = resolve_agent(spec).make(), History(episode, seed)
    while not episode.ending:
        episode.step(agent.move(history))
    return episode.row()


@settings(max_examples=40)
@given(random_worlds(), st.text("UDLRX", max_size=20))
def test_agents_that_remember_finish_any_world_from_any_history(world, script):
    for spec in COMPLETE:
        assert play(spec, world, script)["success"], spec


@given(random_worlds())
def test_frontier_is_flawless_and_so_is_noisy_without_noise(world):
    assert play("frontier", world)["union_errors"] == 0
    assert play("noisy", world)["moves"] == play("frontier", world)["moves"]
    assert play("forgetful:k=2000", world)["union_errors"] == 0


@pytest.mark.parametrize(("pick", "move"), [("nearest", "R"), ("goal", "L"), ("unlocks", "L"), ("gain", "L")])
def test_each_pick_chooses_its_own_ready_task(pick, move):
    # Achieving A readies B, one step right, and C, two steps left. Only C unlocks anything, the goal included.
    world = drawn("GEDC.AB ###.@..", B="A", C="A", D="C", E="C", G="C")
    assert play(f"frontier:pick={pick}", world, "LUDRRRUL")["moves"][8] == move


def test_planner_skips_a_ready_task_that_the_goal_does_not_need():
    world, script = drawn("GC.AB #.@..", B="A", C="A", G="C"), "LULRDRRRUL"
    assert play("frontier", world, script)["moves"][10:] == "RLLLL"
    assert play("planner", world, script)["moves"][10:] == "LLL"


def test_sweep_leaves_a_ready_goal_until_all_is_seen():
    world = drawn("@GA..", G="A")
    assert (play("frontier", world)["moves"], play("sweep", world)["moves"]) == ("RRL", "RRRRLLL")


def test_forgetful_loses_what_it_saw_long_ago():
    world = drawn("@G......A.....", G="A")
    assert play("forgetful:k=14", world)["steps"] == 15
    assert play("forgetful:k=7", world)["steps"] > 15


@pytest.mark.parametrize(
    ("spec", "noisy_cases"),
    [("noisy:explore=1,mixed=0", "1"), ("noisy:exploit=1,mixed=0", "23"), ("noisy:mixed=1", "4")],
)
def test_noisy_makes_avoidable_errors_only_in_its_own_cases(spec, noisy_cases, tmp_path):
    run = misstep.run(agents=spec, suite="paper", out=tmp_path / "run.db")
    cases = {str(step["case"]) for step in run.step_rows() if step["error"] and not step["forced"]}
    assert cases == set(noisy_cases)


def test_a_move_follows_from_the_history_whoever_made_it():
    world = misstep.worlds(suite="paper")[-1]
    for spec in ("random", "noisy:explore=0.5,exploit=0.5", "forgetful", "frontier:pick=random"):
        whole = play(spec, world, budget=60)["moves"]
        assert play(spec, world, whole[:17], budget=60)["moves"] == whole
    assert play("random", world, seed=1)["moves"] != play("random", world, seed=2)["moves"]


def test_step_randomness_is_uniform_and_has_all_the_usual_methods():
    episode = ScoredEpisode(drawn("@.G"))
    history, firsts = History(episode, 0), Counter()
    for _ in range(4000):
        firsts[history.rng.choice("abcd")] += 1
        episode.step(None)
    assert all(900 < times < 1100 for times in firsts.values())
    assert sorted(history.rng.sample(range(100), 100)) == list(range(100))


def test_built_in_agents_move_as_in_stored_runs(tmp_path):
    agents = ["random", *COMPLETE[:-1], "forgetful", "noisy:explore=0.4,exploit=0.4"]
    run = misstep.run(agents=agents, suite="paper", out=tmp_path / "run.db")
    assert digest([row["moves"] for row in run.rows()])[:16] == "fe25e0671168fdce"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fronteir", "Did you mean 'frontier'"),
        ("noisy:exploer=0.1", "Did you mean 'explore'"),
        ("noisy:explore=2", "from 0 to 1"),
        ("noisy:explore=NaN", "from 0 to 1"),
        ("noisy:0.3", "key=value"),
        ("noisy:explore=0.1,explore=0.2", "set twice"),
        ("frontier:pick=nerest", "Did you mean 'nearest'"),
        ("forgetful:k=1.5", "whole number"),
        ("random:k=1", "takes no settings"),
        ("no_such_module:Agent", "cannot import"),
        ("json:JSONDecodr", "Did you mean 'JSONDecoder'"),
        ("json:JSONDecoder", "no method move"),
        ("builtins:dict", "dict"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(InputError, match=message):
        resolve_agent(spec)


@given(st.text(':=,. a1-"[{', max_size=15) | st.text())
def test_any_spec_gives_a_name_and_settings_or_a_clear_error(text):
    try:
        spec = parse_spec(text)
    except InputError as error:
        assert repr(text) in str(error)
    else:
        assert text.strip().startswith(spec.name)
        assert len(spec.settings) == (text.partition("=")[2].count(",") + 1 if "=" in text else 0)
