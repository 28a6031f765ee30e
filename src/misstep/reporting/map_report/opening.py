"""The words at the top of a report: what was run, what it found, and what to bear in mind."""

from collections.abc import Iterator
from typing import Any

from misstep.analysis.metrics import lapses_for
from misstep.analysis.summary import lapse_rows
from misstep.analysis.table import Table, distinct
from misstep.core.row import FACTORS
from misstep.io.text import count, dollars, listed
from misstep.reporting.groups import Sample
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.sentences.cautions import cautions, left_unvaried, namesakes, too_easy
from misstep.reporting.sentences.findings import findings
from misstep.reporting.sentences.results import sentence_of

_MOST_GAMES = 3


class Introduction:
    """The text at the top of the page. `environments` has a paragraph that explains each environment."""

    def __init__(self, subject: Subject) -> None:
        self.what_was_run = " ".join(_what_was_run(subject))
        self.environments = [
            f"In {words.name}: " * (len(subject.vocabularies) > 1) + f"{words.activity} {words.task} {words.exploring}"
            for words in subject.vocabularies
        ]
        if self.environments:
            self.environments[-1] += " Exploiting means going to complete a task that is known and ready."
        self.findings = [*_on_episodes(subject), *_on_probes(subject)]
        self.cautions = [*_cautions(subject.played), *_cautions(subject.probed)]


def _what_was_run(subject: Subject) -> Iterator[str]:
    played, probed = subject.played.every, subject.probed.every
    place = listed([words.name for words in subject.vocabularies])
    # A user's class is already named in full, while "minigrid:LEVEL" would lose its level.
    games = [game for env in _levels(played, "env") if (game := env.partition(":")[2]) and game not in place]
    place += f" ({listed(games, _MOST_GAMES)})" if games else ""
    if played:
        worlds = count(distinct(played.codes("world_id", "world_hash")), "world")
        yield f"In {place}, {_players(played)} played {count(len(played), 'episode')} on {worlds}."
    if probed:
        answered = f"{_players(probed)} answered {count(distinct(probed.units), 'probe')}"
        yield f"Also, {answered}." if played else f"In {place}, {answered}."
    for factor in FACTORS:
        if len(levels := _levels(played, factor)) > 1:
            yield f"The option {factor} was set to {listed(levels)}."
    if unfinished := len(played.interrupted) + len(probed.interrupted):
        yield f"No result is stored for {unfinished:,} more."
    costs = [row.get("cost") for row in (*subject.rows, *subject.probe_rows) if row.get("calls")]
    if costs and None not in costs:
        yield f"The model calls cost {dollars(sum(filter(None, costs)))}."


def _levels(table: Table, field: str) -> list[str]:
    return list(dict.fromkeys(str(row[field]) for row in table.rows if row.get(field) is not None))


def _players(table: Table) -> str:
    agents, conditions = len(table.levels("agent")) if table.has("agent") else 0, len(table.levels())
    if 0 < agents < conditions:
        return f"{count(agents, 'agent')} under {conditions:,} conditions"
    return count(conditions, "agent")


def _findings(sample: Sample) -> list[str]:
    question: dict[str, Any] = {"by": sample.field, "baseline": sample.baseline, "aggregate": sample.aggregate}
    return findings(sample.compared, answered=sample.answers, **question)


def _on_episodes(subject: Subject) -> Iterator[str]:
    for line in _findings(subject.played):
        # If the report played frontier itself, use the longer sentence on help, which also compares with frontier.
        yield next((sentence_of(one) for one in subject.assisted if sentence_of(one).startswith(line)), line)
    if subject.reference and not subject.frontier:
        success = subject.estimate(subject.reference, "success")
        yield f"For reference, the scripted frontier has a success of {success} on the same worlds and budgets."


def _on_probes(subject: Subject) -> Iterator[str]:
    """The findings on probes. In a report that also has episodes, each says that it is about probes."""
    for line in _findings(subject.probed):
        yield f"On probes, {line}" if subject.compared and "On probes" not in line else line
    if (probed := subject.probed).compared:
        yield from too_easy(lapse_rows(probed.compared, by=probed.field), by=probed.field)


def _cautions(sample: Sample) -> list[str]:
    table = sample.finished
    # Cautions that bear only on cost are left to the captions of the figures on cost.
    metrics = [*([] if table.holds_probes else [table.outcome]), *lapses_for(table)]
    return [
        *left_unvaried(sample.unvaried, sample.field),
        *namesakes(table, sample.fields),
        *cautions(table, by=sample.field, metrics=metrics, aggregate=sample.aggregate),
    ]
