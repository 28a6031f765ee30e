"""The need to change a file, from a reference patch."""

import re
from dataclasses import dataclass
from functools import lru_cache

from misstep.core.diagnosis import Evidence, NeedReading
from misstep.core.needs.calls import words_of
from misstep.core.needs.diffs import Hunk, changed_files
from misstep.core.needs.readings import reading
from misstep.core.needs.record import EpisodeRecord, Step, flat_text, one_line

_SHORTEST_LINE = 9  # shorter ones, such as `else:`, stand in any file
_NEARBY_LINES = 5
_MOST_EVIDENCE = 40  # lines that are listed for a file
_EDITING_WORDS = {"edit", "editor", "write", "replace", "insert", "create", "patch", "change", "append"}
_EDITING_COMMAND = re.compile(
    r"\b(?:sed|perl) +(?:-\w+ +)*-\w*i|apply_patch|git apply|\bpatch +-|\.write(?:lines|_text)?\("
)
_own_files = lru_cache(maxsize=1)(changed_files)


@dataclass(frozen=True)
class FileNeed:
    path: str
    hunks: list[Hunk]

    def read(self, record: EpisodeRecord) -> NeedReading:
        """The file is found with the first hunk of which half was shown, or by a change close to a hunk's."""
        found_step, evidence = min((_shown(hunk, record) for hunk in self.hunks), key=_by_step, default=(0, []))
        edits = [step.number for step in record.steps if _edits(step, self.path)]
        if record.episode.patch is None:
            is_changed = bool(edits)
        else:
            own = _own_files(record.episode.patch).get(self.path)
            is_changed = own is not None
            edits = edits or [record.steps[-1].number if record.steps else 0]  # where it submitted the patch
            if found_step is None and own and self._is_near(own):
                found_step = edits[-1]
        met_step = None
        if is_changed and found_step is not None:
            met_step = next((step for step in edits if step >= found_step), edits[-1])
        return reading(self.path, "file", evidence[:_MOST_EVIDENCE], found_step, met_step)

    def _is_near(self, own: list[Hunk]) -> bool:
        changed = {number for hunk in own for number in hunk.changed}
        wanted = (number for hunk in self.hunks for number in hunk.changed)
        return any(not changed.isdisjoint(range(at - _NEARBY_LINES, at + _NEARBY_LINES + 1)) for at in wanted)


def file_needs(patch: str) -> list[FileNeed]:
    """One for each existing file that the patch changes."""
    return [FileNeed(path, hunks) for path, hunks in changed_files(patch).items()]


def _shown(hunk: Hunk, record: EpisodeRecord) -> tuple[int | None, list[Evidence]]:
    """The step by which half of the hunk's lines had been shown, and those lines."""
    lines = dict.fromkeys(line for line in map(one_line, hunk.old_lines) if len(line) >= _SHORTEST_LINE)
    evidence = [Evidence(text=line, step=record.first_shown(line)) for line in lines]
    steps = [0, *sorted(one["step"] for one in evidence if one["step"] is not None)]
    half = (len(lines) + 1) // 2
    return steps[half] if half < len(steps) else None, evidence


def _by_step(shown: tuple[int | None, list[Evidence]]) -> tuple[bool, bool, int]:
    """A hunk that was shown comes first, and of those one that has lines to point to."""
    step, evidence = shown
    return step is None, not evidence, step or 0


def is_an_edit(step: Step) -> bool:
    command = step.arguments.get("command") if isinstance(step.arguments, dict) else None
    if _EDITING_WORDS.isdisjoint(words_of(step.tool)):
        return bool(_EDITING_COMMAND.search(f"{step.tool} {flat_text(step.arguments)}"))
    return command != "view"


def _edits(step: Step, path: str) -> bool:
    """An editor with an open file names it only in its result."""
    text, result = flat_text(step.arguments), str(step.call.result)[:300]
    if (path not in text and f"/{path} (" not in result) or step.failed:
        return False
    is_named = re.search(rf"(?<![\w-]){re.escape(path)}(?![\w.-])", f"{text} {result}")
    is_written = re.search(rf"(?:>|\btee(?: -a)?) *['\"]?(?:\S*/)?{re.escape(path)}(?![\w.-])", text)
    return bool(is_written or (is_named and is_an_edit(step)))
