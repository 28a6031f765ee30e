"""The declaration of a column. Each module in this package adds its `COLUMN` to the row of every scored episode."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple


class Column(NamedTuple):
    """One field of an episode's row. A column with a `unit` is also a metric, which `compare` and the gate accept.

    Attributes
    ----------
    name, type, meaning
        The field's name, the type of its values, such as `int | None`, and one sentence on what it holds.
    label
        What tables and sentences call the metric.
    unit
        "count" for whole numbers from 0, "share" for numbers from 0 to 1, and "number" for any others.
    better
        "higher" or "lower". The gate needs one of them.
    measure
        Computes the value from the episode's built-in scores and its observations, of which the first precedes any
        move. Run files keep the value, so raise `SCORER_VERSION` if you later change how it is computed.
    """

    name: str
    type: Any
    meaning: str
    label: str = ""
    unit: Literal["count", "share", "number"] | None = None
    better: Literal["higher", "lower"] | None = None
    measure: Callable[[Mapping[str, Any], Sequence[Any]], object] | None = None
