"""Reads many logs. A file or an episode that cannot be read is named, and does not stop the others."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.errors import InputError
from misstep.io.lines import STANDARD_INPUT, PathLike
from misstep.io.text import count
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.fields import FieldNames, Fields
from misstep.logs.formats import reader_classes
from misstep.logs.labels import NUMBER_IN_FILE
from misstep.logs.readers import balrog
from misstep.logs.readers.base import OtherLogs
from misstep.logs.records import followed_records
from misstep.logs.scan import Read, Scan
from misstep.logs.sources import Source, find_sources
from misstep.logs.unread import NotALogError, looks_like_a_log, not_a_log, other_kind

_log = logging.getLogger("misstep")


def read_logs(
    paths: Sequence[PathLike],
    *,
    fields: FieldNames | None = None,
    env: str | None = None,
    skip: Iterable[PathLike | None] = (),
    on_file: Callable[[int, int], None] | None = None,
) -> Iterator[Read]:
    """The episodes in these files and folders, in order, each as soon as it has been read.

    `skip` names files that may lie among the logs and are known to be something else, such as the references.
    With `env`, BALROG's episodes of other environments are passed over. `on_file` is told how many of how many
    files have been read. It raises InputError at the end if the logs gave no step at all.
    """
    renaming, sources = Fields(fields), _of_environment(find_sources(paths, skip), env)
    other_logs = OtherLogs([source.files[0] for source in sources])
    passed_over: list[UnreadEpisode] = []
    held: list[UnreadEpisode] | None = []  # until an episode has been read, since they may be the whole answer
    has_steps = False
    for done, source in enumerate(sources):
        if on_file:
            on_file(done, len(sources))
        for one in _numbered(_read_source(source, Scan(source.name, renaming, other_logs), passed_over)):
            if isinstance(one, LoggedEpisode):
                has_steps = has_steps or _has_steps(one)
                yield from held or ()
                held = None
            if held is not None and isinstance(one, UnreadEpisode):
                held.append(one)
            else:
                yield one
    if held is not None:
        raise _nothing_read(held or passed_over)
    renaming.check_found()
    if not has_steps:
        raise InputError("the logs hold no step. Check that they record the agent's calls or actions, with results.")
    if passed_over:
        first = passed_over[0]
        _log.warning("Passed over %s with no episode, such as %s.", count(len(passed_over), "file"), first.place)


def follow_log(
    paths: Sequence[PathLike], on_open: Callable[[EpisodeBuilder], None], fields: FieldNames | None = None
) -> Iterator[Read]:
    """The episodes of one log that is still growing. `on_open` is shown each unfinished one after each record."""
    sources = find_sources(paths)
    if len(sources) > 1 or sources[0].in_folder:
        raise InputError("only one log can be followed. Name one file, or - for standard input.")
    return Scan(sources[0].name, Fields(fields)).episodes(followed_records(sources[0].files[0]), on_open)


def _of_environment(sources: list[Source], env: str | None) -> list[Source]:
    played_in = {one.name: balrog.environment_of(Path(one.name)) for one in sources if env and one.is_balrog}
    others = Counter(name for name in played_in.values() if name not in (None, env))
    if others:
        listed = ", ".join(f"{name} {number:,}" for name, number in others.most_common())
        _log.info("Passed over %s of other games: %s.", count(others.total(), "episode"), listed)
    return [source for source in sources if played_in.get(source.name) not in others]


def _read_source(source: Source, scan: Scan, passed_over: list[UnreadEpisode]) -> Iterator[Read]:
    blank: list[Read] | None = []  # episodes in which nothing happened, until one turns up in which something did
    try:
        for one in source.episodes(scan):
            if blank is not None and isinstance(one, LoggedEpisode) and _is_blank(one):
                blank.append(one)
            else:
                yield from blank or ()
                yield one
                blank = None
    except NotALogError as error:
        path = Path(source.files[0])
        kind = None if source.files[0] == STANDARD_INPUT else other_kind(path)
        place, cause = (source.name, not_a_log(kind)) if kind else (error.place, error.cause)
        unread = source.unread(cause, place)
        if source.in_folder and not looks_like_a_log(path):
            passed_over.append(unread)
        else:
            yield unread
    except InputError as error:
        yield source.unread(str(error).removeprefix(source.name).lstrip(":, "))
    else:
        if blank:
            yield source.unread("it holds no step and no reply of an agent.")


def _numbered(read: Iterator[Read]) -> Iterator[Read]:
    """Numbers the episodes that are named after a file of several, so that the first is not taken for its only one."""
    head = list(islice(read, 1))
    if head and isinstance(head[0], LoggedEpisode) and head[0].id == head[0].file:
        head += islice(read, 1)
    for number, one in enumerate(chain(head, read), 1):
        if len(head) > 1 and isinstance(one, LoggedEpisode):
            one.fields[NUMBER_IN_FILE] = number
        yield one


def _has_steps(episode: LoggedEpisode) -> bool:
    return any(turn.calls for turn in episode.turns) or any(map(_has_steps, episode.subagents))


def _is_blank(episode: LoggedEpisode) -> bool:
    has_reply = any(turn.role == "assistant" for turn in episode.turns)
    return not (has_reply or episode.subagents or episode.ending) and episode.success is None


def _nothing_read(problems: list[UnreadEpisode]) -> InputError:
    listed = "\n".join(f"{one.place}: {one.cause}" for one in problems[:5])
    more = f"\nand {len(problems) - 5:,} more." * (len(problems) > 5)
    titles = "".join(f"\n  {title}" for title in dict.fromkeys(reader.title for reader in reversed(reader_classes())))
    is_unknown = any(one.cause.startswith("it holds no episode") for one in problems)
    formats = f"\nThese formats are read:{titles}" if is_unknown else ""
    return InputError(f"{listed}{more}{formats}" if problems else "no episode could be read from the logs.")
