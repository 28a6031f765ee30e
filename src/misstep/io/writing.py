"""Writes files atomically, and refuses to overwrite a file that holds something of another kind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from misstep.errors import InputError
from misstep.io.kinds import ROWS, RUN, kind_of
from misstep.io.lines import PathLike, head_of

COMPRESSIONS = (".gz", ".zst", ".xz", ".bz2")


def check_kind(path: PathLike, kind: str) -> None:
    """Refuses a path unless it is free, empty, or holds an earlier output of this kind."""
    if (old := _content_of(Path(path))) not in (None, kind):
        raise InputError(f"{os.fspath(path)} is {old}, and would be overwritten by {kind}. Choose another name.")


def _content_of(path: Path) -> str | None:
    """Describes any file that is not missing or empty. Of the text files, misstep writes only tables and captions."""
    if (kind := kind_of(path)) or not path.is_file():
        return kind
    try:
        head = head_of(path).lstrip()
    except InputError:
        return "a file that cannot be read"
    return ("a file of JSON" if head.startswith(("[", "{")) else "a text file") if head else None


def check_not_a_run(path: PathLike) -> None:
    """Refuses to write over a run file, which holds model calls that were paid for."""
    if kind_of(Path(path)) == RUN:
        raise InputError(f"{os.fspath(path)} is a run file, and would be overwritten. Choose another name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a temporary path, whose file replaces `path` if the block succeeds and both files are of one kind."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file.")
    if target.exists() and not target.is_file():  # a pipe or a device
        yield target
        return
    target = target.resolve()
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        check_not_a_run(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be written: {error.strerror or error}.") from None
    try:
        yield draft
        if target.exists():
            check_kind(path, _content_of(draft) or ROWS)  # only an export can be empty
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_text(path: PathLike) -> Iterator[IO[str]]:
    """Opens a UTF-8 stream that replaces the file, compressed if its name ends in a suffix such as `.gz`."""
    from xopen import xopen

    suffix = Path(path).suffix.lower()
    packing: Any = suffix[1:] if suffix in COMPRESSIONS else None
    with replacing(path) as draft, xopen(draft, "wt", threads=0, newline="", format=packing) as stream:
        yield stream


def plain_name(path: PathLike) -> Path:
    """The file's name without the suffix of its compression."""
    name = Path(Path(path).name)
    return name.with_suffix("") if name.suffix.lower() in COMPRESSIONS else name
