"""Finds the action in a model's reply. Every pattern is bounded, so the time is linear in the reply's length."""

import json
import re
from collections.abc import Sequence

_TAG = r"(?:\w{1,10}:)?(?:think|thinking|thought|thoughts|reasoning|scratchpad)"
_THINKING_MARK = re.compile(
    rf"(?P<open><{_TAG}>|\[think\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis|<\|channel>thought)"
    rf"|</{_TAG}>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final(?:<\|message\|>)?|<channel\|>",
    re.IGNORECASE,
)


def without_thinking(text: str) -> str:
    """Removes a model's thinking. An unclosed block runs to the end, and an unopened one runs from the start."""
    kept: list[str] = []
    start: int | None = 0
    for mark in _THINKING_MARK.finditer(text):
        if mark["open"]:
            if start is not None:
                kept.append(text[start : mark.start()])
            start = None
        else:
            if start is not None:
                kept.clear()
            start = mark.end()
    return "\n".join(kept if start is None else [*kept, text[start:]])


_KEYS = ("action", "move", "command")
_PAIR = re.compile(
    rf"""["']?\b(?:{"|".join(_KEYS)})["']\s{{0,40}}:\s{{0,40}}(?:("(?:[^"\\\n]|\\.){{1,500}}+")|'([^'\n]{{1,500}}+)')""",
    re.IGNORECASE,
)
_LABELLED = re.compile(
    r"^[ \t*_#>-]{0,12}+(?:next |final )?(?:action|command)[*_]{0,2}:[*_]{0,2}([^\n]{1,500})$"
    r"|<(?:action|command)>([^<]{1,500})</",
    re.IGNORECASE | re.MULTILINE,
)
FENCE = re.compile(r"```(?:\w{1,12}(?=\r?\n))?")
_DECOR = " \t\r\n*`\"'>"
_COMMAND = re.compile(r"(?!I\b)[\w'/-]{1,40}+(?: [\w'/-]{1,40}+){0,9}")  # a few words, and no sentence


def read_action(text: str, on_offer: Sequence[str], *, strict: bool = False, cut_off: bool = False) -> str | None:
    """Gives the one action in a reply, or None. An action on offer is matched in any letter case.

    `strict` accepts only a bare JSON object. A reply that was `cut_off` must give its action in JSON.
    """
    given = json_values(text, _KEYS, strict)
    if not given and not strict:
        text = FENCE.sub("", without_thinking(text))
        given = json_values(text, _KEYS, strict) or [_unquoted(*pair) for pair in _PAIR.findall(text)]
        if not given and not cut_off:
            given = [_tidied("".join(found), on_offer) for found in _LABELLED.findall(text)] or _bare(text, on_offer)
    offered = {} if strict else {action.casefold(): action for action in on_offer}
    actions = {one if one in on_offer else offered.get(one.strip().casefold(), one.strip()) for one in given}
    return (actions.pop() or None) if len(actions) == 1 else None


def json_values(text: str, keys: Sequence[str], strict: bool) -> list[str]:
    """Gives the values of the keys, if the text is one JSON object. If `strict`, only the first key counts."""
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return []
    pairs = pairs if isinstance(pairs, tuple) else ()
    values = [value for key, value in pairs if key == keys[0] or (not strict and key.lower() in keys)]
    return [value if isinstance(value, str) else "" for value in values]


def _unquoted(double: str, single: str) -> str:
    try:
        return str(json.loads(double)) if double else single
    except ValueError:
        return ""


def _tidied(words: str, on_offer: Sequence[str]) -> str:
    return words.strip() if words.strip() in on_offer else words.strip(_DECOR + ".")


def _bare(text: str, on_offer: Sequence[str]) -> list[str]:
    words = _tidied(text, on_offer)
    return [words] if words.casefold() in map(str.casefold, on_offer) or _COMMAND.fullmatch(words) else []
