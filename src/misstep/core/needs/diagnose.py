"""Diagnoses an episode: the status of each need, the cause of failure, and how the episode ended."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from misstep.core.diagnosis import CAUSES, Cause, Ending, NeedReading, UnwantedAction
from misstep.core.needs.answers import is_final
from misstep.core.needs.calls import HANDING_OVER, READING_WORDS, words_of
from misstep.core.needs.files import is_an_edit
from misstep.core.needs.record import EpisodeRecord, flat_text
from misstep.core.needs.reference import Reference
from misstep.core.totals import rate

_LOGGED_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "hit_limit": re.compile(r"limit|max(?:imum)?[\W_]|too[\W_]many|time.?out|timed|budget|context|cost", re.IGNORECASE),
    "gave_up": re.compile(r"g[ai]ve.?up|abandon|forfeit", re.IGNORECASE),
    "error": re.compile(r"error|exception|crash", re.IGNORECASE),
}
_NO_ANSWER = re.compile(r"\b(?:can(?:not|'t)|could(?: not|n't)|unable|do(?: not|n't) know|give up|unknown)\b", re.I)


class Diagnosis(NamedTuple):
    cause: Cause | None
    needs: list[NeedReading]
    unwanted: list[UnwantedAction]


def diagnose(record: EpisodeRecord, references: Sequence[Reference]) -> Diagnosis | None:
    """Diagnoses the episode against the reference that it comes closest to. Returns None if there is none."""
    readings = [_against(record, reference) for reference in references]
    return max(readings, key=lambda one: (*CAUSES, None).index(one.cause), default=None)


def _against(record: EpisodeRecord, reference: Reference) -> Diagnosis:
    needs = [found for need in reference.needs if (found := need.read(record))]
    unwanted = [
        UnwantedAction(step=step.number, tool=step.tool)
        for step in (record.steps if reference.calls is not None else ())
        if reference.tools.changes(step.tool) and not (step.failed or is_final(step.tool))
        if not any(call.is_made_by(step) for call in reference.calls or ())
    ]
    causes = {need["status"] for need in needs} | {"unwanted_action" if unwanted else "", "all_met" if needs else ""}
    return Diagnosis(next((cause for cause in CAUSES if cause in causes), None), needs, unwanted)


def diagnosis_columns(record: EpisodeRecord, diagnosis: Diagnosis | None) -> dict[str, Any]:
    """The fields of the row that are about needs. All but the ending are None without a diagnosis."""
    cause, needs, unwanted = diagnosis or (None, [], [])
    statuses = Counter(need["status"] for need in needs)
    traced = Counter(need["status"] for need in needs if need["has_evidence"])
    found = traced["met"] + traced["not_used"]
    columns = {
        "failure_cause": cause if record.episode.success is False else None,
        "diagnosis": cause,
        "needs": len(needs),
        "needs_met": statuses["met"],
        "needs_not_used": statuses["not_used"],
        "needs_never_found": statuses["never_found"],
        "needs_not_met": statuses["not_met"],
        "needs_with_evidence": traced.total(),
        "needs_found": found,
        "needs_used": traced["met"],
        "found_share": rate(found, traced.total()),
        "used_share": rate(traced["met"], found),
        "need_readings": needs,
        "unwanted_actions": unwanted,
    }
    return {"ending": _ending(record, needs, unwanted), **(columns if diagnosis else dict.fromkeys(columns))}


def _ending(record: EpisodeRecord, needs: list[NeedReading], unwanted: list[UnwantedAction]) -> Ending:
    """How the episode ended. If the log does not say, it is inferred from what the agent did about missed needs."""
    episode = record.episode
    if logged := next((name for name, words in _LOGGED_ENDINGS.items() if words.search(episode.ending or "")), None):
        return logged
    last_words = words_of(record.steps[-1].tool) if record.steps else []
    stops_in_a_search = record.replies and record.replies[-1][1].calls and set(last_words[:1]) & set(READING_WORDS)
    if (stops_in_a_search or not record.replies) and not (episode.ending or episode.success or episode.patch):
        return "unknown"
    missed = [need for need in needs if need["status"] != "met"]
    if episode.success or not missed:
        return "finished"
    tried = [need for need in missed if _was_tried(need, record) or unwanted]
    if any(need["status"] == "never_found" for need in tried):
        return "acted_without_evidence"
    did_nothing = not tried and not any(need["status"] == "met" and need["kind"] != "custom" for need in needs)
    return "gave_up" if did_nothing or last_words[:1] == [HANDING_OVER] else "finished"


def _was_tried(need: NeedReading, record: EpisodeRecord) -> bool:
    """Whether the agent did something of the kind that the need asks for: an edit, a call of its tool or an answer."""
    if need["kind"] == "file":
        patch = record.episode.patch
        return any(map(is_an_edit, record.steps)) if patch is None else bool(patch.strip())
    if need["tool"]:
        return need["nearest_miss"] is not None
    said = [flat_text([call.arguments for call in turn.calls]) or turn.text for _, turn in record.replies[-1:]]
    return bool(said) and not _NO_ANSWER.search(said[0].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
