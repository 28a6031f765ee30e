"""The words that a model is told in Minigrid. They give the whole view, since the scorer counts all of it as seen."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import groupby

from misstep.core.scene import Scene
from misstep.envs.minigrid.board import FACINGS, each, point_of
from misstep.envs.minigrid.map import MinigridMap, Point
from misstep.envs.minigrid.scenes import ACTIONS, FLOOR, WALL, action_named, things_in_view
from misstep.envs.replies import read_action
from misstep.envs.scenes.live import NO_ACTION
from misstep.envs.scenes.wording import SceneWording

_RULES = """\
You are in a grid of cells, and have a mission. A position is (x, y): you start at (0, 0), x grows to the east and \
y to the south. You see up to {ahead} cells ahead and {aside} to each side, but not past walls or shut doors. \
Keys, balls and boxes block your way, and you can hold one at a time.

The actions are:
- left, right: turn on the spot.
- forward: step one cell ahead.
- pickup: take the thing in the cell ahead.
- drop: put what you hold in the empty cell ahead.
- toggle: open or close the door in the cell ahead. For a locked door you must hold a key of its colour. {boxes}
- done: stay as you are."""
_BOXES = {True: "It also opens a box, which may hide a key.", False: "It destroys a box, and boxes are empty."}
_BABYAI = """

To go to a thing, face it from the next cell. Next to means side by side, not diagonally. Where the mission says \
left, right, in front or behind, it means in the room where you started, and as you stood at the start."""


def rules_of(view_size: int, babyai: bool, boxes_hide_things: bool) -> str:
    rules = _RULES.format(ahead=view_size - 1, aside=view_size // 2, boxes=_BOXES[boxes_hide_things])
    return rules + _BABYAI if babyai else rules


class MinigridWording(SceneWording):
    strategies: Mapping[str, str] = {
        "base": "",
        "explore": "Prefer actions that show you cells that you have not seen.",
        "exploit": "Prefer actions that take you to things that you have seen and that the mission needs.",
        "balance": "Weigh seeing new cells against going to things that you have seen and that the mission needs.",
    }
    summary_parts: Sequence[str] = ("visited", "frontier", "walls", "tasks", "ready")
    move_field = "action", {"type": "string", "enum": list(ACTIONS)}

    def describe(self, observation: Scene, known: MinigridMap) -> str:
        """Describes one view for a model. It always gives the mission, since earlier turns may have been left out."""
        unread = f"{NO_ACTION} " if observation.step and not action_named(observation.action) else ""
        return "\n".join(
            [
                f"Step {observation.step}. {unread}You are at {point_of(known.pose.cell)}, facing "
                f"{FACINGS[known.pose.facing]}, and hold {f'a {known.held}' if known.held else 'nothing'}.",
                *_view_in_words(known.view["cells"]),
                f"You can: {', '.join(known.legal_moves)}.",
                f"Mission: {observation.goal}.",
            ]
        )

    def summarise(self, known: MinigridMap, parts: Collection[str]) -> str:
        """Restates what the views imply. Cells are sorted, so that their order suggests no route."""
        lines = ['What you know so far ("to" joins the corners of a rectangle):']
        if "visited" in parts:
            lines.append(f"Floor seen: {_areas_on_map(known.seen & ~known.walls)}.")
        if "walls" in parts:
            lines.append(f"Walls seen: {_areas_on_map(known.walls)}.")
        if "frontier" in parts:
            lines.append(f"Unseen cells beside those seen: {_areas_on_map(known.now.unseen)}.")
        if "tasks" in parts:
            things = sorted((point_of(cell), str(thing)) for cell, thing in known.things.items())
            lines.append(f"Things seen: {_listed(f'{thing} at {point}' for point, thing in things)}.")
            lines.append(f"Done: {_listed(one.name for one in known.done)}.")
        if "ready" in parts:
            lines.append(f"Ready to be done: {_listed(sorted({task.name for task in known.now.tasks}))}.")
        return "\n".join(lines)

    def read(self, reply: str, known: MinigridMap, *, strict: bool, cut_off: bool) -> str | None:
        action = read_action(reply, ACTIONS, strict=strict, cut_off=cut_off)
        return action if action in ACTIONS else None if strict else action_named(action)


def _view_in_words(cells: str) -> list[str]:
    """Describes the things, walls and floor in a view, by their distances ahead and to the side."""
    seen = things_in_view(cells) | {(0, 0): FLOOR}
    things = [
        f"{'an' if thing.state == 'open' else 'a'} {thing} {ahead} ahead, {_aside(right, right)}"
        for (right, ahead), thing in seen.items()
        if thing not in (FLOOR, WALL)
    ]

    def areas(points: Iterable[Point]) -> str:
        return _areas(points, lambda left, right, near, far: f"{_span(near, far)} ahead, {_aside(left, right)}")

    return [
        f"Things: {_listed(things)}.",
        f"Walls: {areas(point for point, thing in seen.items() if thing is WALL)}.",
        f"Floor: {areas(point for point, thing in seen.items() if thing is not WALL)}.",
    ]


def _aside(left: int, right: int) -> str:
    first, last = (f"{abs(end)} {'left' if end < 0 else 'right'}" if end else "straight on" for end in (left, right))
    return _span(first, last)


def _span(first: object, last: object) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _areas_on_map(cells: int) -> str:
    return _areas(map(point_of, each(cells)), lambda x, last_x, y, last_y: _span((x, y), (last_x, last_y)))


def _areas(points: Iterable[Point], name: Callable[[int, int, int, int], str]) -> str:
    """Lists the points as rectangles. `name` describes one from its first and last x and its first and last y."""
    ordered = sorted(points, key=lambda point: point[::-1])
    first_rows: dict[tuple[int, int, int], int] = {}  # under the first x, the last x and the last y
    for (y, _), run in groupby(enumerate(ordered), lambda item: (item[1][1], item[1][0] - item[0])):
        xs = [x for _, (x, _) in run]
        first_rows[xs[0], xs[-1], y] = first_rows.pop((xs[0], xs[-1], y - 1), y)
    return _listed(name(x, last_x, y, last_y) for (x, last_x, last_y), y in first_rows.items())


def _listed(items: Iterable[str]) -> str:
    return "; ".join(items) or "none"
