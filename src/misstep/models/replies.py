"""Decides whether a reply is a model's finished answer, and which part of it is that answer. It knows no SDK."""

import json
import re
from enum import Enum, auto
from typing import NamedTuple

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart

from misstep.models.calls import Fault, Kind, Request
from misstep.models.notices import Notices

# gpt-oss, from a server that strips the special tokens between its channels and does not parse them.
_ANALYSIS = re.compile(r"\s*(?:assistant)?(?:analysis|commentary)(?=[A-Z{])")
_FINAL = re.compile(r"assistantfinal|\A\s*final(?=\{)")
_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")

_UNSTATED_IN_A_ROW = 3  # with no stated one before them, the server is taken to give no finish reasons

LOST_CALL = "it ends in a tool call, but holds none"
_NO_REASONS = "the server gives no finish reasons, so a reply in prose is taken as whole even if it was broken off."
_IN_REASONING = (
    "its answers come in the reasoning field, with no content, so a bare JSON object there is taken as the answer. "
    "Check the server's reasoning parser."
)


class Ending(Enum):
    FINISHED = auto()
    OUTPUT_LIMIT = auto()
    CONTEXT_FULL = auto()
    REPEATING = auto()  # the server stopped a model that kept repeating itself
    FILTERED = auto()
    BROKEN = auto()  # the provider gives a reason of another kind
    UNSTATED = auto()


# Finish reasons for which the model, and not its server, is to blame.
OWN_MISTAKES = ("malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls")
# Finish reasons that libraries do not know, or do not tell apart.
RARE_ENDINGS = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), Ending.FINISHED),
    **dict.fromkeys(OWN_MISTAKES, Ending.FINISHED),
    **dict.fromkeys(("repetition", "repetition_detected", "repetition_truncation", "repeat"), Ending.REPEATING),
    "max_tokens": Ending.OUTPUT_LIMIT,
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), Ending.CONTEXT_FULL),
    **dict.fromkeys(("", "finish_reason_unspecified"), Ending.UNSTATED),
}


class Reply(NamedTuple):
    text: str
    thinking: str
    ending: Ending
    reason: str  # for the ending, in the provider's words
    wrote: bool  # whether there is a tool call or an output token. A gateway counts the prompt by itself

    @property
    def cut_off(self) -> bool:
        return self.ending in (Ending.OUTPUT_LIMIT, Ending.CONTEXT_FULL)


def mended(reply: Reply, notices: Notices, *, thought_in_tags: bool) -> Reply:
    """The reply with its answer as its text, where a server has mixed that up with the reasoning."""
    if thought_in_tags or not _is_in_reasoning(reply):
        return _part_channels(reply)
    notices.warn_once("in reasoning", _IN_REASONING)
    return reply._replace(text=_unfenced(reply.thinking), thinking="")


def _part_channels(reply: Reply) -> Reply:
    """The reply with any channel of reasoning moved out of its text. If the final one never begins, none is left."""
    *before, final = _FINAL.split(reply.text)
    if not before and not _ANALYSIS.match(final):
        return reply
    reasoning, text = ("\n".join(before), final) if before else (final, "")
    return reply._replace(text=text, thinking=reply.thinking + reasoning.removeprefix("analysis"))


def _is_in_reasoning(reply: Reply) -> bool:
    """Whether a server's parser took the whole answer for reasoning, as it does when the model never thinks."""
    return reply.ending is Ending.FINISHED and not reply.text.strip() and is_json_object(_unfenced(reply.thinking))


def _unfenced(text: str) -> str:
    return _FENCE.sub("", text).strip()


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


class Endings:
    """Judges one server's replies. What a missing finish reason means depends on whether it ever gives one."""

    def __init__(self, notices: Notices, *, always_stated: bool) -> None:
        self._notices = notices
        self._stated = always_stated
        self._unstated = 0

    def fault(self, reply: Reply) -> Fault | None:
        """None if the model ran, and it or its output limit ended the reply."""
        ending, text = reply.ending, _unfenced(reply.text)
        self._stated |= ending in (Ending.FINISHED, Ending.OUTPUT_LIMIT) and bool(text)
        if ending is Ending.FILTERED:
            return Fault(Kind.FILTERED, f"blocked by the content filter: {reply.reason}")
        if ending is Ending.CONTEXT_FULL and not (_ends_in_json(text) or text.isalpha()):
            return Fault(Kind.OVERFLOW, f"it filled during the reply: {reply.reason}")
        if ending is Ending.BROKEN or (ending is Ending.UNSTATED and not self._is_whole(text)):
            return Fault(Kind.PASSING, f"a reply that was broken off: {reply.reason or 'no finish reason'}")
        if not (text or reply.thinking or reply.wrote or reply.reason.lower() in OWN_MISTAKES):
            return Fault(Kind.PASSING, "a reply with no content and no output tokens, so the model never ran")
        return None

    def _is_whole(self, text: str) -> bool:
        if not text or text.count("{") > text.count("}"):
            return False
        self._unstated += 1
        is_bare_move = text.isalpha() and text.islower()  # the first word of a sentence has a capital
        if _ends_in_json(text) or (is_bare_move and not self._stated):
            return True
        if self._stated or self._unstated < _UNSTATED_IN_A_ROW:
            return False
        self._notices.warn_once("no reasons", _NO_REASONS)
        return True


def _ends_in_json(text: str) -> bool:
    return text.endswith("}") and text.count("{") == text.count("}")


_ENDINGS = {"stop": Ending.FINISHED, "tool_call": Ending.FINISHED, "length": Ending.OUTPUT_LIMIT}
_FILTER_WORDS = ("finish_reason", "block_reason", "block_reason_message", "refusal", "refusal_category")
_OWN_FIELDS_FOR_CACHE_READS = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")


def reply_of(response: ModelResponse, request: Request, limit: int | None) -> Reply:
    details, usage = response.provider_details or {}, response.usage
    reason = str(details.get("finish_reason") or "")
    ending = RARE_ENDINGS.get(reason.lower()) or _ENDINGS.get(response.finish_reason or "", Ending.BROKEN)
    if response.finish_reason == "content_filter":
        ending, reason = Ending.FILTERED, "; ".join(str(details[name]) for name in _FILTER_WORDS if details.get(name))
    elif response.finish_reason == "error" and reason.lower() not in OWN_MISTAKES and ending is not Ending.REPEATING:
        ending = Ending.BROKEN
    elif response.finish_reason == "tool_call" and not (response.tool_calls or response.text):
        ending, reason = Ending.BROKEN, LOST_CALL
    elif ending is Ending.UNSTATED and limit and usage.output_tokens >= limit:
        ending = Ending.OUTPUT_LIMIT
    texts = [part for part in response.parts if isinstance(part, TextPart)]
    asides = [part for part in texts if (part.provider_details or {}).get("phase") == "commentary"]
    if called_tool(response, request):
        call = response.tool_calls[0]
        text, asides = call.args if isinstance(call.args, str) else call.args_as_json_str(), []
    elif len(asides) == len(texts) and ending is Ending.FINISHED:
        text, asides = "".join(part.content for part in texts), []
    else:
        text = "".join(part.content for part in texts if part not in asides)
    thinking = "\n\n".join(filter(None, [response.thinking, *(part.content for part in asides)]))
    return Reply(text, thinking, ending, reason, wrote=bool(usage.output_tokens or response.tool_calls))


def called_tool(response: ModelResponse, request: Request) -> bool:
    return request.tool is not None and [call.tool_name for call in response.tool_calls[:1]] == [request.tool.name]


def thought_in_tags(response: ModelResponse) -> bool:
    """Whether the model itself marked its thinking, in the text."""
    return any(isinstance(part, ThinkingPart) and part.id == "content" for part in response.parts)


def reasoning_dropped(response: ModelResponse) -> bool:
    """Anthropic and OpenAI list the reasoning of earlier turns that they left out of the prompt."""
    changes = (response.provider_details or {}).get("input_transformations") or ()
    return any(change.get("type") == "thinking_dropped" or change.get("action") == "removed" for change in changes)


def count_cached_tokens(response: ModelResponse) -> None:
    """DeepSeek, Moonshot and some gateways count them in fields of their own."""
    usage = response.usage
    own = (usage.details.get(name, 0) for name in _OWN_FIELDS_FOR_CACHE_READS)
    usage.cache_read_tokens = usage.cache_read_tokens or max(own)
    usage.cache_write_tokens = usage.cache_write_tokens or usage.details.get("cache_creation_input_tokens", 0)
