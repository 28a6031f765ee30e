"""A log is read whole or refused, and a gate never passes on what it has not read."""

import json
import shutil

import pytest

from misstep.api.scoring import trace
from misstep.errors import InputError
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, WRITERS, save

CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "next", "arguments": "{}"}}]}
UNREAD = {
    "a block without a tool's name": [{"role": "assistant", "content": [{"toolUse": {"of": "next", "input": {}}}]}],
    "a block with other arguments": [
        {"role": "assistant", "parts": [{"type": "tool-call", "toolName": "next", "with": {"page": 2}}]}
    ],
    "AutoGen": [{"source": "agent", "type": "ToolCallRequestEvent", "content": [{"name": "next"}]}],
    "calls under another key": [{"role": "assistant", "content": "", "toolCalls": [{"name": "next"}]}],
    "results under another role": [CALL, {"role": "world", "content": "page"}],
    "results for other calls": [CALL, {"role": "tool", "tool_call_id": "another", "content": "page"}],
    "results as a user's words": [CALL, {"role": "user", "content": "Observation: page"}],
    "arguments under another key": [{"role": "assistant", "tool_calls": [{"name": "next", "with": {"page": 2}}]}],
}
READ = {
    "ShareGPT": [{"from": "gpt", "value": "next"}, {"from": "observation", "value": "page"}],
    "an environment's role": [CALL, {"role": "environment", "content": "page"}],
    "a result's text": [CALL, {"role": "tool", "tool_call_id": "c", "text": "page"}],
    "a call in words": [{"role": "assistant", "content": "next()"}, {"role": "tool", "content": "page"}],
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_is_not_understood_is_refused(name, cli, tmp_path):
    for records in (UNREAD[name] * 5, [{"messages": UNREAD[name] * 5}]):
        result = cli("trace", save(tmp_path / "log", records), "--json")
        assert (result.code, result.out) == (2, "")
        assert any(cause in result.err for cause in ("not understood", "answer no call", "It has the fields"))


@pytest.mark.parametrize("name", READ)
def test_usual_names_are_understood(name, rows_of):
    for records in (READ[name] * 5, [{"messages": READ[name] * 5}]):
        [row] = rows_of(records, strict=True)
        assert (row["steps"], row["repeated_result"]) == (5, "page")


def test_results_under_another_name(rows_of):
    with pytest.raises(InputError, match="5 of 5 calls have no result, and 'screen'"):
        rows_of([{"action": "next", "screen": f"page {index}"} for index in range(5)])
    assert not rows_of([{"action": "next", "output": f"page {index}"} for index in range(5)])[0]["looping"]
    thinking = [{"action": "next", "thought": f"Idea {index}", "output": "page"} for index in range(5)]
    assert rows_of(thinking)[0]["looping"]


def test_calls_without_any_result_raise_no_alarm_and_pass_no_gate(rows_of, caplog):
    assert not rows_of([{"messages": [CALL] * 4}] * 2)[0]["looping"]
    assert ["no result is logged" in message for message in caplog.messages] == [True]
    with pytest.raises(InputError, match="no result is logged"):
        rows_of([{"messages": [CALL] * 4}], strict=True)


def test_arguments_beside_the_action(rows_of):
    steps = [{"action": "save", "action_input": {"name": name}, "observation": "ok"} for name in "abcdef"]
    assert rows_of(steps)[0]["timeline"] == "......"


def test_results_in_records_of_an_unknown_type(rows_of):
    with pytest.raises(InputError, match="line 2 of type 'tool_result' was not understood"):
        rows_of([CALL, {"type": "tool_result", "text": "page"}] * 5)


def test_a_refused_episode_loses_no_other(cli, tmp_path):
    log = save(
        tmp_path / "log.jsonl", [{"id": "odd", "messages": UNREAD["calls under another key"]}, *logs.plain(CYCLE)]
    )
    result = cli("trace", log.parent, "--json")
    assert (result.code, json.loads(result.out)["id"]) == (2, "one")
    assert "episode odd" in result.err


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("pydantic-ai", '"tool-call"', '"tool-request"'),
        ("atif", '"source": "agent"', '"source": "worker"'),
        ("gemini cli", '"type": "gemini"', '"type": "model"'),
        ("genai messages", r"\"tool_call\"", r"\"tool_request\""),
        ("openinference", '"TOOL"', '"FUNCTION"'),
    ],
)
def test_one_call_of_an_unknown_type(name, known, unknown, tmp_path):
    text = logs.json_lines(WRITERS[name][0](CYCLE))
    (tmp_path / "log").write_text(unknown.join(text.rsplit(known, 1)), "utf-8")
    with pytest.raises(InputError, match="was not understood"):
        trace(tmp_path / "log", strict=True)


def test_a_file_of_another_kind_is_named_as_such(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "logs" / "a.jsonl", logs.claude_code(CYCLE))
    cli("run", "--agent", "random", "--set", "tasks=2", "--seeds", "1", "--out", "run.db")
    cli("export", "run.db", "--out", "rows.jsonl")
    cli("export", "run.db", "--steps", "--out", "steps.csv")
    cli("worlds", "--set", "tasks=2", "--seeds", "1", "--out", "worlds.json")
    (tmp_path / "found.jsonl").write_text(cli("trace", "logs", "--json", "--html", "page.html").out, "utf-8")
    (tmp_path / "image").write_bytes(b"\x89PNG\0\xff" * 50)
    for format in ("zip", "gztar"):
        shutil.make_archive("logs", format, "logs")
    kinds = {
        "run.db": "a run file",
        "rows.jsonl": "a run's exported rows",
        "steps.csv": "a run's exported rows",
        "worlds.json": "a file of worlds",
        "found.jsonl": "the output of misstep trace",
        "page.html": "an HTML page",
        "image": "a PNG image",
        "logs.zip": "a zip archive",
        "logs.tar.gz": "a tar archive",
    }
    for name, kind in kinds.items():
        result = cli("trace", name)
        assert (result.code, result.out) == (2, "")
        assert result.err.startswith(f"error: {name}: it is {kind}, and not a log.")
    assert "run.db is a run file" in cli("trace", "logs", "--outcomes", "run.db").err
    failed = cli("trace", ".", "--max-loop-rate", 1).err.partition("the gate fails")[2]
    assert [name for name in kinds if name in failed] == ["logs.tar.gz"]


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "good.jsonl", logs.plain(PAGING))
    return tmp_path


def test_a_gate_passes_over_what_is_no_log(cli, folder):
    save(folder / "config.json", [{"model": "m", "steps_at_most": 30}])
    save(folder / "summary.json", [{"id": "one", "steps": 12}])
    (folder / "scores.csv").write_text("id,success\none,1\n")
    (folder / "agent.py").write_text('messages = [{"role": "user"}]\n')
    (folder / "server.log").write_text("[INFO] started\n")
    (folder / "good.jsonl").write_text("starting\n" + logs.json_lines(logs.plain(PAGING)))
    assert cli("trace", folder, "--max-loop-rate", 0).code == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("other.json", json.dumps({"conversations": [{"who": "a", "said": "b"}]})),
        ("other.jsonl", '{"event": "step", "data": {"tool_name": "ls"}}\n'),
        ("cut.json", json.dumps(logs.plain(CYCLE)[0], indent=1)[:-20]),
        ("react.txt", "Do: look\nObservation: a door\n"),
        ("odd.jsonl", logs.json_lines(logs.pydantic_ai(PAGING)).replace('"response"', '"reply"', 1)),
        ("chat.csv", "role,content\nuser,hello\n"),
        ("damaged.jsonl", '{"id": "a", "steps": [{"act\n' + logs.json_lines(logs.plain(PAGING))),
        ("blank.json", logs.json_lines(logs.otlp([{"gen_ai.operation.name": "execute_tool"}] * 3))),
    ],
    ids=lambda value: value[:13],
)
def test_a_log_that_was_not_read_is_an_error_and_fails_a_gate(name, text, cli, folder):
    (folder / name).write_text(text, encoding="utf-8")
    result = cli("trace", folder)
    assert (result.code, result.out.startswith("Looping: 0 of ")) == (2, True)
    result = cli("trace", folder, "--max-loop-rate", 1)
    assert result.code == 2
    assert name in result.err.partition("the gate fails")[2]


def test_a_log_with_an_unusual_name_is_read(folder):
    save(folder / "old.jsonl.1", logs.plain(CYCLE))
    assert [row["looping"] for row in trace(folder, strict=True)] == [False, True]


def test_a_gate_fails_without_steps(cli, tmp_path):
    result = cli("trace", save(tmp_path / "a", logs.plain([])), "--max-loop-rate", 1)
    assert (result.code, "no step" in result.err) == (2, True)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_passes_a_gate(name, rows_of):
    assert rows_of(WRITERS[name][0](PAGING), strict=True)[0]["steps"] == 10
