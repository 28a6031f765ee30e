"""One offline page for diagnosed episodes: the causes, the comparison, the misses, and every episode in full."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from misstep.analysis.conditions import Row, value_of
from misstep.analysis.counts import Miss, group_misses, outcome_of
from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.logged_episode import UnreadEpisode
from misstep.io.text import printable
from misstep.reporting import html
from misstep.reporting.log_report.notes import OUTCOME_LABELS
from misstep.reporting.log_report.overview import Overview
from misstep.reporting.log_report.passages import safe_text
from misstep.reporting.log_report.transcript import transcript
from misstep.reporting.sentences import logs as words
from misstep.store.logs import diagnosed_row

_ASSETS = [f"logs/{name}" for name in ("logs.css", "episodes.js", "table.js", "pane.js", "viewer.js")]
_TASK_CHARACTERS = 4000  # enough of each task to get past an opening that all tasks share
_OPENING_CHARACTERS = 300
_MOST_MISSES = 8  # the others are folded


class PackedEpisode(NamedTuple):
    """The start of an episode's task, and its transcript as compressed JSON in base 64."""

    task: str
    transcript: str

    @staticmethod
    def of(diagnosed: DiagnosedEpisode) -> "PackedEpisode":
        text = json.dumps(transcript(diagnosed), default=vars, ensure_ascii=False, separators=(",", ":"))
        return PackedEpisode(safe_text(diagnosed.episode.task[:_TASK_CHARACTERS]), html.pack(text))


def write_viewer(episodes: Iterable[DiagnosedEpisode | UnreadEpisode], out: Path, *, title: str) -> None:
    """Writes the page for episodes that are in no run file. Each is compressed as it arrives."""
    rows, packed, unread = [], {}, []
    repeats: Counter[tuple[str | None, str | None]] = Counter()
    for one in episodes:
        if isinstance(one, UnreadEpisode):
            unread.append(one)
            continue
        key = one.episode.agent, one.episode.task_id
        rows.append(row := diagnosed_row(one, repeats[key]))
        repeats[key] += 1
        packed[episode_key(row)] = PackedEpisode.of(one)
    write_page(Overview(rows, unread), packed, out, title)


def episode_key(row: Row) -> tuple[Any, ...]:
    return row["condition"], row["world_id"], row.get("repeat", 0)


def write_page(
    overview: Overview, packed: Mapping[tuple[Any, ...], PackedEpisode], out: Path, title: str, preface: str = ""
) -> None:
    """Writes the page. `packed` has the episodes by `episode_key`. A row without one cannot be opened."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(map(_miss_text, overview.misses)))}
    # The misses of failures and of episodes of unknown outcome, with the most frequent first.
    ordered = sorted(overview.misses, key=lambda miss: (-miss.failed - miss.unknown, miss.succeeded))
    misses = [(miss, _miss_text(miss), numbers[_miss_text(miss)]) for miss in ordered if miss.failed or miss.unknown]
    recurring = sum(miss.failed + miss.unknown > 1 for miss in ordered)
    html.write_page(
        out,
        "logs/page.html",
        _ASSETS,
        [overview.name(one.condition) for one in overview.counts],
        title=title,
        preface=preface,
        overview=overview,
        unread=overview.unread,
        words=words,
        menus=_menus(overview),
        misses=misses,
        leading_misses=min(_MOST_MISSES, recurring if len(misses) > _MOST_MISSES else len(misses)),
        filtered=_filtered,
        index=_index(overview, packed, numbers),
        chunks=[one.transcript for one in packed.values()],
    )


def _filtered(**filters: object) -> str:
    """A link to the table of tasks, with these filters set."""
    return "#" + urlencode({"show": "tasks"} | {name: printable(str(value)) for name, value in filters.items()})


def _menus(overview: Overview) -> dict[str, tuple[str, list[tuple[Any, str]]]]:
    """Each menu above the table of tasks: the words for choosing nothing, and its values with their labels."""
    endings = {row.get("ending") for row in overview.rows}
    names = [overview.name(one.condition) for one in overview.counts]
    orders = [("failures", "Most failures first"), ("steps", "Most steps first"), ("cost", "Most costly first")]
    return {
        "group": (f"Any {overview.heading}", [(name, name) for name in names]),
        "outcome": ("Any outcome", [(outcome, OUTCOME_LABELS[outcome]) for outcome in overview.outcomes]),
        "cause": ("Any diagnosis", [(cause, words.CAUSE_LABELS[cause]) for cause in overview.causes]),
        "ending": ("Any ending", [(name, label) for name, label in words.ENDING_LABELS.items() if name in endings]),
        "order": ("In the logs' order", orders if any(row.get("cost") for row in overview.rows) else orders[:-1]),
    }


def _miss_text(miss: Miss) -> str:
    return safe_text(words.describe_miss(miss))


def _index(
    overview: Overview, packed: Mapping[tuple[Any, ...], PackedEpisode], miss_numbers: Mapping[str, int]
) -> dict[str, Any]:
    """What the table of tasks shows and filters, which the page reads as soon as it opens."""
    chunks = {key: number for number, key in enumerate(packed)}
    tasks = {row["world_id"]: "" for row in overview.rows}
    for (_, task_id, _), one in packed.items():
        tasks[task_id] = tasks[task_id] or one.task
    task_numbers = {task_id: number for number, task_id in enumerate(tasks)}
    records = [
        {
            "task": task_numbers[row["world_id"]],
            "agent": printable(str(row["condition"])),
            "repeat": row.get("repeat", 0),
            "group": printable(overview.name(value_of(row, overview.field))),
            "outcome": outcome_of(row),
            "cause": row.get("diagnosis") or "none",
            "ending": row.get("ending"),
            "needs": row.get("needs"),
            "met": row.get("needs_met"),
            "steps": row.get("steps") or 0,
            "cost": row.get("cost"),
            "looping": bool(row.get("looping")),
            "misses": [miss_numbers[_miss_text(miss)] for miss in group_misses([row])],
            "chunk": chunks.get(episode_key(row)),
        }
        for row in overview.rows
    ]
    return {
        "tasks": list(zip(map(printable, map(str, tasks)), _openings(list(tasks.values())), strict=True)),
        "columns": list(records[0]) if records else [],
        "episodes": [list(record.values()) for record in records],
        "misses": list(miss_numbers),
        "outcomes": OUTCOME_LABELS,
        "causes": {cause or "none": label for cause, label in words.CAUSE_LABELS.items()},
    }


def _openings(tasks: Sequence[str]) -> list[str]:
    """Each task's first words, after the lines of the prompt's template that all of them begin with."""
    different = set(filter(None, tasks))
    shared = commonprefix(list(different)).rfind("\n") + 1 if len(different) > 1 else 0  # noqa: RUF071 (not paths)
    return [" ".join(task[shared:].split())[:_OPENING_CHARACTERS] for task in tasks]
