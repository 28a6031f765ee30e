"""Flags that several commands share: those that take a list of values, and those that name worlds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token

from misstep.errors import InputError

COMMON = "Parameters"  # the group of flags that the help lists first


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
    """Like `take_back_files`, for a command with one argument. If that was given, the flags keep all their values."""
    found = take_back_files((), lambda word: given is None and is_it(word), *flags)
    if len(found) > 1:
        raise InputError(f"name one of {', '.join(found)}, before the flags.")
    return found[0] if found else given


def take_back_runs(runs: Sequence[str], *flags: list[str] | None) -> tuple[str, ...]:
    """Like `take_back_files`, for run files. If no run was named, a missing .db file counts as one too."""
    from misstep.api.rows import names_a_run

    return take_back_files(runs, lambda word: names_a_run(Path(word)) and (not runs or Path(word).exists()), *flags)


class FlagGroup:
    """The base of the dataclasses whose fields are flags of a command."""

    def keywords(self) -> dict[str, Any]:
        """The arguments for the Python function, without those that were not given."""
        return {key: value for key, value in vars(self).items() if value is not None}


@Parameter(name="*", group="Worlds")
@dataclass(frozen=True, kw_only=True)
class WorldOptions(FlagGroup):
    """
    Parameters
    ----------
    env
        An environment besides the grid: your own class as my.module:MyEnv, or a built-in one, such as
        textworld:coin_collector. It takes --set and --seeds (10 by default).
    suite
        A named set of worlds: paper, wide, small, layout, semantic or large.
    worlds
        A file of worlds: (EXPLO)²-Bench records, the output of `misstep worlds`, or typed YAML or TOML.
    settings
        Generator settings as KEY=VALUE, alone or on top of a suite's. Values with commas are crossed, as in
        --set tasks=12 density=0.05,0.1
    seeds
        How many seeds of each setting to generate.
    first_seed
        The first of those seeds. One of your own gives worlds that no model can have seen.
    split
        Only the file's worlds in this split, such as test.
    ids
        Only the worlds with these ids.
    """

    env: Annotated[str | None, Parameter(group=COMMON)] = None
    suite: Annotated[str | None, Parameter(group=COMMON)] = None
    worlds: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    settings: Annotated[Several, Parameter(name="--set")] = None
    seeds: int | None = None
    first_seed: int | None = None
    split: str | None = None
    ids: Annotated[Several, Parameter(name="--world")] = None

    def keywords(self) -> dict[str, Any]:
        keywords = super().keywords()
        for setting in keywords.pop("settings", ()):
            key, _, values = setting.partition("=")
            if not key or not values or "=" in values:
                raise InputError(f"--set takes KEY=VALUE, with spaces between (tasks=8 density=0.1), not {setting!r}.")
            generate = keywords.setdefault("generate", {})
            generate.setdefault(key.strip().replace("-", "_"), []).extend(map(str.strip, values.split(",")))
        return keywords
