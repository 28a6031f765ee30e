"""The samples in one of Inspect's `.eval` logs."""

import re
import sys
from collections.abc import Iterator

from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.json_stream import BadRecord, Record, records
from misstep.io.lines import KEEP_BAD_BYTES, PathLike, file_name, stream_lines
from misstep.logs.unread import NotALogError, not_a_log

_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d{1,9})(\.json|/sample\.json)", re.DOTALL)


def inspect_samples(file: PathLike) -> Iterator[Record | BadRecord]:
    """An `.eval` log is a zip archive with a file for each sample, which Zstandard may have compressed."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile
    from zlib import error as ZlibError

    name = file_name(file)
    try:
        with zipfile.ZipFile(file) as archive:
            members = set(archive.namelist())  # a sample that was tried again is there twice, and the last counts
            if members.isdisjoint(("header.json", "_journal/start.json")):
                raise NotALogError(name, not_a_log(kinds.ZIP))
            yield Record(1, {"eval": {}, "plan": {}, "samples": []})
            samples = filter(None, map(_SAMPLE.fullmatch, members))
            for sample in sorted(samples, key=lambda sample: (int(sample[2]), sample[1].zfill(20))):
                if sample[3] != ".json":
                    raise InputError(
                        f"{name}: its samples are stored in chunks. Give the log from before that conversion."
                    )
                with archive.open(sample[0]) as member:
                    size = archive.getinfo(sample[0]).compress_size
                    yield from records(stream_lines(member, f"{name}, {sample[0]}", KEEP_BAD_BYTES, size), name)
    except (zipfile.BadZipFile, ZstdError, ZlibError, EOFError, OSError, RuntimeError):
        raise InputError(f"{name}: the archive is cut off or damaged. Copy it again.") from None
