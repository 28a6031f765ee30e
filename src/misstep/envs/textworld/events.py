"""What the game made of a command, read from Inform's trace of actions and not from the words typed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_RESULT = re.compile(r"\[(?:\(\d+\) )?(.+?) - (succeeded|failed|ended)([^\]]*)\]")
_PARTS = re.compile(r"(taking inventory|looking under|\S+) ?(.*)")
_VERBS = {
    "taking": "take",
    "removing": "take",
    "dropping": "drop",
    "putting": "put",
    "inserting": "insert",
    "opening": "open",
    "closing": "close",
    "locking": "lock",
    "unlocking": "unlock",
    "examining": "examine",
    "searching": "search",
    "looking": "look",
    "looking under": "look under",
    "taking inventory": "inventory",
    "printing": "goal",
    "displaying": "help",
    "going": "go",
    "eating": "eat",
    "drinking": "drink",
    "cooking": "cook",
    "slicing": "slice",
    "dicing": "dice",
    "chopping": "chop",
    "preparing": "prepare meal",
}
_LINKS = {"put": "on", "insert": "into"}
CUTS = ("slice", "dice", "chop")
ENQUIRIES = ("examine", "search", "look", "look under", "inventory", "goal", "help")


class Event(NamedTuple):
    verb: str
    thing: str = ""
    other: str = ""  # the key, the tool, or where the thing is put
    done: bool = True
    hands_full: bool = False

    @property
    def changes_a_thing(self) -> bool:
        return bool(self.thing) and self.verb not in ("go", *ENQUIRIES)

    @property
    def command(self) -> str:
        """One spelling for all that the parser takes to mean the same."""
        rest = f" {_LINKS.get(self.verb, 'with')} {self.other}" if self.other else ""
        return f"{self.verb} {self.thing}".strip() + rest


class TraceReader:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in names}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._named = re.compile(rf"(?<!\S)(?:{longest_first})(?!\S)")

    def events(self, output: str) -> list[Event]:
        """An action that the game turned into another gives both, the inner one first."""
        events = []
        for action, result, reason in _RESULT.findall(output):
            doing, rest = _PARTS.findall(action.lower())[0]
            verb = _VERBS.get(doing, doing)
            names = [self._names[name] for name in self._named.findall(rest) if name]
            thing, other = [*names[: {"take": 1, "prepare meal": 0}.get(verb, 2)], "", ""][:2]
            events.append(Event(verb, thing, other, result == "succeeded", "carrying capacity" in reason))
        return events
