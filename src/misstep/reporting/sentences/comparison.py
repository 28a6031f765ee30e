"""What `summarize` and `compare` give back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from misstep.analysis.answers import Answer
from misstep.analysis.bottleneck import Bottleneck
from misstep.analysis.counts import CauseCounts, Miss, Refusal
from misstep.analysis.differences import Difference, Rank
from misstep.analysis.gate import Check, overall
from misstep.analysis.link import Link
from misstep.analysis.summary import Estimate, Noise
from misstep.analysis.text_tables import Block, html, row_table
from misstep.errors import missing_extra

if TYPE_CHECKING:
    import pandas


class _Result(Protocol):
    def row(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Result)


class Results(list[R]):
    """A list of results, which also comes as plain rows or as a data frame, and shows as a table in a notebook."""

    screen: list[Block] | None = None  # what a notebook shows in place of the plain rows

    def rows(self) -> list[dict[str, Any]]:
        return [result.row() for result in self]

    def frame(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ImportError:
            raise missing_extra("frames", "A data frame") from None
        return pandas.DataFrame(self.rows())

    def _repr_html_(self) -> str | None:
        return html(self.screen or [row_table(self.rows())]) if self else None


@dataclass
class Comparison:
    """What `compare` found. A gate fills `checks`, `warnings` and `notes` only.

    `causes` and `misses` are filled for diagnosed logs, and `refusals` for episodes in an environment.
    `screen` is the sentences and tables that the command prints, and that a notebook shows.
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
    screen: list[Block] = field(default_factory=list, repr=False)
    causes: Results[CauseCounts] = field(default_factory=Results)
    misses: Results[Miss] = field(default_factory=Results)
    refusals: Results[Refusal] = field(default_factory=Results)

    @property
    def verdict(self) -> str | None:
        """The gate's worst verdict: "no_worse", "inconclusive" or "worse". None without a gate."""
        return overall(self.checks) if self.checks else None

    def frame(self) -> "pandas.DataFrame":
        """The gate's checks, or else the differences."""
        return (self.checks or self.differences).frame()

    def extend(self, other: "Comparison") -> None:
        for name, part in vars(other).items():
            getattr(self, name).extend(part)

    def _repr_html_(self) -> str:
        return html([*self.screen, *(f"Warning: {warning}" for warning in self.warnings)])
