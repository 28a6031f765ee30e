"""A diagnosed episode as a list of entries with their notes. The page and the terminal both show this transcript."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePath

from misstep.core.diagnosis import DiagnosedEpisode, NeedReading
from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn
from misstep.core.needs.record import has_failed
from misstep.io.text import count, dollars
from misstep.reporting.log_report import notes
from misstep.reporting.log_report.notes import NeedText, Note
from misstep.reporting.log_report.passages import Marker, Passage, passages, safe_text

_SPEAKERS = {"system": "System prompt", "user": "User", "program": "Harness", "assistant": "Agent"}
_TASK_LINES, _MESSAGE_LINES, _RESULT_LINES = 16, 14, 7


@dataclass
class Block:
    """One text of an entry. Its `kind` is reasoning, message, call, result or patch."""

    kind: str
    label: str
    passages: list[Passage]


@dataclass
class Entry:
    """A step or a message. `step` is the step's number or, for a message, the number of the last step before it.

    `anchor` names it in a link: a step's number (0 for the task), "reply" (the agent's last), "patch" or nothing.
    """

    kind: str
    title: str
    step: int
    anchor: str = ""
    blocks: list[Block] = field(default_factory=list)
    tags: list[tuple[str, str]] = field(default_factory=list)  # each one's kind and text


@dataclass
class EpisodeTranscript:
    summary: list[str]
    facts: list[str]
    needs: list[NeedText]
    unwanted: list[Note]
    loops: list[Note]
    entries: list[Entry]


def transcript(diagnosed: DiagnosedEpisode) -> EpisodeTranscript:
    episode, columns = diagnosed.episode, diagnosed.columns
    readings = columns["need_readings"] or []
    markers = _markers(readings)
    entries = list(_entries(episode, markers))
    if replies := [entry for entry in entries if entry.kind == "assistant"]:
        replies[-1].anchor = "reply"
    tags = _step_tags(diagnosed)
    for entry in entries:
        if entry.kind == "step":
            entry.tags += tags[entry.step]
    # Evidence shown to a subagent is recorded at its parent's step, so it is looked for in all the subagent's steps.
    everywhere = [marker for step in markers.values() for marker in step]
    entries += _subagent_entries(episode, defaultdict(lambda: everywhere), columns["steps"])
    if episode.patch:
        patch = Block("patch", "", passages(episode.patch, (), _TASK_LINES))
        entries.append(Entry("patch", "The agent's patch", columns["steps"], "patch", [patch]))
    summary, needs = notes.summary_lines(diagnosed), notes.describe_needs(diagnosed)
    unwanted, loops = notes.unwanted_notes(columns), notes.loop_notes(diagnosed.alarms)
    return EpisodeTranscript(summary, list(_facts(diagnosed)), needs, unwanted, loops, entries)


def _facts(diagnosed: DiagnosedEpisode) -> Iterator[str]:
    episode, columns = diagnosed.episode, diagnosed.columns
    yield count(columns["steps"], "step")
    if columns["tokens"] is not None:
        yield count(columns["tokens"], "token")
    if columns["cost"] is not None:
        yield dollars(columns["cost"])
    # The whole path would put the user's home folder in a page that gets shared.
    yield safe_text(f"from {'/'.join(PurePath(episode.file).parts[-2:])}")


def _markers(readings: Sequence[NeedReading]) -> dict[int, list[Marker]]:
    """For each step, the evidence that it was the first to show."""
    markers = defaultdict(list)
    for number, need in enumerate(readings, 1):
        for evidence in need["evidence"]:
            if evidence["step"] is not None:
                markers[evidence["step"]].append(Marker.of(evidence["text"], number, loosely=need["kind"] == "answer"))
    return markers


def _step_tags(diagnosed: DiagnosedEpisode) -> dict[int, list[tuple[str, str]]]:
    tags = defaultdict(list)
    for number, need in enumerate(diagnosed.columns["need_readings"] or [], 1):
        if need["met_step"] and (need["tool"] or need["kind"] == "file"):
            tags[need["met_step"]].append(("met", f"meets need {number}"))
        if miss := need["nearest_miss"]:
            tags[miss["step"]].append(("not_used", f"nearest miss of need {number}"))
    for note in notes.unwanted_notes(diagnosed.columns):
        tags[int(note.anchor)].append(("unwanted_action", "unwanted action"))
    for alarm in diagnosed.alarms:
        tags[alarm["step"]].append(("loop", "loop alarm"))
        for step in set(alarm["steps"]) - {alarm["step"]}:
            tags[step].append(("loop", "part of a loop"))
    return defaultdict(list, {step: list(dict.fromkeys(own)) for step, own in tags.items()})


def _entries(
    episode: LoggedEpisode, markers: Mapping[int, Sequence[Marker]], is_subagent: bool = False
) -> Iterator[Entry]:
    prompts, task = list(takewhile(lambda turn: turn.role == "system", episode.turns)), Turn("user", episode.task)
    step, last_reply = 0, next((turn for turn in reversed(episode.turns) if turn.role == "assistant"), None)
    for turn in (*prompts, task, *episode.turns[len(prompts) :]):
        said = list(_said(turn, step, () if turn.role == "assistant" else markers[step]))
        if said and not turn.calls:
            title, anchor = ("Task", "0") if turn is task else (_SPEAKERS[turn.role], "")
            yield Entry(turn.role, title, step, anchor, said, _evidence_tags(said))
        for call in turn.calls:
            step += 1
            blocks = [*said, *_call_blocks(call, markers[step], is_last=turn is last_reply and not is_subagent)]
            failure = f"exit code {call.exit_code}" if call.exit_code else "call failed" if has_failed(call) else ""
            tags = [("failed", failure)] * bool(failure) + _evidence_tags(blocks)
            yield Entry("step", f"Step {step:,}", step, str(step), blocks, tags)
            said = []


def _said(turn: Turn, step: int, markers: Sequence[Marker]) -> Iterator[Block]:
    if turn.reasoning.strip():
        yield Block("reasoning", "Reasoning", passages(turn.reasoning, (), _RESULT_LINES))
    if text := _without_action(turn):
        lines = 0 if turn.role == "system" else _MESSAGE_LINES if step else _TASK_LINES
        yield Block("message", "Said" if turn.reasoning.strip() else "", passages(text, markers, lines))


def _without_action(turn: Turn) -> str:
    """The reply's text without its action, if it is the action or ends with it in a code block. The call shows that."""
    text = turn.text.strip()
    if len(turn.calls) == 1 and isinstance(action := turn.calls[0].arguments, str):
        before, found, after = text.rpartition(action) if action else ("", "", "")
        said, fence, language = before.rstrip().rpartition("```")
        if text == action:
            return ""
        if found and fence and after.strip() == fence and len(language.split()) < 2:
            return said.rstrip()
    return text


def _call_blocks(call: ToolCall, markers: Sequence[Marker], *, is_last: bool) -> Iterator[Block]:
    label = f"Call to {safe_text(call.tool)}" if call.tool else "Action"
    yield Block("call", label, passages(call.arguments, (), _MESSAGE_LINES) if call.arguments else [])
    result = [] if call.result is None else passages(call.result, markers, _RESULT_LINES)
    if result:
        yield Block("result", "Result, after the agent's last turn" if is_last else "Result", result)
    elif not call.answered:
        yield Block("result", "The log holds no result.", [])
    else:
        label = "The call has no result of its own." if call.result is None else "The result was empty."
        yield Block("result", label, [])


def _evidence_tags(blocks: Sequence[Block]) -> list[tuple[str, str]]:
    spans = (span for block in blocks for passage in block.passages for span in passage.spans)
    return [("evidence", f"evidence for need {need}") for need in sorted({n for span in spans for n in span.needs})]


def _subagent_entries(parent: LoggedEpisode, markers: Mapping[int, Sequence[Marker]], last: int) -> Iterator[Entry]:
    for subagent in parent.subagents:
        name = safe_text(f"Subagent {subagent.id}")
        for entry in _entries(subagent, markers, is_subagent=True):
            yield Entry("subagent", f"{name}: {entry.title.lower()}", last, "", entry.blocks, entry.tags)
        yield from _subagent_entries(subagent, markers, last)
