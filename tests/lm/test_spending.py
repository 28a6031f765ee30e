import logging
import re

import pytest

from misstep.agents.lm.factors import Factors, system_prompt
from misstep.api.running import estimate
from misstep.errors import InputError
from misstep.models.calls import Model, Price
from misstep.runs.estimate import estimate_plan, rough_tokens
from misstep.runs.plan import Plan, Probe
from misstep.store.identity import Condition
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer, Reply
from tests.support.worlds import drawn


def test_the_full_cost_is_projected_once_a_few_episodes_are_in(play, caplog):
    caplog.set_level(logging.INFO, "misstep")
    with ChatServer(solver, keep=False) as server:
        rows = list(play(server, limit=12, budget=0.8, price=Price(100, 100)).rows())
    projections = [float(cost) for cost in re.findall(r"all 12 are projected to take about \$([\d.]+)", caplog.text)]
    assert projections[0] == pytest.approx(sum(row["cost"] for row in rows), rel=0.4)


@pytest.mark.parametrize("settings", [{}, {"history": "summary"}, {"history": 4, "memory": "summary"}])
def test_the_dry_run_brackets_real_runs(play, settings):
    settings |= {"suite": "small", "limit": 2, "repeats": 2, "budget": 2.5}
    with ChatServer(lambda messages: Reply("lost")) as lost:
        play(lost, **settings)
    planned = estimate(models=Model("fake", base_url=lost.url, price=Price(1, 1)), **settings)
    (model,) = planned.models
    tokens = sum(rough_tokens(message["content"]) + 5 for request in lost.requests for message in request.messages)
    assert model.episodes == 4
    assert model.calls.low < model.calls.high == lost.answered
    assert model.input_tokens.low < tokens < model.input_tokens.high
    assert [message.text for message in planned.first_prompt] in [
        [m["content"] for m in r.messages] for r in lost.requests
    ]


def test_the_low_end_of_the_dry_run_is_a_good_model(play):
    settings = {"suite": "small", "limit": 4, "assist": ["none", "explore"], "memory": "summary"}
    with ChatServer(solver) as server:
        play(server, **settings)
    (model,) = estimate(models=Model("fake", base_url=server.url), **settings).models
    tokens = sum(rough_tokens(message["content"]) + 5 for request in server.requests for message in request.messages)
    assert (model.calls.low, model.cost) == (server.answered, None)
    assert model.input_tokens.low == pytest.approx(tokens, rel=0.15)


def test_a_probe_is_estimated_at_one_call():
    world = drawn("@...G")
    plan = Plan([Condition("m", Model("openai:gpt-4.1"))], [world], probes=[Probe(0, world, "RR", {})], repeats=3)
    planned = estimate_plan(plan)
    assert (planned.models[0].calls, len(planned.first_prompt)) == ((3, 3), 6)
    assert "3 probes" in str(planned)


def test_a_dry_run_needs_no_key_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    result = cli("run", "--study", "paper", "--model", "openai:gpt-4.1", "--dry-run", "--out", tmp_path / "run.db")
    assert (result.code, list(tmp_path.iterdir())) == (0, [])
    assert re.search(
        r"You are walking.*Step 0\..*216 episodes.*calls.*tokens.*cost +\$[\d.]+ to \$", result.out, re.DOTALL
    )


def test_a_dry_run_with_a_run_file_prices_what_is_left(play, cli, tmp_path):
    out = tmp_path / "run.db"
    settings = {"suite": "small", "limit": 2, "repeats": 2, "memory": ["none", "summary"]}
    with ChatServer(solver) as server:
        settings["models"] = Model("fake", base_url=server.url, price=Price(1, 1))
        whole = estimate(out=out, **settings).models[0]
        first = play(server, max_tokens=whole.input_tokens.low // 2, concurrency=3, **settings)
        answered, stored = server.answered, out.read_bytes()
        planned = estimate(out=out, **settings)
        assert out.read_bytes() == stored
        play(server, **settings)
    (left,) = planned.models
    assert 0 < left.episodes == first.unfinished < whole.episodes
    assert left.calls.low == server.answered - answered
    assert left.cost.low < 0.7 * whole.cost.low
    assert re.search(r"episodes left to play in .*has already taken \$", str(planned), re.DOTALL)
    assert estimate(out=out, **settings).rows()[0]["cost_high"] == 0
    assert estimate(out=out, **settings | {"strategy": "explore"}).episodes == whole.episodes
    with pytest.raises(InputError, match="settings differ"):
        estimate(out=out, **settings | {"seed": 1})


def test_a_dry_run_shows_each_conditions_prompt_on_request(cli):
    flags = ("run", "--model", "openai:gpt-6-luna", "--suite", "small", "--limit", 1, "--dry-run")
    flags += ("--strategy", "base", "explore")
    assert cli(*flags).out.count("[system]") == 1
    _, base, explore = cli(*flags, "--show-prompts").out.split("The first prompt of openai:gpt-6-luna ")
    assert base.startswith("[strategy=base]")
    assert [system_prompt(Factors(strategy="explore")) in text for text in (base, explore)] == [False, True]


@pytest.mark.parametrize(("name", "cached"), [("claude-haiku-4-5", False), ("claude-sonnet-5-5", True)])
def test_the_dry_run_takes_no_discount_for_prompts_too_short_to_cache(name, cached):
    model = Model(f"anthropic:{name}", price=Price(1, 0, 0))
    (planned,) = estimate(models=model, worlds=[drawn("@" + "." * 30 + "G")]).models
    assert (planned.cost.low < planned.input_tokens.low / 1e6) == cached
