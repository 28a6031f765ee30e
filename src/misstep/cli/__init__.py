"""Arguments and printing. Each command is a module with a `command` function, imported only when it is used."""

import gc
import os
import sys
from collections.abc import Sequence

import misstep
from misstep.errors import MisstepError, check_choice
from misstep.io.text import printable

_COMMANDS = {
    "demo": "Run scripted agents and write a report. No key, no network.",
    "run": "Play agents or models through worlds, score every step, and store it.",
    "probe": "Give every agent the same decisions.",
    "report": "Write one HTML page with findings, figures and replays.",
    "compare": "Compare agents on shared worlds, or gate a regression in CI.",
    "export": "Write a run's episodes or steps as JSON Lines, CSV or Parquet.",
    "show": "List what a run file holds, or print an episode.",
    "merge": "Join run files.",
    "rename": "Give a stored condition another label.",
    "drop": "Move conditions out of a run file.",
    "salvage": "Save the whole episodes of a damaged run file.",
    "score": "Score episodes that were played elsewhere.",
    "check": "Find the usual mistakes in an environment of your own.",
    "worlds": "Generate, write or draw worlds.",
    "studies": "List the built-in studies, or print one to copy.",
    "play": "Play an episode yourself.",
    "trace": "Find loops in the logs of any agent.",
    "hook": "Warn Claude Code or Gemini CLI when it goes in circles.",
    "mcp": "Serve an episode to an outside agent.",
}
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def _print_commands() -> None:
    """Without the argument parser, whose import takes several times as long as all the rest."""
    print("Usage: misstep COMMAND [OPTIONS]\n")
    print("Says why an agent failed: exploration and exploitation errors, step by step.\n")
    for name, summary in _COMMANDS.items():
        print(f"  {name:9}{summary}")
    print("\nSee misstep COMMAND --help for a command's options, and misstep --version for the version.")


def _dispatch(arguments: list[str]) -> int | None:
    if not arguments or arguments[0] in ("--help", "-h"):
        _print_commands()
        return 0
    if arguments[0] == "hook":  # it runs at each step of an agent, and has no time for the parser or for logging
        from misstep.cli.hook import command

        return command(arguments[1:])
    from cyclopts import App, Parameter

    from misstep.cli.notices import print_notices

    print_notices()
    app = App(
        name="misstep",
        help_format="plaintext",
        version=misstep.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if not arguments[0].startswith("-"):
        check_choice("command", arguments[0], _COMMANDS)
        app.command(f"misstep.cli.{arguments[0]}:command", name=arguments[0])
    code: int | None = app(arguments)
    return code


def run_command(arguments: Sequence[str]) -> int:
    """Runs one command line, and gives its exit code."""
    try:
        code = _dispatch(list(arguments))
        sys.stdout.flush()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except MisstepError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
        return _BROKEN_PIPE
    except OSError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    return code or 0


def main() -> None:
    gc.set_threshold(50_000)  # play makes many small tuples and few cycles, so frequent collections find nothing
    code = run_command(sys.argv[1:])
    if sys.argv[1:2] == ["hook"]:
        gc.freeze()  # the hook has no time for a collection at exit
    sys.exit(code)
