"""Reads the text that goes in and out of a game: the commands, the answers, and the events in Inform's trace."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_PLAIN = re.compile(r"[a-z0-9 '&#!?-]{1,150}")  # the interpreter takes a backslash or a control character as its own
_CHAINED = re.compile(r"[.,;\n]|\bthen\b")
# The game reads only the first nine letters of a word.
_OUTSIDE_THE_GAME = {
    *("undo", "restart", "restore", "save", "quit", "q", "script", "transcrip", "oops", "o", "version", "verify"),
    *("brief", "normal", "superbrie", "short", "notify", "enable", "disable", "restrict"),
}
_CHANGES_THE_GAME = re.compile(
    r"(?:go|walk|run|enter|[nsew]|north|south|east|west|take|get|pick|drop|put|insert|open|close|lock|unlock|eat|drink"
    r"|cook|slice|dice|chop|prepare|undo|restart|restore|again|g)\b"
)


def tidied(line: str) -> str:
    return re.sub(r"[ \t]+", " ", line.strip().rstrip(". ").lower())


def runs_differently_elsewhere(line: str) -> bool:
    """Tells whether misstep refuses a line that may have changed the game in the harness that recorded it."""
    return bool(refusal(line)) and any(_CHANGES_THE_GAME.match(part.strip()) for part in _CHAINED.split(tidied(line)))


def refusal(line: str) -> str | None:
    """Gives the refusal for a line that would cheat, write a file or take several steps, and None for any other."""
    command = tidied(line)
    if _CHAINED.search(command):
        return "Give one command at a time."
    if not _PLAIN.fullmatch(command):
        return "That is not a command that the game can read."
    if command.split()[0][:9] in _OUTSIDE_THE_GAME or re.search(r"\btw-", command):
        return "That command is not allowed here."
    return None


HEADING = re.compile(r"^-= (.+) =-$", re.MULTILINE)
WON, LOST = "*** The End ***", "*** You lost! ***"
_PROMPT = re.compile(r"(?:\nWould you like to RESTART|(?:^|\n)>).*", re.DOTALL)
_TRACE = re.compile(r"\[[^\]]+\]\n?")


def without_prompt(output: str) -> str:
    """Gives the game's answer, without the prompt and the status line that follow it."""
    return re.sub(r"\n{3,}", "\n\n", _PROMPT.sub("", output)).strip()


def words_of(output: str) -> str:
    return without_prompt(_TRACE.sub("", output))


_RESULT = re.compile(r"\[(?:\(\d+\) )?(.+?) - (succeeded|failed|ended)([^\]]*)\]")
_PARTS = re.compile(r"(taking inventory|looking under|\S+) ?(.*)")
# For each verb: its name in Inform's trace, its past tense for explanations, and the game's answer when it works.
_VERBS = {
    "take": ("taking", "took the {}", "You (?:take|pick up) {thing}"),
    "drop": ("dropping", "dropped the {}", "You drop {thing}"),
    "put": ("putting", "put down the {}", "You put {thing} on {other}"),
    "insert": ("inserting", "put down the {}", "You put {thing} into {other}"),
    "open": ("opening", "opened the {}", "You open {thing}"),
    "close": ("closing", "closed the {}", "You close {thing}"),
    "lock": ("locking", "locked the {}", "You lock {thing}"),
    "unlock": ("unlocking", "", "You unlock {thing}"),
    "eat": ("eating", "ate the {}", "You eat {thing}"),
    "drink": ("drinking", "drank the {}", "You drink {thing}"),
    "cook": ("cooking", "cooked the {}", "You (?P<way>fried|roasted|grilled|burned) {thing}"),
    "slice": ("slicing", "sliced the {}", "You slice {thing}"),
    "dice": ("dicing", "diced the {}", "You dice {thing}"),
    "chop": ("chopping", "chopped the {}", "You chop {thing}"),
    "examine": ("examining", "examined the {}", ""),
    "search": ("searching", "searched the {}", ""),
    "look": ("looking", "looked around this room", ""),
    "look under": ("looking under", "looked under the {}", ""),
    "inventory": ("taking inventory", "listed the things in hand", ""),
    "goal": ("printing", "asked for the goal", ""),
    "help": ("displaying", "asked for help", ""),
    "go": ("going", "", ""),
    "prepare meal": ("preparing", "", ""),
}
_TRACED = {traced: verb for verb, (traced, _, _) in _VERBS.items()} | {"removing": "take"}
PAST_TENSES = {verb: past for verb, (_, past, _) in _VERBS.items() if past}
ANSWERS = {verb: answer for verb, (_, _, answer) in _VERBS.items() if answer}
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
        """The command in a standard spelling, which is the same for all wordings that the parser accepts."""
        rest = f" {_LINKS.get(self.verb, 'with')} {self.other}" if self.other else ""
        return f"{self.verb} {self.thing}".strip() + rest


class TraceReader:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in names}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._named = re.compile(rf"(?<!\S)(?:{longest_first})(?!\S)")

    def events(self, output: str) -> list[Event]:
        """Reads the events from the trace in an answer. If the game turned one action into another, both are given."""
        events = []
        for action, result, reason in _RESULT.findall(output):
            doing, rest = _PARTS.findall(action.lower())[0]
            verb = _TRACED.get(doing, doing)
            names = [self._names[name] for name in self._named.findall(rest) if name]
            thing, other = [*names[: {"take": 1, "prepare meal": 0}.get(verb, 2)], "", ""][:2]
            events.append(Event(verb, thing, other, result == "succeeded", "carrying capacity" in reason))
        return events
