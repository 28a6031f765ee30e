"""python -m benchmarks.needs_skills: whether `compare` names the right skill in diagnosed logs.

The rows are simulated. A need that is hard to find is also hard to use, which flatters an agent that finds less.
"""

import argparse
import random
from statistics import fmean

from misstep.analysis.answers import answers
from misstep.analysis.matching import contrast_within
from misstep.analysis.metrics import METRICS
from misstep.analysis.table import Table
from tests.support.diagnosed_rows import planted_logs

STRONG = (0.9, 0.4)
WEAK = {"exploration": (0.1, 0.4), "exploitation": (0.9, 0.0)}
DESIGNS = ((100, 1), (50, 4), (500, 1))  # tasks, and trials of each


def plain_shares_differ(table):
    """Whether `used_share` would differ if each agent's were taken over all the needs that it found."""
    metric, weak = METRICS["used_share"], table.codes("condition") == 1
    parts = metric.read(table)
    kept = parts.opportunities > 0
    # Without `env`, these are pooled over every task, as a plain share would be.
    plain = Table([row | {"env": None} for row in table])
    return contrast_within(plain, metric, (parts, kept & weak), (parts, kept & ~weak), "mean").contrast.p_value < 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    print("| Weak skill | Tasks, trials | That skill named | The other named | Plain `used_share` differs |")
    for skill, weak in WEAK.items():
        (other,) = WEAK.keys() - {skill}
        for tasks, trials in DESIGNS:
            rng, found = random.Random(1), []
            for _ in range(runs):
                table = Table.of(planted_logs(rng, {"strong": STRONG, "weak": weak}, tasks, trials))
                (answer,) = answers(table)
                found.append((skill in answer.worse, other in answer.better + answer.worse, plain_shares_differ(table)))
            shares = " | ".join(f"{fmean(column):.1%}" for column in zip(*found, strict=True))
            print(f"| {skill} | {tasks}, {trials} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
