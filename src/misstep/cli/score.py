"""The score command."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, TypedDict, Unpack

from cyclopts import Parameter

import misstep
from misstep.cli.options import Several, WorldOptions, take_back_files
from misstep.cli.output import number, print_json_lines, print_table
from misstep.core.diagnosis import LOGS
from misstep.core.row import Row
from misstep.errors import InputError, check_choice

_SOME_UNREAD = 3
_LOGS, _MAPS, _STORING = (Parameter(group=name) for name in ("Diagnosing logs", "Judging steps on a map", "Storing"))


class _ScoreFlags(TypedDict, total=False):
    label: str
    outcomes: str
    predictions: Annotated[str, _LOGS]
    read_only: Annotated[Several, _LOGS]
    changing: Annotated[Several, _LOGS]
    budget: Annotated[float, _MAPS]
    replace: Annotated[bool, _STORING]
    as_repeats: Annotated[bool, _STORING]


def score(
    *paths: str,
    references: str | None = None,
    out: str | None = None,
    fields: Several = None,
    by: str | None = None,
    json: bool = False,
    rules: Annotated[str, _MAPS] = "released",
    chance: Annotated[bool, _MAPS] = False,
    worlds: WorldOptions = WorldOptions(),
    **flags: Unpack[_ScoreFlags],
) -> int:
    """Say why episodes that were played elsewhere failed, from their logs.

    $ misstep score runs/ --references tasks.jsonl --out mine.db
    $ misstep score episodes.jsonl --env alfworld --out alfworld.db
    $ misstep score walks.jsonl --suite paper

    Records with moves or scenes, or with actions for an --env, are walks, and are judged step by step. Anything else
    is a log. A log is judged in --env if you name one, and is otherwise diagnosed by what its task needed. The exit
    code is 3 if some episodes could not be read.

    Parameters
    ----------
    paths
        Files and folders of logs or walks.
    fields
        The names of a log's fields, if they are not the usual ones, as in --fields action=command observation=output
    by
        Print a summary for each value of this field.
    json
        Print a row for each episode, as JSON Lines.
    """
    lists = worlds.settings, worlds.ids, fields, flags.get("read_only"), flags.get("changing")
    if not (paths := take_back_files(paths, os.path.exists, *lists)):
        raise InputError("name the file of walks or the logs, as in: misstep score runs/ --references tasks.jsonl")
    if by and json:
        raise InputError("--by prints a table, and --json one row an episode. Choose one.")
    rows = misstep.score(
        paths, references=references, out=out, fields=fields, rules=rules, chance=chance, **flags, **worlds.keywords()
    )
    if json:
        print_json_lines(rows)
    elif by or rows.from_logs:
        from misstep.analysis.tally import tally
        from misstep.cli.summary import print_summary

        check_choice("field", by := by or "agent", {key: None for row in rows for key in row})
        print_summary(tally(rows, by), by, rules)
    else:
        _print_walks(rows, rules, chance)
    if rows[0].get("env") == LOGS and references is None and all(row["needs"] is None for row in rows):
        from misstep.reporting.sentences.logs import HOW_TO_DIAGNOSE

        print(HOW_TO_DIAGNOSE, file=sys.stderr)
    return _SOME_UNREAD if rows.unread else 0


def _print_walks(rows: Sequence[Row], rules: str, chance: bool) -> None:
    rates = ["exploration_error_rate", "exploitation_error_rate"]
    on_grid = isinstance(rows[0]["moves"], str)
    counts = ["steps", "invalid_actions", *([] if on_grid else ["unjudged_steps"]), *(["forced_errors"] * chance)]
    headers = ["world", "ending", *(name.removesuffix("_rate").replace("_", "\n") for name in rates + counts)]
    cells = [
        [row["world_id"], row["terminated_reason"], *(number(row[r]) for r in rates), *(str(row[c]) for c in counts)]
        for row in rows
    ]
    print_table(headers, cells, f"Rules: {rules}.", left=2)
