"""What `misstep play` shows: a screen with a map on the grid, and lines of text in any other environment."""

from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from misstep.envs.grid.drawing import LEGEND, Piece, map_lines, task_lines
from misstep.envs.grid.grid import MOVES
from misstep.envs.grid.knowledge import Knowledge
from misstep.envs.grid.wording import RULES, describe
from misstep.io.text import printable
from misstep.runs.session import Session

_STYLES = {
    "wall": "bright_black on bright_black",
    "visited": "dim",
    "frontier": "cyan",
    "waiting": "bold yellow",
    "ready": "bold green reverse",
    "achieved": "dim strike",
    "you": "bold reverse",
}
_KEYS = "Arrows, WASD or HJKL move. q gives up."
_GIVE_UP = "Giving up counts as a failure. Press y to give up, or another key to go on."
_BEGIN = "Press Enter to begin, or q to leave. The episode counts from the moment that you begin."
_NEWS_LINES = 4  # kept free, so that the map does not jump when a task is found
_QUIT = ":q"
_HOW = f"Type an action, and press Enter. {_QUIT} or Ctrl-D gives up, which counts as a failure."
_BEGIN_TYPING = f"Press Enter to begin, or type {_QUIT} to leave. The episode counts from the moment that you begin. "


def play_on_screen(session: Session, keys: Iterator[str | None], with_map: bool) -> bool:
    """Shows the rules and then plays the episode. Returns whether the player began it."""
    console = Console()
    episode = session.episode
    with console.screen() as screen:

        def next_key(picture: RenderableType) -> str | None:
            """Draws the picture and waits for a key. It returns None if the window's size changes first."""
            size = console.size
            screen.update(picture)
            return next((key for key in keys if key or console.size != size), "closed")

        rules = Group(Text(RULES), Text(), Text(_KEYS), Text(_BEGIN, "bold"))
        while (key := next_key(rules)) != "enter":
            if key in ("quit", "closed"):
                return False
        session.look()
        asking = False
        while not episode.ending:
            key = next_key(_view(console, episode.knowledge, with_map, asking))
            if key == "closed" or (asking and key == "yes"):
                break
            if key in MOVES and not asking:
                session.step(key)
            elif key:
                asking = key == "quit" and not asking
    return True


def _view(console: Console, knowledge: Knowledge, with_map: bool, asking: bool) -> RenderableType:
    width, height = console.size
    prompt = Text(_GIVE_UP, "bold reverse") if asking else Text(_KEYS, "dim")
    news = Text(printable(describe(knowledge.latest))).wrap(console, width)
    top = [prompt, *news, *[Text()] * (_NEWS_LINES - len(news))]
    if not with_map:
        return Group(*top)
    board = Table.grid(padding=(0, 3))
    board.add_column(no_wrap=True, min_width=min(20, width // 2))
    board.add_column(overflow="fold")
    board.add_row(
        _text(map_lines(knowledge, width * 3 // 5, height - len(top) - 1)), _text(task_lines(knowledge)[:height])
    )
    return Group(*top, Text(LEGEND, "dim", no_wrap=True), board)


def _text(lines: list[list[Piece]]) -> Text:
    return Text("\n").join(
        Text.assemble(*((printable(piece.text), _STYLES.get(piece.role, "")) for piece in line)) for line in lines
    )


def play_lines(session: Session, with_summary: bool) -> bool:
    """Shows the rules and then plays the episode. Returns whether the player began it."""
    with suppress(ImportError):
        import readline  # noqa: F401 - it gives input() editing and a history
    episode, wording = session.episode, session.episode.world.wording
    print(f"{printable(wording.rules)}\n\n{_HOW}")
    if _typed(_BEGIN_TYPING) is None:
        return False
    session.look()
    while True:
        print(f"\n{printable(wording.describe(episode.observation, episode.knowledge))}")
        if episode.ending:
            return True
        if with_summary:
            print(printable(wording.summarise(episode.knowledge, wording.summary_parts)))
        while (action := _typed("> ")) == "":
            pass
        if action is None:
            return True
        session.step(action)


def _typed(prompt: str) -> str | None:
    try:
        line = input(prompt).strip()
    except EOFError:
        return None
    return None if line == _QUIT else line
