"""Records an episode's map as it changes: which symbol stands on which cell, and from which step to which."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from misstep.reporting.colours import INK, KINDS, MAP
from misstep.reporting.replays import symbols
from misstep.reporting.replays.symbols import MOST_TIMES, Point, Symbol
from misstep.store.episodes import Step

# A cell is the number row * columns + column, from the top left.
Mark = tuple[Symbol, int, str]
_FOR_EVER = 0


class Board(NamedTuple):
    """The fixed part of a map: its size, its background and its legend."""

    columns: int
    rows: int
    cell: Point  # its width and height
    ground: str
    axes: tuple[int, int, int] | None  # if cells have coordinates: x and y of the first, and the change in y per row
    legend: Mapping[str, Symbol]
    hidden: Sequence[Mark] = ()  # the marks that appear when the reader reveals the whole world
    note: str = ""


class Sketch:
    """The changes to a map over an episode. Storing only changes keeps the page small.

    `path` has the agent's cell at each step. `frames` has the marks that appear at each step, each as a list of its
    symbol, its cell minus the agent's cell, the number of steps for which it stays (0 for ever), and any text.
    """

    def __init__(self) -> None:
        self.path: list[int] = []
        self.frames: list[list[list[Any]]] = []
        self.tasks: dict[int, list[list[Any]]] = {}
        self._kept: set[Mark] = set()
        self._groups: dict[Hashable, dict[Mark, tuple[int, list[Any]]]] = {}
        self._sources: dict[str, object] = {}
        self._kinds: dict[Hashable, dict[str, int]] = {}
        self._times: dict[Hashable, int] = {}

    def begin_step(self, cell: int) -> None:
        self.path.append(cell)
        self.frames.append([])

    def flash(self, symbol: Symbol, cell: int) -> None:
        """Shows a mark at this step only."""
        self.frames[-1].append([symbol, cell - self.path[-1], 1])

    def keep(self, symbol: Symbol, cell: int, text: str = "") -> None:
        """Shows a mark from this step on."""
        if (mark := (symbol, cell, text)) not in self._kept:
            self._kept.add(mark)
            self._add(mark, _FOR_EVER)

    def show(self, group: Hashable, marks: Iterable[Mark]) -> None:
        """Shows marks from this step on, in place of the group's earlier ones."""
        wanted, shown = dict.fromkeys(marks), self._groups.get(group, {})
        self.toggle(group, [mark for mark in (*shown, *wanted) if (mark in shown) != (mark in wanted)])

    def toggle(self, group: Hashable, marks: Iterable[Mark]) -> None:
        """From this step on, hides those of the marks that the group shows, and shows the others."""
        step, shown = len(self.path), self._groups.setdefault(group, {})
        for mark in marks:
            if mark in shown:
                since, entry = shown.pop(mark)
                entry[2] = step - since or -1
            else:
                shown[mark] = step, self._add(mark, _FOR_EVER)

    def is_new(self, name: str, source: object) -> bool:
        """Whether `source` is another object than the last with this name. Maps make a new object for each change."""
        before, self._sources[name] = self._sources.get(name), source
        return source is not before

    def count(self, event: Hashable) -> int:
        """Counts one more occurrence of the event, and returns the count, which stops at MOST_TIMES."""
        times = self._times[event] = min(MOST_TIMES, self._times.get(event, 0) + 1)
        return times

    def order(self, spot: Hashable, kind: str) -> int:
        """How many other kinds of error were made at this spot before this kind, so that marks can stand apart."""
        kinds = self._kinds.setdefault(spot, {})
        return kinds.setdefault(kind, len(kinds))

    def set_task(self, number: int, *state: Any) -> None:
        """Records a task's state from this step on, with its cells and how it is done if those can change."""
        states = self.tasks.setdefault(number, [])
        if not states or states[-1][1:] != list(state):
            states.append([len(self.path) - 1, *state])

    def marks_at(self, step: int) -> Iterator[Mark]:
        for since, frame in enumerate(self.frames[: step + 1]):
            for symbol, offset, lasts, *text in frame:
                if lasts == _FOR_EVER or step < since + lasts:
                    yield symbol, self.path[since] + offset, "".join(text)

    def state_at(self, task: int, step: int) -> str:
        states = [state for since, state, *_ in self.tasks.get(task, ()) if since <= step]
        return str(states[-1]) if states else "undiscovered"

    def _add(self, mark: Mark, lasts: int) -> list[Any]:
        symbol, cell, text = mark
        entry = [symbol, cell - self.path[-1], lasts, text] if text else [symbol, cell - self.path[-1], lasts]
        self.frames[-1].append(entry)
        return entry


class Drawer(Protocol):
    """Draws the episodes on one world. Each kind of map has its own."""

    board: Board
    tasks: list[dict[str, Any]]  # each has its `name`, and on the grid its `cells` and `needs`
    goal: int
    graph: dict[str, Any] | None  # the layout of the task graph, where the needs are known

    def cell_of(self, observation: Any) -> int: ...

    def move_name(self, move: str | None) -> str: ...

    def draw_known(self, sketch: Sketch, known: Any, step: Step | None) -> None:
        """Draws what the agent knows after a step, or at the start if `step` is None."""

    def draw_targets(self, sketch: Sketch, targets: Any) -> None: ...

    def draw_move(self, sketch: Sketch, before: Any, step: Step) -> None:
        """Draws a move, which was made on seeing `before`."""


Shift = tuple[int, int]


def draw_step(sketch: Sketch, shift: Shift | None, kind: str | None, better: Iterable[Shift]) -> None:
    """Draws a move on a map of square cells. A path grows thicker, and an error's mark larger, with each repetition."""
    here, there = sketch.path[-2:]
    for way in better:
        sketch.flash(symbols.arrow(*way, MAP["better"]), here)
    if shift:
        sketch.flash(symbols.arrow(*shift, KINDS[kind] if kind else INK, 30 if here == there else 41), here)
    if shift and here != there:
        sketch.keep(symbols.walked(*shift, sketch.count((min(here, there), max(here, there)))), here)
    if kind:
        dx, dy = shift or (-0.7, -0.7)
        aside = (0, 12, -12)[sketch.order((here, shift), kind)]
        at = round(26 * dx - aside * dy), round(26 * dy + aside * dx)
        sketch.keep(symbols.error(kind, at, sketch.count((here, at))), here)
