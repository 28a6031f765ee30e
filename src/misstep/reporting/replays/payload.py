"""The data of the replays in a page: an index that is read at once, and compressed chunks that are read on demand."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from misstep.analysis.table import Row
from misstep.core.endings import INTERRUPTED
from misstep.core.vocabulary import ENDINGS
from misstep.envs.adapters import vocabulary_of
from misstep.io.text import printable
from misstep.reporting import colours
from misstep.reporting.html import pack
from misstep.reporting.replays.dialogue import dialogue_data
from misstep.reporting.replays.episodes import Replayable, drawer_of, replay
from misstep.reporting.replays.sketch import Drawer
from misstep.reporting.replays.symbols import ERROR_NAMES, sample

_STEPS_IN_A_CHUNK = 20_000
# The list's fields, each with the decimals that it shows. Keeping more would round twice, and show 0.03853 as 0.038.
_FIELDS = dict.fromkeys(("repeat", "steps", "budget", "union_errors", "wasted_steps", "success"), 0)
_FIELDS |= {"exploration_error_rate": 3, "exploitation_error_rate": 3, "coverage": 2}


def outcome(row: Row) -> str:
    """How the episode ended, in its environment's words."""
    if row["success"] or row["terminated_reason"] == INTERRUPTED:
        return "success" if row["success"] else "unfinished"
    causes = vocabulary_of(row["env"]).causes
    is_limit = row["failure_cause"] == "limit_hit"  # the ending says which limit
    return ENDINGS[row["terminated_reason"]] if is_limit or not row["failure_cause"] else causes[row["failure_cause"]]


def payload(episodes: Sequence[Replayable], advance: Callable[[int], None] = lambda done: None) -> dict[str, Any]:
    """The `index` and the `chunks`. `advance` is called with the number of episodes in each finished chunk.

    Episodes on one world share a chunk, since they compress well together. Symbols and the texts of verdicts recur in
    all chunks, so they are stored once, in the last chunk, and the others refer to them by number.
    """
    chunks: list[str] = []
    shared: dict[Any, int] = defaultdict(count().__next__)

    def add_chunk(value: object) -> int:
        chunks.append(pack(json.dumps(value, separators=(",", ":"), check_circular=False, default=shared.__getitem__)))
        return len(chunks) - 1

    places: dict[int, tuple[int, int]] = {}
    for numbers in _batches(episodes):
        drawer = drawer_of(episodes[numbers[0]].world)
        members = [replay(episodes[number], drawer)._asdict() for number in numbers]
        for member in members:
            sketch = member.pop("sketch")
            member |= {"path": sketch.path, "frames": sketch.frames, "tasks": sketch.tasks}
        chunk = add_chunk({"world": _world_data(drawer), "episodes": members})
        advance(len(numbers))
        places |= {number: (chunk, place) for place, number in enumerate(numbers)}
    words: dict[str, int] = {}
    rows = []
    for number, (row, _, turns, player) in enumerate(episodes):
        dialogue = dialogue_data(turns())
        texts = row["condition"], player, row["world_id"], row["world_hash"], outcome(row)
        named = [words.setdefault(text, len(words)) for text in texts]
        figures = [row[field] and round(row[field], decimals) for field, decimals in _FIELDS.items()]
        rows.append([*named, *figures, *places[number], dialogue and add_chunk(dialogue)])
    palette = {"kinds": colours.KINDS, "map": colours.MAP, "ink": colours.INK, "wasted": colours.WASTED}
    index: dict[str, Any] = {"words": list(map(printable, words)), "episodes": rows, "colours": palette}
    index |= {"canaries": canaries(episodes), "errorNames": ERROR_NAMES, "shared": add_chunk(list(map(vars, shared)))}
    return {"index": index, "chunks": chunks}


def _world_data(drawer: Drawer) -> dict[str, Any]:
    """The board and the tasks. A hidden mark's cell is stored as a difference from the last, which compresses well."""
    board = drawer.board
    legend = {name: sample(symbol) for name, symbol in board.legend.items()}
    cells = [0, *(cell for _, cell, _ in board.hidden)]
    hidden = [(symbol, cell - before, text) for (symbol, cell, text), before in zip(board.hidden, cells, strict=False)]
    tasks = {"tasks": drawer.tasks, "goal": drawer.goal, "graph": drawer.graph}
    return board._asdict() | {"legend": legend, "hidden": hidden} | tasks


def canaries(episodes: Sequence[Replayable]) -> list[str]:
    """The worlds' canary strings. They stay uncompressed, so that a filter for training data can find them."""
    marks = [one.world.canary for one in episodes if one.world.canary is not None]
    return list(dict.fromkeys(mark if isinstance(mark, str) else json.dumps(mark, default=str) for mark in marks))


def _batches(episodes: Sequence[Replayable]) -> Iterator[list[int]]:
    """The numbers of the episodes in each chunk."""
    by_world: dict[int, list[int]] = {}
    for number, episode in enumerate(episodes):
        by_world.setdefault(id(episode.world), []).append(number)
    for numbers in by_world.values():
        longest = max(episodes[number].row["steps"] for number in numbers)
        size = max(1, _STEPS_IN_A_CHUNK // (longest + 1))
        yield from (numbers[start : start + size] for start in range(0, len(numbers), size))
