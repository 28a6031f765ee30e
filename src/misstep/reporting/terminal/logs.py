"""Diagnosed episodes as text for a terminal."""

from collections.abc import Iterator
from typing import Any

from misstep.analysis.counts import count_causes, outcome_of
from misstep.errors import InputError
from misstep.io.text import count
from misstep.reporting.log_report.notes import OUTCOME_LABELS, NeedText
from misstep.reporting.log_report.passages import Passage, safe_text
from misstep.reporting.log_report.transcript import Entry, transcript
from misstep.reporting.sentences.logs import CAUSE_LABELS, cause_sentence
from misstep.reporting.terminal.runs import quoted_lines
from misstep.store.reader import Run, StoredEpisode


def log_contents(run: Run) -> str:
    """The agents in a run file of logs, what became of their episodes, and the logs that could not be read."""
    rows = [episode.row for episode in run.episodes()]
    counts, tasks = count_causes(rows), len({row["world_id"] for row in rows})
    sizes = f"{count(len(rows), 'episode')} of {count(len(counts), 'agent')}, on {count(tasks, 'task')}"
    lines = [f"{run.path}: {sizes}, read from logs.", "", *map(cause_sentence, counts)]
    lines += [safe_text(f"Not read: {one.place}: {one.cause}") for one in run.unread()]
    return "\n".join([*lines, ""])


def log_cells(number: int, episode: StoredEpisode) -> dict[str, Any]:
    """The episode's row in the list of a run file's episodes."""
    row = episode.row
    cells = {"number": number, "agent": row["condition"], "task": row["world_id"], "repeat": row["repeat"]}
    cells |= {"outcome": outcome_of(row), "diagnosis": CAUSE_LABELS[row["diagnosis"]]}
    cells["needs met"] = f"{row['needs_met']} of {row['needs']}" if row["needs"] else "-"
    return cells | {"steps": f"{row['steps']:,}{', loop' if row['looping'] else ''}"}


def diagnosed_text(episode: StoredEpisode, number: int, only_step: int | None = None) -> str:
    """The diagnosis, the needs and every step. With `only_step`, just that step, with nothing folded."""
    row, diagnosed = episode.row, episode.diagnosed()
    told, steps = transcript(diagnosed), diagnosed.columns["steps"]
    if only_step is not None and not 0 <= only_step <= steps:
        raise InputError(f"episode {number} has {count(steps, 'step')}, and no step {only_step}.")
    lines = [
        f"Episode {number}: {row['condition']} on {row['world_id']}, repeat {row['repeat']}.",
        " ".join([f"{OUTCOME_LABELS[outcome_of(row)]}.", *told.summary]),
        f"{', '.join(told.facts)}.",
    ]
    for need in told.needs:
        lines += ["", *_need_lines(need)]
    for heading, notes in (("Unwanted actions", told.unwanted), ("Loop alarms", told.loops)):
        if notes:
            lines += ["", f"{heading}:", *(f"  {_one_line(note.text)}" for note in notes)]
    for entry in told.entries:
        if only_step in (None, entry.step):
            lines += ["", *_entry_lines(entry, unfolded=only_step is not None)]
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def _need_lines(need: NeedText) -> Iterator[str]:
    wanted = f"{need.action} {_one_line(need.name)}".strip()
    yield f"Need {need.number} ({need.label.lower()}): {wanted}"
    yield from (f"  {_one_line(note.text)}" for note in need.notes)
    for argument, expected, actual in need.differences:
        yield f"    {_one_line(argument)}: expected {expected}, but the agent gave {actual}"
    if need.unseen:
        yield "  The agent was never shown:"
        yield from map(quoted_lines, need.unseen)


def _entry_lines(entry: Entry, *, unfolded: bool) -> Iterator[str]:
    yield _one_line(entry.title) + (f" ({'; '.join(text for _, text in entry.tags)})" if entry.tags else "")
    for block in entry.blocks:
        if block.label:
            yield f"  {_one_line(block.label)}{':' if block.passages else ''}"
        if unfolded and block.passages:
            yield from _quoted(Passage([span for passage in block.passages for span in passage.spans]))
            continue
        for passage in block.passages:
            yield from [f"  ... {passage.fold}, which --step {entry.step} shows"] if passage.fold else _quoted(passage)


def _quoted(passage: Passage) -> Iterator[str]:
    """The passage's lines, each behind a bar as in `quoted_lines`. A line that holds evidence starts with an arrow."""
    marked: set[int] = set()
    line = 0
    for span in passage.spans:
        end = line + span.text.count("\n")
        if span.needs:
            marked.update(range(line, end + 1))
        line = end
    text = "".join(span.text for span in passage.spans).removesuffix("\n")
    for number, content in enumerate(text.split("\n")):
        yield f"{'>' if number in marked else ' '} | {content}".rstrip()
