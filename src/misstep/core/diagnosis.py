"""The types of a logged episode's diagnosis: the status of each need, the cause of failure, and any loops."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from misstep.core.logged_episode import LoggedEpisode

LOGS = "logs"  # the environment's name in the rows of episodes that are diagnosed from logs

Status = Literal["met", "not_used", "never_found", "not_met"]
Cause = Literal["never_found", "not_used", "not_met", "unwanted_action", "all_met"]
CAUSES: tuple[Cause, ...] = ("never_found", "not_used", "not_met", "unwanted_action", "all_met")
Ending = Literal["finished", "gave_up", "hit_limit", "acted_without_evidence", "error", "unknown"]


class ArgumentDifference(TypedDict):
    """An argument of the nearest call that is not the expected one. A missing argument's `actual` is None."""

    argument: str
    expected: Any
    actual: Any


class NearestMiss(TypedDict):
    """The agent's call that came closest to an expected call that it never made."""

    step: int
    tool: str | None
    failed: bool  # the call failed, which keeps it from meeting the need even if no argument differs
    differences: list[ArgumentDifference]


class Evidence(TypedDict):
    """A text that the agent had to be shown. `step` is None if it never was.

    Text in a user's message has the number of the last step before that message.
    """

    text: str
    step: int | None


class NeedReading(TypedDict):
    """What happened to one need in one episode. Its `name` is a file's path, an expected call or an answer."""

    name: str
    kind: Literal["file", "call", "answer", "custom"]
    status: Status
    has_evidence: bool  # without evidence, a need enters neither `found_share` nor `used_share`
    found_step: int | None
    met_step: int | None
    tool: str | None  # of the expected call
    evidence: list[Evidence]
    nearest_miss: NearestMiss | None


class UnwantedAction(TypedDict):
    step: int
    tool: str | None


class Alarm(TypedDict):
    """A loop, listed once however long it lasts. `message` is the repeated reply, if the loop is one of replies."""

    step: int
    reason: str
    cycle_length: int
    steps: list[int]
    message: str | None


class DiagnosisColumns(TypedDict):
    """The fields of a logged episode's row, beside its names. Those about needs are None without a reference."""

    success: bool | None
    ending: Ending
    failure_cause: Cause | None
    diagnosis: Cause | None
    needs: int | None
    needs_met: int | None
    needs_not_used: int | None
    needs_never_found: int | None
    needs_not_met: int | None
    needs_with_evidence: int | None
    needs_found: int | None  # of those with evidence
    needs_used: int | None  # of those that were found
    found_share: float | None
    used_share: float | None
    need_readings: list[NeedReading] | None
    unwanted_actions: list[UnwantedAction] | None
    reference_id: str | None  # a hash of the task's references; None also where other successes served
    steps: int
    looping: bool
    loop_reason: str | None
    first_alarm_step: int | None
    steps_after_alarm: int | None
    alarm_count: int
    peak_stale: int
    peak_repeats: int
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


@dataclass(slots=True)
class DiagnosedEpisode:
    """A logged episode together with its diagnosis. Its `task_id` and `agent` are always set."""

    episode: LoggedEpisode
    columns: DiagnosisColumns
    alarms: list[Alarm] = field(default_factory=list)
