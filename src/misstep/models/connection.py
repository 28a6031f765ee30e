"""Makes one attempt at a call through pydantic-ai. The attempt ends in an answer or a fault."""

import asyncio
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, cast

import httpx2
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelRequestRejectedError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model as Adapter
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from misstep.models import faults, messages, replies
from misstep.models.calls import Fault, FaultKind, Model, ModelAnswer, Request, Usage
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices
from misstep.models.prices import Pricing
from misstep.models.settings import output_limit

_CONNECT_SECONDS = 15
_LONG_SECONDS = 60  # an attempt that fails after this long was most likely cut off by a gateway's own time limit
_NO_CALL = (
    "it replied without calling the tool, though a call was required. A server may silently ignore tools, as "
    "llama.cpp does if the chat template has none."
)
_REASONING_DROPPED = (
    "the provider drops its earlier reasoning from some prompts, as it does once a summary or a window "
    "has changed the turns before it. Rows count such calls in reasoning_dropped. To compare conditions "
    "on equal terms, give them all --carry-reasoning off."
)


class Connection(ABC):
    """The connection to one model. Each provider has a subclass, which turns off its SDK's own retries."""

    marks_cache = False  # whether a prompt has to say where its cached part ends
    marks_tool_results = True  # whether such a mark can go on a tool's result

    def __init__(self, model: Model, endpoint: Endpoint, notices: Notices, concurrency: int, timeout: float) -> None:
        self._extra, self._endpoint, self._notices, self._timeout = dict(model.extra), endpoint, notices, timeout
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency),
            event_hooks={"request": [self._authenticate], "response": [faults.keep_body]},
        )
        self.aclose = self._http.aclose
        self._adapter = self._make_adapter()
        self._converter = messages.MessageConverter(period=64 + 8 * concurrency)
        self._checker = replies.ReplyChecker(notices, gives_reasons=endpoint.provider != COMPATIBLE)
        self._pricing = Pricing(model)

    async def attempt(self, request: Request) -> ModelAnswer | Fault:
        started, captured = time.monotonic(), faults.CapturedBody()
        response = await self._send(request)
        # The body is checked too, since an SDK may overlook an error under HTTP 200, or fail on it and lose its text.
        if not (fault := faults.fault_in(captured.body)):
            outcome = response if isinstance(response, Fault) else self._read(request, response)
            if isinstance(outcome, ModelAnswer):
                return outcome
            fault = faults.fault_instead_of_reply(captured.body) or outcome
        billed = self._billed(response, captured)
        took_long = time.monotonic() - started > _LONG_SECONDS and not (billed and billed.input_tokens)
        if fault.kind is FaultKind.TIMEOUT or (fault.kind is FaultKind.TRANSIENT and took_long):
            return fault._replace(kind=FaultKind.TIMEOUT, billed=Usage())
        return fault._replace(billed=billed)

    @abstractmethod
    def _make_adapter(self) -> Adapter: ...

    @abstractmethod
    def _settings(self, request: Request) -> dict[str, Any]:
        """Returns pydantic-ai's settings for the request. Those that are None are not sent."""

    async def _authenticate(self, request: httpx2.Request) -> None:
        """Adds the login and query of the user's URL. No SDK is given them, so that none can print them."""
        if token := self._endpoint.basic_token:
            request.headers["Authorization"] = f"Basic {token}"
        if self._endpoint.query:
            request.url = request.url.copy_merge_params(self._endpoint.query)

    async def _send(self, request: Request) -> ModelResponse | Fault:
        marks_cache = self.marks_cache and (self.marks_tool_results or not request.tool)
        history = self._converter.history(request, marks_cache=marks_cache)
        try:
            settings = _without_none(self._settings(request) | {"tool_choice": self._tool_choice(request)})
            async with asyncio.timeout(self._timeout):
                return await model_request(
                    self._adapter,
                    history,
                    model_settings=cast(ModelSettings, settings),
                    model_request_parameters=_parameters(request),
                    instrument=False,
                )
        except Exception as error:
            return faults.classify(error)

    def _tool_choice(self, request: Request) -> str | None:
        if request.tool is None or request.tool_choice is None:
            return None
        profile = self._adapter.profile
        thinks = request.reasoning != "none" if request.reasoning else profile.get("thinking_enabled_by_default")
        if thinks and profile.get("forced_tool_choice_disables_thinking"):
            raise self._rejection("a forced tool_choice would switch thinking off")
        return request.tool_choice

    def _body(self, **fields: object) -> dict[str, Any]:
        """Returns the fields to add to a request's body: those given that are not None, and the user's extra ones."""
        return _without_none(fields) | self._extra

    def _thinking(self, level: str | None) -> dict[str, Any]:
        """Returns pydantic-ai's own `thinking` setting, for providers that word it differently for each model."""
        profile = self._adapter.profile
        always = profile.get("thinking_always_enabled", False)
        if level == "none" and always:
            raise self._rejection("its thinking cannot be switched off")
        if level not in (None, "none") and not (always or profile.get("supports_thinking", False)):
            raise self._rejection("it has no thinking to set")
        return {} if level is None else {"thinking": False if level == "none" else level}

    def _rejection(self, reason: str) -> Exception:
        return ModelRequestRejectedError(self._adapter.model_name, reason)

    def _billed(self, response: ModelResponse | Fault, captured: faults.CapturedBody) -> Usage | None:
        """Returns what a failed attempt may cost. The usage is empty if the model wrote but no counts arrived."""
        if not isinstance(response, Fault):
            usage = self._pricing.usage(response)
            return usage if usage.input_tokens or response.text or response.thinking else None
        if counted := faults.usage_in(captured.body):
            return counted._replace(cost=self._pricing.most(counted.input_tokens or 0, counted.output_tokens or 0))
        return Usage() if captured.broken_off else None

    def _read(self, request: Request, response: ModelResponse) -> ModelAnswer | Fault:
        given = replies.reply_of(response, request, output_limit(request, self._extra))
        if isinstance(reply := self._checker.checked(given), Fault):
            return reply
        redact, warn_once = self._notices.redact, self._notices.warn_once
        # A dated name contains the one that was asked for. Compatible servers report file names and the like.
        served = messages.cleaned(response.model_name or "", redact)
        if self._endpoint.provider != COMPATIBLE and served and self._adapter.model_name.split(":")[0] not in served:
            warn_once(served, f"the provider says that its answers come from {served!r}.")
        if reasoning_dropped := replies.reasoning_dropped(response):
            warn_once("reasoning dropped", _REASONING_DROPPED)
        if request.tool and request.tool_choice and not response.tool_calls and reply.finish is replies.Finish.COMPLETE:
            warn_once("no call", _NO_CALL)
        usage = self._pricing.usage(response)
        answer = reply.answer(messages.to_raw(response, request.messages, redact, mended=reply != given), usage)
        text, thinking = messages.cleaned([reply.text, reply.thinking], redact)
        return answer._replace(text=text, thinking=thinking, reasoning_dropped=reasoning_dropped)


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _parameters(request: Request) -> ModelRequestParameters:
    if tool := request.tool:
        offer = ToolDefinition(name=tool.name, description=tool.description, strict=request.schema is not None)
        return ModelRequestParameters(function_tools=[replace(offer, parameters_json_schema=dict(tool.parameters))])
    if request.schema is None:
        return ModelRequestParameters()
    output = OutputObjectDefinition(dict(request.schema), name="reply", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=output)
