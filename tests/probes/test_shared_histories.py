"""Asking the second set: the order, the cache marks, the price and the intervals."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest

import misstep
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors
from misstep.analysis.metrics import LAPSES
from misstep.api.running import estimate_probes
from misstep.runs.estimate import rough_tokens
from misstep.runs.probes import load_probes
from tests.support.fake_models import solver
from tests.support.model_servers import AnthropicServer, ChatServer

SECOND = {"probe_set": 2, "progress": False}


def by_history(requests):
    """The requests in the order of their arrival, told apart by the first observation, which names the goal."""
    found = defaultdict(list)
    for request in requests:
        found[request.messages[1]["content"]].append(request)
    return list(found.values())


def marked_prefixes(request):
    """What Anthropic would cache: the turns up to each mark."""
    turns = [message["content"] for message in request.messages[1:]]
    sent = request.body["messages"]
    return [turns[: place + 1] for place, turn in enumerate(sent) if "cache_control" in json.dumps(turn)]


def ask_anthropic(monkeypatch, out, **settings):
    with AnthropicServer(reply=lambda messages: '{"move": "up"} MY OWN WORDS') as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        misstep.probe(models="anthropic:claude-sonnet-4-5", probes=20, out=out, **SECOND, **settings)
    return server.requests


def test_a_history_is_asked_one_probe_at_a_time_and_histories_side_by_side(tmp_path):
    with ChatServer(reply=solver, delay=0.03) as server:
        result = misstep.probe(models="m", base_url=server.url, probes=30, out=tmp_path / "run.db", **SECOND)
    assert 1 < server.most_in_flight <= 3
    assert [len(history) for history in by_history(server.requests)] == [10, 10, 10]
    for history in by_history(server.requests):
        assert all(two.messages[: len(one.messages)] == one.messages for one, two in pairwise(history))
    assert [result.lapses()[0][lapse] for lapse in LAPSES] == [0, 0, 0]


@pytest.mark.parametrize("settings", [{}, {"memory": "summary"}, {"reply_style": "reason"}, {"loop_warning": True}])
def test_each_probe_reads_what_the_last_one_cached_and_holds_no_answer(monkeypatch, tmp_path, settings):
    requests = ask_anthropic(monkeypatch, tmp_path / "run.db", **settings)
    assert not any("MY OWN WORDS" in json.dumps(request.body) for request in requests)
    for history in by_history(requests):
        marks = list(map(marked_prefixes, history))
        assert list(map(len, marks)) == [1, *[2] * 8, 1]
        for request, written, read in zip(history, marks, marks[1:], strict=False):
            assert written[-1] == read[0]
            assert len(request.body["messages"]) - len(written[-1]) == (2 if settings else 0)


def test_a_sliding_window_pays_for_no_cache(monkeypatch, tmp_path):
    assert not any(map(marked_prefixes, ask_anthropic(monkeypatch, tmp_path / "run.db", history="4")))


def test_a_history_that_always_fails_does_not_block_the_others(tmp_path):
    goal = load_probes(1, probe_set=2)[0].world.goal
    with ChatServer(fault=lambda messages: "500" if goal in messages[1]["content"] else None) as server:
        settings = {"models": "m", "base_url": server.url, "probes": 30, "concurrency": 1, "out": tmp_path / "run.db"}
        assert misstep.probe(**settings, **SECOND).lapses()[0]["probes"] == 20
        server.fault = lambda messages: None
        assert misstep.probe(**settings, **SECOND).lapses()[0]["probes"] == 30
    assert server.answered == 30


def test_the_dry_run_prices_what_is_cached(tmp_path):
    settings = {"models": "m", "probe_set": 2, "probes": 60, "price": "1,0,0.1"}
    with ChatServer() as server:
        misstep.probe(base_url=server.url, out=tmp_path / "run.db", progress=False, **settings)
        (estimate,) = estimate_probes(base_url=server.url, **settings).models
    cost = 0
    for history in by_history(server.requests):
        sizes = [sum(rough_tokens(message["content"]) + 5 for message in one.messages) for one in history]
        cost += (sizes[-1] + 0.1 * sum(sizes[:-1])) / 1e6
    assert estimate.cost.low == pytest.approx(cost, rel=0.1)
    assert estimate.cost.high > 3 * cost


def test_the_shortest_histories_fit_8192_tokens_with_room_to_spare():
    for last in load_probes(probe_set=2)[9::10]:
        episode = misstep.ScoredEpisode(last.world, chance=False)
        episode.play(last.script)
        conversation = Conversation(Factors(memory="summary"), episode.observations[0])
        for observation in episode.observations[1:]:
            conversation.add(observation)
        assert sum(rough_tokens(message.text) + 5 for message in conversation.messages()) < 8192 / 2


class Moody:
    """Flawless on some histories, and random on the others."""

    def move(self, history):
        flawless = sum(map(ord, history.latest.goal)) % 2
        return history.rng.choice(history.knowledge.frontier_moves() if flawless else history.legal_moves)


def test_intervals_allow_for_the_shared_history():
    rows = misstep.probe(agents=[Moody, "noisy:explore=0.5"], skill="exploration", probes=600, **SECOND).lapses()
    bunched, spread = (row["exploration_lapse_high"] - row["exploration_lapse_low"] for row in rows)
    assert bunched > 1.5 * spread


@pytest.mark.parametrize("probe_set", [1, 2])
def test_one_skill_is_asked_alone_and_its_answers_count_later(cli, tmp_path, probe_set):
    asked = ("probe", "--agent", "random", "--probe-set", probe_set, "--out", tmp_path / "run.db", "--json")
    alone = json.loads(cli(*asked, "--skill", "exploitation", "--probes", 20).out)
    assert (alone["probes"], alone["exploration_lapse"], alone["mixed_lapse"]) == (20, None, None)
    every = cli(*asked, "--probes", 60)
    assert "40 new, 20 already" in every.err
    assert json.loads(every.out)["exploitation_lapse"] == alone["exploitation_lapse"]
    assert json.loads(cli(*asked, "--skill", "exploitation", "--probes", 20).out) == alone


def test_a_run_file_holds_one_set(cli, tmp_path):
    asked = ("probe", "--agent", "random", "--probes", 10, "--out", tmp_path / "run.db")
    cli(*asked)
    assert "probe_set" in cli(*asked, "--probe-set", 2).err
    assert len(list(misstep.Run(tmp_path / "run.db").probe_rows())) == 10


def test_another_environment_is_refused_by_name(cli):
    result = cli("probe", "--agent", "random", "--env", "textworld:coin")
    assert result.code == 2
    assert "only on the grid, not in textworld:coin" in result.err


def test_a_lapse_of_nothing_points_elsewhere(cli):
    assert "wasted steps" not in cli("probe", "--agent", "random", "--probe-set", 2).out
    said = cli("probe", "--agent", "random", "noisy:explore=0.8", "--probe-set", 2).out
    assert "can't be told from 0 for noisy:explore=0.8 (exploitation)." in said
    assert "wasted steps" in said
    assert "--env" in said


@pytest.mark.parametrize("lengths", [[48], [48, 144]])
def test_the_report_plots_lapse_against_length_if_it_varies(cli, tmp_path, lengths):
    run, page = tmp_path / "run.db", tmp_path / "page.html"
    misstep.probe(agents=["frontier", "random"], skill="mixed", length=lengths, probes=120, out=run, **SECOND)
    assert cli("report", run, "--out", page).code == 0
    text = page.read_text(encoding="utf-8")
    assert ("Lapse against the length of the history" in text) == (len(lengths) > 1)
    assert "too easy to rank" in text
