"""A model, or an agent that asks one, plays one job, from its first step or from wherever its stored calls end."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from misstep.agents.lm.asking import UserMethod
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.turns import FirstReplies, Turns
from misstep.agents.registry import AgentMaker
from misstep.core.endings import CONTEXT_OVERFLOW
from misstep.core.protocols import Moves
from misstep.envs.grid.world import GRID
from misstep.io.json_text import digest
from misstep.models.calls import Answer, ContextOverflow, ProviderRefusal, Request
from misstep.runs.attempt import Attempt
from misstep.runs.estimate import factors_of
from misstep.runs.plan import Job
from misstep.runs.scripted_runner import AgentError
from misstep.runs.store_thread import StoreThread
from misstep.store.calls import ASKED, MEMORY, MOVE, Call, PackedPrompt, pack, unpack
from misstep.store.episodes import Begun, SoFar, pack_scenes, same_scene

T = TypeVar("T")


class Diverged(Exception):
    """On resuming, the environment gave another scene than it had before."""

    def __init__(self, step: int) -> None:
        self.step = step


class ModelEpisode:
    """An answer goes to the store before anything else is awaited, so that cancelling cannot lose it."""

    def __init__(
        self,
        job: Job,
        begun: Begun,
        store: StoreThread,
        ask: Callable[[Request], Awaitable[Answer]],
        first_replies: FirstReplies,
        redact: Callable[[str], str],
    ) -> None:
        self.strayed = ""  # what a user's code did otherwise on resuming
        self.started = False
        self.answers = [call.answer for call in begun.calls]
        self._job, self._store, self._ask = job, store, ask
        self._first_replies = first_replies
        self._factors = factors_of(job.condition)
        self._journal = Journal(begun.calls, len(begun.moves))
        self._begun = begun
        self._notes = ""
        self._redact = redact
        self._last_asked = 0, 0, ""  # the step, the number and the messages of the latest call through `ask`
        self._said_stored = sum(len(call.said) for call in begun.calls)
        self._scenes_before, self._scenes_checked, self._scenes_stored = begun.scenes, 0, len(begun.scenes)
        # An environment may block, or insist on one thread, as a browser does.
        self._thread = None if job.world.env == GRID else ThreadPoolExecutor(1)

    async def play(self) -> None:
        try:
            attempt = self.attempt = await self._in_env(lambda: Attempt(self._job))
            self.started = True
            try:
                await self._take_turns(attempt)
            finally:
                self._thread.submit(attempt.episode.close) if self._thread else attempt.episode.close()
        finally:
            if self._thread:
                self._thread.shutdown(wait=False)

    async def save(self) -> None:
        """Stores the episode as it stands, unless it has not got back to where it was: that record is the fuller."""
        self._check_scenes()
        if self.attempt.episode.ending or self._has_caught_up():
            await self._store.save(self._job, self.attempt.outcome())

    def _has_caught_up(self) -> bool:
        return len(self.attempt.history) > len(self._begun.moves)

    def _turn_taker(self, attempt: Attempt) -> Callable[[], Awaitable[None]]:
        condition = self._job.condition
        if condition.agent is None:
            about = self._first_replies, condition.droppable, self._in_env
            return partial(Turns(self._factors, attempt.episode, attempt.history, *about).take, self)
        turns = AgentTurns(condition.agent, attempt, self._begun.moves, self._first_replies, self._in_env)

        async def take() -> None:
            if not await turns.take(partial(self._ask_for_code, ASKED)):
                self.strayed = f"agent {condition.label!r} chose other moves"

        return take

    async def _take_turns(self, attempt: Attempt) -> None:
        take_turn = self._turn_taker(attempt)
        try:
            while await self._in_env(attempt.needs_move):
                self._check_scenes()
                await take_turn()
        except ContextOverflow as overflow:
            self._check_output_limit(overflow)
            attempt.episode.end(CONTEXT_OVERFLOW)
        self._check_scenes()

    async def _in_env(self, work: Callable[[], T]) -> T:
        return work() if self._thread is None else await asyncio.wrap_future(self._thread.submit(work))

    def _check_scenes(self) -> None:
        history = self.attempt.history
        for step in range(self._scenes_checked, min(len(history), len(self._scenes_before))):
            if not same_scene(history[step], self._scenes_before[step]):
                raise Diverged(step)
            self._scenes_checked = step + 1

    def _check_output_limit(self, overflow: ContextOverflow) -> None:
        """Some servers set the whole limit aside. If the first prompt fails for that, so would every episode."""
        limit = self._factors.max_output_tokens
        if limit and len(self.attempt.history) == 1 and re.search(rf"\b{limit}\b", str(overflow)):
            raise ProviderRefusal(f"{overflow} That is the first prompt, so lower --max-output-tokens.") from None

    async def ask_for_move(self, conversation: Conversation, notes: str) -> Answer:
        step = len(self.attempt.history)
        if stored := self._journal.moves.get(step):
            self._notes = unpack(stored.prompt, self._notes)
            if notes != self._notes:
                self.strayed = f"the memory {self._factors.memory} wrote other text"
            return stored.answer
        shared_steps = self._job.probe.shared_steps if self._job.probe else ()
        answer = await self._ask(conversation.request(notes, self._job.condition.droppable, shared_steps))
        said, self._said_stored = conversation.words.said[self._said_stored :], len(conversation.words.said)
        await self._keep(Call(step, self._journal.next_number(step), MOVE, pack(notes, self._notes), answer, said))
        self._notes = notes
        return answer

    async def ask_for_harness(self, request: Request) -> Answer:
        return await self._ask_for_code(MEMORY, request)

    async def _ask_for_code(self, purpose: str, request: Request) -> Answer:
        step, prompt = len(self.attempt.history), prompt_hash(request)
        if stored := self._journal.take(step, prompt):
            return stored.answer
        number = self._journal.next_number(step)
        answer = await self._ask(request)
        messages = json.dumps([(one.role, self._redact(one.text)) for one in request.messages], ensure_ascii=False)
        (last_step, last_number, before), self._last_asked = self._last_asked, (step, number, messages)
        asked = PackedPrompt(last_step, last_number, pack(messages, before))
        await self._keep(Call(step, number, purpose, prompt, answer, asked=asked))
        return answer

    async def _keep(self, call: Call) -> None:
        episode, first = self.attempt.episode, self._scenes_stored
        scenes = pack_scenes(episode.observations[first:])
        self._scenes_stored = max(first, len(episode.observations))
        fuller = episode if self._has_caught_up() else self._begun
        await self._store.save_call(self._job, call, SoFar(fuller.moves, fuller.movers, first, scenes))
        self.answers.append(call.answer)


class AgentTurns:
    """On resuming, the agent is run again on its stored answers to restore its state, and the moves `made` stand."""

    def __init__(
        self,
        agent: AgentMaker,
        attempt: Attempt,
        made: Moves,
        first_replies: FirstReplies,
        in_env: Callable[[Callable[[], object]], Awaitable[object]],
    ) -> None:
        self._attempt, self._made, self._in_env = attempt, made, in_env
        self._first_replies = first_replies
        condition = attempt.job.condition
        who = f"agent {condition.label!r}, on world {attempt.job.world.id!r},"
        factors = factors_of(condition)
        self._move = UserMethod(lambda: agent.make().move, factors, condition.droppable, who, AgentError)

    async def take(self, call: Callable[[Request], Awaitable[Answer]]) -> bool:
        """Plays a move, and tells whether it is the one that the agent chose."""
        episode, history = self._attempt.episode, self._attempt.history
        chosen = await self._move.run(history, self._first_replies.watching(call))
        self._first_replies.note_agents_move(chosen, readable=episode.as_move(chosen) is not None)
        move = self._made[len(history) - 1] if len(history) <= len(self._made) else chosen
        await self._in_env(lambda: episode.step(move))
        return episode.as_move(chosen) == episode.as_move(move)


class Journal:
    """A move's `prompt` holds the harness's notes, packed. A call through `ask` keeps only its prompt's hash."""

    def __init__(self, calls: Iterable[Call], steps_made: int) -> None:
        self._steps_made = steps_made
        self.moves: dict[int, Call] = {}
        self._unused: dict[int, list[Call]] = {}
        self._numbers: dict[int, int] = {}
        for call in calls:
            self._numbers[call.step] = call.number + 1
            if call.purpose == MOVE:
                self.moves[call.step] = call
            else:
                self._unused.setdefault(call.step, []).append(call)

    def take(self, step: int, prompt: str) -> Call | None:
        """The stored answer to an `ask`. For a step that is over, any will do rather than paying again."""
        unused = self._unused.get(step, [])
        is_over = step in self.moves or step <= self._steps_made
        fitting = [call for call in unused if call.prompt == prompt] or (unused if is_over else [])
        return unused.pop(unused.index(fitting[0])) if fitting else None

    def next_number(self, step: int) -> int:
        number = self._numbers.get(step, 0)
        self._numbers[step] = number + 1
        return number


def prompt_hash(request: Request) -> str:
    return digest([[message.text for message in request.messages], request.max_output_tokens])[:16]
