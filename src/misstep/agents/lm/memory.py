"""The memory that goes with a model's latest turn, which is the built-in summary or the text from a user's harness.

A harness is a class with a method `summary(history)`, which may be async and may also take `ask` and `replies`.
"""

import inspect
from functools import partial
from typing import Any

from misstep.envs.adapters import GRID, wording_of
from misstep.errors import InputError, check_choice, unknown
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings

PARTS = wording_of(GRID).summary_parts
_SWITCH = {"on": True, "off": False, "true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


def is_users(memory: str) -> bool:
    spec = parse_spec(memory)
    return spec.is_users and not spec.name.startswith("summary:")


def summary_parts(memory: str) -> tuple[str, ...]:
    """Returns the parts of the summary that a spec such as `summary:walls=off` turns on. Other memories have none."""
    if is_users(memory):
        return ()
    name, settings = parse_spec(memory)
    if name.startswith("summary:"):
        raise InputError(f"in {memory!r}, switch each part on or off, as in 'summary:walls=off'.")
    if name not in ("none", "summary"):
        raise InputError(f"{unknown('memory', name, ('none', 'summary'))} Your own is written my.module:MyMemory.")
    if name == "none" and settings:
        raise InputError(f"in {memory!r}: 'none' takes no settings. Did you mean 'summary'?")
    if name == "none":
        return ()
    for part, switch in settings.items():
        check_choice("part of the summary", part, PARTS)
        if str(switch).lower() not in _SWITCH:
            raise InputError(f"in {memory!r}, {part} must be on or off, not {switch!r}.")
    if parts := tuple(part for part in PARTS if _SWITCH[str(settings.get(part, "on")).lower()]):
        return parts
    raise InputError(f"{memory!r} switches every part off. For no summary, use the memory 'none'.")


def normal_spec(memory: object) -> str:
    """Returns the standard spelling of a memory. A user's harness is not imported, so its runs can be read anywhere."""
    if isinstance(memory, bool | None):  # YAML reads `off` as false
        return "summary" if memory else "none"
    if not isinstance(memory, str):
        raise InputError(f"memory must be none, summary, summary:PART=off or my.module:MyMemory, not {memory!r}.")
    if not (parts := summary_parts(memory)):
        return memory.strip()
    off = ",".join(f"{part}=off" for part in PARTS if part not in parts)
    return f"summary:{off}" if off else "summary"


def harness_factory(memory: str) -> "partial[Any]":
    """Imports and checks a user's harness."""
    name, settings = parse_spec(memory)
    factory = import_users_class(name)
    if inspect.isclass(factory):
        if not callable(method := getattr(factory, "summary", None)):
            raise InputError(f"{name} is not a memory: it needs a method summary(self, history) that gives text.")
        bound = method if not inspect.isfunction(inspect.getattr_static(factory, "summary")) else partial(method, None)
        signature = inspect.signature(bound)
        try:
            signature.bind(None, **dict.fromkeys(signature.parameters.keys() & {"ask", "replies"}))
        except TypeError as error:
            raise InputError(f"{name}.summary must take history, and may take ask and replies: {error}.") from None
    return partial(factory, **resolve_settings(name, factory, settings))
