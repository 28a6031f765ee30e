"""Settles whether earlier reasoning goes back to each model, where the user has not said."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from misstep.agents.lm.factors import Factors, carries_by_default, treat_earlier_turns_alike
from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.runs.plan import Condition, Plan
from misstep.store.calls import holds_reasoning
from misstep.store.reader import Run
from misstep.store.rows import read_conditions


def with_default_carrying(plan: Plan, out: PathLike | None) -> Plan:
    """The plan with the default level of `carry_reasoning`. A model that has played in `out` keeps its level."""
    by_label: dict[str, list[Factors]] = {}
    for condition in plan.conditions:
        if condition.factors and not condition.agent:
            by_label.setdefault(condition.label, []).append(condition.factors)
    levels = {label: _level(label, wanted, out) for label, wanted in by_label.items()}

    def settled(condition: Condition) -> Condition:
        if not condition.factors or condition.label not in levels:
            return condition
        return replace(condition, factors=replace(condition.factors, carry_reasoning=levels[condition.label]))

    return replace(plan, conditions=list(map(settled, plan.conditions)))


def _level(label: str, wanted: Sequence[Factors], out: PathLike | None) -> bool:
    if out is None or not Path(out).is_file() or not Path(out).stat().st_size:
        return carries_by_default(wanted)
    with Run(out).opened() as connection:
        played = {key for (key,) in connection.execute("SELECT DISTINCT condition FROM episodes").fetchall()}
        conditions = [one for key, one in read_conditions(connection).items() if key in played and one.agent == label]
        stored = {one.key: Factors(**one.factors) for one in conditions if one.factors}
        has_reasoned = any(holds_reasoning(connection, key) for key in stored)
    resumed = [one for one in stored.values() if replace(one, carry_reasoning=True) in wanted]
    if not stored:
        return carries_by_default(wanted)
    if not any(one.carry_reasoning for one in resumed or stored.values()):
        return False
    added = [one for one in wanted if one not in stored.values()]
    if has_reasoned and not all(any(treat_earlier_turns_alike([new, old]) for old in stored.values()) for new in added):
        raise InputError(
            f"{out}: {label!r} played with its earlier reasoning in each prompt. Some providers drop that under "
            "another memory or history, so the new condition might differ in two ways. For a fair test, run all "
            "levels in a new run file. To add it here anyway, give --carry-reasoning on."
        )
    return True
