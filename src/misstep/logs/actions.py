"""Finds what a reply does, apart from the reasoning around it, when the model had no tool-calling API."""

import re
from typing import NamedTuple

from misstep.logs import names
from misstep.logs.values import field, parsed, without, word

_THINKING = re.compile(r"</(?:think|thinking|thought|reasoning|scratchpad)>", re.IGNORECASE)
_ACTION_TAG = re.compile(r"<action>((?:(?!<action>).)*?)</action>", re.IGNORECASE | re.DOTALL)
_LAST_TAG = re.compile(r"</([\w:-]{1,40})>$")
_LABEL = re.compile(r"(?:(?im:^[ \t>*#]{0,9}(?:next )?(?:action|act))|\b(?:Action|ACTION))(?: \d+)?\*{0,2}:\*{0,2}")
_INPUT_LABEL = re.compile(r"\n[ *]*action[ _]input(?: \d+)?\**:\**", re.IGNORECASE)
_IMAGINED_RESULT = re.compile(r"\n\s?observation(?: \d+)?:", re.IGNORECASE)
_OPENS_AS_A_REPLY = re.compile(
    r"\s*(?:<(?:think|thought|reasoning|action)|\**(?:thought|think|act)\w*(?: \d+)?\**:)", re.I
)
_JSON_CALL = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.DOTALL)
_XML_CALL = re.compile(r"<function=([^>\n]{1,99})>(.*?)(?=</function>|<function=|\Z)", re.DOTALL)
_XML_ARGUMENT = re.compile(r"<parameter=([^>\n]{1,99})>\n?(.*?)\n?(?=</parameter>|<parameter=|\Z)", re.DOTALL)


class Action(NamedTuple):
    tool: str | None
    arguments: object


def action_in(reply: str) -> Action:
    """Finds a reply's action in tags, in a code fence or after a label. Without any of these it is the whole reply."""
    text = _in_tags(reply) if "</" in reply else reply
    pieces = text.split("```")
    if len(pieces) >= 3 and not _LABEL.search(pieces[-1]):
        language, _, code = pieces[-2 if len(pieces) % 2 else -3].partition("\n")
        text = code or language
    elif len(pieces := _LABEL.split(text)) > 1:
        text = _IMAGINED_RESULT.split(pieces[-1])[0]
        if len(pieces := _INPUT_LABEL.split(text, 1)) > 1:
            return Action(pieces[0].strip(), parsed(pieces[1].strip()))
    return as_action(without(parsed(text.strip()), "analysis", "plan", "thought", "thoughts", "reasoning"))


def _in_tags(reply: str) -> str:
    """The text after the reasoning, taken from inside `<action>` or else from inside any tags that end the reply."""
    text = _THINKING.split(reply)[-1].strip() or reply.strip()
    if tagged := _ACTION_TAG.findall(text):
        return str(tagged[-1])
    if (closing := _LAST_TAG.search(text[-50:])) and (start := text.rfind(f"<{closing[1]}")) >= 0:
        return text[start:].partition(">")[2].removesuffix(closing[0])
    return text


def as_action(value: object) -> Action:
    """Reads an object with only a tool's name and arguments as a call of that tool, and anything else as it is."""
    if isinstance(value, dict) and len(value) == 2:
        tool = word(names.first(value, ("name", "action", *names.TOOL)))
        arguments = names.first(value, (*names.ARGUMENTS, "input", "kwargs"))
        if tool and arguments is not None:
            return Action(tool, parsed(arguments))
    return Action(None, value)


def is_a_whole_reply(action: str) -> bool:
    """Whether the text is a model's whole reply, and not a command that merely contains tags, fences or labels."""
    return bool(_OPENS_AS_A_REPLY.match(action)) or action.rstrip().lower().endswith("</action>")


def calls_in_text(reply: str) -> list[Action]:
    """Finds the tool calls that chat templates write as `<tool_call>{...}</tool_call>` or `<function=NAME>...`."""
    if "<function=" in reply:
        return [Action(tool, dict(_XML_ARGUMENT.findall(body))) for tool, body in _XML_CALL.findall(reply)]
    calls = (parsed(text.strip()) for text in _JSON_CALL.findall(reply)) if "<tool_call>" in reply else ()
    return [
        Action(tool, parsed(names.first(call, names.ARGUMENTS)))
        for call in calls
        if (tool := word(field(call, "name")))
    ]
