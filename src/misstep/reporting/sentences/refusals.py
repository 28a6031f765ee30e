"""The commands that an environment refused most often. One that is repeated a lot often points to a harness bug."""

from collections.abc import Sequence

import numpy as np

from misstep.analysis.conditions import show_level
from misstep.analysis.refusals import Refusal, most_refused
from misstep.analysis.table import Table
from misstep.analysis.text_tables import TextTable
from misstep.io.text import count, quoted

_LONGEST_COMMAND = 70
_NOTABLE_SHARE = 0.25  # of an agent's errors
_NOTABLE_NUMBER = 10
_MOST_NAMED = 3


def _command(refusal: Refusal) -> str:
    text = refusal.command
    return quoted(text if len(text) <= _LONGEST_COMMAND else f"{text[:_LONGEST_COMMAND]}…")


def refusal_table(refusals: Sequence[Refusal], by: str = "condition") -> TextTable:
    rows = [
        [show_level(one.condition, by), _command(one), f"{one.times:,}", f"{one.episodes:,}", f"{one.share:.0%}"]
        for one in refusals
    ]
    return TextTable([by, "most refused commands", "times", "episodes", "of its refused commands"], rows, left=2)


def refusal_findings(table: Table, by: str) -> list[str]:
    """A sentence for the agents that repeat one refused command most, if refusals are a large part of their errors."""
    lines = []
    for first in most_refused(table, by=by, most=1):
        part = table.levels(by)[first.condition]
        refused, errors = (int(np.nansum(part.numbers(field))) for field in ("union_refused_errors", "union_errors"))
        if refused >= max(_NOTABLE_NUMBER, _NOTABLE_SHARE * errors):
            lines.append(
                f"{refused:,} of the {errors:,} errors of {show_level(first.condition, by)} are commands that were "
                f"refused. The most repeated is {_command(first)}, {count(first.times, 'time')}."
            )
    return lines[:_MOST_NAMED]
