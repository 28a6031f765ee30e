"""Logs after public bug reports, and their relatives: replayed history, subagents, turns and tokens."""

import json
import shutil
from pathlib import Path

import pytest

from misstep.api.scoring import trace
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, WRITERS, save

CASES = Path(__file__).parent / "cases"
STEPS = {
    **dict.fromkeys(("fine-atif-system-observation", "fine-gemini-stream-globs", "loop-langfuse"), 5),
    **dict.fromkeys(("loop-langgraph-middleware", "loop-langgraph-two-modes", "loop-langgraph-v2"), 5),
    "read-messages-as-a-string": 5,
    **dict.fromkeys(("read-openhands-acp", "loop-trajectory-of-roles", "read-otel-flat", "read-otel-vercel"), 6),
    "fine-atif-batch": 7,
    "fine-codex-parallel": 4,
}


def case(name):
    return [json.loads(line) for line in (CASES / name).read_text().splitlines()]


def brief(rows):
    return [(row["id"], row["steps"], row["tokens"], row["looping"]) for row in rows]


@pytest.mark.parametrize("path", sorted(CASES.glob("[fl][io][no][ep]-*.json*")), ids=lambda path: path.name)
def test_the_name_says_whether_it_loops(path, caplog):
    rows = trace(path, strict=True)
    assert {row["looping"] for row in rows} == {path.name.startswith("loop")}
    steps = sum(row["steps"] for row in rows)
    assert (len(rows), steps) == (1, STEPS[path.stem]) if path.stem in STEPS else steps >= 8
    assert not caplog.records


@pytest.mark.parametrize("path", sorted(CASES.glob("read-*")), ids=lambda path: path.name)
def test_one_episode_with_all_its_calls(path):
    assert [row["steps"] for row in trace(path)] == [STEPS[path.stem]]


def test_an_observation_that_comes_first_answers_the_action_before_it():
    assert trace(CASES / "loop-observation-first.jsonl")[0]["first_alarm_step"] == 6


def test_the_tokens_of_dropped_replies_count():
    assert trace(CASES / "loop-mini-format-errors.traj.json")[0]["tokens"] == 13_650


def test_a_harbor_trial_counts_once_with_its_reward():
    assert [(row["id"], row["steps"], row["success"]) for row in trace(CASES / "harbor-job", strict=True)] == [
        ("cup__b2", 5, False),
        ("tea__a1", 1, True),
    ]


def test_a_folder_with_zstandard():
    assert [(Path(row["file"]).name, row["looping"]) for row in trace(CASES / "codex-zst")] == [
        ("rollout-new.jsonl", False),
        ("rollout-old.jsonl.zst", True),
    ]


@pytest.mark.parametrize("new_uuids", [False, True])
def test_compaction_is_counted_once(new_uuids, rows_of):
    records = case("fine-claude-code-compacted.jsonl")
    records = [record | {"uuid": f"n{index}"} for index, record in enumerate(records)] if new_uuids else records
    assert brief(rows_of(records)) == [("s1", 10, 10_000, False)]


def test_a_compaction_that_only_its_summary_marks(rows_of):
    records = logs.claude_code(PAGING)
    summary = {"type": "user", "sessionId": "s", "isCompactSummary": True, "message": {"content": "So far..."}}
    notice = {"type": "system", "sessionId": "s", "content": "Compacting"}
    end = {"type": "result", "subtype": "success", "deferred_tool_use": {"id": "next"}}
    assert brief(rows_of([notice, *records, summary, *records, end], strict=True)) == [("s", 10, 1100, False)]


@pytest.mark.parametrize("name", ["plain steps", "openai list", "gemini api", "langchain"])
def test_sessions_whose_lines_are_interleaved(name, rows_of, tmp_path):
    one, other = (
        [line | {"session_id": id} for line in WRITERS[name][0](steps)] for id, steps in [("a", CYCLE), ("b", PAGING)]
    )
    rows = rows_of([line for pair in zip(one, other, strict=True) for line in pair])
    assert [(row["id"], row["timeline"]) for row in rows] == [("a", "..ooo!!!!!"), ("b", "." * 10)]
    assert [row["id"] for row in rows_of(one)] == [str(tmp_path / "log")]


def test_a_loop_across_a_compaction_is_seen(rows_of):
    records = [record | {"uuid": f"n{index}"} for index, record in enumerate(logs.claude_code(CYCLE))]
    summary = {"type": "user", "sessionId": "s", "isCompactSummary": True, "message": {"content": "So far..."}}
    boundary = {"type": "system", "subtype": "compact_boundary"}
    [row] = rows_of([*records[:14], boundary, summary, *records[8:]])
    assert (row["timeline"], row["tokens"]) == ("..ooo!!!!!", 1100)


def test_a_resumed_session_has_only_its_own_steps(tmp_path):
    records = [record | {"uuid": f"n{index}"} for index, record in enumerate(logs.claude_code(CYCLE + PAGING[:2]))]
    save(tmp_path / "a.jsonl", records[:-6])
    save(tmp_path / "b.jsonl", [record | {"sessionId": "resumed"} for record in records])
    assert brief(trace(tmp_path)) == [("s", 10, 1100, True), ("resumed", 2, 220, False)]


def test_sessions_that_number_their_records_alike(tmp_path):
    for name, steps in [("a", CYCLE), ("b", PAGING[:1] + CYCLE[1:])]:
        records = enumerate(logs.claude_code(steps))
        save(tmp_path / f"{name}.jsonl", [record | {"uuid": f"n{k}", "sessionId": name} for k, record in records])
    assert [(row["steps"], row["looping"]) for row in trace(tmp_path)] == [(10, True)] * 2


PARENT, CHILD = ("parent", 8, 8000, True), ("child", 2, 2000, False)


def test_a_fork_has_only_its_own_steps(tmp_path, rows_of):
    parent, child = sorted((CASES / "codex-fork").iterdir())
    assert brief(trace(CASES / "codex-fork")) == [PARENT, CHILD]
    assert brief(trace(child, parent)) == [CHILD, PARENT]
    assert brief(trace(child)) == [CHILD]
    assert brief(rows_of(case(parent) + case(child))) == [PARENT, CHILD]
    for name, path in [("a/fork.jsonl", child), ("b/first.jsonl", parent)]:
        shutil.copy(path, save(tmp_path / "days" / name, []))
    assert brief(trace(tmp_path / "days")) == [CHILD, PARENT]


def test_a_fork_of_a_fork(tmp_path):
    child = case("codex-fork/rollout-2.jsonl")
    own = [record for record in logs.codex(PAGING[:1]) if record["type"] == "response_item"]
    save(
        tmp_path / "3.jsonl",
        [{"type": "session_meta", "payload": {"id": "last", "forked_from_id": "child"}}, *child, *own],
    )
    assert brief(trace(tmp_path, CASES / "codex-fork")) == [("last", 1, None, False), PARENT, CHILD]


def test_a_fork_without_its_parent(rows_of, caplog):
    header, *rest = records = case("codex-fork/rollout-2.jsonl")
    marked = header | {"payload": header["payload"] | {"subagent_history_start_ordinal": 26}}
    assert brief(rows_of([record | {"ordinal": index} for index, record in enumerate([marked, *rest])])) == [CHILD]
    timed = [record | {"timestamp": f"2026-03-30T05:38:{10 if i < 26 else i}.0Z"} for i, record in enumerate(records)]
    assert brief(rows_of(timed)) == [CHILD]
    assert not caplog.records
    assert rows_of(records)[0]["steps"] == 10
    assert "Give the parent's log too" in caplog.text


def test_gemini_history_that_is_written_again(rows_of):
    records = logs.gemini_cli_lines(PAGING)
    messages = logs.gemini_cli_messages(PAGING)
    quoted = [
        {"id": f"again{index}", "type": "gemini", "content": [{"functionCall": message["toolCalls"][0]}]}
        for index, message in enumerate(messages[1:])
    ]
    again = [{"$set": {"messages": messages}}, {"$rewindTo": "g3"}, *quoted]
    assert brief(rows_of(records + again)) == [("s", 10, 1100, False)]


def span(id, parent, start, **attributes):
    attributes = {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()}
    return {"traceId": "T", "spanId": id, "parentSpanId": parent, "startTimeUnixNano": start, "attributes": attributes}


def read_span(id, parent, start, **attributes):
    call = {"tool__name": "read", "tool__call__arguments": "README.md", "tool__call__result": "How to build"}
    return span(id, parent, start, **call, **attributes)


def test_subagents_of_one_name_that_run_side_by_side(rows_of):
    spans = [span("main", None, 1, operation__name="invoke_agent", agent__name="lead")]
    for worker in range(5):
        delegate = {"tool__name": "delegate", "tool__call__arguments": f"part {worker}"}
        spans += [
            span(f"t{worker}", "main", 2 + worker, **delegate),
            span(f"a{worker}", f"t{worker}", 10 + worker, operation__name="invoke_agent", agent__name="worker"),
            span(f"c{worker}", f"a{worker}", 20 + worker),
            *(read_span(f"r{worker}{k}", f"c{worker}", 30 + 10 * k + worker) for k in range(5 if worker == 4 else 2)),
        ]
    rows = rows_of(spans[::-1] + spans[-3:])  # the last were exported twice
    assert [(row["steps"], row["looping"]) for row in rows] == [(5, False), *[(2, False)] * 4, (5, True)]
    assert [row["id"] for row in rows[:3]] == ["T", "T/worker", "T/worker#2"]


def test_subagents_that_only_an_attribute_names(rows_of):
    rows = rows_of([read_span(f"s{k}", "lost", k + 1, agent__name=f"worker{k % 4}") for k in range(8)])
    assert [(row["steps"], row["looping"]) for row in rows] == [(2, False)] * 4


@pytest.mark.parametrize(
    "name", [name for name, (*_, has_tokens) in WRITERS.items() if has_tokens and "codex" not in name]
)
def test_partial_token_counts_give_no_totals(name, rows_of):
    def without_counts(value):
        if isinstance(value, list):
            return [
                without_counts(item) for item in value if "token" not in str(isinstance(item, dict) and item.get("key"))
            ]
        if isinstance(value, dict):
            return {key: without_counts(item) for key, item in value.items() if "token" not in key}
        return value

    def mixed(counted, bare):
        """The first half of the longest list keeps its counts."""
        if isinstance(counted, list) and len(counted) >= 10:
            return counted[: len(counted) // 2] + bare[len(counted) // 2 :]
        if isinstance(counted, list):
            return list(map(mixed, counted, bare))
        return {key: mixed(item, bare[key]) for key, item in counted.items()} if isinstance(counted, dict) else counted

    records = WRITERS[name][0](CYCLE)
    [row] = rows_of(mixed(records, without_counts(records)))
    assert (row["looping"], row["tokens"], row["tokens_after_alarm"]) == (True, None, None)


def test_the_case_of_partial_tokens():
    [row] = trace(CASES / "loop-partial-tokens.json")
    assert (row["tokens"], row["tokens_after_alarm"]) == (None, None)


# name: (what a person says, what the agent says), as records of that format
TALK = {
    "openai list": (
        lambda text: {"role": "user", "content": text},
        lambda text: {"role": "assistant", "content": text},
    ),
    "claude code": (
        lambda text: {"type": "user", "sessionId": "s", "message": {"content": text}},
        lambda text: {"type": "assistant", "sessionId": "s", "message": {"content": [{"type": "text", "text": text}]}},
    ),
    "codex": (
        lambda text: {
            "type": "response_item",
            "payload": {"type": "message", "role": "user", "content": [{"text": text}]},
        },
        lambda text: {"type": "response_item", "payload": {"role": "assistant", "content": [{"text": text}]}},
    ),
    "gemini api": (lambda text: {"role": "user", "parts": [text]}, lambda text: {"role": "model", "parts": [text]}),
    "gemini cli stream": (
        lambda text: {"type": "message", "role": "user", "content": text},
        lambda text: {"type": "message", "role": "assistant", "content": text},
    ),
    "langchain": (lambda text: {"type": "human", "content": text}, lambda text: {"type": "ai", "content": text}),
    "pydantic-ai": (
        lambda text: {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": text}]},
        lambda text: {"kind": "response", "parts": [{"part_kind": "text", "content": text}]},
    ),
    "openhands": (
        lambda text: {"source": "user", "action": "message", "args": {"content": text}},
        lambda text: {"source": "agent", "action": "message", "args": {"content": text}},
    ),
}


@pytest.mark.parametrize("name", TALK)
def test_a_persons_turn_starts_afresh_and_a_repeated_message_loops(name, rows_of):
    person, agent = TALK[name]
    call = WRITERS[name][0]([("status", {}, "Nothing to commit")])
    [row] = rows_of([record for turn in range(6) for record in (*call, person(f"I changed part {turn}. Look again."))])
    assert (row["steps"], row["looping"]) == (6, False)
    [row] = rows_of(call + [agent("One moment, I am on it."), person("Any news?")] * 8)
    assert (row["steps"], row["reason"], row["alarm_count"]) == (1, "same_message", 1)
    assert row["alarms"][0]["message"] == "One moment, I am on it."


@pytest.mark.parametrize(
    ("text", "alarm"), [("<system-reminder>Plan.</system-reminder>", 4), ("System: Go on.", 4), ("Go on.", 7)]
)
def test_what_a_program_says_is_no_persons_turn(text, alarm, rows_of):
    [row] = rows_of([*logs.openai(CYCLE[:1])[2:4], {"role": "user", "content": text}] * 8)
    assert row["first_alarm_step"] == alarm


def test_a_person_may_ask_the_same_after_each_reply(rows_of):
    assert not rows_of([*logs.openai(CYCLE[:1])[2:], {"role": "user", "content": "And now?"}] * 12)[0]["looping"]


def test_text_that_comes_with_a_call_is_no_message(rows_of):
    records = logs.claude_code(PAGING)
    for record in records[2::3]:
        record["message"]["content"][0]["text"] = "Let me look at the next page."
    assert not rows_of(records)[0]["looping"]


@pytest.mark.parametrize(("exit_code", "loops"), [(0, False), (1, True)])
def test_a_logged_exit_code_decides(exit_code, loops, rows_of):
    names = ("alpha", "beta", "gamma", "delta", "kappa")
    steps = [{"action": f"rm {name}", "observation": "ok", "exit_code": exit_code} for name in names]
    assert rows_of(steps)[0]["looping"] == loops
