"""How often the 95% intervals hold the truth, and how often the gate is wrong, on the suites' own designs.

Scripted agents play many more seeds than a suite has. That population's values stand for the truth. Each trial draws
a suite's worth of task graphs from it, with all their worlds, and analyses them as one run.

    python benchmarks/coverage.py [--trials 500] [--parts paper wide link] [--keep FOLDER]
"""

import argparse
import random
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

import misstep
from misstep.analysis.differences import differences
from misstep.analysis.gate import WORSE, gate
from misstep.analysis.link import r_squared_interval, success_link
from misstep.analysis.metrics import HEADLINE, LAPSES
from misstep.analysis.summary import summarize
from misstep.analysis.table import Table
from misstep.envs.grid.generation.suites import SUITES, suite_worlds

STOCHASTIC = [
    "noisy:explore=0.05,exploit=0.05",
    "noisy:explore=0.3,exploit=0.3",
    "noisy:explore=0,exploit=0.9",
    "forgetful",
    "random",
]
AGENTS = ["frontier", *STOCHASTIC]
POPULATION_SEEDS = {"paper": 100, "semantic": 30, "small": 200, "layout": 40, "wide": 30, "large": 20}
# The metrics and aggregation behind each column.
READINGS = [
    ("success", ["success"], "mean"),
    ("rates", HEADLINE[1:], "mean"),
    ("rates", HEADLINE[1:], "pooled"),
    ("steps on success", ["steps_on_success"], "pooled"),
]
COLUMNS = ["success", "rates", "steps on success", "differences"]


def population(suite, folder):
    """For each part of the design, its blocks: the worlds that share one task graph and seed, by world and repeat."""
    worlds = suite_worlds(suite, seeds=POPULATION_SEEDS[suite], first_seed=1000)
    run = misstep.run(agents=AGENTS, worlds=worlds, repeats=2, out=folder / f"{suite}.db", progress=False)
    seeds = {world.id: world.seed for world in worlds}
    blocks = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for row in run.rows():
        slim = {key: value for key, value in row.items() if value is not None and key not in ("cases", "errors")}
        blocks[row["graph_id"], seeds[row["world_id"]]][row["world_id"]][row["repeat"]].append(slim)
    strata = defaultdict(list)
    for block in blocks.values():
        strata[frozenset(first[0]["setting"] for first, _ in block.values())].append(list(block.values()))
    return list(strata.values())


def draw(suite, strata, rng):
    """Two independent passes over one drawn suite. Each world's two repeats are dealt out at random."""
    passes = [], []
    for stratum in strata:
        for number, block in enumerate(rng.choices(stratum, k=SUITES[suite].seeds)):
            for repeats in block:
                for rows, dealt in zip(passes, rng.sample(repeats, 2), strict=True):
                    # A story keeps its graph whatever the seed. Any other graph drawn twice counts as two.
                    graph = dealt[0]["graph_id"] + ("" if SUITES[suite].stories else f"/{number}")
                    rows += [{**row, "world_id": f"{row['world_id']}/{number}", "graph_id": graph} for row in dealt]
    return passes


def measure(rows):
    """Each (value, low, high), for every agent and for the difference between neighbours in AGENTS."""
    table, found = Table.of(rows), {}
    for column, metrics, aggregate in READINGS:
        for one in summarize(table, metrics=metrics, aggregate=aggregate):
            found[column, one.metric, aggregate, one.group["condition"]] = one.value, one.low, one.high
        if column != "steps on success":
            for one in differences(table, metrics=metrics, pairs=pairwise(AGENTS), aggregate=aggregate):
                found["differences", one.metric, aggregate, one.condition] = one.difference, one.low, one.high
    return found


def false_alarms(first, second):
    """Each stochastic agent's second pass, gated against its first with no margin at all."""
    table = Table.of([*first, *({**row, "condition": f"{row['condition']} again"} for row in second)])
    for agent in STOCHASTIC:
        both = table.where("condition", agent, f"{agent} again")
        for metric in HEADLINE:
            (check,) = gate(both, [(f"{agent} again", agent)], metrics=metric, margin=0)
            yield (agent, metric), check.verdict == WORSE


def simulate(suite, trials, folder):
    strata, rng = population(suite, folder), random.Random(0)
    worlds = [repeats for stratum in strata for block in stratum for repeats in block]
    # The truth is what single passes give: averaging the repeats first would change which nulls are left out.
    truth = measure(
        {**row, "world_id": f"{row['world_id']}/{row['repeat']}"} for one, two in worlds for row in (*one, *two)
    )
    held, alarms = defaultdict(list), defaultdict(list)
    for _ in range(trials):
        first, second = draw(suite, strata, rng)
        for key, (_, low, high) in measure(first).items():
            if low is not None and truth[key][0] is not None:
                held[key].append(low - 1e-9 <= truth[key][0] <= high + 1e-9)
        for key, alarm in false_alarms(first, second):
            alarms[key].append(alarm)
    cells = [suite, str(len({row["graph_id"] for row in first}))]
    for column in COLUMNS:
        # An agent that hardly ever succeeds has steps on success in too few trials to give a share.
        shares = [fmean(hits) for key, hits in held.items() if key[0] == column and len(hits) >= trials / 2]
        cells.append(f"{fmean(shares):.1%} ({min(shares):.1%})")
    shares = [fmean(hits) for hits in alarms.values()]
    print("|", " | ".join([*cells, f"{fmean(shares):.1%} ({max(shares):.1%})"]), "|", flush=True)


def simulate_link(trials, folder):
    """Draws a few agents from many, and asks whether their interval holds the R² of all."""
    chances = [step / 10 for step in range(10)]
    agents = [f"noisy:explore={explore},exploit={exploit}" for explore in chances for exploit in chances]
    rows = list(misstep.run(agents=agents, suite="paper", out=folder / "link.db", progress=False).rows())
    rng = np.random.default_rng(0)
    for metric in HEADLINE[1:]:
        link = success_link(rows, metric)
        x, y = np.log10([point.error_rate for point in link.points]), np.array([point.success for point in link.points])
        shares = []
        for size in (5, 13, 29):
            fits = [r_squared_interval(x[drawn], y[drawn]) for drawn in rng.integers(len(x), size=(trials, size))]
            shares.append(f"{fmean(low <= link.r_squared <= high for _, low, high in fits):.1%} with {size} agents")
        print(f"R² of {metric}, {link.r_squared:.2f} over {len(x)} agents, is held by", ", ".join(shares))


def simulate_probes(trials, folder):
    """Draws a few probes from many, and asks whether their interval holds the lapse on all."""
    answers = defaultdict(list)
    for row in misstep.probe(agents=STOCHASTIC, probes=3000, out=folder / "probes.db", progress=False).probe_rows():
        answers[row["probe"]].append(row)
    truth = summarize([row for rows in answers.values() for row in rows], metrics=LAPSES)
    rng, every = random.Random(0), list(answers.values())
    for size in (60, 300):
        held = []
        for _ in range(trials):
            found = summarize([row for rows in rng.sample(every, size) for row in rows], metrics=LAPSES)
            held.append([one.low <= true.value <= one.high for one, true in zip(found, truth, strict=True)])
        shares = np.mean(held, axis=0)
        print(f"Lapses on {size} probes: {shares.mean():.1%} ({shares.min():.1%})", flush=True)


def main():
    parts = [*POPULATION_SEEDS, "probes", "link"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the populations for the next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        print("Mean over agents and metrics, and the worst of them in brackets.")
        print("| suite | graphs |", " | ".join(COLUMNS), '| false "worse" |')
        for suite in POPULATION_SEEDS:
            if suite in options.parts:
                simulate(suite, options.trials, folder)
        if "probes" in options.parts:
            simulate_probes(options.trials, folder)
        if "link" in options.parts:
            simulate_link(options.trials, folder)


if __name__ == "__main__":
    main()
