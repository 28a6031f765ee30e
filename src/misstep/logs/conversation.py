"""Finds the replies, calls and results in a list of messages, under any usual names, and adds them to an episode.

It knows the shapes of OpenAI's and Anthropic's messages. Other formats are translated into one of those first.
"""

import re

from misstep.logs import names
from misstep.logs.actions import Action, action_in, as_action, calls_in_text
from misstep.logs.blocks import unwrapped, usual_messages
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.names import names_a_call_or_result
from misstep.logs.usage import usage_in
from misstep.logs.values import Json, field, integer, objects, parsed, reasoning_in, text_of, without, word, words_in

_ROLES = {
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "chatgpt", "bot", "agent", "llm"), "assistant"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "environment", "env"), "tool"),
    **dict.fromkeys(("tool_response", "tool_result", "toolresult", "function_response"), "tool"),
    **dict.fromkeys(("function_call", "tool_call"), "call"),
    **dict.fromkeys(("system", "developer"), "system"),
    "exit": "exit",
}
_INJECTED = re.compile(r"<(?!command-|user_query|bash-input)([a-z]+[-_][\w-]+)[ >].*</\1>|\[?System: .*", re.DOTALL)
_TOOL_RESPONSE = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)
_ARGUMENTS = ("arguments", "input", "args", "parameters", "kwargs")
_ITEM_ARGUMENTS = (*_ARGUMENTS, "action", "actions", "operation", "queries", "code")
_ITEM_RESULTS = ("error", "output", "outputs", "result", "results", "tools")
_ITEM_BOOKKEEPING = ("id", "call_id", "status", "name", "caller")
_PLAIN_KEYS = {*names.ROLE, *names.TEXT, "extra", "usage", "timestamp"}
_READ_KEYS = ("tool_calls", "function_call")


def role_of(message: Json) -> str | None:
    """The message's speaker under a standard name, such as "assistant" or "tool", or None if it is unknown."""
    speaker = names.first(message, names.ROLE)
    return _ROLES.get(speaker.strip().lower()) if isinstance(speaker, str) else None


def tool_message(call_id: object, content: object, failed: bool) -> Json:
    """A call's result as a message in OpenAI's shape."""
    return {"role": "tool", "tool_call_id": call_id, "content": content, "status": "error" if failed else None}


class MessageParser:
    """Adds messages to an episode. Without `has_person`, the user's messages come from the agent's harness.

    In a chat without tool calls, each reply that was answered is a step, and the answer is its result.
    """

    def __init__(self, builder: EpisodeBuilder, has_person: bool = True) -> None:
        self.builder, self._has_person = builder, has_person
        self._unanswered: Json | None = None  # the latest reply, if it made no call
        self._calls_were_text = False
        self._in_reply = False

    def add(self, message: Json) -> None:
        if isinstance(message.get("content"), str) and "toolCallId" not in message:
            self._add(message)
        else:
            for usual in usual_messages(unwrapped(message)):
                self._add(usual)

    def _add(self, message: Json) -> None:
        role = role_of(message)
        if message.get("content") is None and (text := names.first(message, names.TEXT)) is not None:
            message = {**message, "content": text}
        if role == "assistant" or message.get("tool_calls"):
            self._add_reply(message)
        elif role == "call":
            self._add_call_message(message)
        elif role == "tool":
            self._add_result(message)
        elif role == "user":
            self._add_user(message)
        elif role == "system":
            self.builder.system_message(words_in(message.get("content")))
        elif message.get("object") == "response":
            self.builder.reply(usage=usage_in(message.get("usage")))
            self._in_reply = True
            for item in objects(message.get("output")):
                self.add_item(item)
        elif not (speaker := word(names.first(message, names.ROLE))):
            self.add_item(message)
        elif names_a_call_or_result(speaker):
            self.builder.misread(f"a message with the role {speaker!r}")
        elif role is None:
            self.builder.pass_over(f"a message with the role {speaker!r}")

    def _add_reply(self, message: Json) -> None:
        usage = message.get("usage") or field(message, "extra", "response", "usage")
        reply = self.builder.reply(usage=usage_in(usage))
        self._in_reply = True
        if _is_only_text(message):
            reply.text = message["content"]
        else:
            add_reply(self.builder, message)
        in_text = [] if reply.calls else calls_in_text(reply.text)
        for call in in_text:
            self.builder.call(None, *call)
        self._calls_were_text = bool(in_text)
        self._unanswered = None if reply.calls else message

    def _add_call_message(self, message: Json) -> None:
        """Adds a message that is only a tool call, as ShareGPT writes them."""
        if not self._in_reply:
            self.builder.reply()
        self._in_reply, self._unanswered = True, None
        content = parsed(message.get("content"))
        for call in content if isinstance(content, list) else [content]:
            self.builder.call(None, *as_action(call))

    def _add_result(self, message: Json) -> None:
        self.end_reply()
        if self._answers_in_text(message):
            return
        if any(map(_is_result, objects(message.get("content")))):
            add_results(self.builder, message)
            return
        key = next((key for key in ("content", *names.RESULT, "error") if key in message), None)
        if key is None:
            self.builder.pass_over("a tool's message without 'content'")
            return
        if not self.builder.has_calls and not self.builder.episode.task and not message.get("tool_call_id"):
            self.builder.user_message(text_of(message[key]))  # an environment's first text
            return
        _check_blocks(self.builder, message)
        error, status = message.get("error"), message.get("status")
        flag = next((flag for flag in (message.get("is_error"), error) if isinstance(flag, bool)), None)
        cause = "" if isinstance(error, bool) else text_of(field(error, "message") or error or None)
        self.builder.result(
            word(message.get("tool_call_id")) or word(message.get("call_id")),
            "\n".join(filter(None, (cause, "" if key == "error" else text_of(message[key])))),
            bool(flag or cause) or status in ("error", "failed"),
            integer(field(message, "extra", "returncode"), 0 if flag is False else None),
            tool=word(message.get("name")),
        )

    def _add_user(self, message: Json) -> None:
        builder = self.builder
        self.end_reply()
        if (not _is_only_text(message) and add_results(builder, message)) or self._answers_in_text(message):
            self._unanswered = None
        elif response := field(message, "extra", "response"):  # mini-swe-agent drops a reply that it cannot parse
            dropped = field(next(iter(objects(field(response, "choices"))), None), "message", "content")
            reply = builder.reply(usage=usage_in(field(response, "usage")))
            reply.text = words_in(dropped)
            builder.step(None, reply.text, text_of(message.get("content")), True, stand_in=not builder.has_calls)
        else:
            if builder.awaits_a_result():
                builder.pass_over("a user's message in the place of a result")
            add_user_message(builder, words_in(message.get("content")), by_program=not self._has_person)
            self._unanswered = None

    def _answers_in_text(self, message: Json) -> bool:
        """If the previous reply acted in its text, adds this message as the result, and says whether it did."""
        builder, reply = self.builder, self._unanswered
        if self._calls_were_text and builder.awaits_a_result():
            text = text_of(message.get("content"))
            for result in _TOOL_RESPONSE.findall(text) or [text]:
                builder.result(None, result.strip())
            return True
        if reply is None or builder.has_calls or message.get("tool_call_id") or message.get("content") is None:
            return False
        action = _stated_action(reply) or action_in(text_of(reply.get("content")))
        exit_code = integer(field(message, "extra", "returncode"))
        builder.step(*action, text_of(message["content"]), exit_code=exit_code, stand_in=True)
        self._unanswered = None
        return True

    def add_item(self, item: Json) -> None:
        """Adds an item of OpenAI's Responses API. The model's items between two results make one turn."""
        kind, call_id = word(item.get("type")) or "", word(item.get("call_id"))
        result = text_of(next(filter(None, map(item.get, _ITEM_RESULTS)), None))
        failed = item.get("status") == "failed" or bool(item.get("error"))
        if kind.endswith("_output"):
            self.end_reply()
            self.builder.result(call_id or word(item.get("id")), result, failed)
            return
        if item.get("role") == "user":
            self.end_reply()
            add_user_message(self.builder, words_in(item.get("content")))
        elif role_of(item) == "system":
            self.builder.system_message(words_in(item.get("content")))
        if item.get("role") not in (None, "assistant"):
            return
        if not self._in_reply:
            self.builder.reply()
            self._in_reply = True
        if kind.endswith("_call"):
            tool = word(item.get("name")) or kind.removesuffix("_call")
            arguments = parsed(names.first(item, _ITEM_ARGUMENTS))
            if call_id or kind in ("function_call", "tool_call"):
                self.builder.call(call_id, tool, without(item, *_ITEM_BOOKKEEPING) if arguments is None else arguments)
            else:  # a tool that the provider ran; if neither side of it is logged, its id keeps it apart
                self.builder.step(tool, arguments or (None if result else item.get("id")), result, failed)
        elif "role" in item:
            self.builder.say(words_in(item.get("content")))
        elif kind == "reasoning":
            self.builder.say("", words_in(item.get("summary")))
        elif names_a_call_or_result(kind):
            self.builder.misread(f"an item of type {kind!r}")
        elif not kind.endswith(("reasoning", "compaction", "snapshot")):
            self.builder.pass_over("a message without a 'role'")

    def end_reply(self) -> None:
        self._in_reply = False


def _is_only_text(message: Json) -> bool:
    """Whether the message is plain text, so that it need not be searched for calls and results."""
    return isinstance(message.get("content"), str) and message.keys() <= _PLAIN_KEYS


def _stated_action(reply: Json) -> Action | None:
    """What the harness took the reply's action to be, if it logged that."""
    stated = [names.first(action, names.ACTION) for action in objects(field(reply, "extra", "actions"))]
    action = stated[0] if len(stated) == 1 else stated or names.first(reply, names.ACTION)
    return as_action(action) if action else None


def add_reply(builder: EpisodeBuilder, message: Json) -> None:
    listed = message.get("tool_calls")
    calls = objects(parsed(listed))
    if listed and not calls:
        builder.misread("a message's 'tool_calls'")
    if isinstance(call := message.get("function_call"), dict):
        calls.append(call)
    ids = [call.get("id") for call in calls]
    blocks = (block for block in objects(message.get("content")) if _is_call(block))
    for call in calls + [block for block in blocks if block.get("id") not in ids]:
        _add_call(builder, call)
    add_results(builder, message)  # of tools that the provider ran
    builder.say(words_in(message.get("content")), reasoning_in(message))


def _add_call(builder: EpisodeBuilder, call: Json) -> None:
    body = next((body for body in (call.get("function"), call.get("custom")) if isinstance(body, dict)), call)
    id, tool = word(call.get("id")), word(body.get("name")) or word(call.get("function"))
    key = next((key for key in _ARGUMENTS if body.get(key)), None)
    unread = [name for name, value in body.items() if value and isinstance(value, dict | list)]
    if not any(key in body for key in _ARGUMENTS) and (tool is None or unread):
        builder.misread(f"a call with the keys {', '.join(list(body)[:8])}")
    builder.call(id, tool, key and parsed(body[key]))
    if "result" in call:
        builder.result(id, text_of(call.get("error") or call["result"]), bool(call.get("error")))


def add_results(builder: EpisodeBuilder, message: Json) -> bool:
    """Adds the results among a message's blocks, and says whether there were any."""
    _check_blocks(builder, message)
    blocks = [block for block in objects(message.get("content")) if _is_result(block)]
    for block in blocks:
        if block.get("status") != "running":
            flag = block.get("is_error")
            builder.result(
                word(block.get("tool_use_id")) or word(block.get("tool_call_id")),
                text_of(names.first(block, ("content", *names.RESULT))),
                flag is True or block.get("status") in ("failed", "error"),
                0 if flag is False else None,
            )
    return bool(blocks)


def _is_call(block: Json) -> bool:
    return (word(block.get("type")) or "").endswith(("tool_use", "tool_call"))


def _is_result(block: Json) -> bool:
    return (word(block.get("type")) or "").endswith("tool_result")


def _check_blocks(builder: EpisodeBuilder, message: Json) -> None:
    """Refuses a message that holds calls or results in a shape that is not read."""
    found: list[object] = [key for key, value in message.items() if value and key not in _READ_KEYS]
    if message.get("tool_calls") or message.get("tool_call_id"):
        found = []  # copies of what was read
    for block in objects(message.get("content")):
        if not (_is_call(block) or _is_result(block)):
            found += [block.get("type"), *(key for key in block if block[key] and "type" not in block)]
            found += ["tool-call"] * ("toolCallId" in block)
    if name := next(filter(names_a_call_or_result, found), None):
        builder.misread(f"a message's {name!r}")
    elif "content" not in message and not any(map(message.get, _READ_KEYS)) and len(message) > 1:
        builder.pass_over("a message without 'content'")


def add_user_message(builder: EpisodeBuilder, text: str, by_program: bool = False) -> None:
    """Adds a user's message. One in a tag such as <system-reminder>, or after "System:", is the program's."""
    if text.strip():
        builder.user_message(text, by_program=by_program or bool(_INJECTED.fullmatch(text.strip())))
