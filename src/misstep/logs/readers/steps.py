"""Logs that list each action with its result, under any usual names: the plain format, tables and SWE-agent's.

SWE-agent was checked against its trajectory types at 05ff843, and its recorded runs.
"""

import re

from misstep.errors import InputError
from misstep.logs import names
from misstep.logs.actions import Action, action_in, as_action, is_a_whole_reply
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.metadata import describe, set_outcome, task_in
from misstep.logs.readers.base import Reader
from misstep.logs.step_table import OUTCOMES, EpisodeIds, outcome_of, success_is_of_calls
from misstep.logs.transcript import is_transcript, transcript_episodes
from misstep.logs.values import Json, integer, objects, parsed, required_objects, text_of, whole_number, word, words_in

BEFORE = "observation_before"
_ARGUMENTS = (*names.ARGUMENTS, "input")
_CALL = {*names.ACTION, *names.TOOL, *names.REPLY}
_OF_THE_EPISODE = (*names.TASK_ID, *names.TRIAL, "agent")
_NOT_A_RESULT = re.compile(r"(?:\w*_)?(?:id|step|turn|time|timestamp|at|date|tokens|episode|model|session|run|before)")
_READ = {*_CALL, *_ARGUMENTS, *names.OUTCOME, *names.THOUGHT, *names.TASK, *_OF_THE_EPISODE}
_READ |= {"failed", "is_error", "exit_code", "type"}
_WITHOUT_A_CALL = {*names.RESULT, *names.OF_A_CLOSING_LINE, *names.ORDER}
_STATES_A_TASK = re.compile(r"your task is", re.IGNORECASE)


class Steps(Reader):
    """Reads a record that is either a whole episode with a list of steps, or a single step."""

    format = "plain"
    title = (
        'plain lists of steps ({"id": ..., "steps": [{"action": ..., "observation": ...}]}), as JSON, CSV or Parquet'
    )

    def set_up(self) -> None:
        self._spellings = names.IdSpellings()
        self._ids = EpisodeIds()
        self._lists: dict[EpisodeBuilder, StepList] = {}

    @classmethod
    def knows(cls, record: Json) -> bool:
        if _steps_key(record):
            return True
        # Some items of OpenAI's Responses API have an `action` too.
        is_item = str(record.get("type")).endswith("_call") and ("call_id" in record or "status" in record)
        if "action" not in record:
            return "role" not in record and "type" not in record and _has_call(record) and _has_result(record)
        return "role" not in record and ("observation" in record or not is_item)

    def continues(self, record: Json) -> bool:
        """Whether the record has only fields such as an observation or an outcome, and an episode is open for it."""
        return bool(self.open) and record.keys() <= _WITHOUT_A_CALL

    def read(self, record: Json) -> None:
        if key := _steps_key(record):
            self._read_episode(record, key)
            return
        if id := word(names.first(record, names.EPISODE)):
            self._spellings.check(id)
        builder = self.ongoing(self._ids.of(id, record)) if id else self.ongoing_by(record, names.RUN)
        about = _OF_THE_EPISODE if _has_call(record) else names.OF_A_CLOSING_LINE - {"timestamp"}
        describe(builder.episode, {key: record[key] for key in about if key in record})
        if builder not in self._lists:
            self._lists[builder] = StepList(builder, task_in(record))
        self._lists[builder].add_line(record)

    def _read_episode(self, record: Json, key: str) -> None:
        task = task_in(record)
        if record[key] == "":
            steps = []
        elif isinstance(record[key], str):
            parts = list(transcript_episodes(record[key].splitlines(keepends=True)))
            steps = [step for part in parts for step in part["steps"]]
            task = task_in({"task": task, "start": parts[0]["task"]})
        else:
            steps = required_objects(record, key)
        for number, step in enumerate(steps, 1):
            if not (_has_call(step) or _has_result(step) or names.first(step, names.THOUGHT)):
                raise InputError(f"item {number} of {key!r} has no 'action'.")
        if steps and not any(map(_has_call, steps)):
            raise InputError(f"no item of {key!r} has an 'action'.")
        builder = self.whole_episode(record)
        for message in objects(record.get("history")):  # where SWE-agent keeps its prompt
            if message.get("role") == "system":
                builder.system_message(words_in(message.get("content")))
            elif message.get("role") == "user" and not message.get("is_demo"):
                task = task or words_in(message.get("content"))
        listed = StepList(builder, task)
        for step in steps:
            listed.add(step)
        if builder.episode.success is None and steps:
            builder.episode.success = names.truth(names.first(steps[-1], ("won", "resolved")))
        if isinstance(answer := names.first(record, ("final_answer", "reply")), str):
            builder.reply(paid_before=True).text = answer

    def close(self) -> None:
        of_calls = success_is_of_calls([listed.lines for listed in self._lists.values()])
        for builder, listed in self._lists.items():
            if builder.episode.success is None:
                set_outcome(builder.episode, outcome_of(listed.lines, of_calls))
        super().close()
        self._lists.clear()


class StepList:
    """Adds steps to an episode. The first step shows whether the log puts each observation before its action."""

    def __init__(self, builder: EpisodeBuilder, task: str) -> None:
        self._builder, self._task = builder, task
        self._observation_first: bool | None = None
        self._numbers: list[int] = []  # of the first step and the latest
        self.lines: list[Json] = []  # what each step on a line of its own says of the outcome
        if task:
            builder.user_message(task)

    def add_line(self, step: Json) -> None:
        if _has_call(step):
            self.lines.append({key: step[key] for key in (*OUTCOMES, *names.TOOL) if key in step})
            if (number := whole_number(names.first(step, names.ORDER))) is not None:
                if self._numbers and self._numbers[0] >= number < self._numbers[-1]:
                    self._builder.misread(
                        "where each episode starts (the step numbers start again; add --fields id=NAME)"
                    )
                self._numbers[1:] = [number]
        self.add(step)

    def add(self, step: Json) -> None:
        builder = self._builder
        key = next((key for key in names.RESULT if key in step), None)
        if self._observation_first is None:
            is_opening = (
                bool(step.get(key or "")) and not any(map(step.get, (*_CALL, *_ARGUMENTS))) and BEFORE not in step
            )
            self._open({key: step[key]} if key and is_opening else step, key)
            if is_opening:
                return
        elif self._observation_first:
            builder.result(None, step.get(BEFORE, step.get(key or "")), may_be_stray=True)
        elif key and not _has_call(step) and builder.awaits_a_result():
            builder.result(None, step[key])
            return
        if _has_call(step) or (key and not self._observation_first):
            self._add_call(step, key)
        elif thought := names.first(step, names.THOUGHT):
            builder.reply(paid_before=True).reasoning = text_of(thought)

    def _open(self, step: Json, key: str | None) -> None:
        """Reads the first step. An observation that came before any action is added as a message from the user."""
        seen = text_of(step.get(key or ""))
        is_opening = bool(seen) and (not _has_call(step) or _opens(seen, self._task))
        self._observation_first = (BEFORE in step and not key) or (is_opening and _has_call(step))
        if key in names.NEXT_OBSERVATION or BEFORE in step:
            seen, is_opening = text_of(names.first(step, (BEFORE, "observation", "obs"))), True
        if is_opening and seen.strip() not in self._task:
            self._builder.user_message(seen)

    def _add_call(self, step: Json, result_key: str | None) -> None:
        builder = self._builder
        reply = builder.reply(usage=whole_number(step.get("tokens")))
        reply.reasoning = text_of(names.first(step, names.THOUGHT))
        tool, arguments = _call_in(step)
        reply.text = words_in(names.first(step, names.REPLY))
        if tool is None and arguments is None and reply.text:
            tool, arguments = action_in(reply.text)
        elif tool is None and isinstance(arguments, str) and is_a_whole_reply(arguments):
            reply.text, (tool, arguments) = arguments, action_in(arguments)
        error = step.get("error")
        cause = error if isinstance(error, str) and names.truth(error) is None else None
        failed = bool(cause) or any(names.truth(step.get(key)) for key in ("failed", "is_error", "error"))
        if self._observation_first:
            builder.call(None, tool, arguments)
        elif result_key or cause:
            result = step.get(result_key or "")
            exit_code = integer(names.first(step, ("exit_code", "returncode")))
            builder.step(tool, arguments, result or cause or result, failed, exit_code)
        else:
            for key, value in step.items():
                may_be_the_result = value and isinstance(value, str | dict | list) and key not in _READ
                if may_be_the_result and not _NOT_A_RESULT.fullmatch(key):
                    builder.pass_over(f"{key!r} (if it is the result, add --fields observation={key})")
            builder.call(None, tool, arguments).failed = failed


class StepTable(Steps):
    """Reads the episodes that `step_table` makes of the rows of a CSV file."""

    format = "csv"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return record.get("read_from") == cls.format and "steps" in record


class StepTranscript(StepTable):
    format = "transcript"
    title = "text transcripts, with each action after `>` or `Action:`"


class SweAgent(Steps):
    format = "swe-agent"
    title = "SWE-agent"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return _steps_key(record) == "trajectory" and ("environment" in record or "info" in record)

    def continues(self, record: Json) -> bool:
        return False


def _steps_key(record: Json) -> str | None:
    """The key of the record's steps, which is a transcript or a list whose items have actions and no speakers."""
    for key in names.LISTS:
        value = record.get(key)
        if steps := objects(value[:10] if isinstance(value, list) else None):
            if any(map(_has_call, steps)) and not any(names.first(step, names.ROLE) for step in steps):
                return key
        elif isinstance(value, str) and is_transcript(value, least_actions=1):
            return key
    if any(objects(record.get(key)) for key in names.LISTS if key != "steps"):
        return None
    if "steps" in record and ("action" not in record or isinstance(record["steps"], list)):
        return "steps"
    if names.first(record, names.OUTCOME) is not None and not _has_call(record) and "messages" not in record:
        return next((key for key in names.LISTS if record.get(key) in ("", [])), None)
    return "trajectory" if record.get("trajectory") == [] else None


def _opens(observation: str, task: str) -> bool:
    """Whether an observation is the episode's first text, which no action can have caused."""
    if task:
        text = observation.strip()
        return text == task.strip() or (len(text) > 50 and text in task)
    return bool(_STATES_A_TASK.search(observation))


def _has_call(step: Json) -> bool:
    return not _CALL.isdisjoint(step)


def _has_result(step: Json) -> bool:
    return BEFORE in step or any(key in step for key in names.RESULT)


def _call_in(step: Json) -> Action:
    tool, action, arguments = (names.first(step, keys) for keys in (names.TOOL, names.ACTION, _ARGUMENTS))
    if arguments is not None and "action" not in step and action is None:
        action = parsed(arguments)
    elif arguments not in (None, ""):  # the action then names the tool
        tool, action = (action, parsed(arguments)) if word(action) and not tool else (tool, [action, parsed(arguments)])
    if tool is not None and not word(tool) and action is None:
        action = tool
    return Action(word(tool), action) if word(tool) else as_action(action)
