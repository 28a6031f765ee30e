"""Looks for mistakes in a user's environment or scenes that would make their scores wrong."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from misstep.core.endings import BUDGET_EXHAUSTED
from misstep.core.episode import ScoredEpisode
from misstep.core.graph_map import GraphMap
from misstep.core.protocols import AnyWorld
from misstep.core.scene import Scene
from misstep.envs.adapters import adapter_of
from misstep.envs.scenes.live import EnvError
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.selection import select_worlds
from misstep.errors import InputError

NONSENSE = "an action that no environment has"
_MOST_STEPS = 300
_SHARES_AT_RANDOM = (0.0, 0.5, 1.0)  # the share of random moves in each play; the others are those of `frontier`
_ENOUGH_STEPS = 20
_STEPS_A_REPEAT = 50  # with more steps than this for each repeated place, the names of places are suspect

Finding = tuple[str, str]  # its kind, and the message


def check_env(env: str | Callable[..., Any], *, seeds: int = 3, **settings: Any) -> list[str]:
    """Plays an environment with scripted moves, and gives a message for each kind of mistake that it finds.

    Parameters
    ----------
    env
        Your class, or its name as "my.module:MyEnv".
    seeds
        How many worlds to play.
    settings
        Arguments for the class.

    Returns
    -------
    list[str]
        One message for each kind of mistake. It is empty if none was found.

    Examples
    --------
    >>> misstep.check_env("shop:Shop", aisles=4)
    []
    """
    return check_worlds(select_worlds(env=env, generate=settings, seeds=seeds))


def check_worlds(worlds: list[AnyWorld]) -> list[str]:
    found: dict[str, str] = {}
    cautions, won = Cautions(), False
    for world in worlds:
        if not isinstance(world, SceneWorld):
            raise InputError("there is nothing to check on the grid. Name an environment with --env.")
        if adapter_of(world.env).new_map is not GraphMap:
            raise InputError(f"there is nothing to check in {world.env}, which is built in and has a map of its own.")
        try:
            for share in _SHARES_AT_RANDOM:
                episode, findings = _play(world, share)
                cautions.add(episode, row := episode.row())
                won |= row["success"]
                for kind, message in [*findings, *_repeat(world, episode.observations)]:
                    found.setdefault(kind, f"world {world.id!r}, {message}")
        except EnvError as error:
            hint = " A model can send any text, so step must answer it." if NONSENSE in str(error) else ""
            found.setdefault(f"failure{hint}", f"{error}{hint}")
    if not won and not any(kind.startswith("failure") for kind in found):
        found["goal"] = (
            "no play reached the goal, not even one that tries every exit and does every ready task. "
            "List the goal in `ready` once it can be done, and in `achieved` when it is; or raise max_steps."
        )
    return [*found.values(), *cautions.messages()]


def _play(world: SceneWorld, share: float) -> tuple[ScoredEpisode, list[Finding]]:
    rng, findings = random.Random(f"{world.id} {share}"), list[Finding]()
    with closing(ScoredEpisode(world, min(world.budget(), _MOST_STEPS) if share else world.budget())) as episode:
        known = episode.knowledge
        findings += _in_scene(episode.observation)
        while not episode.ending:
            moves = (known.frontier_moves() if rng.random() >= share else None) or known.legal_moves
            action = NONSENSE if not moves or (share == 1 and rng.random() < 0.1) else rng.choice(moves)
            before, ready = episode.observation, known.ready
            promised = known.ways.exits_of(before.place).get(action)
            scene = episode.step(action)
            for kind, message in [*_in_scene(scene), *_in_step(before, ready, promised, scene)]:
                findings.append((kind, f"step {scene.step}: {message}"))
        findings += _at_the_end(episode)
    return episode, findings


def _at_the_end(episode: ScoredEpisode) -> Iterator[Finding]:
    known = episode.knowledge
    if episode.ending and not episode.observation.step:
        yield "over", "the episode is over in its first scene, before the agent has acted."
    if episode.ending != BUDGET_EXHAUSTED:
        return
    if not known.legal_moves:
        yield (
            "dead end",
            f"nothing is on offer at {known.position!r}, so a model would spend the rest of its steps there. "
            "List its exits, or end the episode with lost=True.",
        )
    for task in known.ready:
        if not known.case and task.place not in known.numbers and not known.ways.is_entered(task.place):
            yield (
                "nowhere",
                f"the task {task.name!r} is ready at {task.place!r}, but no scene or exit names that place, so it is "
                "no target. Spell it as in `place`.",
            )


def _in_scene(scene: Scene) -> Iterator[Finding]:
    if not scene.step and not scene.exits and not scene.ready:
        yield "start", "the first scene has no exits and no ready task, so no step can be judged."
    for action in scene.exits or ():
        if scene.text and action.casefold() not in scene.text.casefold() and not scene.step:
            yield "unsaid", f"the text does not name the exit {action!r}. A model is shown only the text."
    for task in scene.ready or ():
        if task.name in scene.achieved:
            yield "still ready", f"the task {task.name!r} is both achieved and ready. Take it out of `ready`."


def _in_step(before: Scene, ready: Any, promised: str | None, scene: Scene) -> Iterator[Finding]:
    if scene.action == NONSENSE and not scene.lost and (scene.place != before.place or scene.achieved):
        yield "nonsense", "an unknown action changed the place or achieved a task. It should change nothing."
    if promised is not None and scene.place != promised:
        yield (
            "exit",
            f"{scene.action!r} at {before.place!r} was known to lead to {promised!r}, but led to {scene.place!r}. "
            "Exits are taken to be fixed: give one that has changed a new name, or list it again in `exits`.",
        )
    for task in ready:
        by_action = task.action == scene.action and task.place in (None, before.place)
        on_arrival = task.action is None and task.place in (None, scene.place) and scene.place != before.place
        if (by_action or on_arrival) and task.name not in scene.achieved and not scene.lost:
            yield (
                "early",
                f"the task {task.name!r} was ready, but {scene.action!r} did not achieve it. "
                "Ready means that this one action would succeed at that place now.",
            )
    if scene.place == before.place and not scene.achieved and not scene.neutral and promised == before.place:
        known_before = {task.name for task in ready}
        if any(task.name not in known_before for task in scene.ready or ()):
            yield (
                "needed",
                f"{scene.action!r} made a task ready, but is neither a task nor new, so it reads as an error. "
                "Make it a task, or mark it neutral the first time.",
            )


def _repeat(world: SceneWorld, scenes: list[Scene]) -> Iterator[Finding]:
    """Replays the actions in two instances side by side, which also reveals any state that the instances share."""
    with closing(world.open(None)) as one, closing(world.open(None)) as other:
        for scene in scenes:
            for play in (one, other):
                again = next(play.take([scene.action]), None) if scene.step else play.observations[0]
                if again != scene:
                    field = next(key for key in scene._fields if getattr(again, key, None) != getattr(scene, key))
                    yield (
                        "repeat",
                        f"step {scene.step}: the same seed and actions gave another {field}, so a run could not "
                        "resume. Draw from your own random.Random(seed), and keep no state outside the instance.",
                    )
                    return


class Cautions:
    """Collects counts from episodes of scenes, and warns if they suggest that the scenes were written wrongly."""

    def __init__(self) -> None:
        self._steps = self._unjudged = self._repeats = 0
        self._goals: set[str] = set()
        self._tasks: set[str] = set()

    def add(self, episode: ScoredEpisode, row: Mapping[str, Any]) -> None:
        known = episode.knowledge
        self.count(row, len(known.numbers) - 1)
        self._goals.add(known.goal)
        self._tasks.update(known.achieved, (task.name for task in known.ready))

    def count(self, row: Mapping[str, Any], new_places: int) -> None:
        """Adds one episode's steps. An unreadable reply never moves the agent, so it does not count as a repeat."""
        self._steps += row["steps"]
        self._unjudged += row["unjudged_steps"]
        self._repeats += max(0, row["steps"] - row["unreadable_replies"] - new_places)

    def messages(self) -> list[str]:
        found = []
        if self._steps >= _ENOUGH_STEPS and self._repeats * _STEPS_A_REPEAT < self._steps:
            found.append(
                f"{'hardly any' if self._repeats else 'no'} place repeats in {self._steps:,} steps, so even the "
                "steps of a stuck agent would count as progress. "
                "If names hold a session id, a counter or a noisy position, give each place one name."
            )
        if self._unjudged * 2 > self._steps:
            found.append(
                f"most steps were not judged ({self._unjudged:,} of {self._steps:,}): they were neutral, or no known "
                "way led to a ready task or an untried exit. List each place's exits, with null for unknown far sides."
            )
        if self._tasks and self._tasks.isdisjoint(self._goals):
            found.append(
                f"no goal, such as {min(self._goals)!r}, was ever achieved or left ready, though tasks such as "
                f"{min(self._tasks)!r} were. A success needs the goal in `achieved`, spelt the same."
            )
        return found


def run_cautions(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Gives warnings for stored rows. Only episodes that ran out of steps count: a quick win may repeat no place."""
    cautions = Cautions()
    for row in rows:
        if row["terminated_reason"] == BUDGET_EXHAUSTED and not row["assisted_steps"]:
            cautions.count(row, row["new_cells"].count("1"))
    return cautions.messages()
