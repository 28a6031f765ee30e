"""Flags that take several values, as in `--only a b` or `--only a --only b`, in a command that also takes files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token

from misstep.errors import InputError


class _Trailing(str):
    """A word that does not stand right after its flag, and so may be one of the command's files."""


def _mark_trailing(_: object, tokens: Sequence[Token]) -> list[str]:
    return [_Trailing(token.value) if token.index else token.value for token in tokens]


Several = Annotated[list[str] | None, Parameter(consume_multiple=1, converter=_mark_trailing)]


def take_back_files(files: Sequence[str], is_file: Callable[[str], bool], *flags: list[str] | None) -> tuple[str, ...]:
    """The files, with any that a list flag took for its own values, as in `--only a run.db`.

    Those are removed from the flag's list.
    """
    found = list(files)
    for values in filter(None, flags):
        words = values[:]
        values.clear()
        for word in words:
            taken = isinstance(word, _Trailing) and word not in files and is_file(word)
            (found if taken else values).append(str(word))
    return tuple(found)


def take_back_one(given: str | None, is_it: Callable[[str], bool], *flags: list[str] | None) -> str | None:
    """The same for a command with one argument. If it was given, the flags keep all their values."""
    found = take_back_files((), lambda word: given is None and is_it(word), *flags)
    if len(found) > 1:
        raise InputError(f"name one of {', '.join(found)}, before the flags.")
    return found[0] if found else given


def take_back_runs(runs: Sequence[str], *flags: list[str] | None) -> tuple[str, ...]:
    """A missing .db file is reported as one, unless it may as well be a label."""
    from misstep.api.rows import names_a_run

    return take_back_files(runs, lambda word: names_a_run(Path(word)) and (not runs or Path(word).exists()), *flags)
