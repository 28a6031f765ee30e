"""Stops one name that is spelt in two ways from counting as two things."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache, partial

from misstep.core.scene import Scene
from misstep.errors import InputError


class _Names:
    """Names of one kind. Only the user knows whether two that differ in letter case or spaces are one."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.known: set[str | None] = {None}
        self._by_plain_form: dict[str, str] = {}

    def spelling_of(self, name: str) -> str | None:
        return name if name in self.known else self._by_plain_form.get(_plain(name))

    def check(self, names: Iterable[str | None], distinct: Collection[str] = ()) -> None:
        """Names that are both in `distinct` are known to be two."""
        new: dict[str, str] = {}
        for name in names:
            if name is not None and name not in self.known:
                other = self.spelling_of(name) or new.setdefault(_plain(name), name)
                if other != name and not (name in distinct and other in distinct):
                    raise InputError(
                        f"the {self._kind} {_shown(other)} is also spelt {_shown(name)}. If they are one, spell them "
                        "alike. If they are two, make them differ in more than letter case or spaces."
                    )

    def add(self, names: Iterable[str | None]) -> None:
        for name in names:
            if name is not None and name not in self.known:
                self.known.add(name)
                self._by_plain_form.setdefault(_plain(name), name)


class SceneSpellings:
    """Checks the scenes of one episode, in order.

    `live` says that each action is exactly what the environment was sent, so its spelling is the agent's own.
    """

    def __init__(self, goal: str, *, live: bool = False) -> None:
        self._live = live
        self._places, self._tasks = _Names("place"), _Names("task")
        self._tasks.add([goal])
        # By place, and under None for the tasks that can be done anywhere.
        self._actions: defaultdict[str | None, _Names] = defaultdict(partial(_Names, "action"))
        self._exits: dict[str, object] = {}  # as last checked, so that a repeat costs one comparison
        self._untried: set[tuple[str, str | None]] = set()
        self._before: Scene | None = None

    def checked(self, scene: Scene) -> Scene:
        """The scene, with an action that went through spelt as it was offered. A refused scene changes nothing."""
        before, action = self._before, scene.action
        if before and action and action not in self._actions[before.place].known:
            scene = scene._replace(action=self._as_offered(before, scene))
        if scene.links or scene.ready or scene.achieved or self._exits.get(scene.place, ()) != scene.exits:
            self._learn_names(scene)
        if before:
            self._untried.discard((before.place, scene.action))
        self._before = scene
        return scene

    def _learn_names(self, scene: Scene) -> None:
        exits, actions_here = scene.exits or {}, self._actions[scene.place]
        places, tasks = [scene.place, *exits.values()], [*scene.achieved]
        groups: list[tuple[_Names, Iterable[str | None]]] = [(self._places, places), (self._tasks, tasks)]
        groups.append((actions_here, exits))
        for start, action, far in scene.links:
            places += start, far
            groups.append((self._actions[start], [action]))
        for task in scene.ready or ():
            places.append(task.place)
            tasks.append(task.name)
            groups.append((self._actions[task.place], [task.action]))
        if news := [(names, given) for names, given in groups if not names.known.issuperset(given)]:
            for names, given in news:
                names.check(given, exits if names is actions_here else ())
            self._untried.update((scene.place, one) for one in exits.keys() - actions_here.known if exits[one] is None)
            for names, given in news:
                names.add(given)
        self._exits[scene.place] = scene.exits

    def _as_offered(self, before: Scene, scene: Scene) -> str:
        action = scene.action or ""
        offered = self._actions[before.place].spelling_of(action) or self._actions[None].spelling_of(action)
        if offered is None or offered == action:
            return action
        if scene.place != before.place or scene.achieved or scene.lost:
            return offered
        if (before.place, offered) in self._untried and not self._live:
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


def _shown(name: str) -> str:
    """Escaped, since two spellings can look the same."""
    return ascii(name[:200]) if name != unicodedata.normalize("NFKC", name) else repr(name[:200])


_WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0+)?")  # a spreadsheet turns 007 into 7, and a data frame 7 into 7.0


def _plain_id(name: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(plain)) else plain


class Spellings:
    def __init__(self, kind: str, known: Collection[str] = (), place: str = "") -> None:
        """`known` are the names that are already in use in `place`."""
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
