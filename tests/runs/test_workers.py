import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import misstep

AGENTS = ["random", "noisy:explore=0.5", "fragile:Fragile"]
# Its process dies, once, in the middle of the run.
FRAGILE = """
    import os
    from pathlib import Path

    class Fragile:
        moves = 0

        def move(self, history):
            Fragile.moves += 1
            if Fragile.moves > 300:
                try:
                    Path("die").unlink()
                    os._exit(1)
                except FileNotFoundError:
                    pass
            return history.rng.choice(history.latest.legal_moves)
"""


@pytest.fixture
def expected(write_module):
    write_module("fragile", FRAGILE)
    return list(misstep.run(agents=AGENTS, suite="paper", repeats=2, out="one-core.db").rows())


def test_threads_give_the_same_rows(expected):
    assert list(misstep.run(agents=AGENTS, suite="paper", repeats=2, concurrency=4, out="run.db").rows()) == expected


@pytest.mark.slow
def test_local_workers_give_the_same_rows_though_one_dies(expected, tmp_path, caplog):
    (tmp_path / "die").touch()
    run = misstep.run(agents=AGENTS, suite="paper", repeats=2, workers=2, out="run.db")
    assert "a worker died" in caplog.text
    assert (run.new, list(run.rows())) == (len(expected), expected)


@pytest.mark.slow
def test_workers_that_keep_dying_stop_the_run(write_module):
    write_module("doomed", "import os\nclass Doomed:\n def move(self, history): os._exit(1)")
    with pytest.raises(misstep.MisstepError, match="keep dying"):
        misstep.run(agents="doomed:Doomed", suite="paper", workers=2, out="run.db")


@pytest.mark.slow
def test_a_worker_with_other_code_is_refused(write_module, tmp_path):
    from misstep.runs.arguments import study_with_arguments
    from misstep.runs.runner import Resources, execute

    write_module("fragile", FRAGILE)
    plan = study_with_arguments(None, {"agents": "fragile:Fragile", "suite": "paper"}).plan()
    (tmp_path / "fragile.py").write_text((tmp_path / "fragile.py").read_text().replace("300", "301"))
    with pytest.raises(misstep.InputError, match="another version of 'fragile'"):
        execute(plan, "run.db", Resources(workers=2))


SCHEDULER = """
import asyncio, distributed
async def main():
    async with distributed.Scheduler(
        host="127.0.0.1", port=0, protocol="tcp", dashboard=False, dashboard_address="127.0.0.1:0"
    ) as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(main())
"""
WORKER = """
import asyncio, distributed, sys
async def main():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", protocol="tcp", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(main())
"""


@pytest.fixture
def start(tmp_path):
    """Starts a node of a cluster, and gives it with its address."""
    with ExitStack() as stack:

        def start(*arguments):
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
            node = subprocess.Popen(
                [sys.executable, "-c", *arguments], stdout=subprocess.PIPE, text=True, env=environment
            )
            stack.enter_context(node)
            stack.callback(node.kill)
            address = node.stdout.readline().strip()
            assert address.startswith("tcp://127.0.0.1:")
            return node, address

        yield start


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows_though_a_worker_is_lost(expected, start, tmp_path):
    _, address = start(SCHEDULER)
    workers = [start(WORKER, address)[0] for _ in range(2)]
    (tmp_path / "die").touch()
    run = misstep.run(agents=AGENTS, suite="paper", repeats=2, scheduler=address, out="run.db")
    assert sorted(node.poll() is None for node in workers) == [False, True]
    assert (run.new, list(run.rows())) == (len(expected), expected)


@pytest.mark.slow
def test_a_scheduler_that_dies_is_named_and_what_had_finished_is_stored(start, tmp_path):
    scheduler, address = start(SCHEDULER)
    start(WORKER, address)
    flags = ["--agent", "random", "--suite", "paper", "--repeats", "1000000", "--scheduler", address, "--out", "run.db"]
    command = [sys.executable, "-m", "misstep", "run", *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not stored(tmp_path / "run.db"):
                time.sleep(0.2)
            scheduler.kill()
            said = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert (process.returncode, f"scheduler at {address} was lost" in said, "Traceback" in said) == (1, True, False), (
        said
    )
    assert stored(tmp_path / "run.db")


def stored(path):
    return path.exists() and path.stat().st_size and next(misstep.Run(path).episodes(), None)
