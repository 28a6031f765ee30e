"""A table of the report, apart from any format."""

from collections.abc import Sequence
from typing import NamedTuple

from misstep.analysis.metrics import METRICS
from misstep.analysis.paired import Difference
from misstep.analysis.summary import Basis, Estimate


def title_of(metric: str) -> str:
    """A report's sections keep episodes and probes apart, so a lapse needs no word for which it is."""
    return METRICS[metric].title.removeprefix("episode ")


class Measure(NamedTuple):
    """`own_count` is the number of clusters behind it, where that is smaller than the caption's."""

    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    own_count: int | None = None
    is_difference: bool = False
    starred: bool = False

    @staticmethod
    def of(one: Estimate | Difference, whole: Basis) -> "Measure":
        if isinstance(one, Estimate):
            return Measure(one.metric, one.value, one.low, one.high, whole.own_count(one))
        return Measure(one.metric, one.difference, one.low, one.high, whole.own_count(one), True, one.distinguishable)

    @property
    def text(self) -> str:
        return METRICS[self.metric].show(self.value, self.is_difference) + "*" * self.starred

    @property
    def interval(self) -> str:
        return "" if self.low is None else METRICS[self.metric].show_interval(self.low, self.high, self.is_difference)

    @property
    def mark(self) -> str:
        return "" if self.own_count is None else f"[{self.own_count:,}]"

    @property
    def small_print(self) -> str:
        return f"{self.interval} {self.mark}".strip()


Entry = str | int | Measure | None


class Sheet(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Entry]]

    @property
    def is_text(self) -> list[bool]:
        """For each column, whether it holds words and not numbers."""
        return [any(isinstance(entry, str) for entry in column) for column in zip(*self.rows, strict=True)]

    def explained(self, whole: Basis) -> "Sheet":
        """With a key to the entries' own counts, if any has one."""
        if any(isinstance(entry, Measure) and entry.mark for row in self.rows for entry in row):
            return self._replace(caption=f"{self.caption} {whole.legend}")
        return self
