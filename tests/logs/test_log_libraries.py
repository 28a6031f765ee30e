"""Logs that the real libraries write, as their own agent loops run a scripted model."""

import json
import logging
from pathlib import Path

import pytest

from misstep.api.scoring import trace
from misstep.errors import InputError
from tests.support.logs import save

# The pages that the model asks for, and what must be found. The page "x..." raises.
SCRIPTS = {
    "cycle": ("ababab", "..ooo!", "cycle"),
    "paging": ("abcdef", "......", None),
    "failing": (["xa", "xb", "xc", "xd"], "...!", "same_failure"),
}
scripts = pytest.mark.parametrize(("pages", "timeline", "reason"), SCRIPTS.values(), ids=SCRIPTS)
NOPE = "no such luck"  # has no word of failure, so only a flag can make it one


def page_text(page):
    return f"All about {page * 7}. " * 20


def check(path, format, timeline, reason, tokens=None):
    [row] = trace(path, strict=True)
    assert (row["format"], row["timeline"], row["reason"], row["tokens"]) == (format, timeline, reason, tokens)
    return row


@scripts
@pytest.mark.parametrize("form", ["model_dump", "messages_to_dict", "dumpd", "openai", "chunks"])
def test_langchain(form, pages, timeline, reason, tmp_path):
    from langchain_core import messages as lc
    from langchain_core.load import dumpd

    messages = [lc.SystemMessage("Help."), lc.HumanMessage("Find lunch.")]
    for index, page in enumerate(pages):
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        block = {"type": "tool_use", "id": f"c{index}", "name": "look", "input": {"page": page}}
        calls = [{"name": "look", "args": {"page": page}, "id": f"c{index}"}]
        reply = lc.AIMessageChunk if form == "chunks" else lc.AIMessage
        fails = page[0] == "x"
        text = f"Error: {NOPE}" if fails and form == "openai" else NOPE if fails else page_text(page)
        messages += [
            reply([block], tool_calls=calls, usage_metadata=usage),
            lc.ToolMessage(text, tool_call_id=f"c{index}", status="error" if fails else "success"),
        ]
    write = {"messages_to_dict": lc.messages_to_dict, "dumpd": dumpd, "openai": lc.convert_to_openai_messages}
    listed = write[form](messages) if form in write else [message.model_dump() for message in messages]
    format, tokens = ("messages", None) if form == "openai" else ("langchain", 110 * len(pages))
    for records in (listed, [listed], [{"messages": listed}]):
        check(save(tmp_path / "log", records), format, timeline, reason, tokens)


def test_langchain_calls_that_do_not_parse_and_an_executors_steps(tmp_path):
    from langchain_core.agents import AgentAction
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, ToolMessage

    bad = AIMessage("", invalid_tool_calls=[{"name": "look", "args": "{", "id": "c", "error": "bad JSON"}])
    check(save(tmp_path / "log", dumpd([bad, ToolMessage(NOPE, tool_call_id="c")] * 4)), "langchain", ".oo!", "cycle")
    steps = [(AgentAction("look", {"page": page}, f"Idea {k}"), page_text(page)) for k, page in enumerate("ababab")]
    check(save(tmp_path / "log", [dumpd({"output": "", "intermediate_steps": steps})]), "langchain", "..ooo!", "cycle")


def test_what_a_langgraph_agent_streams_and_stores(tmp_path):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    def look(page: str) -> str:
        """Reads a page."""
        return page_text(page)

    def run(pages, mode):
        calls = [[{"name": "look", "args": {"page": page}, "id": f"c{k}"}] for k, page in enumerate(pages)]
        model = Scripted(messages=iter([*(AIMessage("", tool_calls=call) for call in calls), "Done."]))
        agent, thread = create_agent(model, [look], checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
        streamed = list(agent.stream({"messages": ["Find lunch."]}, thread, stream_mode=mode))
        history = [{"values": state.values} for state in agent.get_state_history(thread)]
        return dumpd(streamed), dumpd(history), dumpd([one.checkpoint for one in agent.checkpointer.list(thread)])

    check(save(tmp_path / "log", run("ababab", "updates")[0]), "langchain", "..ooo!", "cycle")
    for first, second in zip(run("ababab", "values"), run("abc", "values"), strict=True):
        rows = trace(save(tmp_path / "log", first + second), strict=True)
        assert [row["timeline"] for row in rows] == ["..ooo!", "..."]


def pydantic_agent(pages, name="reader"):
    from pydantic_ai import Agent, ModelRetry, RequestUsage
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def reply(messages, _):
        turn = len(messages) // 2
        part = ToolCallPart("look", {"page": pages[turn]}) if turn < len(pages) else TextPart("Done.")
        return ModelResponse([part], usage=RequestUsage(input_tokens=100, cache_read_tokens=60, output_tokens=10))

    agent = Agent(FunctionModel(reply), name=name)

    @agent.tool_plain(retries=9)
    async def look(page: str) -> str:
        if page[0] == "x":
            raise ModelRetry(NOPE)
        if page[0] == "?":
            await pydantic_agent("ab", "helper").run("Read.")
        return page_text(page)

    return agent


@scripts
def test_pydantic_ai(pages, timeline, reason, tmp_path):
    (tmp_path / "log").write_bytes(pydantic_agent(pages).run_sync("Find lunch.").all_messages_json())
    check(tmp_path / "log", "pydantic-ai", timeline, reason, 110 * (len(pages) + 1))


def test_spans_of_pydantic_ai_with_subagents(tmp_path):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
    from pydantic_ai import Agent, InstrumentationSettings

    with (tmp_path / "log").open("w") as out:
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out)))
        Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
        try:
            pydantic_agent(["?a", "?b", "?c", "?d"]).run_sync("Find lunch.")
        finally:
            Agent.instrument_all(False)
    rows = trace(tmp_path / "log", strict=True)
    assert [(row["timeline"], row["tokens"]) for row in rows] == [("....", 550), *[("..", 330)] * 4]
    assert len({row["id"] for row in rows}) == 5


@scripts
@pytest.mark.parametrize("dump", [{}, {"by_alias": True, "exclude_none": True}])
def test_gemini_contents(dump, pages, timeline, reason, tmp_path):
    from google.genai.types import ModelContent, Part, UserContent

    contents = [UserContent("Find lunch.")]
    for page in pages:
        response = {"error": NOPE} if page[0] == "x" else {"output": page_text(page)}
        contents += [
            ModelContent([Part.from_function_call(name="look", args={"page": page})]),
            UserContent([Part.from_function_response(name="look", response=response)]),
        ]
    listed = [content.model_dump(mode="json", **dump) for content in contents]
    check(save(tmp_path / "log", [listed]), "gemini", timeline, reason)


def test_a_session_that_gemini_cli_recorded():
    """Written by the ChatRecordingService of @google/gemini-cli-core 0.61.0, with a rewind and a masked history."""
    check(Path(__file__).parent / "recorded" / "gemini-cli.jsonl", "gemini-cli", "..ooo!", "cycle", 770)


def inspect_log(pages, folder, format, epochs=1):
    import inspect_ai
    from inspect_ai.agent import agent, as_tool
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import ToolError, tool

    def reply(messages, *_):
        turn = sum(message.role == "assistant" for message in messages)
        own = "aaaaa" if messages[0].text == "Help." else pages
        call = ("helper", {"input": "Help."}) if own[turn : turn + 1] == "?" else ("look", {"page": (*own, "")[turn]})
        output = ModelOutput.for_tool_call("m", *call) if turn < len(own) else ModelOutput.from_content("m", "done")
        output.usage = ModelUsage(input_tokens=100, output_tokens=10, total_tokens=110)
        return output

    @tool
    def look():
        async def execute(page: str):
            """Reads a page.

            Args:
                page: Its name.
            """
            if page[0] == "x":
                raise ToolError(NOPE)
            return page_text(page)

        return execute

    @agent
    def helper():
        async def execute(state):
            """Helps."""
            messages, state.output = await get_model().generate_loop(state.messages, tools=[look()])
            state.messages += messages
            return state

        return execute

    solver = [use_tools(look(), as_tool(helper())), generate()]
    task = inspect_ai.Task([Sample("Find lunch.", target="done", id="lunch")], solver=solver, scorer=includes())
    model = get_model("mockllm/model", custom_outputs=reply, memoize=False)
    [log] = inspect_ai.eval(task, model, epochs=epochs, log_dir=str(folder), log_format=format, display="none")
    assert log.status == "success", log.error
    return Path(log.location)


@pytest.fixture
def inspect_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for logger in (logging.getLogger(), logging.getLogger("misstep")):  # Inspect adds a handler of its own
        monkeypatch.setattr(logger, "handlers", list(logger.handlers))
    return tmp_path / "logs"


@scripts
@pytest.mark.parametrize("format", ["eval", "json"])
def test_inspect(format, pages, timeline, reason, inspect_folder):
    inspect_log(pages, inspect_folder, format)
    row = check(inspect_folder, "inspect", timeline, reason, 110 * (len(pages) + 1))
    assert (row["id"], row["success"]) == ("lunch/1", True)


def test_inspect_epochs_subagents_and_damage(inspect_folder):
    log = inspect_log("a?b", inspect_folder, "eval", epochs=2)
    rows = trace(log)
    assert [(row["id"], row["timeline"]) for row in rows] == [
        (f"lunch/{epoch}{name}", timeline)
        for epoch in (1, 2)
        for name, timeline in [("", "..."), ("/helper#1", ".oo!!")]
    ]
    assert rows[1]["alarms"][0]["steps"][-1]["result"] == page_text("a")
    log.write_bytes(log.read_bytes()[:-300])
    with pytest.raises(InputError, match="cut off or damaged"):
        trace(log)


@scripts
@pytest.mark.parametrize("writes_code", [False, True])
def test_smolagents(writes_code, pages, timeline, reason, tmp_path):
    import smolagents as smol
    from smolagents.models import ChatMessageToolCall, ChatMessageToolCallFunction

    def look(page: str) -> str:
        """Reads a page.

        Args:
            page: Its name.
        """
        if page[0] == "x":
            raise ValueError(NOPE)
        return page_text(page)

    calls = iter([*(("look", {"page": page}) for page in pages), ("final_answer", {"answer": "Done."})])

    class Scripted(smol.Model):
        def generate(self, messages, **_):
            name, arguments = next(calls)
            code = f"Idea {len(messages)}.\n<code>\n{name}(**{arguments})\n</code>"
            call = ChatMessageToolCall(ChatMessageToolCallFunction(arguments, name), f"c{len(messages)}", "function")
            made = None if writes_code else [call]
            return smol.ChatMessage("assistant", code, made, token_usage=smol.TokenUsage(100, 10))

    agent = (smol.CodeAgent if writes_code else smol.ToolCallingAgent)(
        [smol.tool(look)], Scripted(), verbosity_level=-1
    )
    result = agent.run("Find lunch.", return_full_result=True)
    for saved in (result.dict(), agent.memory.get_full_steps(), agent.memory.get_succinct_steps()):
        (tmp_path / "log").write_text(json.dumps(saved, indent=1, default=str))
        check(tmp_path / "log", "smolagents", timeline + ".", reason, 110 * (len(pages) + 1))
    (tmp_path / "log").write_text(json.dumps([one.dict() for one in agent.write_memory_to_messages()], default=str))
    with pytest.raises(InputError, match=r"'tool-(call|response)' was not understood"):
        trace(tmp_path / "log")


@scripts
def test_a_data_frame(pages, timeline, reason, tmp_path):
    import pandas as pd

    steps = [
        {"episode": 7, "tool": "look", "args": {"page": page}, "failed": page[0] == "x", "tokens": 110.0}
        | {"result": NOPE if page[0] == "x" else page_text(page) + '\n"Quoted", too'}
        for page in pages
    ]
    pd.DataFrame(steps).to_csv(tmp_path / "log.csv.gz")
    assert check(tmp_path, "csv", timeline, reason, 110 * len(pages))["id"] == "7"
