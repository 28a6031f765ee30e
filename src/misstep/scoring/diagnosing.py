"""Diagnoses logged episodes: joins each with its outcome, patch and references, and finds its needs and loops."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from misstep.core.diagnosis import DiagnosedEpisode, DiagnosisColumns
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.core.needs.calls import CallNeed, ToolKinds
from misstep.core.needs.diagnose import diagnose, diagnosis_columns
from misstep.core.needs.record import EpisodeRecord, Need
from misstep.core.needs.reference import Reference, read_reference, reference_from
from misstep.errors import InputError
from misstep.io.lines import STANDARD_INPUT, PathLike
from misstep.io.text import count
from misstep.logs.fields import FieldNames
from misstep.logs.labels import Labels, own_task_id
from misstep.logs.names import is_off_the_scale
from misstep.logs.outcomes import with_outcomes
from misstep.logs.reading import read_logs
from misstep.logs.scan import Read
from misstep.logs.task_files import ByTask, read_predictions, read_references
from misstep.logs.values import as_tuple
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor
from misstep.loops.secrets import HIDDEN, masked, secrets_of

SUCCESSES = "successes"
_log = logging.getLogger("misstep")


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
    """Yields each episode of the logs with its diagnosis. It may raise after the last, once all ids are known."""
    tools = ToolKinds(as_tuple(read_only), as_tuple(changing))
    file = None if references == SUCCESSES else references
    listed = None if file is None else ByTask(file, read_references(file, tools))
    predicted = {} if predictions is None else read_predictions(predictions)
    diagnoser = Diagnoser(paths, label, tools, listed)
    beside = [file, outcomes, predictions]

    def joined(notify: bool) -> Iterator[Read]:
        patches = None if predictions is None else ByTask(predictions, predicted)
        for episode in with_outcomes(read_logs(paths, fields=fields, skip=beside, on_file=on_file), outcomes, notify):
            if isinstance(episode, LoggedEpisode):
                if patches and (patch := patches.find(episode)) is not None:
                    episode.patch = patch
                _check_reward(episode)
            yield episode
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
    """Refuses a reward above 1, since its scale does not say which episodes succeeded."""
    if episode.success is None and is_off_the_scale(reward := episode.fields.get("reward")):
        raise InputError(
            f"{episode.file}, episode {episode.id} has a reward of {reward}, and only on a scale up to 1 does a reward "
            "tell a success. Say which episodes succeeded, with --outcomes FILE or --fields success=NAME."
        )


class Diagnoser:
    """Diagnoses episodes. Their references come from a file, else from other successes, else from their own logs."""

    def __init__(
        self,
        paths: Sequence[PathLike],
        label: str | None = None,
        tools: ToolKinds | None = None,
        listed: ByTask[list[Reference]] | None = None,
    ) -> None:
        self.labels = Labels(paths, label)
        self._tools, self._listed = tools or ToolKinds(), listed
        self._successes: dict[str, dict[int, Reference]] | None = None  # by task, and by place among the episodes
        self._episodes = self._referenced = 0
        self._without_results: list[str] = []

    def learn_from(self, episodes: Iterable[Read]) -> None:
        """Takes each success as a reference for its task. The same episodes must then be diagnosed in this order."""
        self._successes = {}
        for place, episode in enumerate(one for one in episodes if isinstance(one, LoggedEpisode)):
            if episode.success:
                reference = reference_from(EpisodeRecord(episode), self._tools)
                self._successes.setdefault(own_task_id(episode), {})[place] = reference
        if not self._successes:
            raise InputError("no episode is known to have succeeded, so none can be a reference. Add --outcomes FILE.")

    def diagnose(self, episode: LoggedEpisode, watch: EpisodeWatch) -> DiagnosedEpisode:
        references, record, alarm = self._references(episode), EpisodeRecord(episode), watch.first_alarm
        self._episodes += 1
        self._referenced += bool(references)
        if references and record.lacks_results():
            references = []
            self._without_results.append(str(episode.id))
        episode.agent = self.labels.of(episode)
        episode.task_id = own_task_id(episode)
        steps = sum(len(turn.calls) for turn in episode.turns)
        held_to = references if self._successes is None else [*self._successes.get(episode.task_id, {}).values()]
        columns = {
            "success": episode.success,
            **_masked(diagnosis_columns(record, diagnose(record, references))),
            "reference_id": _digest(held_to) if references else None,
            "steps": steps,
            "looping": alarm is not None,
            "loop_reason": alarm and alarm.reason,
            "first_alarm_step": alarm and alarm.step,
            "steps_after_alarm": alarm and steps - alarm.step,
            "alarm_count": watch.alarm_count,
            "peak_stale": watch.peak_stale,
            "peak_repeats": watch.peak_repeats,
            "tokens": episode.tokens,
            "input_tokens": episode.input_tokens,
            "output_tokens": episode.output_tokens,
            "cost": episode.cost,
        }
        return DiagnosedEpisode(episode, cast(DiagnosisColumns, columns), watch.alarms)

    def _references(self, episode: LoggedEpisode) -> list[Reference]:
        if self._listed:
            return self._listed.find(episode) or []
        if self._successes is not None:
            others = self._successes.get(own_task_id(episode), {})
            return [reference for place, reference in others.items() if place != self._episodes]
        if episode.reference is None:
            return []
        try:
            return [read_reference(episode.reference, self._tools)]
        except InputError as error:
            _log.warning("%s, episode %s has no diagnosis, since %s", episode.file, episode.id, error)
            return []

    def give_notices(self) -> None:
        if ids := self._without_results:
            _log.warning(
                "%s got no diagnosis, such as %r, because the log omits the results of many calls. "
                "Log each result, since a result is what shows the agent its evidence.",
                count(len(ids), "episode"),
                ids[0],
            )
        if self._tools.guessed:
            _log.info(
                "By their names, these tools only read or hand over, so their calls are not needs: %s. "
                "If one changes something, name it with --changing. Name other tools that only read with --read-only.",
                ", ".join(sorted(self._tools.guessed)),
            )
        if self._successes is not None and (left := self._episodes - self._referenced):
            _log.info("%s had no other success on the same task, and so got no diagnosis.", count(left, "episode"))


def _digest(references: Sequence[Reference]) -> str:
    """An id for a set of references, which depends on their needs and evidence, but not on their order."""
    listed = sorted(sorted(_need_key(need) for need in reference.needs) for reference in references)
    return "ref-" + sha256(ascii(listed).encode()).hexdigest()[:12]


def _need_key(need: Need) -> str:
    return repr((str(need.call), need.evidence) if isinstance(need, CallNeed) else need)


def _masked(value: Any, label: str = "", secrets: Sequence[str] = ()) -> Any:
    """Hides likely secrets in a row's value, since rows are exported and shown."""
    if isinstance(value, dict):
        secrets = secrets_of(value["name"]) if label == "need_readings" else secrets
        labels = dict.fromkeys(("expected", "actual"), value.get("argument", ""))
        return {key: _masked(item, labels.get(key) or key, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, label, secrets) for item in value]
    if not isinstance(value, str):
        return value
    return HIDDEN if value in secrets or value in secrets_of(f'{label}="{value}"') else masked(value)
