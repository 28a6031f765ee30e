"""Tells walks from logs, and turns either into walks that are judged step by step."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.envs.adapters import adapter_of
from misstep.envs.selection import env_name, one_value_each
from misstep.envs.spellings import Spellings
from misstep.envs.walk_files import holds_walks, walk_files, walk_records
from misstep.envs.walk_scoring import Contradiction, ScoredWalk, WalkReader, WalkScorer, is_recording
from misstep.envs.walks import OUTCOME_FIELDS, Walk, claimed_success
from misstep.errors import InputError
from misstep.io.lines import PathLike, at, file_name
from misstep.io.text import count
from misstep.logs.labels import Labels
from misstep.logs.outcomes import Outcomes, with_outcomes
from misstep.logs.reading import read_logs
from misstep.scoring.rows import Unjudged
from misstep.store.logs import own_fields
from misstep.store.trials import trial_of

_MOST_CONTRADICTED = 0.1  # with a larger share, the episodes that are left would be a biased sample
_USAGE = ("tokens", "input_tokens", "output_tokens", "cost")


def holds_logs(paths: Sequence[PathLike], selection: Mapping[str, Any], asked: bool, skip: PathLike | None) -> bool:
    """Whether the files are logs, which they are unless the first holds walks. `asked` means a flag for logs is set."""
    env = selection.get("env")
    adapter = None if env is None else adapter_of(env_name(env))
    if selection and not (adapter and adapter.read_log):
        if asked:
            raise InputError("--fields is for logs, and these worlds take only walks. Leave it out.")
        return False
    replayed = bool(adapter and adapter.worlds)
    first = next(walk_files(paths, skip), None)
    if asked or first is None:
        return True
    if not os.path.isfile(first):  # noqa: PTH113 - a stream can be read only once, so it cannot be looked at
        return adapter is not None and not replayed
    return not holds_walks(first, replayed)


def judged_walks(
    paths: Sequence[PathLike],
    records: Sequence[Any],
    selection: Mapping[str, Any],
    scorer: WalkScorer,
    label: str | None,
    outcomes: PathLike | None,
) -> Iterator[ScoredWalk]:
    """Reads and scores walks. One bad walk refuses them all, since misstep's own formats are exact."""
    walks = _read_walks(paths, records, WalkReader(selection), outcomes)
    if label is not None:
        walks = [walk._replace(fields={**walk.fields, "agent": label}) for walk in walks]
    if outcomes is not None:
        walks = _with_outcomes(walks, outcomes)
    _check_spellings(walks)
    return _without_contradictions(walks, scorer)


def _read_walks(
    paths: Sequence[PathLike], records: Sequence[Any], reader: WalkReader, skip: PathLike | None
) -> list[Walk]:
    given = ((f"walk {number}", record, None) for number, record in enumerate(records, 1))
    in_files = ((*found, os.fspath(file)) for file in walk_files(paths, skip) for found in walk_records(file))
    walks = []
    for number, (place, record, file) in enumerate(chain(given, in_files), 1):
        with at(place):
            walks.append(reader.read(place, record, number)._replace(file=file))
    if not walks:
        raise InputError(f"{', '.join(map(file_name, paths)) or 'the list'} holds no walks.")
    return walks


def _with_outcomes(walks: Sequence[Walk], path: PathLike) -> list[Walk]:
    """Gives each walk its outcome from the file, found by its own id or its world's, with or without its trial."""

    outcomes, joined = Outcomes(path), []
    for walk in walks:
        trial = trial_of(walk.fields)
        names = dict.fromkeys(str(name) for name in (walk.fields.get("id"), walk.world.id) if name is not None)
        success = outcomes.lookup([*(f"{name}/{trial}" for name in names if trial), *names])
        others = {key: value for key, value in walk.fields.items() if key not in OUTCOME_FIELDS}
        joined.append(walk if success is None else walk._replace(fields={**others, "success": success}))
    outcomes.check_joined()
    return joined


def _check_spellings(walks: Sequence[Walk]) -> None:
    """Refuses two spellings of one agent's name, or of one recorded world's id."""
    agents, ids = Spellings("agent"), Spellings("id")
    for walk in walks:
        if isinstance(agent := walk.fields.get("agent"), str):
            agents.check(agent.strip(), walk.place)
        if is_recording(walk.world):
            ids.check(walk.world.id, walk.place)


def _without_contradictions(walks: Sequence[Walk], scorer: WalkScorer) -> Iterator[ScoredWalk]:
    contradictions = []
    for walk in walks:
        try:
            yield scorer.score(walk)
        except Contradiction as error:
            contradictions.append(f"{walk.place}: {error}")
    if contradictions:
        raise _contradicted(contradictions, sum(claimed_success(walk.fields) is not None for walk in walks))


def _contradicted(contradictions: Sequence[str], with_outcome: int) -> InputError:
    return InputError(
        f"{contradictions[0]}\nThe outcome differs in {len(contradictions):,} of the {count(with_outcome, 'episode')} "
        "with a recorded one, so none was scored."
    )


def judged_logs(
    paths: Sequence[PathLike],
    selection: Mapping[str, Any],
    scorer: WalkScorer,
    label: str | None,
    outcomes: PathLike | None,
    fields: Mapping[str, str] | Sequence[str] | None,
    on_file: Callable[[int, int], None],
) -> Iterator[ScoredWalk | Unjudged]:
    """Scores logs in an environment. An episode that can't be read, or contradicts its outcome, is left unscored."""

    env = env_name(selection["env"])
    family, _, name = env.partition(":")
    read_log, settings = adapter_of(env).read_log, one_value_each(selection.get("generate"))
    assert read_log
    if others := selection.keys() - {"env", "generate"}:
        raise InputError(f"a log says which world it was played on, so leave out --{min(others).replace('_', '-')}.")
    labels, ids = Labels(paths, label), Spellings("id")
    contradictions, with_outcome = [], 0
    for episode in with_outcomes(
        read_logs(paths, fields=fields, env=family, skip=[outcomes], on_file=on_file), outcomes
    ):
        if isinstance(episode, UnreadEpisode):
            yield Unjudged(replace(episode, agent=labels.of(episode)), None)
            continue
        episode.agent = labels.of(episode)
        with_outcome += episode.success is not None
        place = episode.file if episode.id == episode.file else f"{episode.file}, episode {episode.id}"
        walk = None
        try:
            walk = read_log(name, settings, episode)
            scored = scorer.score(walk._replace(place=place, file=episode.file, fields=_log_fields(episode, walk)))
        except InputError as error:
            if isinstance(error, Contradiction):
                contradictions.append(f"{place}: {error}")
            unread = UnreadEpisode(place, str(error), episode.file, episode.task_id, episode.agent)
            yield Unjudged(unread, walk and walk.world)
        else:
            ids.check(walk.world.id, place)
            yield scored
    if len(contradictions) > max(1, _MOST_CONTRADICTED * with_outcome):
        raise _contradicted(contradictions, with_outcome)


def _log_fields(episode: LoggedEpisode, walk: Walk) -> dict[str, Any]:

    known = {name: value for name in ("success", *_USAGE) if (value := getattr(episode, name)) is not None}
    own = {name: value for name, value in own_fields(episode).items() if name not in OUTCOME_FIELDS}
    return {**own, **known, **walk.fields, "agent": episode.agent}
