"""Hashes a user's code, so that a run is never resumed with changed code unnoticed. Stored runs hold these hashes."""

import argparse
import ast
import dis
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path, PurePath
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

from misstep.errors import InputError

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(key)).resolve() for key in ("stdlib", "purelib", "platlib")]
_MAIN = ("__main__", "__mp_main__")  # a script, and the same script in a worker
_NOT_CODE = ("__module__", "__annotations__", "__firstlineno__", "__slotnames__")
_first_hashes: dict[object, str] = {}
_files: dict[str, list[Path]] = {}  # the files that each hash covers
_records: dict[int, object] = {}  # containers that were empty, kept so that their ids are not reused
Outline = Mapping[str, Mapping[str, str]]  # each file's parts, by their names
_TEXT = ""  # the part that is the whole file, comments and all
_TOP = "the top level"
_MOST_NAMED = 6


def code_identity(factory: Any) -> dict[str, str | None]:
    """Returns a hash of the source of a class or function, with its optional `version`.

    It covers the defining module and, in turn, the user's modules that it imports, but not installed libraries.
    Code in a script or a notebook is hashed as compiled, with the data that it names. So is what a closure holds.
    """
    parts: list[bytes] = []
    seen: set[Any] = set()
    owners = inspect.getmro(factory) if inspect.isclass(factory) else [factory]
    for owner in owners:
        module = getattr(owner, "__module__", None) or ""
        if module not in _MAIN and (file := getattr(sys.modules.get(module), "__file__", None)):
            if owner is factory or _is_users(module, Path(file), factory.__module__):
                parts += _module_sources(module, Path(file), seen)
        elif module != "builtins":
            parts += _compiled(owner, seen)
    # If a file was edited after its import, the hash would describe other code than the code that runs.
    if factory.__module__ not in _MAIN and (
        _first_hashes.setdefault(factory, _hash(parts)) != _hash(parts) or _edited_since_import(factory)
    ):
        raise InputError(f"the source of {factory.__module__!r} changed after it was imported. Reload it, or restart.")
    parts += _compiled(tuple(filter(is_local, owners)), seen)
    _files[_hash(parts)] = [one for one in seen if isinstance(one, Path)]
    version = getattr(factory, "version", None)
    return {"source_hash": _hash(parts), "version": None if version is None else str(version)}


def is_local(code: object) -> bool:
    """Whether a class or function was made inside a function, so that its source alone does not describe it."""
    return "<locals>" in getattr(code, "__qualname__", "")


def _edited_since_import(factory: Any) -> bool:
    """Whether the file no longer holds the function, or the class's methods, as they were loaded."""
    loader = getattr(sys.modules.get(factory.__module__), "__loader__", None)
    if type(loader) is not SourceFileLoader:  # others can rewrite the code
        return False
    in_file = [compile(Path(loader.path).read_bytes(), loader.path, "exec", dont_inherit=True)]
    for code in in_file:
        in_file += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    members = vars(factory).values() if inspect.isclass(factory) else [factory]
    loaded = [member.__code__ for member in members if isinstance(member, FunctionType)]
    return any(code.co_filename == loader.path and code not in in_file for code in loaded)


def _hash(parts: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _is_users(module: str, file: Path, importer: str) -> bool:
    package = module.partition(".")[0]
    if package == "misstep" or file.suffix != ".py":
        return False
    installed = "site-packages" in file.parts or any(map(file.resolve().is_relative_to, _LIBRARY_FOLDERS))
    return not installed or package == importer.partition(".")[0]


def _module_sources(module: str, file: Path, seen: set[Any]) -> Iterator[bytes]:
    if file in seen:
        return
    seen.add(file)
    source = file.read_bytes().replace(b"\r\n", b"\n")
    yield source
    if file.suffix == ".py":
        package = module if file.stem == "__init__" else module.rpartition(".")[0]
        for name in sorted(set(_imported_names(source, package))):
            if (found := _file_of(name, module)) is not None:
                yield from _module_sources(name, found, seen)


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _file_of(name: str, importer: str) -> Path | None:
    """Returns the file of a user's module without importing it, since the user's code may import it only on demand."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    candidates = [Path(spec.origin)] if spec.origin and not rest else []
    for folder in (spec.submodule_search_locations or []) if rest else []:
        path = Path(folder, *rest)
        candidates += [path / "__init__.py", path.with_suffix(".py")]
    return next((file for file in candidates if file.is_file() and _is_users(name, file, importer)), None)


def _compiled(value: Any, seen: set[Any]) -> Iterator[bytes]:
    """Yields the bytes to hash for a value. A class or function includes what it names in its own module."""
    value = getattr(value, "__func__", None) or getattr(value, "fget", None) or value
    if isinstance(value, str | bytes | int | float | range | PurePath | None):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from _compiled(item, seen)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value))).encode()
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _compiled(value.co_consts, seen)
    elif inspect.ismodule(value):
        if file := _file_of(value.__name__, "__main__"):
            yield from _module_sources(value.__name__, file, seen)
    elif id(value) not in seen:
        seen.add(id(value))
        if not isinstance(value, FunctionType | type):
            yield from _compiled(_contents(value), seen)
        elif value.__module__ in _MAIN or not getattr(sys.modules.get(value.__module__), "__file__", None):
            yield from _compiled(_members(value), seen)
        else:
            if file := _file_of(value.__module__, "__main__"):
                yield from _module_sources(value.__module__, file, seen)
            if is_local(value):
                yield from _compiled(_members(value) if isinstance(value, type) else _bound(value), seen)


def _contents(value: Any) -> Any:
    """Returns the parts of an object that can be settings. Objects from libraries, such as clients, have none."""
    kind = type(value)
    if isinstance(value, list | dict | set):
        # One that starts empty is a log or a cache, which playing fills.
        if not value or id(value) in _records:
            _records[id(value)] = value
            return ()
        if isinstance(value, set):
            return frozenset(value)
        return len(value), tuple(value.items() if isinstance(value, dict) else value)
    if isinstance(value, partial):
        return value.func, value.args, tuple(value.keywords.items())
    if hasattr(kind, "dtype") and hasattr(kind, "tobytes"):  # NumPy
        return () if value.dtype.hasobject else (value.shape, hashlib.sha256(value.tobytes()).digest())
    fields = getattr(value, "__dict__", {})
    is_users = kind.__module__ in _MAIN or _file_of(kind.__module__, "__main__")
    if is_users or is_dataclass(kind) or kind in (argparse.Namespace, SimpleNamespace):
        return kind, tuple(fields.items()), tuple(getattr(value, name, None) for name in getattr(kind, "__slots__", ()))
    return fields.get("__wrapped__", ())


def _members(value: FunctionType | type) -> tuple[Any, ...]:
    if isinstance(value, type):
        return tuple(item for item in vars(value).items() if item[0] not in _NOT_CODE)
    named = tuple(value.__globals__.get(name) for name in _global_names(value.__code__))
    return value.__code__, named, _bound(value)


def _bound(function: FunctionType) -> tuple[Any, ...]:
    """Returns a function's default values and the values in its closure."""
    closure = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            closure.append(cell.cell_contents)
    return function.__defaults__, tuple((function.__kwdefaults__ or {}).items()), tuple(closure)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def outline_of(source_hash: str) -> Outline:
    """Returns a hash of each function and class in the files behind a `code_identity`, to show later what changed."""
    files = _files[source_hash]
    names = Counter(file.name for file in files)
    # A file is keyed by its name alone if that is unique, so that its folder can move.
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
