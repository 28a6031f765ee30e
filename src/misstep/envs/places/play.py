"""The rules of play in a world of places. As on the grid, a task and its needs are learnt by coming to it."""

from typing import Any, NamedTuple

from misstep.core.scene import ReadyTask, Scene
from misstep.core.tasks import Needs, needs_met
from misstep.envs.grid.wording import describe_links
from misstep.envs.scenes.world import SceneWorld
from misstep.io.text import quoted

PLACES = "places"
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
        self._unlocks: dict[str, list[str]] = {}
        for name, place, action, needs in world.definition["tasks"]:
            self._tasks_at.setdefault(place, []).append(_Task(name, place, action, tuple(map(tuple, needs))))
            for parent in {parent for group in needs for parent in group}:
                self._unlocks.setdefault(parent, []).append(name)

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
            links = describe_links(task.needs, tuple(sorted(self._unlocks.get(task.name, ()))))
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
