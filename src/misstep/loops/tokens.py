"""The short tokens by which two like results differ, and whether their form and place make them noise or news."""

import re
from functools import lru_cache

from misstep.loops.calls import Call
from misstep.loops.words import word_set, words_in

# A word with a digit, or with a capital after a small letter.
TOKEN = re.compile(r"((?<![A-Za-z0-9])(?:[A-Z]*+[a-z]++[A-Z0-9]|[A-Z]*+[0-9])[A-Za-z0-9]*+)")
SHORT = 24  # a longer token is a digest of some content, unless it is labelled as an id or stands in a failure
_MOST_COUNTERS = 3  # more numbers than this that change together are data

# Most tokens are judged by their form and place. These labels settle it.
_TICKS = word_set(
    "move moves turn turns tick attempt attempts retry retries try tries steps actions calls tokens time times"
    " frame pid pids ppid pgid"
)
_NAMES = word_set(
    "id uid ref reference line step iteration round counter seq seqno seed request event job ticket execution session"
    " process thread"
)
_DIGESTS = word_set("version hash sha commit value")
_POSITIONS = word_set("line lines lineno col column char position offset")  # in a failure, where it was found
_MEASURES = (_DIGESTS | _POSITIONS) | word_set(
    "count total size length progress percent done score level floor epoch page row x y quantity price amount"
    " balance coverage accuracy ok correct test case code error assert expected got actual"
)
_PAGING = word_set("next more scroll pagedown paginate advance pop dequeue receive consume")
_FILLERS = word_set("left remaining number count used no so far after")  # as in "moves left" and "line number"
_NAME_OR_NUMBER = (
    r"\d+|[A-Za-z][a-z]{2,}\d{1,3}|\d{1,4}[A-Za-z]{1,3}|[a-z]\d|[A-Z]{1,3}\d{1,5}"  # 7, file7, 7MB, e4, TS2304
    r"|[A-Z]*[a-z]{2,}(?:[A-Z][a-z]{2,})+\d{0,3}"  # readFile
)


class Change:
    """Two results with the same text around their tokens. Token `place` stands between gaps `place` and `place + 1`."""

    def __init__(self, call: Call, gaps: list[str], old: list[str], new: list[str], failed: bool, steps: int) -> None:
        self._call, self._gaps, self._old, self._new, self.is_failure = call, gaps, old, new, failed
        self._steps = steps  # from the old result to the new one

    def label(self, place: int) -> str:
        """The word that says what a token is: `Moves left: 7`, `7 moves`, `turn7`; and `line` for `cart.py:7`."""
        if place and self._gaps[place] in (":", ",", "-"):  # the column of `12:5`, the minutes of `9:15`
            first = self._own_label(place - 1)
            if first in ("line", "lines", "time"):
                return first
        return self._own_label(place)

    def _own_label(self, place: int) -> str:
        before, token = self._gaps[place][-40:], self._new[place]
        name = "" if token.isdigit() else token
        return _label(before if place else "\n" + before, name, self._gaps[place + 1][:40], self.is_failure)

    def is_tick(self, label: str) -> bool:
        """Whether it moves whatever the call achieves: what the agent has spent, or the place of a failure."""
        return label in _TICKS or (self.is_failure and label in _POSITIONS)

    def is_name(self, label: str) -> bool:
        return label in _NAMES

    def is_echo(self, place: int) -> bool:
        return self._new[place] in TOKEN.findall(self._call.text[:400])

    def keeps_pace(self, place: int) -> bool:
        """Whether it has risen by one with each step, on a line of its own, as in a game's status line."""
        old, new = self._old[place], self._new[place]
        if not (old.isdigit() and new.isdigit() and int(new) - int(old) == self._steps):
            return False
        return any("\n" in gap for gap in self._gaps[max(place - 2, 0) : place + 3])

    def is_tally(self, place: int) -> bool:
        """Whether it has risen by one in a remark above or below a text that was read, as in "read number 2"."""
        old, new = self._old[place], self._new[place]
        if not (self._call.reads and old.isdigit() and new.isdigit() and int(new) == int(old) + 1):
            return False
        before, after = "0".join(self._gaps[: place + 1]), "0".join(self._gaps[place + 1 :])
        remark = before.rpartition("\n")[2] + after.partition("\n")[0]
        above, below = before.count("\n"), after.count("\n")
        is_part_of_a_whole = after.startswith(("/0", " of 0", "%"))
        return min(above, below) == 0 and above + below > 2 and len(remark.split()) > 3 and not is_part_of_a_whole

    def is_fence(self, place: int) -> bool:
        """Whether it is an id that both opens and closes the text, or one in a tag that opens it."""
        is_twice = len(self._new) > 1 and self._new[0] == self._new[-1] == self._new[place]
        in_a_tag = place == 0 and self._gaps[0].startswith("<") and re.fullmatch(r"<++[^<>]{1,80}=\W?", self._gaps[0])
        return bool(is_twice or in_a_tag) and self._is_id(place)

    def may_be_noise(self, place: int, label: str) -> bool:
        """An id or a counter. Counts, measures, and numbers in a sentence or a name are news."""
        if label in _NAMES:  # but "step 3 of 9" may be all the news that there is
            return self._has_letters(20 if self._gaps[place + 1].startswith(("/", " of ")) else len(label) + 2)
        if not self._has_letters(2):  # the token is the answer itself
            return False
        if self._is_id(place):
            is_short = len(self._new[place]) <= SHORT
            return label not in _DIGESTS and (is_short or self.is_failure or self.is_fence(place))
        if label in _MEASURES or label.endswith(("s", "ed", "ing")):  # "rows", "failed", "passing"
            return False
        return self._is_tag(place) or (self._stands_alone(place) and self._is_serial(place))

    def _is_tag(self, place: int) -> bool:
        """Whether it is a number that is bracketed with a name, as in `nginx[412]` and `(req_7)`."""
        is_closed = self._new[place].isdigit() and self._gaps[place + 1].startswith(("]", ")"))
        return is_closed and bool(re.search(r"(?:[a-z]\[|[\[(][A-Za-z]{1,20}[_:-])\Z", self._gaps[place][-40:]))

    def _stands_alone(self, place: int) -> bool:
        """Whether it is a whole number, with no unit, and no part of a longer number or of a name."""
        before, after, joints = self._gaps[place], self._gaps[place + 1], (".", "-", ",", ", ")
        is_last = place + 1 == len(self._new)
        if (place and before in joints) or (not is_last and after in (*joints, "/")) or before.endswith("_"):
            return False
        has_unit = _unit(after) and not before.endswith("#")
        return self._old[place].isdigit() and self._new[place].isdigit() and not has_unit

    def _is_serial(self, place: int) -> bool:
        """A long number that is handed out, or a short one in a field of its own that keeps pace with the steps."""
        new, before, after = self._new[place], self._gaps[place][-40:], self._gaps[place + 1]
        rise, opens_line = int(new) - int(self._old[place]), before.endswith("\n") or not before
        if len(new) >= 4 and not new.startswith("0"):
            is_drawn = len(new) >= 5 and -10 * rise > int(new) and not new.endswith("00")  # a count falls gently
            return not opens_line and (self.is_failure or rise > 0 or is_drawn)
        field = r"(?:[:：=#\[(/|][ \"']{0,8}|[.,;!?(\[|\n] {0,8}[^\W\d]{1,20} |number )\Z"  # noqa: RUF001
        in_a_field = after.startswith((">", "]", ")")) if opens_line else re.search(field, before)
        is_marked = before.endswith(("[", "#")) or self.keeps_pace(place)
        return 0 < rise <= 2 * self._steps and bool(in_a_field) and (is_marked or self._has_letters(10))

    def is_data(self, places: list[int]) -> bool:
        """Whether the tokens are the next page, many numbers, or the ids of a list of like records."""
        if not self.is_failure and self._turns_a_page() and any(map(self._is_content, places)):
            return True
        distinct = list({self._new[place]: place for place in places}.values())
        if len(distinct) < 2:
            return False
        if sum(not self._is_id(place) and self.label(place) not in _NAMES for place in distinct) > _MOST_COUNTERS:
            return True
        return 2 * len({self._record_around(place) for place in distinct}) <= len(distinct)

    def _turns_a_page(self) -> bool:
        names = re.sub(r"\S*[./]\S*", "", self._call.text[:100].replace("://", " "))
        return not _PAGING.isdisjoint(words_in(names))

    def _is_content(self, place: int) -> bool:
        return self.label(place) not in ("ref", "uid") and not self.is_fence(place)

    def _is_id(self, place: int) -> bool:
        """Letters and digits that spell nothing. Without a digit, only the same length shows that they are random."""
        old, new = self._old[place], self._new[place]
        if (old.isdigit() and new.isdigit()) or ((old + new).isalpha() and not len(old) == len(new) >= 6):
            return False
        return not (re.fullmatch(_NAME_OR_NUMBER, old) and re.fullmatch(_NAME_OR_NUMBER, new))

    def _record_around(self, place: int) -> tuple[str, ...]:
        before, after = self._gaps[place][-80:], self._gaps[place + 1][:80]
        return (*words_in(re.split(r"[\n{]", before)[-1]), "", *words_in(re.split(r"[\n{}]", after)[0]))

    def _has_letters(self, least: int) -> bool:
        return sum(map(str.isalpha, "".join(gap[:80] for gap in self._gaps[:8]))) >= least


@lru_cache(maxsize=256)
def _label(before: str, name: str, after: str, is_failure: bool) -> str:
    unit = _unit(after)
    if unit in _TICKS and (unit.endswith("s") or name.endswith(("st", "nd", "rd", "th"))):
        return unit
    _, line_end, line = before.rpartition("\n")
    if line_end and not line.strip(" \t>["):  # the token opens its line
        if after.startswith("] "):
            return "ref"
        if is_failure and after.lstrip().startswith("|"):
            return "line"
    if is_failure and ((after == ":" and before != ".") or (name.startswith("L") and name[1:].isdigit())):
        return "line"
    if "." in line and re.search(r"\.[A-Za-z]{1,4}(?::\[?|\()\Z", line):
        return "line"
    words = list(words_in(line))
    if name and (numbered := re.fullmatch(r"([A-Za-z][a-z]{2,})\d+", name)):
        words.append(numbered[1].lower())
    label = next((word for word in reversed(words) if word not in _FILLERS), "")
    is_amount = bool(words) and words[-1] in ("left", "remaining", "count", "used")
    return "count" if is_amount and label not in _TICKS and label not in _NAMES else label


def _unit(after: str) -> str:
    """The word or the sign that follows a token, unless it is the next field's label."""
    unit = after.startswith((" ", "%")) and re.match(r" ?(%)| ([A-Za-z]++)(?! ?[:=])", after[:40])
    return (unit[1] or unit[2].lower()) if unit else ""
