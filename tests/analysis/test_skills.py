"""Skills that were planted are the ones found. `benchmarks/skills.py` does the same on many seeds."""

import html
import re

import pytest

import misstep
from misstep.analysis.metrics import EPISODE_LAPSES
from tests.support.planted import planted_run


def noisy(explore, exploit, mixed=0.4):
    return f"noisy:explore={explore},exploit={exploit},mixed={mixed}"


@pytest.mark.parametrize(("weak", "skill"), [(noisy(0.7, 0.4), "exploration"), (noisy(0.4, 0.7), "exploitation")])
def test_only_the_skill_that_differs_is_named(tmp_path, weak, skill):
    run = misstep.run(agents=[noisy(0.4, 0.4), weak], suite="wide", limit=100, out=tmp_path / "run.db")
    (answer,) = misstep.compare(run).answers
    assert (answer.better, answer.worse) == ((), (skill,))


def test_where_the_papers_rate_blames_the_other_skill_one_line_says_so(tmp_path):
    agents = {"agents": [noisy(0, 0.4), noisy(0.8, 0.4)], "label": ["good", "poor"], "seed": 2}
    found = misstep.compare(misstep.run(**agents, suite="wide", out=tmp_path / "run.db"))
    assert found.answers[0].worse == ("exploration",)
    assert "disagree with the lapses (exploitation error is lower for poor against good)" in found.findings[1]


@pytest.mark.parametrize("budget", [3, 10])
def test_episode_lapses_recover_the_planted_chances_at_any_budget(tmp_path, budget):
    run = misstep.run(agents=noisy(0.6, 0.1, 0.35), suite="wide", budget=budget, out=tmp_path / "run.db")
    for found, planted in zip(misstep.summarize(run, metrics=EPISODE_LAPSES), (0.6, 0.1, 0.35), strict=True):
        assert found.value == pytest.approx(planted, abs=0.05)
        assert found.low < planted < found.high


def test_agents_that_never_err_are_told_apart_by_waste_and_style(tmp_path):
    run = misstep.run(agents=["frontier", "frontier:pick=gain"], suite="small", out=tmp_path / "run.db")
    (answer,) = misstep.compare(run).answers
    assert "so errors cannot separate them" in answer.sentence
    assert "wasted steps" in answer.sentence
    assert "frontier:pick=gain explores first more often" in answer.sentence


@pytest.mark.slow  # it makes 2,500 calls to model servers
def test_the_first_screen_says_which_model_memory_helps_and_how(tmp_path, cli):
    run = planted_run(tmp_path / "run.db")
    printed = cli("compare", run.path).out.splitlines()
    assert printed[0].startswith("explorer: memory=summary helps in exploring (lapse 0.00 against")
    assert printed[1].startswith("exploiter: memory=summary helps in exploiting (lapse 0.00 against")
    assert printed[2].startswith("unmoved: memory=summary shows no clear effect on any skill, and does not clearly")
    named = [(*one.better, *one.worse) for one in misstep.compare(run).answers]
    assert named == [("exploration",), ("exploitation",), ()]
    assert len(printed) <= 25
    misstep.report(run, out=tmp_path / "report.html")
    items = re.findall(r"<li>(.*?)</li>", (tmp_path / "report.html").read_text("utf-8"))
    assert [html.unescape(re.sub("</?b>", "", item)) for item in items[:3]] == printed[:3]
