"""The turns of a user's agent that asks the run's model."""

from collections.abc import Awaitable, Callable

from misstep.agents.lm.asking import Call, UserMethod
from misstep.agents.lm.turns import FirstReplies
from misstep.agents.registry import AgentMaker
from misstep.core.protocols import Moves
from misstep.runs.attempt import Attempt
from misstep.runs.estimate import factors_of
from misstep.runs.scripted_runner import AgentError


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

    async def take(self, call: Call) -> bool:
        """Plays a move, and tells whether it is the one that the agent chose."""
        episode, history = self._attempt.episode, self._attempt.history
        chosen = await self._move.run(history, self._first_replies.watching(call))
        self._first_replies.note_agents_move(chosen, readable=episode.as_move(chosen) is not None)
        move = self._made[len(history) - 1] if len(history) <= len(self._made) else chosen
        await self._in_env(lambda: episode.step(move))
        return episode.as_move(chosen) == episode.as_move(move)
