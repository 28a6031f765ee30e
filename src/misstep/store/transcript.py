"""Rebuilds what a model was told at each step of a stored episode, along with what it answered."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.own_wording import StoredWording
from misstep.core.endings import CONTEXT_OVERFLOW
from misstep.core.verdict import AGENT
from misstep.models.calls import Message, ModelAnswer, Tool
from misstep.store.calls import MOVE, Call, fate_of_reasoning, unpack
from misstep.store.episodes import Playback
from misstep.store.reader import StoredEpisode


class Asked(NamedTuple):
    """A call that a user's agent or harness made through `ask`."""

    messages: list[Message]  # empty if the run file does not hold them
    answer: ModelAnswer


class ModelTurn(NamedTuple):
    step: int  # the number of the move that was asked for, from 1
    messages: list[Message]  # as sent: the system prompt first, and this turn's observation and summary last
    answer: ModelAnswer | None  # None if the prompt overflowed the context
    asked: list[Asked]
    tool: Tool | None = None
    carry_reasoning: bool = True


def transcript(stored: StoredEpisode) -> Iterator[ModelTurn]:
    """Yields a turn for each move that a model was asked for, including a last one that a limit cut short.

    Prompts are rebuilt from the moves. A user's harness or wording is not run again. Its text was stored with each
    answer, so a prompt that overflowed lacks it. For a user's agent, a turn holds only its calls through `ask`.
    """
    if (factors := stored.factors) is None:
        return
    calls = stored.calls()
    moves = {call.step: call for call in calls if call.purpose == MOVE}
    others = _asked_by_step([call for call in calls if call.purpose != MOVE])
    if "agent" in stored.condition.identity:
        yield from (ModelTurn(step, [], None, answers) for step, answers in others.items())
        return
    world, movers = stored.world(), stored.movers
    playback = Playback(world, stored.moves, movers, None, "released")
    steps = playback.steps()
    words = StoredWording(text for call in moves.values() for text in call.said)
    conversation = Conversation(factors, playback.episode.observation, world.wording, words)
    notes, tool = "", conversation.tool
    for step in range(1, len(movers) + 2):
        played = step <= len(movers)
        own = moves.get(step) if not played or movers[step - 1] == AGENT else None
        if own:
            notes = unpack(own.prompt, notes)
            carried = factors.carry_reasoning and fate_of_reasoning(own.answer) != "refused"
            yield ModelTurn(step, conversation.messages(notes), own.answer, others.get(step, []), tool, carried)
        elif not played and stored.row["terminated_reason"] == CONTEXT_OVERFLOW:
            yield ModelTurn(step, conversation.messages(), None, others.get(step, []), tool, factors.carry_reasoning)
        if played:
            conversation.add(next(steps).observation, own and own.answer.text, own and own.answer.raw)


def _asked_by_step(calls: Sequence[Call]) -> dict[int, list[Asked]]:
    packed = {(call.step, call.number): call.asked for call in calls}

    @cache
    def unpacked(step: int, number: int) -> str:
        prompt = packed.get((step, number))
        return unpack(prompt.change, unpacked(prompt.step, prompt.number)) if prompt else ""

    by_step: dict[int, list[Asked]] = {}
    for call in calls:
        messages = [Message(*message) for message in json.loads(unpacked(call.step, call.number) or "[]")]
        by_step.setdefault(call.step, []).append(Asked(messages, call.answer))
    return by_step
