"""Cells, moves, and the grid of open and blocked cells."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from misstep.errors import InputError
from misstep.limits import MAX_STEPS, check_limit

Cell = tuple[int, int]

MOVES: Mapping[str, Cell] = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
OPEN, BLOCKED = ".", "#"


def neighbour(cell: Cell, move: str) -> Cell:
    dx, dy = MOVES[move]
    return cell[0] + dx, cell[1] + dy


@dataclass(frozen=True, slots=True)
class Grid:
    """The open and blocked cells. `rows[y][x]` is OPEN or BLOCKED, so the first row is the bottom one."""

    rows: tuple[str, ...]

    @classmethod
    def of(cls, width: int, height: int, open_cells: Iterable[Cell]) -> "Grid":
        cells = set(open_cells)
        return cls(tuple("".join(OPEN if (x, y) in cells else BLOCKED for x in range(width)) for y in range(height)))

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def open_count(self) -> int:
        return "".join(self.rows).count(OPEN)

    def is_open(self, cell: Cell) -> bool:
        x, y = cell
        return 0 <= y < len(self.rows) and 0 <= x < len(self.rows[y]) and self.rows[y][x] == OPEN

    def open_cells(self) -> list[Cell]:
        return [(x, y) for y, row in enumerate(self.rows) for x, mark in enumerate(row) if mark == OPEN]

    def distances(self, start: Cell) -> dict[Cell, int]:
        """Gives the number of steps from the start to each cell that can be reached."""
        unreached = set(self.open_cells()) - {start}
        distances, queue = {start: 0}, [start]
        for x, y in queue:
            for cell in ((x, y + 1), (x, y - 1), (x - 1, y), (x + 1, y)):
                if cell in unreached:
                    unreached.remove(cell)
                    distances[cell] = distances[x, y] + 1
                    queue.append(cell)
        return distances


MOVE_OF_LETTER: Mapping[str, str | None] = {"U": "up", "D": "down", "L": "left", "R": "right", "X": None}
LETTER_OF_MOVE: Mapping[str | None, str] = {move: letter for letter, move in MOVE_OF_LETTER.items()}


def as_move(answer: object) -> str | None:
    """Gives the move that a word or a letter names, in any letter case, or None if it names none."""
    if not isinstance(answer, str):
        return None
    if answer in MOVES:
        return answer
    word = answer.strip().lower()
    return word if word in MOVES else MOVE_OF_LETTER.get(word.upper())


_LETTERS = re.compile(r"[UDLRX]*")
_SEPARATORS = re.compile(r"[\s,]+")


def letters_of(moves: object) -> str:
    if not isinstance(moves, str | list | tuple):
        raise InputError("the walk needs moves: a list of words, or a string of U, D, L, R and X.")
    check_limit("steps", len(moves), MAX_STEPS)
    if isinstance(moves, str):
        if _LETTERS.fullmatch(letters := moves.upper()):
            return letters
        words = _SEPARATORS.split(moves)
        moves = [move for word in words for move in ([word] if as_move(word) else word)]
    return "".join([_letter(move, number) for number, move in enumerate(moves, 1)])


def _letter(word: object, number: int) -> str:
    move = as_move(word)
    if move is None and word is not None and str(word).strip().upper() != "X":
        raise InputError(f"move {number} is {word!r}. Use up, down, left, right or U, D, L, R; X is no readable move.")
    return LETTER_OF_MOVE[move]
