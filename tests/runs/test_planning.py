"""A dry run says how large a run must be to show a difference, and what each way costs."""

import json
from functools import cache

import pytest

import misstep
from misstep.errors import InputError

MODEL = misstep.Model("m", base_url="http://127.0.0.1:1/v1", price=(1, 5, 0.1))


@cache
def ways(**settings):
    """The ways by whole episodes. Setting `names` leaves out those by probes, which take most of the time."""
    usual = {"models": MODEL, "memory": ["none", "summary"], "suite": "small", "names": "symbolic"}
    found = misstep.estimate(**usual | settings)
    return {(way.command, way.metric): way for way in found.ways}


def test_the_size_for_success_is_the_textbooks_and_grows_with_the_comparisons():
    # Two shares near 50%, 20 points apart: 2 x 0.25 x (1.96 + 0.84)^2 / 0.2^2 is 98, and 100 with Student's t.
    one = ways(margin=0.2)["run", "success"]
    assert 100 <= one.size <= 110 < one.limit
    assert ways(margin=0.1)["run", "success"].size == 400
    assert ways(margin=0.2, memory=("none", "summary", "summary:walls=off"))["run", "success"].size > one.size


def test_the_cost_of_a_way_is_that_of_a_run_of_its_size():
    way = ways(margin=0.2)["run", "episode_exploitation_lapse"]
    (whole,) = misstep.estimate(models=MODEL, memory=["none", "summary"], suite="small", limit=way.size).models
    assert (*way.calls, *way.cost) == pytest.approx((*whole.calls, *whole.cost), rel=0.15)


def test_a_run_of_the_planned_size_shows_a_planted_difference_about_four_times_in_five(tmp_path):
    size = ways(margin=0.2)["run", "episode_exploration_lapse"].size
    runs = [
        misstep.run(agents=f"noisy:explore={lapse},exploit=0.4", suite="small", seeds=25 * size, seed=seed, out=out)
        for seed, (lapse, out) in enumerate([(0.3, tmp_path / "a.db"), (0.5, tmp_path / "b.db")])
    ]
    pairs = list(zip(*(sorted(run.rows(), key=lambda row: row["world_id"]) for run in runs), strict=True))
    samples = [[row for pair in pairs[start::50] for row in pair] for start in range(50)]
    gaps = [misstep.compare(rows, metrics="episode_exploration_lapse").differences[0] for rows in samples]
    assert 33 <= sum(gap.distinguishable for gap in gaps) <= 46


def test_the_command_prints_each_way_and_writes_no_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = f"--model m --base-url {MODEL.base_url} --memory none summary --dry-run --margin 0.2"
    text = cli("run", *line.split(), "--suite", "small", "--price", "1,5,0.1").out.partition(
        "To show a true difference of 0.2"
    )[2]
    assert all(words in text for words in ("success", "episode_exploration_lapse", " probes ", "$"))
    _, *rows = map(json.loads, cli("probe", *line.split(), "--json").out.splitlines())
    assert {(row["unit"], row["cost_low"]) for row in rows} == {("world", None), ("probe", None)}
    assert not list(tmp_path.iterdir())


def test_a_size_beyond_the_worlds_or_the_probes_that_there_are_is_marked():
    text = str(misstep.estimate(agents=["random", "frontier"], suite="small", margin=0.1))
    assert all(cell in text for cell in ("400 worlds*", "up to 2,000 probes*", "up to 5,000 probes\n"))
    assert "The plan has 60 worlds, and --seeds makes more." in text
    assert "`probe --probe-set 2 --skill exploration` has only 1,500 probes." in text


@pytest.mark.parametrize("margin", [0, 5, 1e-9, float("nan"), "0.1"])
def test_a_margin_that_cannot_be_planned_for_is_refused(margin):
    with pytest.raises(InputError, match="margin must be"):
        ways(margin=margin)
