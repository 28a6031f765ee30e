"""The commands that let a person or an outside agent play one episode: play and mcp."""

import logging
import shlex
import signal
import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from typing import TYPE_CHECKING

from misstep.cli.keyboard import check_terminal, keyboard
from misstep.cli.options import WorldOptions
from misstep.cli.output import number
from misstep.errors import InputError
from misstep.io.text import count, printable

if TYPE_CHECKING:
    from misstep.runs.session import Session

_OUTCOMES = {"goal_activated": "You achieved the goal", "budget_exhausted": "Your steps ran out", "lost": "You lost"}


def play(
    *,
    label: str = "human",
    out: str = "play.db",
    budget: float | None = None,
    repeats: int = 1,
    rules: str | None = None,
    no_map: bool = False,
    worlds: WorldOptions = WorldOptions(),
) -> None:
    """Play an episode yourself, with arrow keys or typed actions. Each start gives the next world, by default of small.

    $ misstep play
    $ misstep play --env textworld:coin_collector --label me

    Parameters
    ----------
    label
        Your name in the run file and the report.
    out
        The run file. It can hold other agents too.
    budget
        Steps allowed, as a multiple of a world's open cells. By default the run file's, the world's own, or 3.
    repeats
        Episodes to play on each world.
    rules
        released (the authors' scorer) or written (the paper's formula). By default the run file's, or released.
    no_map
        Show only the latest observation, without the map and the list of tasks found so far.
    """
    from misstep.cli.play_screen import play_lines, play_on_screen
    from misstep.envs.selection import select_worlds
    from misstep.runs.session import open_session

    selection = worlds.keywords()
    if selection.keys().isdisjoint({"env", "suite", "worlds", "generate"}):
        selection["suite"] = "small"
    found = select_worlds(**selection)
    if on_grid := found[0].env == "grid":
        check_terminal()
    through = "keyboard, without the map" if no_map else "keyboard"
    with open_session(out, label, through, found, budget=budget, repeats=repeats, rules=rules) as session:
        try:
            if on_grid:
                with keyboard() as keys:
                    begun = play_on_screen(session, keys, with_map=not no_map)
            else:
                begun = play_lines(session, with_summary=not no_map)
        except KeyboardInterrupt:
            logging.getLogger("misstep").info("Stopped. An episode that was begun is stored as abandoned.")
            raise
        print(printable(_outcome(session, label, out)) if begun else "No episode was begun, so none was stored.")


def _outcome(session: "Session", label: str, out: str) -> str:
    row = session.episode.row()
    lines = [f"{_OUTCOMES.get(row['terminated_reason'], 'You gave up')} after {count(row['steps'], 'step')}."]
    for kind in ("exploration", "exploitation"):
        counts = f"{row[f'{kind}_errors']} in {count(row[f'{kind}_eligible_steps'], 'step')}"
        lines.append(f"{kind.capitalize()} errors: {counts} (rate {number(row[f'{kind}_error_rate'])}).")
    lines.append(f"Stored as {label!r} in {out}. For the replay: misstep report {shlex.quote(out)} --out play.html")
    if session.left:
        lines.append(f"{count(session.left, 'episode')} left. Repeat the command for the next.")
    return "\n".join(lines)


def mcp(
    *,
    label: str | None = None,
    out: str | None = None,
    budget: float | None = None,
    repeats: int = 1,
    rules: str | None = None,
    left: bool = False,
    worlds: WorldOptions = WorldOptions(),
) -> None:
    """Serve one episode over stdio to an MCP client. Each start serves the next world that the label has not played.

    $ misstep mcp --label mine --out run.db --suite small

    The episode counts from the first tool call. If the agent leaves before the end, it is abandoned: a failure.

    Parameters
    ----------
    label
        The agent's name in the run file and the report.
    out
        The run file. It can hold other agents too.
    budget
        Steps allowed, as a multiple of a world's open cells. By default the run file's, the world's own, or 3.
    repeats
        Episodes to serve on each world.
    rules
        released (the authors' scorer) or written (the paper's formula). By default the run file's, or released.
    left
        Serve nothing, and print how many episodes are left to play.
    """
    from misstep.envs.selection import select_worlds
    from misstep.runs.session import NothingLeft, open_session
    from misstep.store.editing import Busy

    if label is None or out is None:
        raise InputError("name the agent and the run file, as in: misstep mcp --label mine --out run.db --suite small")
    with redirect_stdout(sys.stderr):  # an environment may print
        found = select_worlds(**worlds.keywords())
    opener = partial(open_session, out, label, "mcp", found, budget=budget, repeats=repeats, rules=rules)
    if left:
        try:
            with opener() as session:
                print(session.left + 1)
        except NothingLeft:
            print(0)
        return

    from misstep.integrations.mcp import serve

    # Bad settings are refused now. A file in use is not: this may be a second copy, started only to list the tools.
    with redirect_stdout(sys.stderr), suppress(Busy), opener():
        pass
    if sys.stdin.isatty():
        logging.getLogger("misstep").info("Waiting for an MCP client, which should start this command. Ctrl-C ends it.")
    # Each move is already stored. A KeyboardInterrupt would wait for the thread that reads standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(opener, on_grid=found[0].env == "grid")
