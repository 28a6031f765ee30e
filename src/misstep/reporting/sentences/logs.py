"""What the diagnoses of logged episodes show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from misstep.analysis.causes import OUTCOMES, CauseCounts
from misstep.analysis.misses import Miss
from misstep.analysis.text_tables import TextTable
from misstep.analysis.words import listed
from misstep.text import count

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
_MISSES = {
    "wrong_argument": "{name}: wrong {argument}",
    "failed_call": "{name}: the call failed",
    "missing_call": "{name}: not called",
    "unwanted_call": "{name}: an unwanted call",
    "never_found": "{name}: never found",
    "not_used": "{name}: found, not used",
    "not_met": "{name}: not met",
}
_OUTCOME_LABELS = {"failed": "failures", "succeeded": "successes", "unknown": "outcome unknown"}


def _successes(number: int) -> str:
    return f"{number:,} {'success' if number == 1 else 'successes'}"


def _split(diagnoses: Counter[str | None], control: Counter[str | None] | None = None) -> str:
    """As in "15 never found something that the task needed (as did 8 of its 197 successes)"."""
    parts: list[str] = []
    for cause in (cause for cause in CAUSE_MEANINGS if diagnoses[cause]):
        beside = ""
        if control and parts:
            beside = f" ({_successes(control[cause])})"
        elif control:
            beside = f" (as did {control[cause]:,} of its {_successes(control.total())})"
        parts.append(f"{diagnoses[cause]:,} {CAUSE_MEANINGS[cause]}{beside}")
    return listed(parts)


def _cause_sentences(counts: CauseCounts) -> Iterator[str]:
    name, failed, known = counts.condition, counts.failed.total(), counts.episodes - counts.unknown.total()
    if known:
        opening = f"{name} failed {f'{failed:,}' if failed else 'none'} of {count(known, 'episode')}"
        if not counts.has_references:
            yield f"{opening}."
        elif failed:
            yield f"{opening}: {_split(counts.failed, counts.succeeded)}."
        else:
            yield f"{opening}. Of its successes, {_split(counts.succeeded)}."
    if set(counts.endings) - {"unknown"}:
        endings = (
            f"{counts.endings[ending]:,} {text}" for ending, text in ENDING_LABELS.items() if counts.endings[ending]
        )
        yield f"Of the failures, {listed(endings)}."
    if counts.unknown:
        split = f": {_split(counts.unknown)}" if any(counts.unknown) else ""
        yield f"{name} has {count(counts.unknown.total(), 'episode')} of unknown outcome{split}."
        yield "To tell failures from successes, score the logs with --outcomes FILE."
    if counts.has_references and counts.unreferenced:
        yield f"No reference was given for {count(counts.unreferenced, 'episode')}."
    if counts.failed["not_met"] or counts.unknown["not_met"]:
        yield "Evidence in the reference would show which skill failed."


def cause_sentence(counts: CauseCounts) -> str:
    """How one agent's failures split, beside its successes, and how they ended."""
    return " ".join(_cause_sentences(counts))


def cause_table(counts: Sequence[CauseCounts], heading: str = "agent") -> TextTable:
    """A row for each agent and outcome, and a column for each cause that occurs."""
    groups = [(one, outcome, getattr(one, outcome)) for one in counts for outcome in OUTCOMES if getattr(one, outcome)]
    causes = [cause for cause in CAUSE_LABELS if any(diagnoses[cause] for _, _, diagnoses in groups)]
    rows = [
        [
            str(one.condition),
            _OUTCOME_LABELS[outcome],
            f"{diagnoses.total():,}",
            *(f"{diagnoses[cause]:,} ({diagnoses[cause] / diagnoses.total():.0%})" for cause in causes),
        ]
        for one, outcome, diagnoses in groups
    ]
    return TextTable([heading, "outcome", "episodes", *(CAUSE_LABELS[cause] for cause in causes)], rows, left=2)


def describe_miss(miss: Miss) -> str:
    """As in "refund: wrong amount"."""
    return _MISSES[miss.kind].format(name=miss.name, argument=miss.argument)


def miss_table(misses: Sequence[Miss], most: int = 5, heading: str = "agent") -> TextTable:
    """Each agent's `most` frequent misses, with the episodes that have them. Those of successes alone are left out."""
    relevant = (miss for miss in misses if miss.failed or miss.unknown)
    shown = [miss for _, own in groupby(relevant, lambda miss: miss.condition) for miss in islice(own, most)]
    outcomes = [*(OUTCOMES[:2] if any(miss.failed or miss.succeeded for miss in shown) else ())]
    outcomes += OUTCOMES[2:] if any(miss.unknown for miss in shown) else ()
    rows = [
        [
            str(miss.condition),
            describe_miss(miss),
            listed(miss.tasks, 2),
            *(f"{getattr(miss, outcome):,}" for outcome in outcomes),
        ]
        for miss in shown
    ]
    headers = [heading, "most frequent misses", "tasks", *(_OUTCOME_LABELS[outcome] for outcome in outcomes)]
    return TextTable(headers, rows, left=3)
