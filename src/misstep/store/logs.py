"""The stored form of an episode that was diagnosed from a log: a row, and the whole episode compressed."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

from misstep.core.diagnosis import LOGS, DiagnosedEpisode, DiagnosisColumns
from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn
from misstep.core.row import MEASURED, NAMES, Row
from misstep.io.json_text import digest
from misstep.io.text import printable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COLUMNS = tuple(DiagnosisColumns.__annotations__)
# A run file fills these in itself, so a field of that name in a walk or a log is not stored.
DERIVED = {*MEASURED, *NAMES, "setting", "world_hash", "graph_id", "probe", "run", "budget"} - {"model"}
DERIVED |= {"env_code"}
_NAN_OR_INFINITY = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")  # how these floats begin in MessagePack
_JUDGED = ("success", "need_readings")
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


@dataclass(frozen=True)
class LoggedTask:
    """The task of a logged episode. It is stored where an episode with a map has its world."""

    id: str
    env: ClassVar[str] = LOGS

    @property
    def content_hash(self) -> str:
        return digest([LOGS, self.id])


def task_of(episode: LoggedEpisode) -> LoggedTask:
    return LoggedTask(printable(str(episode.task_id)))


def diagnosed_row(diagnosed: DiagnosedEpisode, repeat: int = 0) -> Row:
    """Returns the row of a diagnosed episode, as a run file would give it."""
    episode = diagnosed.episode
    return log_row(str(episode.agent), task_of(episode).id, repeat, diagnosed.columns, own_fields(episode))


def log_row(agent: str, task_id: str, repeat: int, columns: Mapping[str, Any], own: Mapping[str, Any]) -> Row:
    task_hash = LoggedTask(task_id).content_hash
    row = {"agent": agent, "condition": agent, "world_id": task_id, "repeat": repeat, "env": LOGS, "setting": ""}
    row |= {"world_hash": task_hash[:16], "graph_id": task_hash[:12], "terminated_reason": None}
    return row | dict.fromkeys(COLUMNS) | dict(columns) | dict(own)


def own_fields(episode: LoggedEpisode) -> Row:
    """Returns the fields that say where a logged episode came from, and the log's other short values."""
    origin = {"episode_id": str(episode.id), "trial": episode.trial, "file": episode.file, "format": episode.format}
    taken = origin.keys() | DERIVED | set(COLUMNS)
    return origin | {name: value for name, value in episode.fields.items() if name not in taken}


def overrules(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether new columns change or remove a logged episode's outcome or needs. Adding them does not count."""
    if "need_readings" not in old:  # it was judged on a map
        return False
    return any(old[name] is not None and json.dumps(old[name]) != json.dumps(new[name]) for name in _JUDGED)


def pack_log(diagnosed: DiagnosedEpisode) -> tuple[bytes, str]:
    """Returns the compressed episode, and a hash of what was said and done in it.

    The body is two lines of JSON: the turns, and the rest. The columns are stored apart.
    """
    episode = diagnosed.episode
    turns = _encode(episode.turns)
    rest = _encode([replace(episode, turns=[]), diagnosed.alarms])
    content = hashlib.sha256(turns)
    content.update(_encode([episode.task, episode.ending]))
    return zstd.compress(b"\n".join((turns, rest)), options=_COMPRESSION), content.hexdigest()[:32]


def unpack_log(body: bytes, columns: Mapping[str, Any]) -> DiagnosedEpisode:
    """Restores an episode from `pack_log` and its columns. Raises ValueError if the body is damaged."""
    try:
        turns, (episode, alarms) = map(json.loads, zstd.decompress(body).split(b"\n"))
    except zstd.ZstdError as error:
        raise ValueError(error) from None
    return DiagnosedEpisode(_episode(episode | {"turns": turns}), cast(DiagnosisColumns, columns), alarms)


def _encode(value: object) -> bytes:
    """Encodes JSON. Values that JSON lacks, such as those from a Parquet table, become text."""
    import msgspec

    # msgspec is fast, but it refuses half of a surrogate pair, and writes NaN and infinity as null.
    with suppress(UnicodeEncodeError, OverflowError):
        if not _NAN_OR_INFINITY.search(msgspec.msgpack.encode(value, enc_hook=str)):
            return msgspec.json.encode(value, enc_hook=str)
    return json.dumps(msgspec.to_builtins(value, enc_hook=str)).encode()


def _episode(record: dict[str, Any]) -> LoggedEpisode:
    turns = [Turn(**turn | {"calls": [ToolCall(**call) for call in turn["calls"]]}) for turn in record["turns"]]
    return replace(LoggedEpisode(**record), turns=turns, subagents=[_episode(one) for one in record["subagents"]])
