"""python -m benchmarks.unpaired: how often the intervals hold the truth when agents played different worlds.

Two scripted agents play many worlds in each of three settings, and those values stand for the truth. Each trial gives
each agent its own random draw of worlds, with a different number in each setting.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import misstep
from misstep.analysis.differences import differences
from misstep.analysis.summary import summarize
from misstep.analysis.table import Table
from misstep.envs.grid.generation.suites import suite_worlds

AGENTS = ("noisy:explore=0.3,exploit=0.3", "noisy:explore=0.6,exploit=0.4")
METRICS = ("success", "exploration_error_rate", "exploitation_error_rate", "episode_exploration_lapse", "progress")
SIZES = ((2, 4), (5, 15), (20, 40))  # the least and the most worlds of one agent in one setting
_SETTINGS = (0, 4, 8)  # of the suite's nine: an easy, a middling and a hard one


def population(folder, seeds):
    """Each agent's rows in each setting. `progress` stands for a log's own field, on a scale of 0 to 100."""
    worlds = suite_worlds("paper", seeds=seeds, first_seed=1000)
    settings = list(dict.fromkeys(str(world.setting) for world in worlds))
    worlds = [world for world in worlds if settings.index(str(world.setting)) in _SETTINGS]
    rows = defaultdict(list)
    for seed, agent in enumerate(AGENTS):
        for row in misstep.run(
            agents=agent, worlds=worlds, seed=seed, out=folder / f"{seed}.db", progress=False
        ).rows():
            rows[agent, row["setting"]].append(row | {"progress": 100 * row["coverage"], "graph_id": row["world_id"]})
    return rows


def true_difference(pools, table, metric):
    """A lapse is pooled, so its settings weigh as they do in the trial. The other metrics weigh them equally."""
    values = {key: summarize(rows, metrics=metric)[0].value for key, rows in pools.items()}
    settings = table.levels("setting")
    pooled = metric.endswith("lapse")
    weights = [part.numbers("exploration_chance_errors").sum() if pooled else 1 for part in settings.values()]
    return fmean([values[AGENTS[1], name] - values[AGENTS[0], name] for name in settings], weights)


def extreme_chances(trials):
    """Made-up successes in five settings, most of them nearly always won or lost, where a spread is hard to see."""
    chances = {"a": (0.99, 0.97, 0.95, 0.9, 0.05), "b": (0.95, 0.9, 0.85, 0.8, 0.02)}
    truth, rng, held = fmean(chances["b"]) - fmean(chances["a"]), random.Random(0), []
    for _ in range(trials):
        rows = [
            {
                "condition": name,
                "setting": setting,
                "world_id": (name, setting, world),
                "success": rng.random() < chance,
            }
            for name in chances
            for setting, chance in enumerate(chances[name])
            for world in range(rng.randint(5, 15))
        ]
        (one,) = differences(rows, metrics="success")
        held.append(one.low <= truth <= one.high)
    print(f"With chances of success near 0 and 1, and 5 to 15 worlds in each of five settings: {fmean(held):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=400, help="the worlds in each setting")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pools = {key: Table.of(rows) for key, rows in population(Path(folder), options.seeds).items()}
    print("| Worlds in a setting |", " | ".join(METRICS), "|")
    for least, most in SIZES:
        rng, held = random.Random(0), defaultdict(list)
        for _ in range(options.trials):
            drawn = [row for pool in pools.values() for row in rng.sample(pool.rows, rng.randint(least, most))]
            table = Table.of(drawn)
            for one in differences(table, metrics=METRICS):
                if one.low is not None and not one.paired:
                    held[one.metric].append(one.low <= true_difference(pools, table, one.metric) <= one.high)
        print(f"| {least} to {most} |", " | ".join(f"{fmean(held[metric]):.1%}" for metric in METRICS), "|", flush=True)
    extreme_chances(options.trials)


if __name__ == "__main__":
    main()
