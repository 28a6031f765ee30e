import shlex

from misstep.io.text import printable


def command(run: str, old: str, new: str, /) -> None:
    """Give an agent, or one of its conditions, another label, without playing it again.

    Parameters
    ----------
    run
        The run file.
    old
        An agent's label, or a condition's name, as `misstep show RUN` lists them.
    new
        The new label.
    """
    from misstep.api.run_files import rename

    for before, after in rename(run, old, new).items():
        print(printable(f"{before} -> {after}"))
    print(printable(f"To go on with it, run with --label {shlex.quote(new.strip())}"))
