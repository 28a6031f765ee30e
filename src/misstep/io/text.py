"""Makes text from users and models safe for terminals, spreadsheets and SQLite, and formats numbers for messages."""

import json
import re
import unicodedata
from collections.abc import Iterable

# C0 and C1 controls (but not tab or newline), bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # Persian, Indic scripts and emoji are spelled with them


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal does not act on them."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def is_name(text: str) -> bool:
    """Whether the text is visible and on one line. Unlike `isprintable`, it allows wide spaces and joiners."""
    return bool(text.strip()) and (text.isprintable() or all(map(_is_part_of_a_name, text)))


def _is_part_of_a_name(mark: str) -> bool:
    return mark.isprintable() or mark in _JOINERS or unicodedata.category(mark) in ("Zs", "Cn")


def encodable(text: str) -> str:
    """The text without the halves of surrogate pairs, which neither SQLite nor a request can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def spreadsheet_safe(value: object) -> object:
    """Escapes a CSV cell so that a spreadsheet does not run it as a formula."""
    if not isinstance(value, str):
        return value
    value = printable(value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.2g}" if cost >= 1e-4 else f"${cost:.6f}"


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Joins names as in "a, b and c". If there are more than `most`, it ends as in "a, b and 5 others"."""
    words = list(map(str, names))
    if most and len(words) > most:
        words[most - 1 :] = [count(len(words) - most + 1, "other")]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
