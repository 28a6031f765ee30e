from misstep.io.text import printable


def command(*, out: str = "misstep-demo") -> None:
    """See both jobs on scripted agents: a diagnosis of chat logs, and a run on a grid. It needs no key or network.

    Parameters
    ----------
    out
        The folder for the logs, the run files and the two reports.
    """
    from misstep.analysis.tally import tally
    from misstep.api.demo import DEMO_NOTE, demo
    from misstep.cli.summary import print_summary

    made = demo(out=out)
    print("1. Three agents call a shop's tools to refund broken items. misstep reads their chat logs.\n")
    print_summary(tally(made.logs_run.rows(), "condition"), "agent", made.run.settings["rules"])
    print("\n2. Five agents walk a grid to find tasks and do them. misstep judges every step.\n")
    print_summary(tally(made.run.rows(), "condition"), "agent", made.run.settings["rules"])
    print(f"\n{DEMO_NOTE}")
    print(printable(f"Open the diagnosis of the logs, with every conversation: {made.logs_page}"))
    print(printable(f"Open the report on the grid, with a replay of every episode: {made.page}"))
