"""The types that every log reader produces. They record what happened in an episode, without judging it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Role = Literal["system", "user", "program", "assistant"]


@dataclass(slots=True)
class ToolCall:
    """One step: a call and its result. In a log without tools, `tool` is None and `arguments` is the action's text."""

    tool: str | None
    arguments: object
    result: object = None
    answered: bool = False  # whether the log holds a result, which may be empty
    failed: bool = False  # the log flags the call as failed
    exit_code: int | None = None  # 0 also for a call that the log marks as not failed


@dataclass(slots=True)
class Turn:
    """One message. The calls of an assistant's turn were made together, before any of their results was seen.

    A `user` is a person. A `program` is the harness writing in the user's role, such as a reminder or a format error.
    """

    role: Role
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    tokens: int | None = None  # the input and output tokens of this reply


@dataclass(slots=True)
class LoggedEpisode:
    """A task, the turns that followed, and how it ended. None always means that the log does not say."""

    id: object  # as the log gives it, such as "7/0" for trial 0 of task 7; or else the file's name
    file: str
    format: str
    turns: list[Turn] = field(default_factory=list)
    task: str = ""  # the user's messages before the agent's first reply, which are not among the turns
    task_id: str | None = None
    trial: str | None = None
    agent: str | None = None
    success: bool | None = None
    ending: str | None = None  # in the log's own words, such as "Submitted" or "max_steps"
    patch: str | None = None  # the diff that the agent submitted
    reference: dict[str, Any] | None = None  # if the log carries one, in the form of a record of a references file
    tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # the log's other short values, such as `seed` or `game`
    parent_id: object = None  # for a subagent, the id of the episode that started it
    subagents: list["LoggedEpisode"] = field(default_factory=list)

    def calls(self) -> Iterator[ToolCall]:
        """The steps in order. They are numbered from 1, and step 0 stands for the task's own text."""
        return (call for turn in self.turns for call in turn.calls)


@dataclass(frozen=True, slots=True)
class UnreadEpisode:
    """An episode, or a whole file, that could not be read. It is named and counted, and never scored."""

    place: str
    cause: str
    file: str | None = None
    task_id: str | None = None
    agent: str | None = None
