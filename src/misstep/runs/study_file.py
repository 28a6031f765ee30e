"""Reads study files, both the built-in ones and users' own."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from misstep.agents.lm.factors import Factors
from misstep.core.fields import of_kind, wrong
from misstep.core.row import FACTORS
from misstep.errors import InputError, check_choice, unknown
from misstep.io.lines import PathLike, at, read_text
from misstep.io.yaml_text import literal, number, yaml_documents
from misstep.models.calls import Model
from misstep.runs.study import Study, as_price, check_level
from misstep.store.identity import MODEL_FACTORS

_BUILT_IN = Path(__file__).with_name("studies")
_SWITCHES = ("schema", "strict", "loop_warning", "carry_reasoning")
_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}

Reader = Callable[[Any, str], Any]


def built_in_names() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN.glob("*.yaml"))


def built_in_file(name: str) -> Path:
    check_choice("study", name, built_in_names())
    return _BUILT_IN / f"{name}.yaml"


def load_study(source: PathLike) -> Study:
    """Loads a built-in study by its name, or a study file. Paths inside a file are relative to it."""
    name = os.fspath(source)
    built_in = isinstance(source, str) and name in built_in_names()
    path = built_in_file(name) if built_in else Path(name)
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("study", name, built_in_names())
    documents = yaml_documents(read_text(path), name)
    with at(name):
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise InputError("a study is one YAML mapping. For an example, run: misstep studies harness")
        study = Study(name=path.stem, **_study(documents[0], path.parent))
    return replace(study, droppable=frozenset(study.factors).intersection(MODEL_FACTORS)) if built_in else study


class _Placed(InputError):
    """An error in a study file whose message already names the line."""


def _mapping(value: Any, name: str, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """Reads each key with its reader. A key that is left empty, or null, counts as not given."""
    fields = {}
    for key, item in of_kind(literal(value) if not isinstance(value, dict) else value, dict, name).items():
        try:
            if key not in readers:
                hint = " Put it under 'factors'." if key in FACTORS else ""
                raise InputError(f"{unknown(f'key in {name}', str(key), readers)}{hint}")
            if literal(item) is not None:
                fields[str(key)] = readers[key](item, str(key))
        except _Placed:
            raise
        except InputError as error:
            raise _Placed(f"line {key.line}: {error}") from None
    return fields


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise wrong(name, "text (a colon followed by a space needs quotes)", literal(value))
    return str(value)


def _whole(value: Any, name: str) -> int:
    return of_kind(number(literal(value)), int, name)


def _count(value: Any, name: str) -> int:
    if (count := _whole(value, name)) < 1:
        raise wrong(name, "1 or more", count)
    return count


def _positive(value: Any, name: str) -> float:
    if type(amount := number(literal(value))) not in (int, float) or not 0 < amount < 1e9:
        raise wrong(name, "a number above 0", amount)
    return float(amount)


def _free_mapping(value: Any, name: str) -> dict[str, Any]:
    return of_kind(literal(value), dict, name)


def _each(read: Reader) -> Reader:
    return lambda value, name: [read(item, name) for item in (value if isinstance(value, list) else [value])]


def _model(value: Any, name: str) -> Model:
    if isinstance(value, str):
        return Model(str(value))
    readers: dict[str, Reader] = dict.fromkeys(("name", "label", "base_url", "key_env"), _text)
    readers |= {"concurrency": _count, "price": lambda price, _: as_price(literal(price)), "extra": _free_mapping}
    readers["context_length"] = _count
    if "name" not in (fields := _mapping(value, "a model", readers)):
        raise InputError("each model needs a name, such as 'name: provider:model'.")
    return Model(**fields)


def _study(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Reads the arguments of a `Study` from a file in `folder`."""
    factors = dict.fromkeys(FACTORS, _each(partial(_level, folder)))
    readers: dict[str, Reader] = dict.fromkeys(("description", "rules", "until_decided"), _text)
    readers |= {"models": _each(_model), "agent_models": _each(_model), "agents": _each(_text)}
    readers |= {"reference": _each(_text), "env": partial(_env, folder), "worlds": partial(_worlds, folder)}
    readers |= {"repeats": _count, "limit": _count, "budget": _positive, "seed": _whole, "margin": _positive}
    study = _mapping(document, "a study", readers | {"factors": partial(_mapping, readers=factors)})
    if "env" in study:
        study["worlds"] = {"env": study.pop("env"), **study.get("worlds", {})}
    return study


def _path(folder: Path, value: Any, name: str) -> str:
    return str(folder / os.path.expanduser(_text(value, name)))  # noqa: PTH111 - Path's can raise


def _env(folder: Path, value: Any, name: str) -> str:
    """Reads an environment's name, and lets its module be imported from the study file's folder."""
    if (absolute := str(folder.resolve())) not in sys.path:
        sys.path.append(absolute)
    return _text(value, name)


def _worlds(folder: Path, value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, str):
        raise InputError(f"write worlds as {{suite: {value}}}, {{file: {value}}} or {{env: {value}}}.")
    readers: dict[str, Reader] = {"env": partial(_env, folder), "suite": _text, "file": partial(_path, folder)}
    readers |= {"generate": _free_mapping, "seeds": _count, "first_seed": _whole, "split": _text, "ids": _each(_text)}
    return {"worlds" if key == "file" else key: item for key, item in _mapping(value, name, readers).items()}


def _level(folder: Path, value: Any, name: str) -> Any:
    level = number(literal(value))
    if level is None:
        return "none" if name == "assist" else getattr(Factors(), name, None)
    if name == "template":
        return _path(folder, value, name)
    if name in _SWITCHES and isinstance(level, str):
        level = _SWITCH_WORDS.get(level.lower(), level)
    check_level(name, level)
    return level
