def command(
    run: str,
    /,
    *,
    format: str | None = None,
    steps: bool = False,
    needs: bool = False,
    probes: bool = False,
    rules: str | None = None,
    out: str | None = None,
) -> None:
    """Write a run's episodes, steps, needs or probes as JSON Lines, CSV or Parquet.

    Parameters
    ----------
    run
        The run file.
    format
        jsonl, csv or parquet. By default it follows from the name of --out, or is jsonl.
    steps
        One row a step, with its verdict and the model's reply. For diagnosed logs, with its call and result.
    needs
        One row for each need of a diagnosed log, with its status, its steps and its nearest miss.
    probes
        One row for each answer to a probe.
    rules
        Score the stored moves again under these rules: released or written.
    out
        The file to write. By default, standard output.
    """
    from misstep.api.exporting import export

    export(run, out, format=format, steps=steps, needs=needs, probes=probes, rules=rules)
