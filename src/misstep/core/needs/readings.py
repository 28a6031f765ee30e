"""A need, and the rule that gives its status from when it was found and when it was met."""

from collections.abc import Sequence
from typing import Literal, Protocol

from misstep.core.diagnosis import Evidence, NearestMiss, NeedReading, Status
from misstep.core.needs.record import EpisodeRecord


class Need(Protocol):
    def read(self, record: EpisodeRecord) -> NeedReading | None:
        """What became of the need in this episode, or None if it cannot be traced there."""


def last_step(evidence: Sequence[Evidence]) -> int | None:
    """The step by which all of the evidence had been shown."""
    steps = [one["step"] for one in evidence]
    return None if None in steps or not steps else max(step or 0 for step in steps)


def reading(
    name: str,
    kind: Literal["file", "call", "answer", "custom"],
    evidence: list[Evidence],
    found_step: int | None,
    met_step: int | None,
    tool: str | None = None,
    nearest_miss: NearestMiss | None = None,
) -> NeedReading:
    has_evidence = bool(evidence) or kind == "file"
    status: Status = "not_used" if found_step is not None else "never_found" if has_evidence else "not_met"
    if met_step is not None:  # which counts as found, too
        status, found_step = "met", met_step if found_step is None else min(found_step, met_step)
    return NeedReading(
        name=name,
        kind=kind,
        status=status,
        has_evidence=has_evidence,
        found_step=found_step if has_evidence else None,
        met_step=met_step,
        tool=tool,
        evidence=evidence,
        nearest_miss=None if status == "met" else nearest_miss,
    )
