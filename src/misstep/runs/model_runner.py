"""Plays the jobs of language models, several at a time, and decides when to stop."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from typing import Any

from misstep.agents.lm.factors import system_prompt
from misstep.envs.scenes.live import CouldNotStart, EnvError
from misstep.errors import InputError
from misstep.models.calls import (
    Model,
    ModelAnswer,
    PromptRejected,
    PromptTruncated,
    ProviderRefusal,
    ProviderUnavailable,
    Request,
)
from misstep.runs.estimate import factors_of
from misstep.runs.lane import Lane
from misstep.runs.model_episode import Diverged, ModelEpisode
from misstep.runs.plan import Job, Plan, chains
from misstep.runs.progress import FailureLog, Progress
from misstep.runs.spending import Amount, Caps, Stopped, amount_of
from misstep.runs.writer import Store, StoreThread

DEFAULT_CONCURRENCY = 8
_INTERRUPTIONS_IN_A_ROW = 3  # with no answer between them, the server is taken to be down
_REJECTIONS_IN_A_ROW = 50  # with no answer between them, the server is taken to reject every prompt
_JOBS_IN_HAND = 50_000  # a huge plan is played in batches of this size
_GRACE_SECONDS = 2.0  # how long a run that stops waits for answers in flight, which are paid for
_log = logging.getLogger("misstep")
_SECONDS_BETWEEN_LOOKS = 0.1  # on Windows, a wait without a time limit cannot be interrupted


class ModelRunner:
    """Plays the jobs of a plan's models. Creating one checks the models, keys and prices, but sends nothing."""

    def __init__(self, plan: Plan, concurrency: int | None, max_cost: float | None, max_tokens: int | None) -> None:
        self._plan = plan
        self._caps = Caps(max_cost, max_tokens)
        self._lanes: dict[str, Lane] = {}
        for condition in plan.conditions:
            if isinstance(model := condition.player, Model):
                condition.identity()
                if (label := condition.label) not in self._lanes:
                    at_once = concurrency or model.concurrency or DEFAULT_CONCURRENCY
                    self._lanes[label] = Lane(label, model, at_once, self._caps, plan.accept_change or "")
        unpriced = [label for label, lane in self._lanes.items() if lane.price is None]
        if unpriced and max_cost is not None:
            raise InputError(
                f"--max-cost cannot be kept, since the price of {', '.join(map(repr, unpriced))} is unknown. "
                "Give it with --price INPUT,OUTPUT (dollars for a million tokens), or use --max-tokens."
            )
        self._has_started = False
        self._error: Exception | None = None
        self._reasons: dict[str, str] = {}
        self._failures = FailureLog()
        self._rejection: dict[Lane, str] = {}  # the latest of each model
        self._truncating: set[Lane] = set()

    def play(self, jobs: Iterator[Job], store: Store, progress: Progress) -> str | None:
        """Plays these jobs of the plan. If it leaves some for later, it returns the reason."""
        if not self._has_started:
            for lane in self._lanes.values():
                lane.reprice(store)
        while batch := list(islice(jobs, _JOBS_IN_HAND)):
            if reason := self._play_batch(batch, store, progress):
                return reason
        return None

    def _play_batch(self, jobs: Sequence[Job], store: Store, progress: Progress) -> str | None:
        if not self._has_started:
            self._start(store)
        self._writer, self._progress = StoreThread(store), progress
        for label, lane in self._lanes.items():
            lane.waiting.extend(chains(job for job in jobs if job.condition.label == label))
        _run_until_done(self._play_all)
        for lane in self._truncating:
            lane.discard_truncated(store, self._plan)
        if self._error:
            raise self._error
        for lane, rejection in self._rejection.items():
            if not lane.has_answered:  # so the fault lies in the settings, and not in some prompts
                raise ProviderRefusal(rejection)
        return " ".join(self._reasons.values()) or None

    def _start(self, store: Store) -> None:
        self._has_started = True
        self._caps.spent = Amount(*store.spent())
        for lane in self._lanes.values():
            lane.read_stored_calls(store, self._plan)
        wording = self._plan.worlds[0].wording
        for condition in self._plan.conditions:
            if isinstance(condition.player, Model) and not condition.agent:
                store.add_notes(condition, {"system_prompt": system_prompt(factors_of(condition), wording)})

    async def _play_all(self) -> None:
        lanes = self._lanes.values()
        for lane in lanes:
            at_once = min(lane.concurrency, len(lane.waiting))
            lane.workers = [asyncio.create_task(self._work(lane)) for _ in range(at_once)]
        try:
            await asyncio.gather(*(worker for lane in lanes for worker in lane.workers), return_exceptions=True)
        finally:
            self._writer.close()
            for lane in lanes:
                lane.report_losses()
                await lane.client.aclose()

    async def _work(self, lane: Lane) -> None:
        try:
            while lane.waiting and not lane.meter.closed:
                await self._play_chain(lane, lane.next_chain())
        except Stopped as stop:
            if not lane.meter.closed:
                self._reasons["cap"] = str(stop)  # the last to stop knows best what is spent
        except Exception as error:
            self._error = self._error or error
            if isinstance(error, PromptTruncated):
                self._truncating.add(lane)
            for other in self._lanes.values():
                other.close(_GRACE_SECONDS)

    async def _play_chain(self, lane: Lane, chain: list[Job]) -> None:
        """Plays the jobs in order, because a provider caches a prompt only once it has read it."""
        while chain and not lane.meter.closed:
            await self._play_job(lane, chain.pop(0))
            if chain and lane.interruptions:
                lane.waiting.appendleft(chain)
                return

    async def _play_job(self, lane: Lane, job: Job) -> None:
        try:
            await self._play_episode(lane, job)
        except Diverged as diverged:
            _log.warning(
                f"on resuming, the environment answered differently at step {diverged} of world {job.world.id!r}, "
                f"so {job.condition.label!r} starts that episode again. Its earlier calls still count as spent."
            )
            await self._writer.run(self._writer.store.discard, job)
            await self._play_episode(lane, job)

    async def _play_episode(self, lane: Lane, job: Job) -> None:
        async def ask(request: Request) -> ModelAnswer:
            answer = await lane.ask(job.condition, request, self._writer)
            self._show_spending()
            return answer

        begun = await self._writer.run(self._writer.store.begun, job)
        episode = ModelEpisode(job, begun, self._writer, ask, lane.first_replies[job.condition], lane.client.redact)
        try:
            await episode.play()
        except (Stopped, ProviderRefusal):
            if episode.answers:
                await episode.save()
            raise
        except (EnvError, PromptRejected, ProviderUnavailable) as fault:
            if not (episode.started or isinstance(fault, CouldNotStart)):
                raise
            # If the model has never answered, a stored episode would stand in the way of corrected settings.
            if episode.started and (lane.has_answered or not isinstance(fault, PromptRejected)):
                await episode.save()
            lane.projection.add(job, None)
            self._note_interruption(lane, job, fault)
            return
        finally:
            if episode.difference:
                self._failures.warn_once(
                    f"{episode.difference} on resuming than it had before, so its state may differ too. "
                    "Make it depend only on its arguments and on history.rng."
                )
        await episode.save()
        lane.projection.add(job, amount_of((answer.usage for answer in episode.answers), lane.price))
        lane.projection.announce()
        self._progress.advance()

    def _note_interruption(self, lane: Lane, job: Job, fault: Exception) -> None:
        """Reports why an episode was interrupted, and stops asking a model that keeps failing."""
        place = f"on probe {job.probe.number}" if job.probe else f"on world {job.world.id!r}"
        if isinstance(fault, EnvError):
            self._failures.interrupted(str(fault))
        elif isinstance(fault, PromptRejected):
            lane.rejections += 1
            self._rejection[lane] = f"{place}, {fault}"
            self._failures.interrupted(self._rejection[lane])
            if lane.rejections >= _REJECTIONS_IN_A_ROW + lane.concurrency:
                self._stop_asking(lane, f"it rejected {lane.rejections} prompts in a row.")
        else:
            lane.interruptions += 1
            if lane.interruptions >= _INTERRUPTIONS_IN_A_ROW:
                advice = "Once its server answers again, repeat the command to go on."
                self._stop_asking(lane, f"{lane.interruptions} interruptions in a row. {advice}")
            elif not lane.meter.closed:
                self._failures.warn_once(f"{place}, {fault} The episode is interrupted, and can be resumed.")

    def _stop_asking(self, lane: Lane, cause: str) -> None:
        if not lane.meter.closed:
            lane.close(_GRACE_SECONDS)
            self._reasons[f"model {lane.label}"] = f"stopped asking {lane.label!r} after {cause}"

    def _show_spending(self) -> None:
        if not self._caps.spent.tokens:  # the server reports none, and unknown is not zero
            return
        lanes = self._lanes.values()
        priced = all(lane.price is not None for lane in lanes)
        status = f"{self._caps.spent.text(priced)} so far"
        totals = [total for lane in lanes if (total := lane.projection.total) is not None]
        if len(totals) == len(lanes):
            status += f", about {Amount(*map(sum, zip(*totals, strict=True))).text(priced)} in all"
        self._progress.status(status)


def _run_until_done(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs async work from ordinary code. Ctrl-C cancels it and waits for it, so that no spending goes on unseen."""
    running = None
    with suppress(RuntimeError):
        running = asyncio.get_running_loop()
    if running is None:
        return asyncio.run(work())
    # A notebook already runs an event loop in this thread, so the work gets a thread of its own.
    started: Future[asyncio.Task[None]] = Future()

    async def main() -> None:
        started.set_result(asyncio.create_task(work()))
        await started.result()

    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(contextvars.copy_context().run, lambda: asyncio.run(main()))
        try:
            while not finished.done():
                wait([finished], _SECONDS_BETWEEN_LOOKS)
        except BaseException:
            with suppress(RuntimeError):  # the loop has just closed
                started.result().get_loop().call_soon_threadsafe(started.result().cancel)
            raise
    return finished.result()
