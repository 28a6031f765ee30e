"""Computes the counts and rates of an episode's row from the marks of its steps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from math import fsum
from typing import Any

from misstep.core.stretches import Stretch
from misstep.core.verdict import CASE_MASK, ERROR, INVALID, NEW, PROGRESS, SCOPE_CASES, SKILL_CASES, where

_CASES = bytes(mark & CASE_MASK for mark in range(256))
_DIGITS = bytes.maketrans(bytes(range(5)), b"01234")
_ANY_CASE = (0, 1, 2, 3, 4)


def rate(errors: float, steps: int) -> float | None:
    """A ratio, which is None and not 0 when there are no steps."""
    return errors / steps if steps else None


def digits(marks: bytearray, flag: int | None = None) -> str:
    """A digit for each step: 1 or 0 for whether it has the flag, or without a flag its case."""
    return (where(marks, flag, _ANY_CASE) if flag else marks.translate(_CASES)).translate(_DIGITS).decode()


def error_totals(marks: bytearray, stayed: bytearray, moves: Iterable[str | None]) -> dict[str, Any]:
    """The errors of each kind and type. `stayed` holds the marks of the errors that left the agent in its place."""
    refused = where(marks, INVALID, _ANY_CASE)
    totals: dict[str, Any] = {"invalid_actions": (invalid := refused.count(1))}
    for scope, cases in SCOPE_CASES.items():
        errors = totals[f"{scope}_errors"] = where(marks, ERROR, cases).count(1)
        steps = totals[f"{scope}_eligible_steps"] = where(marks, 0, cases).count(1)
        totals[f"{scope}_error_rate"] = rate(errors, steps)
        refusals = totals[f"{scope}_refused_errors"] = invalid and where(marks, ERROR | INVALID, cases).count(1)
        stays = totals[f"{scope}_stayed_errors"] = where(stayed, ERROR, cases).count(1) if stayed else 0
        totals[f"{scope}_wrong_way_errors"] = errors - refusals - stays
    totals["unjudged_steps"] = len(marks) - totals.pop("union_eligible_steps")
    totals["refused_commands"] = dict(Counter(filter(None, compress(moves, refused))).most_common()) if invalid else {}
    return totals


def chance_totals(marks: bytearray, chances: Sequence[float]) -> dict[str, Any]:
    """Compares the agent with random moves. `chances` holds each step's share of legal moves that were errors."""
    wrong = list(compress(chances, where(marks, ERROR)))
    forced = wrong.count(1)
    totals: dict[str, Any] = {"forced_errors": forced, "avoidable_errors": len(wrong) - forced}
    for scope, cases in SCOPE_CASES.items():
        eligible = list(compress(chances, where(marks, 0, cases)))
        totals[f"chance_{scope}_error_rate"] = rate(fsum(eligible), len(eligible))
    is_choice = [0 < chance < 1 for chance in chances]
    choice_marks, choice_chances = bytearray(compress(marks, is_choice)), list(compress(chances, is_choice))
    for skill, cases in SKILL_CASES.items():
        chosen = where(choice_marks, 0, cases)
        totals[f"{skill}_choices"] = chosen.count(1)
        totals[f"{skill}_choice_errors"] = where(choice_marks, ERROR, cases).count(1)
        totals[f"{skill}_chance_errors"] = fsum(compress(choice_chances, chosen))
    return totals


def waste_totals(marks: bytearray, stretches: Iterable[Stretch]) -> dict[str, Any]:
    """Adds up the wasted steps, and splits them by whether a stretch ended in exploring or in doing a task.

    A stretch that ends without progress counts as exploring in case 1, as exploiting in cases 2 and 3, and as neither
    in case 4.
    """
    wasted = exploring = exploiting = mixed = explored = 0
    for _, case, mark, steps in stretches:
        wasted += steps
        if mark & NEW or (case == 1 and not mark & PROGRESS):
            exploring += steps
        elif mark & PROGRESS or case != 4:
            exploiting += steps
        if case == 4 and mark & PROGRESS:
            mixed += 1
            explored += bool(mark & NEW)
    return {
        "wasted_steps": wasted,
        "wasted_share": rate(wasted, where(marks).count(1)),
        "wasted_exploring_steps": exploring,
        "wasted_exploiting_steps": exploiting,
        "mixed_stretches": mixed,
        "mixed_stretches_explored": explored,
    }
