"""The events have the shapes that Claude Code 2.1.358 and Gemini CLI 0.72.0 sent to a hook."""

import io
import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from misstep.cli import run_command

NO_FILE = "ls: cannot access 'nope': No such file or directory"


def claude_call(index, command="ls nope"):
    arguments = {"command": command, "description": f"look, go {index}"}
    return {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": f"toolu_{index}"}


def batch(index, *commands, response=f"Exit code 2\n{NO_FILE}"):
    calls = [claude_call(f"{index}_{command}", command) for command in commands or ["ls nope"]]
    return {"hook_event_name": "PostToolBatch", "tool_calls": [call | {"tool_response": response} for call in calls]}


def after_tool(index, command="ls nope"):
    text = (
        f"<untrusted_context>\nOutput: {NO_FILE}\nExit Code: 2\nProcess Group PGID: {900 + index}\n</untrusted_context>"
    )
    response = {"llmContent": text, "returnDisplay": NO_FILE}
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}, "tool_response": response}
    return {"hook_event_name": "AfterTool", **call}


def failure(index):
    return {"hook_event_name": "PostToolUseFailure", **claude_call(f"{index}_ls nope"), "error": "Exit code 2"}


def success(index):
    response = {"stdout": "a.py", "stderr": "", "interrupted": False, "isImage": False}
    return {"hook_event_name": "PostToolUse", **claude_call(index, "ls"), "tool_response": response}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "misstep" / "hook"


@pytest.fixture
def hook(monkeypatch, capsys):
    def send(event, *flags):
        raw = event if isinstance(event, bytes) else json.dumps({"session_id": "one", **event}).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
        assert run_command(["hook", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return send


def answered(answers):
    return [number for number, answer in enumerate(answers, 1) if answer]


@pytest.mark.parametrize("event", [batch, after_tool, failure, success])
def test_it_warns_once_and_stops_only_if_asked(event, hook):
    answers = [hook(event(i)) for i in range(16)]
    assert answered(answers) == [4, 15]
    assert answers[3].keys() == answers[14].keys() == {"systemMessage", "hookSpecificOutput"}
    output = answers[3]["hookSpecificOutput"]
    assert output["hookEventName"] == event(0)["hook_event_name"]
    assert output["additionalContext"].startswith("Loop monitor: You are going in circles")

    answers = [hook(event(i) | {"session_id": "two"}, "--stop", "--quiet=4") for i in range(9)]
    assert answered(answers) == [4, 9]
    assert (answers[8]["continue"], "step 9" in answers[8]["stopReason"]) == (False, True)


def test_conversations_and_subagents_are_kept_apart(hook, folder):
    names = [{"session_id": "one"}, {"session_id": "../../two"}, {"session_id": "one", "agent_id": "a"}]
    assert answered([hook(batch(i) | name) for i in range(4) for name in names]) == [10, 11, 12]
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize(
    ("prompt", "warns"),
    [
        ({"hook_event_name": "UserPromptSubmit"}, False),
        ({"hook_event_name": "BeforeAgent"}, False),
        ({"hook_event_name": "UserPromptSubmit", "source": "system"}, True),
        ({"hook_event_name": "Notification"}, True),
    ],
)
def test_a_persons_prompt_starts_the_counts_afresh(prompt, warns, hook):
    assert not any([*(hook(batch(i), "--stop") for i in range(3)), hook(prompt | {"prompt": "Again."})])
    assert bool(hook(batch(3), "--stop")) == warns


def test_calls_made_together_count_once(hook):
    def commands(turn):
        return [f"run {word}{'s' * turn}" for word in ("cat", "dog", "hen", "ox", "pig")]

    assert answered([hook(batch(turn, *commands(turn))) for turn in range(4)]) == [4]
    answers = []
    for turn in range(4):
        hook({"hook_event_name": "BeforeModel", "session_id": "two"})
        answers += [hook(after_tool(turn, command) | {"session_id": "two"}) for command in commands(turn)]
    assert answered(answers) == [16]


def test_a_call_that_is_reported_twice_counts_once(hook):
    assert answered([hook(event(i)) for i in range(4) for event in (failure, batch)]) == [7]


def test_a_shell_command_without_an_exit_code_has_not_failed(hook):
    warning = "warning: could not read the settings"
    assert not any(hook(batch(i, f"convert part{i}.png", response=warning)) for i in range(6))


CASES = Path(__file__).with_name("hook_cases")


@pytest.mark.parametrize("path", sorted(CASES.iterdir()), ids=lambda path: path.stem)
def test_cases(path, hook):
    answers = [hook(line, "--stop") for line in path.read_bytes().splitlines()]
    assert all("Loop monitor" in str(answer) or "stopReason" in answer for answer in answers if answer)
    assert any(answers) == path.stem.startswith("loop")


def gemini_call(tool, arguments, content):
    call = {"tool_name": tool, "tool_input": arguments, "tool_response": {"llmContent": content}}
    return {"hook_event_name": "AfterTool", **call}


def before_model(task):
    messages = [{"role": "user", "content": text} for text in ("The folder is /shop.", task)]
    return {"hook_event_name": "BeforeModel", "llm_request": {"model": "gemini", "messages": messages}}


@pytest.mark.parametrize(
    "output",
    [
        "ok 1 - exits with exit code 1 on a bad card\n# pass 1",
        "PASS permission denied for guests\nTests: 1 passed",
        "Traceback (most recent call last):\nValueError: as this test expects\nOK",
        "price of the cart: 42 euros for three items",
    ],
)
def test_the_same_good_result_after_different_edits_is_progress(output, hook):
    for i in range(5):
        assert not hook(batch(i, f"sed -i s/a/b/ m{i}.js", response=""))
        assert not hook(batch(i, "npm test", response=output))
    for i in range(5):
        assert not hook(gemini_call("replace", {"file_path": f"m{i}.js"}, "Modified."))
        assert not hook(gemini_call("run_shell_command", {"command": "yarn test"}, f"Output: {output}"))


@pytest.mark.parametrize("event", [after_tool(0), gemini_call("read_file", {"file_path": "a.md"}, "# Shop")])
def test_subagents_with_their_own_tasks_raise_no_alarm_and_one_that_loops_does(event, hook):
    assert not any(hook(before_model(f"Review part {i}.")) or hook(event) for i in range(12))
    assert any(hook(before_model("Review the rest.")) or hook(event) for _ in range(8))


def test_subagents_with_one_task_may_each_read_the_same_files(hook):
    reads = [gemini_call("read_file", {"file_path": name}, f"# {name}") for name in ("a.md", "b.md", "c.md")]
    assert not any(hook(before_model("Review it.")) or hook(read) for read in reads for _ in range(7))
    hook({"hook_event_name": "BeforeAgent", "prompt": "Again, one after another."})
    assert not any(hook(before_model("Review it.")) or hook(read) for _ in range(6) for read in reads)


def test_the_model_sees_a_warning_before_it_is_stopped(hook):
    answers = []
    for _ in range(5):
        hook(before_model("Fix it."))
        answers.append([hook(after_tool(k, f"ls {'x' * k}"), "--stop", "--quiet=1") for k in range(6)])
    assert sum(len(answered(turn)) for turn in answers) in (1, 2)
    assert "stopReason" not in str(answers)


def test_settings(hook):
    assert not any(hook(batch(i), "--exempt", "Read", "--exempt", "ls *") for i in range(6))
    events = [batch(word, response=f"the {word} one") for word in ("red", "blue")]
    assert answered([hook(event, "--noise", "red|blue", "--stale-threshold", "1") for event in events]) == [2]


@pytest.mark.parametrize(
    "raw", [b"", b"{", b"[]", b"\xff\xfe", b'{"hook_event_name": "AfterTool"}', b"[" * 99_999], ids=len
)
def test_bad_input_blocks_nothing(raw, hook):
    assert hook(raw) == {}


@pytest.mark.parametrize("flags", [["--stpo"], ["--quiet", "soon"], ["--noise", "("], ["--window=0"], ["stop"]])
def test_a_bad_flag_is_shown_and_blocks_nothing(flags, hook):
    assert hook(batch(0), *flags).keys() == {"systemMessage"}


def test_a_folder_that_others_can_write_is_not_used(hook, folder):
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert "can be written by others" in hook(batch(0))["systemMessage"]
    assert not list(folder.iterdir())


@pytest.mark.parametrize("whole_file", [True, False])
def test_it_recovers_from_damaged_state(whole_file, hook, folder):
    hook(batch(0))
    (path,) = folder.iterdir()
    if whole_file:
        path.write_bytes(b"not a database" * 99)
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE state SET pickled = x'00'")
    answers = [hook(batch(i)) for i in range(1, 6)]
    assert sum("hookSpecificOutput" in answer for answer in answers) == 1


def test_old_conversations_are_removed(hook, folder):
    hook(batch(0))
    (old,) = folder.iterdir()
    os.utime(old, (0, 0))
    hook(batch(0) | {"session_id": "two"})
    assert (old.exists(), len(list(folder.iterdir()))) == (False, 1)


def test_parallel_processes_lose_no_step_and_load_no_heavy_module():
    command = [sys.executable, "-X", "importtime", "-m", "misstep", "hook", "--stale-threshold", "99"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    processes = [subprocess.Popen([*command, "--repeat-threshold", "8"], text=True, **pipes) for _ in range(8)]
    for index, process in enumerate(processes):
        process.stdin.write(json.dumps(after_tool(index) | {"session_id": "one"}))
        process.stdin.close()
        process.stdin = None
    outputs = [process.communicate() for process in processes]
    (warning,) = filter(None, (json.loads(out) for out, _ in outputs))
    assert "8 times" in warning["hookSpecificOutput"]["additionalContext"]
    assert not re.search(r"\| +(cyclopts|logging|pydantic|dataclasses)$", outputs[0][1], re.MULTILINE)
