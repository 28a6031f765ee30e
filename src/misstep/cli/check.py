from misstep.cli.lists import take_back_one
from misstep.cli.world_options import WorldOptions
from misstep.errors import InputError
from misstep.io.text import count, printable


def command(env: str | None = None, /, *, worlds: WorldOptions = WorldOptions()) -> int:
    """Play an environment with scripted moves, and list the usual mistakes. Exits 1 if it finds one.

    Parameters
    ----------
    env
        Your class, as my.module:MyEnv.
    """
    from misstep.envs.checker import check_worlds
    from misstep.envs.selection import select_worlds

    env = take_back_one(env, lambda word: ":" in word.partition("=")[0], worlds.settings)
    selection = worlds.keywords()
    if env:
        selection["env"] = env
    if selection.keys().isdisjoint({"env", "worlds"}):
        raise InputError("name the environment, as in: misstep check my.module:MyEnv")
    if "env" in selection:
        selection.setdefault("seeds", 3)
    found = select_worlds(**selection)
    mistakes = check_worlds(found)
    for mistake in mistakes:
        print(f"- {printable(mistake)}")
    print(f"{count(len(mistakes), 'mistake') if mistakes else 'No mistakes'} found in {count(len(found), 'world')}.")
    return 1 if mistakes else 0
