"""An outline holds a hash of each function and class in a user's files. It shows what changed, and stores no code."""

import ast
import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

Outline = Mapping[str, Mapping[str, str]]  # each file's parts, by their names
_TEXT = ""  # the part that is the whole file, comments and all
_TOP = "the top level"
_MOST_NAMED = 6


def outline(files: Collection[Path]) -> Outline:
    """Returns the outline of these files. Each is keyed by its name alone if that is unique, so its folder can move."""
    names = Counter(file.name for file in files)
    return {
        file.name if names[file.name] == 1 else f"{file.parent.name}/{file.name}": _parts(file)
        for file in sorted(files)
    }


def changes(old: Outline | None, new: Outline) -> list[str]:
    """Returns one line for each file that differs, such as "diary.py: Diary.summary changed"."""
    if old is None:
        return [f"{', '.join(new) or 'its code'}: the run file does not say what was there before"]
    lines = []
    for file in {**old, **new}:
        if file not in old or file not in new:
            lines.append(f"{file}: {'newly' if file in new else 'no longer'} imported")
        elif old[file][_TEXT] != new[file][_TEXT]:
            lines.append(f"{file}: {_changed_parts(old[file], new[file])} changed")
    return lines or ["code or data outside any imported file changed: in a script, a notebook or a closure"]


def _changed_parts(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    if len(new) == 1:
        return "its bytes"
    names = [name for name in {**old, **new} if name != _TEXT and old.get(name) != new.get(name)]
    more = [f"and {len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED] + more) or "only comments or layout"


def _parts(file: Path) -> dict[str, str]:
    source = file.read_bytes().replace(b"\r\n", b"\n")
    texts = defaultdict(bytes, {_TEXT: source})
    if file.suffix == ".py":
        for name, text in _statements(ast.parse(source).body, ""):
            texts[name] += f"{text}\n".encode()
    return {name: hashlib.sha256(text).hexdigest()[:8] for name, text in texts.items()}


def _statements(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str]]:
    """Yields each statement's name and normalised source. A body also lists its names, so that reordering shows."""
    for node in body:
        match node:
            case (
                ast.FunctionDef(name=own)
                | ast.AsyncFunctionDef(name=own)
                | ast.ClassDef(name=own)
                | ast.Assign(targets=[ast.Name(id=own)])
                | ast.AnnAssign(target=ast.Name(id=own))
            ):
                name = f"{owner}.{own}" if owner else own
                yield owner or _TOP, own
            case _:
                name = owner or _TOP
        if isinstance(node, ast.ClassDef):
            yield from _statements(node.body, name)
            node.body = []
        yield name, ast.unparse(node)
