"""Shapes that a format's own types allow, and that the usual logs do not show."""

import pytest

from misstep.api.scoring import trace
from tests.support import logs
from tests.support.logs import CYCLE, WRITERS, save


@pytest.fixture
def row_of(tmp_path, caplog):
    def read(records):
        [row] = trace(save(tmp_path / "log", records))
        assert not caplog.records
        return row

    return read


@pytest.mark.parametrize(
    "fields",
    [
        lambda i: {"type": "image_generation_call", "action": "generate", "result": f"picture{i}"},
        lambda i: {"type": "code_interpreter_call", "code": "roll()", "outputs": [{"type": "logs", "logs": str(i)}]},
        lambda i: {"type": "computer_call", "call_id": str(i), "action": None, "actions": [{"type": "move", "x": i}]},
        lambda i: {"type": "video_read_call", "call_id": str(i), "start_seconds": i, "file_id": f"film{i}"},
        lambda i: {"type": "web_search_call"},
    ],
)
def test_responses_items_that_differ_are_not_a_loop(fields, row_of):
    row = row_of([{"id": f"item{i}", "status": "completed", **fields(i)} for i in range(6)])
    assert (row["format"], row["timeline"]) == ("messages", "......")


def test_tokens_written_with_a_point(row_of):
    assert row_of([{"action": "look", "observation": "a door", "tokens": 12.0}])["tokens"] == 12


@pytest.mark.parametrize(
    "items",
    [
        lambda i: [
            {"role": "assistant", "content": "Next."},
            {"type": "mcp_call", "name": "get", "arguments": f'{{"n": {i}}}', "output": None, "error": "nope"},
        ],
        lambda i: [
            {"type": "apply_patch_call", "call_id": str(i), "operation": {"diff": f"+{i}"}},
            {"type": "apply_patch_call_output", "call_id": str(i), "status": "failed", "output": "nope"},
        ],
    ],
)
def test_responses_items_that_failed(items, row_of):
    assert row_of([item for i in range(4) for item in items(i)])["reason"] == "same_failure"


def test_a_result_with_the_status_failed(row_of):
    messages = logs.anthropic([("try", {"way": i}, "nope") for i in range(4)])
    for message in messages[2::2]:
        message["content"][0]["status"] = "failed"
    assert row_of(messages)["reason"] == "same_failure"


def test_a_running_result_is_not_the_result(row_of):
    messages = logs.anthropic([("next", {}, f"page {i}") for i in range(5)])
    for message in messages[2::2]:
        message["content"].insert(0, message["content"][0] | {"status": "running", "content": "started"})
    assert row_of(messages)["timeline"] == "....."


def test_the_same_search_results_encrypted_anew(row_of):
    def reply(i):
        found = [{"type": "web_search_result", "url": "https://example.com", "encrypted_content": f"Eq{i}"}]
        return [
            {"type": "server_tool_use", "id": str(i), "name": "web_search", "input": {"query": "owls"}},
            {"type": "web_search_tool_result", "tool_use_id": str(i), "content": found},
        ]

    assert row_of([{"role": "assistant", "content": reply(i)} for i in range(4)])["reason"] == "cycle"


@pytest.mark.parametrize("write", [logs.openai, logs.anthropic, logs.atif])
def test_a_reworded_description_of_a_command(write, row_of):
    steps = [("bash", {"command": "ls", "description": f"Look, take {i}"}, "a.py") for i in range(4)]
    assert row_of(write(steps))["reason"] == "cycle"
    assert not row_of(write([("file_ticket", {"description": f"bug {i}"}, "ok") for i in range(4)]))["looping"]


def test_atif_without_its_version(row_of):
    [record] = WRITERS["atif"][0](CYCLE)
    del record["schema_version"]
    steps = [step | {"step_id": number} for number, step in enumerate(record["steps"], 1)]
    row = row_of([record | {"agent": {"name": "a", "version": "1"}, "steps": steps}])
    assert (row["format"], row["steps"]) == ("atif", 10)


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (lambda i: {"type": "web_search", "query": "", "action": {"type": "open_page", "url": f"page{i}"}}, None),
        (lambda i: {"type": "collab_tool_call", "tool": "send_input", "prompt": "again"}, "cycle"),
        (
            lambda i: {
                "type": "command_execution",
                "command": f"go{i}",
                "aggregated_output": "no",
                "status": "declined",
            },
            "same_failure",
        ),
    ],
)
def test_codex_exec_items(item, reason, row_of):
    row = row_of([{"type": "item.completed", "item": item(i)} for i in range(4)])
    assert (row["steps"], row["reason"]) == (4, reason)


def test_openhands_actions_that_the_user_rejects(row_of):
    def events(i):
        call = {"tool_call_id": str(i), "tool_name": "terminal"}
        yield {"kind": "ActionEvent", "source": "agent", "action": {"command": f"go{i}"}, **call}
        yield {"kind": "UserRejectObservation", "source": "environment", "rejection_reason": "no", **call}

    assert row_of([event for i in range(4) for event in events(i)])["reason"] == "same_failure"
