"""The sentences that stand beside an episode's steps: its diagnosis, its needs, its unwanted actions and its loops."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from misstep.core.diagnosis import Alarm, ArgumentDifference, DiagnosedEpisode, DiagnosisColumns, NeedReading
from misstep.io.text import count
from misstep.reporting.log_report.passages import as_json, named_value, safe_text

OUTCOME_LABELS = {"failed": "Failed", "succeeded": "Succeeded", "unknown": "Outcome unknown"}
_STATUS_LABELS = {"met": "Met", "not_used": "Found, not used", "never_found": "Never found", "not_met": "Not met"}
_KINDS = {"file": "change the file", "call": "make the call", "answer": "give the answer", "custom": ""}
_ENDINGS = {
    "finished": "The episode ran to its end.",
    "gave_up": "The agent gave up.",
    "hit_limit": "The episode was stopped at a limit.",
    "acted_without_evidence": "The agent acted without having seen the evidence.",
    "error": "The episode ended in an error.",
}
_LOOPS = {
    "cycle": "one call again and again",
    "same_failure": "the same failure again and again",
    "same_result": "the same result again and again",
    "same_message": "the same message again and again",
    "no_change": "edits that change nothing",
    "reread": "the same text read again and again",
}


@dataclass
class Note:
    """A sentence that links to the entry named by `anchor`. `evidence_of` is the need whose evidence is there."""

    text: str
    anchor: str = ""
    evidence_of: int = 0


@dataclass
class NeedText:
    """A need in words. `unseen` is the evidence that the agent was never shown.

    Each of `differences` has an argument's name, its expected value, and the value that the agent gave.
    """

    number: int
    name: str
    action: str
    status: str
    label: str
    notes: list[Note]
    unseen: list[str]
    differences: list[tuple[str, str, str]]


def summary_lines(diagnosed: DiagnosedEpisode) -> list[str]:
    """The diagnosis and the ending, in whole sentences."""
    columns, own_words = diagnosed.columns, diagnosed.episode.ending
    ending = [_ENDINGS.get(columns["ending"]), own_words and f"The log gives its ending as {as_json(own_words)}."]
    return [safe_text(line) for line in (_diagnosis(columns), *ending) if line]


def _diagnosis(columns: DiagnosisColumns) -> str:
    total, cause = columns["needs"], columns["diagnosis"]
    if total is None:
        return "This task has no reference, so there is no diagnosis."
    if cause is None:
        return "The reference names nothing that can be traced in the log, so there is no diagnosis."

    def some(number: int | None) -> str:
        return "the one thing that the task needed" if total == 1 else f"{number} of the task's {total} needs"

    if cause == "all_met":
        failed = ", and still failed" if columns["success"] is False else ""
        return f"The agent did all that the reference names{failed}."
    sentence = {
        "never_found": f"The agent never found {some(columns['needs_never_found'])}.",
        "not_used": f"The agent found {some(columns['needs_not_used'])}, and did not use it as the reference does.",
        "not_met": f"The agent did not meet {some(columns['needs_not_met'])}. Evidence in the reference would tell "
        "whether it failed to find something, or failed to use it.",
        "unwanted_action": "The agent changed something with a call that the reference does not list.",
    }[cause]
    return sentence + " It succeeded in a way that the reference does not name." * bool(columns["success"])


def describe_needs(diagnosed: DiagnosedEpisode) -> list[NeedText]:
    needs = []
    for number, need in enumerate(diagnosed.columns["need_readings"] or [], 1):
        status, miss = need["status"], need["nearest_miss"]
        unseen = [safe_text(one["text"]) for one in need["evidence"] if one["step"] is None and status == "never_found"]
        notes = [*_on_finding(need, number), *_on_meeting(need, diagnosed)]
        differences = list(map(_difference, miss["differences"])) if miss else []
        name, action = safe_text(need["name"]), _KINDS[need["kind"]]
        needs.append(NeedText(number, name, action, status, _STATUS_LABELS[status], notes, unseen, differences))
    return needs


def _at(step: int) -> str:
    return f"at step {step:,}" if step else "before the first step"


def _on_finding(need: NeedReading, number: int) -> Iterator[Note]:
    shown = [one["step"] for one in need["evidence"] if one["step"] is not None]
    step = need["found_step"]
    if not need["has_evidence"]:
        yield Note("The reference names nothing that had to be found first.")
    elif need["status"] == "never_found":
        if shown:
            yield Note(f"Only part of the evidence was shown, starting {_at(min(shown))}.", str(min(shown)), number)
    elif not need["evidence"]:
        yield Note("It counts as found, since the lines that the reference changes are too short to look for.")
    elif step == need["met_step"] and (
        step not in shown or (need["kind"] != "file" and len(shown) < len(need["evidence"]))
    ):
        yield Note("It counts as found because it was met. The agent had not been shown all of the evidence.")
    else:
        yield Note(f"Found {_at(step or 0)}.", str(step), number)


def _on_meeting(need: NeedReading, diagnosed: DiagnosedEpisode) -> Iterator[Note]:
    step, miss, patch = need["met_step"], need["nearest_miss"], "patch" if diagnosed.episode.patch else ""
    if need["status"] == "met":
        if need["kind"] == "answer":
            yield Note("The agent's last words hold the answer.", _last_words(diagnosed))
        else:
            yield Note(f"Met {_at(step or 0)}.", str(step))
        if need["kind"] == "file" and patch:
            yield Note("The agent's patch changes this file.", patch)
    elif miss:
        failed = " That call failed." if miss["failed"] else ""
        yield Note(f"The nearest miss is {_at(miss['step'])}.{failed}", str(miss["step"]))
    elif need["kind"] == "file" and need["status"] == "not_used":
        yield Note("The agent did not change this file.", patch)
    elif need["kind"] == "answer":
        yield Note("The agent's last words do not hold the answer.", _last_words(diagnosed))
    elif need["tool"] and all(call.tool != need["tool"] for call in diagnosed.episode.calls()):
        yield Note(safe_text(f"The agent never called {need['tool']}."))


def _last_words(diagnosed: DiagnosedEpisode) -> str:
    """The anchor of the entry that holds the agent's last words, or an empty string if there is none."""
    for turn in reversed(diagnosed.episode.turns):
        if turn.calls:
            return str(diagnosed.columns["steps"])
        if turn.role == "assistant" and turn.text.strip():
            return "reply"
    return ""


def _difference(difference: ArgumentDifference) -> tuple[str, str, str]:
    name = difference["argument"]
    expected, actual = (
        safe_text(json.dumps(named_value(name, value), ensure_ascii=False, default=str, sort_keys=True))
        for value in (difference["expected"], difference["actual"])
    )
    return safe_text(name), expected, "nothing" if difference["actual"] is None else actual


def unwanted_notes(columns: DiagnosisColumns) -> list[Note]:
    """The unwanted actions that are not also nearest misses, since a call with a wrong argument is one mistake."""
    near = {miss["step"] for need in columns["need_readings"] or [] if (miss := need["nearest_miss"])}
    actions = [action for action in columns["unwanted_actions"] or [] if action["step"] not in near]
    return [Note(safe_text(f"It called {one['tool']} {_at(one['step'])}."), str(one["step"])) for one in actions]


def describe_loop(reason: str, cycle_length: int) -> str:
    """What kind of loop raised an alarm, as a phrase."""
    if reason == "cycle" and cycle_length > 1:
        return f"a cycle of {count(cycle_length, 'call')}"
    return _LOOPS.get(reason, reason.replace("_", " "))


def loop_notes(alarms: Sequence[Alarm]) -> list[Note]:
    notes = []
    for alarm in alarms:
        when = f"{'After' if alarm['message'] else 'At'} step {alarm['step']:,}"
        notes.append(Note(f"{when}: {describe_loop(alarm['reason'], alarm['cycle_length'])}.", str(alarm["step"])))
    return notes
