"""Finds the grid move in a model's reply. Every pattern is bounded, so the time is linear in the reply's length."""

import re

from misstep.envs.grid.grid import MOVES, as_move
from misstep.envs.replies import FENCE, json_values, without_thinking

_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
_DIRECTION = "(up|down|left|right)"
_QUOTE = r"""\\?["'\u201c\u201d\u2018\u2019]"""
_GAP = r"\s{0,40}+"
_DECOR = r"""[ \t*_`"'#>-]{0,12}+"""  # Markdown around a word


def _pair(key: str) -> re.Pattern[str]:
    """Makes a pattern for a key and its value in loose JSON. It also matches several words, so they can be refused."""
    value = rf"(?:{_QUOTE}([a-z][a-z ,|/]{{0,40}}+)\.?{_QUOTE}|{_DIRECTION}(?={_GAP}\}}))"
    return re.compile(rf"(?:{_QUOTE}(?:{key}){_QUOTE}|\{{{_GAP}(?:{key})){_GAP}:{_GAP}{value}", _FLAGS)


_MOVE_PAIR = _pair("move")
_OTHER_PAIR = _pair("action|direction|answer|next_move")
_LABELLED = re.compile(
    rf"(?:^|[.!] ){_DECOR}(?:(?:my|the|final|next|chosen) ){{0,2}}(?:move|answer|action){_DECOR}(?:[:=]|is\b:?)"
    rf"{_DECOR}\s{{0,4}}{_DECOR}{_DIRECTION}{_DECOR}(?:[.!]|\r?$)"
    rf"|<(?:move|answer|action)>{_GAP}{_DIRECTION}{_GAP}</|\\boxed\{{(?:\\text\{{)?{_DIRECTION}\}}",
    _FLAGS,
)
_STATEMENT = re.compile(
    r"(?:\bI(?: will| shall| am| choose to|['\u2019]ll|['\u2019]m)? |\blet['\u2019]s |^|[.!] )"
    rf"(?:move|moving|go|going|head|heading|choose) (?:to the )?{_DECOR}{_DIRECTION}\b"
    # "Going left is useless" and "go right ahead" choose nothing.
    rf"{_DECOR}(?:[.,;:!(]|\r?$|(?:to|towards?|into|because|since|as|so|and|next|now|again)\b)",
    _FLAGS,
)
_ANY_DIRECTION = re.compile(rf"\b{_DIRECTION}\b", _FLAGS)
_DOUBT = re.compile(
    r"\?|n['\u2019]t\b|\b(?:not|no|never|cannot|if|unless|or|but|would|failed|wall|blocked|illegal)\b", _FLAGS
)


def read_move(text: str, *, strict: bool = False, cut_off: bool = False) -> str | None:
    """Gives the one move in a reply, or None. `strict` accepts only JSON, and a `cut_off` reply's prose is ignored."""
    given = json_values(text, ["move"], strict)
    if strict:
        return given[0] if len(set(given)) == 1 and given[0] in MOVES else None
    if not given:
        text = without_thinking(text)
        unfenced = FENCE.sub("", text)
        if cut_off and _in_passing(unfenced):
            return None
        given = (
            json_values(unfenced, ["move"], strict)
            or (_found(_MOVE_PAIR, text) or _found(_OTHER_PAIR, text)) + _found(_LABELLED, text)
            or _bare_word(unfenced)
            or ([] if cut_off else _plain_statement(text))
        )
    moves = set(map(as_move, given))
    return moves.pop() if len(moves) == 1 else None


def _found(pattern: re.Pattern[str], text: str) -> list[str]:
    return [match[match.lastindex or 0] for match in pattern.finditer(text)]


def _in_passing(text: str) -> bool:
    """Tells whether the JSON is only quoted in the middle of a sentence, as it is in unfinished thinking."""
    before, after = text.partition("{")[0].rpartition("\n")[2], text.rpartition("}")[2]
    return "{" in text and "}" in text and any(map(str.isalpha, before)) and any(map(str.isalpha, after))


def _bare_word(text: str) -> list[str]:
    word = text.strip(" \t\r\n*_`\"'.!").lower()
    return [word] if word in MOVES else []


def _plain_statement(text: str) -> list[str]:
    """Finds the directions in a statement such as "I will go left". A reply with any sign of doubt gives none."""
    return _found(_ANY_DIRECTION, text) if _STATEMENT.search(text) and not _DOUBT.search(text) else []
