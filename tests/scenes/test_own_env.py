"""Running agents and models in a user's own environment."""

import asyncio
import io
import sys
from pathlib import Path

import pytest

import misstep
from misstep.store.transcript import transcript
from tests.support.model_servers import ChatServer
from tests.support.players import mcp_client, said

AGENTS = ["frontier", "random", "noisy:explore=0.8", "forgetful:k=3"]
SHOP = {"env": "shop:Shop", "seeds": 3}
MOODY = """
import pathlib

class Moody(Shop):
    def step(self, action):
        mood = pathlib.Path("mood").read_text()
        if mood == "broken" and self.page != "home":
            raise RuntimeError("the server is down")
        scene = super().step(action)
        return scene._replace(text=f"{mood} {scene.text}")
"""
FLAKY = """
import pathlib

class Flaky(Shop):
    def reset(self, seed):
        if str(seed) in pathlib.Path("down").read_text():
            raise OSError("port busy")
        return super().reset(seed)
"""
CLOSING = """
class Closing(Shop):
    def close(self):
        raise SystemExit(self.page)
"""
SESSIONS = """
class Sessions(Shop):
    def step(self, action):
        self.visits = getattr(self, "visits", 0) + 1
        scene = super().step("wait" if action == "pay" else action)
        return scene._replace(place=f"{self.page}?session={self.visits}", achieved=[])
"""
MANGLED = """
class Mangled(Shop):
    def scene(self, *achieved):
        scene = super().scene(*achieved)
        return scene._replace(text=b"caf\\xe9".decode(errors="surrogateescape") + f" \\xe9 {scene.text}")
"""


def rows(out):
    return list(misstep.Run(out).rows())


def test_scripted_agents_from_the_command_line_python_a_study_and_workers(shop, cli):
    assert (
        cli("run", "--env", "shop:Shop", "--seeds", 3, "--set", "aisles=2,5", "--agent", *AGENTS, "--out", "a.db").code
        == 0
    )
    from shop import Shop

    misstep.run(env=Shop, seeds=3, generate={"aisles": [2, 5]}, agents=AGENTS, workers=2, out="b.db")
    Path("study.yaml").write_text(
        f"agents: {AGENTS}\nworlds: {{env: 'shop:Shop', seeds: 3, generate: {{aisles: [2, 5]}}}}"
    )
    misstep.run(study="study.yaml", out="c.db")
    assert rows("a.db") == rows("b.db") == rows("c.db")
    assert len(rows("a.db")) == 24
    assert {(row["env"], row["aisles"], row["coverage"], row["budget"]) for row in rows("a.db")} == {
        ("shop:Shop", aisles, None, 30) for aisles in (2, 5)
    }
    frontier = {(r["success"], r["union_errors"], r["wasted_steps"]) for r in rows("a.db") if r["agent"] == "frontier"}
    assert frontier == {(True, 0, 0)}
    assert misstep.run(study="study.yaml", out="a.db").new == 0


def test_a_run_is_read_again_without_its_environment(shop, cli):
    before = list(misstep.run(agents=AGENTS, out="run.db", **SHOP).rows())
    again = misstep.score(before, env="shop:Shop", chance=True)
    assert [row["errors"] for row in again] == [row["errors"] for row in before]
    Path("shop.py").unlink()
    del sys.modules["shop"]
    assert [row["cases"] for row in misstep.Run("run.db").rows(rules="written")] == [row["cases"] for row in before]
    assert len(list(misstep.Run("run.db").step_rows())) == sum(row["steps"] for row in before)
    assert cli("compare", "run.db").code == cli("report", "run.db", "--out", "page.html").code == 0


def test_a_users_agent_and_an_assistant(shop):
    class Stubborn:
        def move(self, history):
            return history.legal_moves[-1] if history.latest.place == "home" else "dance"

    run = misstep.run(agents=Stubborn, assist=["none", "both"], out="run.db", **SHOP)
    assert {(row["assist"], row["success"]) for row in run.rows()} >= {("none", False)}
    assert all(row["invalid_actions"] == 29 for row in run.rows() if row["assist"] == "none")
    assert all(row["movers"].startswith("H") for row in run.rows() if row["assist"] == "both")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--agent", "sweep"], "the agent 'sweep' works only on the grid"),
        (["run", "--agent", "planner"], "works only on the grid"),
        (["run", "--agent", "frontier:pick=goal"], "works only on the grid"),
        (["run", "--agent", "random", "--names", "symbolic"], "--names works only on the grid"),
        (["run", "--agent", "random", "--suite", "small"], "Leave out --suite"),
        (["run", "--agent", "random", "--set", "aisle=3"], "Did you mean 'aisles'"),
        (["run", "--model", "openai:x", "--memory", "summary:walls=off"], "the summary has no walls"),
        (["worlds"], "cannot be written"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(shop, cli, arguments, cause):
    result = cli(*arguments, "--env", "shop:Shop", "--out", "out.json" if arguments == ["worlds"] else "out.db")
    assert (result.code, cause in result.err) == (2, True), result.err
    assert not list(Path().glob("out.*"))


def test_an_exception_in_the_environment_is_never_the_agents_error(shop, shopper, cli):
    shop(MOODY)
    with ChatServer(shopper) as server:
        players = ["--agent", "frontier", "--model", "mock", "--base-url", server.url]
        command = ["run", "--env", "shop:Moody", "--seeds", 2, *players, "--out"]
        Path("mood").write_text("broken")
        result = cli(*command, "run.db")
        assert (result.code, "RuntimeError: the server is down" in result.err) == (3, True)
        assert {row["terminated_reason"] for row in rows("run.db")} == {"interrupted"}
        assert all(row["union_errors"] == row["unreadable_replies"] for row in rows("run.db"))
        Path("mood").write_text("")
        shop(MOODY)
        assert cli(*command, "run.db").code == cli(*command, "calm.db").code == 0
    assert [row["moves"] for row in rows("run.db") if not row["model"]] == [
        row["moves"] for row in rows("calm.db") if not row["model"]
    ]


@pytest.mark.parametrize(
    "resources", [[], pytest.param(["--workers", 2], marks=pytest.mark.slow), ["--concurrency", 2]]
)
def test_a_world_that_cannot_start_holds_up_no_other(shop, shopper, cli, resources):
    shop(FLAKY)
    with ChatServer(shopper) as server:
        players = ["--agent", "frontier", "--model", "mock", "--base-url", server.url, *resources]
        command = ["run", "--env", "shop:Flaky", "--seeds", 3, *players, "--out", "run.db"]
        for down, left in (("012", 6), ("1", 2)):
            Path("down").write_text(down)
            result = cli(*command)
            assert (result.code, "OSError: port busy" in result.err) == (3, True), result.err
            assert f"{left} unfinished" in result.out
        assert (
            sorted(row["world_id"] for row in rows("run.db") if row["terminated_reason"] != "interrupted")
            == ["Flaky-s0"] * 2 + ["Flaky-s2"] * 2
        )
        Path("down").write_text("")
        assert "6 episodes: 2 new, 4 already" in cli(*command).out


def test_close_may_count_on_reset_and_cannot_end_the_run(shop, cli):
    shop(CLOSING)
    result = cli("run", "--env", "shop:Closing", "--seeds", 2, "--agent", "frontier", "--out", "run.db")
    assert (result.code, result.err.count("on closing: SystemExit"), len(rows("run.db"))) == (0, 2, 2)


def test_text_settings_stay_text_and_one_seed_under_two_settings_is_one_cluster():
    class Labelled:
        goal = "out"
        reset = step = print

        def __init__(self, version="1.0", task: str = "", size=1):
            self.rules = repr((version, task, size))

    worlds = misstep.worlds(env=Labelled, seeds=3, generate={"version": ["1.10", "1.1"], "task": "42", "size": "2"})
    assert {world.rules for world in worlds} == {"('1.10', '42', 2)", "('1.1', '42', 2)"}
    assert len({world.graph_id for world in worlds}) == len({(world.graph_id, world.seed) for world in worlds}) == 3


def test_a_run_warns_when_places_never_repeat(shop, shopper, cli):
    shop(SESSIONS)
    with ChatServer(shopper) as server:
        command = ["run", "--seeds", 2, "--model", "mock", "--base-url", server.url]
        assert "no place repeats" in cli(*command, "--env", "shop:Sessions", "--out", "blind.db").err
        assert "place repeats" not in cli(*command, "--env", "shop:Shop", "--out", "run.db").err


@pytest.mark.parametrize("style", ["move", "tool"])
def test_half_of_a_surrogate_pair_in_a_scene_is_sent_as_a_question_mark(shop, shopper, style):
    shop(MANGLED)
    with ChatServer(shopper) as server:
        model = {"models": "mock", "base_url": server.url, "reply_style": style, "memory": "summary"}
        run = misstep.run(env="shop:Mangled", seeds=1, budget=0.2, out="run.db", **model)
    assert (run.unfinished, "caf? é" in server.requests[-1].messages[-1]["content"]) == (0, True)


def test_a_model_sees_the_text_and_the_replay_shows_what_it_saw(shop, shopper):
    factors = {"memory": "summary", "history": 4, "strategy": "explore", "loop_warning": True, "schema": True}
    with ChatServer(shopper) as server:
        run = misstep.run(models="mock", base_url=server.url, out="run.db", env="shop:Shop", seeds=1, **factors)
    sent = [request.body["messages"] for request in server.requests]
    [stored] = run.episodes()
    assert [[{"role": m.role, "content": m.text} for m in turn.messages] for turn in transcript(stored)] == sent
    assert sent[0][0]["content"].startswith("You are in a web shop.")
    assert 'Places not yet visited: "aisle 1", "aisle 2", "aisle 3", "checkout".' in sent[0][1]["content"]
    assert stored.row["unreadable_replies"] == stored.row["moves"].count(None) > 0
    assert stored.row["calls"] == stored.row["steps"]
    assert misstep.estimate(models="mock", base_url=server.url, **SHOP).models[0].calls.high == 90


def test_resuming_pays_for_no_call_twice(shop, shopper):
    with ChatServer(shopper) as server:
        model = {"models": "mock", "base_url": server.url, **SHOP}
        calm = list(misstep.run(out="calm.db", **model).rows())
        calls, tokens = server.answered, sum(row["input_tokens"] for row in calm)
        assert misstep.run(out="run.db", max_tokens=tokens // 4, **model).unfinished
        assert list(misstep.run(out="run.db", **model).rows()) == calm
        assert server.answered == 2 * calls


def test_an_episode_starts_again_if_the_environment_answers_differently(shop, shopper, caplog):
    shop(MOODY)
    with ChatServer(shopper) as server:
        model = {"models": "mock", "base_url": server.url, "env": "shop:Moody", "seeds": 1}
        Path("mood").write_text("Sunday.")
        calm = list(misstep.run(out="calm.db", **model).rows())
        Path("mood").write_text("Monday.")
        [begun] = misstep.run(out="run.db", max_tokens=calm[0]["input_tokens"] // 4, **model).rows()
        assert begun["terminated_reason"] == "interrupted"
        Path("mood").write_text("Sunday.")
        run = misstep.run(out="run.db", **model)
    assert list(run.rows()) == calm
    assert not any("Monday" in step["text"] for step in run.step_rows())
    assert "answered differently at step" in caplog.text


def test_a_person_types_actions(shop, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ngo to checkout\n\npay\n:q\n"))
    result = cli("play", "--env", "shop:Shop", "--seeds", 1)
    assert (result.code, "Page: checkout" in result.out, "You gave up after 2 steps" in result.out) == (0, True, True)
    assert [(row["moves"], row["errors"]) for row in rows("play.db")] == [(["go to checkout", "pay"], "01")]


@pytest.mark.slow
def test_an_outside_agent_plays_over_mcp_though_the_environment_prints(shop):
    shop("class Loud(Shop):\n    def step(self, action):\n        print(action)\n        return super().step(action)")

    async def play():
        async with mcp_client("--env", "shop:Loud", "--set", "aisles=1", "--label", "it", "--out", "run.db") as client:
            actions = ["go to aisle 1", "add to cart", "go to home", "go to checkout", "pay"]
            return [await said(client, "look"), *[await said(client, "move", action=action) for action in actions]]

    texts = asyncio.run(play())
    assert "You are in a web shop" in texts[0]
    assert "You achieved the goal" in texts[-1]
    assert [(row["success"], row["errors"]) for row in rows("run.db")] == [(True, "00000")]
