"""Goes on with a call until it has an answer that can be scored, or it is clear whose fault it is that it has none."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from misstep.errors import MisstepError
from misstep.models import refusals, settings, sizes
from misstep.models.calls import Answer, Fault, Kind, Message, PromptRejected, PromptTruncated, ProviderRefusal, Request
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices
from misstep.models.output_limit import OutputLimit
from misstep.models.retry_policy import Failures, RetryPolicy, backoff, default_retries
from misstep.models.server_checks import PromptCounts, ServedModel

Check = Callable[[Request, Answer], Fault | None]
_ESTIMATE_MARGIN = 0.98  # a prompt's tokens are estimated, and one that is barely too long must not be missed
_GREETING = Request([Message("user", "Say hello.")])


class Send(Protocol):
    async def __call__(self, latest: Callable[[], Request], check: Check) -> tuple[Request, Answer | Fault]:
        """Makes one attempt, and gives the request as it was sent.

        `latest` leaves out what was rejected while this call waited its turn. An answer in which `check` finds a fault
        is billed, and the fault takes its place.
        """


class Retrier:
    """For the calls to one model, however they are sent.

    `has_output_limit` says that the user set one outside the requests. `accepted_change` is their --accept-change.
    """

    def __init__(
        self,
        notices: Notices,
        retries: int | None = None,
        endpoint: Endpoint | None = None,
        *,
        has_output_limit: bool = False,
        context_length: int | None = None,
        accepted_change: str = "",
    ) -> None:
        self.counts = PromptCounts()
        self.served = ServedModel(accepted_change)
        self._notices, self._context_length = notices, context_length
        self._may_drop_turns = endpoint is None or endpoint.provider in (COMPATIBLE, "openrouter")
        self._patience = RetryPolicy(default_retries() if retries is None else retries, endpoint, notices)
        self._rejections = settings.Rejections()
        self._output_limit = OutputLimit(given_elsewhere=has_output_limit)
        self._control: Request | None = None  # the first request that was answered
        self._unfit: ProviderRefusal | None = None  # why no further answer of this server can be scored

    async def ask(self, request: Request, send: Send) -> Answer:
        """The model's answer. Raises ProviderUnavailable, ProviderRefusal or ContextOverflow if there is none."""
        failures = self._patience.new_call()
        carried = request.carry_reasoning
        while not self._unfit:
            sent, outcome = await send(partial(self._as_sent, request), self._check)
            self._patience.note(outcome)
            if isinstance(outcome, Fault) and await self._is_models_mistake(request, outcome, failures, send):
                outcome = self._unreadable(sent, outcome)
            if isinstance(outcome, Answer):
                lost_reasoning = outcome.reasoning_dropped or sent.carry_reasoning != carried
                return outcome._replace(dropped=settings.left_out(request, sent), reasoning_dropped=lost_reasoning)
            request = await self._next_request(request, sent, outcome, failures)
        raise self._unfit

    def _as_sent(self, request: Request) -> Request:
        return self._output_limit.applied(self._rejections.without_rejected(request))

    def _check(self, sent: Request, answer: Answer) -> Fault | None:
        fault = self.served.fault(answer) or (self.counts.fault(sent, answer) if self._may_drop_turns else None)
        if fault := fault or self._output_limit.fault(sent, answer):
            return fault
        self.counts.add(sizes.call_size(answer.raw))
        self._control = self._control or (replace(sent, max_output_tokens=None) if sent.auto_limit else sent)
        return None

    async def _next_request(self, request: Request, sent: Request, fault: Fault, failures: Failures) -> Request:
        """The request to try next, after any wait. It raises if trying again cannot help."""
        if mended := self._output_limit.mended(request, sent, fault):
            return mended
        if fault.kind is Kind.SIGNATURE:
            return self._without_reasoning(request, fault)
        if fault.kind is Kind.CUT_OFF:
            self._notices.warn_once(fault.kind, f"{fault.cause}. It is not scored, and the next limit is larger.")
        elif fault.kind in (Kind.REJECTED, Kind.TRUNCATED) and self._is_past_context(request):
            raise self._overflow(fault)
        elif fault.kind in (Kind.OTHER_MODEL, Kind.TRUNCATED):
            error = PromptTruncated if fault.kind is Kind.TRUNCATED else ProviderRefusal
            self._unfit = self._unfit or error(self._notices.about(self._notices.quote(fault.cause)))
        elif fault.kind is Kind.REJECTED:
            name = settings.blamed(sent, fault.cause)
            # A server may name an output limit that it took with shorter prompts, when the context is nearly full.
            if name is None or (name == "max_output_tokens" and request.holds_own_replies):
                raise self._rejection(request, fault)
            self._drop_or_refuse(sent, name, fault)
        elif self._patience.retries(fault, failures):
            await asyncio.sleep(backoff(len(failures.faults), fault.retry_after))
        elif fault.status == 500 and self._is_overflow_as_500(request, fault, failures):
            raise self._overflow(fault)
        else:
            raise self._patience.giving_up(failures)
        return request

    def _is_past_context(self, request: Request) -> bool:
        tokens = self.counts.likely_tokens(request) + (request.max_output_tokens or 0)
        return self._context_length is not None and tokens > _ESTIMATE_MARGIN * self._context_length

    def _is_overflow_as_500(self, request: Request, fault: Fault, failures: Failures) -> bool:
        """A server whose calls share one context also reports it full when other calls have filled it."""
        is_longest = sizes.characters(request.messages) > self.counts.longest.characters
        names_prompt = any(word in fault.cause.lower() for word in ("prompt", "input", "request"))
        is_own_doing = names_prompt or (is_longest and not self._patience.answered_meanwhile(failures))
        return self._is_past_context(request) or (refusals.is_overflow(fault.cause) and is_own_doing)

    def _overflow(self, fault: Fault) -> MisstepError:
        return self._patience.overflow("the server drops old turns" if fault.kind is Kind.TRUNCATED else fault.cause)

    async def _is_models_mistake(self, request: Request, fault: Fault, failures: Failures, send: Send) -> bool:
        """Whether the server has failed twice to read the model's reply to this prompt, while it answers others."""
        if fault.kind is not Kind.MALFORMED or not any(one.kind is Kind.MALFORMED for one in failures.faults):
            return False
        if self._patience.answered_meanwhile(failures):
            return True
        opening = replace(request, messages=request.messages[:2], shared=())
        control = self._control or (opening if len(request.messages) > 3 else _GREETING)
        _, outcome = await send(partial(self._as_sent, control), _unused)
        return isinstance(outcome, Fault) and outcome.kind is Kind.UNUSABLE

    def _unreadable(self, sent: Request, fault: Fault) -> Answer:
        """An empty reply. An error reports no tokens, so none are counted."""
        cause = self._notices.quote(fault.cause)
        self._notices.warn_once(
            "server error", f"its server cannot read some replies, which count as errors ({cause})."
        )
        raw = json.dumps(sizes.as_stored(sent.messages, 0, 0))
        return Answer("", "", raw, False, 0, 0, 0, 0.0, server_error=cause)

    def _drop_or_refuse(self, request: Request, name: str, fault: Fault) -> None:
        cause = self._notices.quote(fault.cause)
        setting = name if name in ("schema", "system_role") else f"{name}={getattr(request, name)}"
        if name == "max_output_tokens" and request.auto_limit:
            problem = f"it rejects the output limit that misstep chose ({cause}). Leave out any cap, or set a limit."
            raise ProviderRefusal(self._notices.about(problem))
        if not settings.may_drop(request, name):
            raise ProviderRefusal(self._notices.about(f"it rejects {setting} ({cause}). Change or remove that."))
        self._rejections.add(request, name)
        instead = settings.STAND_INS.get(name, "that is left out")
        self._notices.warn_once(setting, f"it rejects {setting}, so {instead}, and this is recorded ({cause}).")

    def _without_reasoning(self, request: Request, fault: Fault) -> Request:
        """Signatures can lapse with a new key, or when earlier turns change. That must not strand an episode."""
        if not (request.holds_own_replies and request.carry_reasoning):
            raise self._rejection(request, fault)
        cause = self._notices.quote(fault.cause)
        problem = f"it refuses its own earlier reasoning, so such prompts go again without it ({cause})."
        self._notices.warn_once(fault.kind, f"{problem} Rows count them in reasoning_dropped.")
        return replace(request, carry_reasoning=False)

    def _rejection(self, request: Request, fault: Fault) -> PromptRejected:
        problem = f"the provider rejected the request ({self._notices.quote(fault.cause)})."
        if fault.kind is Kind.SIGNATURE and not request.carry_reasoning:
            problem += " If it needs its earlier reasoning, give --carry-reasoning on."
        elif 0 < self.counts.longest.characters < sizes.characters(request.messages) and not self._context_length:
            problem += " If the prompt is too long for the model, give --context-length to score that as an overflow."
        return PromptRejected(self._notices.about(problem))


def _unused(sent: Request, answer: Answer) -> Fault:
    return Fault(Kind.UNUSABLE, "it only showed that the server answers", billed=answer.usage)
