"""Stores a set of cells as one integer with a bit for each cell, which makes a breadth-first search very fast.

Cell (x, y) is bit `y * stride + x`. The stride is odd, so a bit's parity is the cell's colour on a chessboard. The last
column is always empty, so a shift never wraps into the next row.
"""

from collections.abc import Iterable, Iterator, Set
from functools import cache
from itertools import permutations

from misstep.envs.grid.grid import MOVES, Cell

_FIRST_STRIDE = 17


class CellSet(Set[Cell]):
    """A frozen set of cells."""

    __slots__ = ("bits", "stride")
    words = "unvisited cell", "entered a new cell"  # these phrases go into a verdict's reason

    def __init__(self, bits: int, stride: int) -> None:
        self.bits = bits
        self.stride = stride

    @classmethod
    def _from_iterable(cls, cells: Iterable[Cell]) -> frozenset[Cell]:  # type: ignore[override]
        return frozenset(cells)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __bool__(self) -> bool:
        return self.bits != 0

    def __contains__(self, cell: object) -> bool:
        match cell:
            case (int(x), int(y)) if 0 <= x < self.stride and y >= 0:
                return bool(self.bits >> (y * self.stride + x) & 1)
        return False

    def __iter__(self) -> Iterator[Cell]:
        digits, number = f"{self.bits:b}"[::-1], -1
        while (number := digits.find("1", number + 1)) >= 0:
            y, x = divmod(number, self.stride)
            yield x, y

    def __repr__(self) -> str:
        return f"CellSet({sorted(self)})"


@cache
def _layout(stride: int) -> tuple[dict[str | None, int], dict[tuple[str, ...], int]]:
    """Gives what each move adds to a cell's number, and the bits that each set of legal moves reveals from (0, 1)."""
    offsets: dict[str | None, int] = {move: dy * stride + dx for move, (dx, dy) in MOVES.items()}
    choices = (moves for size in range(len(MOVES) + 1) for moves in permutations(MOVES, size))
    return offsets, {moves: sum(1 << stride + offsets[move] for move in moves) | 1 << stride for moves in choices}


class Bitboards:
    """Holds the known, visited and flagged cells, and measures distances over them. It grows as cells are added."""

    def __init__(self) -> None:
        self.known = self.visited = self.flagged = 0
        self.even = self.odd = 0  # masks for the two colours of the chessboard
        self.numbers: dict[Cell, int] = {}  # the bit of each visited cell, which the next `visit` can change
        self._set_stride(_FIRST_STRIDE)

    def visit(self, cell: Cell, moves: tuple[str, ...]) -> None:
        """Adds a cell that was stood on, and the neighbours that its legal moves lead to."""
        x, y = cell
        if x + 3 > self.stride:
            self._widen((x * 3 // 2 + 3) | 1)
        number = self.numbers[cell] = y * self.stride + x
        self.visited |= 1 << number
        self.known |= self._shapes[moves] << number >> self.stride
        if self.known > self.even:  # extend the pattern 0b...010101 well past the highest known bit
            self.even = ((1 << 2 * (self.known.bit_length() // 2 + 32)) - 1) // 3
            self.odd = self.even << 1

    def set_flag(self, cell: Cell, flagged: bool) -> None:
        bit = self.bits_of((cell,))
        self.flagged = self.flagged | bit if flagged else self.flagged & ~bit

    def unvisited_or_flagged(self) -> int:
        return self.known ^ self.visited | self.flagged

    def distance(self, cell: Cell, targets: Iterable[Cell]) -> int | None:
        """Gives the distance to the nearest target, or None if no way is known."""
        wanted = self.bits_of(targets)
        return next((n for n, front in enumerate(self._fronts(self.bits_of((cell,)))) if front & wanted), None)

    def distances(self, cell: Cell, targets: CellSet) -> dict[int, int]:
        """Gives the distance from the cell to each target, by the target's number."""
        found, left = {}, targets.bits
        for steps, front in enumerate(self._fronts(self.bits_of((cell,)))):
            hit = front & left
            left ^= hit
            while hit:
                number = hit.bit_length() - 1
                found[number] = steps
                hit ^= 1 << number
            if not left:
                break
        return found

    def moves_toward(self, cell: Cell, targets: Iterable[Cell]) -> list[str]:
        """Gives the moves that start a shortest way to the nearest target other than the cell itself."""
        stride = self.stride
        bit = 1 << (cell[1] * stride + cell[0])
        up, down, left, right = bit << stride, bit >> stride, bit >> 1, bit << 1
        around = up | down | left | right
        front = self.bits_of(targets) & self.known & ~bit
        if not front & around:
            layers = self._fronts(front)
            while front and not front & around:
                front = next(layers, 0)
        moves = []
        if front & up:
            moves.append("up")
        if front & down:
            moves.append("down")
        if front & left:
            moves.append("left")
        if front & right:
            moves.append("right")
        return moves

    def _fronts(self, front: int) -> Iterator[int]:
        stride = self.stride
        front &= self.known
        free = self.known ^ front
        while front:
            yield front
            front |= front << (stride - 1)
            front = (front << 1 | front >> stride) & free
            free ^= front

    def bits_of(self, cells: Iterable[Cell]) -> int:
        stride = self.stride
        if type(cells) is CellSet and cells.stride == stride:
            return cells.bits
        bits = 0
        for x, y in cells:
            if 0 <= x < stride and y >= 0:
                bits |= 1 << (y * stride + x)
        return bits

    def _widen(self, stride: int) -> None:
        sets = [CellSet(bits, self.stride) for bits in (self.known, self.visited, self.flagged)]
        self._set_stride(stride)
        self.known, self.visited, self.flagged = map(self.bits_of, sets)
        self.numbers.update({(x, y): y * stride + x for x, y in self.numbers})

    def _set_stride(self, stride: int) -> None:
        self.stride = stride
        self.offsets, self._shapes = _layout(stride)
