"""Stops one name that is spelt in two ways from counting as two things. Only the user knows which was meant."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import filterfalse

from misstep.core.scene import Scene
from misstep.errors import InputError

_WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0+)?")  # a spreadsheet turns 007 into 7, and a data frame 7 into 7.0
_Name = tuple[str, str | None, str | None]  # its kind, the place if it is an action, and the name itself


class Spellings:
    """Checks the names of one kind, such as agents, across episodes. `known` names are already used in `place`."""

    def __init__(self, kind: str, known: Collection[str] = (), place: str = "") -> None:
        self._kind, self._known = kind, known
        self._first = {_plain_id(name): (name, place) for name in known}

    def check(self, name: str, place: str) -> None:
        """Refuses a name that differs from an earlier one only in case, spaces or the way a number is written."""
        other, other_place = self._first.setdefault(_plain_id(name), (name, place))
        if other != name and name not in self._known:
            raise InputError(
                f"{place}: the {self._kind} {name!r} is spelt {other!r} in {other_place}. If they are one, spell them "
                "alike. If they are two, give them names that differ in more than case, spaces or zeros."
            )


class SceneSpellings:
    """Checks the places, tasks and actions in one episode's scenes. If `live`, actions are as the agent typed them."""

    def __init__(self, goal: str, *, live: bool = False) -> None:
        self._live = live
        self._known: set[_Name] = {("task", None, goal)}
        self._first: dict[_Name, str] = {("task", None, _plain(goal)): goal}  # the first spelling of each plain name
        self._exits: dict[str, object] = {}  # as last checked, so that a repeat costs one comparison
        self._untried: set[tuple[str | None, str | None]] = set()
        self._here: str | None = None

    def checked(self, scene: Scene) -> Scene:
        """Gives the scene, with an action that worked spelt as it was offered. A refused scene changes nothing."""
        left, action = self._here, scene.action
        if action and ("action", left, action) not in self._known:
            scene = scene._replace(action=(action := self._as_offered(action, scene)))
        if scene.links or scene.ready or scene.achieved or self._exits.get(scene.place, ()) != scene.exits:
            self._learn_names(scene)
        self._untried.discard((left, action))
        self._here = scene.place
        return scene

    def _learn_names(self, scene: Scene) -> None:
        here, exits, known = scene.place, scene.exits or {}, self._known
        names: list[_Name] = [("place", None, here)]
        untried = []
        for action, far in exits.items():
            if (offer := ("action", here, action)) not in known:
                names.append(offer)
                if far is None:
                    untried.append((here, action))
            if far is not None:
                names.append(("place", None, far))
        for start, action, far in scene.links:
            names += ("place", None, start), ("place", None, far), ("action", start, action)
        for task in scene.ready or ():
            names += ("place", None, task.place), ("task", None, task.name), ("action", task.place, task.action)
        if scene.achieved:
            names += [("task", None, name) for name in scene.achieved]
        new: dict[_Name, str] = {}
        for kind, place, name in filterfalse(known.__contains__, names):
            if name is not None:
                other = self._first.get(key := (kind, place, _plain(name))) or new.setdefault(key, name)
                if other != name and not (place == here and name in exits and other in exits):  # both are on offer
                    raise InputError(
                        f"the {kind} {_shown(other)} is also spelt {_shown(name)}. If they are one, spell them "
                        "alike. If they are two, make them differ in more than letter case or spaces."
                    )
        self._untried.update(untried)
        known.update(names)
        self._first |= new
        self._exits[here] = scene.exits

    def _as_offered(self, action: str, scene: Scene) -> str:
        plain = _plain(action)
        offered = self._first.get(("action", self._here, plain)) or self._first.get(("action", None, plain), action)
        if offered == action or scene.place != self._here or scene.achieved or scene.lost:
            return offered
        if (self._here, offered) in self._untried and not self._live:
            raise InputError(
                f"the exit {_shown(offered)} is also spelt {_shown(action)}, and the scene does not show whether it "
                "was taken. If it was, spell them alike. If the action was refused, give it as null."
            )
        return action


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    if not (name.isascii() and name.isprintable()):
        letters = unicodedata.normalize("NFKC", name)
        name = "".join(one for one in letters if one.isspace() or unicodedata.category(one) not in ("Cc", "Cf"))
    return " ".join(name.casefold().split())


def _plain_id(name: str) -> str:
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(_plain(name))) else _plain(name)


def _shown(name: str) -> str:
    """Quotes a name, with escapes where two spellings could look the same."""
    return ascii(name[:200]) if name != unicodedata.normalize("NFKC", name) else repr(name[:200])
