"""Gathers rows from run files, lists of rows or data frames, for the statistics and the report."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from misstep.analysis.conditions import OWN_NAME, RunName, names_in_force, own_name
from misstep.core.endings import INTERRUPTED
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.row import Row
from misstep.errors import InputError, check_choice
from misstep.store.reader import Run


def gather_rows(sources: Any, rules: str | None = None) -> tuple[list[Row], list[Row]]:
    """Returns the episode rows and the probe rows of one source or several.

    With several sources, each row gets the field `run`, and a condition that occurs in more than one is prefixed with
    its run's name. A condition is also renamed if its name mentions a setting that the model rejected.
    """
    parts = [_opened(source) for source in sources_of(sources)]
    rows = [_read(part, rules) for part in parts]
    for part in rows:
        if any(row.get("dropped_settings") for row in part):
            in_force = names_in_force(part)
            for row in part:
                _rename(row, in_force.get(row["condition"]) or row["condition"])
    if len(parts) > 1:
        names = run_names([_path(part) for part in parts])
        owners = Counter(key for part in rows for key in set(map(_condition_key, part)))
        for name, part in zip(names, rows, strict=True):
            for row in part:
                row["run"] = name
                if owners[_condition_key(row)] > 1:
                    _rename(row, f"{name}: {row['condition']}")
    every = [row for part in rows for row in part]
    return [row for row in every if row.get("probe") is None], [row for row in every if row.get("probe") is not None]


def unread_in(sources: Sequence[Any]) -> list[UnreadEpisode]:
    """The episodes that `score` could not read, for those of the sources that are run files."""
    return [
        episode for one in sources if _path(one) and isinstance(run := _opened(one), Run) for episode in run.unread()
    ]


def keep_only(names: Sequence[str], baseline: Any, *kinds: Sequence[Row]) -> list[list[Row]]:
    """Filters each list of rows to the named conditions or agents, and the baseline condition."""

    def known_as(row: Row) -> list[str]:
        return [str(name) for name in (row.get("condition"), row.get("agent"), row.get(OWN_NAME)) if name is not None]

    known = dict.fromkeys(name for rows in kinds for row in rows for name in known_as(row))
    for name in names:
        check_choice("condition or agent", name, known)
    kept = {*names, baseline} if isinstance(baseline, str) else set(names)
    return [[row for row in rows if not kept.isdisjoint(known_as(row))] for rows in kinds]


def require_fields(episodes: Sequence[Mapping[str, Any]], probes: Sequence[Mapping[str, Any]]) -> None:
    for rows, needed in ((episodes, ("world_id", "success")), (probes, ("error", "chance", "third"))):
        for name in needed:
            for number, row in enumerate(rows, 1):
                if name not in row and row.get("terminated_reason") != INTERRUPTED:
                    remedy = "Use rows from `misstep export` or `misstep score`."
                    raise InputError(f"row {number} has no field {name!r}. {remedy}")


def sources_of(runs: Any) -> list[Any]:
    """Flattens what the user passed into a list with one item for each run, list of rows or data frame."""
    if isinstance(runs, str | Mapping | Run) or hasattr(runs, "notna") or not isinstance(runs, Iterable):
        return [runs]
    items = list(runs)
    if all(isinstance(item, Mapping) for item in items):
        return [items]
    return [source for item in items for source in sources_of(item)]


def _rename(row: Row, name: str) -> None:
    if name != row["condition"]:
        row[OWN_NAME], row["condition"] = own_name(row), name


def _condition_key(row: Row) -> tuple[str, bool]:
    return row["condition"], row.get("probe") is None


def run_names(paths: Sequence[Path | None]) -> list[str]:
    """Names each run by its file's stem, or by its whole path if two stems are the same."""
    names = [f"rows {index}" if path is None else path.stem for index, path in enumerate(paths, 1)]
    names = [str(path) if names.count(name) > 1 else name for name, path in zip(names, paths, strict=True)]
    return [f"{name} ({names[:i].count(name) + 1})" if name in names[:i] else name for i, name in enumerate(names)]


def _opened(source: Any) -> Run | list[Mapping[str, Any]]:
    if isinstance(source, str | os.PathLike):
        return Run(source)
    if hasattr(source, "notna"):  # a data frame, which has NaN where a row has None
        return list(source.astype(object).where(source.notna(), None).to_dict("records"))
    if not isinstance(source, Run | list):
        raise InputError(f"expected run files, rows or a data frame, not {type(source).__name__}.")
    return source


def _read(part: Run | list[Mapping[str, Any]], rules: str | None) -> list[Row]:
    if isinstance(part, Run):
        return [*part.rows(rules=rules), *part.probe_rows()]
    if rules is not None and any(row.get("rules", rules) != rules for row in part):
        raise InputError(f"these rows were not scored under the {rules!r} rules. Pass the run file itself.")
    return [{"condition": row.get("agent", "agent"), **row} for row in part]


def _path(source: Any) -> Path | None:
    return source.path if isinstance(source, Run) else Path(source) if isinstance(source, str | os.PathLike) else None


def names_a_run(path: Path) -> bool:
    """Whether a word names a run file, and not a condition. A missing .db file counts, so that it gets an error."""
    try:
        return path.suffix == ".db" or bool(Run(path))
    except (InputError, OSError):
        return False


def with_baseline_run(sources: Sequence[Any], baseline: Any) -> tuple[list[Any], str | None]:
    """If the baseline is a run file, adds it to the sources. Returns the sources, and that run's name or None."""
    path = _path(baseline)
    if path is None or (isinstance(baseline, str) and not names_a_run(path)):
        return list(sources), None
    paths = [_path(source) for source in sources]
    place = next((index for index, other in enumerate(paths) if other and other.resolve() == path.resolve()), None)
    if place is None:
        return [baseline, *sources], RunName(run_names([path, *paths])[0])
    if len(sources) == 1:
        raise InputError(
            f"{path} is the only run. Add the run to check, or name one of its conditions as the baseline."
        )
    return list(sources), RunName(run_names(paths)[place])
