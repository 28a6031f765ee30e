"""The loop monitor as a capability of a pydantic-ai agent."""

from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ERROR_OUTCOMES,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryFeedbackPart,
    ToolReturnPart,
    UserPromptPart,
)

from misstep.loops.guard import LoopGuard
from misstep.loops.monitor import WARNING_PREFIX, LoopReading
from misstep.loops.values import fingerprint


class LoopCapability(AbstractCapability[Any]):
    """Warns the model when it goes in circles. Each run is counted by itself, so one agent can serve many at once.

    It reads the history before each request, and so also sees the calls that never ran, such as those that failed
    validation. The warning follows the results in the history, where it stays. A run that resumes after an approval
    is counted from the person's last prompt.

    Parameters
    ----------
    stop
        Whether to raise `LoopError` if the loop goes on after the warning.
    settings
        The arguments of `LoopMonitor`, and `quiet` as for `LoopGuard`.

    Examples
    --------
    >>> from pydantic_ai import Agent
    >>> agent = Agent("test", capabilities=[LoopCapability(stop=True)])
    """

    def __init__(self, *, stop: bool = False, **settings: Any) -> None:
        self._settings = {"stop": stop, **settings}
        self._guard = LoopGuard(**self._settings)
        self._last_step: int | None = None

    async def for_run(self, ctx: RunContext[Any]) -> "LoopCapability":
        return type(self)(**self._settings)

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        if ctx.run_step == self._last_step or not isinstance(request := messages[-1], ModelRequest):
            return messages
        turns = _turns_of(messages)
        unseen = turns if self._last_step is None else turns[-1:]
        self._last_step, warning = ctx.run_step, None
        for reply, answers in unseen:
            warning = self._guard.advise(*self._readings(reply, answers))
        if warning is None:
            return messages
        return [*messages[:-1], replace(request, parts=[*request.parts, UserPromptPart(warning)])]

    def _readings(self, reply: ModelResponse, answers: list[Any]) -> list[LoopReading]:
        monitor = self._guard.monitor
        if not reply.tool_calls:
            was_refused = any(isinstance(part, RetryFeedbackPart) for part in answers)
            return [monitor.message(reply.text or "")] if was_refused else []
        results = {part.tool_call_id: part for part in answers if isinstance(part, ToolReturnPart)}
        answered = [(call, results[call.tool_call_id]) for call in reply.tool_calls if call.tool_call_id in results]
        return [
            monitor.step(
                call.args,
                _text_of(result),
                tool=call.tool_name,
                failed=result.outcome in ERROR_OUTCOMES or result.outcome == "denied",
                parallel=index > 0,
            )
            for index, (call, result) in enumerate(answered)
        ]


def _turns_of(messages: list[ModelMessage]) -> list[tuple[ModelResponse, list[Any]]]:
    """Returns the model's replies since a person last spoke, each with the parts that answered it."""
    turns = []
    answers: list[Any] = []
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            turns.append((message, answers))
            answers = []
        elif _is_from_a_person(message):
            break
        else:
            answers += message.parts
    return turns[::-1]


def _is_from_a_person(request: ModelRequest) -> bool:
    """Says whether a person wrote this request. A prompt among tool results is our warning, or a tool's content."""
    prompts = [part.content for part in request.parts if isinstance(part, UserPromptPart)]
    has_results = any(isinstance(part, ToolReturnPart) for part in request.parts)
    return not has_results and any(not str(prompt).startswith(WARNING_PREFIX) for prompt in prompts)


def _text_of(result: ToolReturnPart) -> str:
    """Returns a tool's result as text. A file becomes a digest, so that a new screenshot is a new result."""
    files = (f"<file {fingerprint(file.identifier).hex()}>" for file in result.files)
    return "\n".join([result.model_response_str(), *files])
