"""Hides what looks like a secret, since excerpts of calls and results end up in prompts, CI logs and shared pages."""

import re
from collections.abc import Iterator

HIDDEN = "[secret]"
# A pattern opens with a plain text, which is quick to search for, and is compiled only when that text is found. The
# secret is its group, or else the whole match. Repeats are bounded or end the match, so the time is linear.
_KEY = r"(?=[\w-]{0,60}[A-Z0-9])[\w-]{16,}+"
_KEYS = {
    **dict.fromkeys(["sk-", "sk_", "rk_", "gsk_", "github_pat_", "glpat-", "hf_", "npm_", "pypi-", "xai-"], _KEY),
    "gh": f"[pousr]_{_KEY}",
    "xox": f"[a-z]-{_KEY}",
    "A": r"(?:[KS]IA[A-Z0-9]{16}|Iza[\w-]{30,}+)",
    "ya29": r"\.[\w.-]{20,}+",
    "eyJ": r"[\w-]{10,200}+\.[\w.-]{10,}+",
}
_TOKEN = r"((?=[\w.~+/=-]{0,40}[0-9=]|\w{1,40}[A-Z])[\w.~+/=-]{12,}+)"
_USER = r"""[ =]\\?["']?[\w.@-]{1,100}+:(?![\d$/])([^\s"'\\]++)"""
_BY_FORM = {
    # A key starts a word, or follows an escaped line end.
    **{start: rf"(?:(?<![A-Za-z0-9]{start})|(?<=\\[nt]{start})){rest}" for start, rest in _KEYS.items()},
    "-----BEGIN ": r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----END)[\w\s+/=\\:,.-])++)",
    "://": r"[^\s/:@]{0,100}+:([^\s/@]{1,200}+)@",
    **dict.fromkeys(["earer ", "Basic ", "oken "], _TOKEN),
    "-u": rf"(?:(?<!\S-u)|(?<=--u)ser){_USER}",
}
# These are matched against lower case. A label and a space, as in `--password x`, must be an option.
_VALUE = r"""(?x:(?P<gap>(?:\\?["'])?[ ]?[:=][ ]{0,4}|[ ])(?:\\?["'])?(?!\[secret\]|(?:null|none|true|false)\b)
    ((?<=")[^"\\\n]++ | (?<=')[^'\\\n]++ | [^\s"'\\&,;)}<>=$]{4}[^\s"'\\&,;)}]*+))"""
_KINDS_OF_KEY = "|".join(
    rf"(?<={kind}key)|(?<={kind}[ _-]key)" for kind in ("api", "access", "secret", "private", "account")
)
_LABELS = {
    "pass": "(?:word|wd|phrase)",
    "secret": "",
    "token": "",
    "key": f"(?:{_KINDS_OF_KEY})",
    "credential": "s?",
    "cookie": "",
}
# A value without quotes is code if it is a call, an index or an attribute of `self`, or is a name like its label.
_CODE = re.compile(
    r"[a-z_][a-z_.]*[(\[][a-z_.(\[]*(?:-?\d?\])?|self\.[a-z_.]+|(?<= = )(?:[a-z_.]+[_.])?(?:password|token|api_key)"
)
_OPTION = r"--(?:[a-z]{1,20}-)?(?:[a-z]{3,7}[_-]?)?\Z"


def masked(text: str) -> str:
    """The text with `[secret]` in place of each key, token or password that its form or its label gives away."""
    kept, end = [], 0
    for start, stop in sorted(_secrets_in(text)):
        if start >= end:
            kept.append(text[end:start])
        end = max(end, stop)
    return HIDDEN.join([*kept, text[end:]])


def secrets_of(text: str) -> list[str]:
    return [text[start:stop] for start, stop in _secrets_in(text)]


def _secrets_in(text: str) -> Iterator[tuple[int, int]]:
    for start in filter(text.__contains__, _BY_FORM):
        yield from (key.span(key.lastindex or 0) for key in re.finditer(start + _BY_FORM[start], text))
    lower = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    for label in filter(lower.__contains__, _LABELS):
        pattern, position = re.compile(label + _LABELS[label] + _VALUE), 0
        while match := pattern.search(lower, position):
            position = match.end("gap")
            if lower[match.start(2) - 1] not in "\"'" and _CODE.fullmatch(lower, *match.span(2)):
                continue
            if match["gap"] != " " or re.search(_OPTION, lower[max(match.start() - 32, 0) : match.start()]):
                yield match.span(2)
                position = match.end()
