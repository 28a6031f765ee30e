"""Removes noise from results: the times, ids and counters that change although nothing has happened.

Only a known form or label counts as noise. Any other number may be new information, and a false alarm is worse
than a missed one. The patterns match lower-case text, and their repeats are bounded so that they take linear time.
"""

import re

MASK = "\0"
_GAP = r"""\\?["']?[ ]?[:=#(\[]?[ ]{0,8}\\?["']?"""

# These say nothing about what was asked for, so they are noise in the results of any calls.
_BOOKKEEPING = rf"""(?x)(?=[/<\[cdelnprst])(?:
      (?:elapsed|latency|took|pg?ids?)(?:[_ ]?(?:time|[mnu]?s|secs?|seconds))?{_GAP}[\d.]{{1,40}}
    | (?:(?:req|request|trace|span|correlation|chunk)[ _-]?id|nonce){_GAP}[\w-]{{1,64}}
    | <\w{{1,40}}[ ]id="[0-9a-f]{{8,64}}">  # a wrapper around untrusted text
    | \[(?<=[a-z]\[)\d{{3,7}}\]:  # a process in a system log
    | /(?:(?<==-\d/)|(?<==-\d\d/))\d{{1,9}}  # the moves in TextWorld's status line
)"""

_PS_ROW = r"[0-9](?<= [0-9])[\d.: ]{12,60}+(?:\?|pts/|tty)[\w?/+<: ]{1,35}\d:\d\d(?= )"

# These may be the very answer, so they are noise only in a failure, or between the results of one call.
_DURATION = r"""(?x)[0-9](?<![\w./-][0-9])(?:
      (?:\d?h[ ]?\d)?(?:\d?m[ ]?\d)?\d{0,11}+(?:\.\d{1,20})?
      [ ]?(?:[mnuµ]?s|m?secs?|(?:milli|micro|nano)?seconds?|mins?|minutes?) | \d?h[ ]?\d\d?m
    )(?![\w/]|\.\w)"""
_CLOCK = r"\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
_TIME = rf"""(?x)[0-9](?<![0-9.:][0-9])(?:
      \d{{3}}[-/]\d\d[-/]\d\d(?:t\d\d[:_-]|[ ]\d\d:)\d\d(?:[:_-]\d\d(?:[.,_]\d{{1,9}})?)?
    | \d?[ /][a-z]{{3}}[ /]\d{{4}}[ :]\d{_CLOCK} | {_CLOCK} | (?<=1)\d{{9}}\.\d{{1,9}}
)"""
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ID = rf"""(?x)(?<![a-z0-9])(?=[a-z0-9]{{8}})(?<!commit[ ])(?<!hash:[ ])(?<!sha:[ ])(?:
      {_UUID} | 0x[0-9a-f]{{6,16}} | (?<=id[=:])[0-9a-f]{{16,64}}
    | (?=[a-z]{{0,20}}\d{{1,20}}[a-z]{{1,20}}\d|\d{{0,20}}[a-f]{{1,20}}\d)[a-z0-9]{{8,24}}
)(?![a-z0-9])"""
_COUNTER = rf"""(?x)(?=[\dadfmprst])(?<![a-z0-9])(?:
      (?:moves?|turns?|ticks?|attempts?|retry|retries|tries|round|frame|ticket|req_|(?<=\[)step
        |time(?:stamp)?|duration(?:_ms)?|ts(?=["=]))
      (?:[ ](?:left|remaining))?{_GAP}\d[\d:.]{{0,30}}
    | \d{{1,9}}(?:[ ](?:moves|turns|steps|attempts|tries|times)|(?:st|nd|rd|th)[ ](?:time|attempt|try))
    | at{_GAP}1\d{{9}} | process(?:_id)?{_GAP}\d{{3,7}}(?![\d/]|[ ]of) | tmp/tmp\w{{6,10}} | pytest-\d{{1,9}}
)"""
# Where a failure was found, which each edit moves.
_PLACE = r"""(?xm)
      \b(?:lines?|col|column|char|position|offset|seed|in(?=\[)|l)[ :\[]{0,2}\d(?:[\d-]|:[ ]{0,4}\d){0,20}
    | \.[a-z]{1,4}[:(]\[?\d[\d:,]{0,20} | ^[ ]{0,8}\d{1,9}(?:[ ]{1,4}\||:\d{1,9}) | ==\d{2,9}=="""
_REF = re.compile(r"(?:\[ref=|uid=(?=\d+_))([\w-]{1,40})")


def without_noise(text: str) -> str:
    """The text in lower case, without the time that the call took and the ids of requests and processes."""
    return re.sub(_BOOKKEEPING, MASK, re.sub(_PS_ROW, MASK, text.lower()))


def without_likely_noise(text: str, is_failure: bool = False) -> str:
    """Masks times, durations, random ids and counters. It keeps a lone id and lists of times or ids, which are data."""
    for pattern in (_TIME, _ID):
        gaps = re.split(pattern, text)
        if len(gaps) > 1 and (is_failure or not _is_data(gaps, re.findall(pattern, text), pattern is _ID)):
            text = MASK.join(gaps)
    text = re.sub(_COUNTER, MASK, re.sub(_DURATION, MASK, text))
    return re.sub(_PLACE, MASK, text) if is_failure else text


def _is_data(gaps: list[str], found: list[str], are_ids: bool) -> bool:
    if len(set(found)) == 1:
        return are_ids and not "".join(gaps).strip()
    if all(gap.strip("\"' ") in (",", "\n", ",\n") for gap in gaps[1:-1]):
        return True
    labels = [tuple(re.findall(r"\w+", gap[-40:])[-1:]) for gap in gaps[:-1]]
    return are_ids and len(set(labels)) < len(labels)


def without_tally(text: str) -> str:
    """Masks the numbers in a tool's note above or below a file's text, as in "[read number 2]"."""
    lines = text.split("\n")
    for end in (0, -1) if len(lines) > 3 else ():
        if re.match(r"(?:[\[(<]|note|warning).{0,200} [a-z]{2}", lines[end]):
            lines[end] = re.sub(r"\d++(?! of \d|[/%])", MASK, lines[end])
    return "\n".join(lines)


def uuids_in(text: str) -> list[str]:
    return re.findall(_UUID, text.lower()) if text.count("-") > 3 else []


class PageRefs:
    """Replaces the names of a page's elements by their positions, since browser tools rename them in each snapshot."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}

    def in_call(self, call: str) -> str:
        if not self._positions:
            return call
        return re.sub(r"[\w-]+", lambda name: str(self._positions.get(name[0], name[0])), call)

    def in_result(self, result: str) -> str:
        if "[ref=" not in result and "uid=" not in result:
            return result
        self._positions = {name: position for position, name in enumerate(_REF.findall(result)[:1000])}
        return _REF.sub(MASK, result)
