"""The examples in the docs, run as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import misstep
from tests.support.model_servers import ChatServer
from tests.support.players import INSPECT_MODEL, inspect_environ, step_of, terminal

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(heading, language, page="integrations"):
    """The blocks of one section of a page. What stands before the first section counts as a part of it."""
    opening, first, *others = (DOCS / f"{page}.md").read_text("utf-8").split("\n## ")
    [section] = [text for text in (first, *others) if text.startswith(f"{heading}\n")]
    text = opening + section if section is first else section
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def run(tmp_path):
    def run_example(code, language="python", **environ):
        (script := tmp_path / "example").write_text(code)
        path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
        command = [sys.executable, script] if language == "python" else ["sh", "-e", script]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environ | {"PATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_example


def test_gymnasium(run):
    grid, text = map(run, examples("Gymnasium", "python"))
    assert re.fullmatch(r"(True|False) [01]\.\d+\n", grid)
    assert text.startswith("Step 1.")
    assert "What you know so far" in text


def test_training(run):
    [printed] = map(run, examples("Training", "python"))
    assert re.search(r"Step 0\..*Step 1\..*\[-0\.\d+\] 1\n", printed, re.DOTALL)


@pytest.mark.slow
def test_mcp(run):
    [printed] = map(run, examples("MCP", "python"))
    assert re.search(r"Step 0\..*Step 1\..*\['abandoned'\]", printed, re.DOTALL)


@pytest.mark.slow
def test_the_recipe_for_a_whole_suite_with_the_server_as_configured(run, tmp_path):
    def shortened(text):
        return text.replace("--suite small", "--suite small --seeds 1")

    [configuration], [recipe] = examples("MCP", "json"), examples("MCP", "sh")
    arguments = " ".join(json.loads(configuration)["mcpServers"]["misstep"]["args"]).replace("/path/to/", "")
    agent = tmp_path / "my-agent"
    agent.write_text(
        f"#!{sys.executable}\nfrom tests.support.players import play_over_mcp\n"
        f"play_over_mcp(['up'], *{shortened(arguments).split()[1:]})"
    )
    agent.chmod(0o755)
    assert run(shortened(recipe), "sh", PYTHONPATH=str(DOCS.parent)) == "0\n"
    assert len({row["world_id"] for row in misstep.Run(tmp_path / "run.db").rows()}) == 2


@pytest.mark.slow
def test_inspect(run, tmp_path):
    from inspect_ai.log import read_eval_log

    # A reply that is cut off ends each episode after two moves, to keep this quick.
    with ChatServer(fault=lambda messages: "cut_off" if step_of(messages) == 2 else None) as server:
        environ = inspect_environ(server, tmp_path) | {"MODEL": INSPECT_MODEL}
        [command], [code] = examples("Inspect", "sh"), examples("Inspect", "python")
        run(command, "sh", **environ)
        [log] = map(read_eval_log, (tmp_path / "logs").glob("*.eval"))
        assert (log.status, len(log.samples)) == ("success", 2)
        assert "What you know so far" in server.requests[0].messages[-1]["content"]
        names = [line.split()[0] for line in run(code, **environ).splitlines()]
    assert names == ["success", "exploration_error_rate", "exploitation_error_rate"]


@pytest.mark.slow
def test_play(tmp_path):
    [command], [picture] = (examples("Play it yourself", language, "tutorial") for language in ("console", "text"))
    with terminal(*shlex.split(command)[2:], cwd=tmp_path) as screen:
        screen.wait_for("Press Enter")
        screen.press("\nwqy")
        assert screen.finish() == 0
    assert picture.splitlines()[0] in screen.output
    assert [(row["agent"], row["moves"]) for row in misstep.Run(tmp_path / "play.db").rows()] == [("me", "U")]
