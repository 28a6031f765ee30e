"""Codex's rollout files, and the events of `codex exec --json`.

Checked on synthetic samples, and against openai/codex: response items at 001cb8e, and `exec` events at 08a1f30. The
rollout's envelope and token counts rest on excerpts of its source quoted elsewhere. To-do lists are no steps.
"""

from misstep.errors import InputError
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import Conversation
from misstep.logs.history import History
from misstep.logs.names import names_a_call_or_result
from misstep.logs.readers.base import NewEpisode, Reader
from misstep.logs.readers.codex_fork import Fork, first_own_in, mark_of, session_in
from misstep.logs.values import Json, Usage, field, integer, text_of, usage_in, word, words_in

_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")  # sent in the user's name


class Codex(Reader):
    format = "codex"
    title = "Codex"

    def __init__(self, new_episode: NewEpisode, history: History) -> None:
        super().__init__(new_episode, history)
        self._session: str | None = None
        self._conversation: Conversation | None = None
        self._tokens_so_far: Usage | None = None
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
            self._conversation, self._tokens_so_far = Conversation(self.ongoing(self._session)), None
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
        is_copying = self._fork is not None and self._fork.is_copying and self._fork.has_ancestor(session)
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
        records = self.history.session(session, session_in) if session else None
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
