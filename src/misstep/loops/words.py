"""Names and labels as words."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")


def word_set(words: str) -> frozenset[str]:
    """Sets of words cost nothing at import, unlike patterns, and a hook starts anew for each call."""
    return frozenset(words.split())


@lru_cache(maxsize=512)
def words_in(text: str) -> tuple[str, ...]:
    """In lower case, with `readFile` and `read_file` as two words."""
    return tuple(map(str.lower, _WORD.findall(text)))
