"""Runs that stop once their comparisons are settled."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from string import ascii_uppercase

import pytest

import misstep
from misstep.errors import InputError
from tests.support.fake_models import erratic, solver
from tests.support.model_servers import ChatServer, faults_in_turn
from tests.support.worlds import drawn

FAR_APART = ["noisy:explore=0.8", "noisy:explore=0.2"]
THREE = ["random", "noisy:explore=0.4", "noisy:explore=0.1"]
RULE = {"until_decided": "success", "progress": False}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sizes(run):
    return list(Counter(row["condition"] for row in run.rows()).values())


def walks(run):
    return [(row["condition"], row["world_id"], row["moves"]) for row in run.rows()]


def test_a_large_effect_is_decided_within_50_wide_worlds_and_compare_agrees():
    run = misstep.run(agents=FAR_APART, suite="wide", out="run.db", **RULE)
    (decision,) = run.decisions
    assert (decision.outcome, decision.difference > 0, decision.n <= 50) == ("differ", True, True)
    assert (run.new, run.spared, run.unfinished) == (2 * decision.n, 500 - 2 * decision.n, 0)
    found = misstep.compare("run.db", metrics="success")
    assert (found.differences[0].low, found.differences[0].distinguishable) == (decision.low, True)
    fixed = misstep.run(agents=FAR_APART, suite="wide", limit=decision.n, out="fixed.db", progress=False)
    assert walks(fixed) == walks(run)
    assert misstep.compare(fixed, metrics="success").differences[0].low > decision.low
    again = misstep.run(agents=FAR_APART, suite="wide", out="run.db", **RULE)
    assert (again.new, again.decisions) == (0, run.decisions)


def test_the_rule_reaches_the_gate_the_report_and_exported_rows(tmp_path):
    run = misstep.run(agents=FAR_APART, suite="small", out="run.db", **RULE)
    (check,) = misstep.compare(run.frame(), baseline=FAR_APART[0], margin=0.1).checks
    assert check.low == run.decisions[0].low
    misstep.report("run.db", out="report.html")
    assert "wherever the run stopped" in (tmp_path / "report.html").read_text("utf-8")


def test_a_settled_condition_stops_costing_while_the_others_go_on():
    run = misstep.run(agents=THREE, suite="small", out="run.db", **RULE)
    first, second, third = sizes(run)
    assert first < second == third
    gaps = misstep.compare(run, metrics="success").differences
    assert [(one.n, one.distinguishable) for one in gaps] == [(one.n, one.settled) for one in run.decisions]


def test_a_plan_that_grows_stops_where_the_whole_plan_would():
    whole = misstep.run(agents=THREE, suite="small", out="whole.db", **RULE)
    for limit in (4, 7, 11, None):
        grown = misstep.run(agents=THREE, suite="small", limit=limit, out="grown.db", **RULE)
    assert (walks(grown), grown.decisions) == (walks(whole), whole.decisions)


@pytest.mark.slow
def test_a_run_that_is_killed_within_a_stage_resumes_to_the_same_stop(write_module):
    write_module(
        "mortal",
        """
        import os

        class Wanderer:
            starts = 0

            def move(self, history):
                Wanderer.starts += len(history) == 1
                if Wanderer.starts == int(os.environ.get("DIES_IN_EPISODE", -1)):
                    os._exit(9)
                return history.rng.choice(history.legal_moves)
        """,
    )
    settings = {"agents": ["mortal:Wanderer", "noisy:explore=0.5"], "suite": "small", "workers": 1, **RULE}
    script = f"import misstep; misstep.run(out='killed.db', **{settings})"
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | {"DIES_IN_EPISODE": "8"}).returncode == 9
    resumed, calm = (misstep.run(out=out, **settings) for out in ("killed.db", "calm.db"))
    assert 0 < resumed.new < calm.new
    assert (walks(resumed), resumed.decisions) == (walks(calm), calm.decisions)


def test_the_rule_stays_in_force_when_a_run_is_extended_without_it():
    misstep.run(agents=FAR_APART, suite="small", out="run.db", **RULE)
    longer = misstep.run(agents=FAR_APART, suite="small", out="run.db", progress=False)
    assert sizes(longer) == [60, 60]
    assert "wherever the run stopped" in misstep.compare(longer, metrics="success").notes[0]


def test_more_seeds_go_on_from_the_worlds_already_played():
    settings = {"agents": ["frontier", "sweep"], "suite": "small", "out": "run.db", **RULE}
    before = set(walks(misstep.run(seeds=5, **settings)))
    after = misstep.run(seeds=50, margin=0.3, **settings)
    (decision,) = after.decisions
    assert (len(before), decision.outcome) == (20, "within_margin")
    assert before < set(walks(after))
    assert sizes(after) == [decision.n] * 2


def test_a_run_that_ends_undecided_says_so_and_a_margin_settles_it(cli):
    command = ["run", "--agent", "frontier", "sweep", "--suite", "small", "--until-decided", "success", "--out"]
    result = cli(*command, "open.db")
    assert result.code == 0
    assert "Undecided: The data cannot tell" in result.out
    assert "The plan ended with 1 of 1 comparison undecided" in result.out
    result = cli(*command, "settled.db", "--margin", 0.2)
    assert "Decided: sweep is within 20.0 points of frontier on success" in result.out
    assert result.out.endswith("not needed.\n")


def test_a_study_file_holds_the_rule_and_its_reference_only_keeps_up(tmp_path):
    (tmp_path / "study.yaml").write_text(
        f"agents: {FAR_APART}\nreference: [frontier]\nworlds: {{suite: small}}\nuntil_decided: success\nmargin: 0.05\n"
    )
    run = misstep.run(study="study.yaml", out="run.db", progress=False)
    (decision,) = run.decisions
    assert sizes(run) == [decision.n] * 3
    assert decision.n < 60


def test_each_assist_is_a_comparison():
    run = misstep.run(study="bottleneck", agents="noisy:explore=0.9", margin=0.25, out="run.db", **RULE)
    assert [one.outcome for one in run.decisions] == ["differ", "within_margin", "differ"]
    assert misstep.compare(run).bottlenecks[0].bottleneck == "exploration"


def test_probes_stop_early_without_touching_the_episodes_beside_them(cli):
    misstep.run(agents=["random", "frontier"], suite="small", limit=2, out="run.db", progress=False)
    command = "probe --agent random frontier --until-decided exploration_lapse --out run.db --json"
    result = cli(*command.split())
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert (result.code, [line["unfinished"] for line in lines]) == (0, [0, 0])
    assert lines[0]["probes"] == lines[1]["probes"] < 300
    assert f"Decided: {misstep.compare('run.db', metrics='exploration_lapse').differences[0].sentence}" in result.err
    assert {row["until_decided"] for row in misstep.Run("run.db").rows()} == {None}


@pytest.fixture
def models():
    """Plays a good stand-in for a model against a bad one, whose server can be given faults."""
    worlds = [drawn(f"@.{goal}", goal, id=goal) for goal in ascii_uppercase]
    with ExitStack() as stack:
        servers = [stack.enter_context(ChatServer(reply, keep=False)) for reply in (solver, erratic)]
        both = [misstep.Model(name, base_url=server.url) for name, server in zip("ab", servers, strict=True)]

        def play(out, **settings):
            return misstep.run(models=both, worlds=worlds, budget=1, out=out, **RULE, **settings)

        play.servers = servers
        yield play


def test_the_stopping_point_owes_nothing_to_concurrency_or_caps(models):
    calm = models("calm.db", concurrency=1)
    calls = sum(server.answered for server in models.servers)
    assert (calm.decisions[0].outcome, calm.spared > 0) == ("differ", True)
    assert calls == sum(row["calls"] for row in calm.rows())
    tokens = sum(row["input_tokens"] for row in calm.rows())
    capped = models("busy.db", concurrency=32, max_tokens=tokens * 4 // 5)
    assert ("cap" in capped.stopped, capped.spared) == (True, 0)
    assert not any(one.settled for one in capped.decisions)
    busy = models("busy.db", concurrency=32)
    assert (walks(busy), busy.decisions) == (walks(calm), calm.decisions)
    assert sum(server.answered for server in models.servers) == 2 * calls


def test_no_look_is_taken_past_an_interrupted_episode(models, monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "0")
    first = {}

    def always_in_one_world(messages):
        return "500" if messages[1] == first.setdefault("prompt", messages[1]) and len(messages) == 2 else None

    models.servers[1].fault = always_in_one_world
    broken = models("run.db", concurrency=1)
    assert (broken.decisions, broken.unfinished > 0) == ([], True)
    models.servers[1].fault = faults_in_turn("500")
    mended_at_once = models("other.db")
    assert (mended_at_once.unfinished, mended_at_once.decisions[0].outcome) == (0, "differ")
    assert models("run.db").decisions == mended_at_once.decisions


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"until_decided": "sucess"}, "Did you mean 'success'"),
        ({"until_decided": "exploration_lapse"}, "or ask for episode_exploration_lapse"),
        ({"until_decided": "success", "agents": "frontier"}, "needs two things to compare"),
        ({"until_decided": "success", "margin": 5}, "give 0.05"),
        ({"until_decided": "success", "margin": 0}, "above 0"),
        ({"until_decided": ["success", "steps"]}, "one metric"),
        ({"margin": 0.1}, "a margin needs --until-decided"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_before_anything_is_played(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        misstep.run(**{"agents": FAR_APART, "out": "run.db"} | settings)
    assert not list(tmp_path.iterdir())
