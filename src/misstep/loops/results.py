"""Classifies a result as a failure, an acknowledgement or data, since a repeated "ok" is no sign of a loop."""

import re
from functools import lru_cache
from typing import Literal

from misstep.loops.calls import HEAD, WatchedCall, word_set

Kind = Literal["failure", "silent_failure", "acknowledgement", "data"]

NOT_ENDED = -1  # the exit code that shells for agents give while a command still runs
_ENDS = 400  # an outcome is stated at the start or the end of an output
_BRIEF, _SHORT = 80, 20
_EXIT_CODE = re.compile(
    r"(?:(?:exit|return)(?:ed with)?[ _]?(?:code|status)|[\[(]exit|exit(?=[:=]|ed with \d)(?:ed with)?|\brc(?=[:=]))"
    r"[ \"':=>(*`]{1,4}(-?\d{1,3})\b",
    re.IGNORECASE,
)

# Patterns that are left as text are compiled when a result first needs them, since the hook starts anew for each call.
_FAILURE = r"""(?xm) [a-z](?:error|exception)\b | (?<![\w./-])(?:
      err(?:ors?)? | exception | fail(?:s|ed|ing|ures?)? | traceback | fatal | panic(?:ked)? | denied | refused
    | rejected | forbidden | b?locked | invalid | illegal | incorrect | wrong | exceeded | expired | aborted | killed
    | un(?:able|authorized|available|reachable|supported|recognized|successful|expected|defined)
    | fault | enoent | eacces | cannot | can't | couldn't | doesn't | (?:could|did|does|is)[ ]not
    | not[ ](?:an?|found|ok|valid|[a-z]{3,12}ed)
    | no[ ](?:such|space) | timed[ ]out | timeout | too[ ]many | rate[ ]limit | try[ ]again | is[ ](?:required|missing)
    | (?:http\S{0,4}|status\w{0,5})\W{1,4}[45]\d\d | expected\b.{1,80}\b(?:got|but|received|actual)
    )(?![\w/-]|\.\w)
    | \d,[ ]should[ ]be | \A(?:nothing[ ](?!to[ ]|found|new|left)|unknown[ ]|you[ ]must[ ])"""
_NO_FAILURE = r"""(?xm)
      ^[ ]{0,20}(?:ok\b|[✓✔√]|\#[ ]subtest|pass\b).*
    | ^.{0,200}(?:[ ]passed[ ]*(?:\[.{4}\])?|\.\.\.[ ]ok)$(?<!\d[ ]passed)
    | \b(?:0|no|zero|without|any)[ ](?:\w{1,20}[ ])?(?:or[ ])?(?:errors?|fail\w{0,5}|exceptions?)(?:[ ]or[ ]\w{1,20})?
    | (?:error|fail|exception)\w{0,8}["']?[ ]?[:=][ ]{0,4}[(<"']?
      (?:0\b|null|nil\b|none|false|empty|n/a|\[\]|\{\}|""|''|-?$)
    | (?<!\d[ ])\b(?:error|fail)\w{0,5}[ ]{1,8}0$
    | not[ ](?:need|change|contain|require|(?:return|produce|match|find)[ ]any)
    | \b(?:if|unless|in[ ]case)\b[^.\n]{1,100}"""
_NOTHING_FOUND = r"\b(?:no|0) (?:match|results?|hits|occurrences|\w{1,20} found)|not (?:match|find) any"
_STILL_GOING = r"\b(?:pending|waiting|running$|still|in[ _]progress|not (?:yet|ready))\b"
_NO_CHANGE = r"""(?x)
      (?:\bno|\bnot|n't|nothing|(?<![\w.])0)[ ](?!other|further)(?:\w{1,20}[ ]){0,2}(?:chang|edit|replac|modif|effect)
    | (?:chang|edit|replac|modif)\w{1,12}"?[:=][ ]?(?:0|false)\b
    | unchanged | identical | no-op | already[ ](?:up|applied|contains|has|matches)"""

_ALL_IS_WELL = r"\b(?:ok|done|succe[se]\w*|pass(?:e[sd])?|completed?|finished|clean|valid|no|none|not|nothing)\b|\[\]"
# What shells' wrappers put around an output. With only these words, there was none.
_WRAPPING = word_set(
    "exit exited return returncode code status stdout stderr output no none empty command process group pgid signal"
    " directory root with finished failed error metadata chunk id wall time original token count duration seconds"
)


def has_failed(call: WatchedCall, result: str) -> bool | None:
    """Whether the call failed, by an exit code or error flag in its result, or else by its words. None if unknown."""
    code = _EXIT_CODE.match(result, result.startswith("<"))
    if not code:
        ends = _ends(result)
        if "\nprocess group pgid: " in ends:
            return gemini_shell_failed(result)
        # The harness puts its code around the output, which may speak of other codes.
        codes = _EXIT_CODE.finditer(ends) if "exit" in ends or "return" in ends or "rc=" in ends else ()
        code = min(codes, key=lambda code: min(code.start(), len(ends) - code.end()), default=None)
    if code and int(code[1]) != NOT_ENDED:
        return int(code[1]) != 0
    if result.startswith("{") and (flag := re.search(r'"(?:(is_?error)|ok|success)": (true|false)', _ends(result))):
        return (flag[2] == "true") == bool(flag[1])
    return _sounds_like_failure(call, result) or None


def gemini_shell_failed(result: str) -> bool:
    """Whether a Gemini CLI command failed. That tool prints an exit code after the output only if it is not 0."""
    return bool(re.search(r"(?m)^(?:Exit Code: -?[1-9]|Signal: (?![(0]))", result[-200:]))


def _sounds_like_failure(call: WatchedCall, result: str) -> bool:
    ends = _ends(result)
    if call.reads and (len(result) > 2 * _ENDS or result.count("\n") > 3):  # a file may well speak of errors
        return False
    if len(result) > 2 * _ENDS and re.search(r"rror: |FAILED |Traceback \(", result) and not call.asks:
        return True
    if not re.search(_FAILURE, ends):
        return False
    sought = call.text[:HEAD].lower() if call.searches else ""
    return any(word not in sought for word in re.findall(_FAILURE, re.sub(_NO_FAILURE, "", ends)))


def kind_of(call: WatchedCall, result: str, failed: bool | None) -> Kind:
    """Classifies a result. A silent failure is a search that found nothing, such as exit code 1 without output."""
    if not failed and len(result) <= _BRIEF and not _own_words(result.lower()) and not result.startswith("["):
        return "acknowledgement"  # the commonest repeat by far, an empty output
    if result.startswith("<<") and (fenced := re.fullmatch(r"(?s)<[^\n]{1,200}>\n(.*)(?<=\n)<[^\n]{1,200}>", result)):
        result = fenced[1].strip()
    ends = _ends(result)
    if failed:
        return "silent_failure" if _is_silent(call, ends) else "failure"
    if ends.startswith(("[(", "[[", "[{", '["')) and ends.endswith("]") and re.search("[a-z]|, ", ends):
        return "data"  # rows, whatever their words, but not a lone number
    if len(ends) < _SHORT or _is_empty(call, ends) or not call.asks:
        return "acknowledgement"
    is_brief = len(_without_tags(ends)) <= _BRIEF and re.search(_ALL_IS_WELL, ends)
    return "acknowledgement" if is_brief or (len(ends) <= _ENDS and re.search(_NOTHING_FOUND, ends)) else "data"


def is_still_going(result: str) -> bool:
    return bool(re.search(_STILL_GOING, _ends(result)))


def says_no_change(result: str) -> bool:
    """Whether an edit's result says that nothing changed. Any numbered lines of the file after it are ignored."""
    return len(result) <= _ENDS and _says_no_change(result)


@lru_cache(maxsize=64)
def _says_no_change(result: str) -> bool:
    return bool(re.search(_NO_CHANGE, re.split(r"\n *\d", result.lower())[0]))


def _ends(result: str) -> str:
    return (f"{result[:_ENDS]}\n{result[-_ENDS:]}" if len(result) > 2 * _ENDS else result).lower()


def _without_tags(text: str) -> str:
    return re.sub(r"</?\w{1,40}>", "", text)


@lru_cache(maxsize=64)
def _own_words(ends: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[a-z]{2,}+\b", _without_tags(ends))) - _WRAPPING


def _is_empty(call: WatchedCall, ends: str) -> bool:
    """Whether a result holds only a shell's boilerplate and an echo of the command."""
    if len(ends) > _ENDS or not ends.isascii():
        return False
    command = call.text[:HEAD].lower()
    return not _own_words(ends) or (bool(_EXIT_CODE.search(ends)) and all(word in command for word in _own_words(ends)))


def _is_silent(call: WatchedCall, error: str) -> bool:
    if _is_empty(call, error):
        is_probe = call.reads or call.files or re.search(r"grep|\b(?:command -v|test -\w|cmp|lsof)\b", call.text[:HEAD])
        return not error or bool(is_probe and _EXIT_CODE.findall(error) == ["1"])
    not_found = call.searches and re.fullmatch(r"(?!command|file)(?:\w{1,20} )?not found\W{0,3}", error)
    return len(error) <= _ENDS // 2 and bool(not_found or re.search(_NOTHING_FOUND, error))
