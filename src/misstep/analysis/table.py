"""Holds rows as NumPy columns, each of which is read once, when it is first needed."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from misstep.analysis.conditions import KEY_FIELDS, STAND_INS, value_of
from misstep.analysis.looks import RULE_FIELD
from misstep.core.diagnosis import LOGS
from misstep.core.endings import INTERRUPTED
from misstep.errors import InputError, unknown

Row = Mapping[str, Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

P = ParamSpec("P")
T = TypeVar("T")


def cached_on_table(function: Callable[Concatenate["Table", P], T]) -> Callable[Concatenate["Rows", P], T]:
    """Caches a function's results in the table that is its first argument. Callers must not change the results."""

    @wraps(function)
    def cached(rows: "Rows", /, *args: P.args, **keywords: P.kwargs) -> T:
        table, key = Table.of(rows), (function, args, *keywords.items())
        if key not in table.cache:
            table.cache[key] = function(table, *args, **keywords)
        result: T = table.cache[key]
        return result

    return cached


class Table:
    """Finished episodes, or answered probes. Interrupted rows are kept apart, in `interrupted`.

    Make one with `Table.of(rows)` to share its columns between several calls. `outcome` is the metric that says how
    well an episode went.
    """

    def __init__(self, rows: Sequence[Row], interrupted: Sequence[Row] = (), outcome: str = "success") -> None:
        self.whole = self  # the table that this one is a part of
        self.indices: Codes = np.arange(len(rows))  # of this table's rows in the whole
        self.interrupted = interrupted
        self.outcome = outcome
        self.cache: dict[Hashable, Any] = {}
        self._all_rows = rows
        self._numbers: dict[str, Floats] = {}
        self._codes: dict[tuple[str, ...], Codes] = {}
        self._levels: dict[str, Mapping[Any, Table]] = {}

    @staticmethod
    def of(rows: "Rows", outcome: str | None = None) -> "Table":
        """Makes a table from rows. Raises InputError if they mix scoring rules, or episodes and probes."""
        if isinstance(rows, Table):
            return rows if outcome in (None, rows.outcome) else Table.of([*rows, *rows.interrupted], outcome)
        finished: list[Row] = []
        interrupted: list[Row] = []
        for row in rows:
            (interrupted if row.get("terminated_reason") == INTERRUPTED else finished).append(row)
        table = Table(finished, interrupted, outcome or "success")
        if len(rules := {str(row["rules"]) for row in finished if row.get("rules")}) > 1:
            raise InputError(
                f"these rows were scored under different rules ({' and '.join(sorted(rules))}), so their rates "
                "cannot be mixed. Score them all under one set of rules."
            )
        if len({row.get("probe") is None for row in finished}) > 1:
            raise InputError("these rows mix episodes and probes. Analyse each kind by itself.")
        return table

    @cached_property
    def rows(self) -> Sequence[Row]:
        return self._all_rows if self.whole is self else [self._all_rows[index] for index in self.indices.tolist()]

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @cached_property
    def rules(self) -> str | None:
        # The probe set was chosen, and is always judged, under the released rules.
        return next((row["rules"] for row in self.rows if row.get("rules")), "released" if self.holds_probes else None)

    @property
    def _first_rows(self) -> list[Row]:
        return [*(self._all_rows[index] for index in self.indices[:1]), *self.interrupted[:1]]

    @cached_property
    def holds_probes(self) -> bool:
        return any(row.get("probe") is not None for row in self._first_rows)

    @cached_property
    def holds_logs(self) -> bool:
        """Whether these are episodes that were diagnosed from logs, which have needs and no judged steps."""
        return any(row.get("env") == LOGS for row in self._first_rows)

    @property
    def unit(self) -> str:
        """The word for the thing that conditions are paired on."""
        return "probe" if self.holds_probes else "task" if self.holds_logs else "world"

    @cached_property
    def units(self) -> Codes:
        """A code for each row, which is equal for rows on the same problem: a world with a budget, or a probe."""
        if self.holds_probes:
            return self.codes("probe_set", "probe", "world_hash")
        return self.codes("world_id", "world_hash", "budget")

    @cached_property
    def may_stop_early(self) -> bool:
        """Whether any row was played under a rule that stops on the results."""
        if self.whole is not self and not self.whole.may_stop_early:
            return False
        return any(row.get(RULE_FIELD) for row in self.rows)

    @cached_property
    def draws(self) -> int | None:
        """The number of distinct (world, repeat) pairs in a run that may stop early, or None for a fixed plan."""
        return distinct(self.codes("world_id", "repeat")) if self.may_stop_early else None

    def has(self, field: str) -> bool:
        return field == "condition" or any(field in row for row in self.rows)

    def check_fields(self, fields: Iterable[str]) -> None:
        for field in fields:
            if self.rows and not self.has(field):
                raise unknown("field", field, map(str, self.rows[0]))

    def values(self, field: str) -> list[Any]:
        if field in STAND_INS:
            return [value_of(row, field) for row in self.rows]
        return [row.get(field) for row in self.rows]

    def numbers(self, field: str) -> Floats:
        """A column as floats, with NaN for a null."""
        if field not in self._numbers:
            if self.whole is not self:
                self._numbers[field] = self.whole.numbers(field)[self.indices]
            else:
                try:
                    self._numbers[field] = np.array(self.values(field), dtype=float).reshape(len(self))
                except (TypeError, ValueError, OverflowError) as error:
                    raise InputError(f"the field {field!r} must hold a number or null in every row: {error}.") from None
        return self._numbers[field]

    def codes(self, *fields: str) -> Codes:
        """A whole number for each row, equal where all the fields are equal."""
        if fields not in self._codes:
            if self.whole is not self:
                self._codes[fields] = self.whole.codes(*fields)[self.indices]
            else:
                seen: dict[Hashable, int] = {}
                keys = zip(*map(self.values, fields), strict=True) if fields else [()] * len(self)
                try:
                    self._codes[fields] = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)
                except TypeError:
                    raise InputError(f"{', '.join(fields)}: rows cannot be grouped by a list or a table.") from None
        return self._codes[fields]

    def examples(self, *fields: str) -> list[Row]:
        """The first row with each combination of a condition's key and these fields."""
        firsts = np.unique(self.codes(*KEY_FIELDS, *fields), return_index=True)[1]
        return [self.rows[index] for index in np.sort(firsts).tolist()]

    def take(self, chosen: NDArray[Any]) -> "Table":
        """The rows at these indices, or where this mask is true."""
        part = Table((), outcome=self.outcome)
        part.whole, part.indices, part._all_rows = self.whole, self.indices[chosen], self._all_rows
        return part

    def keep(self, mask: NDArray[np.bool_]) -> "Table":
        """The rows where the mask is true, with the interrupted rows. If that is all of them, it is this very table."""
        if mask.all():
            return self
        part = self.take(mask)
        part.interrupted = self.interrupted
        return part

    def where(self, field: str, *wanted: object) -> "Table":
        return self.take(np.array([value in wanted for value in self.values(field)], dtype=bool))

    def join(self, other: "Table") -> "Table":
        """Returns a table with this table's rows, followed by the other's."""
        if self.whole is not other.whole:
            return Table([*self.rows, *other.rows], outcome=self.outcome)
        return self.whole.take(np.concatenate([self.indices, other.indices]))

    def split(self, *fields: str) -> Iterator[tuple[dict[str, Any], "Table"]]:
        """Each group's values of the fields, and its rows, in order of first appearance."""
        self.check_fields(fields)
        if not self.rows:
            return
        codes = self.codes(*fields)
        order = np.argsort(codes, kind="stable")
        for indices in sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=lambda part: part[0]):
            first = self.rows[indices[0]]
            yield {field: value_of(first, field) for field in fields}, self.take(indices)

    def levels(self, field: str = "condition") -> Mapping[Any, "Table"]:
        """The rows for each value of a field, in order of first appearance."""
        if field not in self._levels:
            self._levels[field] = {group[field]: part for group, part in self.split(field)}
        return self._levels[field]


Rows = Table | Iterable[Row]


def distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
