"""Lists of messages: OpenAI's chat and Responses APIs, Anthropic's, ShareGPT's, and the logs that wrap such a list.

Checked against the types in openai 3.76.1 and anthropic 2.25.0, tau-bench's real runs, and real runs of
mini-swe-agent. The Responses API's `program` items are no steps.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import ClassVar

from misstep.logs import names
from misstep.logs.blocks import unwrapped
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import MessageParser, role_of
from misstep.logs.metadata import describe, task_in
from misstep.logs.readers.base import Reader
from misstep.logs.values import Json, field, objects, required_objects, word, words_in

_OF_THE_EPISODE = (*names.TASK_ID, *names.TRIAL, "success", "resolved")


class Messages(Reader):
    """Reads a record that is one message, or has a list of them under one of `keys`. Subclasses read other shapes."""

    format = "messages"
    title = "lists of messages, such as OpenAI's, Anthropic's or ShareGPT's"
    keys: ClassVar[tuple[str, ...]] = ("messages",)
    has_person = True

    def set_up(self) -> None:
        self._conversations: dict[EpisodeBuilder, MessageParser] = {}

    @classmethod
    def knows(cls, record: Json) -> bool:
        is_item = (word(record.get("type")) or "").endswith(("_call", "_call_output", "reasoning"))
        is_message = "role" in unwrapped(record) or (role_of(record) and names.first(record, names.TEXT) is not None)
        return bool(is_message or is_item or record.get("object") == "response" or cls._list_key(record))

    def continues(self, record: Json) -> bool:
        return bool(self.open) and self._is_an_outcome(record)

    @staticmethod
    def _is_an_outcome(record: Json) -> bool:
        return not record.keys().isdisjoint(names.OUTCOME) and record.keys() <= names.OF_A_CLOSING_LINE

    @classmethod
    def _list_key(cls, record: Json) -> str | None:
        """The key of the record's messages: one of `keys`, or else any key whose list starts with messages."""
        if key := next((key for key in cls.keys if record.get(key) is not None), None):
            return key
        lists = (key for key in (*names.LISTS, *record) if isinstance(record.get(key), list))
        return next((key for key in lists if any(map(role_of, objects(record[key][:3])))), None)

    def read(self, record: Json) -> None:
        if key := self._list_key(record):
            messages = required_objects(record, key)
            builder = self.whole_episode(record)
            builder.system_message(words_in(record.get("system")))
            self.add(MessageParser(builder, self.has_person), _with_agents_as_assistants(messages))
            builder.episode.task = builder.episode.task or task_in(record)
        else:
            conversation = self.conversation(record)
            if self._is_an_outcome(record):
                describe(conversation.builder.episode, record)
                return
            if role_of(record) != "tool":  # whose `success` is that of a call
                describe(conversation.builder.episode, {key: record[key] for key in _OF_THE_EPISODE if key in record})
            self.add(conversation, [record])

    def conversation(self, record: Json) -> MessageParser:
        builder = self.ongoing_by(record, (*names.EPISODE, *names.CONVERSATION, *names.TASK_ID, "trial"))
        return self._conversations.get(builder) or self._conversations.setdefault(builder, MessageParser(builder))

    def close(self) -> None:
        super().close()
        self._conversations.clear()

    def add(self, conversation: MessageParser, messages: Iterable[Json]) -> None:
        for message in messages:
            for translated in self.translate(message):
                conversation.add(translated)

    def translate(self, message: Json) -> Iterable[Json]:
        return [message]

    @classmethod
    def messages_in(cls, record: Json) -> list[Json]:
        """The record's messages, or the record as one."""
        return next((objects(record[key]) for key in cls.keys if key in record), [record])


def _with_agents_as_assistants(messages: list[Json]) -> list[Json]:
    """Makes a named user in a group chat an assistant, if it wrote code that another named user answered."""
    named = [(one, word(one["name"]) if "name" in one and role_of(one) == "user" else None) for one in messages]
    agents = {
        name
        for (one, name), (_, answerer) in pairwise(named)
        if name and answerer not in (None, name) and "```" in words_in(one.get("content"))
    }
    return [one | {"role": "assistant"} if name in agents else one for one, name in named]


class MiniSweAgent(Messages):
    format = "mini-swe-agent"
    title = "mini-swe-agent"
    has_person = False

    @classmethod
    def knows(cls, record: Json) -> bool:
        is_named = str(record.get("trajectory_format")).startswith("mini-swe-agent")
        return "messages" in record and (is_named or field(record, "info", "mini_version") is not None)
