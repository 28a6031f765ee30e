"""Against the authors' maps, walks and published figures."""

import gzip
import json
import math
from statistics import fmean

import pytest

import misstep
from misstep.analysis.tally import tally


@pytest.fixture(scope="module")
def bench(shared_data):
    return shared_data / "explo2"


@pytest.mark.parametrize(
    ("rules", "field"), [("released", "errors"), pytest.param("written", "errors_written", marks=pytest.mark.slow)]
)
def test_every_step_of_the_authors_walks(bench, cli, rules, field):
    result = cli(
        "score", bench / "v2-walks.jsonl.gz", "--worlds", bench / "v2-maps.jsonl.gz", "--rules", rules, "--json"
    )
    with gzip.open(bench / "v2-expected.jsonl.gz") as lines:
        expected = [json.loads(line) for line in lines]
    assert (result.code, "warning" in result.err, len(expected)) == (0, False, 3000)
    for row, right in zip(map(json.loads, result.out.splitlines()), expected, strict=True):
        same = ("map_id", "policy", "replicate", "success", "cases")
        assert [row[name] for name in (*same, "errors")] == [right[name] for name in (*same, field)]


@pytest.mark.slow
def test_all_55_published_rates(bench):
    published = json.loads((bench / "v2-published.json").read_text())
    worlds = misstep.worlds(worlds=bench / "v2-maps.jsonl.gz")
    with gzip.open(bench / "v2-walks.jsonl.gz") as lines:
        walks = [json.loads(line) for line in lines]
    figures = [(figure, 6) for figure in published["six_decimals"]]
    figures += [(figure, None) for figure in published["full_precision"]]
    tallies = {}
    for figure, decimals in figures:
        policy, alpha = figure["policy"], figure["alpha"]
        if (policy, alpha) not in tallies:
            rows = misstep.score([walk for walk in walks if walk["policy"] == policy], worlds, budget=alpha)
            tallies[policy, alpha] = tally(rows, "policy")[policy]
        ours = tallies[policy, alpha].mean(figure["metric"])
        assert (
            round(ours, decimals) == figure["mean"] if decimals else math.isclose(ours, figure["mean"], rel_tol=1e-12)
        ), figure
    assert len(figures) == 55


@pytest.mark.slow
def test_the_built_in_agents_match_the_authors_baselines(bench, tmp_path):
    common = {"worlds": bench / "v2-maps.jsonl.gz", "budget": 10, "out": tmp_path / "v2.db"}
    misstep.run(agents=["frontier", "planner"], **common)
    rows = list(misstep.run(agents="random", repeats=3, **common).rows())
    steps = {name: [row["steps"] for row in rows if row["agent"] == name] for name in ("frontier", "planner")}
    assert all(row["success"] for row in rows if row["agent"] != "random")
    assert len(steps["frontier"]) == 250
    assert fmean(steps["planner"]) <= fmean(steps["frontier"]) <= 66
    assert tally(rows, "agent")["random"].mean("exploration_error_rate") == pytest.approx(0.454, abs=0.02)


@pytest.mark.slow
def test_all_v3_maps_run(bench, tmp_path):
    run = misstep.run(
        agents=["frontier", "planner"], worlds=bench / "v3-maps.jsonl.gz", budget=10, out=tmp_path / "r.db"
    )
    assert [row["success"] for row in run.rows()] == [True] * 360
