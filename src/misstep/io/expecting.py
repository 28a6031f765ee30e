"""Says what a file is, when it was given where another kind is wanted."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.lines import STANDARD_INPUT, PathLike, head_of

WALKS, STUDY, LOG = "a file of walks", "a study", "an agent's log"
_VAGUE = (None, kinds.JSON, kinds.SETTINGS, kinds.TEXT, kinds.DAMAGED)
# Good enough for a message, and not for `kind_of`, on whose word files are skipped or replaced.
_LOOKS = {
    WALKS: r'"(?:moves|actions|scenes)":\s*["\[]|\A.*\b(?:moves|actions)"?(?:[,;\t]|$)|Your task is to',
    kinds.WORLDS: r'^(?:map|places)\s*[:=]|^\[places|"(?:discovery_map|places)":\s*\{|"map":\s*"',
    STUDY: r"^(?:models|agents|factors):",
    LOG: r'"(?:role|tool|tool_calls|tool_name)":',
}
_USES = {
    kinds.RUN: "`misstep show` lists what it holds, and `misstep export` writes its rows.",
    kinds.ROWS: "Give the run file itself, or make one of its episodes with `misstep score --out`.",
    kinds.WORLDS: "It goes after --worlds.",
    kinds.PARQUET: "Save it as JSON Lines or CSV.",
    kinds.ZIP: "Unpack it, or save a spreadsheet as CSV.",
    kinds.TAR: "Unpack it.",
    WALKS: "`misstep score` reads it.",
    STUDY: "It goes after --study.",
    LOG: "`misstep trace` reads it.",
}


def likely_kind(path: Path) -> str | None:
    if (kind := kinds.kind_of(path)) not in (kinds.JSON, kinds.SETTINGS, kinds.TEXT):
        return kind
    head = head_of(path)
    head = first[0] if (first := re.match(r"\s*\{.*\}\n", head)) else head  # JSON Lines are what their first is
    return next((name for name, mark in _LOOKS.items() if re.search(mark, head, re.MULTILINE)), kind)


def use_of(kind: str | None) -> str:
    """A sentence to end a message with, or nothing."""
    return f" {_USES[kind]}" if kind in _USES else ""


@contextmanager
def expecting(path: PathLike, wanted: str, *also: str) -> Iterator[None]:
    """If reading fails inside, and the file is of another kind than these, the error says so first."""
    try:
        yield
    except InputError as error:
        readable = path != STANDARD_INPUT and os.access(path, os.R_OK)
        if not readable or (kind := likely_kind(Path(path))) in (wanted, *also, *_VAGUE):
            raise
        name = os.fspath(path)
        if kind in _LOOKS:
            raise InputError(f"{name} looks like {kind}, and not {wanted}.{use_of(kind)}\n{error}") from None
        raise InputError(f"{name} is {kind}, and not {wanted}.{use_of(kind)}") from None
