"""Codex's rollout files, and the events of `codex exec --json`.

Checked on synthetic samples, and against openai/codex: response items at 001cb8e, and `exec` events at 08a1f30. The
rollout's envelope and token counts rest on excerpts of its source quoted elsewhere. To-do lists are no steps.
"""

import logging
from datetime import datetime

from misstep.errors import InputError
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import MessageParser
from misstep.logs.names import names_a_call_or_result
from misstep.logs.readers.base import Reader
from misstep.logs.usage import TokenUsage, usage_in
from misstep.logs.values import Json, field, integer, text_of, whole_number, word, words_in

_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")  # sent in the user's name
_COPYING_SECONDS = 1.0  # a fork stamps its copy with the time of the fork


class Codex(Reader):
    format = "codex"
    title = "Codex"

    def set_up(self) -> None:
        self._session: str | None = None
        self._conversation: MessageParser | None = None
        self._tokens_so_far: TokenUsage | None = None
        self._running: dict[str | None, int] = {}  # items that overlap in time were started together, as one batch
        self._batches = 0
        self._header: Json = {}
        self._after_header = False
        self._fork: Fork | None = None
        self._marks: dict[str | None, set[int]] = {}  # by session, since a parent may be in the same stream

    @classmethod
    def knows(cls, record: Json) -> bool:
        if "payload" in record:
            return record.get("type") in ("session_meta", "response_item", "event_msg", "turn_context")
        return record.get("type") in ("thread.started", "item.started", "item.completed", "turn.completed")

    def read(self, record: Json) -> None:
        kind, payload = record["type"], record.get("payload", record.get("item", record))
        if not isinstance(payload, dict):
            raise InputError("its payload is not an object.")
        if kind in ("session_meta", "thread.started"):
            self._read_header(record, payload)
        self._after_header = kind == "session_meta"
        if self._conversation is None or not self.open:
            self._conversation, self._tokens_so_far = MessageParser(self.ongoing(self._session)), None
        builder = self.ongoing(self._session)
        if (mark := mark_of(record)) is not None:
            self._marks.setdefault(self._session, set()).add(mark)
        is_copy = self._fork is not None and self._fork.copied(record, mark)
        if payload.get("type") == "token_count":
            # The count is sent again whenever the rate limits change.
            so_far = usage_in(field(payload, "info", "total_token_usage"))
            last = usage_in(field(payload, "info", "last_token_usage"))
            if last is not None and (so_far is None or so_far != self._tokens_so_far):
                self._tokens_so_far = so_far
                if not is_copy:
                    builder.add_usage(last)
                    self._conversation.end_reply()
        elif kind == "response_item" and not is_copy:
            is_context = payload.get("role") == "user" and words_in(payload.get("content")).startswith(_CONTEXT)
            self._conversation.add_item(payload | {"role": "system"} if is_context else payload)
        elif kind == "item.started":
            self._batches += not self._running
            self._running[word(payload.get("id"))] = self._batches
        elif kind == "item.completed":
            builder.reply(self._running.pop(word(payload.get("id")), None))
            _add_completed(builder, payload)
        elif kind == "turn.completed" and (usage := usage_in(payload.get("usage"))):
            builder.add_usage(usage)

    def _read_header(self, record: Json, payload: Json) -> None:
        session = session_in(record) or word(payload.get("thread_id"))
        parent = word(payload.get("forked_from_id"))
        if session == self._session and self.open:
            return
        # A fork's copy holds the headers of its ancestors, the first of them right after its own.
        is_copying = self._fork is not None and self._fork.is_copying and session in self._fork.ancestors
        if self.open and record["type"] == "session_meta" and (self._after_header or is_copying):
            self._fork = self._fork or Fork(self._header, session, self._marks_of(session))
            self._fork.meet_ancestor(session, parent)
            return
        self.close()
        self._session, self._header, self._fork = session, record, None
        if parent or first_own_in(record) is not None:
            self._fork = Fork(record, parent, None if first_own_in(record) else self._marks_of(parent))

    def _marks_of(self, session: str | None) -> set[int] | None:
        if session in self._marks:
            return self._marks[session]
        records = self.other_logs.session(session, session_in) if session else None
        return None if records is None else {mark for record in records if (mark := mark_of(record)) is not None}


def _add_completed(builder: EpisodeBuilder, item: Json) -> None:
    kind = item.get("type")
    failed = item.get("status") in ("failed", "declined")
    if kind == "command_execution":
        builder.step(
            "shell", item.get("command"), item.get("aggregated_output"), failed, integer(item.get("exit_code"))
        )
    elif kind == "agent_message":
        builder.say(text_of(item.get("text")))
    elif kind == "reasoning":
        builder.say("", text_of(item.get("text")))
    elif kind == "mcp_tool_call":
        result = field(item, "result", "content") or item.get("result") or field(item, "error", "message")
        builder.step(word(item.get("tool")), item.get("arguments"), text_of(result), failed)
    elif kind == "collab_tool_call":
        arguments = [item.get("receiver_thread_ids"), item.get("prompt")]
        builder.step(word(item.get("tool")), arguments, item.get("agents_states"), failed)
    elif kind == "web_search":
        builder.step("web_search", [item.get("query"), item.get("action")], None)
    elif kind == "file_change":
        # The patch is not logged, so the item's id keeps two edits of one file apart.
        builder.step("file_change", [item.get("changes"), item.get("id")], item.get("status"), failed)
    elif names_a_call_or_result(kind):
        builder.misread(f"an item of type {kind!r}")


class Fork:
    """Finds the records that a forked session copied from its parent: by its header, the parent's log or the time."""

    def __init__(self, header: Json, parent: str | None, parent_marks: set[int] | None) -> None:
        self._header, self._parent_marks = header, parent_marks
        self.ancestors = {parent}
        self._holds_a_copy = False
        self.is_copying = True

    def meet_ancestor(self, session: str | None, its_parent: str | None) -> None:
        self.ancestors |= {session, its_parent}
        self._holds_a_copy = True

    def copied(self, record: Json, mark: int | None) -> bool:
        if not self.is_copying or mark is None:
            return False
        first_own, ordinal = first_own_in(self._header), whole_number(record.get("ordinal"))
        start, now = _seconds(self._header), _seconds(record)
        if first_own is not None and ordinal is not None:
            is_copy = ordinal < first_own
        elif self._parent_marks is not None:
            is_copy = mark in self._parent_marks
        elif self._holds_a_copy and start is not None and now is not None:
            is_copy = now - start < _COPYING_SECONDS
        else:
            is_copy = self.is_copying = False
            if self._holds_a_copy:
                logging.getLogger("misstep").warning(
                    "The session %s is a fork, and its parent's steps count as its own. Give the parent's log too.",
                    session_in(self._header),
                )
        if not is_copy and str(field(record, "payload", "type")).endswith("_call"):
            self.is_copying = False
        return is_copy


def session_in(record: Json) -> str | None:
    return word(field(record, "payload", "id")) if record.get("type") == "session_meta" else None


def first_own_in(header: Json) -> int | None:
    return whole_number(field(header, "payload", "subagent_history_start_ordinal"))


def _seconds(record: Json) -> float | None:
    try:
        return datetime.fromisoformat(str(record.get("timestamp"))).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def mark_of(record: Json) -> int | None:
    """A hash that is the same for an item or a token count and its copy in a fork. Other records give None."""
    payload = record.get("payload")
    if field(payload, "type") == "token_count":
        return hash(("tokens", usage_in(field(payload, "info", "total_token_usage"))))
    if record.get("type") != "response_item":
        return None
    keys = ("type", "call_id", "arguments", "input", "action", "content")
    return hash(tuple(str(field(payload, key)) for key in keys))
