"""The report's sections, and what stands in each."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from misstep.reporting import differences, tables
from misstep.reporting.figures import assists, course, factors, heat, outcomes, probes, scatter, skills
from misstep.reporting.figures.style import Chart
from misstep.reporting.subject import Subject
from misstep.reporting.table import ResultTable

Maker = Callable[[Subject], Iterable[Chart | ResultTable]]


class Section(NamedTuple):
    anchor: str
    heading: str
    makers: tuple[Maker, ...]


_HELP = Section("help", "Assisted runs", (tables.assists, assists.assists))
_ANSWER = Section("answer", "Effects", (factors.asked, differences.asked))
_RESULTS = Section("results", "Results", (tables.summary, tables.left_out, outcomes.overview, outcomes.failures))
_SKILLS = Section("skills", "Skills", (skills.episode_lapses, skills.wasted_steps))
_PROBES = Section(
    "probes",
    "Probes",
    (tables.probe_ranks, probes.lapses, probes.lapse_by_age, probes.lapse_by_length, differences.on_probes),
)
_ERRORS = Section("errors", "Errors", (scatter.links, tables.refusals, outcomes.forced_errors, course.behaviour))
_FACTORS = Section("factors", "Worlds and options", (factors.by_factor, heat.heat_maps, factors.by_setting))
_BUDGET = Section("budget", "Steps and cost", (course.budgets, scatter.cost))
_TABLES = Section("tables", "More tables", (tables.details, differences.others, tables.repeats))


def sections(subject: Subject) -> Iterator[Section]:
    """The first two are empty unless the run asked about help, a factor or a baseline. Then they hold its answer."""
    for section in (_HELP, _ANSWER, _RESULTS, _SKILLS, _PROBES, _ERRORS, _FACTORS, _BUDGET, _TABLES):
        if subject.probed.compared if section is _PROBES else subject.compared:
            yield section
