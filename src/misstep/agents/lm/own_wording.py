"""A user's own wording, laid over an environment's."""

from collections.abc import Callable, Iterable
from typing import Any

from misstep.errors import InputError, MisstepError
from misstep.plugins.source import code_identity
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings

# Each method that the user's class may have, with what it is given.
METHODS = {"system_prompt": "usual", "describe": "observation, usual", "write": "move, usual", "read": "reply, usual"}


class WordingError(MisstepError):
    """The user's code failed. That is no error of the model's, so the run stops."""


class UsualWords:
    """Each method is given what misstep would say or read, and here leaves it at that."""

    def __init__(self) -> None:
        self.said: list[str] = []
        """The texts that cannot be derived again without the user's code, in order."""

    def say(self, method: str, usual: str, *subject: object) -> str:
        return usual

    def read(self, reply: str, usual: str | None) -> str | None:
        return usual


class OwnWords(UsualWords):
    """One episode's instance of a user's class."""

    def __init__(self, spec: str) -> None:
        super().__init__()
        self._spec = spec
        factory, settings = _factory(spec)
        self._own = self._call("__init__", lambda: factory(**settings))

    def say(self, method: str, usual: str, *subject: object) -> str:
        text = self._ask(method, *subject, usual)
        if not isinstance(text, str) or not text.strip():
            raise WordingError(f"the wording {self._spec}: {method} must give text that is not blank, not {text!r}.")
        self.said.append(text)
        return text

    def read(self, reply: str, usual: str | None) -> str | None:
        if not isinstance(move := self._ask("read", reply, usual), str | None):
            raise WordingError(f"the wording {self._spec}: read must give a move as text, or None, not {move!r}.")
        return move

    def _ask(self, method: str, *arguments: object) -> object:
        own = getattr(self._own, method, None)
        return arguments[-1] if own is None else self._call(method, lambda: own(*arguments))

    def _call(self, method: str, work: Callable[[], object]) -> Any:
        try:
            return work()
        except Exception as error:
            given = f"{method}(self, {METHODS[method]})" if method in METHODS else method
            raise WordingError(
                f"the wording {self._spec} failed in {given}: {type(error).__name__}: {error}"
            ) from error


class StoredWording(UsualWords):
    """Says again what a user's wording said, without running it."""

    def __init__(self, said: Iterable[str]) -> None:
        super().__init__()
        self._texts = iter(said)

    def say(self, method: str, usual: str, *subject: object) -> str:
        return next(self._texts, usual)


def wording_identity(spec: str) -> dict[str, Any]:
    factory, settings = _factory(spec)
    return {"name": spec, "settings": settings, **code_identity(factory)}


def _factory(spec: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    name, settings = parse_spec(spec)
    factory = import_users_class(name)
    if not any(callable(getattr(factory, method, None)) for method in METHODS):
        methods = ", ".join(f"{method}(self, {given})" for method, given in METHODS.items())
        raise InputError(f"{name} is not a wording: it needs at least one of {methods}.")
    return factory, resolve_settings(name, factory, settings)
