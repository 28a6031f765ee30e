"""Fits the names of places into boxes of two lines, so that they can still be told apart."""

import textwrap
from collections.abc import Sequence
from os.path import commonprefix

from misstep.io.text import printable

_LINE_LENGTHS = (6, 9, 12, 16)  # letters
_LEAD_IN = 4  # letters shown before the first that differs


def line_length(places: Sequence[str]) -> int:
    return next((n for n in _LINE_LENGTHS if all(_fits(place, n) for place in places)), _LINE_LENGTHS[-1])


def labels(places: Sequence[str], letters: int) -> dict[str, str]:
    """A long name loses its middle. Where several then read alike, as addresses do, a line shows where they differ."""
    names = {place: " ".join(printable(place).split()) for place in places}
    lines = {place: _lines(name, letters) for place, name in names.items()}
    for kept in (0, -1):
        alike: dict[tuple[str, ...], list[str]] = {}
        for place, label in lines.items():
            alike.setdefault(label, []).append(place)
        for label, group in alike.items():
            if len(different := list({names[place] for place in group})) > 1:
                start = max(0, len(commonprefix(different)) - _LEAD_IN)  # noqa: RUF071, since these are no paths
                lines |= {place: (label[kept], _excerpt(names[place], start, letters)) for place in group}
    return {place: "\n".join(label) for place, label in lines.items()}


def _fits(name: str, letters: int) -> bool:
    lines = textwrap.wrap(name[:100], letters, break_long_words=False)
    return len(lines) <= 2 and all(len(line) <= letters for line in lines)


def _lines(name: str, letters: int) -> tuple[str, ...]:
    lines = textwrap.wrap(name[:100], letters)
    return tuple(lines) if len(lines) <= 2 else (name[:letters], f"…{name[1 - letters :]}")


def _excerpt(name: str, start: int, letters: int) -> str:
    rest = name[start:]
    return f"…{rest}" if len(rest) < letters else f"…{rest[: letters - 2]}…"
