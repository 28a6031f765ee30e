"""Scoring episodes that were played elsewhere: walks, logs in an environment, and logs by their needs."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.fields import label as checked_label
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.protocols import World
from misstep.core.row import Row
from misstep.core.scorer import RULES
from misstep.envs.adapters import setting_with_level
from misstep.envs.spellings import Spellings
from misstep.envs.walk_scoring import ScoredWalk, WalkScorer
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.io.text import count
from misstep.scoring.progress import ScoringProgress
from misstep.scoring.walks import Unjudged, holds_logs, judged_logs, judged_walks

if TYPE_CHECKING:
    from misstep.store.recording import Recorder

_MOST_NAMED = 60  # of the episodes that could not be read
_log = logging.getLogger("misstep")


class Scores(list[Row]):
    """The rows that `score` gives.

    `unread` lists the episodes that could not be read, each with its `place` and `cause`. `from_logs` tells whether the
    episodes came from logs, and not from walks.
    """

    def __init__(self, from_logs: bool) -> None:
        super().__init__()
        self.from_logs = from_logs
        self.unread: list[UnreadEpisode] = []


def score(
    walks: PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]],
    worlds: PathLike | Iterable[World] | None = None,
    *,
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
    **selection: Any,
) -> Scores:
    """Scores episodes that were played elsewhere. Gives one row each, in order, with their other fields passed through.

    Records with `moves` or `scenes`, or with `actions` for an `env`, are walks, and are judged step by step. Anything
    else is a log. A log is judged in `env` if you name one, and is otherwise diagnosed by what its task needed.

    Parameters
    ----------
    walks
        A file or a folder, a list of those, or a list of walks.
    worlds, selection
        A world file, or worlds. Or name them as for `misstep.worlds`, such as `suite="paper"` or `env="alfworld"`.
    references
        A file that says what each task needed. "successes" uses the other episodes of the task.
    outcomes
        A file that gives each episode's outcome by its id.
    predictions
        A SWE-bench predictions file, with the agent's patch for each task.
    label
        The agent's name. By default, it is an episode's `agent` field.
    fields
        The names of a log's fields, if they are not the usual ones, such as `{"action": "command"}`.
    read_only, changing
        The tools that only read, and those that change something.
    rules
        released or written.
    budget
        Scores only the steps that this multiplier allows. By default, all.
    chance
        Also judges the moves not made, for forced errors, chance rates, lapses and wasted steps.
    out
        A run file to store them in. It implies `chance`.
    replace, as_repeats
        Where `out` holds other episodes of the same agent and task, replaces those, or adds these as repeats.

    Examples
    --------
    >>> rows = misstep.score("episodes.jsonl", out="episodes.db")
    """
    check_choice("rules", rules, RULES)
    if (replace and as_repeats) or ((replace or as_repeats) and out is None):
        raise InputError("give either --replace or --as-repeats, along with --out.")
    label = None if label is None else checked_label(label, "the label").strip()
    selection = {key: value for key, value in {"worlds": worlds, **selection}.items() if value is not None}
    paths, records = _paths_and_records(walks)
    needs = {"references": references, "predictions": predictions, "read_only": read_only, "changing": changing}
    for_needs = _flags(needs)
    if for_needs and (selection or records):
        raise InputError(f"{for_needs} is for files of logs, diagnosed with no --env and no worlds. Leave one out.")
    from_logs = bool(paths) and holds_logs(paths, selection, asked=bool(for_needs or fields), skip=outcomes)

    episodes: Iterable[ScoredWalk | DiagnosedEpisode | Unjudged]
    progress = ScoringProgress()
    scorer = WalkScorer(rules, budget, chance or out is not None)
    if not from_logs:
        episodes = judged_walks(paths, records, selection, scorer, label, outcomes)
    elif selection:
        episodes = judged_logs(paths, selection, scorer, label, outcomes, fields, progress.on_file)
    elif for_maps := _flags({"budget": budget, "chance": chance, "rules": rules != "released"}):
        raise InputError(f"{for_maps} is for steps on a map, and these are logs. Leave it out, or name their --env.")
    else:
        episodes = _diagnosed_logs(
            paths, outcomes=outcomes, label=label, fields=fields, on_file=progress.on_file, **needs
        )

    with nullcontext() if out is None else _recording(out, paths, budget, rules, replace, as_repeats) as recorder:
        scores = _gather(progress.count(episodes), Scores(from_logs), recorder)
    scorer.warn(storing=out is not None)
    if scores.unread:
        heading = f"{count(len(scores.unread), 'episode')} could not be read, and went unscored:"
        _log.warning("\n".join([heading, *_by_cause(scores.unread)]))
    if recorder:
        _log.info(recorder.summary())
    return scores


def _recording(out: PathLike, paths: Sequence[PathLike], *options: Any) -> Any:
    from misstep.store.recording import Options, recording

    return recording(out, paths, Options(*options))


def _paths_and_records(given: Any) -> tuple[list[PathLike], list[Any]]:
    items = [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
    return (items, []) if all(isinstance(item, str | os.PathLike) for item in items) else ([], items)


def _flags(values: Mapping[str, object]) -> str | None:
    """The first that was given."""
    return next((f"--{name.replace('_', '-')}" for name, value in values.items() if value), None)


def _diagnosed_logs(paths: Sequence[PathLike], **options: Any) -> Iterator[DiagnosedEpisode | Unjudged]:
    from misstep.scoring.diagnosing import diagnose_logs
    from misstep.store.logs import LoggedTask, task_of

    tasks = Spellings("task")
    for one in diagnose_logs(paths, **options):
        if isinstance(one, UnreadEpisode):
            yield Unjudged(one, None if one.task_id is None else LoggedTask(one.task_id))
        else:
            tasks.check(task_of(one.episode).id, one.episode.file)
            yield one


def _gather(
    episodes: Iterable[ScoredWalk | DiagnosedEpisode | Unjudged], scores: Scores, recorder: "Recorder | None"
) -> Scores:
    """Keeps each episode's row only, so that memory does not grow with the logs."""
    if scores.from_logs:
        from misstep.store.logs import diagnosed_row
        from misstep.store.trials import Repeats, trial_of

        repeats: dict[object, Repeats] = defaultdict(Repeats)
    levels: list[tuple[Row, str]] = []
    for one in episodes:
        if isinstance(one, Unjudged):
            scores.unread.append(one.unread)
            if recorder:
                recorder.add_unread(*one)
        elif isinstance(one, ScoredWalk):
            scores.append(one.row)
            levels.append((one.row, one.walk.world.env))
            if recorder:
                recorder.add_walk(one.walk, one.episode)
        else:
            episode = one.episode
            repeat = repeats[episode.agent, episode.task_id].next_for(trial_of({"trial": episode.trial}))
            scores.append(diagnosed_row(one, repeat))
            if recorder:
                recorder.add_diagnosed(one)
    if not scores:
        raise InputError("\n".join(["no episode could be scored.", *_by_cause(scores.unread)]))
    if len({env for _, env in levels}) > 1:
        for row, env in levels:
            row["setting"] = setting_with_level(row["setting"], env)
    return scores


def _by_cause(unread: Sequence[UnreadEpisode]) -> list[str]:
    """Lines that name the episodes under each cause. The rarest cause comes first, so that no other hides it."""
    places = defaultdict(list)
    for one in unread:
        places[one.cause].append(one.place)
    causes = sorted(places, key=lambda cause: len(places[cause]))
    most = max(1, _MOST_NAMED // len(causes))
    lines, named = [], 0
    for cause in causes[:_MOST_NAMED]:
        *others, last = shown = places[cause][:most]
        lines += [*(f"  {place}," for place in others), f"  {last}: {cause}"]
        named += len(shown)
    if named < len(unread):
        lines.append(
            f"  There are {len(unread) - named:,} more. With --out, misstep.Run(FILE).unread() lists them all."
        )
    return lines
