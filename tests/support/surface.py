"""What misstep offers to programs. `python -m tests.support.surface` prints it, to record a release."""

import contextlib
import inspect
import io
import json
import pkgutil
import re
import typing

import misstep
from misstep.cli import run_command

INTEGRATIONS = ["gym:GridEnv", "gym:TextEnv", "inspect:grid", "training:TrainingEnv", "training:episode_reward"]
MEMBERS = {
    "Run": ["rows", "step_rows", "probe_rows", "frame", "worlds"],
    "World": ["budget"],
    "ScoredEpisode": ["step", "sound_moves", "row"],
    "History": ["rng_at"],
    "LoopMonitor": ["step"],
}


def arguments(function):
    """Each one's name, with its place if it can be given by position, and its default."""
    parameters = inspect.signature(function).parameters.values()
    unpacked = [typing.get_args(one.annotation) for one in parameters if one.kind == one.VAR_KEYWORD]
    keywords = [key for types in unpacked for kind in types for key in getattr(kind, "__annotations__", ())]
    return {key: [None, "None"] for key in keywords} | {
        one.name: [place if one.kind <= one.POSITIONAL_OR_KEYWORD else None, repr(one.default)]
        for place, one in enumerate(parameters)
        if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    }


def helped(*command):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        run_command([*command, "--help"])
    return text.getvalue()


def surface():
    named = {name: getattr(misstep, name) for name in misstep.__all__}
    named |= {name: pkgutil.resolve_name(f"misstep.integrations.{name}") for name in INTEGRATIONS}
    named |= {f"{owner}.{name}": getattr(named[owner], name) for owner, names in MEMBERS.items() for name in names}
    classes = {name: value for name, value in named.items() if inspect.isclass(value)}
    return {
        "arguments": {name: arguments(value) for name, value in named.items() if not name.endswith("Error")},
        "members": {name: [one for one in dir(value) if one[0] != "_"] for name, value in classes.items()},
        "flags": {
            command: sorted(set(re.findall(r"(?m)^\W{0,8}(?:[A-Z-]+ )?(--[a-z-]+)", helped(command))))
            for command in re.findall(r"(?m)^  (\w+) ", helped())
        },
    }


if __name__ == "__main__":
    print(json.dumps(surface()))
