"""Tables of paired differences: those that the question asks for, and those between any two groups."""

from collections.abc import Iterator, Sequence

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import asked, confounds
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, PREFIXES, STYLE, WASTE
from misstep.analysis.pairing import PLAYERS
from misstep.analysis.summary import basis
from misstep.reporting.groups import Pair, Sample, all_pairs, differences_by_pair
from misstep.reporting.map_report.subject import STAR, Subject
from misstep.reporting.table import Entry, Measure, ResultTable, report_table, title_of

_MOST_IN_ALL_PAIRS = 10
_SKILLS = "skill-differences", "Differences in success and in each skill"


def effects(subject: Subject) -> Iterator[ResultTable]:
    """The differences in success and in each skill, if a factor or a baseline asks for them."""
    played = subject.played
    if played.contrasts:
        field, _ = asked(played.compared, played.field, played.baseline)
        pairs, family = ([(one.condition, one.baseline) for one in some] for some in (played.contrasts, played.answers))
        yield from _table(subject, played, field, pairs, _skills(subject), *_SKILLS, family)


def others(subject: Subject) -> Iterator[ResultTable]:
    """The differences between groups that `effects` leaves out."""
    played = subject.played
    if not played.contrasts:
        yield from _between_groups(subject, played, _skills(subject), *_SKILLS)
    title, note = "Differences in the paper's rates", " These rates mix the skills: the lapses say which one differs."
    metrics = *subject.headline, *PREFIXES, "steps_on_success"
    for table in _between_groups(subject, played, metrics, "differences", title):
        yield table._replace(caption=table.caption + note)


def on_probes(subject: Subject) -> Iterator[ResultTable]:
    return _between_groups(subject, subject.probed, LAPSES, "probe-differences", "Paired differences")


def _skills(subject: Subject) -> list[str]:
    return subject.known([subject.outcome, *EPISODE_LAPSES, WASTE[0], STYLE])


def _between_groups(
    subject: Subject, sample: Sample, metrics: Sequence[str], name: str, title: str
) -> Iterator[ResultTable]:
    """Compares each group with the baseline. Without one, it compares every pair, unless those are too many."""
    levels = list(sample.own.levels(sample.field))
    pairs = sample.baseline_pairs or all_pairs(levels, _MOST_IN_ALL_PAIRS)
    if sample.baseline is None and len(levels) > _MOST_IN_ALL_PAIRS:
        pairs = [(one.condition, one.baseline) for one in sample.contrasts if one.condition in levels] or pairs
    if pairs := [pair for pair in pairs if set(pair) <= set(levels)]:
        yield from _table(subject, sample, sample.field, pairs, metrics, name, title)


def _table(
    subject: Subject,
    sample: Sample,
    field: str,
    pairs: Sequence[Pair],
    metrics: Sequence[str],
    name: str,
    title: str,
    family: Sequence[Pair] | None = None,
) -> Iterator[ResultTable]:
    table, whole = sample.compared, basis(sample.compared)
    measured = differences_by_pair(
        table, pairs, metrics=metrics, by=field, baseline=sample.baseline, asked=family, aggregate=subject.aggregate
    )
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


def _confounds(sample: Sample, field: str, pairs: Sequence[Pair]) -> dict[Pair, Sequence[str]]:
    """For each pair, the other factors in which it differs, so that a gap is not put down to one factor alone."""
    if field in PLAYERS:
        return {pair: one.confounds for one in sample.answers if (pair := (one.condition, one.baseline)) in pairs}
    levels = sample.compared.levels(field)
    return {pair: confounds([levels[level] for level in pair], field) for pair in pairs}
