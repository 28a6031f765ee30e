"""Scenes, which are the observations of every environment but the grid, and the checks on those that users write."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, NamedTuple

from misstep.core.fields import wrong
from misstep.errors import InputError, unknown

Link = tuple[str, str, str | None]


class ReadyTask(NamedTuple):
    """A task that the agent knows it could achieve now.

    Parameters
    ----------
    name
        The name that a scene lists in `achieved` once the task is done.
    place
        The place where it can be done, or None if it can be done anywhere.
    action
        The action that does it there, or None if arriving at the place does it.

    Examples
    --------
    >>> misstep.ReadyTask("paid", place="cart", action="pay")
    """

    name: str
    place: str | None = None
    action: str | None = None


class Scene(NamedTuple):
    """What the agent was shown after an action. It must hold nothing that the agent could not know.

    Parameters
    ----------
    place
        Where the agent is now. The same place must always have the same name.
    exits
        This place's actions, each with the place that it leads to, or with None if the agent cannot know that. If
        `exits` is left out, they stay as they were.
    links
        Exits of other places that the agent now knows, such as the way back. Each is (from, action, to).
    ready
        All the tasks that are ready. If this is left out, they stay as they were, without those just achieved.
    achieved
        The names of the tasks that this action achieved. If the goal is among them, the episode ends in success.
    neutral
        True for a step that should not be judged, such as a first look around.
    text
        What the agent read.
    lost
        True if the episode ends here in failure.
    view
        Any JSON values, for an environment that has its own kind of map.
    action
        What the agent did. misstep fills it in when it plays, so only a `SceneScorer` needs it.
    explanation
        What the action did, for the verdict's reason: a phrase that follows the action, such as "refunded the wrong
        order". It changes no verdict.
    diverged
        True once a replay of a logged episode no longer matches its log. This step and all later ones are not judged.
    step
        The number of the step that led to this scene. misstep fills it in.
    goal
        The name of the episode's goal. misstep fills it in.

    Examples
    --------
    >>> misstep.Scene("hall", exits={"north": None, "south": "porch"}, text="A hall, with a door to the north.")
    """

    place: str
    exits: Mapping[str, str | None] | None = None
    links: tuple[Link, ...] = ()
    ready: tuple[ReadyTask, ...] | None = None
    achieved: tuple[str, ...] = ()
    neutral: bool = False
    text: str = ""
    lost: bool = False
    view: Any = None
    action: str | None = None  # None at the start, and after a reply that named no action
    explanation: str = ""
    diverged: bool = False
    step: int = 0
    goal: str = ""

    @property
    def position(self) -> str:
        return self.place

    @property
    def move(self) -> str | None:
        return self.action


_STORED = Scene._fields[:-2]
_KNOWN_FIELDS = frozenset(Scene._fields)


def scene_to_json(scene: Scene) -> dict[str, Any]:
    record = {
        name: value
        for name, value in zip(_STORED, scene, strict=False)
        if name == "place" or value != Scene._field_defaults[name] or (name == "action" and scene.step)
    }
    if scene.ready:
        record["ready"] = [task._asdict() for task in scene.ready]
    return record


def checked_scene(given: object, action: str | None, step: int, goal: str) -> Scene:
    """Checks a Scene or a mapping, and returns a copy, so that the environment may go on changing the original."""
    fields = given._asdict() if isinstance(given, Scene) else given
    if not (type(fields) is dict or isinstance(fields, Mapping)):
        raise wrong("a scene", "a misstep.Scene, or an object with its fields", given)
    if not _KNOWN_FIELDS.issuperset(fields):
        _refuse_misspelt_fields(fields)
    get = fields.get
    place, exits, links, ready, achieved = get("place"), get("exits"), get("links"), get("ready"), get("achieved")
    text, explanation, neutral, lost = get("text"), get("explanation"), get("neutral"), get("lost")
    values = (
        place if type(place) is str else _name(place, "place"),
        None if exits is None else _exits(exits),
        tuple(map(_link, _list(links, "links"))) if links else (),
        None if ready is None else tuple(map(_task, _list(ready, "ready"))),
        tuple([_name(name, "each of achieved") for name in _list(achieved, "achieved")]) if achieved else (),
        neutral is not None and _switch(neutral, "neutral"),
        "" if text is None else text if type(text) is str else _name(text, "text"),
        lost is not None and _switch(lost, "lost"),
        get("view"),
        action,
        explanation if type(explanation) is str else "",
        get("diverged") is True,
        step,
        goal,
    )
    return tuple.__new__(Scene, values)  # faster than Scene(*values), and this runs at every step


def diverged_scenes(last: Scene, steps: Sequence[tuple[str | None, str]], *, won: bool, lost: bool) -> list[Scene]:
    """The scenes that follow `last` once a replay no longer matches its log, made from the log's actions and texts.

    They are not judged, and the last of them carries the log's outcome.
    """
    scenes = [
        Scene(last.place, text=text, action=action, diverged=True, step=step, goal=last.goal)
        for step, (action, text) in enumerate(steps, last.step + 1)
    ]
    if scenes:
        scenes[-1] = scenes[-1]._replace(achieved=(last.goal,) if won else (), lost=lost and not won)
    return scenes


def _refuse_misspelt_fields(fields: Mapping[str, Any]) -> None:
    """Refuses a field that looks like a misspelling of a missing one, since ignoring it would change the verdicts."""
    for key in fields.keys() - _KNOWN_FIELDS:
        if (meant := _field_meant_by(str(key))) and meant not in fields:
            raise InputError(f"unknown field {reprlib.repr(key)}. Did you mean {meant!r}? If not, rename it.")


@lru_cache(maxsize=256)
def _field_meant_by(key: str) -> str | None:
    """The field that the key is probably a misspelling of. The first letter must match, so `cost` is not `lost`."""
    word = key.strip().lower()[:100]
    for name in _STORED[:8]:
        alike = sorted(word) == sorted(name) or SequenceMatcher(None, word, name).ratio() > 0.8
        if word.startswith(name[0]) and alike:
            return name
    return None


def _name(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} is missing. Add it.") if value is None else wrong(what, "text", value)
    return str.__str__(value) if type(value) is not str else value


def _optional_name(value: object, what: str) -> str | None:
    return value if value is None or type(value) is str else _name(value, what)


def _switch(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise wrong(name, "true or false", value)
    return bool(value)


def _list(value: Any, name: str) -> Iterable[Any]:
    if type(value) is list or type(value) is tuple:
        return value
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    raise wrong(name, "a list", value)


def _exits(exits: Any) -> dict[str, str | None]:
    if not (type(exits) is dict or isinstance(exits, Mapping)):
        raise wrong("exits", "a mapping from each action to its place, or to null if that is unknown", exits)
    for action, far in exits.items():
        if type(action) is not str or not (far is None or type(far) is str):
            return {_name(a, "an exit's action"): _optional_name(f, f"the place of {a!r}") for a, f in exits.items()}
    return dict(exits)


def _link(link: Any) -> Link:
    if not isinstance(link, list | tuple) or len(link) != 3:
        raise wrong("each of links", "[from, action, to]", link)
    start, action, far = link
    if type(start) is type(action) is type(far) is str:
        return start, action, far
    return _name(start, "a link's start"), _name(action, "a link's action"), _optional_name(far, "a link's end")


def _task(task: Any) -> ReadyTask:
    if isinstance(task, ReadyTask):
        given: Iterable[object] = task
    elif type(task) is dict or isinstance(task, Mapping):
        for key in task:
            if key not in ReadyTask._fields:
                raise unknown("field of a ready task", key, ReadyTask._fields)
        given = map(task.get, ReadyTask._fields)
    else:
        raise wrong("each of ready", "a task with a name, and perhaps a place and an action", task)
    name, place, action = given
    return ReadyTask(
        _name(name, "a task's name"), _optional_name(place, "a task's place"), _optional_name(action, "a task's action")
    )
