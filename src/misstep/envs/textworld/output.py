"""The parts of what a game prints."""

import re

HEADING = re.compile(r"^-= (.+) =-$", re.MULTILINE)
WON, LOST = "*** The End ***", "*** You lost! ***"
_PROMPT = re.compile(r"(?:\nWould you like to RESTART|(?:^|\n)>).*", re.DOTALL)
_TRACE = re.compile(r"\[[^\]]+\]\n?")


def without_prompt(output: str) -> str:
    """The game's answer, without the prompt and the status line that follow it."""
    return re.sub(r"\n{3,}", "\n\n", _PROMPT.sub("", output)).strip()


def without_trace(output: str) -> str:
    return _TRACE.sub("", output)
