"""Tables of paired differences: those that the question asks for, and those between any two groups."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import asked, confounds
from misstep.analysis.differences import Difference, differences
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, PREFIXES, STYLE, WASTE
from misstep.analysis.pairing import PLAYERS
from misstep.analysis.summary import basis
from misstep.reporting.groups import Sample
from misstep.reporting.map_report.subject import STAR, Subject
from misstep.reporting.table import Entry, Measure, ResultTable, report_table, title_of

_MOST_IN_ALL_PAIRS = 10
_SKILLS = "skill-differences", "Differences in success and in each skill"

Pairs = Sequence[tuple[Any, Any]]


def effects(subject: Subject) -> Iterator[ResultTable]:
    """With a factor or a baseline, the differences in skill are the answer."""
    played = subject.played
    if played.contrasts:
        field, _ = asked(played.compared, played.field, played.baseline)
        pairs, family = ([(one.condition, one.baseline) for one in some] for some in (played.contrasts, played.answers))
        yield from _sheet(subject, played, field, pairs, _skills(subject), *_SKILLS, family)


def others(subject: Subject) -> Iterator[ResultTable]:
    played = subject.played
    if not played.contrasts:
        yield from _between_groups(subject, played, _skills(subject), *_SKILLS)
    title, note = "Differences in the paper's rates", " These rates mix the skills: the lapses say which one differs."
    metrics = *subject.headline, *PREFIXES, "steps_on_success"
    for sheet in _between_groups(subject, played, metrics, "differences", title):
        yield sheet._replace(caption=sheet.caption + note)


def on_probes(subject: Subject) -> Iterator[ResultTable]:
    return _between_groups(subject, subject.probed, LAPSES, "probe-differences", "Paired differences")


def _skills(subject: Subject) -> list[str]:
    return subject.known([subject.outcome, *EPISODE_LAPSES, WASTE[0], STYLE])


def _between_groups(
    subject: Subject, sample: Sample, metrics: Sequence[str], name: str, title: str
) -> Iterator[ResultTable]:
    """Each against the baseline; or else every pair, or each against the first where those would be too many."""
    levels = list(sample.own.levels(sample.field))
    pairs = sample.baseline_pairs or [two[::-1] for two in combinations(levels, 2)]
    if sample.baseline is None and len(levels) > _MOST_IN_ALL_PAIRS:
        answered = [(one.condition, one.baseline) for one in sample.contrasts]
        pairs = [pair for pair in answered if pair[0] in levels] or pairs[: len(levels) - 1]
    if pairs := [pair for pair in pairs if set(pair) <= set(levels)]:
        yield from _sheet(subject, sample, sample.field, pairs, metrics, name, title)


def _sheet(
    subject: Subject,
    sample: Sample,
    field: str,
    pairs: Pairs,
    metrics: Sequence[str],
    name: str,
    title: str,
    family: Pairs | None = None,
) -> Iterator[ResultTable]:
    table, whole = sample.compared, basis(sample.compared)
    question: dict[str, Any] = {
        "by": field,
        "baseline": sample.baseline,
        "asked": family,
        "aggregate": subject.aggregate,
    }
    measured: dict[tuple[Any, Any], list[Difference]] = {}
    for one in differences(table, metrics=metrics, pairs=pairs, **question):
        measured.setdefault((one.condition, one.baseline), []).append(one)
    found = {pair: gaps for pair, gaps in measured.items() if any(one.n for one in gaps)}
    also = _confounds(sample, field, list(found))
    notes = {
        "compared": ["unpaired" if any(one.n and not one.paired for one in gaps) else "" for gaps in found.values()],
        "they also differ in": [", ".join(also.get(pair, ())) for pair in found],
    }
    notes = {header: column for header, column in notes.items() if any(column)}
    rows: list[list[Entry]] = [
        [*(show_level(level, field) for level in pair), *(Measure.of_difference(one, whole) for one in gaps), *texts]
        for (pair, gaps), *texts in zip(found.items(), *notes.values(), strict=True)
    ]
    unpaired = ", unless it is marked as unpaired, within the settings that both played" * ("compared" in notes)
    points = "" if table.holds_probes else " Shares differ in percentage points."
    caption = (
        f"Each pair is on the {table.unit}s that both finished{unpaired}.{points} {STAR} {subject.note(table, metrics)}"
    )
    if rows:
        yield report_table(name, title, caption, [field, "minus", *map(title_of, metrics), *notes], rows, whole)


def _confounds(sample: Sample, field: str, pairs: Pairs) -> dict[tuple[Any, Any], Sequence[str]]:
    """A difference must not pass for a factor's effect where more than the factor differs."""
    if field in PLAYERS:
        return {pair: one.confounds for one in sample.answers if (pair := (one.condition, one.baseline)) in pairs}
    levels = sample.compared.levels(field)
    return {pair: confounds([levels[level] for level in pair], field) for pair in pairs}
