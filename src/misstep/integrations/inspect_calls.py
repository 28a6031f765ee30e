"""Calls a model through Inspect, and tells the provider's faults from the model's answers as `misstep run` does."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from inspect_ai import model as ai
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, TaskState
from inspect_ai.tool import ToolDef, ToolParams
from inspect_ai.util import LimitExceededError
from tenacity import RetryError

from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import NO_REPLY
from misstep.models import error_messages, faults, replies, sizes
from misstep.models.calls import NOT_CARRIED_OUT, Fault, FaultKind, Message, ModelAnswer, Request, Tool, Usage
from misstep.models.notices import Notices
from misstep.models.replies import Finish, Reply
from misstep.models.retrier import Attempted, Check, Retrier
from misstep.models.retry_policy import backoff

_Generate = Callable[..., Awaitable[ai.ModelOutput]]
_NO_CONTENT = "(no content)"  # Inspect's own words, in place of a reply that Google left out
_PARSING_ERRORS = (AssertionError, AttributeError, LookupError, TypeError, ValueError)
_TIME_OUTS = ("AttemptTimeoutError", "APITimeoutError", "ReadTimeout", "TimeoutError")  # Inspect's and the SDKs'
_STOP_REASONS = {
    "stop": Finish.COMPLETE,
    "tool_calls": Finish.COMPLETE,
    "max_tokens": Finish.OUTPUT_LIMIT,
    "model_length": Finish.CONTEXT_FULL,
    "content_filter": Finish.FILTERED,
}


class InspectModel:
    """One of Inspect's models, with what all samples have learnt about its server."""

    def __init__(self, model: ai.Model, context_length: int | None) -> None:
        self.model = model
        self.notices = Notices(str(model), filter(None, [model.api.api_key]))
        has_limit = bool(model.config.max_tokens or active_generate_config().max_tokens)
        self.retrier = Retrier(self.notices, model.config.max_retries, has_limit, context_length)
        self.checker = replies.ReplyChecker(self.notices, gives_reasons=False)

    def capture_body(self) -> faults.CapturedBody:
        """Hooks the SDK's private HTTP client, as Inspect itself does, to see the body of the next response.

        Inspect overlooks an error under HTTP 200 and hides unusual finish reasons, so an outage would be scored.
        """
        http = getattr(getattr(self.model.api, "client", None), "_client", None)
        hooks = getattr(http, "event_hooks", {}).get("response")
        if hooks is not None and faults.keep_body not in hooks:
            hooks.append(faults.keep_body)
        return faults.CapturedBody()


class SampleCalls:
    """Makes the calls of one sample."""

    def __init__(self, model: InspectModel, state: TaskState, generate: Generate) -> None:
        self.dropped: tuple[str, ...] = ()
        self.is_retrying = False  # whether the latest call has met a fault, and has had no answer since
        self._model, self._state, self._generate = model, state, generate
        self._replies: dict[str | None, ai.ChatMessageAssistant] = {}  # by an answer's `raw`
        self._converted: dict[tuple[str | None, Message], list[ai.ChatMessage]] = {}

    async def ask_for_move(self, conversation: Conversation, notes: str) -> ModelAnswer:
        answer = await self._ask(self._generate_in_sample, conversation.request(notes))
        self.dropped = answer.dropped
        return answer

    async def ask_for_harness(self, request: Request) -> ModelAnswer:
        return await self._ask(self._generate_outside_sample, request)

    async def _ask(self, generate: _Generate, request: Request) -> ModelAnswer:
        retrier = self._model.retrier
        answer = await retrier.ask(request, partial(self._attempt, generate, retrier.answers))
        self.is_retrying = False
        return answer

    async def _attempt(
        self, generate: _Generate, answers_before: int, prepare: Callable[[], Request], check: Check
    ) -> Attempted:
        request = prepare()
        try:
            outcome = await self._outcome(request, generate(request, max_retries=0))
        except RetryError as error:
            self.is_retrying = True
            fault = _fault_of(error.last_attempt.exception())
            if fault and not _is_left_to_inspect(fault, others_answered=self._model.retrier.answers > answers_before):
                return request, fault
            await asyncio.sleep(backoff(1, fault and fault.retry_after))
            outcome = await self._outcome(request, generate(request))
        if isinstance(outcome, ModelAnswer):
            outcome = check(request, outcome) or outcome
        self.is_retrying |= isinstance(outcome, Fault)
        return request, outcome

    async def _generate_in_sample(self, request: Request, **config: Any) -> ai.ModelOutput:
        state, turns = self._state, request.turns
        # Each message is converted only once, so that it keeps its id in Inspect's log.
        keys = list(zip([None, *(turn.raw for turn in turns)], turns, strict=False))
        self._converted = {key: self._converted.get(key) or self._convert(*key) for key in keys}
        state.messages = [message for key in keys for message in self._converted[key]]
        if request.tool:
            state.tools, state.tool_choice = [_tool_def(request.tool)], "any" if request.tool_choice else "auto"
        if request.max_output_tokens:
            config["max_tokens"] = request.max_output_tokens
        return (await self._generate(state, tool_calls="none", **config)).output

    async def _generate_outside_sample(self, request: Request, **config: Any) -> ai.ModelOutput:
        """Calls the model for a harness, whose prompts stay out of the sample's messages."""
        messages = [message for turn in request.turns for message in self._convert(None, turn)]
        settings = ai.GenerateConfig(max_tokens=request.max_output_tokens, **config)
        tools = [_tool_def(request.tool)] if request.tool else []
        return await self._model.model.generate(messages, tools, config=settings)

    def _convert(self, raw_before: str | None, message: Message) -> list[ai.ChatMessage]:
        """Converts a message. A reply goes back as it came, and a message after tool calls becomes their results."""
        if message.role == "assistant":
            return [self._replies.get(message.raw) or ai.ChatMessageAssistant(content=message.text or NO_REPLY)]
        if (before := self._replies.get(raw_before)) and (calls := before.tool_calls):
            return [
                ai.ChatMessageTool(content=text, tool_call_id=call.id, function=call.function)
                for call, text in zip(calls, [message.text] + [NOT_CARRIED_OUT] * len(calls), strict=False)
            ]
        of_role = ai.ChatMessageSystem if message.role == "system" else ai.ChatMessageUser
        return [of_role(content=message.text)]

    async def _outcome(self, request: Request, call: Awaitable[ai.ModelOutput]) -> ModelAnswer | Fault:
        captured = self._model.capture_body()
        try:
            output = await call
        except (RetryError, LimitExceededError):
            raise
        except Exception as error:
            fault = faults.fault_in(captured.body) or faults.fault_instead_of_reply(captured.body)
            if not fault and captured.body is not None and isinstance(error, _PARSING_ERRORS):
                fault = faults.classify(error)
            if fault := fault or _fault_of(error):
                return fault
            raise
        return faults.fault_in(captured.body) or _fault_in(output) or self._read(request, output, captured.body)

    def _read(self, request: Request, output: ai.ModelOutput, body: object) -> ModelAnswer | Fault:
        given, message = _reply_of(output, request, body), output.message
        if isinstance(reply := self._model.checker.checked(given), Fault):
            return reply
        sent, received = output.input_context_tokens, output.usage.output_tokens if output.usage else None
        more = {"id": message.id, "model_name": output.model} | ({"thinking": True} if reply.thinking else {})
        raw = sizes.as_stored(request.messages, sent or 0, received or 0, **more)
        if reply == given and reply.text.strip():
            text = "\n".join(part.text for part in message.content_list if isinstance(part, ai.ContentText))
            without_reasoning = ai.ChatMessageAssistant(content=text, tool_calls=message.tool_calls)
            self._replies[raw] = message if request.carry_reasoning else without_reasoning
        return reply.answer(raw, Usage(sent, received))


def _tool_def(tool: Tool) -> ToolDef:
    async def never_run(**arguments: object) -> str:
        raise AssertionError("a move is played by the episode, not by Inspect")

    parameters = ToolParams.model_validate(tool.parameters)
    for name, field in parameters.properties.items():
        field.description = field.description or name  # Inspect refuses a parameter without one
    return ToolDef(never_run, tool.name, tool.description, parameters)


def _is_left_to_inspect(fault: Fault, *, others_answered: bool) -> bool:
    """Says whether Inspect's own retries, which by default never end, can cure the fault."""
    if fault.kind is FaultKind.RATE_LIMIT and fault.status == 429:  # it may also be a spent balance
        return others_answered or fault.retry_after is not None
    return fault.kind in (FaultKind.RATE_LIMIT, FaultKind.TRANSIENT) and not error_messages.is_overflow(fault.cause)


def _fault_of(error: Any) -> Fault | None:
    """Classifies an exception. It gives None for one that is not the provider's, such as one of Inspect's limits."""
    if type(error).__name__ in _TIME_OUTS:
        return faults.classify(TimeoutError())
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if not isinstance(status, int):
        return None
    words = getattr(error, "provider_message", None) or getattr(error, "body", None) or str(error)
    return faults.fault_of(status, words, getattr(getattr(error, "response", None), "headers", None))


def _fault_in(output: ai.ModelOutput) -> Fault | None:
    """Finds the refusals that Inspect returns as outputs, with the provider's message in place of a reply."""
    if output.empty:
        return Fault(FaultKind.TRANSIENT, f"a reply with no choices: {output.error}")
    if output.usage is None and output.stop_reason == "model_length":
        # Inspect detects an overflow by a few words, which a message about an account's limit may also have.
        over_limit = error_messages.is_over_account_limit(400, output.completion)
        return Fault(FaultKind.ACCOUNT_LIMIT if over_limit else FaultKind.OVERFLOW, output.completion)
    if output.error and output.stop_reason not in ("max_tokens", "content_filter"):
        return faults.fault_in({"error": output.error})
    return None


def _reply_of(output: ai.ModelOutput, request: Request, body: object) -> Reply:
    parts, calls, usage = output.message.content_list, output.message.tool_calls or [], output.usage
    texts = [part for part in parts if isinstance(part, ai.ContentText) and part.text != _NO_CONTENT]
    thoughts = [part for part in parts if isinstance(part, ai.ContentReasoning)]
    labelled = [(part, part.internal) for part in texts if isinstance(part.internal, dict)]
    asides = [part for part, labels in labelled if labels.get("message_phase") == "commentary"]
    finish, reason = _finish(output, body)
    if len(asides) == len(texts) and finish is Finish.COMPLETE:
        asides = []
    text = "\n".join(part.text for part in texts if part not in asides)
    if any(part.refusal for part in texts):
        finish, reason = Finish.FILTERED, text
    elif output.stop_reason == "tool_calls" and not (text or calls):
        finish, reason = Finish.BROKEN, replies.LOST_CALL
    if called := bool(request.tool and calls and calls[0].function == request.tool.name):
        text = "" if calls[0].parse_error else json.dumps(calls[0].arguments)
    wrote = bool(calls or (usage and (usage.output_tokens or usage.reasoning_tokens)))
    thinking, in_tags = "\n\n".join(one.reasoning for one in thoughts), any(one.internal == "think" for one in thoughts)
    return Reply(text, thinking, finish, reason, wrote, called, in_tags)


def _finish(output: ai.ModelOutput, body: object) -> tuple[Finish, str]:
    """Reads how a reply ended. Inspect's "stop" and "unknown" can both hide an error, so those are read in the body."""
    if output.stop_reason not in ("stop", "unknown") or not isinstance(body, dict):
        return _STOP_REASONS.get(output.stop_reason, Finish.UNSTATED), output.stop_reason
    [choice, *_] = body.get("choices") or [{}]
    reason = str(choice.get("finish_reason") or body.get("stop_reason") or body.get("status") or "").lower()
    finished = reason in ("stop", "completed")
    return Finish.COMPLETE if finished else replies.RARE_REASONS.get(reason, Finish.BROKEN), reason
