"""Says which agent of a trace each span belongs to. A subagent has a context of its own, so it is an episode."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from misstep.logs.values import Json, field, whole_number, word

_HANDOFFS = ("handoff", "transfer_to")


@dataclass(slots=True, eq=False)
class Place:
    start: tuple[int, str]
    parent: str | None
    kind: Literal["agent", "tool"] | None
    name: str | None
    agent_name: str | None
    agent: "_Agent | None" = None


@dataclass(slots=True, eq=False)
class _Agent:
    name: str | None
    depth: int
    is_in_a_tool: bool = False  # and has no span of an agent
    makes_calls: bool = False
    id: str | None = None


class Trace:
    def __init__(self, id: str | None) -> None:
        self._id = id
        self.about: Json = {}  # the task's id and the outcome, if a span gives them
        self._conversation: tuple[tuple[int, str], str] | None = None  # from the earliest span that names one
        self._places: dict[str | None, Place] = {}
        self._agents: dict[Hashable, _Agent] = {}
        self._first_name: str | None = None
        self._handing_off: _Agent | None = None
        self._names: Counter[str] = Counter()

    def add(self, span: Json, attributes: Json, kind: Literal["agent", "tool"] | None) -> Place | None:
        """Records where a span stands in the trace, and returns that. It returns None for a repeated span."""
        id = word(span.get("spanId") or span.get("span_id") or field(span, "context", "span_id"))
        nanoseconds = whole_number(span.get("startTimeUnixNano") or span.get("start_time_unix_nano"))
        start = (nanoseconds or 0, word(span.get("start_time")) or "")
        if id in self._places and self._places[id].start == start:
            return None
        parent = word(span.get("parentSpanId") or span.get("parent_span_id") or span.get("parent_id"))
        agent_name = word(attributes.get("gen_ai.agent.name") or attributes.get("agent.name"))
        place = Place(start, parent, kind, word(span.get("name")), agent_name)
        if id:
            self._places[id] = place
        if conversation := word(attributes.get("gen_ai.conversation.id") or attributes.get("session.id")):
            self._conversation = min(self._conversation or (start, conversation), (start, conversation))
        return place

    def assign(self, place: Place, tool: str | None, makes_calls: bool) -> None:
        """Assigns a span to its agent. Call it in order of time. After a handoff, the same episode goes on."""
        around = self._around(place)
        key: Hashable
        if around:
            key, name = around[0], around[0].agent_name if around[0].kind == "agent" else None
            agent = _Agent(name or around[0].name, len(around), around[0].kind == "tool")
        else:  # only the spans' own attributes can tell agents apart
            self._first_name = self._first_name or place.agent_name
            key = None if place.agent_name == self._first_name else place.agent_name
            agent = _Agent(place.agent_name, 0 if key is None else 1)
        if key not in self._agents:
            takes_over = self._handing_off is not None and self._handing_off.depth == agent.depth
            self._agents[key] = self._handing_off if self._handing_off and takes_over else agent
            self._handing_off = None
        place.agent = self._agents[key]
        place.agent.makes_calls |= makes_calls
        if tool and tool.startswith(_HANDOFFS):
            self._handing_off = place.agent

    def parent_of(self, place: Place) -> Place | None:
        return self._places.get(place.parent)

    def _around(self, place: Place) -> list[Place]:
        """Lists the spans of the agents and tools that enclose the span at `place`, innermost first."""
        above: dict[Place, None] = {}
        while (parent := self._places.get(place.parent)) and parent not in above:
            above[place := parent] = None
        return [place for place in above if place.kind]

    @property
    def main_id(self) -> str | None:
        return self._conversation[1] if self._conversation else self._id

    def episode_id(self, place: Place) -> str | None:
        """The id of a span's episode: the conversation's or the trace's, followed by a subagent's name."""
        agent = place.agent
        base = self.main_id
        if agent is None:
            return base
        if agent.id is None:
            rivals = (other for other in self._agents.values() if other is not agent and other.depth <= agent.depth)
            if next(rivals, None) is None:
                agent.id = base
            else:
                name = agent.name or "agent"
                self._names[name] += 1
                agent.id = f"{base}/{name}" + f"#{self._names[name]}" * (self._names[name] > 1)
                if self._conversation:  # which other traces share
                    agent.id += f"@{self._id}"
        return agent.id
