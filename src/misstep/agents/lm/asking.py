"""Runs a method of the user's agent or harness, and gives it the function `ask`, which calls the run's model."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio.to_thread

from misstep.agents.lm.factors import Factors
from misstep.errors import MisstepError
from misstep.models.calls import Message, ModelAnswer, Request

Call = Callable[[Request], Awaitable[ModelAnswer]]
Prompt = str | Sequence[Mapping[str, str]]
_ROLES = ("system", "user", "assistant")
_NOT_USERS = (__file__, inspect.getfile(Future), str(Path(anyio.__file__).parent))  # files, in a traceback


class UserMethod:
    """The method that `make` returns, for one episode. If it fails, `error` is raised with `name` in the message."""

    def __init__(
        self,
        make: Callable[[], Callable[..., Any]],
        factors: Factors,
        droppable: frozenset[str],
        name: str,
        error: type[MisstepError],
    ) -> None:
        self.name, self._error = name, error
        self._settings = Request((), factors.temperature, factors.reasoning, factors.max_output_tokens, None, droppable)
        try:
            self._method = make()
        except (Exception, SystemExit) as failure:
            raise self._failure(failure) from failure
        self._parameters = inspect.signature(self._method).parameters

    async def run(self, history: object, call: Call, **offers: object) -> object:
        """Calls the method, and returns its result. It is given `ask` and each of the `offers` if it names them.

        A failed call to the model is raised here even if the method caught it, so that no fault can change a move.
        """
        asker = _Asker(call, self._settings)
        blocks = "ask" in self._parameters and not inspect.iscoroutinefunction(self._method)
        offers["ask"] = asker.ask_and_wait if blocks else asker.ask
        work = partial(self._method, history, **{name: offers[name] for name in offers.keys() & self._parameters})
        try:
            # A blocking method gets a thread of its own, since a shared pool would limit the calls in flight.
            limiter = anyio.CapacityLimiter(1) if blocks else None
            given = await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter) if blocks else work()
            given = await given if inspect.isawaitable(given) else given
        except (Exception, SystemExit) as failure:
            await asker.finish()
            raise self._failure(failure) from failure
        else:
            await asker.finish()
        finally:
            asker.cancel()
        return given

    def _failure(self, error: BaseException) -> MisstepError:
        frames = [one for one in traceback.extract_tb(error.__traceback__) if not one.filename.startswith(_NOT_USERS)]
        where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
        return self._error(f"{self.name} failed{where}: {type(error).__name__}: {error}")


class _Asker:
    """Provides `ask` for one turn, and keeps track of the calls that are made through it."""

    def __init__(self, call: Call, settings: Request) -> None:
        self._call, self._settings = call, settings
        self._loop = asyncio.get_running_loop()
        self._calls: list[asyncio.Future[ModelAnswer]] = []
        self._open = True

    async def ask(self, prompt: Prompt, *, system: str | None = None, max_output_tokens: int | None = None) -> str:
        if not self._open:
            raise MisstepError("this `ask` belongs to an earlier turn. Use the one that came with this turn.")
        if max_output_tokens is not None and (type(max_output_tokens) is not int or max_output_tokens < 0):
            raise TypeError(f"max_output_tokens must be a whole number above 0, not {max_output_tokens!r}")
        messages = _messages(prompt, system)
        for earlier in self._calls:
            if earlier.done():
                earlier.result()  # raises an earlier failure again, or code that retries would never give up
        limit = max_output_tokens or self._settings.max_output_tokens
        answer = asyncio.ensure_future(self._call(replace(self._settings, messages=messages, max_output_tokens=limit)))
        self._calls.append(answer)
        return (await asyncio.shield(answer)).text

    def ask_and_wait(self, prompt: Prompt, *, system: str | None = None, max_output_tokens: int | None = None) -> str:
        asking = self.ask(prompt, system=system, max_output_tokens=max_output_tokens)
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result()

    async def finish(self) -> None:
        """Waits for the calls still in flight, since they are paid for, and raises the first failure."""
        self._open = False
        for outcome in await asyncio.gather(*self._calls, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    def cancel(self) -> None:
        self._open = False
        for call in self._calls:
            call.cancel()


def _messages(prompt: Any, system: Any) -> list[Message]:
    turns: Sequence[Any] = prompt if isinstance(prompt, list | tuple) else [{"role": "user", "content": prompt}]
    turns = [*([] if system in (None, "") else [{"role": "system", "content": system}]), *turns]
    if not (turns and all(map(_is_message, turns)) and turns[-1]["role"] == "user" and turns[-1]["content"].strip()):
        raise TypeError(
            'ask takes text that is not empty, or a list of {"role": ..., "content": text} that ends with the user\'s'
        )
    return [Message(turn["role"], turn["content"]) for turn in turns]


def _is_message(turn: object) -> bool:
    return isinstance(turn, Mapping) and turn.get("role") in _ROLES and isinstance(turn.get("content"), str)
