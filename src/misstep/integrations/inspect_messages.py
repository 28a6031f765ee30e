"""Turns our messages into Inspect's."""

from collections.abc import Sequence

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentText,
)
from inspect_ai.tool import ToolDef, ToolParams

from misstep.agents.lm.factors import NO_REPLY
from misstep.models.calls import NOT_CARRIED_OUT, Message, Tool


class Messages:
    """One conversation's. Each is made once, and a reply goes back as it came, with any reasoning signatures."""

    def __init__(self) -> None:
        self.replies: dict[str | None, ChatMessageAssistant] = {}  # by an answer's `raw`
        self._made: dict[tuple[str | None, Message], list[ChatMessage]] = {}

    def convert(self, messages: Sequence[Message]) -> list[ChatMessage]:
        keys = list(zip([None, *(message.raw for message in messages)], messages, strict=False))
        self._made = {key: self._made.get(key) or self._make(*key) for key in keys}
        return [made for key in keys for made in self._made[key]]

    def _make(self, raw_before: str | None, message: Message) -> list[ChatMessage]:
        if message.role == "assistant":
            return [self.replies.get(message.raw) or ChatMessageAssistant(content=message.text or NO_REPLY)]
        if (before := self.replies.get(raw_before)) and before.tool_calls:
            return [
                ChatMessageTool(
                    content=NOT_CARRIED_OUT if place else message.text, tool_call_id=call.id, function=call.function
                )
                for place, call in enumerate(before.tool_calls)
            ]
        return [(ChatMessageSystem if message.role == "system" else ChatMessageUser)(content=message.text)]


def without_reasoning(reply: ChatMessageAssistant) -> ChatMessageAssistant:
    texts = "\n".join(part.text for part in reply.content_list if isinstance(part, ContentText))
    return ChatMessageAssistant(content=texts, tool_calls=reply.tool_calls)


def as_offered(tool: Tool) -> ToolDef:
    async def never_run(**arguments: object) -> str:
        raise AssertionError("a move is played by the episode, not by Inspect")

    parameters = ToolParams.model_validate(tool.parameters)
    for name, field in parameters.properties.items():
        field.description = field.description or name  # Inspect refuses a parameter without one
    return ToolDef(never_run, tool.name, tool.description, parameters)
