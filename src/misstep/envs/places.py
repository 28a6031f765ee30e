"""Worlds of named places and exits, with the grid's kind of tasks. Users type them in YAML or TOML."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from misstep.core import fields
from misstep.core.endings import DEFAULT_MULTIPLIER
from misstep.core.exit_graph import ExitGraph
from misstep.core.scene import ReadyTask, Scene
from misstep.core.tasks import Needs, check_tasks, graph_id, needs_met
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.grid.wording import describe_links
from misstep.envs.grid.world import dependents
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.typed_parts import at_line, checked_keys, given_as, label_of, read_extras, read_tasks
from misstep.errors import InputError, unknown
from misstep.io.lines import at
from misstep.io.text import quoted
from misstep.io.yaml_text import literal
from misstep.limits import MAX_GRID_CELLS, check_limit

PLACES = "places"
_KEYS = ("id", "rules", "places", "start", "tasks", "goal", "budget_steps", "setting", "seed", "split", "canary")
_Places = dict[str, dict[str, Any]]
RULES = """\
You move between places. Each has exits, which you take by giving their action. Some exits cannot be taken back.

Some places hold tasks. You discover a task when you first come to its place, and then you learn what it needs. \
Once the tasks that it needs are achieved, you achieve it by being at its place, or by its action there if it has one. \
If you find a task too early, you have to come back to it. One task is your goal."""


class _Task(NamedTuple):
    name: str
    place: str
    action: str | None
    needs: Needs


class Places:
    def __init__(self, world: SceneWorld) -> None:
        self.rules, self.goal = world.rules, str(world.definition["goal"])
        self._places: dict[str, dict[str, Any]] = dict(world.definition["places"])
        self._start = str(world.definition["start"])
        self._tasks_at: dict[str, list[_Task]] = {}
        self._unlocks = dependents(world.definition["tasks"])
        for name, place, action, needs in world.definition["tasks"]:
            self._tasks_at.setdefault(place, []).append(_Task(name, place, action, tuple(map(tuple, needs))))

    def reset(self, seed: int) -> Scene:
        self._here = self._start
        self._waiting: dict[str, _Task] = {}
        self._achieved: set[str] = set()
        return self._scene("You start", None)

    def step(self, action: str) -> Scene:
        exits = dict(self._places[self._here]["exits"])
        if action in exits:
            self._here = exits[action]
            return self._scene("You are now", None)
        return self._scene("You are still", action)

    def _scene(self, verb: str, action: str | None) -> Scene:
        place, tasks = self._places[self._here], self._tasks_at.get(self._here, [])
        lines = [f"{verb} at {quoted(self._here)}. {place['text']}".strip()]
        found = [task for task in tasks if task.name not in self._waiting and task.name not in self._achieved]
        for task in found:
            self._waiting[task.name] = task
            links = describe_links(task.needs, self._unlocks[task.name])
            lines.append(f"You discovered {quoted(task.name)} here. {links}")
        achieved = self._achieve(tasks, action) if action is not None else []
        while more := self._achieve(tasks, None):
            achieved += more
        lines += [f"You achieved {quoted(name)}." for name in achieved]
        if action is not None and not achieved:
            lines.append(f"{quoted(action[:100])} did nothing.")
        offers = [f"{quoted(action)} (to {quoted(far)})" for action, far in place["exits"]]
        offers += [f"{quoted(t.action)} (for {quoted(t.name)})" for t in tasks if t.action and t.name in self._waiting]
        lines.append(f"Actions: {', '.join(offers) or 'none'}.")
        ready = None
        if found or achieved:
            ready = tuple(ReadyTask(*task[:3]) for task in self._waiting.values() if self._is_ready(task))
        stuck = not place["exits"] and self.goal not in self._achieved and not any(map(self._is_ready, tasks))
        text = "\n".join(lines)
        return Scene(self._here, dict(place["exits"]), ready=ready, achieved=tuple(achieved), text=text, lost=stuck)

    def _achieve(self, tasks: list[_Task], action: str | None) -> list[str]:
        names = [task.name for task in tasks if task.action == action and self._is_ready(task)]
        self._achieved.update(names)
        for name in names:
            del self._waiting[name]
        return names

    def _is_ready(self, task: _Task) -> bool:
        return task.name in self._waiting and needs_met(task.needs, self._achieved)


def places_world(document: Mapping[str, Any], where: str, default_id: str) -> SceneWorld:
    """Reads a typed world of places. `where` names the document in error messages."""
    keys = checked_keys(document, where, _KEYS, "places", "Add it.")
    places = _read_places(document["places"], where)
    with at_line(where, keys.get("start", keys["places"])):
        start = _known_place(given_as(document, "start") or next(iter(places)), places, "the start")
        _check_reached(places, start)
    tasks = []
    for key, details, needs in read_tasks(document["tasks"], where, ("at", "action", "needs")):
        with at_line(where, key), at(f"task {str(key)!r}"):
            tasks.append(_task(str(key), details, needs, places))
    with at(where):
        goal, graph = label_of(document["goal"], "goal"), [(name, needs) for name, _, _, needs in tasks]
        check_tasks(graph, goal)
        extras = read_extras(document)
        size = sum(len(place["exits"]) for place in places.values()) + len(tasks)
        extras["default_budget"] = extras["default_budget"] or DEFAULT_MULTIPLIER * size
        world = SceneWorld(
            label_of(document.get("id") or default_id, "id"),
            PLACES,
            f"{_prose(given_as(document, 'rules'), 'rules')}\n\n{RULES}".strip(),
            {
                "places": [[name, place] for name, place in places.items()],
                "start": start,
                "tasks": [[*task[:3], [list(group) for group in task[3]]] for task in tasks],
                "goal": goal,
            },
            **extras,
            size=size,
            places=len(places),
            task_count=len(tasks),
            cluster=graph_id(graph, goal),
        )
        if goal in Places(world).reset(0).achieved:
            raise InputError(f"the goal is achieved at the start, {start!r}. Move it, or give it an action or needs.")
        return world


def places_document(world: SceneWorld) -> dict[str, Any]:
    """Gives the document that `places_world` reads back as the same world."""
    made = world.definition
    tasks = {
        name: _given({"at": place, "action": action, "needs": None if needs == [[]] else needs})
        for name, place, action, needs in made["tasks"]
    }
    places = {name: _given({"text": place["text"], "exits": dict(place["exits"])}) for name, place in made["places"]}
    values = world.id, world.rules.removesuffix(RULES).strip(), places, made["start"], tasks, made["goal"]
    extras = world.default_budget, dict(world.setting), world.seed, world.split, world.canary
    return _given(dict(zip(_KEYS, (*values, *extras), strict=True)))


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "", {})}


def _read_places(given: object, where: str) -> _Places:
    with at(where):
        if not isinstance(given, dict):
            raise fields.wrong("places", "a mapping from each name to its exits, with no dashes", literal(given))
        check_limit("places", len(given), MAX_GRID_CELLS)
    places: _Places = {str(name): {} for name in given}
    for key, details in given.items():
        with at_line(where, key), at(f"place {str(key)!r}"):
            label_of(key, "its name")
            if not isinstance(details, dict):
                if literal(details) is not None:
                    raise fields.wrong("it", "a mapping such as {exits: {north: hall}}", literal(details))
                details = {}
            for detail in details:
                if detail not in ("text", "exits"):
                    raise InputError(f"{unknown('key', str(detail), ('text', 'exits'))} An exit goes under 'exits'.")
            exits = _read_exits(details.get("exits"), places)
            places[str(key)] = {"text": _prose(given_as(details, "text"), "text"), "exits": exits}
    return places


def _read_exits(given: object, places: _Places) -> list[list[str]]:
    """Reads a place's exits. A plain list of places stands for exits that are called `go to PLACE`."""
    if isinstance(given, list):
        given = {f"go to {label_of(far, 'an exit')}": far for far in given}
    if not isinstance(given, dict):
        if literal(given) is None:
            return []
        raise fields.wrong("exits", "a mapping from each action to its place, or a list of places", literal(given))
    return [
        [label_of(action, "an action"), _known_place(far, places, f"exit {str(action)!r}")]
        for action, far in given.items()
    ]


def _task(name: str, details: Mapping[str, Any], needs: Needs, places: _Places) -> _Task:
    place = _known_place(given_as(details, "at") or name, places, "its place")
    action = label_of(details["action"], "action") if given_as(details, "action") else None
    if action in dict(places[place]["exits"]):
        raise InputError(f"its action {action!r} is also an exit of {place!r}. Rename one.")
    return _Task(name, place, action, needs)


def _known_place(given: object, places: _Places, what: str) -> str:
    if (name := label_of(given, what)) not in places:
        raise InputError(f"{what}: {unknown('place', name, places)}")
    return name


def _prose(value: object, name: str) -> str:
    if not isinstance(value, str | None):
        raise fields.wrong(name, "text (a colon followed by a space needs quotes)", literal(value))
    return str(value or "").strip()


def _check_reached(places: _Places, start: str) -> None:
    ways = ExitGraph()
    for name, place in places.items():
        ways.set_exits(name, dict(place["exits"]))
    reached = dict(ways.reach(start))
    if cut_off := [name for name in places if name not in reached]:
        raise InputError(
            f"no exits lead from the start to {cut_off[0]!r} ({len(cut_off)} cut off in all). "
            "An exit goes one way, so list each way at its own place."
        )


VOCABULARY = Vocabulary(
    name="a world of places",
    activity="The agent moves between named places, and completes tasks in order until it reaches its goal.",
    exploring="Exploring means going to a place that the agent has not been to.",
    task="A task lies at a place, and the agent can complete it there after the tasks that it depends on.",
    never_found="never found a task that it needed",
    not_returned="found the next task, but did not go back to complete it",
)
ADAPTER = Adapter(start=Places, vocabulary=VOCABULARY)
