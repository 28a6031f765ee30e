"""A fork of a Codex session starts with a copy of its parent's history."""

import logging
from datetime import datetime

from misstep.logs.values import Json, field, usage_in, whole_number, word

_COPYING_SECONDS = 1.0  # a fork stamps its copy with the time of the fork


class Fork:
    """Tells the history that a fork copied from its own: by its header, else by the parent's log, else by the time."""

    def __init__(self, header: Json, parent: str | None, parent_marks: set[int] | None) -> None:
        self._header, self._parent_marks = header, parent_marks
        self._ancestors = {parent}
        self._holds_a_copy = False
        self.is_copying = True

    def has_ancestor(self, session: str | None) -> bool:
        return session in self._ancestors

    def meet_ancestor(self, session: str | None, its_parent: str | None) -> None:
        self._ancestors |= {session, its_parent}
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
    """What an item or a token count has in common with its copy."""
    payload = record.get("payload")
    if field(payload, "type") == "token_count":
        return hash(("tokens", usage_in(field(payload, "info", "total_token_usage"))))
    if record.get("type") != "response_item":
        return None
    keys = ("type", "call_id", "arguments", "input", "action", "content")
    return hash(tuple(str(field(payload, key)) for key in keys))
