"""Keeps what an agent can know from the scenes so far: the places, their exits and the tasks."""

from collections.abc import Iterable, Mapping

from misstep.core.exit_graph import NO_EXITS, ExitGraph, Exits
from misstep.core.scene import ReadyTask, Scene


class SceneKnowledge:
    """The places, exits and tasks that the scenes have shown. The scorer uses it too, so agents must not change it."""

    def __init__(self, first: Scene) -> None:
        self.goal = first.goal
        self.latest = first
        self.last_progress = first.step
        self.ways = ExitGraph()
        self.numbers: dict[str, int] = {}  # the visited places, numbered in order
        self.unexplored: set[str] = set()  # the places that are known but unvisited, or that have an untried exit
        self.ready: tuple[ReadyTask, ...] = ()
        self.achieved: dict[str, int] = {}  # each task, with the step at which it was first achieved
        self._taken: dict[tuple[str, str], str] = {}
        self._learn(first, None)

    @property
    def position(self) -> str:
        return self.latest.place

    @property
    def exits(self) -> Mapping[str, Exits]:
        """Each place's actions, with the place that they lead to, or None for an untried exit."""
        return self.ways.exits

    @property
    def legal_moves(self) -> list[str]:
        """This place's exits, and the actions of the ready tasks that can be done here."""
        return list(dict.fromkeys([*self.ways.exits_of(self.latest.place), *self._tasks_here()]))

    def move_of(self, scene: Scene) -> str | None:
        """The scene's action as `legal_moves` would spell it."""
        return scene.action

    def distance(self, places: Iterable[str]) -> int | None:
        """Steps over known exits to the nearest of the places, or None if no way is known."""
        return self.ways.distance(self.position, set(places))

    def moves_toward(self, places: Iterable[str]) -> list[str]:
        """A move that starts a shortest known way to the nearest of the places, if there is one."""
        route = self.ways.route(self.position, set(places))
        return [route[self.position]] if route else []

    def update(self, scene: Scene) -> bool:
        """Learns from the next scene, and returns whether its step was progress."""
        taken = self._exit_taken(scene)
        explored = scene.place not in self.numbers or self._is_untried(scene.action)
        if progress := explored or (bool(scene.achieved) and self._achieves_anew(scene)):
            self.last_progress = scene.step
        self.latest = scene
        self._learn(scene, taken)
        return progress

    def is_news(self, scene: Scene) -> bool:
        return bool(self._changed_exits(scene, self._exit_taken(scene))) or self._ready_after(scene) != self.ready

    def _tasks_here(self) -> dict[str, list[str]]:
        """Each action that would achieve a ready task here, with the tasks' names."""
        tasks: dict[str, list[str]] = {}
        for name, place, action in self.ready:
            if action is not None and (place is None or place == self.latest.place):
                tasks.setdefault(action, []).append(name)
        return tasks

    def _is_untried(self, action: str | None) -> bool:
        return action is not None and self.ways.exits.get(self.latest.place, NO_EXITS).get(action, "") is None

    def _achieves_anew(self, scene: Scene) -> bool:
        return any(name not in self.achieved for name in scene.achieved)

    def _exit_taken(self, scene: Scene) -> tuple[str, str] | None:
        here, action = self.latest.place, scene.action
        return (here, action) if action is not None and (scene.place != here or self._is_untried(action)) else None

    def _changed_exits(self, scene: Scene, taken: tuple[str, str] | None) -> dict[str, Exits]:
        """The new exits of each place whose exits the scene changes.

        The exit that was taken applies first, then the scene's exits, then its links. Once the agent has taken an
        exit, misstep remembers where it leads, even if a later scene gives null.
        """
        known, place, learnt = self.ways.exits, scene.place, self._taken.get
        drafts: dict[str, Exits] = {}
        if taken and (before := known.get(taken[0], NO_EXITS)).get(taken[1]) != place:
            drafts[taken[0]] = {**before, taken[1]: place}
        if (exits := scene.exits) is not None:
            if None in exits.values():
                exits = {
                    action: far if far is not None else place if (place, action) == taken else learnt((place, action))
                    for action, far in exits.items()
                }
            if place in drafts or exits != known.get(place):
                drafts[place] = exits
        for start, action, far in scene.links:
            if far is None:
                far = place if (start, action) == taken else learnt((start, action))
            before = drafts.get(start, known.get(start, NO_EXITS))
            if action not in before or before[action] != far:
                drafts[start] = {**before, action: far}
        return drafts and {start: exits for start, exits in drafts.items() if exits != known.get(start, NO_EXITS)}

    def _ready_after(self, scene: Scene) -> tuple[ReadyTask, ...]:
        if scene.ready is not None:
            return scene.ready
        return tuple(task for task in self.ready if task.name not in scene.achieved)

    def _learn(self, scene: Scene, taken: tuple[str, str] | None) -> None:
        changed, numbers = self._changed_exits(scene, taken), self.numbers
        if taken:
            self._taken[taken] = scene.place
        ready = self.ready if scene.ready is None and not scene.achieved else self._ready_after(scene)
        for name in scene.achieved:
            self.achieved.setdefault(name, scene.step)
        if not changed and ready == self.ready and scene.place in numbers:
            return
        numbers.setdefault(scene.place, len(numbers))
        touched = {scene.place, *changed}
        for place, exits in changed.items():
            touched |= self.ways.set_exits(place, exits)
        for place in touched:
            if None in self.ways.exits_of(place).values() or (place not in numbers and self.ways.is_entered(place)):
                self.unexplored.add(place)
            else:
                self.unexplored.discard(place)
        self.ready = ready
        self._changed()

    def _changed(self) -> None:
        """Called when the exits or the tasks have changed, so that a subclass can drop what it has cached."""
