"""The six kinds of task, from the two sentences that ALFWorld has for each."""

import re
from typing import NamedTuple

from misstep.errors import InputError

APPLIANCES = {"clean": "sinkbasin", "heat": "microwave", "cool": "fridge"}
_TREATMENTS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}
_SENTENCES = [
    re.compile(pattern)
    for pattern in (
        r"put (?:an?|some|(?P<two>two)) (?:(?P<how>clean|hot|cool) )?(?P<thing>\w+) (?:in|on|in/on) (?P<to>\w+)",
        r"(?:find|(?P<how>clean|heat|cool)) (?:an?|some) (?P<thing>\w+) and put it (?:in|on|in/on) (?P<to>\w+)",
        r"find (?P<two>two) (?P<thing>\w+) and put them (?:in|on|in/on) (?P<to>\w+)",
        r"(?:look at|examine) (?:the )?(?P<thing>\w+) (?:under|with) the (?P<lamp>\w+)",
    )
]


class Quest(NamedTuple):
    sentence: str
    thing: str  # kinds, such as "mug" for "mug 2"
    destination: str | None
    lamp: str | None
    treatment: str | None  # a key of APPLIANCES
    how_many: int


def read_quest(sentence: str) -> Quest:
    words = " ".join(sentence.lower().split()).rstrip(".")
    for pattern in _SENTENCES:
        if match := pattern.fullmatch(words):
            part = match.groupdict().get
            how = _TREATMENTS.get(part("how") or "")
            return Quest(words, match["thing"], part("to"), part("lamp"), how, 2 if part("two") else 1)
    raise InputError(
        f"the task {sentence[:200]!r} is in none of ALFWorld's own forms, such as 'put a hot cup in cabinet'. "
        "Goals that people wrote are not read: put the game's own sentence in its place."
    )


def kind_of(name: str) -> str:
    return name.rpartition(" ")[0]
