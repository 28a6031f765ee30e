"""A lane is one model's part of a run: its client, its meter for the caps, and the jobs that wait for it."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from misstep.agents.lm.turns import FirstReplies
from misstep.io.text import count, dollars
from misstep.models.calls import Model, ModelAnswer, Request, Usage
from misstep.models.client import Client
from misstep.models.prices import price_of
from misstep.models.server_checks import longest_whole_prompt
from misstep.models.sizes import call_size
from misstep.runs.estimate import factors_of
from misstep.runs.plan import Job, Plan
from misstep.runs.spending import Caps, ModelMeter, Projection, amount_of, job_key
from misstep.runs.writer import Store, StoreThread
from misstep.store.calls import MOVE, served_models
from misstep.store.identity import Condition
from misstep.store.reader import Run

_log = logging.getLogger("misstep")


class _StoringMeter:
    """A meter that also stores the calls that gave no move, so that later commands count them too."""

    def __init__(self, meter: ModelMeter, keep: Callable[[Usage], Awaitable[None]]) -> None:
        self.room_for, self.count = meter.room_for, meter.count
        self._meter, self._keep = meter, keep

    async def lose(self, request: Request, usage: Usage) -> None:
        await self._keep(self._meter.count_lost(request, usage))


class Lane:
    def __init__(self, label: str, model: Model, concurrency: int, caps: Caps, accepted_change: str) -> None:
        self.label = label
        self.concurrency = concurrency
        self.client = Client(model, concurrency=concurrency, accepted_change=accepted_change)
        self.meter = ModelMeter(model, caps, self.client.notices)
        self.price = price_of(model)
        self.projection = Projection(label, [], priced=False)
        self.first_replies: dict[Condition, FirstReplies] = defaultdict(partial(FirstReplies, self.client.notices))
        self.waiting: deque[list[Job]] = deque()
        self.workers: list[asyncio.Task[None]] = []
        self.interruptions = self.rejections = 0  # outages and rejected prompts since the latest answer
        self.has_answered = False  # in this command or an earlier one
        self._stored_before: dict[object, int | None] = {}  # each job's earlier calls; None if it was finished
        self._dropped: dict[Condition, set[str]] = defaultdict(set)

    def reprice(self, store: Store) -> None:
        """Applies the user's price to every stored call. A list price is applied only to calls that have no cost."""
        if self.price is None:
            return
        if changes := store.reprice(self.label, self.price, every=self.client.model.price is not None):
            before, after = [old for old, _ in changes if old is not None], sum(new for _, new in changes)
            was = f"had cost {dollars(sum(before))}" if before else "had no price"
            notice = f"repriced {count(len(changes), 'stored call')}, which {was}, at {dollars(after)}."
            _log.warning("%s", self.client.notices.about(notice))

    def read_stored_calls(self, store: Store, plan: Plan) -> None:
        """Reads this model's stored calls, so that caps, projections and dropped settings continue from them."""
        with Run(store.path).opened() as connection:
            self.client.recall_served(served_models(connection, self.label))
        first_repeat, jobs = (self._jobs(plan, repeats) for repeats in (1, store.repeats_begun()))
        self.projection = Projection(self.label, first_repeat, self.price is not None, plan.repeats)
        for job, unfinished in zip(jobs, store.unfinished(jobs), strict=True):
            calls = store.calls(job)
            answers = [call.answer for call in calls]
            self.client.recall(answers)
            self.has_answered |= bool(answers)
            if answers:
                self._stored_before[job_key(job), job.repeat] = len(answers) if unfinished else None
            limit = factors_of(job.condition).max_output_tokens
            self.meter.recall((call.answer.usage for call in calls if call.purpose == MOVE), limit)
            self._dropped[job.condition].update(name for answer in answers for name in answer.dropped)
            if not unfinished:
                self.projection.add(job, amount_of((answer.usage for answer in answers), self.price))
        for names in self._dropped.values():
            if dropped := ", ".join(sorted(names)):
                self.client.notices.warn_once(dropped, f"it rejected {dropped} earlier in this run, so it stays out.")

    def discard_truncated(self, store: Store, plan: Plan) -> None:
        """Clears the episodes with a prompt that the server may have cut short before that was noticed.

        Earlier commands may have used a server with a longer context, so their finished episodes are kept.
        """
        played, latest = [], []
        for job in self._jobs(plan, store.repeats_begun()):
            if (before := self._stored_before.get((job_key(job), job.repeat), 0)) is not None:
                prompts = [call_size(call.answer.raw) for call in store.calls(job)]
                played.append((job, prompts))
                latest += prompts[before:]
        longest = longest_whole_prompt(latest or [prompt for _, prompts in played for prompt in prompts])
        for job, prompts in played:
            if any(prompt.characters > longest for prompt in prompts):
                store.discard(job)

    def _jobs(self, plan: Plan, repeats: int) -> list[Job]:
        own = replace(plan, conditions=[one for one in plan.conditions if one.label == self.label])
        return list(own.first_repeats(repeats).jobs())

    def next_chain(self) -> list[Job]:
        """Takes the next jobs. After a failure it takes the last ones, so that failing jobs cannot block the rest."""
        return self.waiting.pop() if self.interruptions or self.rejections else self.waiting.popleft()

    async def ask(self, condition: Condition, request: Request, writer: StoreThread) -> ModelAnswer:
        # A setting that the provider rejected once is left out from then on, so that a condition stays the same.
        names = [name for name in self._dropped[condition] if getattr(request, name) is not None]
        dropped: dict[str, Any] = dict.fromkeys(names)
        meter = _StoringMeter(self.meter, partial(writer.run, writer.store.save_lost, condition))
        answer = await self.client.ask(replace(request, **dropped) if dropped else request, meter)
        self.interruptions = self.rejections = 0
        self.has_answered = True
        return answer._replace(dropped=tuple(sorted({*answer.dropped, *dropped})))

    def close(self, grace: float) -> None:
        self.meter.closed = True
        for worker in self.workers:
            asyncio.get_running_loop().call_later(grace, worker.cancel)

    def report_losses(self) -> None:
        if lost := self.meter.lost:
            amount = amount_of(lost, self.price).text(self.price is not None)
            notice = f"{count(len(lost), 'attempt')} gave no move, yet may be billed: up to {amount}."
            _log.warning("%s Caps count that, and rows do not.", self.client.notices.about(notice))
            lost.clear()
