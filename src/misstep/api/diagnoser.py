"""Chooses each logged episode's references, and makes the fields of its row."""

import logging
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, cast

from misstep.core.diagnosis import DiagnosedEpisode, DiagnosisColumns
from misstep.core.logged_episode import LoggedEpisode
from misstep.core.needs.calls import CallNeed, ToolKinds
from misstep.core.needs.diagnose import diagnose, diagnosis_columns
from misstep.core.needs.readings import Need
from misstep.core.needs.record import EpisodeRecord
from misstep.core.needs.reference import Reference, read_reference, reference_from
from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.io.text import count
from misstep.logs.by_task import ByTask
from misstep.logs.labels import Labels
from misstep.logs.metadata import own_task_id
from misstep.logs.scan import Read
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.secrets import HIDDEN, masked, secrets_of

_log = logging.getLogger("misstep")


class Diagnoser:
    """An episode's references are those that are `listed`, else the other successes, else its log's own."""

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
        columns = {
            "success": episode.success,
            **_masked(diagnosis_columns(record, diagnose(record, references))),
            "reference_id": _digest(references) if references and self._successes is None else None,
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
    """Tells whether two episodes were held to the same needs. Evidence counts, and the order of the needs does not."""
    listed = sorted(sorted(_need_key(need) for need in reference.needs) for reference in references)
    return "ref-" + sha256(ascii(listed).encode()).hexdigest()[:12]


def _need_key(need: Need) -> str:
    return repr((str(need.call), need.evidence) if isinstance(need, CallNeed) else need)


def _masked(value: Any, label: str = "", secrets: Sequence[str] = ()) -> Any:
    """Rows are exported and shown, so they hold no likely secret, also where it stands apart from its label."""
    if isinstance(value, dict):
        secrets = secrets_of(value["name"]) if label == "need_readings" else secrets
        labels = dict.fromkeys(("expected", "actual"), value.get("argument", ""))
        return {key: _masked(item, labels.get(key, key), secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, label, secrets) for item in value]
    if not isinstance(value, str):
        return value
    return HIDDEN if value in secrets or value in secrets_of(f'{label}="{value}"') else masked(value)
