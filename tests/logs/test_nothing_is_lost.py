"""Each kind of fault that real logs showed: a part of an episode that was lost, or taken for something else."""

import csv
import json

import pytest

from misstep.core.logged_episode import UnreadEpisode
from misstep.errors import InputError
from misstep.logs.labels import Labels, own_task_id
from misstep.logs.reading import read_logs
from tests.support.logs import save


def steps_of(episode):
    return [(call.tool, call.arguments, call.result, call.failed) for call in episode.calls()]


@pytest.fixture
def read(tmp_path):
    return lambda records, **options: list(read_logs([save(tmp_path / "log.jsonl", records)], **options))


ASK = {"role": "user", "content": "Find lunch."}
LOOK = {"page": 1}
BLOCKS = {
    "Bedrock": [
        {"role": "user", "content": [{"text": "Find lunch."}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "look", "input": LOOK}}]},
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "shut"}], "status": "error"}}],
        },
    ],
    "Vercel's model messages": [
        ASK,
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "look", "input": LOOK}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", "toolCallId": "c", "output": {"type": "error-text", "value": "shut"}}],
        },
    ],
    "Vercel's UI messages": [
        {"role": "user", "parts": [{"type": "text", "text": "Find lunch."}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "tool-look", "toolCallId": "c", "state": "output-error", "input": LOOK, "errorText": "shut"},
            ],
        },
    ],
    "a message inside each line": [
        {"type": "message", "message": ASK},
        {"message": {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "look", "args": LOOK}]}},
        {"message": {"role": "toolResult", "toolCallId": "c", "content": "shut", "isError": True}},
    ],
}


@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_in_any_spelling(name, read):
    for records in (BLOCKS[name], [{"messages": BLOCKS[name]}]):
        [episode] = read(records)
        assert (episode.task, steps_of(episode)) == ("Find lunch.", [("look", LOOK, "shut", True)])


def test_a_result_that_looks_like_blocks_stays_whole(read):
    hits = [{"text": "soup", "url": "menu.example"}]
    call = {"role": "assistant", "tool_calls": [{"name": "look", "arguments": LOOK}]}
    [episode] = read([{"system": "Help.", "messages": [ASK, call, {"role": "tool", "content": hits}]}])
    assert json.loads(next(episode.calls()).result) == hits
    assert (episode.turns[0].role, episode.turns[0].text) == ("system", "Help.")


def test_an_outcome_after_the_messages(read):
    [episode] = read([*BLOCKS["Bedrock"], {"task_id": "lunch", "success": False, "cost": 0.5}])
    assert (episode.task_id, episode.success, episode.cost) == ("lunch", False, 0.5)


@pytest.fixture(params=["jsonl", "csv"])
def read_rows(request, read, tmp_path):
    def as_csv(rows):
        with (tmp_path / "log.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
        return list(read_logs([tmp_path / "log.csv"]))

    return read if request.param == "jsonl" else as_csv


def row(**values):
    return {"action": "next", "observation": "page", **values}


@pytest.mark.parametrize(
    ("column", "others", "values", "outcomes"),
    [
        ("success", {}, [[True, True], [False, False]], [True, False]),
        ("success", {}, [[False, True], [False, False]], [True, False]),
        ("won", {}, [[False, True], [False, False]], [True, False]),
        ("reward", {}, [[0, 1], [0, 0]], [True, False]),
        ("success", {"tool": "look"}, [[None, True], [None, True]], [True, True]),
        ("success", {}, [[True, False], [True, True]], [None, None]),
        ("success", {"tool": "look"}, [[False, True], [False, False]], [None, None]),
        ("success", {"tool": "look"}, [[True, True], [True, True]], [None, None]),
    ],
)
def test_an_outcome_on_the_steps_is_told_from_the_flags_of_calls(column, others, values, outcomes, read_rows):
    rows = [row(episode=id, **{column: value}, **others) for id, own in zip("ab", values, strict=True) for value in own]
    assert [episode.success for episode in read_rows(rows)] == outcomes


def test_tasks_that_number_their_episodes_alike_stay_apart(read_rows):
    episodes = read_rows([row(task_id=task, episode=1) for task in "aabbba"])
    assert [(one.task_id, len(steps_of(one))) for one in episodes] == [("a", 3), ("b", 3)]


def test_step_numbers_that_start_again_are_not_one_episode(read):
    rows = [row(game=game, step=step) for game in "ab" for step in (1, 2, 3)]
    with pytest.raises(InputError, match="step numbers start again"):
        read(rows)
    assert [episode.id for episode in read(rows, fields="id=game")] == ["a", "b"]


def test_a_field_may_name_an_item_of_a_list(read):
    [episode] = read([{"tries": [[ASK], BLOCKS["Bedrock"]]}], fields="messages=tries.-1")
    assert len(steps_of(episode)) == 1


@pytest.mark.parametrize("beside", [{"base_commit": "abc"}, {"model_patch": None}])
def test_a_benchmarks_patch_is_not_the_agents(beside, read):
    record = {"steps": [row()], "patch": "--- a/x\n+++ b/x\n"}
    assert [episode.patch for episode in read([record, record | beside])] == [record["patch"], None]


def test_a_demonstration_is_not_the_task(read):
    history = [{"role": "user", "content": "An example.", "is_demo": True}, ASK]
    info = {"model_stats": {"tokens_sent": 90, "tokens_received": 10}}
    [episode] = read([{"trajectory": [row()], "history": history, "info": info}])
    assert (episode.task, episode.tokens) == ("Find lunch.", 100)


def test_codex_context_is_not_the_task(read):
    texts = ["<environment_context>/app</environment_context>", "Find lunch."]
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]} for text in texts]
    items.append({"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"})
    [episode] = read([{"type": "response_item", "payload": item} for item in items])
    assert episode.task == "Find lunch."


def test_files_with_one_general_name_go_by_their_folders(tmp_path):
    for name in ("tea/agent_messages.json", "cup/agent_messages.json", "z/refund_chat.json"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(BLOCKS["Bedrock"]))
    assert list(map(own_task_id, read_logs([tmp_path]))) == ["cup", "tea", "refund_chat"]


@pytest.mark.parametrize(
    "prefix", ["2024-01-02 03:04:05,678 [INFO] ", "2024-01-02 03:04:05,678 - agent - INFO - ", "\x1b[32mINFO:root:"]
)
def test_a_transcript_behind_the_prefix_of_logging(prefix, tmp_path):
    lines = []
    for thing in ("tea", "cup"):
        lines += [f"Your task is to: find {thing}.", "HTTP Request: POST /chat", "1 Action: look\nObservation: Gold!"]
        lines += [
            "1 Obs: A shelf.\nA door.",
            "Saving.",
            f"2 Action: take {thing}",
            "2 Obs: Taken.",
            "reward 1",
            "-----",
        ]
    (tmp_path / "run.log").write_text("".join(f"{prefix}{line}\n" for line in lines))
    assert [(one.task, [step[1:3] for step in steps_of(one)]) for one in read_logs([tmp_path])] == [
        (f"Your task is to: find {thing}.", [("look", "A shelf.\nA door."), (f"take {thing}", "Taken.")])
        for thing in ("tea", "cup")
    ]


def test_numbered_steps_decide_where_an_episode_ends(tmp_path):
    text = "Question: Who?\nAction 1: search\nObservation 1: A quiz.\nQuestion: Why?\nAction: none\n"
    text += "Action 2: finish\nObservation 2: Wrong.\nCorrect answer: Ada\n\n"
    (tmp_path / "run.txt").write_text(text * 2)
    steps = [("search", "A quiz.\nQuestion: Why?\nAction: none"), ("finish", "Wrong.")]
    read = [(one.task, [step[1:3] for step in steps_of(one)]) for one in read_logs([tmp_path])]
    assert read == [("Question: Who?", steps)] * 2


def trial(job, name, files, **result):
    result = {"trial_name": name, "task_name": name.partition("__")[0], "agent_info": {"name": "mine"}, **result}
    for path, content in {"result.json": result, **files}.items():
        (job / name / path).parent.mkdir(parents=True, exist_ok=True)
        (job / name / path).write_text(json.dumps(content))


def atif(*tools, copied=()):
    steps = [
        {"source": "agent", "tool_calls": [{"function_name": tool}], "is_copied_context": tool in copied}
        for tool in tools
    ]
    return {"schema_version": "ATIF-v1.8", "steps": steps}


def test_each_harbor_trial_is_one_episode(tmp_path):
    won, lost = ({"verifier_result": {"rewards": {"reward": reward}}} for reward in (1, 0))
    crashed = {"exception_info": {"exception_type": "AgentTimeoutError"}}
    files = {"agent/trajectory.json": atif("a"), "agent/trajectory.cont-1.json": atif("a", "b", copied="a")}
    files["agent/trajectory.summarization-1-summary.json"] = atif("x")
    trial(tmp_path, "a__1", files, **won, agent_result={"n_input_tokens": 9, "n_output_tokens": 1, "cost_usd": 0.5})
    files = {"steps/z/agent/trajectory.json": atif("z"), "steps/y/agent/trajectory.json": atif("y")}
    trial(tmp_path, "b__1", files, **lost, step_results=[{"step_name": "z"}, {"step_name": "y"}])
    trial(tmp_path, "c__1", {}, **lost, **crashed)
    trial(tmp_path, "d__1", {}, **crashed)
    trial(tmp_path, "e__1", {"agent/trajectory.json": atif("a")}, **lost, reward_valid=False)
    *read, no_reward, invalid = read_logs([tmp_path])
    assert [(one.task_id, one.success, [call.tool for call in one.calls()]) for one in read] == [
        ("a", True, ["a", "b"]),
        ("b", False, ["z", "y"]),
        ("c", False, []),
    ]
    assert (read[0].tokens, read[0].cost, read[2].ending) == (10, 0.5, "AgentTimeoutError")
    assert [(type(one), one.task_id, one.agent) for one in (no_reward, invalid)] == [
        (UnreadEpisode, task, "mine") for task in "de"
    ]


def test_a_downloaded_langfuse_trace(read):
    call = {"type": "function_call", "call_id": "c", "name": "look", "arguments": json.dumps(LOOK)}
    result = {"type": "function_call_output", "call_id": "c", "output": "soup"}
    usage = {"usageDetails": {"input": 10, "input_cached_tokens": 80, "output": 10, "total": 100}, "totalCost": 0.25}
    spans = [
        {"input": {"prompt": "Find lunch."}},  # a framework's span around the next
        {"input": [ASK], "output": {"output": [call]}, "parentObservationId": "0"},
        {"input": json.dumps([ASK, call, result]), "output": "Soup."},
    ]
    bare = [{"id": str(at), "traceId": "t", "type": "GENERATION", "startTime": f"2025-01-0{at + 1}"} for at in range(3)]
    trace = {"observations": bare, "metadata": '{"task_id": "lunch"}', "scores": [{"name": "success", "value": 0}]}
    [episode] = read([{"trace": trace, "observations": [a | b | usage for a, b in zip(bare, spans, strict=True)]}])
    assert (episode.task, steps_of(episode)) == ("Find lunch.", [("look", LOOK, "soup", False)])
    assert (episode.task_id, episode.success, episode.tokens, episode.cost) == ("lunch", False, 200, 0.5)
    assert episode.turns[-1].text == "Soup."


def langgraph_agent():
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    def look(page: int) -> str:
        """Reads a page."""
        return "soup"

    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    calls = [[{"name": "look", "args": LOOK, "id": id}] for id in "ab"]
    replies = [AIMessage("Hm.", tool_calls=own, usage_metadata=usage) for own in (*calls, [])]
    return create_agent(Scripted(messages=iter(replies), disable_streaming=True), [look])


QUESTION, LOOKED = {"messages": ["Find lunch."]}, [("look", LOOK, "soup", False)] * 2


@pytest.mark.parametrize("mode", ["updates", "values", ["updates"]])
@pytest.mark.parametrize("kept", [9, 1], ids=["shares its messages", "gives only its answer"])
def test_the_calls_of_a_subgraph_count_once(mode, kept, read):
    from langchain_core.load import dumpd
    from langgraph.graph import START, MessagesState, StateGraph

    agent, graph = langgraph_agent(), StateGraph(MessagesState)
    graph.add_node("work", lambda state: {"messages": agent.invoke(state)["messages"][-kept:]}).add_edge(START, "work")
    [episode] = read(dumpd(list(graph.compile().stream(QUESTION, stream_mode=mode, subgraphs=True))))
    assert [steps_of(one) for one in (episode, *episode.subagents)] == ([LOOKED] if kept > 1 else [[], LOOKED])


@pytest.mark.parametrize("mode", ["messages", "tasks", "debug"])
def test_a_stream_without_whole_steps_is_refused(mode, read):
    from langchain_core.load import dumpd

    with pytest.raises(InputError, match='stream_mode="updates"'):
        read(dumpd(list(langgraph_agent().stream(QUESTION, stream_mode=mode))))


def test_the_runs_that_langsmith_records(tmp_path):
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

    collector = RunCollectorCallbackHandler(_schema_format="original+chat")
    langgraph_agent().invoke(QUESTION, {"callbacks": [collector], "metadata": {"task_id": "lunch"}})

    def dump(run):
        return run.model_dump(exclude={"child_runs", "parent_run"}) | {"child_runs": list(map(dump, run.child_runs))}

    run = dump(collector.traced_runs[0]) | {"feedback_stats": {"correct": {"n": 1, "avg": 1.0}}}
    (tmp_path / "runs.json").write_text(json.dumps([run], default=str))
    [episode] = read_logs([tmp_path])
    assert (episode.task, steps_of(episode)) == ("Find lunch.", LOOKED)
    assert (episode.task_id, episode.success, episode.tokens) == ("lunch", True, 330)


def test_an_episode_without_steps_keeps_its_outcome(read):
    traces = {"a": {"trace": "Find tea.\n>\n\n go north\nA hall.\n", "reward": 1}, "b": {"trace": "", "reward": 0}}
    assert [(one.id, one.success, steps_of(one)) for one in read([traces])] == [
        ("a", True, [(None, "go north", "A hall.", False)]),
        ("b", False, []),
    ]


@pytest.mark.parametrize(("episodes", "agents"), [(2, ["old", "old", "new", "new"]), (1, ["runs", "runs"])])
def test_all_the_episodes_of_a_file_have_one_agent(episodes, agents, tmp_path):
    (tmp_path / "runs").mkdir()
    paths = [save(tmp_path / "runs" / f"{name}.jsonl", [{"steps": [row()]}] * episodes) for name in ("old", "new")]
    assert list(map(Labels(paths).of, read_logs(paths))) == agents


def test_talk_with_a_customer_is_no_step(read):
    talk = [ASK, {"role": "assistant", "content": "Where?"}, {"role": "user", "content": "Here."}]
    runs = [{"task_id": "a", "termination_reason": "user_stop", "messages": one} for one in (talk, BLOCKS["Bedrock"])]
    talked, called = read(runs)
    assert (steps_of(talked), talked.turns[-1].text, len(steps_of(called))) == ([], "Here.", 1)
