"""The usual names under which logs, tables and files of outcomes keep each thing, and the values that they use."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from misstep.errors import InputError

TASK_ID = ("task_id", "instance_id", "question_id", "problem_id", "task_name", "world_id", "game_id")
ID = ("id", "episode_id", "instance_id", "trajectory_id", "session_id", "conversation_id", *TASK_ID)
TRIAL = ("trial", "trial_id", "epoch", "repeat", "attempt")
EPISODE = ("episode", "episode_id")
CONVERSATION = ("session_id", "conversation_id", "thread_id")
# The parts of an episode's id, in a log that has a step in each line.
RUN = ("run_id", "instance_id", "trajectory_id", *CONVERSATION, "task_id", *TASK_ID[2:], *TRIAL[:2], "agent_id")
OUTCOME = ("success", "resolved", "passed", "won", "outcome", "correct", "is_correct", "reward", "score")
OF_A_CLOSING_LINE = {*OUTCOME, *EPISODE, *RUN, *TRIAL, "agent", "ending", "cost", "patch", "done", "timestamp"}
ORDER = ("step", "step_number", "step_index", "step_id")

TASK = ("task", "task_description", "instruction", "question", "problem_statement", "intent", "goal", "query")
OPENING = ("start", "initial_observation", "init_observation", "initial_obs", "init_obs", "problem")
LISTS = (
    *("messages", "steps", "trajectory", "traj", "conversations", "conversation", "history", "chat_history"),
    *("chat", "turns", "dialogue", "dialog", "transcript", "trace", "rollout", "interactions", "log"),
)

ROLE = ("role", "from", "speaker", "sender", "author")
TEXT = ("content", "value", "text", "message", "utterance", "system_prompt")

TOOL = ("tool", "tool_name", "function", "function_name")
ACTION = ("action", "command", "call", "tool_call", "act", "parsed_action", "executed_action", "action_taken")
ARGUMENTS = ("arguments", "args", "action_input", "tool_input", "tool_args", "tool_arguments", "parameters", "params")
NEXT_OBSERVATION = ("next_observation", "next_obs", "observation_after", "obs_after")
RESULT = (
    *NEXT_OBSERVATION,
    *("observation", "result", "obs", "tool_result", "tool_output", "tool_response", "output"),
    *("env_response", "env_feedback", "feedback"),
)
REPLY = ("model_response", "model_output", "llm_response", "llm_output", "raw_response", "completion")
THOUGHT = ("thought", "reasoning", "think", "thinking")

_TRUE = ("true", "yes", "y", "t", "pass", "passed", "success", "succeeded", "resolved", "correct", "c")
_FALSE = ("false", "no", "n", "f", "fail", "failed", "failure", "unresolved", "incorrect", "i")
_CALL_OR_RESULT = re.compile(
    r"""(?:\w{0,20}[-_.])?(?:tool|function)[-_.]?(?:call|use|result|response|return|invocation|output|request)s?
        (?:request|execution)?(?:event)?""",
    re.IGNORECASE | re.VERBOSE,
)


def first(record: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        if name in record and (value := record[name]) is not None:
            return value
    return None


def truth(value: object) -> bool | None:
    """Reads a flag such as "yes" or "failed" as a bool, or gives None. A number is true if it is at least 1."""
    if isinstance(value, str):
        text = value.strip().lower()
        if text in _TRUE + _FALSE:
            return text in _TRUE
        with suppress(ValueError):
            value = float(text.replace(",", "."))
    return value >= 1 - 1e-6 if isinstance(value, int | float) and value == value else None


def outcome(value: object) -> bool | None:
    """Like `truth`, but a reward above 1 gives None, since its scale does not say how much is a success."""
    return None if is_off_the_scale(value) else truth(value)


def is_off_the_scale(reward: object) -> bool:
    with suppress(ValueError):
        return isinstance(reward, str | int | float) and float(str(reward).replace(",", ".")) > 1 + 1e-6
    return False


def names_a_call_or_result(word: object) -> bool:
    """Whether a key, a type or a role is such as `toolUse`, `tool-result` or `function_calls`."""
    return isinstance(word, str) and len(word) < 80 and bool(_CALL_OR_RESULT.fullmatch(word))


class IdSpellings:
    """Refuses an id that differs from an earlier one only in letter case, spaces or the way a number is written."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def check(self, id: str) -> None:
        plain = re.sub(r"\s+|(?<![^/\s])0+(?=\d+(?:/|$))|(?<=\d)\.0(?=/|$)", "", id.casefold())
        if (earlier := self._first.setdefault(plain, id)) != id:
            raise InputError(f"the ids {earlier!r} and {id!r} may name one episode. Spell them alike, or rename one.")
