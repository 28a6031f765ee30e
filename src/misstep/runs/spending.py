"""Counts what a run spends, projects its total, and keeps it under its caps.

Before a model call starts, the most that it can cost is reserved, so that calls in flight cannot pass a cap together.
"""

import asyncio
import logging
from bisect import bisect_left
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from misstep.io.text import count, dollars
from misstep.models import sizes
from misstep.models.calls import LONGEST_REPLY, Model, Price, Request, Usage
from misstep.models.notices import Notices
from misstep.models.prices import Pricing
from misstep.models.settings import output_limit
from misstep.runs.estimate import weight
from misstep.runs.plan import Job

_FEWEST_TO_PROJECT_FROM = 3
_log = logging.getLogger("misstep")
# Once a model's replies are known to be short, a call near the cap may take a smaller limit so that others can start.
_REPLIES_TO_JUDGE_BY = 20
_SMALLER_LIMIT = 32_000
_TIMES_THE_LONGEST = 4


class Stopped(Exception):
    """Raised when no further call may start. The run can be resumed."""


class Amount(NamedTuple):
    tokens: float = 0
    cost: float = 0  # US dollars, as far as they are known

    def plus(self, other: "Amount", times: float = 1) -> "Amount":
        return Amount(self.tokens + times * other.tokens, self.cost + times * other.cost)

    def at_least(self, other: "Amount") -> "Amount":
        return Amount(*map(max, self, other))

    def text(self, priced: bool) -> str:
        tokens = f"{self.tokens:,.0f} tokens"
        return f"{dollars(self.cost)} and {tokens}" if priced else tokens


def amount_of(usages: Iterable[Usage], price: Price | None) -> Amount:
    """Adds up the usage of calls. A call that was stored without a cost is counted at `price`."""
    total = Amount()
    for usage in usages:
        cost = price.cost(usage) if price and usage.cost is None else usage.cost
        total = total.plus(Amount((usage.input_tokens or 0) + (usage.output_tokens or 0), cost or 0))
    return total


class Projection:
    """Projects what all of one model's jobs will take, from the first jobs in the plan's order that have all ended.

    Using every finished job would give too little, because the short and cheap ones finish first.
    """

    def __init__(self, label: str, jobs: Sequence[Job], priced: bool, repeats: int = 1) -> None:
        """Starts a projection with no finished jobs. `jobs` are those of the first repeat."""
        self._label, self._priced, self._size = label, priced, len(jobs) * repeats
        self._noun = "probe" if jobs and jobs[0].probe else "episode"
        self._places = {job_key(job): place for place, job in enumerate(jobs)}
        self._weights = [weight(job) for job in jobs]
        self._whole_weight = sum(self._weights) * repeats
        self._ended: dict[int, Amount | None] = {}
        self._next = self._sampled = 0
        self._sample, self._sample_weight = Amount(), 0.0
        self._needed = max(_FEWEST_TO_PROJECT_FROM, len({job.condition for job in jobs}))
        self._next_notice = self._needed

    @property
    def total(self) -> Amount | None:
        if self._sampled < self._needed or not self._sample_weight:
            return None
        return Amount().plus(self._sample, self._whole_weight / self._sample_weight)

    def add(self, job: Job, amount: Amount | None) -> None:
        """Notes what a finished job took, or None for one that was interrupted."""
        self._ended[job.repeat * len(self._weights) + self._places[job_key(job)]] = amount
        while self._next in self._ended:
            if (taken := self._ended.pop(self._next)) is not None:
                self._sample = self._sample.plus(taken)
                self._sample_weight += self._weights[self._next % len(self._weights)]
                self._sampled += 1
            self._next += 1

    def announce(self) -> None:
        """Logs the projection after the first few jobs, and again each time that their number has grown fourfold."""
        total, jobs = self.total, self._size
        if total and total.tokens and self._next_notice <= self._sampled and self._next < jobs:
            self._next_notice = 4 * self._sampled
            _log.info(
                f"{self._label}: going by the first {count(self._sampled, self._noun)}, all {jobs:,} are projected to "
                f"take about {total.text(self._priced)}{'' if self._priced else ', at an unknown price'}."
            )


def job_key(job: Job) -> tuple[object, ...]:
    return job.condition, job.world.id, job.probe and job.probe.number


class Caps:
    """The caps of a run, with what all of its models have spent and reserved."""

    def __init__(self, max_cost: float | None, max_tokens: int | None) -> None:
        self.spent = Amount()
        self.max_cost, self.max_tokens = max_cost, max_tokens
        self.are_set = max_cost is not None or max_tokens is not None
        self.reserved: list[Amount] = []
        self.released = asyncio.Event()  # set when the next call ends

    def check(self, needed: Amount) -> None:
        """Raises `Stopped` if a call would pass a cap even if the calls in flight cost nothing."""
        if flag := self._passed(self.spent.plus(needed)):
            if flag == "--max-cost":
                cap, spent, more = map(dollars, (self.max_cost or 0, self.spent.cost, needed.cost))
            else:
                cap, spent, more = (f"{tokens:,.0f}" for tokens in (self.max_tokens, self.spent.tokens, needed.tokens))
            raise Stopped(
                f"stopped at a cap: {flag} is {cap}, {spent} is spent, and the next call could take {more}. "
                "Raise the cap and repeat the command to go on."
            )

    def has_room(self, needed: Amount) -> bool:
        return not self._passed(Amount(*map(sum, zip(self.spent, needed, *self.reserved, strict=True))))

    def release(self, amount: Amount) -> None:
        self.reserved.remove(amount)
        self.released.set()
        self.released = asyncio.Event()

    def _passed(self, total: Amount) -> str | None:
        if self.max_cost is not None and total.cost > self.max_cost:
            return "--max-cost"
        return "--max-tokens" if self.max_tokens is not None and total.tokens > self.max_tokens else None


class ModelMeter:
    """Counts one model's calls toward the caps."""

    def __init__(self, model: Model, caps: Caps, notices: Notices) -> None:
        self.closed = False
        self.lost: list[Usage] = []  # calls of this command that gave no move
        self._extra, self._pricing = model.extra, Pricing(model)
        self._caps, self._notices = caps, notices
        self._in_flight = 0
        self._counts_tokens: bool | None = None
        self._excess = Amount()  # the most by which any call has exceeded what was reserved for it
        self._replies = self._longest_reply = 0
        self._ignores_limit = False

    @asynccontextmanager
    async def room_for(self, request: Request) -> AsyncIterator[int | None]:
        """Reserves the most that the call can take, and gives the output limit that keeps it within that."""
        self._check_open()
        if not self._caps.are_set:
            yield request.max_output_tokens
            return
        sent, usual = self._size(request)
        while not (limit := self._affordable_limit(request, sent, usual)):
            await self._caps.released.wait()
        held = self._needed(sent, limit)
        self._caps.reserved.append(held)
        self._in_flight += 1
        try:
            is_bounded = request.auto_limit is None or (request.auto_limit.bound and limit == usual)
            yield request.max_output_tokens if is_bounded else limit
        finally:
            self._in_flight -= 1
            self._caps.release(held)

    def count(self, request: Request, usage: Usage) -> None:
        self._caps.spent = self._caps.spent.plus(amount_of([usage], self._pricing.price))
        if not self._caps.are_set:
            return
        self._counts_tokens = self._counts_tokens is not False and usage.input_tokens is not None
        sent, limit = self._size(request)
        self._note_reply(usage, min(usage.input_tokens or 0, sent), limit)
        if (usage.output_tokens or 0) > limit:
            problem = (
                f"a reply took {usage.output_tokens:,} tokens despite a limit of {limit:,}, so each further call "
                f"starts only if the cap has room for {LONGEST_REPLY:,}."
            )
            self._notices.warn_once("past the limit", problem)

    def count_lost(self, request: Request, usage: Usage) -> Usage:
        """Counts a call that gave no move, and returns its usage. If that is unknown, it assumes the most possible."""
        sent, limit = self._size(request)
        if usage.input_tokens is None:
            usage = Usage(sent, limit, cost=self._pricing.most(sent, limit))
        elif self._caps.are_set:
            self._note_reply(usage, min(usage.input_tokens, sent), limit)
        self._caps.spent = self._caps.spent.plus(amount_of([usage], self._pricing.price))
        self.lost.append(usage)
        return usage

    def recall(self, usages: Iterable[Usage], limit: int | None) -> None:
        """Learns from the calls of earlier commands, so that repeating one under the same cap stops where it did."""
        limit = self._size(Request((), max_output_tokens=limit))[1]
        for usage in usages if self._caps.are_set else ():
            self._note_reply(usage, usage.input_tokens or 0, limit)

    def _check_open(self) -> None:
        if self.closed:
            raise Stopped

    def _affordable_limit(self, request: Request, sent: int, usual: int) -> int:
        """Returns the output limit that the money left covers, or 0 if the call must wait for those in flight.

        A reply that is cut off is paid for in vain. So a call would rather wait than take a limit that may be too
        small, and the run stops when it cannot afford a reply as long as the longest so far.
        """
        self._check_open()
        if self._counts_tokens is False:
            raise Stopped(self._notices.about("it reports no token counts, so no cap can be kept. Go on without one."))
        least = min(usual, max(request.auto_limit.least, self._longest_reply)) if request.auto_limit else usual
        self._caps.check(self._needed(sent, least))
        if self._in_flight and not self._counts_tokens:  # the first call goes alone, to show that calls are counted
            return 0
        smaller = max(_SMALLER_LIMIT, _TIMES_THE_LONGEST * least) if self._replies >= _REPLIES_TO_JUDGE_BY else usual
        for limit in (usual, min(usual, smaller)):
            if self._caps.has_room(self._needed(sent, limit)):
                return limit
        if self._caps.reserved:
            return 0
        too_large = bisect_left(range(usual + 1), True, key=lambda n: not self._caps.has_room(self._needed(sent, n)))
        return too_large - 1

    def _size(self, request: Request) -> tuple[int, int]:
        """Returns the most input tokens that the request can have, and the most output tokens that it asks for."""
        bound = request.auto_limit and request.auto_limit.bound
        return sizes.most_input_tokens(request), output_limit(request, self._extra) or bound or LONGEST_REPLY

    def _needed(self, input_tokens: int, output_tokens: int) -> Amount:
        needed = self._most(input_tokens, output_tokens).plus(self._excess)
        return needed.at_least(self._most(input_tokens, LONGEST_REPLY)) if self._ignores_limit else needed

    def _most(self, input_tokens: int, output_tokens: int) -> Amount:
        return Amount(input_tokens + output_tokens, self._pricing.most(input_tokens, output_tokens) or 0)

    def _note_reply(self, usage: Usage, input_tokens: int, limit: int) -> None:
        self._replies += 1
        self._ignores_limit |= (usage.output_tokens or 0) > limit
        self._longest_reply = max(self._longest_reply, usage.output_tokens or 0)
        excess = amount_of([usage], self._pricing.price).plus(self._most(input_tokens, limit), -1)
        self._excess = self._excess.at_least(excess)
