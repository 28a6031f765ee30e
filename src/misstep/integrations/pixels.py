"""Draws what the agent knows as an image. The image has a fixed size, so that it does not reveal the grid's size."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from misstep.envs.grid.drawing import known_cells, task_state, viewport
from misstep.envs.grid.knowledge import Knowledge

SIDE = 384
_FEWEST_CELLS, _MOST_CELLS = 12, 64
# Tasks take Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = {
    "unknown": (200, 204, 210),
    "wall": (62, 66, 74),
    "frontier": (186, 224, 247),
    "visited": (255, 255, 255),
    "waiting": (230, 159, 0),
    "ready": (0, 158, 115),
    "achieved": (150, 154, 160),
    "goal": (213, 94, 0),
    "you": (0, 114, 178),
}


def draw(knowledge: Knowledge) -> NDArray[np.uint8]:
    """Draws the known map as an image. A task is a diamond, the goal's cell has a frame, and the agent is a disc."""
    cells = known_cells(knowledge)
    xs, ys = viewport(cells, knowledge.position, _MOST_CELLS, _MOST_CELLS)
    size = SIDE // max(len(xs), len(ys), _FEWEST_CELLS)
    left, top = (SIDE - size * len(xs)) // 2, (SIDE - size * len(ys)) // 2
    marks = [(cell, "square", kind) for cell, kind in cells.items()]
    for name, task in knowledge.tasks.items():
        marks.append((task.cell, "diamond", task_state(knowledge, name)))
        if name == knowledge.goal:
            marks.append((task.cell, "frame", "goal"))
    marks.append((knowledge.position, "disc", "you"))

    image = np.full((SIDE, SIDE, 3), _COLOURS["unknown"], np.uint8)
    shapes = _shapes(size)
    for (x, y), shape, colour in marks:
        if x in xs and y in ys:
            row, column = top + size * (ys[-1] - y), left + size * (x - xs[0])
            image[row : row + size, column : column + size][shapes[shape]] = _COLOURS[colour]
    return image


@lru_cache
def _shapes(size: int) -> dict[str, NDArray[np.bool_]]:
    """Masks of a cell. Its last row and column stay blank, as a grid line."""
    steps = np.abs(np.arange(size) - (size - 2) / 2) / ((size - 1) / 2)
    across, down = np.meshgrid(steps, steps)
    edge = np.maximum(across, down)
    return {
        "square": edge < 1,
        "frame": (edge < 1) & (edge > 0.78),
        "diamond": across + down <= 0.85,
        "disc": np.hypot(across, down) <= max(0.5, 8 / size),  # larger in small cells, or it would be lost
    }
