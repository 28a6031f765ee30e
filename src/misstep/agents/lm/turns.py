"""A model's turn, wherever it is played: in a run, or in another evaluation harness."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

from misstep.agents.lm.asking import Call, UserMethod
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors
from misstep.agents.lm.memory import harness_factory, is_users
from misstep.agents.protocol import History
from misstep.core.endings import OUTPUT_LIMIT
from misstep.core.episode import ScoredEpisode
from misstep.errors import MisstepError
from misstep.models.calls import Answer, Request
from misstep.models.notices import Notices

_WATCHED = 20
_FEWEST_UNREADABLE = 4


class FirstReplies:
    """Those of one condition."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._seen = self._unreadable = 0

    def note(self, answer: Answer, readable: bool) -> None:
        if answer.cut_off:
            advice = "The output limit cuts them off, which fails the episode. Raise the limit, or lower the reasoning."
        else:
            advice = "Such a reply counts as an error. A schema (--schema) may help, or leaving out --strict."
        self._note(answer.text, readable, advice)

    def note_agents_move(self, move: object, readable: bool) -> None:
        self._note(str(move), readable, "Such a reply counts as an error. The agent has to return the move alone.")

    def watching(self, call: Call) -> Call:
        """`ask` gives only text, so the user's code cannot tell that a reply was cut off."""

        async def watched(request: Request) -> Answer:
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


class HarnessError(MisstepError):
    """The user's code failed. That is no error of the model's, so the run stops."""


class Harness:
    """One episode's instance of a user's harness."""

    def __init__(self, factors: Factors, droppable: frozenset[str] = frozenset()) -> None:
        self._who = f"the memory {factors.memory}"
        factory = harness_factory(factors.memory)
        self._summary = UserMethod(lambda: factory().summary, factors, droppable, self._who, HarnessError)

    async def notes(self, history: History, replies: Sequence[str], call: Call) -> str | None:
        """What the harness writes for this turn."""
        if not isinstance(notes := await self._summary.run(history, call, replies=replies), str | None):
            raise HarnessError(f"{self._who} must give text or None, not {type(notes).__name__}.")
        return notes


T = TypeVar("T")


class Host(Protocol):
    """Makes the calls, or has their answers from before."""

    async def ask_for_move(self, conversation: Conversation, notes: str) -> Answer: ...

    async def ask_for_harness(self, request: Request) -> Answer: ...


async def at_once(work: Callable[[], T]) -> T:
    return work()


class Turns:
    """`in_env` runs whatever touches the environment."""

    def __init__(
        self,
        factors: Factors,
        episode: ScoredEpisode,
        history: History,
        first_replies: FirstReplies,
        droppable: frozenset[str] = frozenset(),
        in_env: Callable[[Callable[[], object]], Awaitable[object]] = at_once,
    ) -> None:
        self._episode, self._history, self._in_env = episode, history, in_env
        self._first_replies = first_replies
        self._conversation = Conversation(factors, history[0], episode.world.wording)
        self._harness = Harness(factors, droppable) if is_users(factors.memory) else None

    async def take(self, host: Host) -> None:
        """Tells of the steps that others made, lets the harness write, asks, and plays the move."""
        history, conversation = self._history, self._conversation
        for observation in history[len(conversation.replies) + 1 :]:
            conversation.add(observation)
        ask = self._first_replies.watching(host.ask_for_harness)
        notes = self._harness and await self._harness.notes(history, tuple(conversation.replies), ask)
        answer = await host.ask_for_move(conversation, notes or "")
        move = conversation.read(answer)
        self._first_replies.note(answer, readable=move is not None)
        if move is None and answer.cut_off:
            self._episode.end(OUTPUT_LIMIT)
            return
        await self._in_env(lambda: self._episode.step(move))
        conversation.add(history.latest, answer.text, answer.raw)
