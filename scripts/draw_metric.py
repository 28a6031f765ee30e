"""Draws docs/images/metric.png: three moves of one short episode. Run it from the repository's root."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.grid import Grid
from misstep.envs.grid.world import Task, World
from misstep.reporting.colours import INK, KINDS
from misstep.reporting.figures import style
from misstep.reporting.replays.episodes import Replayable, drawer_of, replay
from misstep.reporting.replays.picture import paint_key, paint_map

# G . # A     The goal G needs A.
# # @ . .
WORLD = World("example", Grid(("#...", "..#.")), (1, 0), (Task("A", (3, 1)), Task("G", (0, 1), (("A",),))), "G")
MOVES = "ULRLRDRRUDLRLLUL"
STORIES = {
    3: "G needs A, so no task is ready. Going back gets closer to the only unvisited cell.",
    4: "Still no task is ready, and this move leads away from the only unvisited cell.",
    12: "A is achieved, so the goal is ready. This move leads away from it.",
}


def main() -> None:
    played = ScoredEpisode(WORLD)
    played.play(MOVES)
    row = played.row() | {"movers": played.movers, "budget": None}
    drawer = drawer_of(WORLD)
    board, shown = drawer.board, replay(Replayable(row, WORLD, list), drawer)
    with style.styled():
        figure = Figure(figsize=(style.WIDTH, 2.4))
        for place, (step, story) in enumerate(STORIES.items()):
            axes = figure.add_axes((0.025 + place / 3, 0.42, 0.295, 0.46))
            paint_map(axes, board, [*board.hidden, *shown.sketch.marks_at(step)])
            judgement = shown.judgements[step - 1]
            axes.set_title(f"Move {step}: {judgement.name}", color=KINDS.get(judgement.kind, INK))
            axes.text(0, -0.2, textwrap.fill(story, 36), transform=axes.transAxes, va="top", size=7.5)
        unused = ("error of both kinds", "unknown", "task undiscovered", "goal", "task waiting")
        keys = [(text, symbol) for text, symbol in board.legend.items() if text not in unused]
        paint_key(figure.add_axes((0.025, 0, 0.96, 0.15)), keys, columns=6)
        Path("docs/images/metric.png").write_bytes(style.render(figure, "png"))
    print({name: row[name] for name in row if name in ("moves", "cases", "errors") or name.startswith("explo")})


if __name__ == "__main__":
    main()
