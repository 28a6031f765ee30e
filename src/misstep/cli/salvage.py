from misstep.io.text import count, printable


def command(run: str, /, *, out: str) -> None:
    """Copy the episodes of a damaged run file that are whole.

    Parameters
    ----------
    run
        The damaged file. It is only read.
    out
        A new run file. Running into it plays what is missing.
    """
    from misstep.api.run_files import salvage

    saved, left_out, replayed = salvage(run, out)
    lost = f"At least {left_out:,} could not be saved." if left_out else "No damaged one was found."
    print(printable(f"Saved {count(saved, 'episode')} in {out}. {lost}"))
    if replayed:
        print(f"{replayed:,} had no checksum. Their moves agree with their scores, but their calls cannot be checked.")
    print(printable(f"To play whatever is missing, repeat your command with --out {out}"))
