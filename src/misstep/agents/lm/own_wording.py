"""Applies a user's own wording, which can change what a model is told and how its replies are read."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from misstep.errors import InputError, MisstepError
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings

# The methods that the user's class may have, with their arguments. `usual` is what misstep would say or read.
METHODS = {"system_prompt": "usual", "describe": "observation, usual", "write": "move, usual", "read": "reply, usual"}


class WordingError(MisstepError):
    """The user's wording failed. That is not the model's error, so the run stops."""


class OwnWording:
    """One episode's instance of the class that `spec` names. Without a spec, it leaves every text as it is."""

    def __init__(self, spec: str | None = None) -> None:
        self.said: list[str] = []  # the texts that cannot be derived again without the user's code, in order
        self._spec = spec
        self._instance = self._call("__init__", wording_factory(spec)) if spec else None

    def say(self, method: str, usual: str, *subject: object) -> str:
        if not self._spec:
            return usual
        text = self._call(method, getattr(self._instance, method, None), *subject, usual)
        if not isinstance(text, str) or not text.strip():
            raise WordingError(f"the wording {self._spec}: {method} must give text that is not blank, not {text!r}.")
        self.said.append(text)
        return text

    def read(self, reply: str, usual: str | None) -> str | None:
        if not isinstance(move := self._call("read", getattr(self._instance, "read", None), reply, usual), str | None):
            raise WordingError(f"the wording {self._spec}: read must give a move as text, or None, not {move!r}.")
        return move

    def _call(self, name: str, method: Callable[..., object] | None, *arguments: object) -> object:
        """Calls a method of the user's. If their class lacks it, the usual value, which is the last argument, stays."""
        try:
            return method(*arguments) if method else arguments[-1]
        except Exception as error:
            place = f"{name}(self, {METHODS[name]})" if name in METHODS else name
            cause = f"{type(error).__name__}: {error}"
            raise WordingError(f"the wording {self._spec} failed in {place}: {cause}") from error


class StoredWording(OwnWording):
    """Repeats the stored texts of a user's wording, without running the user's code."""

    def __init__(self, said: Iterable[str]) -> None:
        super().__init__()
        self._texts = iter(said)

    def say(self, method: str, usual: str, *subject: object) -> str:
        return next(self._texts, usual)


def wording_factory(spec: str) -> "partial[Any]":
    """Imports and checks a user's wording."""
    name, settings = parse_spec(spec)
    factory = import_users_class(name)
    if not any(callable(getattr(factory, method, None)) for method in METHODS):
        methods = ", ".join(f"{method}(self, {given})" for method, given in METHODS.items())
        raise InputError(f"{name} is not a wording: it needs at least one of {methods}.")
    return partial(factory, **resolve_settings(name, factory, settings))
