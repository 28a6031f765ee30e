"""The client through which a run calls one model."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from misstep.errors import InputError, check_choice, check_whole
from misstep.models import retry_policy, settings, sizes
from misstep.models.calls import REASONING_LEVELS, Fault, FaultKind, Meter, Model, ModelAnswer, ProviderRefusal, Request
from misstep.models.endpoint import find_endpoint
from misstep.models.notices import Notices
from misstep.models.retrier import Attempted, Check, Retrier

if TYPE_CHECKING:
    from misstep.models.connection import Connection

_TIMEOUT_SECONDS = 900
_URL_LOG = logging.getLogger("httpx2")  # at level INFO it logs each URL, whose query may hold a key


class Throttle:
    """Limits the calls in flight. The limit halves when the provider asks for fewer, and grows back with answers."""

    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self._in_flight = self._halvings = 0
        self._queue, self._slot_freed = asyncio.Lock(), asyncio.Event()
        self._paused_until = 0.0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[int]:
        """Waits until a call may start, in order of arrival. It yields the ticket that `slow_down` takes."""
        async with self._queue:
            while self._in_flight >= int(self.limit):
                self._slot_freed.clear()
                await self._slot_freed.wait()
            # Only one call starts in each pass of the event loop. Calls that start together would stay in step, and
            # each would wait for all the others' CPU time at every turn.
            await asyncio.sleep(0)
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            self._in_flight += 1
        try:
            yield self._halvings
        finally:
            self._in_flight -= 1
            self._slot_freed.set()

    def speed_up(self) -> None:
        self.limit = min(self._most, self.limit + 1 / self.limit)

    def slow_down(self, ticket: int, pause: float) -> None:
        """Holds back all calls for `pause` seconds. Calls that were in flight together halve the limit only once."""
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        if ticket == self._halvings:
            self._halvings += 1
            self.limit = max(1, self.limit / 2)


class Client:
    """Calls one model. Creating a client checks the model's name, key and URL, but sends nothing.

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
        if model.context_length is not None:
            check_whole(f"model {model.name!r}: the context length", model.context_length, 1, 10**9)
        self.model, self._concurrency = model, concurrency
        self._timeout = timeout or retry_policy.from_environment("MISSTEP_TIMEOUT", _TIMEOUT_SECONDS, least=1)
        self._endpoint = find_endpoint(model)
        self.notices = Notices(model.label or model.name, self._endpoint.secrets)
        self.redact = self.notices.redact
        has_limit = settings.output_limit(Request(()), model.extra) is not None
        self._retrier = Retrier(self.notices, retries, has_limit, model.context_length, self._endpoint, accepted_change)
        self._throttle = Throttle(concurrency)
        self._connection: Connection | None = None

    async def ask(self, request: Request, meter: Meter | None = None) -> ModelAnswer:
        """Returns the model's answer, or raises ProviderUnavailable, ProviderRefusal or ContextOverflow."""
        if request.reasoning is not None:
            check_choice("reasoning level", request.reasoning, REASONING_LEVELS)
        if clash := settings.clash(request, self.model.extra):
            raise ProviderRefusal(self.notices.about(clash))
        return await self._retrier.ask(request, partial(self._attempt, meter))

    def recall(self, answers: Iterable[ModelAnswer]) -> None:
        """Learns from the answers in a run file how long a prompt the model has accepted."""
        for answer in answers:
            self._retrier.counts.add(sizes.call_size(answer.raw))

    def recall_served(self, names: Iterable[str]) -> None:
        """Learns under which names the stored answers came, so that an answer from another model is refused."""
        self._retrier.served.names += names

    async def aclose(self) -> None:
        """Closes the connections. After that the client can be used again, also in another event loop."""
        connection, self._connection = self._connection, None
        self._throttle = Throttle(self._concurrency)
        if connection is not None:
            await connection.aclose()
            _URL_LOG.removeFilter(self.notices.redact_record)

    async def _attempt(self, meter: Meter | None, prepare: Callable[[], Request], check: Check) -> Attempted:
        async with self._throttle.slot() as ticket, AsyncExitStack() as held:
            request = prepare()
            if meter:
                limit = await held.enter_async_context(meter.room_for(request))
                request = replace(prepare(), max_output_tokens=limit, auto_limit=request.auto_limit)
            outcome = await self._connect().attempt(request)
            if isinstance(outcome, ModelAnswer):
                self._throttle.speed_up()
                if fault := check(request, outcome):
                    outcome = fault._replace(billed=outcome.usage)
            elif outcome.kind is FaultKind.RATE_LIMIT:
                self._throttle.slow_down(ticket, retry_policy.pause(outcome))
            if meter and isinstance(outcome, ModelAnswer):
                meter.count(request, outcome.usage)
            elif meter and isinstance(outcome, Fault) and outcome.billed:
                await meter.lose(request, outcome.billed)
            return request, outcome

    def _connect(self) -> "Connection":
        if self._connection is None:
            try:
                from misstep.models.providers import CONNECTIONS  # the SDKs are slow to import

                connect = CONNECTIONS[self._endpoint.provider]
                self._connection = connect(self.model, self._endpoint, self.notices, self._concurrency, self._timeout)
            except (ImportError, OSError, ValueError) as error:
                cause = self.notices.quote(str(error))
                problem = f"cannot set up a connection ({cause}). Check the proxy and certificate variables."
                raise ProviderRefusal(self.notices.about(problem)) from None
            if self._endpoint.query:
                _URL_LOG.addFilter(self.notices.redact_record)
        return self._connection
