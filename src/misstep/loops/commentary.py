"""Leaves out the arguments that only comment on a call. A model words them anew each time, which would hide a loop."""

import re
from functools import lru_cache
from typing import Any

from misstep.loops.words import word_set, words_in

_COMMENTS = word_set(
    "explanation explain justification rationale reason reasoning motivation thought thoughts thinking intent purpose"
    " why commentary remark"
)
# For some tools these are the point of the call: captions seldom, and headings often.
_CAPTIONS = word_set("description summary comment comments note notes annotation")
_HEADINGS = word_set("title label instruction goal progress")
_PAYLOADS = word_set(
    "path file filename filepath command cmd code script content body text message values data query pattern sql url"
    " email selector"
)
_LOOKING = word_set("get list read screenshot snapshot status reload refresh")
_TAKES_WORDS = word_set(
    "create add update edit new post log save record report generate send submit remember search find"
)
_THINKING = word_set("think thinking sequentialthinking thought reason reflect plan")
_CODE = ("command", "cmd", "code")


def without_commentary(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    remarks = _remarks(tool, tuple(arguments))
    return {key: _plain(key, item, tool) for key, item in arguments.items() if key not in remarks}


def _plain(key: str, value: Any, tool: str) -> Any:
    """Deeper in, a description is most often data, as in a list of tasks, so only comments go."""
    if isinstance(value, str):
        if key in _CODE and "#" in value:  # the lines that open it, and the end of a single line
            return re.sub(r"\A(?:#.*+\n\s*+)++(?=.)|(?<=\S) {1,4}# [^\"'\n]{0,200}+\Z", "", value)
    elif isinstance(value, list):
        return [_plain("", item, tool) if isinstance(item, dict) else item for item in value]
    elif isinstance(value, dict) and all(isinstance(name, str) for name in value):
        kept = {name: item for name, item in value.items() if not _is_comment(name)}
        return {name: _plain(name, item, tool) for name, item in kept.items()} if kept else value
    return value


@lru_cache(maxsize=256)
def _is_comment(key: str) -> bool:
    return not _COMMENTS.isdisjoint(words_in(key)) or words_in(key) in (("request", "id"), ("idempotency", "key"))


@lru_cache(maxsize=256)
def _remarks(tool: str, keys: tuple[str, ...]) -> frozenset[str]:
    in_tool = set(words_in(tool))
    nouns = {key: (words_in(key) or ("",))[-1] for key in keys if not _is_comment(key)}
    comments = frozenset(keys) - nouns.keys()
    others = [key for key, noun in nouns.items() if noun not in _CAPTIONS and noun not in _HEADINGS]
    if in_tool & _THINKING or not (in_tool or others):
        return frozenset()
    if any(not _PAYLOADS.isdisjoint(words_in(key)) for key in others):
        unneeded = _CAPTIONS if in_tool & _TAKES_WORDS - {"edit"} else _CAPTIONS | _HEADINGS
    elif (others or in_tool & _LOOKING) and not in_tool & _TAKES_WORDS:
        unneeded = _CAPTIONS
    else:
        return comments
    named = {word.removesuffix("s") for word in in_tool}  # as `comment` is by `add_comment`
    return comments | {key for key, noun in nouns.items() if noun in unneeded and noun.removesuffix("s") not in named}
