"""`misstep play` beyond the grid: the player reads what a model would, and types each action."""

from contextlib import suppress

from misstep.io.text import printable
from misstep.runs.session import Session

_GIVE_UP = ":q"
_HOW = f"Type an action, and press Enter. {_GIVE_UP} or Ctrl-D gives up, which counts as a failure."
_BEGIN = f"Press Enter to begin, or type {_GIVE_UP} to leave. The episode counts from the moment that you begin. "


def play_lines(session: Session, with_summary: bool) -> bool:
    """Shows the rules and then the episode. Tells whether it was begun."""
    with suppress(ImportError):
        import readline  # noqa: F401 - it gives input() editing and a history
    episode, wording = session.episode, session.episode.world.wording
    print(f"{printable(wording.rules)}\n\n{_HOW}")
    if _typed(_BEGIN) is None:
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
    return None if line == _GIVE_UP else line
