"""Puts the diagnoses of logged episodes into words. It imports no NumPy, so that `score` can use it cheaply."""

from collections import Counter
from collections.abc import Iterator

from misstep.analysis.counts import CauseCounts, Miss
from misstep.io.text import count, listed

HOW_TO_DIAGNOSE = (
    "To see why episodes fail, score the logs with --references FILE (a patch, the expected calls or an answer for "
    "each task), or with --references successes."
)
CAUSE_LABELS: dict[str | None, str] = {
    "never_found": "never found",
    "not_used": "found, not used",
    "not_met": "not met",
    "unwanted_action": "unwanted action",
    "all_met": "all met",
    None: "no diagnosis",
}
CAUSE_MEANINGS: dict[str | None, str] = {
    "never_found": "never found something that the task needed",
    "not_used": "found what was needed and did not use it",
    "not_met": "missed a need for which the reference names no evidence",
    "unwanted_action": "made a change that the reference does not list",
    "all_met": "did all that the reference names",
    None: "could not be diagnosed",
}
"""Each cause, as a phrase that follows "the agent"."""
ENDING_LABELS = {
    "finished": "finished",
    "gave_up": "gave up",
    "hit_limit": "hit a limit",
    "acted_without_evidence": "acted without the evidence",
    "error": "ended in an error",
    "unknown": "ended in a way that the log does not say",
}
_NOTABLE_ENDINGS = {key: text for key, text in ENDING_LABELS.items() if key not in ("finished", "unknown")}
_MISSES = {
    "wrong_argument": "{name}: wrong {argument}",
    "failed_call": "{name}: the call failed",
    "missing_call": "{name}: not called",
    "unwanted_call": "{name}: an unwanted call",
    "never_found": "{name}: never found",
    "not_used": "{name}: found, not used",
    "not_met": "{name}: not met",
}


def _split(diagnoses: Counter[str | None]) -> str:
    return listed(f"{diagnoses[cause]:,} {text}" for cause, text in CAUSE_MEANINGS.items() if diagnoses[cause])


def _cause_sentences(counts: CauseCounts) -> Iterator[str]:
    name, failed, succeeded = counts.condition, counts.failed.total(), counts.succeeded.total()
    if failed or succeeded:
        split = f": {_split(counts.failed)}" if failed and counts.has_references else ""
        yield f"{name} failed {f'{failed:,}' if failed else 'none'} of {count(failed + succeeded, 'episode')}{split}."
    if succeeded and counts.has_references:
        yield f"Of its {succeeded:,} {'success' if succeeded == 1 else 'successes'}, {_split(counts.succeeded)}."
    if endings := [f"{counts.endings[key]:,} {text}" for key, text in _NOTABLE_ENDINGS.items() if counts.endings[key]]:
        yield f"Of the failures, {listed(endings)}."
    if counts.unknown:
        split = f": {_split(counts.unknown)}" if any(counts.unknown) else ""
        yield f"{name} has {count(counts.unknown.total(), 'episode')} of unknown outcome{split}."
        yield "To tell failures from successes, score the logs with --outcomes FILE."
    if counts.has_references and counts.unreferenced:
        yield f"No reference was given for {count(counts.unreferenced, 'episode')}."
    if counts.failed["not_met"] or counts.unknown["not_met"]:
        yield "Some references name no evidence for a need. Adding it would show which skill failed."


def cause_sentence(counts: CauseCounts) -> str:
    """Says how one agent's failures and successes split by cause, and how the failures ended."""
    return " ".join(_cause_sentences(counts))


def describe_miss(miss: Miss) -> str:
    """Describes a miss in a few words, as in "refund: wrong amount"."""
    return _MISSES[miss.kind].format(name=miss.name, argument=miss.argument)
