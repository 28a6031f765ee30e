import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from misstep.cli.options import Several, take_back_runs
from misstep.cli.output import print_json_lines, print_table
from misstep.errors import InputError
from misstep.io.text import printable

if TYPE_CHECKING:
    from misstep.analysis.text_tables import Block
    from misstep.api.statistics import Comparison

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

    It leads with the answer. For diagnosed logs, that is how the failures split, and which skill differs. Where a
    factor varies, it is the effect within each model, and through which skill.
    With --baseline and --margin this is a gate. It exits 0 for no worse, 1 for worse and 3 for inconclusive.
    Bad input exits 2.

    Parameters
    ----------
    runs
        One or more run files.
    baseline
        What to compare with: a condition, a level of --by, or a run file.
    metric
        One or more, such as success, found_share, episode_exploration_lapse, or any numeric field of the rows.
    margin
        How much worse than the baseline is still acceptable, in the metric's units: 0.05 is 5 points of success.
    outcome
        The metric or numeric field that says how well an episode went, such as progression. More must be better.
    by
        A factor to ask about, such as memory, whose levels are then also pooled over the models; or a property of
        the world to split the summary by, such as task_level.
    only
        Keep these conditions or agents.
    aggregate
        mean (worlds, then settings, count equally) or pooled (all errors over all eligible steps).
    rules
        Score the stored moves again under these rules: released or written.
    details
        Show every pair and every metric: the four cases, style, steps, coverage, endings, tokens and cost.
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
        _print_json(found)
    else:
        _print_screen(found.screen)
    return _EXIT_CODES[found.verdict]


def _print_json(found: "Comparison") -> None:
    kinds = {
        "gate": found.checks.rows(),
        "summary": found.summary.rows(),
        "difference": found.differences.rows(),
        "rank": found.ranks.rows(),
        "link": found.links.rows(),
        "noise": found.noise.rows(),
        "bottleneck": found.bottlenecks.rows(),
        "answer": found.answers.rows(),
        "causes": found.causes.rows(),
        "miss": [{"miss": row.pop("kind"), **row} for row in found.misses.rows()],
        "refusal": found.refusals.rows(),
    }
    print_json_lines({"kind": kind, **row} for kind, rows in kinds.items() for row in rows)


def _print_screen(blocks: "Sequence[Block]") -> None:
    for block in blocks:
        if isinstance(block, str):
            print(printable(block))
        else:
            print_table(block.headers, block.rows, left=block.left)
