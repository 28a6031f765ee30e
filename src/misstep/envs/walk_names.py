"""The names that group episodes: an agent or a task must be spelt in one way, and each level is a setting."""

import re
import unicodedata
from collections.abc import Collection

from misstep.envs.adapters import is_users
from misstep.errors import InputError

_WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0+)?")  # a spreadsheet turns 007 into 7, and a data frame 7 into 7.0


def family_of(env: str) -> str:
    """A built-in environment's name without its level: "textworld" for "textworld:cooking"."""
    return env if is_users(env) else env.partition(":")[0]


def setting_with_level(setting: str, env: str) -> str:
    """Where episodes come from several levels or games, each of those is a setting of its own."""
    level = env.partition(":")[2]
    return ", ".join(filter(None, ("" if level in setting else f"game={level}", setting)))


def _plain(name: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(plain)) else plain


class Spellings:
    def __init__(self, kind: str, known: Collection[str] = (), place: str = "") -> None:
        """`known` are the names that are already in use in `place`."""
        self._kind, self._known = kind, known
        self._first = {_plain(name): (name, place) for name in known}

    def check(self, name: str, place: str) -> None:
        """Refuses a name that differs from an earlier one only in case, spaces or the way a number is written."""
        other, other_place = self._first.setdefault(_plain(name), (name, place))
        if other != name and name not in self._known:
            raise InputError(
                f"{place}: the {self._kind} {name!r} is spelt {other!r} in {other_place}. If they are one, spell them "
                "alike. If they are two, give them names that differ in more than case, spaces or zeros."
            )
