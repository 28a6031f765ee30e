"""Asks a model, and keeps its provider's faults apart from its answers."""

import logging
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from misstep.errors import InputError, check_choice
from misstep.models import overhearing, retry_policy, settings, sizes
from misstep.models.calls import REASONING_LEVELS, Answer, Fault, Kind, Meter, Model, ProviderRefusal, Request
from misstep.models.endpoint import find_endpoint
from misstep.models.notices import Notices
from misstep.models.redaction import Redactor
from misstep.models.retrier import Check, Retrier
from misstep.models.throttle import Throttle

if TYPE_CHECKING:
    from misstep.models.connection import Connection

TIMEOUT_SECONDS = 900
_URL_LOGGER = "httpx2"  # at level INFO it logs each URL with its query


class Client:
    """The calls to one model. Making one checks the model's name, key and URL, but sends nothing.

    `retries` and `timeout` (seconds for each attempt) default to MISSTEP_RETRIES and MISSTEP_TIMEOUT, if those are set.
    """

    def __init__(
        self,
        model: Model,
        *,
        concurrency: int,
        retries: int | None = None,
        timeout: float | None = None,
        accepted_change: str = "",
    ) -> None:
        if concurrency < 1:
            raise InputError(f"model {model.name!r}: the concurrency is {concurrency}, and has to be 1 or more.")
        if model.context_length is not None and not (type(model.context_length) is int and model.context_length > 0):
            raise InputError(f"model {model.name!r}: the context length must be a whole number of tokens, above 0.")
        self.model = model
        self._concurrency = concurrency
        self._timeout = (
            retry_policy.from_environment("MISSTEP_TIMEOUT", TIMEOUT_SECONDS, least=1) if timeout is None else timeout
        )
        self._endpoint = find_endpoint(model)
        self._redactor = Redactor(self._endpoint.secrets)
        self.notices = Notices(model.label or model.name, self._redactor)
        self._retrier = Retrier(
            self.notices,
            retries,
            self._endpoint,
            has_output_limit=settings.output_limit(Request(()), model.extra) is not None,
            context_length=model.context_length,
            accepted_change=accepted_change,
        )
        self._throttle = Throttle(concurrency)
        self._connection: Connection | None = None

    async def ask(self, request: Request, meter: Meter | None = None) -> Answer:
        """The model's answer. Raises ProviderUnavailable, ProviderRefusal or ContextOverflow if there is none."""
        self._check(request)
        return await self._retrier.ask(request, partial(self._attempt, meter))

    def recall(self, answers: Iterable[Answer]) -> None:
        """Takes this model's answers from earlier goes, which show how long a prompt it can take."""
        for answer in answers:
            self._retrier.counts.add(sizes.call_size(answer.raw))

    def recall_served(self, names: Iterable[str]) -> None:
        """Takes the server's names for the model that gave the stored answers. Another model's answer is refused."""
        self._retrier.served.recall(names)

    def redact(self, text: str) -> str:
        """The text without this model's key, or the credentials in its URL."""
        return self._redactor.reply(text)

    async def aclose(self) -> None:
        """Closes the connections. After that the client can be used again, also in another event loop."""
        connection, self._connection = self._connection, None
        self._throttle = Throttle(self._concurrency)
        if connection is not None:
            await connection.aclose()
            logging.getLogger(_URL_LOGGER).removeFilter(self._redactor)

    async def _attempt(
        self, meter: Meter | None, latest: Callable[[], Request], check: Check
    ) -> tuple[Request, Answer | Fault]:
        async with self._throttle.slot() as ticket, AsyncExitStack() as held:
            request = latest()
            if meter:
                limit = await held.enter_async_context(meter.room_for(request))
                request = replace(latest(), max_output_tokens=limit, auto_limit=request.auto_limit)
            outcome = await self._connect().attempt(request)
            if isinstance(outcome, Answer):
                self._throttle.answered()
                outcome = check(request, outcome) or outcome
            elif outcome.kind is Kind.LIMITED:
                self._throttle.pushed_back(ticket, pause=retry_policy.pause(outcome))
            if meter and isinstance(outcome, Answer):
                meter.count(request, outcome.usage)
            elif meter and isinstance(outcome, Fault) and outcome.billed:
                await meter.lose(request, outcome.billed)
            return request, outcome

    def _connect(self) -> "Connection":
        if self._connection is None:
            try:
                with overhearing.listening() as overheard:
                    from misstep.models.connection import Connection

                    about = self.model, self._endpoint, self._redactor, self.notices
                    self._connection = Connection(*about, concurrency=self._concurrency, timeout=self._timeout)
            except (ImportError, OSError, ValueError) as error:
                cause = self.notices.quote(str(error))
                problem = f"cannot set up a connection ({cause}). Check the proxy and certificate variables."
                raise ProviderRefusal(self.notices.about(problem)) from None
            self.notices.pass_on(overheard.warnings)
            if self._endpoint.query:
                logging.getLogger(_URL_LOGGER).addFilter(self._redactor)
        return self._connection

    def _check(self, request: Request) -> None:
        if request.reasoning is not None:
            check_choice("reasoning level", request.reasoning, REASONING_LEVELS)
        if clash := settings.clash(request, self.model.extra):
            problem = f"its extra field {clash[1]!r} would replace the setting {clash[0]}. Give only one of them."
            raise ProviderRefusal(self.notices.about(problem))
