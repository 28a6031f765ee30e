"""The loop monitor beside simpler rules, on logs with outcomes.

python benchmarks/loops.py LOGS...
"""

import json
import sys
from collections import Counter
from pathlib import Path

from misstep.logs.reading import read_logs
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor


def repeats(items, length, times):
    """Whether some stretch of `length` items comes `times` times running."""
    starts = range(len(items) - length * times + 1)
    return any(items[start : start + length] * times == items[start : start + length * times] for start in starts)


RULES = {
    "A cycle of 1-5 calls, 5 times running": lambda row, steps: any(
        repeats([call for call, _ in steps], length, 5) for length in range(1, 6)
    ),
    "One call and result 4 times running, or ABABAB": lambda row, steps: repeats(steps, 1, 4) or repeats(steps, 2, 3),
    "The stale score alone, at 3": lambda row, steps: row["peak_stale"] >= 3,
    "The monitor": lambda row, steps: row["looping"],
    "More than 9 steps": lambda row, steps: row["steps"] > 9,
    "More than 32 steps": lambda row, steps: row["steps"] > 32,
}


def compare_rules(paths):
    counts, files = Counter(), {}
    for episode in read_logs(paths):
        steps = [(json.dumps([call.tool, call.arguments]), call.result) for call in episode.calls()]
        row, file = EpisodeWatch(episode, LoopMonitor()).watch().row(), episode.file
        flagged = [name for name, rule in RULES.items() if rule(row, steps)] + [file] * row["looping"]
        counts.update((name, row["success"]) for name in [*flagged, "all", f"all of {file}"])
        files[file] = None
    print(f"Failed episodes flagged, of {counts['all', False]}; successful ones, of {counts['all', True]}")
    for name in RULES:
        print(f"{counts[name, False]:5} {counts[name, True]:5}  {name}")
    for name in files:
        shares = (f"{counts[name, success]} of {counts[f'all of {name}', success]}" for success in (False, True))
        print(f"The monitor on {Path(name).name}: {'; '.join(shares)}")


if __name__ == "__main__":
    compare_rules(sys.argv[1:])
