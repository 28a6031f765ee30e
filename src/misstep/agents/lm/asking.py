"""Runs a method of the user's, sync or async, and passes its own model calls through the run's."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from misstep.errors import MisstepError
from misstep.models.calls import Answer, Message, Request

if TYPE_CHECKING:
    from misstep.agents.lm.factors import Factors

Call = Callable[[Request], Awaitable[Answer]]
Prompt = str | Sequence[Mapping[str, str]]
_ROLES = ("system", "user", "assistant")


class UserMethod:
    """One episode's instance of a user's class. `who` and `error` are for when its code fails."""

    def __init__(
        self,
        make: Callable[[], Callable[..., Any]],
        factors: "Factors",
        droppable: frozenset[str],
        who: str,
        error: type[MisstepError],
    ) -> None:
        self._who, self._error = who, error
        self._settings = Request((), factors.temperature, factors.reasoning, factors.max_output_tokens, None, droppable)
        try:
            self._method = make()
        except (Exception, SystemExit) as failure:
            raise self._failure(failure) from failure
        self._parameters = inspect.signature(self._method).parameters

    async def run(self, history: object, call: Call, **offers: object) -> object:
        """What the method gives. It gets `ask` and each of the `offers` if it names them.

        A call that fails is raised here even if the method caught it: a provider's fault must not change a move.
        """
        asker = _Asker(call, self._settings)
        blocks = "ask" in self._parameters and not inspect.iscoroutinefunction(self._method)
        offers["ask"] = asker.ask_and_wait if blocks else asker.ask
        work = partial(self._method, history, **{name: offers[name] for name in offers.keys() & self._parameters})
        try:
            try:
                given = await _in_thread(work) if blocks else work()
                given = await given if inspect.isawaitable(given) else given
            except (Exception, SystemExit) as failure:
                await asker.finish()
                raise self._failure(failure) from failure
            await asker.finish()
        finally:
            asker.cancel()
        return given

    def _failure(self, error: BaseException) -> MisstepError:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
        where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
        return self._error(f"{self._who} failed{where}: {type(error).__name__}: {error}")


def _is_users(file: str) -> bool:
    return file not in (__file__, inspect.getfile(Future))


class _Asker:
    """The `ask` of one turn."""

    def __init__(self, call: Call, settings: Request) -> None:
        self._call = call
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._calls: list[asyncio.Future[Answer]] = []
        self._open = True

    async def ask(self, prompt: Prompt, *, system: str | None = None, max_output_tokens: int | None = None) -> str:
        if not self._open:
            raise MisstepError("this `ask` belongs to an earlier turn. Use the one that came with this turn.")
        if max_output_tokens is not None and (type(max_output_tokens) is not int or max_output_tokens < 0):
            raise TypeError(f"max_output_tokens must be a whole number above 0, not {max_output_tokens!r}")
        messages = _messages(prompt, system)
        for earlier in self._calls:
            if earlier.done():
                earlier.result()  # code that tries again would get round the bound on retries
        limit = max_output_tokens or self._settings.max_output_tokens
        answer = asyncio.ensure_future(self._call(replace(self._settings, messages=messages, max_output_tokens=limit)))
        self._calls.append(answer)
        return (await asyncio.shield(answer)).text

    def ask_and_wait(self, prompt: Prompt, *, system: str | None = None, max_output_tokens: int | None = None) -> str:
        asking = self.ask(prompt, system=system, max_output_tokens=max_output_tokens)
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result()

    async def finish(self) -> None:
        """Waits for the calls still out, since they are paid for, and raises the first failure."""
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


async def _in_thread(function: Callable[[], object]) -> object:
    """A thread of its own, since the default pool would hold the run to a few calls in flight."""
    outcome: Future[object] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)
