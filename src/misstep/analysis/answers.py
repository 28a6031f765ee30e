"""Says for each pair of conditions whether the outcome differs, and in which skills.

In logs, a skill is measured by the share of needs that were found, or used. Elsewhere it is measured by its lapse.
The paper's error rates are not used for this, because a weakness in one skill raises both of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import Pair, asked
from misstep.analysis.differences import Difference, differences
from misstep.analysis.metrics import HEADLINE, STYLE, WASTE, skills_for
from misstep.analysis.pairing import described
from misstep.analysis.table import Rows


@dataclass(frozen=True)
class Answer(Pair):
    """How `condition` differs from `baseline`.

    Attributes
    ----------
    factor : str or None
        The factor that the pair tests, if any. The two conditions have it at `level` and at `baseline_level`.
    confounds : tuple of str
        Everything else that differs between the two conditions.
    better, worse : tuple of str
        The skills ("exploration", "exploitation", "mixed") at which `condition` is shown to be better, and worse.
    differences : dict
        The `Difference` on each metric, by the metric's name.
    sentence : str
        The answer in words.

    Examples
    --------
    >>> misstep.compare("run.db").answers[0].worse
    ('exploration', 'mixed')
    """

    differences: Mapping[str, Difference] = field(default_factory=dict)
    better: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()
    sentence: str = ""
    outcome: Difference | None = field(default=None, repr=False)  # probes have none
    skills: Mapping[str, Difference] = field(default_factory=dict, repr=False)

    def row(self) -> dict[str, Any]:
        """The fields as a flat dictionary, with the difference on each metric under the metric's name."""
        row = {name: getattr(self, name) for name in ("condition", "baseline", "agent", "factor")}
        for name in ("level", "baseline_level"):
            level = getattr(self, name)
            row[name] = show_level(level, self.factor or "") if isinstance(level, frozenset) else level
        row |= {"confounds": list(self.confounds), "better": list(self.better), "worse": list(self.worse)}
        row |= {name: one.difference for name, one in self.differences.items()}
        first = next(iter(self.differences.values()))
        return row | {"aggregate": first.aggregate, "rules": first.rules, "sentence": self.sentence}


def answers(rows: Rows, *, by: str = "condition", baseline: Any = None, aggregate: str = "mean") -> list[Answer]:
    """Returns an Answer for each pair that `contrasts.asked` gives, unless the two have nothing to compare."""
    table = described(rows)
    paired_by, pairs = asked(table, by, baseline)
    skill_metrics = skills_for(table)
    metrics = [*skill_metrics.values()]
    if table.holds_logs:
        metrics = [table.outcome, *metrics, "looping"]
    elif not table.holds_probes:
        metrics = [table.outcome, *HEADLINE[1:], *metrics, WASTE[0], STYLE]
    names = [(pair.condition, pair.baseline) for pair in pairs]
    measured: dict[tuple[Any, Any], dict[str, Difference]] = {name: {} for name in names}
    for one in differences(table, by=paired_by, metrics=metrics, pairs=names, asked=names, aggregate=aggregate):
        measured[one.condition, one.baseline][one.metric] = one
    found, good = [], 1 if table.holds_logs else -1
    for pair in pairs:
        gaps = measured[pair.condition, pair.baseline]
        if any(one.n for one in gaps.values()):
            # An assistant makes some of the moves, so the agent's own moves with and without it cannot be compared.
            skills = {} if pair.factor == "assist" else {skill: gaps[name] for skill, name in skill_metrics.items()}
            better, worse = (tuple(one for one in skills if skills[one].direction == way) for way in (good, -good))
            answer = Answer(**vars(pair), differences=gaps, better=better, worse=worse)
            found.append(replace(answer, outcome=gaps.get(table.outcome), skills=skills))
    return found
