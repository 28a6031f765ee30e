"""The errors that a user can cause, and fix."""

from collections.abc import Iterable
from typing import Any


class MisstepError(Exception):
    """The base class of the errors that misstep raises. The command line prints its message without a traceback.

    Examples
    --------
    >>> issubclass(misstep.InputError, misstep.MisstepError)
    True
    """

    exit_code = 1


class InputError(MisstepError, ValueError):
    """A file or an argument is not valid. The message says where the fault is and how to fix it.

    Examples
    --------
    >>> issubclass(misstep.InputError, ValueError)
    True
    """

    exit_code = 2


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Builds the error for a name that is not among the choices. It suggests the most similar one."""
    from difflib import get_close_matches

    options = list(choices)
    by_lower = {option.lower(): option for option in options}
    message = f"unknown {kind} {repr(name)[:200]}."
    if nearest := get_close_matches(str(name).lower()[:200], by_lower, n=1, cutoff=0.5):
        message += f" Did you mean {by_lower[nearest[0]]!r}?"
    if 0 < len(options) <= 25:
        message += f" Choices: {', '.join(options)}."
    return InputError(message)


def check_choice(kind: str, name: object, choices: Iterable[str]) -> None:
    options = list(choices)
    if name not in options:
        raise unknown(kind, name, options)


def check_whole(what: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{what} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. In a clone of misstep, run: pip install '.[{extra}]' "
        f"(or: pip install 'misstep[{extra}] @ git+URL', with the repository's URL)."
    )
