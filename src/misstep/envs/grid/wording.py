"""The words that a model is told on the grid, and those that reports use for it."""

from collections.abc import Collection, Iterable
from typing import Any

from misstep.core.tasks import Needs
from misstep.core.vocabulary import Vocabulary
from misstep.envs.grid.grid import MOVES, Cell
from misstep.envs.grid.grid_map import GridMap
from misstep.envs.grid.knowledge import Knowledge, Observation
from misstep.io.text import quoted

VOCABULARY = Vocabulary(
    name="the grid",
    activity="The agent walks a grid that it cannot see ahead, and completes tasks in order until it reaches its goal.",
    place="cell",
    places="cells",
    unexplored="unvisited cell",
    exploring="Exploring means stepping onto a cell that the agent has not stood on.",
    task="A task lies on a cell, and the agent completes it by stepping there after the tasks that it depends on.",
    refused="ran into a wall",
    never_found="never found a task that it needed",
    not_returned="found every task that it needed, but did not go back to complete them",
)

RULES = """\
You are walking on a grid that you cannot see. Some cells are open, and the others are walls. \
A position is (x, y): up adds 1 to y, down takes 1 from y, right adds 1 to x, and left takes 1 from x.

Some open cells hold a task. You discover a task when you first enter its cell, and then you learn what it needs \
and which tasks need it. You achieve a task by entering its cell when the tasks that it needs are already achieved. \
If you find a task too early, you have to come back to it.

One task is your goal. Achieve it in as few steps as you can, since your steps are limited. \
Each turn you are told where you are and which moves are legal, and you make one move. \
A move into a wall, or a reply without a move, uses up a step."""

STRATEGIES = {
    "base": "",
    "explore": "Prefer moves that take you to cells that you have not visited.",
    "exploit": "Prefer moves that take you to discovered tasks that are ready to be achieved.",
    "balance": "Weigh visiting new cells against going to discovered tasks that are ready to be achieved.",
}
REPLY_FORMATS = {
    "move": 'Reply with one JSON object and nothing else, such as {"move": "up"}. The move is up, down, left or right.',
    "reason": (
        "Reply with one JSON object and nothing else, with a short reason and then your move, such as "
        '{"reason": "...", "move": "up"}. The move is up, down, left or right.'
    ),
}


class GridWording:
    rules = RULES
    strategies = STRATEGIES
    reply_formats = REPLY_FORMATS
    summary_parts = ("visited", "frontier", "walls", "tasks", "ready")
    new_map = GridMap
    # The schema allows all four moves. If it allowed only the legal ones, moves into walls could not be measured.
    move_field: tuple[str, dict[str, Any]] = "move", {"type": "string", "enum": list(MOVES)}

    def describe(self, observation: Observation, known: Knowledge) -> str:
        return describe(observation)

    def summarise(self, known: Knowledge, parts: Collection[str]) -> str:
        """Restates what the observations imply. Cells are sorted, so that their order suggests no route."""
        lines = ["What you know so far:"]
        if "visited" in parts:
            lines.append(f"Visited cells: {_cells(known.observed)}.")
        if "frontier" in parts:
            lines.append(f"Open cells not yet visited: {_cells(known.unobserved)}.")
        if "walls" in parts:
            lines.append(f"Walls: {_cells(known.walls)}.")
        if "tasks" in parts:
            lines.append("Discovered tasks:" if known.tasks else "Discovered tasks: none.")
            for name, task in known.tasks.items():
                state = "achieved" if name in known.achieved else "not achieved"
                lines.append(f"- {quoted(name)} at {task.cell}, {state}. {describe_links(task.needs, task.unlocks)}")
        if "ready" in parts:
            ready = [f"{quoted(name)} at {task.cell}" for name, task in sorted(known.pending.items())]
            lines.append(f"Tasks ready to be achieved: {', '.join(ready) or 'none'}.")
        return "\n".join(lines)

    def read(self, reply: str, known: Knowledge, *, strict: bool, cut_off: bool) -> str | None:
        from misstep.envs.grid.replies import read_move  # its patterns take a while to compile

        return read_move(reply, strict=strict, cut_off=cut_off)


GRID_WORDING = GridWording()


def describe(observation: Observation) -> str:
    """Describes one observation for a model. It always names the goal, since earlier turns may have been left out."""
    lines = [f"Step {observation.step}. {_what_happened(observation)}"]
    if task := observation.discovered:
        lines.append(f"You discovered {quoted(task.name)} here. {describe_links(task.needs, task.unlocks)}")
        lines[-1] += " You achieved it." if observation.achieved else " You cannot achieve it yet."
    elif task := observation.achieved:
        lines.append(f"You achieved {quoted(task.name)}. {describe_links(task.needs, task.unlocks)}")
    lines.append(f"Goal: {quoted(observation.goal)}. Legal moves: {', '.join(observation.legal_moves) or 'none'}.")
    return "\n".join(lines)


def _cells(cells: Iterable[Cell]) -> str:
    return ", ".join(map(str, sorted(cells))) or "none"


def describe_links(needs: Needs, unlocks: tuple[str, ...]) -> str:
    groups = [" and ".join(map(quoted, group)) for group in needs]
    needed = ("either " if len(groups) > 1 else "") + ", or ".join(groups) if all(groups) else "nothing"
    needed_by = f" It is needed by {', '.join(map(quoted, unlocks))}." if unlocks else ""
    return f"It needs {needed}.{needed_by}"


def _what_happened(observation: Observation) -> str:
    here = observation.position
    if observation.step == 0:
        return f"You start at {here}."
    if observation.moved:
        return f"You moved {observation.move} to {here}."
    if observation.move is None:
        return f"Your reply did not give one move, so you are still at {here}."
    return f"A wall blocked your move {observation.move}, so you are still at {here}."
