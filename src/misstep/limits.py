"""The size limits of input. They are checked before memory is allocated, and are all well above real use."""

from misstep.errors import InputError

MAX_GRID_SIDE = 2_000
MAX_GRID_CELLS = 250_000
MAX_TASKS = 2_000
MAX_STEPS = 5_000_000
MAX_WORLDS = 1_000_000
MAX_EPISODES = 100_000_000  # in one run
MAX_CONDITIONS = 10_000  # for one player
MAX_SEED = 2**53 - 1  # the largest whole number that every JSON reader keeps exact
MAX_WORKERS = 1_024
MAX_LINE_CHARS = 128 * 2**20
MAX_BLANK_LINES = 1_000_000  # in a row
MAX_NESTING = 200
MAX_DOCUMENT_CHARS = 256 * 2**20  # a file that has to be parsed in one piece
MAX_FILE_BYTES = 16 * 2**30  # decompressed
MAX_EXPANSION = 500  # decompressed over compressed size, checked once past MAX_DOCUMENT_CHARS


def check_limit(what: str, amount: float, limit: int) -> None:
    if amount > limit:
        raise InputError(f"too many {what}: {amount:,}, and the limit is {limit:,}.")


def check_grid_size(width: int, height: int) -> None:
    check_limit("cells along one side of the grid", max(width, height), MAX_GRID_SIDE)
    check_limit("grid cells", width * height, MAX_GRID_CELLS)
