"""Plays one job with a model, or with a user's agent that asks one. A job resumes by replaying its stored calls."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from misstep.agents.lm.asking import UserMethod
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.turns import FirstReplies, Turns
from misstep.core.endings import CONTEXT_OVERFLOW
from misstep.envs.adapters import GRID
from misstep.io.json_text import digest
from misstep.models.calls import ContextOverflow, ModelAnswer, ProviderRefusal, Request
from misstep.runs.attempt import Attempt
from misstep.runs.estimate import factors_of
from misstep.runs.plan import Job
from misstep.runs.scripted_runner import AgentError
from misstep.runs.writer import StoreThread
from misstep.store.calls import ASKED, MEMORY, MOVE, Call, PackedPrompt, pack, unpack
from misstep.store.episodes import Begun, SoFar, pack_scenes, same_scene

T = TypeVar("T")


class Diverged(Exception):
    """On resuming, the environment gave a different scene than before. The argument is the step."""


class ModelEpisode:
    """One job in play. Each answer goes to the store before anything else is awaited, so cancelling cannot lose it."""

    def __init__(
        self,
        job: Job,
        begun: Begun,
        writer: StoreThread,
        ask: Callable[[Request], Awaitable[ModelAnswer]],
        first_replies: FirstReplies,
        redact: Callable[[str], str],
    ) -> None:
        self.difference = ""  # says what a user's code did differently on resuming
        self.started = False
        self.answers = [call.answer for call in begun.calls]
        self._job, self._writer, self._ask = job, writer, ask
        self._first_replies = first_replies
        self._factors = factors_of(job.condition)
        self._stored_moves = {call.step: call for call in begun.calls if call.purpose == MOVE}
        self._unused_asks: dict[int, list[Call]] = defaultdict(list)  # the stored calls through `ask`, by step
        for call in (call for call in begun.calls if call.purpose != MOVE):
            self._unused_asks[call.step].append(call)
        self._call_counts = Counter({call.step: call.number + 1 for call in begun.calls})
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
            self.attempt = await self._in_env(lambda: Attempt(self._job))
            self.started = True
            await self._take_turns(self.attempt)
        finally:
            if self.started:
                self._thread.submit(self.attempt.episode.close) if self._thread else self.attempt.episode.close()
            if self._thread:
                self._thread.shutdown(wait=False)

    async def save(self) -> None:
        """Stores the episode as it stands, unless resuming has not yet reached the point that is already stored."""
        self._check_scenes()
        if self.attempt.episode.ending or self._has_caught_up():
            await self._writer.run(self._writer.store.save, [(self._job, self.attempt.outcome())])

    def _has_caught_up(self) -> bool:
        return len(self.attempt.history) > len(self._begun.moves)

    async def _take_agents_turn(self, move: UserMethod) -> None:
        """Plays one move of a user's agent. On resuming, it reruns to restore its state, but stored moves stand."""
        episode, history, made = self.attempt.episode, self.attempt.history, self._begun.moves
        chosen = await move.run(history, self._first_replies.watching(partial(self._ask_for_code, ASKED)))
        self._first_replies.note_agents_move(chosen, readable=episode.as_move(chosen) is not None)
        played = made[len(history) - 1] if len(history) <= len(made) else chosen
        await self._in_env(lambda: episode.step(played))
        if episode.as_move(chosen) != episode.as_move(played):
            self.difference = f"agent {self._job.condition.label!r} chose other moves"

    async def _take_turns(self, attempt: Attempt) -> None:
        condition = self._job.condition
        if agent := condition.agent:
            who = f"agent {condition.label!r}, on world {self._job.world.id!r},"
            move = UserMethod(lambda: agent.make().move, self._factors, condition.droppable, who, AgentError)
            take_turn: Callable[[], Awaitable[None]] = partial(self._take_agents_turn, move)
        else:
            about = self._first_replies, condition.droppable, self._in_env
            take_turn = partial(Turns(self._factors, attempt.episode, attempt.history, *about).take, self)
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
        """Stops the run if the first prompt overflowed because the server reserves room for the whole output limit."""
        limit = self._factors.max_output_tokens
        if limit and len(self.attempt.history) == 1 and re.search(rf"\b{limit}\b", str(overflow)):
            raise ProviderRefusal(f"{overflow} That is the first prompt, so lower --max-output-tokens.") from None

    async def ask_for_move(self, conversation: Conversation, notes: str) -> ModelAnswer:
        step = len(self.attempt.history)
        if stored := self._stored_moves.get(step):
            self._notes = unpack(stored.prompt, self._notes)
            if notes != self._notes:
                self.difference = f"the memory {self._factors.memory} wrote other text"
            return stored.answer
        shared_steps = self._job.probe.shared_steps if self._job.probe else ()
        answer = await self._ask(conversation.request(notes, self._job.condition.droppable, shared_steps))
        said, self._said_stored = conversation.words.said[self._said_stored :], len(conversation.words.said)
        await self._keep(Call(step, self._next_number(step), MOVE, pack(notes, self._notes), answer, said))
        self._notes = notes
        return answer

    async def ask_for_harness(self, request: Request) -> ModelAnswer:
        return await self._ask_for_code(MEMORY, request)

    async def _ask_for_code(self, purpose: str, request: Request) -> ModelAnswer:
        """Answers a call through `ask`. A step that is over takes any of its stored answers rather than pay again."""
        step = len(self.attempt.history)
        prompt = digest([[message.text for message in request.messages], request.max_output_tokens])[:16]
        unused, is_over = self._unused_asks[step], step in self._stored_moves or step <= len(self._begun.moves)
        if fitting := [call for call in unused if call.prompt == prompt] or (unused if is_over else []):
            return unused.pop(unused.index(fitting[0])).answer
        number = self._next_number(step)
        answer = await self._ask(request)
        messages = json.dumps([(one.role, self._redact(one.text)) for one in request.messages], ensure_ascii=False)
        (last_step, last_number, before), self._last_asked = self._last_asked, (step, number, messages)
        asked = PackedPrompt(last_step, last_number, pack(messages, before))
        await self._keep(Call(step, number, purpose, prompt, answer, asked=asked))
        return answer

    def _next_number(self, step: int) -> int:
        self._call_counts[step] += 1
        return self._call_counts[step] - 1

    async def _keep(self, call: Call) -> None:
        episode, first = self.attempt.episode, self._scenes_stored
        scenes = pack_scenes(episode.observations[first:])
        self._scenes_stored = max(first, len(episode.observations))
        fuller = episode if self._has_caught_up() else self._begun
        await self._writer.save_call(self._job, call, SoFar(fuller.moves, fuller.movers, first, scenes))
        self.answers.append(call.answer)
