"""Reads the events of Claude Code's and Gemini CLI's hooks, and answers in the form that both accept."""

import re
from collections import deque
from typing import Any

from misstep.loops.guard import LoopError, LoopGuard
from misstep.loops.monitor import LoopReading
from misstep.loops.results import gemini_shell_failed
from misstep.loops.values import as_text, fingerprint

Json = dict[str, Any]
_PROMPTS = ("UserPromptSubmit", "BeforeAgent")
_SINGLE_CALLS = ("PostToolUse", "PostToolUseFailure", "AfterTool")
EVENTS = (*_PROMPTS, *_SINGLE_CALLS, "PostToolBatch", "BeforeModel")
_NEVER_ENDED = r"(?i)permission|approv|blocked|hook|interrupt|timed out"  # in Claude Code's one line about a command
_MOST_DOUBTED = 4  # rounds of a loop that pass without a warning, if Gemini CLI's subagents may have caused it
_NOT_A_PERSON = ("system", "poll_event")  # prompts that Claude Code makes, as when a background task ends


class HookState:
    """The loop monitor of one conversation, with everything else that is kept from one event to the next."""

    def __init__(self) -> None:
        self._settings: Json = {}
        self._guard = LoopGuard()
        self._seen_singly: deque[object] = deque(maxlen=64)  # ids of calls, in case their batch is reported too
        self._calls_this_turn: int | None = None  # None unless the client says when it asks the model
        self._asker = b""  # a digest of how the last request to the model began
        self._doubted = self._last_doubted = 0  # the alarms of the present loop, and the step of the last

    def answer(self, event: Json, settings: Json) -> Json:
        """Returns the hook's output. `settings` are for `LoopGuard`, and are read only with a tool's event."""
        name = event["hook_event_name"]
        if name in _PROMPTS:
            if event.get("source") not in _NOT_A_PERSON:
                self._guard.user_turn(event.get("prompt") or "")
            return {}
        if name == "BeforeModel":
            self._before_model(event.get("llm_request") or {})
            return {}
        if settings != self._settings:
            self._guard, self._settings = LoopGuard(**settings), settings
        readings = self._single(event) if name in _SINGLE_CALLS else self._batch(event["tool_calls"])
        try:
            warning = self._guard.advise(*readings) if readings else None
        except LoopError as error:
            return {"continue": False, "stopReason": str(error)}
        if warning is None:
            return {}
        return {
            "systemMessage": warning,
            "hookSpecificOutput": {"hookEventName": name, "additionalContext": warning},
        }

    def _before_model(self, request: Json) -> None:
        """Starts counting afresh when another subagent speaks. They share an id, but each begins with its own task."""
        self._calls_this_turn = 0
        asker = fingerprint(as_text(request.get("messages", [])[:2]))
        if asker != self._asker:
            self._asker = asker
            self._guard.user_turn()

    def _single(self, event: Json) -> list[LoopReading]:
        if event.get("is_interrupt"):
            return []
        self._seen_singly.append(event.get("tool_use_id"))
        parallel = bool(self._calls_this_turn)
        if self._calls_this_turn is not None:
            self._calls_this_turn += 1
        reading, failed = self._step(event, parallel)
        if event["hook_event_name"] != "AfterTool" or failed:
            return [reading]
        # Subagents with one task can't be told apart, and each may well read the same file once.
        if reading.looping:
            goes_on = min(reading.steps) <= self._last_doubted
            self._doubted, self._last_doubted = self._doubted * goes_on + 1, reading.step
        is_believed = self._doubted > _MOST_DOUBTED * (reading.cycle_length or 1)
        return [reading if is_believed else LoopReading(reading.step)]

    def _batch(self, calls: list[Json]) -> list[LoopReading]:
        unseen = [call for call in calls if call.get("tool_use_id") not in self._seen_singly]
        return [self._step(call, index > 0)[0] for index, call in enumerate(unseen)]

    def _step(self, call: Json, parallel: bool) -> tuple[LoopReading, bool]:
        text, exit_code = _outcome(call)
        reading = self._guard.monitor.step(
            call.get("tool_input"), text, tool=call["tool_name"], exit_code=exit_code, parallel=parallel
        )
        return reading, bool(exit_code)


def _outcome(call: Json) -> tuple[str, int | None]:
    """Returns the result, and 1 if the client says that the call failed, 0 if it says that it did not, or else None."""
    response = call.get("tool_response", call.get("error"))
    if isinstance(response, dict) and "llmContent" in response:  # Gemini CLI
        text = _text_of(response["llmContent"] or response.get("error"))
        is_shell = call["tool_name"] == "run_shell_command"
        return text, int(bool(response.get("error")) or (is_shell and gemini_shell_failed(text)))
    text = _text_of(response)
    if call.get("hook_event_name") == "PostToolUseFailure" or text.startswith("<tool_use_error>"):
        return text, 1
    if call.get("hook_event_name") == "PostToolUse":
        return text, 0
    if call["tool_name"] != "Bash" or ("\n" not in text.strip() and re.search(_NEVER_ENDED, text)):
        return text, None
    return text, int(bool(re.match(r"(?:Error: )?Exit code -?[1-9]", text)))  # it is printed only if it is not 0


def _text_of(response: object) -> str:
    """Returns a result as the model saw it. An image becomes a digest, so that a new screenshot is a new result."""
    if isinstance(response, list) and all(isinstance(part, dict | str) for part in response):
        return "\n".join(map(_text_of, response))
    if isinstance(response, dict):
        if "stdout" in response:
            return f"{response['stdout']}\n{response.get('stderr') or ''}"
        if isinstance(file := response.get("file"), dict) and "content" in file:
            return as_text(file["content"])
        if response.get("type") == "image" or "inlineData" in response:
            return f"<image {fingerprint(as_text(response)).hex()}>"
        if response.keys() <= {"type", "text"} and "text" in response:
            return as_text(response["text"])
    return as_text(response)
