"""Leaves out the arguments that only comment on a call. A model words them anew each time, which would hide a loop."""

import re
from functools import lru_cache
from typing import Any

from misstep.loops.words import word_set, words_in

_COMMENTS = word_set("explanation justification rationale reason reasoning thought thoughts intent purpose why")
_CAPTIONS = word_set("description summary")  # these comment on code or a file, and elsewhere are the point of a call
_CODE = ("command", "cmd", "code", "script")


def without_commentary(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    comments = _comments(tool, tuple(arguments))
    return {key: _plain(tool, key, value) for key, value in arguments.items() if key not in comments}


def _plain(tool: str, key: str, value: Any) -> Any:
    if isinstance(value, str) and key in _CODE and "#" in value:  # the lines that open it, and the end of a single line
        return re.sub(r"\A(?:#.*+\n\s*+)++(?=.)|(?<=\S) {1,4}# [^\"'\n]{0,200}+\Z", "", value)
    if isinstance(value, list):
        return [_plain(tool, "", item) for item in value]
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return without_commentary(tool, value) or value
    return value


@lru_cache(maxsize=256)
def _comments(tool: str, keys: tuple[str, ...]) -> frozenset[str]:
    """A tool for thinking has nothing but commentary, and so keeps it."""
    unneeded = _COMMENTS
    if any(key in _CODE or "path" in words_in(key) for key in keys):
        unneeded |= (_CAPTIONS | {"title"} if "code" in keys else _CAPTIONS) - set(words_in(tool))
    comments = {key for key in keys if not unneeded.isdisjoint(words_in(key))}
    is_thinking = re.search("(?i)think|thought|reason|reflect|plan", tool) or (not tool and len(comments) == len(keys))
    return frozenset(() if is_thinking else comments)
