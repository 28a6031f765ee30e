"""Stand-ins for outside players: an MCP client, a model behind Inspect, and a person at a terminal."""

import asyncio
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from functools import cache

from misstep.agents.scripted import frontier_move
from misstep.core.episode import ScoredEpisode

MISSTEP = [sys.executable, "-m", "misstep"]
INSPECT_MODEL = "openai-api/loopback/stand-in"
_PATIENCE_SECONDS = 60


def frontier_moves(world):
    episode = ScoredEpisode(world, chance=False)
    while not episode.ending:
        episode.step(frontier_move(episode.knowledge))
    return [observation.move for observation in episode.observations[1:]]


def mcp_client(*arguments, **options):
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=MISSTEP[0], args=[*MISSTEP[1:], "mcp", *map(str, arguments)])
    # The default log is whatever sys.stderr was at import, which pytest may since have closed.
    return Client(stdio_client(server, errlog=sys.__stderr__), read_timeout_seconds=_PATIENCE_SECONDS, **options)


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


def play_over_mcp(moves, *arguments):
    async def play():
        async with mcp_client(*arguments) as client:
            return [await said(client, "look"), *[await said(client, "move", direction=move) for move in moves]]

    return asyncio.run(play())


def step_of(messages):
    """The step that a prompt's latest turn is at."""
    return int(re.match(r"Step (\d+)\.", messages[-1]["content"])[1])


@cache
def _scan_packages_only_once():
    """Inspect otherwise reads the metadata of every installed package for each evaluation, which takes a second."""
    from inspect_ai._util import package

    package.packages_distributions = cache(package.packages_distributions)


def inspect_environ(server, folder):
    """Sends INSPECT_MODEL to the server, and keeps all that Inspect writes in the folder."""
    _scan_packages_only_once()
    return {
        "LOOPBACK_BASE_URL": server.url,
        "LOOPBACK_API_KEY": "none",
        "INSPECT_LOG_DIR": str(folder / "logs"),
        "INSPECT_DISPLAY": "none",
        "XDG_DATA_HOME": str(folder),
        "XDG_CACHE_HOME": str(folder),
    }


def inspect_eval(server, folder, monkeypatch, task_args, **options):
    import inspect_ai

    for name, value in inspect_environ(server, folder).items():
        monkeypatch.setenv(name, value)
    model = inspect_ai.model.get_model(INSPECT_MODEL, memoize=False)
    [log] = inspect_ai.eval("misstep/grid", model=model, task_args=task_args, display="none", **options)
    return log


class Terminal:
    def __init__(self, process, master, device):
        self.process, self._master, self._device = process, master, device
        self.output = ""
        self._seen = 0

    def modes(self):
        return termios.tcgetattr(self._device)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def wait_for(self, text):
        """Reads until the text comes, after whatever was last waited for."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (found := self.output.find(text, self._seen)) < 0:
            assert time.monotonic() < deadline, f"no {text!r} in {self.output[-2000:]!r}"
            self._read(0.1)
        self._seen = found + len(text)

    def finish(self):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.process.poll() is None:
            assert time.monotonic() < deadline, self.output[-2000:]
            self._read(0.05)
        while self._read(0):
            pass
        return self.process.returncode

    def _read(self, seconds):
        if ready := select.select([self._master], [], [], seconds)[0]:
            self.output += os.read(self._master, 65536).decode(errors="replace")
        return bool(ready)


@contextmanager
def terminal(*arguments, cwd=None):
    """Runs a misstep command on a pseudo-terminal of 100 x 30."""
    master, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
    environ = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    command = [*MISSTEP, *map(str, arguments)]
    process = subprocess.Popen(
        command, stdin=device, stdout=device, stderr=device, cwd=cwd, env=environ | {"TERM": "xterm"}
    )
    try:
        yield Terminal(process, master, device)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        process.wait()
        os.close(master)
        os.close(device)
