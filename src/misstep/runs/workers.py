"""Spreads scripted jobs over threads, local processes or a Dask cluster. Only the caller writes to the run file."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain, islice
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from misstep.agents.registry import AgentMaker
from misstep.core.protocols import AnyWorld
from misstep.envs.scenes.live import EnvError
from misstep.errors import InputError, MisstepError, missing_extra
from misstep.limits import MAX_WORKERS, check_limit
from misstep.plugins.source import code_identity, is_local
from misstep.runs.plan import Job
from misstep.runs.scripted_runner import AgentError, play_job
from misstep.store.episodes import Outcome
from misstep.version import VERSION

_BATCH_SECONDS = 0.25  # long enough to hide the cost of sending a batch, short enough to lose little
_LARGEST_BATCH = 256
_MOST_BREAKS_IN_A_ROW = 3
_SECONDS_BETWEEN_LOOKS = 1
_between_batches = threading.Lock()  # held by a local worker between batches, so it is not ended mid-result


class Pool(NamedTuple):
    executor: futures.Executor
    size: int
    closed: threading.Event | None = None  # only threads have one, since they cannot be ended from outside
    is_up: Callable[[], bool] = lambda: True  # a cluster that is lost can leave its futures pending for ever


class _Batch(NamedTuple):
    outcomes: list[Outcome]
    seconds: float
    failure: str | None


def play_in_pool(
    jobs: Iterator[Job], open_pool: Callable[[], AbstractContextManager[Pool]]
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yields each job's outcome once. If a local worker dies, a new pool plays the batches that were lost."""
    breaks, batch_size = 0, 1
    while True:
        running: dict[Future[_Batch], list[Job]] = {}
        batch: list[Job] = []
        try:
            with open_pool() as pool:
                version = None if pool.closed else VERSION
                while True:
                    while len(running) < 2 * pool.size and (batch := list(islice(jobs, batch_size))):
                        running[pool.executor.submit(_play_batch, batch, version, pool.closed)] = batch
                        batch = []
                    if not running:
                        return
                    done = futures.wait(running, _SECONDS_BETWEEN_LOOKS, futures.FIRST_COMPLETED).done
                    if not (done or pool.is_up()):
                        raise CancelledError
                    for future in sorted(done, key=lambda future: future.cancelled() or bool(future.exception())):
                        played = _result(future)
                        yield from zip(running.pop(future), played.outcomes, strict=False)
                        if played.failure:
                            raise AgentError(played.failure)
                        breaks = 0
                        pace = len(played.outcomes) / max(played.seconds, 1e-6)
                        batch_size = max(1, min(int(pace * _BATCH_SECONDS), 2 * batch_size, _LARGEST_BATCH))
        except BrokenExecutor:
            breaks += 1
            if breaks >= _MOST_BREAKS_IN_A_ROW:
                raise MisstepError(
                    "the workers keep dying. The finished episodes are stored. Run without --workers to see why; "
                    "a script that uses workers needs an `if __name__ == '__main__':` guard."
                ) from None
            logging.getLogger("misstep").warning("a worker died; its unfinished episodes are played again.")
            jobs, batch_size = chain(batch, *running.values(), jobs), 1


def _result(future: Future[_Batch]) -> _Batch:
    try:
        return future.result()
    except (BrokenExecutor, CancelledError, MisstepError):
        raise
    except Exception as error:
        raise MisstepError(
            f"a worker could not play its episodes: {type(error).__name__}: {error}. The finished ones are stored. "
            "Each worker must be able to import misstep and your agent's module."
        ) from error


def _play_batch(jobs: list[Job], version: str | None, closed: threading.Event | None) -> _Batch:
    start = time.monotonic()
    outcomes = []
    try:
        for job in jobs:
            if version is not None and isinstance(maker := job.condition.player, AgentMaker):
                factory: Any = maker.factory
                _check_same_code(version, factory, maker.identity.get("source_hash"))
            if version is not None and (make := getattr(job.world, "make", None)):
                _check_same_code(version, make.func, getattr(job.world, "code", None))
            outcomes.append(play_job(job, closed))
    except (AgentError, EnvError) as error:
        return _Batch(outcomes, 0, str(error))
    return _Batch(outcomes, time.monotonic() - start, None)


@cache
def _check_same_code(version: str, factory: Any, source_hash: str | None) -> None:
    """Refuses to play in a worker whose code differs, since its results would be stored under the wrong identity."""
    if version != VERSION:
        raise InputError(f"a worker has misstep {VERSION}, not {version}. Install the same one on each.")
    sent_whole = factory.__module__ == "__main__" or is_local(factory)
    if source_hash and not sent_whole and code_identity(factory)["source_hash"] != source_hash:
        if factory.__module__ == "__mp_main__":
            raise InputError(
                f"{factory.__name__} uses a value that the script sets or changes under its __main__ guard, "
                "which a worker does not run. Give it to an instance, and pass that as the agent."
            )
        raise InputError(f"a worker has another version of {factory.__module__!r}. Give each the same code.")


@contextmanager
def thread_pool(size: int) -> Iterator[Pool]:
    executor, closed = futures.ThreadPoolExecutor(size), threading.Event()
    try:
        yield Pool(executor, size, closed)
    finally:
        closed.set()
        executor.shutdown(wait=False, cancel_futures=True)


class _LocalWorkers(futures.ProcessPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if sys.platform == "win32":
            return super().submit(_stoppable, fn, *args, **kwargs)
        # A worker starts here and inherits the mask, so that an early Ctrl-C does not break into its imports.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(_stoppable, fn, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _stoppable(play: Callable[..., Any], *arguments: Any) -> Any:
    _between_batches.release()
    try:
        return play(*arguments)
    finally:
        _between_batches.acquire()


@contextmanager
def process_pool(size: int) -> Iterator[Pool]:
    check_limit("workers", size, MAX_WORKERS)
    # Spawned, since a forked child would inherit the open run file and the progress bar's thread.
    context = multiprocessing.get_context("spawn")
    listening, wanted = context.Pipe(duplex=False)
    executor = _LocalWorkers(size, context, _serve_parent, (listening,))
    # Closing `wanted` ends what is left. Cancelling it too would race with a batch that fails to pickle.
    with listening, executor, wanted:
        yield Pool(executor, size)


def check_sendable(makers: Iterable[AgentMaker], world: AnyWorld) -> None:
    """Refuses an agent or an environment that a worker process could not load."""
    sent: list[tuple[str, Any, object]] = [(f"agent {maker.label!r}", maker.factory, maker) for maker in makers]
    if make := getattr(world, "make", None):
        sent.append((f"environment {world.env!r}", make.func, world))
    for name, factory, value in sent:
        if factory.__module__ == "__main__" and not hasattr(sys.modules["__main__"], "__file__"):
            raise InputError(f"a worker cannot import {name} from a notebook. Move it into a .py file.")
        try:
            pickle.dumps(value)
        except Exception as error:
            advice = "Define its class at the top of a module."
            raise InputError(f"{name} cannot be sent to a worker ({error}). {advice}") from None


def _serve_parent(wanted: Connection) -> None:
    """Sets up a worker to ignore Ctrl-C, and to exit when its pool closes or its parent dies, even by kill -9."""

    def end_when_unwanted() -> None:
        with suppress(EOFError, OSError):
            wanted.recv()
        with _between_batches:
            os._exit(1)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _between_batches.acquire()
    for watch in (end_with_parent, end_when_unwanted):
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    """Connects to a Dask cluster. If it loses a worker, Dask itself plays those batches again elsewhere."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    connect: Any = Client
    try:
        client = connect(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None
    with _without_dasks_tracebacks(), client:
        try:
            threads = sum(client.nthreads().values())
            if not threads:
                logging.getLogger("misstep").warning("the cluster has no workers yet; waiting for one.")
            yield Pool(client.get_executor(pure=False), max(threads, 2), is_up=lambda: client.status == "running")
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise MisstepError(
                f"the Dask scheduler at {address} was lost, or cancelled the work. The finished episodes are stored. "
                "Once it is back, repeat the command to go on."
            ) from None


@contextmanager
def _without_dasks_tracebacks() -> Iterator[None]:
    """Hides the many tracebacks that Dask's client logs when it loses its scheduler."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed.client", "distributed.batched", "tornado.application")):
            logger.addFilter(has_no_traceback := lambda record: not record.exc_info)
            stack.callback(logger.removeFilter, has_no_traceback)
        yield
