"""Counts and rates over the marks of an episode's steps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from math import fsum
from typing import Any

from misstep.core.stretches import Stretch
from misstep.core.verdict import (
    CASE_MASK,
    ERROR,
    EXPLOITATION_CASES,
    EXPLORATION_CASES,
    INVALID,
    IS_JUDGED,
    NEW,
    PROGRESS,
    SKILL_CASES,
    table,
)
from misstep.core.vocabulary import ERROR_TYPES

_CASE_DIGIT = table(lambda mark: ord("0") + (mark & CASE_MASK))
_ERROR_DIGIT = table(lambda mark: ord("1" if mark & ERROR else "0"))
_NEW_DIGIT = table(lambda mark: ord("1" if mark & NEW else "0"))
_IS_ERROR = table(lambda mark: bool(mark & ERROR))
_IS_INVALID = table(lambda mark: bool(mark & INVALID))
_NOT_ELIGIBLE, _RIGHT, _WRONG = range(3)


def _outcomes(cases: Sequence[int]) -> bytes:
    return table(lambda mark: _NOT_ELIGIBLE if mark & CASE_MASK not in cases else _WRONG if mark & ERROR else _RIGHT)


_OUTCOMES = {"exploration": _outcomes(EXPLORATION_CASES), "exploitation": _outcomes(EXPLOITATION_CASES)}
_SKILL_OUTCOMES = {skill: _outcomes(cases) for skill, cases in SKILL_CASES.items()}
_VALID_MARKS = bytes(mark for mark in range(256) if not mark & INVALID)
_ERROR_TYPE_FIELDS = [
    (f"{scope}_errors", reading, [f"{scope}_{error_type}_errors" for error_type in ERROR_TYPES])
    for scope, reading in (*_OUTCOMES.items(), ("union", _outcomes((1, 2, 3, 4))))
]


def rate(errors: float, steps: int) -> float | None:
    """A rate with no steps is None, never 0."""
    return errors / steps if steps else None


def digit_strings(marks: bytearray) -> dict[str, str]:
    return {"cases": marks.translate(_CASE_DIGIT).decode(), "errors": marks.translate(_ERROR_DIGIT).decode()}


def new_digits(marks: bytearray) -> str:
    return marks.translate(_NEW_DIGIT).decode()


def invalid_count(marks: bytearray) -> int:
    return marks.translate(_IS_INVALID).count(1)


def error_totals(marks: bytearray) -> dict[str, Any]:
    totals: dict[str, Any] = {}
    for scope, reading in _OUTCOMES.items():
        outcomes = marks.translate(reading)
        wrong = totals[f"{scope}_errors"] = outcomes.count(_WRONG)
        steps = totals[f"{scope}_eligible_steps"] = wrong + outcomes.count(_RIGHT)
        totals[f"{scope}_error_rate"] = rate(wrong, steps)
    wrong = totals["union_errors"] = marks.translate(_IS_ERROR).count(1)
    judged = marks.translate(IS_JUDGED).count(1)
    totals["union_error_rate"] = rate(wrong, judged)
    totals["unjudged_steps"] = len(marks) - judged
    return totals


def error_type_totals(marks: bytearray, stayed: bytes, errors: Mapping[str, Any]) -> dict[str, int]:
    """Splits each count of `errors` in three. `stayed` holds the marks of the errors in which the agent stayed put."""
    refused = marks.translate(None, _VALID_MARKS)
    totals = {}
    for total, reading, (refused_name, stayed_name, wrong_way_name) in _ERROR_TYPE_FIELDS:
        refused_count = totals[refused_name] = refused.translate(reading).count(_WRONG) if refused else 0
        stayed_count = totals[stayed_name] = stayed.translate(reading).count(_WRONG) if stayed else 0
        totals[wrong_way_name] = errors[total] - refused_count - stayed_count
    return totals


def refused_commands(marks: bytearray, moves: Iterable[str | None]) -> dict[str, int]:
    """Each command that was refused, with how often, the most repeated first."""
    return dict(Counter(filter(None, compress(moves, marks.translate(_IS_INVALID)))).most_common())


def chance_totals(marks: bytearray, chances: Sequence[float]) -> dict[str, Any]:
    """What else the agent could have done. `chances` is each step's share of legal moves that were errors."""
    wrong = list(compress(chances, marks.translate(_IS_ERROR)))
    forced = wrong.count(1)
    totals: dict[str, Any] = {"forced_errors": forced, "avoidable_errors": len(wrong) - forced}
    for scope, reading in (*_OUTCOMES.items(), ("union", IS_JUDGED)):
        eligible = list(compress(chances, marks.translate(reading)))
        totals[f"chance_{scope}_error_rate"] = rate(fsum(eligible), len(eligible))
    is_choice = [0 < chance < 1 for chance in chances]
    choice_marks, choice_chances = bytes(compress(marks, is_choice)), list(compress(chances, is_choice))
    for skill, reading in _SKILL_OUTCOMES.items():
        chosen = choice_marks.translate(reading)
        totals[f"{skill}_choices"] = len(chosen) - chosen.count(_NOT_ELIGIBLE)
        totals[f"{skill}_choice_errors"] = chosen.count(_WRONG)
        totals[f"{skill}_chance_errors"] = fsum(compress(choice_chances, chosen))
    return totals


def waste_totals(marks: bytearray, stretches: Iterable[Stretch]) -> dict[str, Any]:
    """A stretch that ends without progress counts by its case, and in case 4 for neither part."""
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
        "wasted_share": rate(wasted, marks.translate(IS_JUDGED).count(1)),
        "wasted_exploring_steps": exploring,
        "wasted_exploiting_steps": exploiting,
        "mixed_stretches": mixed,
        "mixed_stretches_explored": explored,
    }
