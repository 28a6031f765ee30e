"""The report's tables: those that describe each group, and those of the paired differences between groups."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import asked, confounds
from misstep.analysis.counts import most_refused
from misstep.analysis.differences import rank
from misstep.analysis.metrics import ENDINGS, EPISODE_LAPSES, LAPSES, METRICS, PREFIXES, STYLE, WASTE, error_kinds
from misstep.analysis.pairing import PLAYERS, comparable_groups, unassisted
from misstep.analysis.summary import basis, repeat_noise, success_bounds
from misstep.analysis.table import Table
from misstep.reporting.groups import Pair, Sample, all_pairs, differences_by_pair
from misstep.reporting.map_report.subject import (
    EPISODE_LAPSE,
    STAR,
    Subject,
)
from misstep.reporting.replays.episodes import REFERENCE_NAME
from misstep.reporting.sentences.tables import pairing_note
from misstep.reporting.table import Entry, Measure, ResultTable, report_table, title_of

_MOST_UNNUMBERED = 10
_MOST_TIES_NAMED = 4
_MOST_REFUSALS = 10
_SHARE = "success"  # a metric that is shown as a percentage
_LONGEST_COMMAND = 120
_TYPES = "The three types of each skill add up to its error rate."
_SORTS = "avoidable_error_rate", "forced_error_rate"
_UNKNOWN = "A dash marks a value that is unknown or does not apply."

Groups = Mapping[tuple[str, ...], Table]
_MOST_IN_ALL_PAIRS = 10
_SKILLS = "skill-differences", "Differences in success and in each skill"


def _described(
    subject: Subject,
    name: str,
    title: str,
    caption: str,
    metrics: Sequence[str],
    table: Table | None = None,
    reference: Groups | None = None,
) -> ResultTable:
    """A row for each group of the `table`, which is by default the episodes that are compared."""
    table = table or subject.compared
    whole, fields, order = basis(table), subject.played.fields, list(subject.groups)
    split = [(tuple(show_level(group[field], field) for field in fields), rows) for group, rows in table.split(*fields)]
    split.sort(key=lambda one: order.index(one[0][0]) if one[0][0] in order else len(order))  # as in the figures
    groups = dict(split) | dict(reference or {})
    # A field that splits the table already has a column.
    metrics = [metric for metric in metrics if metric not in fields]
    headers = [*fields, "episodes", *map(title_of, metrics)]
    rows: list[list[Entry]] = [
        [*group, len(part), *(Measure.of(subject.estimate(part, metric), whole) for metric in metrics)]
        for group, part in groups.items()
    ]
    if name == "summary" and np.nansum(table.numbers("unjudged_steps")):
        headers += ["steps not judged", "of steps"]
        for row, part in zip(rows, groups.values(), strict=True):
            row += [int(np.nansum(part.numbers(field))) for field in ("unjudged_steps", "steps")]
        caption += " Steps that were not judged enter no rate."
    return report_table(name, title, f"{caption} {subject.note(table, metrics)}".strip(), headers, rows, whole)


def summary(subject: Subject) -> Iterator[ResultTable]:
    caption = pairing_note(subject.compared, subject.played.field)
    if subject.assisted:
        caption += " Only the episodes without help are described from here on."
    reference: Groups = {}
    if subject.reference and subject.played.fields == [subject.played.field]:
        caption += f" The row {subject.frontier or REFERENCE_NAME} is frontier, on the same worlds and budgets."
        reference = {} if subject.frontier else {(REFERENCE_NAME,): subject.reference}
    metrics = [*subject.headline, *subject.known(["coverage"])]
    table = _described(subject, "summary", "Summary", caption, metrics, reference=reference)
    if len(subject.groups) > _MOST_UNNUMBERED:
        numbered = [[number, *row] for number, row in enumerate(table.rows, 1)]
        table = table._replace(headers=["row", *table.headers], rows=numbered)
    yield table


def refusals(subject: Subject) -> Iterator[ResultTable]:
    def shorten(command: str) -> str:
        return command if len(command) <= _LONGEST_COMMAND else f"{command[:_LONGEST_COMMAND]}…"

    field = subject.played.field
    rows: list[list[Entry]] = [
        [show_level(one.condition, field), shorten(one.command), one.times, one.episodes, Measure(_SHARE, one.share)]
        for one in most_refused(subject.compared, by=field)[:_MOST_REFUSALS]
    ]
    if rows:
        headers = field, "command", "times refused", "episodes", "of its refused commands"
        caption = "A command that is refused again and again often points to a fault in the prompt or the harness."
        yield report_table("refused-commands", "The most repeated refused commands", caption, headers, rows)


def left_out(subject: Subject) -> Iterator[ResultTable]:
    """Success as it would be if the unfinished episodes had all failed, and if they had all succeeded."""
    finished, field = subject.played.finished, subject.played.field
    whole, done, unfinished = basis(finished), finished.levels(field), Table(finished.interrupted).levels(field)
    rows: list[list[Entry]] = [
        [
            show_level(level, field),
            len(done.get(level, ())),
            len(unfinished[level]),
            Measure.of(subject.estimate(done[level], "success"), whole) if level in done else None,
            *(Measure("success", bound) for bound in bounds),
        ]
        for level, bounds in success_bounds(finished, by=field, aggregate=subject.aggregate).items()
    ]
    if rows:
        headers = field, "finished", "left out", "success", "if those all failed", "if those all succeeded"
        caption = (
            "Unfinished episodes enter no other figure. If they are the harder ones, leaving them out inflates "
            f"success. Each row is on all of its own worlds, shared or not. {subject.note(finished)}"
        )
        yield report_table("left-out", "Success with the unfinished episodes", caption, headers, rows, whole)


def details(subject: Subject) -> Iterator[ResultTable]:
    """The tables that the page keeps closed at its end."""
    if len(subject.played.compared) < len(finished := subject.played.finished):
        caption = "With the worlds that some condition has not finished, so not for comparing."
        yield _described(
            subject, "all-episodes", "Every finished episode", caption, subject.headline, unassisted(finished)
        )
    for name, title, caption, wanted in (
        ("episode-lapses", "Lapses in each skill", EPISODE_LAPSE, EPISODE_LAPSES),
        ("error-types", "Errors by type", _TYPES, (*error_kinds("exploration"), *error_kinds("exploitation"))),
        ("forced-errors", "Avoidable and forced errors", "Each is a share of the judged steps.", _SORTS),
        ("wasted-steps", "Wasted steps, and style", "", ("wasted_steps", *WASTE, STYLE)),
        ("cases", "Error rate in each case", "", [f"case_{number}_error_rate" for number in (1, 2, 3, 4)]),
    ):
        if metrics := subject.known(wanted):
            yield _described(subject, name, title, caption, metrics)
    for name, title, offered in (
        ("endings", "Endings and invalid moves", (*ENDINGS, "invalid_rate", "unreadable_rate")),
        ("usage", "Calls, tokens and US dollars an episode", ("calls", "input_tokens", "output_tokens", "cost")),
    ):
        groups = subject.groups.values()
        if metrics := [one for one in offered if any(subject.estimate(rows, one).value for rows in groups)]:
            yield _described(subject, name, title, _UNKNOWN, metrics)


def repeats(subject: Subject) -> Iterator[ResultTable]:
    rows: list[list[Entry]] = [
        [one.condition, METRICS[one.metric].title, Measure(one.metric, one.sd), one.n, round(one.varying * one.n)]
        for one in repeat_noise(subject.compared, aggregate=subject.aggregate)
    ]
    if rows:
        headers = "condition", "metric", "standard deviation", "worlds repeated", "worlds whose repeats differ"
        caption = f"How far one pass through the same worlds moves from the next. {subject.note(intervals=False)}"
        yield report_table("repeats", "Noise between repeats", caption, headers, rows)


def assists(subject: Subject) -> Iterator[ResultTable]:
    whole, conditions = basis(subject.compared), subject.played.compared.levels()

    def wasted(condition: str) -> Measure:
        return Measure.of(subject.estimate(conditions[condition], "episode_wasted_share"), whole)

    rows: list[list[Entry]] = []
    for one in subject.assisted:
        rows.append([one.name, "none", Measure.of(one.unassisted, whole), None, None, wasted(one.condition), None])
        for given in one.helps:
            gap = Measure.of_difference(one.remaining, whole) if one.remaining and given.assist == "both" else None
            gain = Measure.of_difference(given.gain, whole)
            measures = Measure.of(given.success, whole), gain, Measure.of(given.taken_over, whole)
            rows.append([one.name, given.assist, *measures, wasted(given.gain.condition), gap])
    if rows:
        headers = "condition", "help", "success", "points gained", "moves taken over", "steps wasted", "gap to frontier"
        caption = "Paired on the same worlds. Wasted steps count all moves, whoever made them."
        caption += f" {STAR} {subject.note()}"
        yield report_table("assists", "Success with each kind of help", caption, headers, rows, whole)


def probe_ranks(subject: Subject) -> Iterator[ResultTable]:
    probed = subject.probed
    field, whole = probed.field, basis(probed.compared)
    ranked = rank(probed.compared, "lapse", by=field) if len(comparable_groups(probed.compared, field)) == 1 else []
    ranks = {show_level(one.condition, field): one for one in ranked}
    rows: list[list[Entry]] = []
    for name in dict.fromkeys([*ranks, *probed.groups]):
        table, placed = probed.groups[name], ranks.get(name)
        lapses = [Measure.of(subject.estimate(table, metric), whole) for metric in ("lapse", *LAPSES)]
        tied = [show_level(level, field) for level in placed.tied_with] if placed else []
        ties = ", ".join(tied) if len(tied) <= _MOST_TIES_NAMED else f"{tied[0]} and {len(tied) - 1} others"
        rows.append([placed.rank if placed else None, name, len(table), *lapses, ties])
    headers = "rank", field, "answers", "lapse", *(METRICS[metric].title for metric in LAPSES), "tied with"
    caption = (
        "A rank is 1 plus the number of agents that are shown to lapse less, over all three kinds of probe. Agents tie "
        "where the data cannot separate them."
        if ranked
        else "Some agents share no probe, so they are not ranked."
    )
    yield report_table(
        "probe-ranks", "Agents ranked on probes", f"{caption} {subject.note(probed.compared)}", headers, rows, whole
    )


def effects(subject: Subject) -> Iterator[ResultTable]:
    """The differences in success and in each skill, if a factor or a baseline asks for them."""
    played = subject.played
    if played.contrasts:
        field, _ = asked(played.compared, played.field, played.baseline)
        pairs, family = ([(one.condition, one.baseline) for one in some] for some in (played.contrasts, played.answers))
        yield from _difference_table(subject, played, field, pairs, _skills(subject), *_SKILLS, family)


def other_differences(subject: Subject) -> Iterator[ResultTable]:
    """The differences between groups that `effects` leaves out."""
    played = subject.played
    if not played.contrasts:
        yield from _between_groups(subject, played, _skills(subject), *_SKILLS)
    title, note = "Differences in the paper's rates", " These rates mix the skills: the lapses say which one differs."
    metrics = *subject.headline, *PREFIXES, "steps_on_success"
    for table in _between_groups(subject, played, metrics, "differences", title):
        yield table._replace(caption=table.caption + note)


def probe_differences(subject: Subject) -> Iterator[ResultTable]:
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
        yield from _difference_table(subject, sample, sample.field, pairs, metrics, name, title)


def _difference_table(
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
