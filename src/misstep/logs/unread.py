"""Tells a log that could not be read, which is an error, from the other files that lie among logs."""

import re
from pathlib import Path

from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.lines import head_of

LOG_MARK = re.compile(
    r"""["'](?:role|observations?|(?:tool|function)[-_]?(?:call|use|result|response|name|input|output)s?)["']\s*:
      | ["']:\s*["'](?:tool|function)[-_]?(?:call|use|result|response)
      | ["'](?:messages|steps|trajectory|conversations?|history|events|spans|turns)["']\s*:\s*\[\s*\{
      | ["'](?:tool|action|command)["']\s*:[^\n]{0,2000}?["'](?:result|output|response)["']\s*:
      | ^Observation(?:[ ]\d+)?:
      | \A[^\n]{0,200}?\b(?:role|tool|tool_name|action)"?[,;\t]""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_TEXT_SUFFIXES = {".log", ".txt", ".out", ".csv", ".tsv"}
_ADVICE = {
    kinds.RUN: " See misstep report.",
    kinds.ROWS: " See misstep report.",
    kinds.ZIP: " Unpack it, and name the folder. Save a spreadsheet as CSV.",
    kinds.TAR: " Unpack it, and name the folder.",
}


class NotALogError(InputError):
    """Nothing in a file is an episode of a known format."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place, self.cause = place, cause


def other_kind(path: Path) -> str | None:
    """What the file is, if that rules out a log."""
    kind = kinds.kind_of(path)
    return None if kind == kinds.PARQUET else kind


def not_a_log(kind: str) -> str:
    return f"it is {kind}, and not a log.{_ADVICE.get(kind, '')}"


def looks_like_a_log(path: Path) -> bool:
    """Whether a file seems to be an agent's log. Source code and documents that only quote a log do not count."""
    try:
        head = head_of(path, 2**20)
    except InputError:
        return False
    if kind := other_kind(path):
        return kind == kinds.TAR and bool(LOG_MARK.search(head))
    is_data = head.lstrip().startswith(("{", "[")) or not _TEXT_SUFFIXES.isdisjoint(path.suffixes)
    return is_data and bool(LOG_MARK.search(head))
