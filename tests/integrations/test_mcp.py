import asyncio
import json
import signal
import subprocess
from dataclasses import replace

import pytest

import misstep
from misstep.envs.grid.wording import RULES
from misstep.envs.world_files import write_worlds
from tests.support.players import MISSTEP, mcp_client, play_over_mcp, said
from tests.support.worlds import drawn

SECRETS = ("secret-id", "86420", "7531", "run.db", "error_rate")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def arguments(tmp_path, out):
    worlds = [replace(drawn("A@G", id=f"secret-id-{n}", G="A"), seed=86420, default_budget=7531) for n in (1, 2)]
    write_worlds(worlds, tmp_path / "worlds.jsonl")
    return ["--label", "product", "--out", out, "--worlds", tmp_path / "worlds.jsonl"]


def stored(out):
    return sorted((row["moves"], row["terminated_reason"]) for row in misstep.Run(out).rows())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.slow
def test_an_episode_with_bad_directions_and_no_secret_told(arguments, out, mode, capfd):
    async def play():
        async with mcp_client(*arguments, mode=mode) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["look", "move"]
            assert RULES in client.instructions
            assert RULES in await said(client, "look")
            unknown = await client.call_tool("score")
            assert unknown.is_error
            texts = [repr((tools, client.instructions, client.server_info, unknown)), await said(client, "move")]
            for direction in ("north", 3, ["left"], "up", "LEFT", "right", "right", "left"):
                texts += [await said(client, "move", direction=direction), await said(client, "look")]
            return texts

    texts = asyncio.run(play())
    assert "You achieved the goal" in texts[-1]
    assert texts[-2] == "The episode is over, and takes no more moves."
    told = "".join([*texts, *capfd.readouterr()])
    assert [secret for secret in SECRETS if secret in told] == []
    assert stored(out) == [("XXXXULRR", "goal_activated")]


@pytest.mark.slow
def test_each_start_serves_the_next_world_and_leaving_is_a_failure(arguments, out, cli):
    assert cli("mcp", *arguments, "--left").out == "2\n"
    play_over_mcp([], *arguments)
    assert cli("mcp", *arguments, "--left").out == "1\n"
    play_over_mcp(["left"], *arguments)
    assert stored(out) == [("", "abandoned"), ("L", "abandoned")]
    assert {(row["agent"], row["success"]) for row in misstep.Run(out).rows()} == {("product", False)}
    assert cli("mcp", *arguments, "--left").out == "0\n"
    assert cli("mcp", *arguments, "--left", "--repeats", 3).out == "4\n"
    code, printed, error = cli("mcp", *arguments)
    assert (code, printed) == (2, "")
    assert "has played all" in error


@pytest.mark.slow
def test_a_second_copy_can_list_tools_and_plays_once_the_first_has_ended(arguments, out):
    async def play():
        async with mcp_client(*arguments) as first:
            await first.list_tools()
            assert stored(out) == []
            assert RULES in await said(first, "move", direction="left")  # it never looked
            async with mcp_client(*arguments) as second:
                assert len((await second.list_tools()).tools) == 2
                refused = await second.call_tool("look")
                assert refused.is_error
                assert "run.db" not in repr(refused)
                await asyncio.gather(*(said(first, "move", direction="right") for _ in range(3)))
                assert "Step 0." in await said(second, "look")

    asyncio.run(play())
    assert stored(out) == [("", "abandoned"), ("LRR", "goal_activated")]


@pytest.mark.slow
def test_the_named_world_runs_out_of_steps_and_joins_other_agents(arguments, out, cli):
    assert cli("run", "--agent", "frontier", *arguments[2:], "--budget", 1).code == 0
    texts = play_over_mcp(["up"] * 3, *arguments, "--world", "secret-id-2")
    assert ["steps have run out" in text for text in texts] == [False, False, False, True]
    [row] = [row for row in misstep.Run(out).rows() if row["agent"] == "product"]
    assert (row["world_id"], row["terminated_reason"], row["budget"]) == ("secret-id-2", "budget_exhausted", 3)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_killed_server_keeps_each_answered_move(arguments, out, cli, how):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    command = [*MISSTEP, "mcp", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        answer = send(id=2, method="tools/call", params={"name": "move", "arguments": {"direction": "left"}})
        server.send_signal(how)
        assert server.wait(60) == -how
    assert "Step 1." in answer["result"]["content"][0]["text"]
    assert stored(out) == [("L", "abandoned")]
    assert cli("mcp", *arguments, "--left").out == "1\n"


def test_bad_settings_are_refused_before_serving(arguments, out, cli):
    assert "--label" in cli("mcp", "--suite", "small").err
    assert "no worlds were named" in cli("mcp", *arguments[:4]).err
    assert "Did you mean 'written'" in cli("mcp", *arguments, "--rules", "writen").err
    out.write_text("my notes")
    assert cli("mcp", *arguments).code == 2
    assert out.read_text() == "my notes"
