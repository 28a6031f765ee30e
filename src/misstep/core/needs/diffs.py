"""Reads a unified diff. Agents' patches are often cut off or miscounted, so it takes what it can from one."""

import re
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)? @@")
_NO_FILE = "/dev/null"


@dataclass
class Hunk:
    old_lines: list[str] = field(default_factory=list)  # context and removed
    changed: set[int] = field(default_factory=set)  # numbers in the old file; an added line has that of the next


def changed_files(diff: str) -> dict[str, list[Hunk]]:
    """The hunks of each file that existed before the diff, under its old path."""
    files: dict[str, list[Hunk]] = {}
    hunks: list[Hunk] = []
    hunk, number, left = None, 0, 0
    lines = diff.replace("\r\n", "\n").split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("--- ") and following.startswith("+++ "):
            path = line[4:].split("\t")[0].strip().strip('"')
            hunk, hunks = None, [] if path == _NO_FILE else files.setdefault(path.removeprefix("a/"), [])
        elif header := _HUNK.match(line):
            hunks.append(hunk := Hunk())
            number, left = int(header[1]), int(header[2] or 1)
        elif hunk and line.startswith("+"):
            hunk.changed.add(number)
        elif hunk and left and (not line or line[0] in " -"):
            hunk.old_lines.append(line[1:])
            hunk.changed.update([number] * line.startswith("-"))
            number, left = number + 1, left - 1
    return files
