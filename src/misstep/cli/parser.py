"""Parses the arguments of one command with Cyclopts, and prints its help."""

import re
from collections.abc import Callable
from functools import cache
from inspect import getdoc
from pkgutil import resolve_name

from cyclopts import App, Parameter

import misstep
from misstep.cli.output import print_notices

_PARAMETERS = "\n\nParameters\n----------\n"
_EXAMPLE = r"(?m)^\$ (misstep .*)\n?"


def parse_and_run(arguments: list[str], function_name: str | None) -> int | None:
    """Runs the named function as the command `arguments[0]`. Without a name, there are only flags such as --version."""
    print_notices()
    app = App(
        name="misstep",
        help_format="plaintext",
        version=misstep.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if function_name:
        function = resolve_name(function_name)
        if "--help" in arguments or "-h" in arguments:
            print("Examples:", *_prepare_help(arguments[0], function), sep="\n  ", end="\n\n")
        app.command(function, name=arguments[0])
    code: int | None = app(arguments)
    return code


@cache
def _prepare_help(command: str, function: Callable[..., object]) -> list[str]:
    """Rewrites a command's docstring for its help, and returns its examples, which are the lines that start with `$`.

    The examples are taken out, because Cyclopts would wrap them. A flag that the docstring does not describe gets the
    description that the public function of the same name gives it.
    """
    text = getdoc(function) or ""
    about, _, own = re.sub(_EXAMPLE, "", text).partition(_PARAMETERS)
    public = getdoc(getattr(misstep, command)) if command in misstep.__all__ else None
    shared = (public or "").partition(_PARAMETERS)[2].partition("\n\n")[0]
    paragraphs = "\n\n".join(part.replace("\n", " ") for part in re.split(r"\n{2,}", about.strip()))
    as_flags = re.sub(r"(?m)^(?=\w)", "flags.", shared)  # the names that Cyclopts gives to the keys of `**flags`
    function.__doc__ = paragraphs + _PARAMETERS + "\n".join([re.sub(r"(?m)^\*+", "", shared), as_flags, own])
    return re.findall(_EXAMPLE, text)
