"""What a run has spent, and what the whole run will come to."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from misstep.io.text import count, dollars
from misstep.models.calls import Price, Usage
from misstep.runs.estimate import weight
from misstep.runs.plan import Job

_FEWEST_TO_PROJECT_FROM = 3
_log = logging.getLogger("misstep")


class Stopped(Exception):
    """No further call may start. The run can be resumed."""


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
    """A call that was stored before its model had a price is counted at today's."""
    total = Amount()
    for usage in usages:
        cost = price.cost(usage) if price and usage.cost is None else usage.cost
        total = total.plus(Amount((usage.input_tokens or 0) + (usage.output_tokens or 0), cost or 0))
    return total


class Projection:
    """What all of one model's jobs will take, from an unbroken stretch at the start of their order.

    Taking every finished episode would understate it, since the short and cheap ones finish first.
    """

    def __init__(self, label: str, jobs: Sequence[Job], priced: bool, repeats: int = 1) -> None:
        """`jobs` are those of the first repeat."""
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
        """Takes what a finished job took, or None for one that was interrupted."""
        self._ended[job.repeat * len(self._weights) + self._places[job_key(job)]] = amount
        while self._next in self._ended:
            if (taken := self._ended.pop(self._next)) is not None:
                self._sample = self._sample.plus(taken)
                self._sample_weight += self._weights[self._next % len(self._weights)]
                self._sampled += 1
            self._next += 1

    def announce(self) -> None:
        """Once a few jobs are in, and again each time that they have grown fourfold."""
        total, jobs = self.total, self._size
        if total and total.tokens and self._next_notice <= self._sampled and self._next < jobs:
            self._next_notice = 4 * self._sampled
            _log.info(
                f"{self._label}: going by the first {count(self._sampled, self._noun)}, all {jobs:,} are projected to "
                f"take about {total.text(self._priced)}{'' if self._priced else ', at an unknown price'}."
            )


def job_key(job: Job) -> tuple[object, ...]:
    return job.condition, job.world.id, job.probe and job.probe.number
