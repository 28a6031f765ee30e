"""Asks a model through Inspect, and keeps its provider's faults apart from its answers as `misstep run` does."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from inspect_ai.model import (
    ContentReasoning,
    ContentText,
    GenerateConfig,
    Model,
    ModelOutput,
)
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, TaskState
from inspect_ai.util import LimitExceededError
from tenacity import RetryError

from misstep.agents.lm.conversation import Conversation
from misstep.integrations.inspect_messages import Messages, as_offered, without_reasoning
from misstep.models import faults, overhearing, refusals, replies, sizes
from misstep.models.calls import Answer, Fault, Kind, Request
from misstep.models.notices import Notices
from misstep.models.redaction import Redactor
from misstep.models.replies import Ending, Reply
from misstep.models.retrier import Check, Retrier
from misstep.models.retry_policy import backoff

_Way = Callable[..., Awaitable[ModelOutput]]
_NO_CONTENT = "(no content)"  # Inspect's own words, in place of a reply that Google left out
_STUMBLES = (AssertionError, AttributeError, LookupError, TypeError, ValueError)
_TIME_OUTS = ("AttemptTimeoutError", "APITimeoutError", "ReadTimeout", "TimeoutError")  # Inspect's and the SDKs'
_ENDINGS = {
    "stop": Ending.FINISHED,
    "tool_calls": Ending.FINISHED,
    "max_tokens": Ending.OUTPUT_LIMIT,
    "model_length": Ending.CONTEXT_FULL,
    "content_filter": Ending.FILTERED,
}


class InspectModel:
    """What all samples learn of one model."""

    def __init__(self, model: Model, context_length: int | None) -> None:
        self.model = model
        self.notices = Notices(str(model), Redactor(filter(None, [model.api.api_key])))
        limited = bool(model.config.max_tokens or active_generate_config().max_tokens)
        self.retrier = Retrier(
            self.notices, model.config.max_retries, has_output_limit=limited, context_length=context_length
        )
        self.endings = replies.Endings(self.notices, always_stated=False)
        self.answers = 0

    def overhear(self) -> None:
        """Inspect passes over an error in a success, and keeps few bodies. It hooks the SDKs' clients the same way."""
        http = getattr(getattr(self.model.api, "client", None), "_client", None)
        hooks = getattr(http, "event_hooks", {}).get("response")
        if hooks is not None and overhearing.keep_body not in hooks:
            hooks.append(overhearing.keep_body)


class SampleCalls:
    """One sample's calls."""

    def __init__(self, model: InspectModel, state: TaskState, generate: Generate) -> None:
        self.dropped: tuple[str, ...] = ()
        self.troubled = False  # whether the latest call has met a fault, and has had no answer since
        self._model, self._state, self._generate = model, state, generate
        self._messages = Messages()

    async def ask_for_move(self, conversation: Conversation, notes: str) -> Answer:
        answer = await self._ask(self._as_the_sample, conversation.request(notes))
        self.dropped = answer.dropped
        return answer

    async def ask_for_harness(self, request: Request) -> Answer:
        """It goes to the model under test, and stays out of the sample's messages."""
        return await self._ask(self._aside, request)

    async def _ask(self, way: _Way, request: Request) -> Answer:
        answer = await self._model.retrier.ask(request, partial(self._attempt, way, self._model.answers))
        self._model.answers += 1
        self.troubled = False
        return answer

    async def _attempt(
        self, way: _Way, answers_before: int, latest: Callable[[], Request], check: Check
    ) -> tuple[Request, Answer | Fault]:
        request = latest()
        call = partial(way, request)
        try:
            outcome = await self._outcome(request, call(max_retries=0))
        except RetryError as error:
            self.troubled = True
            fault = _fault_of(error.last_attempt.exception())
            if fault and not _is_left_to_inspect(fault, others_answered=self._model.answers > answers_before):
                return request, fault
            await asyncio.sleep(backoff(1, fault and fault.retry_after))
            outcome = await self._outcome(request, call())
        if isinstance(outcome, Answer):
            outcome = check(request, outcome) or outcome
        self.troubled |= isinstance(outcome, Fault)
        return request, outcome

    async def _as_the_sample(self, request: Request, **config: Any) -> ModelOutput:
        state = self._state
        state.messages = self._messages.convert(request.turns)
        if request.tool:
            state.tools, state.tool_choice = [as_offered(request.tool)], "any" if request.tool_choice else "auto"
        if request.max_output_tokens:
            config["max_tokens"] = request.max_output_tokens
        return (await self._generate(state, tool_calls="none", **config)).output

    async def _aside(self, request: Request, **config: Any) -> ModelOutput:
        tools = [as_offered(request.tool)] if request.tool else []
        settings = GenerateConfig(max_tokens=request.max_output_tokens, **config)
        return await self._model.model.generate(Messages().convert(request.turns), tools, config=settings)

    async def _outcome(self, request: Request, call: Awaitable[ModelOutput]) -> Answer | Fault:
        self._model.overhear()
        with overhearing.listening() as overheard:
            try:
                output = await call
            except (RetryError, LimitExceededError):
                raise
            except Exception as error:
                if fault := _fault_in_body(overheard.body, error) or _fault_of(error):
                    return fault
                raise
        self._model.notices.pass_on(overheard.warnings)
        return faults.fault_in(overheard.body) or _fault_in(output) or self._read(request, output, overheard.body)

    def _read(self, request: Request, output: ModelOutput, body: object) -> Answer | Fault:
        given, calls = _reply_of(output, body), output.message.tool_calls or []
        if called := bool(request.tool and calls and calls[0].function == request.tool.name):
            reply = given = given._replace(text="" if calls[0].parse_error else json.dumps(calls[0].arguments))
        else:
            reply = replies.mended(given, self._model.notices, thought_in_tags=_thought_in_tags(output))
        if fault := self._model.endings.fault(reply):
            return fault
        sent, received = output.input_context_tokens, output.usage.output_tokens if output.usage else None
        raw = sizes.as_stored(request.messages, sent or 0, received or 0) | {"id": output.message.id}
        raw |= {"model_name": output.model} | ({"thinking": True} if reply.thinking else {})
        if reply == given and reply.text.strip():
            kept = output.message if request.carry_reasoning else without_reasoning(output.message)
            self._messages.replies[json.dumps(raw)] = kept
        usage = sent, received, None, None
        return Answer(
            reply.text,
            reply.thinking,
            json.dumps(raw),
            reply.cut_off,
            *usage,
            called_tool=called,
            repeating=reply.ending is Ending.REPEATING,
        )


def _is_left_to_inspect(fault: Fault, *, others_answered: bool) -> bool:
    """Inspect retries for ever by default. That cannot help with a spent balance, a refusal or a reply that runs on."""
    if fault.kind is Kind.LIMITED and fault.status == 429:
        return others_answered or fault.retry_after is not None
    return fault.kind in (Kind.LIMITED, Kind.PASSING) and not refusals.is_overflow(fault.cause)


def _fault_in_body(body: object, error: Exception) -> Fault | None:
    """For a success that Inspect stumbled on."""
    if body is None:
        return None
    if fault := faults.fault_in(body) or faults.fault_instead_of_reply(body):
        return fault
    return faults.diagnose(error) if isinstance(error, _STUMBLES) else None


def _fault_of(error: Any) -> Fault | None:
    """None for an error that is no answer of the provider's, such as one of Inspect's limits."""
    if type(error).__name__ in _TIME_OUTS:
        return faults.diagnose(TimeoutError())
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if not isinstance(status, int):
        return None
    words = getattr(error, "provider_message", None) or getattr(error, "body", None) or str(error)
    return faults.fault_of(status, words, getattr(getattr(error, "response", None), "headers", None))


def _fault_in(output: ModelOutput) -> Fault | None:
    """Inspect hands back some refusals as outputs, with the provider's words in place of a reply."""
    if output.empty:
        return Fault(Kind.PASSING, f"a reply with no choices: {output.error}")
    if output.usage is None and output.stop_reason == "model_length":
        # Inspect goes by a few words, which an account's limit may share.
        over_limit = refusals.is_over_account_limit(400, output.completion)
        return Fault(Kind.ACCOUNT_LIMIT if over_limit else Kind.OVERFLOW, output.completion)
    if output.error and output.stop_reason not in ("max_tokens", "content_filter"):
        return faults.fault_in({"error": output.error})
    return None


def _reply_of(output: ModelOutput, body: Any) -> Reply:
    parts, usage = output.message.content_list, output.usage
    texts = [part for part in parts if isinstance(part, ContentText) and part.text != _NO_CONTENT]
    asides = [part for part in texts if _own(part).get("message_phase") == "commentary"]
    ending, reason = _ending(output, body)
    if len(asides) == len(texts) and ending is Ending.FINISHED:
        asides = []
    text = "\n".join(part.text for part in texts if part not in asides)
    thinking = "\n\n".join(part.reasoning for part in parts if isinstance(part, ContentReasoning))
    if any(part.refusal for part in texts):
        ending, reason = Ending.FILTERED, text
    elif output.stop_reason == "tool_calls" and not (text or output.message.tool_calls):
        ending, reason = Ending.BROKEN, replies.LOST_CALL
    wrote = bool(output.message.tool_calls or (usage and (usage.output_tokens or usage.reasoning_tokens)))
    return Reply(text, thinking, ending, reason, wrote)


def _ending(output: ModelOutput, body: Any) -> tuple[Ending, str]:
    """Inspect says "unknown" both for no reason and for "error", and "stop" for a response with no status."""
    if output.stop_reason not in ("stop", "unknown") or not isinstance(body, dict):
        return _ENDINGS.get(output.stop_reason, Ending.UNSTATED), output.stop_reason
    [choice, *_] = body.get("choices") or [{}]
    reason = str(choice.get("finish_reason") or body.get("stop_reason") or body.get("status") or "").lower()
    finished = reason in ("stop", "completed")
    return Ending.FINISHED if finished else replies.RARE_ENDINGS.get(reason, Ending.BROKEN), reason


def _own(part: ContentText) -> dict[str, Any]:
    return part.internal if isinstance(part.internal, dict) else {}


def _thought_in_tags(output: ModelOutput) -> bool:
    return any(isinstance(part, ContentReasoning) and part.internal == "think" for part in output.message.content_list)
