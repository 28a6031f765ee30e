"""Stops one name in two spellings from counting as two places, tasks or actions."""

import unicodedata
from collections.abc import Collection, Iterable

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


class Spellings:
    """Checks the scenes of one episode, in order.

    `live` says that each action is exactly what the environment was sent, so its spelling is the agent's own.
    """

    def __init__(self, goal: str, *, live: bool = False) -> None:
        self._live = live
        self._places, self._tasks = _Names("place"), _Names("task")
        self._tasks.add([goal])
        self._actions: dict[str | None, _Names] = {}  # by place, and under None for tasks that can be done anywhere
        self._unknown_exits: set[tuple[str, str]] = set()
        self._taken: set[tuple[str, str | None]] = set()
        self._before: Scene | None = None

    def checked(self, scene: Scene) -> Scene:
        """The scene, with an action that went through spelt as it was offered. A refused scene changes nothing."""
        if self._before and scene.action and (action := self._as_offered(self._before, scene)) != scene.action:
            scene = scene._replace(action=action)
        exits = scene.exits or {}
        places, tasks, actions_here = [scene.place, *exits.values()], [*scene.achieved], self._actions_at(scene.place)
        groups: list[tuple[_Names, Iterable[str | None]]] = [(self._places, places), (self._tasks, tasks)]
        groups.append((actions_here, exits))
        for start, action, far in scene.links:
            places += start, far
            groups.append((self._actions_at(start), [action]))
        for task in scene.ready or ():
            places.append(task.place)
            tasks.append(task.name)
            groups.append((self._actions_at(task.place), [task.action]))
        if news := [(names, given) for names, given in groups if not names.known.issuperset(given)]:
            for names, given in news:
                names.check(given, exits if names is actions_here else ())
            for names, given in news:
                names.add(given)
            self._unknown_exits.update((scene.place, action) for action, far in exits.items() if far is None)
        if self._before:
            self._taken.add((self._before.place, scene.action))
        self._before = scene
        return scene

    def _actions_at(self, place: str | None) -> _Names:
        return self._actions.get(place) or self._actions.setdefault(place, _Names("action"))

    def _as_offered(self, before: Scene, scene: Scene) -> str:
        action = scene.action or ""
        offered = self._actions_at(before.place).spelling_of(action) or self._actions_at(None).spelling_of(action)
        if offered is None or offered == action:
            return action
        if scene.place != before.place or scene.achieved or scene.lost:
            return offered
        exit = before.place, offered
        if exit in self._unknown_exits and exit not in self._taken and not self._live:
            raise InputError(
                f"the exit {_shown(offered)} is also spelt {_shown(action)}, and the scene does not show whether it "
                "was taken. If it was, spell them alike. If the action was refused, give it as null."
            )
        return action


def _plain(name: str) -> str:
    if not name.isascii():
        name = "".join(letter for letter in unicodedata.normalize("NFKC", name) if unicodedata.category(letter) != "Cf")
    return " ".join(name.casefold().split())


def _shown(name: str) -> str:
    """Escaped, since two spellings can look the same."""
    return ascii(name[:200]) if name != unicodedata.normalize("NFKC", name) else repr(name[:200])
