"""python -m benchmarks.skills: whether `compare` names the right skill, and episode lapses find the planted values.

Each trial is a run on the 250 worlds of `wide`, with its episodes drawn from a pool of scripted ones.
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.pools import Pool
from misstep.analysis.answers import answers
from misstep.analysis.metrics import EPISODE_LAPSES, SKILLS
from misstep.analysis.summary import summarize

BASE = (0.4, 0.4, 0.4)
# The skill that differs, and the two agents' planted lapses.
PAIRS = [
    ("exploration", (0.7, 0.4, 0.4), BASE),
    ("exploitation", (0.4, 0.7, 0.4), BASE),
    ("exploration", (0.8, 0.4, 0.4), (0, 0.4, 0.4)),
    ("exploitation", (0.4, 0.8, 0.4), (0.4, 0, 0.4)),
]
RECOVERED = (0.6, 0.1, 0.35)


def noisy(lapses):
    return "noisy:explore={},exploit={},mixed={}".format(*lapses)


def naming(folder, seeds, trials):
    agents = dict.fromkeys(lapses for _, *pair in PAIRS for lapses in pair)
    pools = {lapses: Pool(folder, noisy(lapses), "wide", seeds, seed) for seed, lapses in enumerate(agents)}
    print("| Planted | Its skill named | The other | Mixed | The paper's rate for the other differs |")
    for skill, *pair in PAIRS:
        rng, other, found = random.Random(0), SKILLS[1 - SKILLS.index(skill)], []
        for _ in range(trials):
            worlds = pools[BASE].draw_worlds(rng)
            rows = [
                row for name, lapses in zip("ab", pair, strict=True) for row in pools[lapses].play(name, worlds, rng)
            ]
            (answer,) = answers(rows)
            named = answer.better + answer.worse
            rate = answer.differences[f"{other}_error_rate"]
            found.append((skill in answer.better, other in named, "mixed" in named, rate.distinguishable))
        shares = " | ".join(f"{fmean(column):.1%}" for column in zip(*found, strict=True))
        print(f"| {pair[0]} against {pair[1]} | {shares} |", flush=True)


def recovery(folder, seeds, trials):
    print("| Budget | Lapse | Planted | Mean | Within 0.05 | Interval holds it |")
    for budget in (3, 10):
        pool, rng = Pool(folder, noisy(RECOVERED), "wide", seeds, budget, budget=budget), random.Random(0)
        runs = [summarize(pool.play("a", pool.draw_worlds(rng), rng), metrics=EPISODE_LAPSES) for _ in range(trials)]
        for skill, planted, found in zip(SKILLS, RECOVERED, zip(*runs, strict=True), strict=True):
            near = fmean(abs(one.value - planted) <= 0.05 for one in found)
            held = fmean(one.low <= planted <= one.high for one in found)
            mean = fmean(one.value for one in found)
            print(f"| {budget} | {skill} | {planted} | {mean:.3f} | {near:.1%} | {held:.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=150, help="the pool's size, in seeds of 25 worlds")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the pools for the next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        naming(options.keep or Path(folder), options.seeds, options.trials)
        recovery(options.keep or Path(folder), options.seeds, options.trials)


if __name__ == "__main__":
    main()
