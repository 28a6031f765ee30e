"""Repeats a call until it has an answer that can be scored, or until it is clear why there is none."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from misstep.models import error_messages, settings, sizes
from misstep.models.calls import (
    ContextOverflow,
    Fault,
    FaultKind,
    Message,
    ModelAnswer,
    PromptRejected,
    PromptTruncated,
    ProviderRefusal,
    Request,
)
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices
from misstep.models.output_limit import OutputLimit
from misstep.models.retry_policy import RetryPolicy, backoff
from misstep.models.server_checks import PromptCounts, ServedModel

Check = Callable[[Request, ModelAnswer], Fault | None]  # finds a reason not to score an answer
Attempted = tuple[Request, ModelAnswer | Fault]  # the request as it was sent, and its outcome
# Makes one attempt. It prepares the request only when its turn comes, since other calls may change what can be sent.
Send = Callable[[Callable[[], Request], Check], Awaitable[Attempted]]

_ESTIMATE_MARGIN = 0.98  # a prompt's tokens are estimated, and a prompt that is barely too long must not be missed
_GREETING = Request([Message("user", "Say hello.")])
_SERVER_IS_UP = Fault(FaultKind.UNUSABLE, "it only showed that the server answers")


class Retrier:
    """Retries the calls to one model, whether our client or Inspect sends them.

    `has_limit` says that the user set an output limit outside the requests. `accepted_change` is --accept-change.
    """

    def __init__(
        self,
        notices: Notices,
        retries: int | None,
        has_limit: bool,
        context_length: int | None,
        endpoint: Endpoint | None = None,
        accepted_change: str = "",
    ) -> None:
        self.counts, self.served = PromptCounts(), ServedModel(accepted_change)
        self.answers = 0
        self._notices, self._context_length = notices, context_length
        self._may_drop_turns = endpoint is None or endpoint.provider in (COMPATIBLE, "openrouter")
        self._policy = RetryPolicy(retries, endpoint, notices)
        self._rejected = settings.RejectedSettings()
        self._output_limit = OutputLimit(set_by_user=has_limit)
        self._first_answered: Request | None = None
        self._worked_at = 0.0  # the latest time at which an attempt began that was then answered
        self._fatal: ProviderRefusal | None = None  # why no further answer from this server can be scored

    async def ask(self, request: Request, send: Send) -> ModelAnswer:
        """Returns the model's answer, or raises ProviderUnavailable, ProviderRefusal or ContextOverflow."""
        carried, answers_before, malformed_at = request.carry_reasoning, self.answers, None
        faults: list[Fault] = []
        refused_limits: set[int | None] = set()
        while not self._fatal:
            began = time.monotonic()
            sent, outcome = await send(partial(self._prepared, request), self._check)
            self._policy.note(outcome)
            if isinstance(outcome, ModelAnswer):
                self.answers, self._worked_at = self.answers + 1, max(self._worked_at, began)
            elif outcome.kind is FaultKind.MALFORMED:
                if malformed_at and (self._worked_at > malformed_at or await self._server_works(request, send)):
                    outcome = self._unreadable(sent, outcome)
                malformed_at = malformed_at or time.monotonic()
            if isinstance(outcome, ModelAnswer):
                lost_reasoning = outcome.reasoning_dropped or sent.carry_reasoning != carried
                return outcome._replace(dropped=settings.left_out(request, sent), reasoning_dropped=lost_reasoning)
            limit = sent.max_output_tokens
            if limit not in refused_limits and (changed := self._output_limit.after_refusal(request, sent, outcome)):
                refused_limits.add(limit)
                request = changed
            elif outcome.kind is FaultKind.SIGNATURE:
                request = self._without_reasoning(request, outcome)
            elif not self._adapts_to(request, sent, outcome):
                faults.append(outcome)
                await self._wait_or_give_up(request, faults, others_answered=self.answers > answers_before)
        raise self._fatal

    def _prepared(self, request: Request) -> Request:
        return self._output_limit.applied(self._rejected.removed_from(request))

    def _check(self, sent: Request, answer: ModelAnswer) -> Fault | None:
        fault = self.served.fault(answer) or (self.counts.fault(sent, answer) if self._may_drop_turns else None)
        if fault := fault or self._output_limit.fault(sent, answer):
            return fault
        self.counts.add(sizes.call_size(answer.raw))
        if self._first_answered is None:
            self._first_answered = replace(sent, max_output_tokens=None) if sent.auto_limit else sent
        return None

    def _adapts_to(self, request: Request, sent: Request, fault: Fault) -> bool:
        """Handles the faults that waiting cannot cure, by changing later attempts or by raising. Others give False."""
        kind = fault.kind
        may_be_overflow = kind in (FaultKind.REJECTED, FaultKind.TRUNCATED)
        if kind is FaultKind.OVERFLOW or (may_be_overflow and self._is_past_context(request)):
            raise self._overflow("the server drops old turns" if kind is FaultKind.TRUNCATED else fault.cause)
        if kind is FaultKind.CUT_OFF:
            self._notices.warn_once(kind, f"{fault.cause}. It is not scored, and the next limit is larger.")
        elif kind in (FaultKind.OTHER_MODEL, FaultKind.TRUNCATED):
            error = PromptTruncated if kind is FaultKind.TRUNCATED else ProviderRefusal
            self._fatal = self._fatal or error(self._notices.about(self._notices.quote(fault.cause)))
        elif kind is FaultKind.REJECTED:
            name = settings.blamed(sent, fault.cause)
            # When its context is nearly full, a server may blame an output limit that it took with shorter prompts.
            if name is None or (name == "max_output_tokens" and request.holds_own_replies):
                raise self._rejection(request, fault)
            self._drop_setting(sent, name, fault)
        else:
            return False
        return True

    async def _wait_or_give_up(self, request: Request, faults: list[Fault], others_answered: bool) -> None:
        fault = faults[-1]
        if self._policy.should_retry(faults):
            return await asyncio.sleep(backoff(len(faults), fault.retry_after))
        if fault.status == 500:
            # A server whose calls share one context also reports an overflow when other calls have filled it.
            is_longest = sizes.characters(request.messages) > self.counts.longest.characters
            names_prompt = any(word in fault.cause.lower() for word in ("prompt", "input", "request"))
            is_own_doing = names_prompt or (is_longest and not others_answered)
            if self._is_past_context(request) or (error_messages.is_overflow(fault.cause) and is_own_doing):
                raise self._overflow(fault.cause)
        raise self._policy.final_error(faults, others_answered)

    def _is_past_context(self, request: Request) -> bool:
        """Says whether the prompt is longer than the context length that the user gave, if they gave one."""
        if self._context_length is None:
            return False
        # Some servers set the whole output limit aside. That can explain a refusal only if the server has answered
        # shorter prompts, and all of those left room for the limit.
        limit, longest = request.max_output_tokens or 0, self.counts.longest
        answered_tokens = longest.input_tokens or longest.characters / 4
        set_aside = limit if 0 < answered_tokens <= self._context_length - limit else 0
        return self.counts.likely_tokens(request) + set_aside > _ESTIMATE_MARGIN * self._context_length

    def _overflow(self, cause: str) -> ContextOverflow:
        cause = self._notices.quote(cause)
        problem = f"a prompt does not fit its context, which counts as a failure ({cause})."
        self._notices.warn_once(FaultKind.OVERFLOW, problem)
        return ContextOverflow(self._notices.about(f"the prompt does not fit its context ({cause})."))

    async def _server_works(self, request: Request, send: Send) -> bool:
        """Sends another prompt, to tell a reply that the server cannot parse from a server that can parse none."""
        opening = replace(request, messages=request.messages[:2], shared=())
        control = self._first_answered or (opening if len(request.messages) > 3 else _GREETING)
        _, outcome = await send(partial(self._prepared, control), lambda sent, answer: _SERVER_IS_UP)
        return isinstance(outcome, Fault) and outcome.kind is FaultKind.UNUSABLE

    def _unreadable(self, sent: Request, fault: Fault) -> ModelAnswer:
        """Returns an empty answer in place of a reply that the server could not parse. Its tokens are not reported."""
        cause = self._notices.quote(fault.cause)
        problem = f"its server cannot read some replies, which count as errors ({cause})."
        self._notices.warn_once("server error", problem)
        return ModelAnswer("", "", sizes.as_stored(sent.messages, 0, 0), False, 0, 0, 0, 0.0, server_error=cause)

    def _drop_setting(self, request: Request, name: str, fault: Fault) -> None:
        """Leaves a rejected setting out of later requests, or stops the run if the user asked for that setting."""
        cause = self._notices.quote(fault.cause)
        setting = name if name in ("schema", "system_role") else f"{name}={getattr(request, name)}"
        if name == "max_output_tokens" and request.auto_limit:
            problem = f"it rejects the output limit that misstep chose ({cause}). Leave out any cap, or set a limit."
            raise ProviderRefusal(self._notices.about(problem))
        if not settings.may_drop(request, name):
            raise ProviderRefusal(self._notices.about(f"it rejects {setting} ({cause}). Change or remove that."))
        self._rejected.add(request, name)
        instead = settings.FALLBACKS.get(name, "that is left out")
        self._notices.warn_once(setting, f"it rejects {setting}, so {instead}, and this is recorded ({cause}).")

    def _without_reasoning(self, request: Request, fault: Fault) -> Request:
        """Removes earlier reasoning, whose signatures can expire with a new key or when an earlier turn changes."""
        if not (request.holds_own_replies and request.carry_reasoning):
            raise self._rejection(request, fault)
        cause = self._notices.quote(fault.cause)
        problem = f"it refuses its own earlier reasoning, so such prompts go again without it ({cause})."
        self._notices.warn_once(fault.kind, f"{problem} Rows count them in reasoning_dropped.")
        return replace(request, carry_reasoning=False)

    def _rejection(self, request: Request, fault: Fault) -> PromptRejected:
        problem = f"the provider rejected the request ({self._notices.quote(fault.cause)})."
        if fault.kind is FaultKind.SIGNATURE and not request.carry_reasoning:
            problem += " If it needs its earlier reasoning, give --carry-reasoning on."
        elif 0 < self.counts.longest.characters < sizes.characters(request.messages) and not self._context_length:
            problem += " If the prompt is too long for the model, give --context-length to score that as an overflow."
        return PromptRejected(self._notices.about(problem))
