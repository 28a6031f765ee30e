"""A model's prompts and replies, for the page and for the terminal."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from misstep.io.text import printable
from misstep.models.calls import NOT_CARRIED_OUT, Message, ModelAnswer
from misstep.store.calls import CALL, REASONING, SERVER_ERROR, TEXT, Part, fate_of_reasoning, parts_received, parts_sent
from misstep.store.transcript import ModelTurn

_SAME_LINE = 12  # two lines that start with this many equal characters count as versions of one line
_NO_SYSTEM_ROLE = "start of the first user message"


def dialogue_data(turns: Iterable[ModelTurn]) -> dict[str, Any] | None:
    """The prompts and replies for the page, with each message stored once. Returns None if no model was asked.

    A turn's prompt is `system`, then `log[start:end]`, then its own lines. A message in the log is a list of parts.
    A turn whose earlier reasoning was refused takes them from `logWithoutReasoning`. A user's agent has only `asked`.
    """
    system, tool, carried, log, packed = "", None, False, list[Message](), list[dict[str, Any]]()
    before = {"prompt": list[str](), "asked": list[str]()}

    def changes(series: str, lines: list[str]) -> list[Any]:
        earlier, before[series] = before[series], lines
        return _changes(lines, earlier)

    for turn in turns:
        packed.append({"step": turn.step, "asked": []})
        for messages, reply in turn.asked:
            texts = [printable(message.text).split("\n") for message in messages]
            sizes = [[message.role, len(lines)] for message, lines in zip(messages, texts, strict=True)]
            asked = {"by": _asker(turn), "messages": sizes, "lines": changes("asked", list(chain(*texts)))}
            packed[-1]["asked"].append(asked | {"reply": _reply_data(reply, f" to the {_asker(turn)}")})
        if not turn.messages:
            continue
        system, earlier, answer = turn.messages[0].text, turn.messages[1:-1], turn.answer
        tool, carried = turn.tool, carried or turn.carry_reasoning
        known = len(earlier)
        while known and not (log and earlier[known - 1] is log[-1]):
            known -= 1
        log += earlier[known:]
        packed[-1] |= {
            "start": len(log) - len(earlier),
            "end": len(log),
            "lines": changes("prompt", printable(turn.messages[-1].text).split("\n")),
            "reply": answer and _reply_data(answer, offered_tool=bool(tool)),
            "earlierReasoning": answer and fate_of_reasoning(answer),
            "systemHeading": _system_heading(answer),
        }
    if not packed:
        return None

    def parts(*, carry_reasoning: bool) -> list[list[list[str]]]:
        sent = (parts_sent(message, tool, carry_reasoning=carry_reasoning) for message in log)
        return [[list(map(printable, part)) for part in message] for message in sent]

    was_refused = any(turn.get("earlierReasoning") == "refused" for turn in packed)
    return {
        "system": printable(system),
        "tool": tool and json.dumps(tool._asdict()),
        "notCarriedOut": NOT_CARRIED_OUT,
        "log": parts(carry_reasoning=carried),
        "logWithoutReasoning": parts(carry_reasoning=False) if was_refused else None,
        "turns": packed,
    }


def turn_blocks(turn: ModelTurn, *, whole: bool) -> Iterator[tuple[str, str]]:
    """Yields the turn's headings and texts, for a terminal. Unless `whole`, only the prompt's last message is shown."""
    for messages, answer in turn.asked:
        for message in messages if whole else messages[-1:]:
            yield f"{message.role}, from the {_asker(turn)}", message.text
        yield from ((heading.lower(), text) for heading, text, _ in _reply_blocks(answer, f" to the {_asker(turn)}"))
    if not turn.messages:
        return
    if whole and turn.tool:
        yield "tool", json.dumps(turn.tool._asdict())
    shown = turn.messages if whole else turn.messages[-2:]
    calls = 0
    for message in shown:
        parts = parts_sent(message, turn.tool, carry_reasoning=turn.carry_reasoning)
        if calls:
            yield from (("tool result", text) for text in [message.text, *[NOT_CARRIED_OUT] * (calls - 1)])
        elif whole or message is shown[-1]:
            for kind, text, name in parts:
                yield _system_heading(turn.answer) if kind == "system" else f"{kind}: {name}" if name else kind, text
        calls = sum(part.kind == CALL for part in parts)
    if turn.answer is None:
        yield "no reply", "This prompt did not fit the model's context."
        return
    for heading, text, _ in _reply_blocks(turn.answer, offered_tool=bool(turn.tool)):
        yield heading[0].lower() + heading[1:], text


def _asker(turn: ModelTurn) -> str:
    return "harness" if turn.messages else "agent"


def _system_heading(answer: ModelAnswer | None) -> str:
    return _NO_SYSTEM_ROLE if answer and "system_role" in answer.dropped else "system"


def _reply_blocks(answer: ModelAnswer, to: str = "", *, offered_tool: bool = False) -> list[tuple[str, str, str]]:
    """Each part of a reply, with its heading and its style on the page."""
    parts = parts_received(answer)
    calls = [part for part in parts if part.kind == CALL]

    def heading(part: Part) -> str:
        if part.kind == CALL:
            return f"Tool call: {part.tool}" + ("" if answer.called_tool and part is calls[0] else ", not carried out")
        reply = "Text beside the call" if calls else "Reply with no tool call" if offered_tool else "Reply"
        names = {REASONING: "Reasoning", TEXT: reply + to, SERVER_ERROR: "The server could not read the reply"}
        return names[part.kind]

    headings = list(map(heading, parts))
    if answer.cut_off or answer.repeating:
        headings[-1] += ", cut off at the output limit" if answer.cut_off else ", stopped because it kept repeating"
    return [
        (heading, part.text if part.text.strip() else "(empty)", "thinking" if part.kind == REASONING else "reply")
        for heading, part in zip(headings, parts, strict=True)
    ]


def _reply_data(answer: ModelAnswer, to: str = "", *, offered_tool: bool = False) -> list[list[str]]:
    blocks = [list(map(printable, block)) for block in _reply_blocks(answer, to, offered_tool=offered_tool)]
    if answer.input_tokens and answer.output_tokens is not None:
        blocks[-1][0] += f" ({answer.input_tokens:,} tokens in, {answer.output_tokens:,} out)"
    return blocks


def _changes(lines: list[str], before: Sequence[str]) -> list[Any]:
    """Stores each line as a change to a line of the previous prompt, since a growing summary mostly repeats itself.

    An item is the line itself, or the number of an equal old line, or [old line, characters kept at its start,
    new text, characters kept at its end].
    """
    equal = {line: number for number, line in enumerate(before)}
    alike = {line[:_SAME_LINE]: number for number, line in enumerate(before)}
    changes: list[Any] = []
    for line in lines:
        if line in equal:
            changes.append(equal[line])
        elif (number := alike.get(line[:_SAME_LINE])) is not None:
            old = before[number]
            head = _shared_start(line, old)
            tail = _shared_start(line[head:][::-1], old[head:][::-1])
            changes.append([number, head, line[head : len(line) - tail], tail])
        else:
            changes.append(line)
    return changes


def _shared_start(one: str, other: str) -> int:
    """The number of characters with which both texts begin."""
    return bisect_left(range(len(one)), True, key=lambda last: not other.startswith(one[: last + 1]))
