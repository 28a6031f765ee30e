"""Builds the conversation that a model is sent during one episode, and reads the moves from its replies."""

from collections.abc import Sequence
from typing import Any

from misstep.agents.lm.factors import NO_REPLY, Factors, as_reply, reply_schema, reply_tool, system_prompt
from misstep.agents.lm.memory import summary_parts
from misstep.agents.lm.own_wording import OwnWording
from misstep.core.protocols import Wording
from misstep.envs.adapters import GRID, wording_of
from misstep.loops.monitor import LoopMonitor
from misstep.models.calls import Message, ModelAnswer, Request

REASON_REMINDER = "Give a short reason, and then your move."


class Conversation:
    """The messages of one episode. They are built from observations and replies alone, so the world cannot leak in.

    Summaries and warnings are added to the latest turn only. All earlier turns therefore stay the same from call to
    call, and a provider can cache them.
    """

    def __init__(
        self, factors: Factors, first: Any, wording: Wording | None = None, words: OwnWording | None = None
    ) -> None:
        self._factors = factors
        self._wording = wording = wording or wording_of(GRID)
        self.words = words or OwnWording(factors.wording)
        self._system = Message("system", self.words.say("system_prompt", system_prompt(factors, wording)))
        self.tool = reply_tool(factors, wording)
        self._parts = summary_parts(factors.memory)
        self._knowledge = wording.new_map(first)
        self._turns = [self._described(first)]
        self.replies: list[str] = []  # the text of the model's turns, one for each step
        self._remind = False
        self._monitor = LoopMonitor() if factors.loop_warning else None
        self._warning = ""
        self._watch(first, progress=True)

    def add(self, observation: Any, reply: str | None = None, raw: str | None = None) -> None:
        """Adds a step: the model's reply, and the observation that followed it.

        Without a reply, a script or an assistant made the move, and the model is told that it made it.
        """
        if reply is None:
            reply = self.words.say("write", as_reply(observation.move, self._wording), observation.move)
            # After turns without a reason, a model would follow their example and not the system prompt.
            self._remind = self._factors.reply_style == "reason"
        self.replies.append(reply)
        said = Message("assistant", reply if reply.strip() else NO_REPLY, raw)
        progress = self._knowledge.update(observation)
        self._turns += [said, self._described(observation)]
        self._watch(observation, progress)

    def read(self, answer: ModelAnswer) -> str | None:
        """Returns the move that an answer to the latest prompt gives, or None if it is unreadable."""
        if answer.server_error:
            return None
        strict = self._factors.strict
        usual = self._wording.read(
            answer.text, self._knowledge, strict=strict, cut_off=answer.cut_off or answer.repeating
        )
        return self.words.read(answer.text, None if strict and self.tool and not answer.called_tool else usual)

    def messages(self, notes: str | None = None) -> list[Message]:
        """Returns the prompt for the next move. `notes` are what a user's harness wrote for this turn."""
        kept = self._factors.turns_kept
        earlier = self._turns[:-1] if kept is None else self._turns[-1 - 2 * kept : -1]
        summary = self._wording.summarise(self._knowledge, self._parts) if self._parts else notes
        latest = (self._turns[-1].text, summary, self._warning, REASON_REMINDER if self._remind else "")
        return [self._system, *earlier, Message("user", "\n\n".join(filter(None, latest)))]

    def request(
        self, notes: str | None = None, droppable: frozenset[str] = frozenset(), shared_steps: Sequence[int] = ()
    ) -> Request:
        """Returns the next request. `shared_steps` are the steps at which other probes ask about this history."""
        factors = self._factors
        # A blank reply must stay blank here. Otherwise the client would send its `raw` form, which providers reject.
        messages = [m._replace(text="") if m.raw and m.text == NO_REPLY else m for m in self.messages(notes)]
        return Request(
            messages,
            temperature=factors.temperature,
            reasoning=factors.reasoning,
            max_output_tokens=factors.max_output_tokens,
            tool=self.tool,
            schema=reply_schema(factors, self._wording) if factors.schema else None,
            droppable=droppable,
            carry_reasoning=factors.carry_reasoning,
            shared=tuple(map(self._lasting_messages, shared_steps)) if factors.turns_kept is None else (),
        )

    def _lasting_messages(self, step: int) -> int:
        """Returns how many messages of the prompt at this step are repeated unchanged in every later prompt."""
        factors = self._factors
        joined = factors.memory != "none" or factors.loop_warning or factors.reply_style == "reason"
        return 2 * step + (0 if joined else 2)

    def _described(self, observation: Any) -> Message:
        usual = self._wording.describe(observation, self._knowledge)
        return Message("user", self.words.say("describe", usual, observation))

    def _watch(self, observation: Any, progress: bool) -> None:
        if self._monitor is not None:
            action = observation.move or "no move"
            self._warning = self._monitor.step(action, state=observation.position, progress=progress).message
