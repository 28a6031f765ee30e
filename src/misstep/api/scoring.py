"""Scores episodes that were played elsewhere, and finds loops in them."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Unpack

from misstep.api.settings import WorldSettings, checked_world_settings
from misstep.core.fields import label as checked_label
from misstep.core.protocols import AnyWorld
from misstep.core.row import Row
from misstep.core.scorer import RULES
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.logs.fields import FieldNames
from misstep.reporting.terminal.loops import calibration
from misstep.scoring.rows import Scores, ScoringProgress, gather, warn_of_unread, with_tasks
from misstep.scoring.tracing import not_all_read, trace_logs


def score(
    walks: PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]],
    worlds: PathLike | Iterable[AnyWorld] | None = None,
    *,
    env: str | Callable[..., Any] | None = None,
    references: PathLike | None = None,
    outcomes: PathLike | None = None,
    predictions: PathLike | None = None,
    label: str | None = None,
    fields: Mapping[str, str] | Sequence[str] | None = None,
    read_only: Sequence[str] | None = None,
    changing: Sequence[str] | None = None,
    rules: str = "released",
    budget: float | None = None,
    chance: bool = False,
    out: PathLike | None = None,
    replace: bool = False,
    as_repeats: bool = False,
    **settings: Unpack[WorldSettings],
) -> Scores:
    """Scores episodes that were played elsewhere.

    Records with `moves` or `scenes`, or with `actions` for an `env`, are walks, and are judged step by step. Anything
    else is a log. A log is judged in `env` if you name one, and is otherwise diagnosed by what its task needed.

    Parameters
    ----------
    walks
        A file or a folder, a list of those, or a list of walks.
    worlds
        The worlds on which the walks were played, or a file of them.
    env
        The environment in which the episodes were played, such as "alfworld".
    references
        A file that says what each task needed: a patch, calls or an answer. Or `successes`, to use the other episodes.
    outcomes
        A file that gives each episode's outcome by its id.
    predictions
        A SWE-bench predictions file, with the agent's patch for each task.
    label
        The agent's name. By default it is an episode's agent field, or else the name of a log's file or folder.
    fields
        The names of a log's fields, if they are not the usual ones, such as `{"action": "command"}`.
    read_only
        The tools that only read, and so are not needs. By default this is guessed from their names.
    changing
        The tools that change something, whatever their names suggest.
    rules
        released (the authors' scorer) or written (the paper's formula).
    budget
        Score only as many moves as this multiple of a world's open cells. By default, all are scored.
    chance
        Also judge the moves not made, for forced errors, chance rates, lapses and wasted steps. It is slower.
    out
        Also store the episodes in this run file, for compare, report and show. It implies `chance`.
    replace
        These episodes correct the stored ones of the same agent and task, and take their place.
    as_repeats
        These episodes are further trials of an agent and task that are already stored.
    **settings
        Other ways to name the worlds, as for `misstep.worlds`, such as `suite="paper"`.

    Returns
    -------
    Scores
        A list with a row for each episode, in order. An episode's own fields are passed through.

    Examples
    --------
    >>> rows = misstep.score("episodes.jsonl", out="episodes.db")
    """
    check_choice("rules", rules, RULES)
    if (replace and as_repeats) or ((replace or as_repeats) and out is None):
        raise InputError("give either --replace or --as-repeats, along with --out.")
    label = None if label is None else checked_label(label, "the label").strip()
    given = {"env": env, "worlds": worlds, **checked_world_settings(settings)}
    selection = {key: value for key, value in given.items() if value is not None}
    paths, records = _paths_and_records(walks)
    needs: dict[str, Any] = {
        "references": references,
        "predictions": predictions,
        "read_only": read_only,
        "changing": changing,
    }
    for_needs = _flags(needs)
    if for_needs and (selection or records):
        raise InputError(f"{for_needs} is for files of logs, diagnosed with no --env and no worlds. Leave one out.")
    asked, progress, scorer = bool(for_needs or fields), ScoringProgress(), None
    from_logs = bool(paths)
    if selection or not (paths and asked):  # the environments take long to import, and a diagnosis needs none
        from misstep.envs.walk_scoring import WalkScorer
        from misstep.scoring.walks import holds_logs, judged_logs, judged_walks

        from_logs = from_logs and holds_logs(paths, selection, asked, skip=outcomes)
        scorer = WalkScorer(rules, budget, chance or out is not None)
    episodes: Iterable[Any]
    if scorer and not from_logs:
        episodes = judged_walks(paths, records, selection, scorer, label, outcomes)
    elif scorer and selection:
        episodes = judged_logs(paths, selection, scorer, label, outcomes, fields, progress.on_file)
    elif for_maps := _flags({"budget": budget, "chance": chance, "rules": rules != "released"}):
        raise InputError(f"{for_maps} is for steps on a map, and these are logs. Leave it out, or name their --env.")
    else:
        from misstep.scoring.diagnosing import diagnose_logs

        found = diagnose_logs(paths, outcomes=outcomes, label=label, fields=fields, on_file=progress.on_file, **needs)
        episodes = with_tasks(found)

    with ExitStack() as stack:
        recorder = None
        if out is not None:
            from misstep.store.recording import Options, recording

            recorder = stack.enter_context(recording(out, paths, Options(budget, rules, replace, as_repeats)))
        scores = gather(progress.count(episodes), Scores(from_logs), recorder)
    if scorer:
        scorer.warn(storing=out is not None)
    warn_of_unread(scores.unread)
    if recorder:
        logging.getLogger("misstep").info(recorder.summary())
    return scores


def _paths_and_records(given: Any) -> tuple[list[PathLike], list[Any]]:
    items: list[Any] = [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
    return (items, []) if all(isinstance(item, str | os.PathLike) for item in items) else ([], items)


def _flags(values: Mapping[str, object]) -> str | None:
    """The flag of the first value that was given, if any was."""
    return next((f"--{name.replace('_', '-')}" for name, value in values.items() if value), None)


def trace(
    *paths: PathLike,
    exempt: Iterable[str] = (),
    stale_threshold: int = 3,
    repeat_threshold: int = 4,
    window: int = 12,
    noise: Iterable[str] = (),
    wait_limit: int = 100,
    outcomes: PathLike | None = None,
    fields: FieldNames | None = None,
    strict: bool = False,
    html: PathLike | None = None,
) -> list[Row]:
    """Finds the episodes in which an agent went round in circles.

    Parameters
    ----------
    *paths
        Files, folders, or `-` for standard input.
    exempt
        Tools that may repeat, such as those that poll. `*` matches anything.
    stale_threshold
        The stale score that raises the alarm.
    repeat_threshold
        How many times one failure, or the same data, must come to raise the alarm.
    window
        The number of steps within which different calls must get that result.
    noise
        Regular expressions for text to ignore in calls and results.
    wait_limit
        How many waits and polls in a row are passed over. With 0, waiting loops like any other call.
    outcomes
        A CSV or JSON file with each episode's id and success, for logs that do not hold them.
    fields
        The log's own names for its parts, such as `{"action": "command", "observation": "screen"}`.
    strict
        Raise InputError if any episode could not be read. Otherwise each is named in a warning, and has no row.
    html
        Also write a page to this file, on which every episode opens.

    Returns
    -------
    list[Row]
        A row for each episode, in order, which says whether it loops and lists its alarms.

    Examples
    --------
    >>> rows = misstep.trace("logs", outcomes="outcomes.csv")
    >>> [row["id"] for row in rows if row["looping"]]
    """
    thresholds = {"stale_threshold": stale_threshold, "repeat_threshold": repeat_threshold, "window": window}
    settings = {**thresholds, "exempt": exempt, "noise": noise, "wait_limit": wait_limit}
    rows: list[Row] = []
    unread = trace_logs(paths, settings, rows.append, outcomes=outcomes, fields=fields, html=html, strict=strict)
    if unread and strict:
        raise InputError(not_all_read(unread))
    return rows


def calibrate_loops(rows: Iterable[Row], *, stale_threshold: int = 3, repeat_threshold: int = 4) -> list[Row]:
    """Counts the failures caught and the false alarms raised at thresholds near the given ones.

    Parameters
    ----------
    rows
        The rows from `trace`, with outcomes.
    stale_threshold
        The stale threshold in use. It is varied while the other stays as it is.
    repeat_threshold
        The repeat threshold in use, which is varied in the same way.

    Returns
    -------
    list[Row]
        A row for each pair of thresholds, which also says what a plain cap on the steps would catch.

    Examples
    --------
    >>> misstep.calibrate_loops(misstep.trace("logs", outcomes="outcomes.csv"))
    """
    return calibration(rows, stale_threshold, repeat_threshold)
