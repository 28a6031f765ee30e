"""The sentence that states each kind of result."""

from collections.abc import Iterable
from typing import Any, TypeVar

R = TypeVar("R")
MECHANICAL = "Part of this link is mechanical: even one agent errs more in the episodes that it fails."


def sentence_of(result: Any) -> str:
    return str(result.sentence)


def with_sentences(results: Iterable[R]) -> list[R]:
    return list(results)
