"""Builds one `LoggedEpisode` from what a reader meets in a log, and pairs each call with its result."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from misstep import limits
from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn, UnreadEpisode
from misstep.io.json_text import is_too_deep
from misstep.logs.usage import TokenUsage

_RECENT_REPLIES, _RECENT_CALLS = 3, 1024  # a result without an id answers only a call among these
_MOST_INTERRUPTIONS = 3  # by a person, in the same words


class _OpenCall(NamedTuple):
    id: str | None
    reply: int
    call: ToolCall


class EpisodeBuilder:
    """Collects one episode. A reader calls it for each reply, call, result and message, in the log's order."""

    def __init__(self, episode: LoggedEpisode) -> None:
        self.episode = episode
        self.has_calls = False
        self._reply: Turn | None = None
        self._reply_key: object = None
        self._replies = 0
        self._usage: dict[int, TokenUsage] = {}  # by reply
        self._recent: deque[_OpenCall] = deque(maxlen=_RECENT_CALLS)
        self._open_by_id: dict[str, ToolCall] = {}
        self._interruption = "", 0  # the latest, and its times in a row
        self._misread: str | None = None
        self._passed_over: str | None = None
        self._stray_results = 0

    def reply(self, key: object = None, usage: TokenUsage | int | None = None, *, paid_before: bool = False) -> Turn:
        """Starts a reply of the model. The parts of one reply share a key, and each may repeat its usage.

        A reply that is `paid_before` comes from the model call before it, and has no usage of its own.
        """
        if self._reply is None or key is None or key != self._reply_key:
            is_paid = paid_before and (self._reply is None or self._reply.tokens is not None)
            self._reply = Turn("assistant", tokens=0 if is_paid else None)
            self._replies += 1
            self.episode.turns.append(self._reply)
        self._reply_key = key
        usage = TokenUsage(usage) if isinstance(usage, int) else usage
        if usage is not None and usage.tokens >= (self._reply.tokens or 0):
            self._reply.tokens, self._usage[self._replies] = usage.tokens, usage
        return self._reply

    def add_usage(self, usage: TokenUsage) -> None:
        """Adds a count of tokens that covers every reply since the previous count."""
        reply = self._reply or self.reply()
        for turn in reversed(self.episode.turns):
            if turn.role == "assistant":
                if turn.tokens is not None:
                    break
                turn.tokens = 0
        reply.tokens, self._usage[-len(self._usage)] = (reply.tokens or 0) + usage.tokens, usage

    def say(self, text: str, reasoning: str = "") -> None:
        reply = self._reply or self.reply()
        reply.text += text
        reply.reasoning += reasoning

    def system_message(self, text: str) -> None:
        if text:
            self.episode.turns.append(Turn("system", text))

    def user_message(self, text: str, *, by_program: bool = False) -> None:
        """Adds a user's message. The same text after more than three replies in a row counts as the program's."""
        if not self._replies:
            self.episode.task = f"{self.episode.task}\n\n{text}" if self.episode.task else text
            return
        if self._reply and self._reply.calls and text and not by_program:
            last, times = self._interruption
            self._interruption = text, times + 1 if text == last else 1
            by_program = self._interruption[1] > _MOST_INTERRUPTIONS
        self.episode.turns.append(Turn("program" if by_program else "user", text))

    def call(self, id: str | None, tool: str | None, arguments: object, *, stand_in: bool = False) -> ToolCall:
        """Adds a call. A `stand_in`, such as a chat's plain reply, is kept only if the episode has no real call."""
        call = ToolCall(tool, arguments)
        if self._add(call, stand_in):
            self._recent.append(_OpenCall(id, self._replies, call))
            if id:
                self._open_by_id[id] = call
        return call

    def _add(self, call: ToolCall, stand_in: bool) -> bool:
        if stand_in and self.has_calls:
            return False
        if not stand_in and not self.has_calls:
            self.has_calls = True
            self._drop_stand_ins()
        (self._reply or self.reply()).calls.append(call)
        return True

    def _drop_stand_ins(self) -> None:
        """Removes the stand-in calls once a real one appears, and turns their results back into user messages."""
        turns: list[Turn] = []
        for turn in self.episode.turns:
            turns += [turn, *(Turn("user", str(call.result)) for call in turn.calls if call.tool is None)]
            turn.calls = []
        self.episode.turns = turns
        self._recent.clear()
        self._open_by_id.clear()

    def result(
        self,
        id: str | None,
        result: object,
        failed: bool = False,
        exit_code: int | None = None,
        *,
        tool: str | None = None,
        may_be_stray: bool = False,
    ) -> None:
        """Adds a result. Ids may be missing or reused, so it answers the first fitting open call of the latest reply.

        With `may_be_stray`, the format also logs results that answer no open call, such as copies.
        """
        fitting = [one for one in self._open_calls() if None in (id, one.id) or one.id == id]
        latest = max(fitting, key=lambda one: (one.reply, tool is not None and one.call.tool == tool), default=None)
        call = latest.call if latest else self._open_by_id.pop(id or "", None)
        if call is None or call.answered:
            self._stray_results += not may_be_stray
        else:
            call.answered, call.result, call.failed, call.exit_code = True, result, failed, exit_code

    def shared_result(self, result: object, failed: bool = False) -> None:
        """Answers all open calls of the latest reply with one result, such as a screen, and stores it in the last."""
        calls = [one.call for one in self._open_calls() if one.reply == self._replies]
        for call in calls:
            call.answered = True
        if calls:
            calls[-1].result, calls[-1].failed = result, failed

    def step(
        self,
        tool: str | None,
        arguments: object,
        result: object,
        failed: bool = False,
        exit_code: int | None = None,
        *,
        stand_in: bool = False,
    ) -> None:
        """Adds a call that is logged together with its result."""
        self._add(ToolCall(tool, arguments, result, True, failed, exit_code), stand_in)

    def misread(self, what: str) -> None:
        """Marks the episode as unreadable, because the reader met a call or a result that it does not understand."""
        self._misread = self._misread or what

    def pass_over(self, what: str) -> None:
        """Notes a skipped part of the log. The episode becomes unreadable only if steps or results are then missing."""
        self._passed_over = self._passed_over or what

    def awaits_a_result(self) -> bool:
        return bool(self._open_calls())

    def _open_calls(self) -> list[_OpenCall]:
        recent = self._recent
        while recent and (recent[0].call.answered or recent[0].reply < self._replies - _RECENT_REPLIES):
            recent.popleft()
        return [one for one in recent if not one.call.answered]

    def finish(self) -> LoggedEpisode | UnreadEpisode:
        episode = self.episode
        if cause := self._why_unread():
            place = episode.file if episode.id == episode.file else f"{episode.file}, episode {episode.id}"
            return UnreadEpisode(place, f"{cause}.", episode.file, episode.task_id, episode.agent)
        episode.turns = [turn for turn in episode.turns if turn.role != "assistant" or _holds_something(turn)]
        # A total that lacks some replies would mislead, so there is none then.
        replies = [turn for turn in episode.turns if turn.role == "assistant" and (turn.text or turn.calls)]
        if (used := self._usage.values()) and all(turn.tokens is not None for turn in replies):
            episode.tokens = sum(usage.tokens for usage in used)
            episode.input_tokens = _sum_if_known(usage.input_tokens for usage in used)
            episode.output_tokens = _sum_if_known(usage.output_tokens for usage in used)
            if episode.cost is None and all(usage.cost is not None for usage in used):
                episode.cost = sum(usage.cost or 0.0 for usage in used)
        return episode

    def _why_unread(self) -> str | None:
        calls = list(self.episode.calls())
        steps, answered = len(calls), sum(call.answered for call in calls) * self.has_calls
        if self._misread:
            return f"{self._misread} was not understood"
        if is_too_deep([[call.arguments, call.result] for call in calls] + [self.episode.reference]):
            return f"a call is nested deeper than the limit of {limits.MAX_NESTING}"
        if self._stray_results > 1 and self._stray_results >= answered:
            return f"{self._stray_results:,} results answer no call that was found"
        if self._passed_over and not steps:
            return f"no step was found, and {self._passed_over} was not understood"
        if self._passed_over and self.has_calls and steps - answered > max(answered, 1):
            return f"{steps - answered:,} of {steps:,} calls have no result, and {self._passed_over} was not understood"
        return None


def _holds_something(turn: Turn) -> bool:
    return bool(turn.text or turn.reasoning or turn.calls or turn.tokens)


def _sum_if_known(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(filter(None, known))
