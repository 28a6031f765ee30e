"""What a record says of its episode beside the turns: the task, the outcome, the ending, the patch and the cost."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.logs import names
from misstep.logs.usage import dollars_in, usage_of
from misstep.logs.values import Json, field, whole_number, word

_OUTCOMES = ("success", "resolved", "won", "passed", "is_correct", "report.resolved", "reward_info.reward", "reward")
_OUTCOMES_IF_A_FLAG = ("result", "outcome", "correct")  # these names also hold answers
_ENDINGS = ("ending", "exit_status", "info.exit_status", "termination_reason", "stop_reason", "error", "info.error")
_PATCHES = ("model_patch", "info.submission", "test_result.git_patch", "git_patch", "generated_patch")
_BESIDE_A_REFERENCE_PATCH = ("test_patch", "FAIL_TO_PASS", "base_commit", *_PATCHES)  # `patch` is then not the agent's
_COSTS = (
    *("cost", "total_cost", "total_cost_usd", "agent_cost", "final_metrics.total_cost_usd"),
    *("info.model_stats.instance_cost", "metrics.accumulated_cost"),
)
_SWE_AGENT_TOKENS = ("info.model_stats.tokens_sent", "info.model_stats.tokens_received")
_NOT_PASSED_ON = {"read_from", "success", "agent", "cost", "tokens", "patch", "reference", *_PATCHES, *names.OPENING}
_DIFF = re.compile(r"^(?:\+\+\+ |diff --git )", re.MULTILINE)
_LONGEST_FIELD, _MOST_ITEMS = 200, 20


def episode_id(record: Json) -> object:
    task, trial = word(record.get("task_id")), word(record.get("trial"))
    if task and trial and "id" not in record:
        return f"{task}/{trial}"
    return next((value for key in names.ID if type(value := record.get(key)) in (str, int)), None)


def describe(episode: LoggedEpisode, record: Json) -> None:
    """Copies the task's id, the outcome, the cost and the like from a record, and keeps what the record lacks."""
    episode.task_id = word(names.first(record, names.TASK_ID)) or episode.task_id
    episode.trial = word(names.first(record, names.TRIAL)) or episode.trial
    episode.agent = word(record.get("agent")) or word(field(record, "agent", "name")) or episode.agent
    flags = (value for value in _values(record, _OUTCOMES_IF_A_FLAG) if isinstance(value, bool))
    stated = [value for value in chain(_values(record, _OUTCOMES), flags) if names.truth(value) is not None]
    if stated:
        set_outcome(episode, min(stated, key=names.is_off_the_scale))  # the first that is on the scale, if any is
    endings = (value[:_LONGEST_FIELD] for value in _values(record, _ENDINGS) if value and isinstance(value, str))
    episode.ending = next(endings, episode.ending)
    episode.cost = next((cost for cost in map(dollars_in, _values(record, _COSTS)) if cost is not None), episode.cost)
    episode.tokens = whole_number(names.first(record, ("tokens", "total_tokens"))) or episode.tokens
    if (usage := usage_of(*_values(record, _SWE_AGENT_TOKENS))) and usage.tokens:
        episode.tokens, episode.input_tokens, episode.output_tokens, _ = usage
    own_patch = ("patch",) if record.keys().isdisjoint(_BESIDE_A_REFERENCE_PATCH) else ()
    patches = (value for value in _values(record, _PATCHES + own_patch) if isinstance(value, str))
    episode.patch = next((patch for patch in patches if not patch.strip() or _DIFF.search(patch)), episode.patch)
    if isinstance(record.get("reference"), dict):
        episode.reference = record["reference"]
    episode.fields |= {key: value for key, value in record.items() if key not in _NOT_PASSED_ON and _is_short(value)}


def set_outcome(episode: LoggedEpisode, value: object) -> None:
    """Sets the success from a flag or a reward. A reward above 1 is kept as a field, so that `score` can refuse it."""
    episode.success = names.outcome(value)
    if names.is_off_the_scale(value):
        episode.fields["reward"] = value


def task_in(record: Json) -> str:
    """The task's text, and the first observation if the record keeps that apart."""
    texts = (names.first(record, keys) for keys in (names.TASK, names.OPENING))
    task, opening = (text if isinstance(text, str) else "" for text in texts)
    return opening if task in opening else f"{task}\n\n{opening}" if opening else task


def _values(record: Json, paths: tuple[str, ...]) -> Iterator[Any]:
    return (field(record, *path.split(".")) for path in paths)


def _is_short(value: object) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return 0 < len(items) <= _MOST_ITEMS and all(
            not isinstance(one, dict | list) and _is_short(one) for one in items
        )
    return len(value) <= _LONGEST_FIELD if isinstance(value, str) else isinstance(value, int | float)
