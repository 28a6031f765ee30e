"""python -m benchmarks.costs: the calls and dollars that each way takes to tell two scripted agents apart.

Each agent plays a large pool of worlds and of probes, from which runs are drawn. A way's size is the least at which
four runs in five give the right verdict. With early stopping that size is the run's limit, and the cost is the mean.
Tokens are those of the default prompts that a model would have been sent for the same moves.
"""

import argparse
import random
import tempfile
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import misstep
from misstep.agents.lm.factors import Factors, as_reply, system_prompt
from misstep.analysis.decisions import decide
from misstep.analysis.intervals import POWER
from misstep.analysis.looks import FIRST_LOOK, RULE_FIELD, looks
from misstep.analysis.metrics import METRICS
from misstep.analysis.table import Table
from misstep.core.verdict import AGENT
from misstep.runs.estimate import rough_tokens

BASE = "noisy:explore=0.3,exploit=0.3"
# The better agent, the worse one, and the skill that is compared.
PAIRS = [
    (BASE, "noisy:explore=0.5,exploit=0.3", "exploration"),
    (BASE, "noisy:explore=0.3,exploit=0.5", "exploitation"),
    ("forgetful:k=16", "forgetful:k=8", "exploration"),
]
WAYS = {"episodes": ["success", "episode_{}_lapse"], "set-1": ["{}_lapse"], "set-2": ["{}_lapse"]}
INPUT, CACHED, OUTPUT = 1, 0.1, 5  # dollars for a million tokens
REPLY_TOKENS = (10, 1000)  # a long reply is thinking, which later prompts do not hold
LEAST_CACHED, CACHE_BLOCK = 1024, 128  # OpenAI caches a prefix of this many tokens or more, in blocks
TOKENS_AROUND_A_MESSAGE = 5
MOST_DRAWS = 3000
SIZES = sorted({round(FIRST_LOOK * 1.07**step) for step in range(92)})
_READ = ("setting", "success", "third", "error", "chance", "probe")
_SIZES_OF_WALKS = {}  # every agent gets a probe's prompt


class Draw(NamedTuple):
    """One agent on one world: an episode, or the answers to that world's probes."""

    rows: list[dict]
    calls: int
    input_cost: float


@cache
def tokens(text):
    return rough_tokens(text) + TOKENS_AROUND_A_MESSAGE


def prompt_sizes(stored):
    """The tokens of the prompt before each move that the agent made itself."""
    world = stored.world()
    episode = misstep.ScoredEpisode(world, len(stored.moves))
    seen = [episode.observation, *map(episode.step, stored.moves[:-1])]
    turns = [
        tokens(world.wording.describe(one, None)) + (tokens(as_reply(one.move)) if one.step else 0) for one in seen
    ]
    sizes = accumulate(turns, initial=tokens(system_prompt(Factors())))
    return [size for size, mover in zip(list(sizes)[1:], stored.movers, strict=True) if mover == AGENT]


def input_cost(prompts):
    """For prompts of which each begins with the one before."""
    cached = sum(size - size % CACHE_BLOCK for size in prompts[:-1] if size >= LEAST_CACHED)
    return (INPUT * (sum(prompts) - cached) + CACHED * cached) / 1e6


def draws_of(run, probes, histories):
    """For each world, its repeats. Without shared `histories`, each probe counts as a world of its own."""
    grouped = defaultdict(lambda: defaultdict(list))
    for stored in run.episodes(probes=probes):
        row = stored.row
        slim = {name: value for name, value in row.items() if name in _READ or "_choice" in name or "_chance" in name}
        place = row["probe"] if probes and not histories else row["world_id"]
        key = row["world_hash"], stored.moves[:-1], stored.movers
        if key not in _SIZES_OF_WALKS:
            _SIZES_OF_WALKS[key] = prompt_sizes(stored)
        grouped[place][row["repeat"]].append((slim, _SIZES_OF_WALKS[key]))

    def draw(played):
        prompts = [size for _, sizes in played for size in sizes]
        return Draw([row for row, _ in played], len(prompts), input_cost(prompts))

    return {place: list(map(draw, repeats.values())) for place, repeats in grouped.items()}


class Trial:
    """One simulated run of a better agent against a worse, which grows as far as it is asked to."""

    def __init__(self, pools, metric, seed):
        self._pools, self._metric, self._rng = pools, metric, random.Random(seed)
        self._worlds, self._draws = list(pools[0]), []

    def _start(self, size):
        while len(self._draws) < size:
            world = self._rng.choice(self._worlds)
            self._draws.append([self._rng.choice(pool[world]) for pool in self._pools])
        return self._draws[:size]

    def verdict(self, size, early):
        """True if the better agent is shown to be better, False if the worse is, and else None."""
        rows = [
            row | {"condition": name, "world_id": number, "world_hash": number, RULE_FIELD: early}
            for number, both in enumerate(self._start(size))
            for name, draw in zip(("better", "worse"), both, strict=True)
            for row in draw.rows
        ]
        (found,) = decide(Table(rows), self._metric, pairs=[("worse", "better")])
        return (found.difference < 0) == (METRICS[self._metric].better == "higher") if found.settled else None

    def spent(self, size):
        """Calls, and then dollars for each length of reply."""
        draws = [draw for both in self._start(size) for draw in both]
        calls, sent = sum(draw.calls for draw in draws), sum(draw.input_cost for draw in draws)
        return calls, *(sent + calls * reply * OUTPUT / 1e6 for reply in REPLY_TOKENS)


def fixed_plan(trials):
    """The least size that is enough, and what it takes on average."""

    def is_enough(size):
        misses = accumulate(not trial.verdict(size, early=False) for trial in trials)
        return all(missed <= round((1 - POWER) * len(trials)) for missed in misses)

    coarse = next(end for end in range(10, len(SIZES), 9) if is_enough(SIZES[end]))
    size = SIZES[bisect_left(SIZES, True, max(0, coarse - 10), coarse, key=is_enough)]
    return size, np.mean([trial.spent(size) for trial in trials], axis=0)


def early_stopping(trials):
    """The least limit that is enough, and what a run under it takes on average."""
    stops, right = {}, 0
    for limit in takewhile(lambda size: size <= MOST_DRAWS, looks()):
        for trial in trials:
            if trial not in stops and (verdict := trial.verdict(limit, early=True)) is not None:
                stops[trial], right = limit, right + verdict
        if right >= POWER * len(trials):
            return limit, np.mean([trial.spent(stops.get(trial, limit)) for trial in trials], axis=0)
    raise SystemExit(f"no verdict within {MOST_DRAWS:,} draws")


def main(folder, ways, worlds, probes, repeats, runs):
    agents = list(dict.fromkeys(agent for pair in PAIRS for agent in pair[:2]))

    @cache
    def pool(agent, way, skill):
        # A seed for each agent. Under one seed, noisy agents slip at the same steps, as two models would not.
        seed = agents.index(agent)
        out = folder / f"{seed}-{way}-{skill}-{worlds}-{probes}-{repeats}.db"
        common = {"agents": agent, "seed": seed, "out": out, "progress": False}
        if way == "episodes":
            run = misstep.run(suite="small", seeds=worlds // 2, **common)
        elif way == "set-1":
            run = misstep.probe(probes=probes, **common)
        else:
            run = misstep.probe(probe_set=2, skill=skill, probes=min(probes, 1500), repeats=repeats, **common)
        return draws_of(run, probes=way != "episodes", histories=way == "set-2")

    for better, worse, skill in PAIRS:
        print(f"\n`{better}` against `{worse}`\n\n| Way | Stops | Size | Calls | $, short replies | $, long replies |")
        for way, metric in ((one, name.format(skill)) for one in ways for name in WAYS[one]):
            pools = [pool(agent, way, skill if way == "set-2" else None) for agent in (better, worse)]
            for stops, measure in (("at the end", fixed_plan), ("early", early_stopping)):
                size, (calls, short, long) = measure([Trial(pools, metric, seed) for seed in range(runs)])
                print(f"| {way}, {metric} | {stops} | {size:,} | {calls:,.0f} | {short:.3f} | {long:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ways", nargs="+", choices=list(WAYS), default=list(WAYS))
    parser.add_argument("--worlds", type=int, default=2000, help="the size of the pool of `small` worlds")
    parser.add_argument("--probes", type=int, default=6000, help="the size of the pool of probes")
    parser.add_argument("--repeats", type=int, default=2, help="answers to each probe of the second set")
    parser.add_argument("--runs", type=int, default=200, help="runs drawn for each way")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the pools for the next time")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        main(options.pop("keep") or Path(scratch), **options)
