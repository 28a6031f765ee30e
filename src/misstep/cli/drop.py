import shlex

from misstep.io.text import printable


def command(run: str, /, *names: str) -> None:
    """Move conditions out of a run file, into a new one beside it. Delete that to be rid of them.

    Parameters
    ----------
    run
        The run file.
    names
        Agents' labels, or conditions' names, as `misstep show RUN` lists them.
    """
    from misstep.api.run_files import drop

    kept = drop(run, *names)
    print(printable(f"Moved {', '.join(names)} to {kept}, with every episode and call."))
    print(printable(f"To undo it: {shlex.join(['misstep', 'merge', str(kept), '--out', run])}"))
