"""One attempt at a call, which ends in an answer or a fault. Importing this module imports pydantic-ai."""

import asyncio
import time

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.settings import ModelSettings

from misstep.models import faults, messages, overhearing, replies
from misstep.models.calls import Answer, Fault, Kind, Model, Request, Usage
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices
from misstep.models.prices import Pricing
from misstep.models.providers import PROVIDERS
from misstep.models.redaction import Redactor
from misstep.models.replies import Ending
from misstep.models.settings import output_limit

_LONG_SECONDS = 60  # an attempt that fails after so long was most likely cut off by a gateway's own time limit
_NO_CALL = (
    "it replied without calling the tool, though a call was required. A server may ignore tools without a word, as "
    "llama.cpp does if the chat template has none."
)


class Connection:
    def __init__(
        self,
        model: Model,
        endpoint: Endpoint,
        redactor: Redactor,
        notices: Notices,
        *,
        concurrency: int,
        timeout: float,
    ) -> None:
        self._extra, self._endpoint, self._notices, self._timeout = model.extra, endpoint, notices, timeout
        self._provider = PROVIDERS[endpoint.provider](endpoint, model.extra, concurrency=concurrency, timeout=timeout)
        self._transcripts = messages.MessageConverter(period=64 + 8 * concurrency)
        self._endings = replies.Endings(notices, always_stated=endpoint.provider != COMPATIBLE)
        self._tariff = Pricing(model)
        self._redact = redactor.reply

    async def attempt(self, request: Request) -> Answer | Fault:
        started = time.monotonic()
        with overhearing.listening() as overheard:
            response = await self._send(request)
        outcome = self._outcome(request, response, overheard.body)
        if isinstance(outcome, Fault):
            outcome = outcome._replace(billed=self._billed(response, overheard.body))
            if outcome.kind is Kind.PASSING and not outcome.billed and time.monotonic() - started > _LONG_SECONDS:
                outcome = outcome._replace(kind=Kind.TIMEOUT)
            if outcome.kind is Kind.TIMEOUT:
                outcome = outcome._replace(billed=Usage())
        if not (isinstance(outcome, Fault) and outcome.kind is Kind.PASSING):  # or they are about the broken reply
            self._notices.pass_on(overheard.warnings)
        return outcome

    async def aclose(self) -> None:
        await self._provider.aclose()

    async def _send(self, request: Request) -> ModelResponse | Fault:
        provider = self._provider
        marks_cache = provider.marks_cache and (provider.marks_tool_results or not request.tool)
        history = self._transcripts.history(request, marks_cache=marks_cache)
        settings = ModelSettings()
        try:
            settings = provider.settings(request)
            async with asyncio.timeout(self._timeout):
                return await model_request(
                    provider.adapter,
                    history,
                    model_settings=settings,
                    model_request_parameters=provider.parameters(request),
                    instrument=False,
                )
        except Exception as error:
            fault = faults.diagnose(error)
            if fault.kind is Kind.REJECTED and provider.adapts_to(fault.cause, settings):
                return await self._send(request)
            return fault

    def _outcome(self, request: Request, response: ModelResponse | Fault, body: object) -> Answer | Fault:
        """An SDK may skip an error in a success, or stumble on it and lose its words."""
        if fault := faults.fault_in(body):
            return fault
        outcome = response if isinstance(response, Fault) else self._read(request, response)
        return outcome if isinstance(outcome, Answer) else faults.fault_instead_of_reply(body) or outcome

    def _billed(self, response: ModelResponse | Fault, body: object) -> Usage | None:
        if not isinstance(response, Fault):
            return usage if (usage := self._tariff.usage(response)).input_tokens else None
        if counted := faults.usage_in(body):
            return counted._replace(cost=self._tariff.most(counted.input_tokens or 0, counted.output_tokens or 0))
        return None

    def _read(self, request: Request, response: ModelResponse) -> Answer | Fault:
        replies.count_cached_tokens(response)
        called = replies.called_tool(response, request)
        given = replies.reply_of(response, request, output_limit(request, self._extra))
        in_tags = replies.thought_in_tags(response)
        reply = given if called else replies.mended(given, self._notices, thought_in_tags=in_tags)
        if fault := self._endings.fault(reply):
            return fault
        usage = self._tariff.usage(response)
        self._point_out_surprises(response)
        if request.tool and request.tool_choice and not response.tool_calls and reply.ending is Ending.FINISHED:
            self._notices.warn_once("no call", _NO_CALL)
        return Answer(
            text=messages.clean(reply.text, self._redact),
            thinking=messages.clean(reply.thinking, self._redact),
            raw=messages.to_raw(response, request.messages, self._redact, mended=reply != given),
            cut_off=reply.cut_off,
            reasoning_dropped=replies.reasoning_dropped(response),
            called_tool=called,
            repeating=reply.ending is Ending.REPEATING,
            **usage._asdict(),
        )

    def _point_out_surprises(self, response: ModelResponse) -> None:
        # A dated name extends the one asked for. Compatible servers report file names and the like.
        asked = self._endpoint.model_name.partition(":")[0]
        served = messages.clean(response.model_name or "", self._redact)
        if self._endpoint.provider != COMPATIBLE and served and asked not in served:
            self._notices.warn_once(served, f"the provider says that its answers come from {served!r}.")
        if replies.reasoning_dropped(response):
            self._notices.warn_once(
                "reasoning dropped",
                "the provider drops its earlier reasoning from some prompts, as it does once a summary or a window "
                "has changed the turns before it. Rows count such calls in reasoning_dropped. To compare conditions "
                "on equal terms, give them all --carry-reasoning off.",
            )
