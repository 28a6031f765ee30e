"""The CPU time and memory of the loop monitor's step, and the CPU time of `misstep hook`.

python benchmarks/loop_cost.py [LOGS...]

To compare two versions, run it with each on PYTHONPATH.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from statistics import median

from misstep.logs.reading import read_logs
from misstep.loops.monitor import LoopMonitor


def source(number, size):
    lines = (f"def part_{number}_{line}(x):\n    return x + {line}\n" for line in range(size // 30 + 1))
    return "".join(lines)[:size]


def reads(count, size):
    return [({"path": f"src/part_{i}.py"}, source(i, size), "read_file") for i in range(count)]


def short_steps(count):
    return [(f"get item {i}", f"item {i} is in aisle {i % 9}", None) for i in range(count)]


def failing_runs(count):
    output = "npm error Missing script: biuld\nExit Code: 1\nProcess Group PGID: {}"
    return [({"command": "npm run biuld"}, output.format(5100 + 13 * i), "shell") for i in range(count)]


def logged_episodes(paths):
    return [[(call.arguments, call.result, call.tool) for call in episode.calls()] for episode in read_logs(paths)]


def watch(episodes):
    start = time.process_time()
    for steps in episodes:
        monitor = LoopMonitor()
        for action, result, tool in steps:
            monitor.step(action, result, tool=tool)
    return (time.process_time() - start) / sum(map(len, episodes))


def measure_steps(paths):
    loads = {
        "a short step, over 2,000": [short_steps(2_000)],
        "a short step, over 20,000": [short_steps(20_000)],
        "a failing command with a new process id": [failing_runs(2_000)],
        "a read of 1 kB": [reads(500, 1_000)],
        "a read of 10 kB": [reads(100, 10_000)],
        "a read of 100 kB": [reads(10, 100_000)],
        "a read of 1 MB": [reads(2, 1_000_000)],
    }
    if paths:
        loads["a step of the logs"] = logged_episodes(paths)
    for name, episodes in loads.items():
        print(f"{1e6 * min(watch(episodes) for _ in range(3)):9,.0f} µs  {name}")


def measure_memory():
    tracemalloc.start()
    monitor = LoopMonitor(memory=1_000)
    for i in range(1, 10_001):
        monitor.step({"path": f"src/part_{i}.py"}, source(i, 200), tool="read_file")
        if i in (3_000, 10_000):
            print(f"{tracemalloc.get_traced_memory()[0] / 1e6:9.1f} MB  held after {i:,} steps, with memory=1000")
    tracemalloc.stop()


def measure_hook():
    """The whole process, with its bytecode cached as after an install."""
    with tempfile.TemporaryDirectory() as folder:
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder, "XDG_CACHE_HOME": folder}

        def run(code, calls=()):
            batch = [{"tool_name": tool, "tool_input": action, "tool_response": text} for action, text, tool in calls]
            event = {"session_id": "one", "hook_event_name": "PostToolBatch", "tool_calls": batch}
            start = resource.getrusage(resource.RUSAGE_CHILDREN)
            answer = subprocess.check_output(
                [sys.executable, "-c", code, "hook"], input=json.dumps(event).encode(), env=os.environ | cached
            )
            assert b"passed over" not in answer, answer
            return 1e3 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(start[:2]))

        def report(name, code, calls):
            print(f"{median(run(code, [call]) for call in calls):9.0f} ms  {name}")

        hook = "from misstep.cli import main; main()"
        report("Python alone", "pass", failing_runs(15))
        report("the hook, on a failing command", hook, failing_runs(15))
        run(hook, reads(1_000, 2_000))
        report("the hook, on a read of 10 kB after 1,000 steps", hook, reads(15, 10_000))


if __name__ == "__main__":
    measure_steps(sys.argv[1:])
    measure_memory()
    measure_hook()
