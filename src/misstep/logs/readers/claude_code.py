"""Claude Code's session files, and its `--output-format stream-json`.

The stream was checked against the parser in anthropics/claude-agent-sdk-python at 008e361. Session files have no
public specification, and were checked on synthetic samples only.
"""

from misstep.errors import InputError
from misstep.logs.conversation import add_reply, add_results, add_user_message
from misstep.logs.metadata import describe
from misstep.logs.readers.base import Reader
from misstep.logs.usage import usage_in
from misstep.logs.values import Json, objects, word, words_in

_NOT_BY_A_PERSON = ("isMeta", "isCompactSummary", "isSynthetic", "isSidechain", "parent_tool_use_id")


class ClaudeCode(Reader):
    """Reads Claude Code's records, and skips the copies that compaction, resuming and forking write."""

    format = "claude-code"
    title = "Claude Code"

    def set_up(self) -> None:
        self._marks: set[int] = set()  # of the records so far
        self._compacted: set[int] = set()

    @classmethod
    def knows(cls, record: Json) -> bool:
        if record.get("type") == "system":
            return "sessionId" in record
        return record.get("type") in ("user", "assistant") and "message" in record

    def continues(self, record: Json) -> bool:
        return record.get("type") in ("system", "result") and "subtype" in record

    def read(self, record: Json) -> None:
        if record.get("subtype") == "compact_boundary" or record.get("isCompactSummary"):
            self._compacted |= self._marks
        if record["type"] == "result" and (builder := self.open.get(word(record.get("session_id")))):
            describe(builder.episode, {"ending": record["subtype"], "cost": record.get("total_cost_usd")})
        if record["type"] in ("system", "result"):
            return
        message = record["message"]
        if not isinstance(message, dict):
            raise InputError("'message' is not an object.")
        session = word(record.get("sessionId")) or word(record.get("session_id"))
        # A subagent has a context of its own, so it is an episode of its own.
        subagent = word(record.get("parent_tool_use_id"))
        if record.get("isSidechain"):
            subagent = word(record.get("agentId")) or "sidechain"
        id = "/".join(filter(None, (session, subagent))) or None
        if self._is_replayed(id, record) or message.get("model") == "<synthetic>":
            return
        builder = self.ongoing(id)
        builder.episode.parent_id = session if subagent else None
        if record["type"] == "assistant":
            # A reply takes a line for each of its blocks, and each line repeats the usage.
            builder.reply(word(message.get("id")), usage_in(message.get("usage")))
            add_reply(builder, message)
        elif record.get("isMeta") and not builder.episode.turns and not builder.episode.task:
            builder.system_message(words_in(message.get("content")))  # a notice before the task
        elif not add_results(builder, message):
            is_next_subagent = subagent == "sidechain" and record.get("parentUuid", "") is None
            by_program = any(map(record.get, _NOT_BY_A_PERSON)) and not is_next_subagent
            add_user_message(builder, words_in(message.get("content")), by_program)

    def _is_replayed(self, episode_id: str | None, record: Json) -> bool:
        message, uuid = record["message"], word(record.get("uuid"))
        if record.get("forkedFrom"):
            return True
        if uuid:
            mark = hash((episode_id, uuid))
            is_known = self.other_logs.is_copy(uuid, str(message.get("content")))
            # Only the start of a session can come from another file.
            has_begun = episode_id in self.open and self.open[episode_id].has_calls
            if mark in self._marks or (is_known and not has_begun):
                return True
            self._marks.add(mark)
        # A copy under a new uuid keeps its other ids. They prove nothing before a compaction, since some servers
        # give every reply and call the same one.
        answered = [word(block.get("tool_use_id")) for block in objects(message.get("content"))]
        if record["type"] == "assistant" and word(message.get("id")):
            mark = hash((episode_id, word(message["id"]), str(message.get("content"))))
        elif any(answered):
            mark = hash((episode_id, *answered))
        else:
            return False
        self._marks.add(mark)
        is_awaited = any(answered) and episode_id in self.open and self.open[episode_id].awaits_a_result()
        return mark in self._compacted and not is_awaited
