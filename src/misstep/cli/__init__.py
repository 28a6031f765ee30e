"""The command line: it parses arguments and prints. A command's module is imported only when the command is used."""

import gc
import os
import sys
from collections.abc import Sequence

from misstep.errors import MisstepError, check_choice
from misstep.io.text import printable

# Each command's function in this package, and its line in `misstep --help`.
_COMMANDS = {
    "demo": ("reporting:demo", "Run scripted agents and write a report. It needs no key or network."),
    "score": ("score:score", "Say why episodes that were played elsewhere failed, from their logs."),
    "trace": ("trace:trace", "Find loops in the logs of any agent."),
    "run": ("running:run", "Play agents or models through worlds, score every step, and store it."),
    "probe": ("running:probe", "Give every agent the same decisions."),
    "report": ("reporting:report", "Write one HTML page with findings, figures and replays."),
    "compare": ("compare:command", "Compare agents on shared worlds, or gate a regression in CI."),
    "export": ("run_files:export", "Write a run's episodes or steps as JSON Lines, CSV or Parquet."),
    "show": ("run_files:show", "List what a run file holds, or print an episode."),
    "merge": ("run_files:merge", "Join run files."),
    "rename": ("run_files:rename", "Give a stored condition another label."),
    "drop": ("run_files:drop", "Move conditions out of a run file."),
    "salvage": ("run_files:salvage", "Save the undamaged episodes of a damaged run file."),
    "check": ("worlds:check", "Find the usual mistakes in an environment of your own."),
    "worlds": ("worlds:worlds", "Generate, write or draw worlds."),
    "studies": ("running:studies", "List the built-in studies, or print one to copy."),
    "play": ("sessions:play", "Play an episode yourself."),
    "hook": ("hook:command", "Warn Claude Code or Gemini CLI when it goes in circles."),
    "mcp": ("sessions:mcp", "Serve an episode to an outside agent."),
}
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def _print_commands() -> None:
    """Lists the commands without the argument parser, whose import takes several times as long as all the rest."""
    print("Usage: misstep COMMAND [OPTIONS]\n")
    print("Says why an agent failed, with no judge model. To see it work, run: misstep demo\n")
    for name, (_, summary) in _COMMANDS.items():
        print(f"  {name:9}{summary}")
    print("\nSee misstep COMMAND --help for a command's examples and options, and misstep --version for the version.")


def _dispatch(arguments: list[str]) -> int | None:
    if not arguments or arguments[0] in ("--help", "-h"):
        _print_commands()
        return 0
    if arguments[0] == "hook":  # it runs at each step of an agent, and has no time for the parser or for logging
        from misstep.cli.hook import command

        return command(arguments[1:])
    from misstep.cli.parser import parse_and_run

    if arguments[0].startswith("-"):
        return parse_and_run(arguments, None)
    check_choice("command", arguments[0], _COMMANDS)
    return parse_and_run(arguments, f"misstep.cli.{_COMMANDS[arguments[0]][0]}")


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
