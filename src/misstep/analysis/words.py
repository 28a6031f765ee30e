"""Lists of names, in a sentence."""

from collections.abc import Iterable

from misstep.io.text import count


def listed(names: Iterable[object], most: int | None = None) -> str:
    """As in "a, b and c". Beyond `most` names, the rest are counted."""
    words = list(map(str, names))
    if most and len(words) > most:
        words[most - 1 :] = [count(len(words) - most + 1, "other")]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
