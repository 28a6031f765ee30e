"""Plays a model's turns, in a run or in Inspect, and warns early if its replies cannot be read."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from misstep.agents.lm.asking import Call, UserMethod
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors
from misstep.agents.lm.memory import harness_factory, is_users
from misstep.agents.protocol import History
from misstep.core.endings import OUTPUT_LIMIT
from misstep.core.episode import ScoredEpisode
from misstep.errors import MisstepError
from misstep.models.calls import ModelAnswer, Request
from misstep.models.notices import Notices

_WATCHED = 20
_FEWEST_UNREADABLE = 4


class HarnessError(MisstepError):
    """The user's memory harness failed. That is not the model's error, so the run stops."""


class FirstReplies:
    """Warns if most of a condition's first replies hold no readable move, since each of those counts as an error."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._seen = self._unreadable = 0

    def note(self, answer: ModelAnswer, readable: bool) -> None:
        if answer.cut_off:
            advice = "The output limit cuts them off, which fails the episode. Raise the limit, or lower the reasoning."
        else:
            advice = "Such a reply counts as an error. A schema (--schema) may help, or leaving out --strict."
        self._note(answer.text, readable, advice)

    def note_agents_move(self, move: object, readable: bool) -> None:
        self._note(str(move), readable, "Such a reply counts as an error. The agent has to return the move alone.")

    def watching(self, call: Call) -> Call:
        """Wraps the calls of a user's code to warn of replies that are cut off, which `ask` does not tell it."""

        async def watched(request: Request) -> ModelAnswer:
            if (answer := await call(request)).cut_off:
                left = "only part of a reply" if answer.text.strip() else "no text"
                problem = f"the output limit left {left} for `ask`. Raise the limit, or lower the reasoning."
                self._notices.warn_once(left, problem)
            return answer

        return watched

    def _note(self, text: str, readable: bool, advice: str) -> None:
        self._seen += 1
        self._unreadable += not readable
        if readable or self._seen > _WATCHED or self._unreadable < max(_FEWEST_UNREADABLE, self._seen // 2 + 1):
            return
        shown = f"One says: {self._notices.quote(text)}" if text.strip() else "One is empty."
        problem = f"{self._unreadable} of its first {self._seen} replies hold no readable move. {advice} {shown}"
        self._notices.warn_once("unreadable", problem)


class ModelCaller(Protocol):
    """Calls the model for `Turns`, or gives the stored answers when an episode is resumed."""

    async def ask_for_move(self, conversation: Conversation, notes: str) -> ModelAnswer: ...

    async def ask_for_harness(self, request: Request) -> ModelAnswer: ...


class Turns:
    """A model's turns in one episode. `in_env`, if given, runs each step on the environment's own thread."""

    def __init__(
        self,
        factors: Factors,
        episode: ScoredEpisode,
        history: History,
        first_replies: FirstReplies,
        droppable: frozenset[str] = frozenset(),
        in_env: Callable[[Callable[[], object]], Awaitable[object]] | None = None,
    ) -> None:
        self._episode, self._history, self._first_replies, self._in_env = episode, history, first_replies, in_env
        self._conversation = Conversation(factors, history[0], episode.world.wording)
        self._summary: UserMethod | None = None
        if is_users(factors.memory):
            harness, name = harness_factory(factors.memory), f"the memory {factors.memory}"
            self._summary = UserMethod(lambda: harness().summary, factors, droppable, name, HarnessError)

    async def take(self, caller: ModelCaller) -> None:
        """Asks the model for a move and plays it. Steps that a script or an assistant made join the prompt first."""
        history, conversation = self._history, self._conversation
        for observation in history[len(conversation.replies) + 1 :]:
            conversation.add(observation)
        answer = await caller.ask_for_move(conversation, await self._notes(caller))
        move = conversation.read(answer)
        self._first_replies.note(answer, readable=move is not None)
        if move is None and answer.cut_off:
            self._episode.end(OUTPUT_LIMIT)
            return
        if self._in_env:
            await self._in_env(lambda: self._episode.step(move))
        else:
            self._episode.step(move)
        conversation.add(history.latest, answer.text, answer.raw)

    async def _notes(self, caller: ModelCaller) -> str:
        """Returns what the user's harness, if there is one, writes for this turn."""
        if self._summary is None:
            return ""
        ask = self._first_replies.watching(caller.ask_for_harness)
        notes = await self._summary.run(self._history, ask, replies=tuple(self._conversation.replies))
        if not isinstance(notes, str | None):
            raise HarnessError(f"{self._summary.name} must give text or None, not {type(notes).__name__}.")
        return notes or ""
