from misstep.text import printable


def command(*, out: str = "misstep-demo") -> None:
    """Play five scripted agents on the paper suite, and write the report. It needs no key and no network.

    Parameters
    ----------
    out
        The folder for the run file and the report.
    """
    from misstep.analysis.tally import tally
    from misstep.api.demo import DEMO_NOTE, demo
    from misstep.cli.summary import print_summary

    run, page = demo(out=out)
    print_summary(tally(run.rows(), "condition"), "agent", run.settings["rules"])
    print(DEMO_NOTE)
    print(printable(f"Open the report, with a replay of every episode: {page}"))
