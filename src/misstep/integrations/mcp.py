"""Serves one episode over the Model Context Protocol, so that a complete agent product can play it."""

import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, redirect_stdout
from typing import Any

from misstep.errors import MisstepError, missing_extra

try:
    import anyio
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError:
    raise missing_extra("mcp", "The MCP server") from None

import misstep
from misstep.envs.adapters import GRID, wording_of
from misstep.integrations.episodes import HOW, OVER, news, opening
from misstep.io.text import encodable
from misstep.runs.session import Session

Opener = Callable[[], AbstractContextManager[Session]]

_log = logging.getLogger("misstep")
_LOOK = types.Tool(
    name="look",
    description="See where you are, your goal and your legal moves. It uses no step. Call it first, for the rules.",
    input_schema={"type": "object", "properties": {}},
)
# No enum: a client that checks arguments would hold back a bad direction, which has to count as an invalid move.
_MOVE = types.Tool(
    name="move",
    description="Move one cell on the grid, and see what is there. Each call uses up a step.",
    input_schema={
        "type": "object",
        "properties": {"direction": {"type": "string", "description": "up, down, left or right"}},
        "required": ["direction"],
    },
)
_ACT = types.Tool(
    name="move",
    description="Take one action, and see what follows. Each call uses up a step.",
    input_schema={"type": "object", "properties": {"action": {"type": "string"}}, "required": ["action"]},
)
# The cause can name the run file or a world, so it goes to standard error and not to the agent.
_TROUBLE = "The server cannot serve or store the episode. Tell the person who runs it to read its log."


class _ServedEpisode:
    """Opens the episode and the run file at the first tool call, since clients also start servers to list tools."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self.held = ExitStack()
        self._session: Session | None = None

    def look(self) -> str:
        if self._session is None:
            self._session = self.held.enter_context(self._opener())
        episode = self._session.episode
        if not episode.observation.step:
            self._session.look()
        if episode.ending:
            self.held.close()  # frees the run file, since a client may keep this server running long after its episode
        elif not episode.observation.step:
            return opening(episode)
        return news(episode)

    def move(self, direction: object) -> str:
        unseen = [self.look()] if self._session is None else []
        assert self._session is not None
        if self._session.episode.ending:
            return OVER
        self._session.step(direction)
        return "\n\n".join([*unseen, self.look()])


def serve(opener: Opener, on_grid: bool) -> None:
    """Serves on standard input and output until the client hangs up."""

    async def run(server: Server[Any]) -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    game = _ServedEpisode(opener)
    with game.held:
        anyio.run(run, _server(game, on_grid))


def _server(game: _ServedEpisode, on_grid: bool) -> Server[Any]:
    """Makes the server. Outside the grid, each world may have its own rules, so they come with the first look."""
    move, argument = (_MOVE, "direction") if on_grid else (_ACT, "action")
    rules = wording_of(GRID).rules if on_grid else "Call the look tool first, for the rules and your goal."

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_LOOK, move])

    # Nothing is awaited, so calls that are sent together are played whole, one after another.
    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in (_LOOK.name, _MOVE.name):
            return _result("There is no such tool. The tools are look and move.", failed=True)
        try:
            with redirect_stdout(sys.stderr):  # what an environment prints would break the protocol
                given = (params.arguments or {}).get(argument)
                return _result(game.look() if params.name == _LOOK.name else game.move(given))
        except (MisstepError, OSError) as error:
            _log.warning("%s", error)
            return _result(_TROUBLE, failed=True)

    return Server(
        "misstep",
        version=str(misstep.__version__),
        instructions=f"{rules}\n\n{HOW}",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(text: str, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=encodable(text))], is_error=failed)
