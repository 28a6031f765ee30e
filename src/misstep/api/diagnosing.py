"""Diagnoses logged episodes: joins each with its outcome, patch and references, and reads its needs and loops."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from misstep.api.diagnoser import Diagnoser
from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.core.needs.calls import ToolKinds
from misstep.errors import InputError
from misstep.io.lines import STANDARD_INPUT, PathLike
from misstep.logs.by_task import ByTask
from misstep.logs.fields import FieldNames
from misstep.logs.names import is_off_the_scale
from misstep.logs.outcomes import Outcomes
from misstep.logs.reading import read_logs
from misstep.logs.references import read_predictions, read_references
from misstep.logs.scan import Read
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor

SUCCESSES = "successes"


def diagnose_logs(
    paths: Sequence[PathLike],
    *,
    references: PathLike | None = None,
    outcomes: PathLike | None = None,
    predictions: PathLike | None = None,
    label: str | None = None,
    fields: FieldNames | None = None,
    read_only: Iterable[str] | None = None,
    changing: Iterable[str] | None = None,
    on_file: Callable[[int, int], None] | None = None,
) -> Iterator[DiagnosedEpisode | UnreadEpisode]:
    """Each episode of the logs with its diagnosis, in order. It may refuse after the last, when all ids are known."""
    tools = ToolKinds(_names(read_only), _names(changing))
    file = None if references == SUCCESSES else references
    listed = None if file is None else ByTask(file, read_references(file, tools))
    predicted = {} if predictions is None else read_predictions(predictions)
    diagnoser = Diagnoser(paths, label, tools, listed)
    beside = [file, outcomes, predictions]

    def joined(notify: bool) -> Iterator[Read]:
        known = None if outcomes is None else Outcomes(outcomes)
        patches = None if predictions is None else ByTask(predictions, predicted)
        for episode in read_logs(paths, fields=fields, skip=beside, on_file=on_file):
            if isinstance(episode, LoggedEpisode):
                if known:
                    known.join(episode)
                if patches and (patch := patches.find(episode)) is not None:
                    episode.patch = patch
                _check_reward(episode)
            yield episode
        if known and notify:
            known.check_joined()
        if patches and notify:
            patches.check("prediction", "Their patches are taken from their logs.")
            if id := patches.shared_id():
                raise InputError(f"several episodes of {id!r} have one prediction. Score each run with its own file.")

    if references == SUCCESSES:
        if STANDARD_INPUT in paths or not all(Path(path).is_dir() or Path(path).is_file() for path in paths):
            raise InputError("--references successes reads the logs twice. Name files or folders, and not a pipe.")
        diagnoser.learn_from(joined(notify=False))
    for episode in joined(notify=True):
        if isinstance(episode, UnreadEpisode):
            yield replace(episode, agent=diagnoser.labels.of(episode))
        else:
            yield diagnoser.diagnose(episode, EpisodeWatch(episode, LoopMonitor()).watch())
    if listed:
        listed.check("reference", "They have no diagnosis.")
    diagnoser.give_notices()


def _check_reward(episode: LoggedEpisode) -> None:
    """Scoring on would count the rewards of 0 as failures, and no episode as a success."""
    if episode.success is None and is_off_the_scale(reward := episode.fields.get("reward")):
        raise InputError(
            f"{episode.file}, episode {episode.id} has a reward of {reward}, and only on a scale up to 1 does a reward "
            "tell a success. Say which episodes succeeded, with --outcomes FILE or --fields success=NAME."
        )


def _names(given: Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
