"""The adapter for the grid. Its worlds come from suites and files, which `misstep.envs.selection` reads."""

from misstep.envs.adapters import Adapter
from misstep.envs.grid.grid import letters_of
from misstep.envs.grid.grid_map import GridMap
from misstep.envs.grid.wording import GRID_WORDING, VOCABULARY

ADAPTER = Adapter(
    vocabulary=VOCABULARY,
    new_map=GridMap,
    wording=lambda rules, new_map: GRID_WORDING,
    read_moves=lambda world, record: letters_of(record.get("moves")),
)
