"""The hook command. It runs at each step of an agent, so it must start fast, and parses its own arguments."""

import json
import sys
from typing import Any

from misstep.io.text import printable

_HELP = """Examples:
  misstep hook --stop --exempt '*_status'

Usage: misstep hook [OPTIONS]

Warn Claude Code or Gemini CLI when it goes in circles. It reads one event on standard input.

Add this to .claude/settings.json:

  {"hooks": {
    "PostToolBatch": [{"hooks": [{"type": "command", "command": "misstep hook"}]}],
    "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "misstep hook"}]}]}}

or this to .gemini/settings.json:

  {"hooks": {
    "AfterTool": [{"hooks": [{"type": "command", "command": "misstep hook"}]}],
    "BeforeModel": [{"hooks": [{"type": "command", "command": "misstep hook"}]}],
    "BeforeAgent": [{"hooks": [{"type": "command", "command": "misstep hook"}]}]}}

Options go on the first event, PostToolBatch or AfterTool:

  --stop                Stop the agent if the loop goes on after the warning.
  --quiet N             The turns after a warning in which there is no other. [default: 10]
  --exempt PATTERN      A tool or a command to pass over, such as '*_status'. Can be repeated.
  --noise REGEX         Text to ignore in calls and results. Can be repeated.
  --stale-threshold N   The stale score that raises the alarm. [default: 3]
  --repeat-threshold N  The times that one outcome must come. [default: 4]
  --window N            The steps within which different calls must get it. [default: 12]
  --wait-limit N        The waits without news that are passed over. [default: 100]"""
_NUMBERS = ("quiet", "stale-threshold", "repeat-threshold", "window", "wait-limit")
_MEMORY = 500  # states; all are loaded and saved at each event


def command(arguments: list[str]) -> int:
    """Answers one event. It always returns 0, because both clients take 2 as an order to block the agent."""
    if "--help" in arguments or "-h" in arguments or sys.stdin.isatty():
        print(_HELP)
        return 0
    answer: dict[str, Any] = {}
    event = None
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
        answer = _answer(event, _settings(arguments))
    except Exception as error:
        fault = printable(f"misstep hook passed over this event: {type(error).__name__}: {error}")
        print(fault, file=sys.stderr)
        if isinstance(event, dict) and "session_id" in event:  # clients hide standard error
            answer = {"systemMessage": fault}
    print(json.dumps(answer))
    return 0


def _answer(event: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    from misstep.integrations.hook.events import EVENTS
    from misstep.integrations.hook.state import conversation

    if event["hook_event_name"] not in EVENTS:
        return {}
    with conversation(repr((event["session_id"], event.get("agent_id")))) as state:
        return state.answer(event, settings)


def _settings(arguments: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {"memory": _MEMORY}
    if not arguments:
        return settings
    from getopt import getopt

    options, others = getopt(arguments, "", ["stop", "exempt=", "noise=", *(f"{name}=" for name in _NUMBERS)])
    if others:
        raise ValueError(f"{others[0]!r} is no option. See misstep hook --help.")
    for option, value in options:
        name = option[2:].replace("-", "_")
        if name in ("exempt", "noise"):
            settings.setdefault(name, []).append(value)
        else:
            settings[name] = name == "stop" or (int(value) if value.isdecimal() else value)
    return settings
