"""The lines that never reach the game: they would show hidden things, write files, or take several steps in one."""

import re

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
    """Whether the line is refused here, and may have changed the game in a harness that passed it on."""
    return bool(refusal(line)) and any(_CHANGES_THE_GAME.match(part.strip()) for part in _CHAINED.split(tidied(line)))


def refusal(line: str) -> str | None:
    """What the player is told, if the line is refused."""
    command = tidied(line)
    if _CHAINED.search(command):
        return "Give one command at a time."
    if not _PLAIN.fullmatch(command):
        return "That is not a command that the game can read."
    if command.split()[0][:9] in _OUTSIDE_THE_GAME or re.search(r"\btw-", command):
        return "That command is not allowed here."
    return None
