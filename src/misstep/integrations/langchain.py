"""The loop monitor as a middleware of a LangChain agent."""

from typing import Annotated, Any, NotRequired

from misstep.errors import missing_extra
from misstep.loops.guard import LoopGuard
from misstep.loops.monitor import WARNING_PREFIX, LoopReading
from misstep.loops.values import as_text, fingerprint

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
    from langgraph.channels import UntrackedValue
except ImportError:
    raise missing_extra("langchain", "The LangChain middleware") from None


class _State(AgentState[Any]):
    # The run's guard, and the id of the last reply that it was shown. They stay out of checkpoints.
    misstep_watch: NotRequired[Annotated[Any, UntrackedValue, PrivateStateAttr]]


class LoopMiddleware(AgentMiddleware[_State, Any]):
    """Warns the model when it goes in circles. Each run is counted by itself, so one agent can serve many at once.

    It reads the messages before each request, and so also sees the calls that never ran, such as those that failed
    validation. A run that resumes after an interrupt is counted from the person's last message.

    Parameters
    ----------
    stop
        Whether to raise `LoopError` if the loop goes on after the warning.
    settings
        The arguments of `LoopMonitor`, and `quiet` as for `LoopGuard`.

    Examples
    --------
    >>> from langchain.agents import create_agent
    >>> from langchain_core.language_models import FakeListChatModel
    >>> agent = create_agent(FakeListChatModel(responses=["Done."]), middleware=[LoopMiddleware(stop=True)])
    """

    state_schema = _State

    def __init__(self, *, stop: bool = False, **settings: Any) -> None:
        self._settings = {"stop": stop, **settings}
        LoopGuard(**self._settings)  # bad settings are refused now, and not in the first run

    def before_model(self, state: _State, runtime: Any) -> dict[str, Any]:
        guard, last_reply = state.get("misstep_watch") or (LoopGuard(**self._settings), None)
        warning = None
        for reply, results in _turns_after(last_reply, state["messages"]):
            last_reply, warning = reply.id, guard.advise(*_readings(guard, reply, results))
        return {"misstep_watch": (guard, last_reply), "messages": [HumanMessage(warning)] if warning else []}

    async def abefore_model(self, state: _State, runtime: Any) -> dict[str, Any]:
        return self.before_model(state, runtime)


def _turns_after(seen: str | None, messages: list[AnyMessage]) -> list[tuple[AIMessage, dict[str, ToolMessage]]]:
    """Returns the replies since the one with this id, or since a person last spoke, each with its tool results."""
    turns = []
    results: dict[str, ToolMessage] = {}
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            results[message.tool_call_id] = message
        elif isinstance(message, AIMessage):
            if seen is not None and message.id == seen:
                break
            turns.append((message, results))
            results = {}
            if seen is not None:  # only one reply is new each time, and any before it are rewritten history
                break
        elif seen is None and isinstance(message, HumanMessage) and not message.text.startswith(WARNING_PREFIX):
            break
    return turns[::-1]


def _readings(guard: LoopGuard, reply: AIMessage, results: dict[str, ToolMessage]) -> list[LoopReading]:
    calls: list[Any] = [*reply.tool_calls, *reply.invalid_tool_calls]
    if not calls:
        return [guard.monitor.message(reply.text)]
    readings = []
    for index, call in enumerate(calls):
        result = results.get(call["id"])
        text = _text_of(result) if result else call.get("error")
        failed = result.status == "error" if result else "error" in call
        readings.append(guard.monitor.step(call["args"], text, tool=call["name"], failed=failed, parallel=index > 0))
    return readings


def _text_of(result: ToolMessage) -> str:
    """Returns a tool's result as text. A file becomes a digest, so that a new screenshot is a new result."""
    blocks: list[Any] = [result.content] if isinstance(result.content, str) else result.content
    others = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    return "\n".join(
        [result.text, *(f"<file {fingerprint(as_text({**block, 'id': None})).hex()}>" for block in others)]
    )
