"""Recognises the files that misstep writes, and common binary files, by their content and not by their name."""

import os
import re
from pathlib import Path

from misstep.errors import InputError
from misstep.io.lines import SIGNATURES, STANDARD_INPUT, PathLike, head_of, signature_kind

RUN, PARQUET, ZIP = SIGNATURES[b"SQLite format 3\0"], SIGNATURES[b"PAR1"], SIGNATURES[b"PK\3\4"]
PAGE, ROWS, WORLDS = "an HTML page", "a run's exported rows", "a file of worlds"
FINDINGS, TAR = "the output of misstep trace", "a tar archive"
TAR_START = r"(?s)(?=.{0,257}\0).{0,257}ustar"
# The first pattern that matches the start of a file gives its kind.
_PATTERNS = {
    TAR: TAR_START,
    PAGE: r"(?i)\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html)",
    "an SVG image": r"(?s)\s*(?=<).*?<svg",
    ROWS: r"(?=.*\bcondition\b)(?=.*\bworld_id\b)(?=.*\brepeat\b)(?=.*\brules\b)",
    FINDINGS: r'[\s\[]*\{\s*"id":.{1,999}?\s*"file":.{1,999}?\s*"format": ?"[\w-]+",\s*"steps": ?\d',
    WORLDS: r'[\s\[]*\{(?:\s*"format": ?"misstep|"id":.*?,"places":\{)|(?s:(?:.*?\n)?(?:map|places):)',
    "a binary file": r"(?s).*?\0",
}


def binary_kind(path: PathLike) -> str | None:
    """The binary format that a file's first bytes show, if any. A pipe is not read, as it can be read only once."""
    if path == STANDARD_INPUT or not Path(path).is_file() or not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        return signature_kind(file.read(16))


def kind_of(path: Path) -> str | None:
    """What a file holds, such as "a run file", or None if it is missing, unreadable or of no known kind."""
    if (kind := binary_kind(path)) or not path.is_file():
        return kind
    try:
        head = head_of(path)
    except InputError:
        return None
    return next((kind for kind, pattern in _PATTERNS.items() if re.match(pattern, head)), None)
