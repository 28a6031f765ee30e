"""python -m benchmarks.logs [FOLDER]: what `score --out` and `trace` cost on real coding runs, beside json.loads."""

import json
import sys
import tarfile
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import command_usage, cpu_seconds, print_header, print_row

ROUNDS = 5


def main(needs, folder):
    with tarfile.open(needs / "swe-runs.tar.xz") as archive:
        archive.extractall(folder / "once", filter="data")
    files = sorted((folder / "once").rglob("*.json"))
    for copy in range(10):
        for file in files:
            (link := folder / "ten" / str(copy) / file.name).parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file)
    references = "--references", needs / "swe-references.jsonl.gz"
    outcomes = {"once": ("--outcomes", needs / "swe-outcomes.csv"), "ten": ()}  # one outcome cannot serve ten trials

    def parse():
        for file in files:
            json.loads(file.read_text("utf-8"))

    def usage(name, logs):
        (folder / "run.db").unlink(missing_ok=True)
        if name == "trace":
            return command_usage("trace", folder / logs)
        return command_usage("score", folder / logs, *references, *outcomes[logs], "--out", folder / "run.db")

    print_header("Command", "CPU time over that of `json.loads` (range)", "Peak memory", "At ten times the logs")
    for name in ("score --out", "trace"):
        peak, ratios = usage(name, "once").megabytes, []
        for _ in range(ROUNDS):
            before, command, after = cpu_seconds(parse), usage(name, "once").cpu, cpu_seconds(parse)
            ratios.append(2 * command / (before + after))
        ratio = f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        print_row(f"`{name}`", ratio, f"{peak:.0f} MB", f"{usage(name, 'ten').megabytes:.0f} MB")


if __name__ == "__main__":
    shared = Path(__file__).resolve().parents[2] / "shared" / "data" / "needs"
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]) if sys.argv[1:] else shared, Path(temporary))
