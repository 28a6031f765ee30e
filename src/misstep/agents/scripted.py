"""The scripted agents, some of which have a deliberate weakness. Like any agent, they see only observations."""

from collections import deque
from collections.abc import Callable, Iterable, Set

from misstep.agents.protocol import History
from misstep.core.protocols import Map
from misstep.core.scorer import Scorer
from misstep.envs.grid.grid import Cell
from misstep.envs.grid.knowledge import Knowledge, KnownTask
from misstep.errors import InputError, check_choice


def frontier_move(knowledge: Map) -> str | None:
    """Returns a move toward the nearest ready task or unvisited place, or any legal move if there is none."""
    return next(iter(knowledge.frontier_moves() or knowledge.legal_moves), None)


def random_move(history: History) -> str | None:
    moves = history.knowledge.legal_moves
    return history.rng.choice(moves) if moves else None


class RandomWalk:
    """Makes a uniformly random legal move."""

    move = staticmethod(random_move)


class Frontier:
    """Heads for a ready task, or else for an unvisited cell. `pick` chooses among tasks if the goal is not ready."""

    def __init__(self, pick: str = "nearest") -> None:
        check_choice("pick", pick, ["nearest", *_PICKS])
        self._pick = _PICKS.get(pick)
        self.needs_grid = self._pick is not None

    def move(self, history: History) -> str | None:
        knowledge = history.knowledge
        if self._pick is None or not knowledge.pending or knowledge.goal in knowledge.pending:
            moves: list[str] = knowledge.frontier_moves()
        else:
            moves = knowledge.moves_toward(self._pick(history))
        return moves[0] if moves else random_move(history)


class Sweep:
    """Visits every cell, and only then turns to the tasks."""

    needs_grid = True

    def move(self, history: History) -> str:
        knowledge: Knowledge = history.knowledge
        return knowledge.moves_toward(knowledge.unobserved or knowledge.next_targets())[0]


def _best(knowledge: Knowledge, worth: Callable[[KnownTask], float]) -> list[Cell]:
    top = max(map(worth, knowledge.pending.values()))
    return [task.cell for task in knowledge.pending.values() if worth(task) == top]


def _random_task(history: History) -> Iterable[Cell]:
    # The random numbers are those of the last step that made progress, so the choice holds until the next one.
    knowledge = history.knowledge
    return [history.rng_at(knowledge.last_progress).choice(list(knowledge.pending.values())).cell]


def _task_nearest_goal(history: History) -> Iterable[Cell]:
    knowledge = history.knowledge
    parents: dict[str, set[str]] = {}
    for task in knowledge.tasks.values():
        parents.setdefault(task.name, set()).update(*task.needs)
        for child in task.unlocks:
            parents.setdefault(child, set()).add(task.name)
    links = {knowledge.goal: 0}
    queue = deque(links)
    while queue:
        child = queue.popleft()
        for parent in parents.get(child, set()) - links.keys():
            links[parent] = links[child] + 1
            queue.append(parent)
    return _best(knowledge, lambda task: -links.get(task.name, len(parents)))


def _unlocks(knowledge: Knowledge, task: KnownTask) -> int:
    return sum(name not in knowledge.achieved for name in task.unlocks)


def _task_unlocking_most(history: History) -> Iterable[Cell]:
    return _best(history.knowledge, lambda task: _unlocks(history.knowledge, task))


def _best_gain_for_distance(history: History) -> Iterable[Cell]:
    """Picks the most value for each step. An unvisited cell is worth 1, and a task 1 plus the tasks that need it."""
    knowledge = history.knowledge
    options: list[tuple[int, Set[Cell]]] = [
        (1 + _unlocks(knowledge, task), {task.cell}) for task in knowledge.pending.values()
    ]
    if knowledge.unobserved:
        options.append((1, knowledge.unobserved))
    return max(options, key=lambda option: option[0] / (knowledge.distance(option[1]) or 1))[1]


_PICKS: dict[str, Callable[[History], Iterable[Cell]]] = {
    "random": _random_task,
    "goal": _task_nearest_goal,
    "unlocks": _task_unlocking_most,
    "gain": _best_gain_for_distance,
}


class Forgetful:
    """Plays as `frontier` on what it saw in its last `k` steps, and breaks ties at random."""

    def __init__(self, k: int = 8) -> None:
        if type(k) is not int or k < 0:
            raise InputError(f"k must be a whole number of steps, 0 or more, not {k!r}.")
        self._k = k

    def move(self, history: History) -> str | None:
        first, *rest = history[-self._k - 1 :]
        knowledge = type(history.knowledge)(first)
        for observation in rest:
            knowledge.update(observation)
        moves: list[str] = knowledge.frontier_moves()
        return history.rng.choice(moves) if moves else random_move(history)


class Noisy:
    """Moves at random with the chance `explore` in case 1, `exploit` in cases 2 and 3, and `mixed` in case 4.

    Otherwise it makes `frontier`'s move, unless that is an error and another move is not.
    """

    def __init__(self, explore: float = 0.0, exploit: float = 0.0, mixed: float | None = None) -> None:
        for name, chance in (("explore", explore), ("exploit", exploit), ("mixed", 0 if mixed is None else mixed)):
            if type(chance) is bool or not isinstance(chance, int | float) or not 0 <= chance <= 1:
                raise InputError(f"{name} must be a chance from 0 to 1, not {chance!r}.")
        self._chances = {1: explore, 2: exploit, 3: exploit, 4: (explore + exploit) / 2 if mixed is None else mixed}
        self._scorer: Scorer | None = None

    def move(self, history: History) -> str | None:
        scorer = self._scorer = self._scorer or Scorer(type(history.knowledge)(history[0]))
        scorer.follow(history[len(scorer.marks) + 1 :])
        rng = history.rng
        if rng.random() < self._chances.get(scorer.known.case, 1):
            return random_move(history)
        move, sound = frontier_move(history.knowledge), scorer.sound_moves()
        return move if move in sound or not sound else rng.choice(sound)
