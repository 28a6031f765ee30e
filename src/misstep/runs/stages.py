"""Divides a plan into stages, and looks at the results after each, until its comparisons are decided.

Each stage is played in full before the look, so the stopping point does not depend on which episodes end first. The
next stage follows from the run file alone, so a resumed run stops where an uninterrupted one would.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

from misstep.analysis.conditions import names_in_force
from misstep.analysis.decisions import Decision, decide
from misstep.analysis.looks import FIRST_LOOK, look_after, looks
from misstep.runs.plan import Job, Plan, StopRule
from misstep.runs.writer import Store
from misstep.store.identity import Condition
from misstep.store.reader import Run
from misstep.store.rows import rule_note

Sizes = Mapping[Condition, int]  # For each condition, a number of draws. A draw is one world in one repeat.


class Stages:
    """The stages of a plan. Creating one stores the stopping rule. `decisions` are those of the latest look."""

    def __init__(self, plan: Plan, rule: StopRule, store: Store) -> None:
        # Adding seeds reshuffles a plan. Testing a new order would raise the error rate, so the stored order is kept.
        self._plan = replace(plan, worlds=sorted(plan.worlds, key=lambda world: store.world_keys[world.id]))
        self._rule, self._store = rule, store
        self._whole = len(plan.worlds) * plan.repeats
        self.decisions: list[Decision] = []
        for condition in plan.conditions:
            store.add_notes(condition, {rule_note(probes=bool(plan.probes)): rule._asdict()})

    def next_stage(self) -> list[Job]:
        """Returns the jobs to play before the next look. There are none once all is decided or the plan is used up."""
        wanted = self._wanted(self._unbroken())
        jobs = [job for draws, job in self._jobs(max(wanted.values())) if draws <= wanted[job.condition]]
        self._store.expect(self._plan, jobs)
        return [job for job, unfinished in zip(jobs, self._store.unfinished(jobs), strict=True) if unfinished]

    def _jobs(self, most_draws: int) -> Iterator[tuple[int, Job]]:
        """Yields each job of the first `most_draws` draws, along with the number of its draw."""
        seen: set[tuple[str, int]] = set()
        for job in self._plan.jobs():
            seen.add((job.world.id, job.repeat))
            if len(seen) > most_draws:
                return
            yield len(seen), job

    def _unbroken(self) -> Sizes:
        """Returns how many draws each condition has finished without a gap."""
        sizes = dict.fromkeys(self._plan.conditions, self._whole)
        going = set(sizes)
        for draws, job in takewhile(lambda _: going, self._jobs(self._whole)):
            if job.condition in going and self._store.steps_made(job) is not None:
                going.remove(job.condition)
                sizes[job.condition] = draws - 1
        return sizes

    def _wanted(self, played: Sizes) -> Sizes:
        """Looks at the results, and returns the draws to play next. Undecided pairs that are furthest behind go on."""
        if min(played.values()) < min(FIRST_LOOK, self._whole):
            return dict.fromkeys(played, FIRST_LOOK)
        seen = {condition: self._latest_look(size) for condition, size in played.items()}
        rows, named = self._rows(seen)
        self.decisions = decide(rows, self._rule.metric, self._rule.margin)
        pairs = [(named[one.condition], named[one.baseline]) for one in self.decisions]
        next_looks = {}
        for pair, decision in zip(pairs, self.decisions, strict=True):
            size = min(played[condition] for condition in pair)
            if size < self._whole and not (decision.settled and size == self._latest_look(size)):
                next_looks[pair] = look_after(size)
        wanted = dict(played)
        for pair, size in next_looks.items():
            if size == min(next_looks.values()):
                wanted |= {condition: max(size, played[condition]) for condition in pair}
        # What is in no pair, such as a reference agent, keeps up with the rest.
        paired = {condition for pair in pairs for condition in pair}
        furthest = max((wanted[condition] for condition in paired), default=self._whole)
        return wanted | dict.fromkeys(wanted.keys() - paired, furthest)

    def _latest_look(self, size: int) -> int:
        return size if size == self._whole else max(takewhile(lambda look: look <= size, looks()))

    def _rows(self, sizes: Sizes) -> tuple[list[dict[str, Any]], dict[str, Condition]]:
        """Returns the rows of each condition's first draws, and the conditions by their names in those rows."""
        keys = self._store.condition_keys
        wanted = {
            (keys[job.condition], job.world.id, job.repeat, job.probe and job.probe.number): job.condition
            for draws, job in self._jobs(max(sizes.values()))
            if draws <= sizes[job.condition]
        }
        found = []
        for episode in Run(self._store.path).episodes(probes=bool(self._plan.probes)):
            row = episode.row
            if condition := wanted.get((episode.condition.key, row["world_id"], row["repeat"], row.get("probe"))):
                found.append((row, condition))
        in_force = names_in_force(row for row, _ in found)
        for row, _ in found:
            row["condition"] = in_force.get(row["condition"], row["condition"])
        return [row for row, _ in found], {row["condition"]: condition for row, condition in found}
