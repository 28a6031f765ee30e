"""The results that `summarize` and `compare` return, and how a notebook shows them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from misstep.analysis.answers import Answer
from misstep.analysis.bottleneck import Bottleneck
from misstep.analysis.counts import CauseCounts, Miss, Refusal
from misstep.analysis.differences import Difference, Rank
from misstep.analysis.gate import Check, overall
from misstep.analysis.link import Link
from misstep.analysis.summary import Estimate, Noise
from misstep.errors import missing_extra
from misstep.reporting.table import Block, ResultTable, notebook_html

if TYPE_CHECKING:
    import pandas


class _HasRow(Protocol):
    def row(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_HasRow)


class Results(list[R]):
    """A list of results, which can be turned into rows or a data frame. A notebook shows it as a table.

    Examples
    --------
    >>> rows = misstep.summarize("run.db").rows()
    """

    screen: list[Block] | None = None  # what a notebook shows in place of the plain rows

    def rows(self) -> list[dict[str, Any]]:
        """A flat dictionary for each result."""
        return [result.row() for result in self]

    def frame(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame. It needs the `frames` extra."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("frames", "A data frame") from None
        return pandas.DataFrame(self.rows())

    def _repr_html_(self) -> str | None:
        return notebook_html(self.screen or [self._table()]) if self else None

    def _table(self) -> ResultTable:
        rows = self.rows()
        headers = [name for name in {key: 0 for row in rows for key in row} if name not in ("sentence", "points")]
        return ResultTable(headers, [[_cell(row.get(name)) for name in headers] for row in rows])


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "-" if value is None else f"{value:,.4g}" if isinstance(value, float) else str(value)


@dataclass
class Comparison:
    """What `compare` found. A gate fills only `checks`, `warnings` and `notes`.

    Attributes
    ----------
    findings, warnings, notes : list of str
        The main results in sentences, what could make them misleading, and how they were computed.
    answers : Results of Answer
        For each pair of conditions, whether the outcome differs, and in which skills.
    summary : Results of Estimate
        Each metric of each condition.
    differences : Results of Difference
        The difference between each two conditions on each metric.
    ranks : Results
        Each `condition` with its `rank`, which is 1 plus the number shown to be better, and those it is `tied_with`.
    links : Results
        The fits of the outcome against the logarithm of an error rate, each with its `slope` and `r_squared`.
    noise : Results
        The standard deviation, `sd`, of each `metric` of each `condition` between repeats.
    bottlenecks : Results
        For each agent that ran with help, what its `helps` gained, and the skill that is its `bottleneck`.
    causes, misses : Results
        For diagnosed logs, the number of episodes with each diagnosis, and with each need that was not met.
    refusals : Results
        Each `command` that the environment often refused, and how many `times`.
    checks : Results of Check
        The gate's checks. `verdict` is the worst of their results.

    Examples
    --------
    >>> misstep.compare("b.db", baseline="a.db", margin=0.05).verdict
    'worse'
    """

    summary: Results[Estimate] = field(default_factory=Results)
    differences: Results[Difference] = field(default_factory=Results)
    ranks: Results[Rank] = field(default_factory=Results)
    links: Results[Link] = field(default_factory=Results)
    noise: Results[Noise] = field(default_factory=Results)
    bottlenecks: Results[Bottleneck] = field(default_factory=Results)
    checks: Results[Check] = field(default_factory=Results)
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    answers: Results[Answer] = field(default_factory=Results)
    screen: list[Block] = field(default_factory=list, repr=False)  # what the command prints
    causes: Results[CauseCounts] = field(default_factory=Results)
    misses: Results[Miss] = field(default_factory=Results)
    refusals: Results[Refusal] = field(default_factory=Results)

    @property
    def verdict(self) -> str | None:
        """The gate's result: "no_worse", "inconclusive" or "worse". It is None if this is not a gate."""
        return overall(self.checks) if self.checks else None

    def frame(self) -> "pandas.DataFrame":
        """The gate's checks, or else the differences, as a pandas data frame."""
        return (self.checks or self.differences).frame()

    def _repr_html_(self) -> str:
        return notebook_html([*self.screen, *(f"Warning: {warning}" for warning in self.warnings)])
