"""Hides what looks like a secret, since excerpts of calls and results end up in prompts, CI logs and shared pages."""

import re

_HIDDEN = "[secret]"
_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private|account)[ _-]?key|credentials?|cookie)"
# A pattern's group is the secret. Repeats are bounded or end the match, so the time is linear in the text. A pattern
# is compiled and tried only if the text in lower case holds one of its hints, which most texts do not.
_PATTERNS = {
    ("private key",): r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----END)[\w\s+/=\\:,.-])++)",
    ("sk-", "k_", "gh", "pat", "xox", "hf_", "npm_", "pypi-", "xai-", "akia", "asia", "aiza", "ya29", "eyj"): r"""(?x)
        (?=[A-Za-z])(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(
            (?:sk-|[sr]k_|gsk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|xai-)
            (?=[\w-]{0,60}[A-Z0-9])[\w-]{16,}+
          | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,}+ | ya29\.[\w.-]{20,}+ | eyJ[\w-]{10,200}+\.[\w.-]{10,}+
        )""",
    ("://",): r"://[^\s/:@]{0,100}+:([^\s/@]{1,200}+)@",
    ("bearer ", "basic ", "token "): (
        r"(?:[Bb]earer|Basic|[Tt]oken) ((?=[\w.~+/=-]{0,40}[0-9=]|\w{1,40}[A-Z])[\w.~+/=-]{12,}+)"
    ),
    ("-u",): r"""(?<!\S)(?:-u|--user)[ =]\\?["']?[\w.@-]{1,100}+:(?![\d$/])([^\s"'\\]++)""",
    ("pass", "secret", "token", "key", "credential", "cookie"): rf"""(?xi)(?=[-acpst])
        (?:{_NAME}(?:\\?["'])?[ ]?[:=][ ]{{0,4}} | --(?:[a-z]{{1,20}}-)?{_NAME}[ ])
        (?:\\?["'])?(?!\[secret\]|(?:null|none|true|false)\b)
        ((?<=")[^"\\\n]++ | (?<=')[^'\\\n]++ | [^\s"'\\&,;)}}<>=$]{{4}}[^\s"'\\&,;)}}]*+)""",
}
_PATTERN_OF = {hint: pattern for hints, pattern in _PATTERNS.items() for hint in hints}


def masked(text: str) -> str:
    """The text with `[secret]` in place of each key, token or password that its form or its label gives away."""
    lower = text.lower()
    for pattern in {pattern: None for hint, pattern in _PATTERN_OF.items() if hint in lower}:
        text = re.sub(pattern, _hide, text)
    return text


def lower_case(text: str) -> str:
    """The text in lower case, with every character still in its place."""
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


def _hide(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + _HIDDEN + match.string[match.end(1) : match.end()]
