"""Tells what a file holds from its content, since its name may say anything."""

import os
import re
from pathlib import Path

from misstep.errors import InputError
from misstep.io.lines import STANDARD_INPUT, PathLike, head_of

RUN, PAGE, ROWS = "a run file", "an HTML page", "a run's exported rows"
WORLDS, FINDINGS = "a file of worlds", "the output of misstep trace"
PARQUET, ZIP, TAR = "a Parquet table", "a zip archive", "a tar archive"
JSON, SETTINGS, TEXT = "a file of JSON", "a file of settings", "a text or a table"
DAMAGED = "a file that cannot be read"
TAR_START = r"(?s)(?=.{0,257}\0).{0,257}ustar"
_SIGNATURES = {
    b"SQLite format 3\0": RUN,
    b"\x89PNG": "a PNG image",
    b"%PDF": "a PDF file",
    b"\xff\xd8\xff": "a JPEG image",
    b"PAR1": PARQUET,
    b"PK\3\4": ZIP,
}
# The first that matches the start of a text names its kind.
_TEXTS = {
    TAR: TAR_START,
    PAGE: r"(?i)\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html)",
    "an SVG image": r"(?s)\s*(?=<).*?<svg",
    ROWS: r"(?=.*\bcondition\b)(?=.*\bworld_id\b)(?=.*\brepeat\b)(?=.*\brules\b)",
    FINDINGS: r'[\s\[]*\{\s*"id":.{1,999}?\s*"file":.{1,999}?\s*"format": ?"[\w-]+",\s*"steps": ?\d',
    WORLDS: r'[\s\[]*\{\s*"format": ?"misstep|(?s:(?:.*?\n)?map:)',
    JSON: r"\s*[\[{]",
    SETTINGS: r"(?:\s*#.*\n)*\s*(?:---|[\w-]+(?::\s| ?= ?))",
    "a binary file": r"(?s).*?\0",
}


def binary_kind(path: PathLike) -> str | None:
    """The kind that a file's first bytes name, if any. A pipe is left alone, since it can be read only once."""
    if path == STANDARD_INPUT or not Path(path).is_file() or not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        start = file.read(16)
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)


def kind_of(path: Path) -> str | None:
    """What a file holds, by its content and whatever its compression. None if it is missing or empty."""
    if not path.is_file():
        return None
    if kind := binary_kind(path):
        return kind
    try:
        head = head_of(path)
    except InputError:
        return DAMAGED
    if not head.strip():
        return None
    return next((kind for kind, pattern in _TEXTS.items() if re.match(pattern, head)), TEXT)
