"""The noise that its form gives away, such as times and UUIDs. Other noise is learned: see `misstep.loops.noise`."""

import re
from _blake2 import blake2b  # `hashlib` gives this one, but first loads OpenSSL, which the hook has no time for

from misstep.loops.secrets import lower_case, masked
from misstep.loops.values import as_text as as_text

# Every repeat in a pattern is bounded, so that the time is linear in the text.
_CLOCK = r"\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z|[ ]?[+-]\d\d:?\d\d|[ ]?(?:UTC|GMT|[AP]M))?"
_TIME = re.compile(
    rf"""[0-9](?<![0-9.:][0-9])(?:
        \d{{3}}[-/]\d\d[-/]\d\d(?:T\d\d[:_-]|[ ]\d\d:)\d\d(?:[:_-]\d\d(?:[.,_]\d{{1,9}})?)?
      | \d?[ /][A-Z][a-z][a-z][ /]\d{{4}}[ :]\d{_CLOCK}
      | {_CLOCK}
      | (?<=1)\d{{9}}\.\d{{1,9}}
    ){_ZONE}""",
    re.VERBOSE,
)
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_UUID_MIDDLE = re.compile(r"-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-")  # far quicker to search for
_DURATION = re.compile(
    r"""[0-9](?<![\w./-][0-9])(?:
        (?:\d?h[ ]?\d)?(?:\d?m[ ]?\d)?\d{0,11}+(?:\.\d{1,20})?
        [ ]?(?:[mnuµ]?s|m?secs?|(?:milli|micro|nano)?seconds?|mins?|minutes?)
      | \d?h[ ]?\d\d?m
    )(?![\w/]|\.\w)""",
    re.VERBOSE,
)
# Temporary names, a progress bar's clock, and the process ids that a shell prints without a label.
_SCRATCH = re.compile(
    r"""/tmp/tmp\w{6,10} | /pytest-\d{1,9} | \[\d\d:\d\d[<\]] | /proc/\d{1,9} | ==\d{2,9}==
      | \[\d{1,2}\][ ]\d{3,7}(?![^\n"]) | :[ ]{1,4}\d{2,7}[ ](?=Killed|Abort|Segmentation)""",
    re.VERBOSE,
)
# A row of `ps aux` or `ps -ef`, from its process id to its processor time.
_PS_ROW = re.compile(r"[0-9](?<= [0-9])[\d.: ]{12,60}+(?:\?|pts/|tty)[\w?/+<: ]{1,35}\d:\d\d(?= )")

# This is matched against lower case. The groups are the values.
_GAP = r"""\\?["']?[ ]?[:=#(]?[ ]{0,8}\\?["']?"""
_LABELLED = re.compile(
    rf"""(?:elapsed|duration|latency|took|time|ted_?at|hed_?at|at(?=[ ]1\d{{9}})|pg?id)
        (?:[_ ]?(?:time|[mnu]?s|secs?|seconds|millis))?{_GAP}(\d{{1,20}}+(?:\.\d{{1,20}})?)(?![:/-]\d)
      | (?:(?:req|request|trace|span|correlation|chunk)[ _-]?id|nonce|timestamp|ts(?<![a-z.]ts)(?=["'=]))
        {_GAP}((?=[\w-]{{0,64}}?\d)[\w.:+-]{{1,64}}|[a-f]{{6}}\b)""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w+")
MASK = "\0"


def without_noise(text: str) -> str:
    """The text without timestamps, durations, UUIDs and labelled ids. A list of times or of UUIDs is data."""
    text = _PS_ROW.sub(MASK, text) if ":" in text else text
    for pattern in (_UUID, _TIME) if _UUID_MIDDLE.search(text) else (_TIME,):
        plain, found = pattern.subn(MASK, text)
        if found < 2 or not _is_list(pattern, text):
            text = plain
    text = _SCRATCH.sub(MASK, _DURATION.sub(MASK, text))
    kept, start = [], 0
    for match in _LABELLED.finditer(lower_case(text)):
        kept.append(text[start : match.start(match.lastindex or 0)])
        start = match.end()
    return MASK.join([*kept, text[start:]])


def _is_list(pattern: re.Pattern[str], text: str) -> bool:
    """Whether different matches stand between bare commas or line ends or, for ids, under the same key."""
    if len(set(pattern.findall(text))) < 2:
        return False
    before = pattern.split(text)[:-1]
    if all(gap.strip("\"' ") in (",", "\n", ",\n") for gap in before[1:]):
        return True
    return pattern is _UUID and len({tuple(_WORD.findall(gap[-40:])[-1:]) for gap in before}) < len(before)


def ids_in(text: str) -> list[str]:
    return _UUID.findall(text) if _UUID_MIDDLE.search(text) else []


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def fingerprint(*texts: str) -> bytes:
    return blake2b(encoded("\1".join(texts)), digest_size=16).digest()


def excerpt(text: str, length: int = 100) -> str:
    """The text on one line, without secrets. A long one keeps its start and its end, where verdicts stand."""
    text = masked(text)
    line = " ".join((text if len(text) <= 8 * length else f"{text[: 4 * length]} ... {text[-4 * length :]}").split())
    tail = length // 3
    return line if len(line) <= length else f"{line[: length - tail - 5]} ... {line[-tail:]}"
