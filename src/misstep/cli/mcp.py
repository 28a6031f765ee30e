import logging
import signal
import sys
from contextlib import redirect_stdout, suppress
from functools import partial

from misstep.cli.world_options import WorldOptions
from misstep.errors import InputError


def command(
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
