"""The `compare` command."""

import logging

from misstep.cli.options import Several, take_back_runs
from misstep.cli.output import print_json_lines, print_table
from misstep.errors import InputError
from misstep.io.text import printable

# The "kind" of each line of --json, with the field of the Comparison that it comes from.
_JSON_KINDS = {
    "gate": "checks",
    "summary": "summary",
    "difference": "differences",
    "rank": "ranks",
    "link": "links",
    "noise": "noise",
    "bottleneck": "bottlenecks",
    "answer": "answers",
    "causes": "causes",
    "miss": "misses",
    "refusal": "refusals",
}
_EXIT_CODES = {None: 0, "no_worse": 0, "worse": 1, "inconclusive": 3}


def command(
    *runs: str,
    baseline: str | None = None,
    metric: Several = None,
    margin: float | None = None,
    outcome: str = "success",
    by: Several = None,
    only: Several = None,
    aggregate: str = "mean",
    rules: str | None = None,
    details: bool = False,
    json: bool = False,
) -> int:
    """Compare agents, say why they failed, or gate a regression in CI.

    $ misstep compare run.db
    $ misstep compare run.db --by memory
    $ misstep compare new.db --baseline old.db --margin 0.05

    For diagnosed logs, it says how the failures split, and which skill differs. If a factor varies, it gives that
    factor's effect on each model. With --baseline and --margin it is a gate, which exits 0 for no worse, 1 for worse
    and 3 for inconclusive. Bad input exits 2.

    Parameters
    ----------
    runs
        One or more run files.
    metric
        One or more, such as success, found_share, episode_exploration_lapse, or any numeric field of the rows.
    json
        Print JSON Lines. The field "kind" tells what each line is.
    """
    from misstep.api.statistics import compare

    runs = take_back_runs(runs, metric, by, only)
    if not runs:
        raise InputError("name at least one run file, as in: misstep compare run.db")
    found = compare(
        runs,
        by=by or "condition",
        metrics=metric,
        baseline=baseline,
        margin=margin,
        outcome=outcome,
        only=only,
        aggregate=aggregate,
        rules=rules,
        details=details,
    )
    if baseline is not None and margin is None:
        logging.getLogger("misstep").info("This is not a gate, and exits 0 whatever it finds. For one, add --margin.")
    if json:
        for kind, name in _JSON_KINDS.items():
            # A miss has a field "kind" of its own, which is printed as "miss".
            rows = ({kind if key == "kind" else key: row[key] for key in row} for row in getattr(found, name).rows())
            print_json_lines({"kind": kind, **row} for row in rows)
    for block in () if json else found.screen:
        if isinstance(block, str):
            print(printable(block))
        else:
            print_table(block.headers, block.text_rows, left=block.left)
    return _EXIT_CODES[found.verdict]
