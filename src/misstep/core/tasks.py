"""Graphs of tasks, with AND and OR prerequisites."""

from collections.abc import Container, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from misstep.errors import InputError, unknown
from misstep.io.json_text import digest
from misstep.io.text import is_name
from misstep.limits import MAX_TASKS, check_limit

# A task's prerequisites are alternative groups of tasks: (("A", "B"), ("C",)) is (A and B) or C.
Needs = tuple[tuple[str, ...], ...]
NO_NEEDS: Needs = ((),)


def needs_met(needs: Needs, achieved: Container[str]) -> bool:
    for group in needs:  # plain loops: any() over all() is four times slower, on the path of every step
        for name in group:
            if name not in achieved:
                break
        else:
            return True
    return False


def achievable(needs_by_name: Mapping[str, Needs], achieved: Iterable[str] = ()) -> set[str]:
    """The tasks that are achieved, or that can be achieved sooner or later using only the given tasks."""
    done = set(achieved)
    while ready := [name for name, needs in needs_by_name.items() if name not in done and needs_met(needs, done)]:
        done.update(ready)
    return done


def graph_id(tasks: Iterable[tuple[str, Needs]], goal: str) -> str:
    return digest([goal, sorted((name, sorted(map(sorted, needs))) for name, needs in tasks)])[:12]


def check_tasks(tasks: Sequence[tuple[str, Needs]], goal: str) -> None:
    check_limit("tasks", len(tasks), MAX_TASKS)
    parents: dict[str, list[str]] = {}
    for name, needs in tasks:
        if name in parents:
            raise InputError(f"two tasks are named {name!r}. Rename one.")
        if not is_name(name):
            raise InputError(f"the task name {name!r} must be printable text on one line.")
        if not needs:
            raise InputError(f"task {name!r} has no alternatives. For no prerequisites, use [[]].")
        parents[name] = [parent for group in needs for parent in group]
    if goal not in parents:
        raise unknown("goal", goal, parents)
    for name, needed in parents.items():
        for parent in needed:
            if parent not in parents:
                raise InputError(f"task {name!r} has an {unknown('prerequisite', parent, parents)}")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = " needs ".join(map(repr, reversed(error.args[1])))
        raise InputError(f"the tasks form a cycle: {cycle}. Remove one of these prerequisites.") from None
