"""LangChain's messages, from `model_dump`, `messages_to_dict` or `dumpd`, and LangGraph's states and updates.

Checked against what langchain 1.7.1 and langgraph 1.3.6 write, in each stream mode and with subgraphs.
"""

import re
from collections.abc import Iterable
from operator import ne

from misstep.errors import InputError
from misstep.logs.conversation import MessageParser
from misstep.logs.names import ID, OUTCOME, first
from misstep.logs.readers.messages import Messages
from misstep.logs.values import Json, field, objects, required_objects, text_of, word

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "remove": "system",
}
_THREAD, _RANDOM_ID_LENGTH = ("thread",), 32
_MODES = ("updates", "values", "messages", "custom", "debug", "tasks", "checkpoints")
_HOOK = re.compile(r"\.(?:before|after)_(?:model|agent)$")  # the node of a middleware
_STATES = ("values", "channel_values", "outputs", "output")
_COPIES_OF_CALLS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call")


class LangChain(Messages):
    format = "langchain"
    title = "LangChain and LangGraph messages"
    keys = ("messages", "chat_history", "history")

    def set_up(self) -> None:
        super().set_up()
        self._mode: str | None = None
        self._in_subgraphs: dict[str, dict[object, Json]] = {}  # each subgraph's messages, by their ids
        self._in_graph: set[str | None] = set()  # the ids of the outer graph's messages
        self._thread: tuple[list[str | None], MessageParser] | None = None  # with the ids of its messages so far

    @classmethod
    def knows(cls, record: Json) -> bool:
        if isinstance(record.get("intermediate_steps"), list) or "channel_values" in record:
            return True
        if _is_a_stream_part(record) or (len(record) == 1 and _HOOK.search(next(iter(record)))):
            return True
        return any(_role(message) for message in _updates(record) or cls.messages_in(_state(record)))

    def continues(self, record: Json) -> bool:
        is_update = len(record) == 1 and all(isinstance(update, dict | None) for update in record.values())
        is_chat = "role" not in record and _fields(record).get("type") == "chat"
        return bool(self.open) and (is_chat or (is_update and not _state(record).get("messages")))

    def read(self, record: Json) -> None:
        if _is_a_stream_part(record):
            if record["type"] in ("updates", "values") and isinstance(record["data"], dict):
                self._read_stream_part(record["type"], record["ns"], record["data"])
        elif isinstance(record.get("intermediate_steps"), list):
            self._read_executor_steps(record)
        elif messages := _updates(record):
            self.add(self.conversation(record), messages)
        elif _is_snapshot(state := _state(record)):
            self._read_snapshot(state)
        elif self._list_key(state) or "content" in _fields(record):  # else an update or a checkpoint without messages
            self._end_thread()
            super().read(state)

    def _read_stream_part(self, mode: str, subgraph: object, data: Json) -> None:
        """Reads one part of a stream. Each mode repeats everything, so only the first mode that appears is read."""
        self._mode = self._mode or mode
        if mode != self._mode:
            return
        messages = _updates(data) or objects(data.get("messages"))
        if subgraph:
            held = self._in_subgraphs.setdefault(str(subgraph), {})
            held |= {_id_of(message) or object(): message for message in messages}
        else:
            self.read(data)
            self._in_graph.update(map(_id_of, messages))

    def _add_subgraphs(self) -> None:
        """Adds each subgraph as a subagent, if it made calls that are not among the outer graph's messages."""
        parent = next((builder.episode.id for builder in self.open.values()), None)
        for number, held in enumerate(self._in_subgraphs.values(), 1):
            own = [one for id, one in held.items() if id not in self._in_graph or _role(one) == "user"]
            if any(chat_message(message).get("tool_calls") for message in own):
                builder = self.whole_episode({}, parent and f"{parent}/{number}")
                builder.episode.parent_id = parent
                self.add(MessageParser(builder), own)
        self._in_subgraphs, self._in_graph = {}, set()

    def _read_snapshot(self, state: Json) -> None:
        """Adds the new messages of a graph's state, which streamed values and checkpoints repeat after each node."""
        messages = required_objects(state, "messages")
        ids = list(map(_id_of, messages))
        if self._thread is None or any(map(ne, ids, self._thread[0])):
            self._end_thread()
            self._thread = [], MessageParser(self.whole_episode(state))
            self.open[_THREAD] = self.finished.pop()
        known, conversation = self._thread
        self.add(conversation, messages[len(known) :])
        known += ids[len(known) :]

    def _end_thread(self) -> None:
        if self._thread is not None:
            self.close()

    def close(self) -> None:
        self._add_subgraphs()
        super().close()
        self._thread = None

    def _read_executor_steps(self, record: Json) -> None:
        builder = self.whole_episode(record)
        for pair in record["intermediate_steps"]:
            action = _fields(pair[0]) if isinstance(pair, list) and len(pair) == 2 else {}
            if "tool" not in action:
                builder.misread("an item of 'intermediate_steps'")
                return
            builder.reply(
                str(action["message_log"]) if action.get("tool_call_id") and action.get("message_log") else None
            )
            builder.step(word(action["tool"]), action.get("tool_input"), text_of(pair[1]))

    def translate(self, message: Json) -> Iterable[Json]:
        return [chat_message(message)]


def chat_message(message: Json) -> Json:
    """A LangChain message in the shape of OpenAI's. Any other stays as it is."""
    fields = _fields(message)
    role = _role(message) or fields.get("role")
    if role is None:
        return message
    extra = fields.get("additional_kwargs")
    calls = objects(fields.get("tool_calls")) + objects(fields.get("invalid_tool_calls"))
    calls, content = calls or objects(field(extra, "tool_calls")), fields.get("content")
    if calls and isinstance(content, list):
        content = [block for block in content if field(block, "type") not in _COPIES_OF_CALLS]
    return {
        "role": role,
        "content": content,
        "tool_calls": calls,
        "function_call": None if calls else field(extra, "function_call"),
        "usage": fields.get("usage_metadata") or field(fields, "response_metadata", "token_usage"),
        **{key: fields.get(key) for key in ("tool_call_id", "name", "status")},
    }


def stream_part(value: object) -> Json | None:
    """Converts a LangGraph stream's tuple, such as `(namespace, mode, data)`, to an object. Else it gives None."""
    if isinstance(value, dict):  # the modes `debug`, `messages` and `tasks` cannot be read
        is_debug = value.get("type") in ("task", "checkpoint") and "payload" in value and "step" in value
        if is_debug or "langgraph_triggers" in value or ("triggers" in value and "input" in value):
            raise InputError('this stream of LangGraph does not hold whole steps. Save it with stream_mode="updates".')
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], list) and isinstance(value[1], dict):
        mode = "values" if "messages" in value[1] else "updates"
        return None if objects(value[0]) else {"type": mode, "ns": value[0], "data": value[1]}
    if isinstance(value, list) and len(value) in (2, 3) and value[-2] in _MODES:
        return {"type": value[-2], "ns": value[0] if len(value) == 3 else [], "data": value[-1]}
    return None


def _is_a_stream_part(record: Json) -> bool:
    return record.get("type") in _MODES and "ns" in record and "data" in record


def _fields(message: object) -> Json:
    """A message's fields, which `dumpd` keeps under `kwargs`, and `messages_to_dict` under `data`."""
    inner = field(message, "kwargs") or field(message, "data") or message
    return inner if isinstance(inner, dict) else {}


def _role(message: Json) -> str | None:
    kind = message.get("type")
    if kind == "constructor" and isinstance(path := message.get("id"), list) and path:
        kind = path[-1]
    if not isinstance(kind, str) or "role" in message or "content" not in _fields(message):
        return None
    if kind == "system" and "subtype" in message:  # Claude Code's
        return None
    return _ROLES.get(kind.removesuffix("Chunk").removesuffix("Message").lower())


def _id_of(message: Json) -> str | None:
    return word(_fields(message).get("id"))


def _is_snapshot(state: Json) -> bool:
    """Whether the record is a graph's state: its messages have random ids, and it has no id or outcome itself."""
    ids = [_id_of(message) or "" for message in objects(state.get("messages"))]
    is_checkpoint = "channel_values" in state  # whose id names the moment
    is_own = not is_checkpoint and first(state, (*ID, *OUTCOME)) is not None
    return bool(ids) and all(ids) and len(ids[0]) >= _RANDOM_ID_LENGTH and not is_own


def _state(record: Json) -> Json:
    """The record with the graph's state lifted to its top, since a checkpoint or a traced run nests the state."""
    inner = next((state for key in _STATES if field(state := record.get(key), "messages")), None)
    return {**record, **inner} if inner and "messages" not in record else record


def _updates(record: Json) -> list[Json]:
    """The messages that the nodes added, if the record is an update from LangGraph's `stream`."""
    if any(key in record for key in _STATES) or not all(isinstance(update, dict | None) for update in record.values()):
        return []
    return [message for update in record.values() for message in objects(field(update, "messages"))]
