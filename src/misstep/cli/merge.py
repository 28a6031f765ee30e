from misstep.io.text import count, printable


def command(*runs: str, out: str, as_repeats: bool = False) -> None:
    """Join run files. Equal conditions and worlds join, duplicates count once, and a conflict is refused.

    Parameters
    ----------
    runs
        The run files. They are only read.
    out
        A new run file, or one to add to.
    as_repeats
        Where two files each played the same repeat, keep both, as two repeats.
    """
    from misstep.api.run_files import merge

    for one in merge(runs, out, as_repeats=as_repeats):
        others = {
            "already there": one.duplicates,
            "in place of unfinished ones": one.further,
            "as further repeats": one.as_repeats,
        }
        parts = [count(one.new, "new episode"), *(f"{number:,} {what}" for what, number in others.items() if number)]
        print(printable(f"{one.path}: {', '.join(parts)}."))
        if one.calls_set_aside:
            print(f"  {count(one.calls_set_aside, 'call')} of episodes that were played twice still count as spent.")
    print(printable(f"All of it is in {out}."))
