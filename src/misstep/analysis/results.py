"""The base class of the results that users see."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Result:
    """A result of the statistics.

    Where it has a `sentence`, `misstep.reporting.sentences.results` fills that in. A field with `repr=False` is there
    only for writing the sentence, and is left out of the row.
    """

    def row(self) -> dict[str, Any]:
        """The fields as a dictionary that can be written as JSON."""
        return {one.name: _plain(getattr(self, one.name)) for one in fields(self) if one.repr}


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, tuple) else value.row() if isinstance(value, Result) else value
