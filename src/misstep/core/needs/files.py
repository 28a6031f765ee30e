"""Checks whether the agent was shown, and then changed, each file that a reference patch changes."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from misstep.core.diagnosis import Evidence, NeedReading
from misstep.core.needs.calls import words_of
from misstep.core.needs.record import EpisodeRecord, NumberedCall, flat_text, one_line, reading

_SHORTEST_LINE = 9  # shorter lines, such as `else:`, occur in any file and are no evidence
_NEARBY_LINES = 5
_MOST_EVIDENCE = 40  # lines that are listed for a file
_EDITING_WORDS = {"edit", "editor", "write", "replace", "insert", "create", "patch", "change", "append"}
_EDITING_COMMAND = re.compile(
    r"\b(?:sed|perl) +(?:-\w+ +)*-\w*i|apply_patch|git apply|\bpatch +-|\.write(?:lines|_text)?\("
)
_PATH = re.compile(r"[\w./+@-]+")
_WRITTEN_TO = re.compile(r"""(?:>|\btee(?: -a)?) *['"]?([\w./+@-]+)""")
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,\d+)? @@")
_NO_FILE = "/dev/null"


@dataclass
class Hunk:
    old_lines: list[str] = field(default_factory=list)  # context and removed
    changed: set[int] = field(default_factory=set)  # numbers in the old file; an added line has that of the next


def changed_files(diff: str) -> dict[str, list[Hunk]]:
    """The hunks of each existing file in a unified diff. Unlike a strict parser, it accepts a cut-off diff."""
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


_own_files = lru_cache(maxsize=1)(changed_files)


@dataclass(frozen=True)
class FileNeed:
    path: str
    hunks: list[Hunk]

    def read(self, record: EpisodeRecord) -> NeedReading:
        """Finds the need's status. The file is found if half of a hunk was shown, or lines near one were changed."""
        found_step, evidence = min((_shown(hunk, record) for hunk in self.hunks), key=_by_step, default=(0, []))
        patch, met_step = record.episode.patch, None
        own = None if patch is None else _own_files(patch).get(self.path)
        if patch is None or own is not None:
            steps = sorted(record.steps, key=lambda step: step.number < (found_step or 0))  # after the evidence first
            met_step = next((step.number for step in steps if _edits(step, self.path)), None)
        if own is not None and met_step is None:
            met_step = record.steps[-1].number if record.steps else 0  # where it submitted the patch
        if found_step is None and not (own and self._is_near(own)):
            met_step = None
        return reading(self.path, "file", evidence[:_MOST_EVIDENCE], found_step, met_step)

    def _is_near(self, own: list[Hunk]) -> bool:
        changed = {number for hunk in own for number in hunk.changed}
        wanted = (number for hunk in self.hunks for number in hunk.changed)
        return any(not changed.isdisjoint(range(at - _NEARBY_LINES, at + _NEARBY_LINES + 1)) for at in wanted)


def file_needs(patch: str) -> list[FileNeed]:
    """A need for each existing file that the patch changes."""
    return [FileNeed(path, hunks) for path, hunks in changed_files(patch).items()]


def _shown(hunk: Hunk, record: EpisodeRecord) -> tuple[int | None, list[Evidence]]:
    """The step by which half of the hunk's lines had been shown, and those lines."""
    lines = dict.fromkeys(line for line in map(one_line, hunk.old_lines) if len(line) >= _SHORTEST_LINE)
    evidence = [Evidence(text=line, step=record.first_shown(line)) for line in lines]
    steps = [0, *sorted(one["step"] for one in evidence if one["step"] is not None)]
    half = (len(lines) + 1) // 2
    return steps[half] if half < len(steps) else None, evidence


def _by_step(shown: tuple[int | None, list[Evidence]]) -> tuple[bool, bool, int]:
    """A sort key that puts first the hunks that were shown, then those with evidence, and then the earliest."""
    step, evidence = shown
    return step is None, not evidence, step or 0


def is_an_edit(step: NumberedCall) -> bool:
    command = step.arguments.get("command") if isinstance(step.arguments, dict) else None
    if _EDITING_WORDS.isdisjoint(words_of(step.tool)):
        return bool(_EDITING_COMMAND.search(f"{step.tool} {flat_text(step.arguments)}"))
    return command != "view"


def _edits(step: NumberedCall, path: str) -> bool:
    """Whether the step edits the file. Its result is searched too, as some editors name the open file only there."""
    text, result = flat_text(step.call.arguments), str(step.call.result)[:300]
    if (path not in text and f"/{path} (" not in result) or step.failed:
        return False
    named = _PATH.findall(f"{text} {result}") if is_an_edit(step) else _WRITTEN_TO.findall(text)
    return any(one == path or one.endswith(f"/{path}") for one in named)
