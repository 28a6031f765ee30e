"""Decides whether a reply is a finished answer from the model, and which part of the reply is that answer."""

import json
import re
from enum import Enum, auto
from typing import NamedTuple

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart

from misstep.models.calls import Fault, FaultKind, ModelAnswer, Request, Usage
from misstep.models.notices import Notices

# gpt-oss writes these channel names, which some servers leave in the text without the special tokens around them.
_ANALYSIS = re.compile(r"\s*(?:assistant)?(?:analysis|commentary)(?=[A-Z{])")
_FINAL = re.compile(r"assistantfinal|\A\s*final(?=\{)")
_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")
_FILTER_DETAILS = ("finish_reason", "block_reason", "block_reason_message", "refusal", "refusal_category")
_UNSTATED_IN_A_ROW = 3  # if a server's first replies all lack a finish reason, it is taken to give none

LOST_CALL = "it ends in a tool call, but holds none"
_NO_REASONS = "the server gives no finish reasons, so a reply in prose is taken as whole even if it was broken off."
_IN_REASONING = (
    "its answers come in the reasoning field, with no content, so a bare JSON object there is taken as the answer. "
    "Check the server's reasoning parser."
)


class Finish(Enum):
    """How a reply ended."""

    COMPLETE = auto()
    OUTPUT_LIMIT = auto()
    CONTEXT_FULL = auto()
    REPEATING = auto()  # the server stopped a model that kept repeating itself
    FILTERED = auto()
    BROKEN = auto()  # the provider gives any other reason
    UNSTATED = auto()


# For these finish reasons the model is to blame, and not its server.
_MODELS_MISTAKES = ("malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls")
_USUAL_REASONS = {"stop": Finish.COMPLETE, "tool_call": Finish.COMPLETE, "length": Finish.OUTPUT_LIMIT}
# pydantic-ai and Inspect do not know these finish reasons, or do not tell them apart.
RARE_REASONS = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence", *_MODELS_MISTAKES), Finish.COMPLETE),
    **dict.fromkeys(("repetition", "repetition_detected", "repetition_truncation", "repeat"), Finish.REPEATING),
    "max_tokens": Finish.OUTPUT_LIMIT,
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), Finish.CONTEXT_FULL),
    **dict.fromkeys(("", "finish_reason_unspecified"), Finish.UNSTATED),
}


class Reply(NamedTuple):
    """What a server sent, before it is checked, in a form that is the same for pydantic-ai and for Inspect."""

    text: str
    thinking: str
    finish: Finish
    reason: str  # the finish reason, in the provider's words
    wrote: bool  # whether it has a tool call or output tokens. A gateway may count the input though no model ran
    called_tool: bool  # if so, the text is the call's arguments
    thought_in_tags: bool  # whether the model itself marked its thinking, with <think> tags

    def answer(self, raw: str, usage: Usage) -> ModelAnswer:
        cut_off = self.finish in (Finish.OUTPUT_LIMIT, Finish.CONTEXT_FULL)
        answer = ModelAnswer(self.text, self.thinking, raw, cut_off, **usage._asdict())
        return answer._replace(called_tool=self.called_tool, repeating=self.finish is Finish.REPEATING)


def reply_of(response: ModelResponse, request: Request, limit: int | None) -> Reply:
    """Reads a response of pydantic-ai's. `limit` is the output limit that was sent."""
    details, output_tokens, calls = response.provider_details or {}, response.usage.output_tokens, response.tool_calls
    reason = str(details.get("finish_reason") or "")
    finish = RARE_REASONS.get(reason.lower()) or _USUAL_REASONS.get(response.finish_reason or "", Finish.BROKEN)
    if response.finish_reason == "content_filter":
        finish, reason = Finish.FILTERED, "; ".join(str(details[key]) for key in _FILTER_DETAILS if details.get(key))
    elif response.finish_reason == "error" and reason.lower() not in _MODELS_MISTAKES and finish != Finish.REPEATING:
        finish = Finish.BROKEN
    elif response.finish_reason == "tool_call" and not (calls or response.text):
        finish, reason = Finish.BROKEN, LOST_CALL
    elif finish is Finish.UNSTATED and limit and output_tokens >= limit:
        finish = Finish.OUTPUT_LIMIT
    texts = [part for part in response.parts if isinstance(part, TextPart)]
    asides = [part for part in texts if (part.provider_details or {}).get("phase") == "commentary"]
    called = bool(request.tool and calls and calls[0].tool_name == request.tool.name)
    if called or (len(asides) == len(texts) and finish is Finish.COMPLETE):
        asides = []
    text = "".join(part.content for part in texts if part not in asides)
    if called:
        text = calls[0].args if isinstance(calls[0].args, str) else calls[0].args_as_json_str()
    thinking = "\n\n".join(filter(None, [response.thinking, *(part.content for part in asides)]))
    in_tags = any(isinstance(part, ThinkingPart) and part.id == "content" for part in response.parts)
    return Reply(text, thinking, finish, reason, bool(output_tokens or calls), called, in_tags)


def reasoning_dropped(response: ModelResponse) -> bool:
    """Says whether the provider reports that it left earlier reasoning out of the prompt. Anthropic and OpenAI do."""
    changes = (response.provider_details or {}).get("input_transformations") or ()
    return any(change.get("type") == "thinking_dropped" or change.get("action") == "removed" for change in changes)


class ReplyChecker:
    """Checks the replies of one server. What a missing finish reason means depends on whether it ever gives one."""

    def __init__(self, notices: Notices, *, gives_reasons: bool) -> None:
        self._notices, self._gives_reasons = notices, gives_reasons
        self._unstated = 0

    def checked(self, reply: Reply) -> Reply | Fault:
        """Returns the reply with its answer as its text, or a fault if the model did not get to finish."""
        if not reply.called_tool:
            reply = self._separated(reply)
        finish, text = reply.finish, _unfenced(reply.text)
        self._gives_reasons |= finish in (Finish.COMPLETE, Finish.OUTPUT_LIMIT) and bool(text)
        if finish is Finish.FILTERED:
            return Fault(FaultKind.FILTERED, f"blocked by the content filter: {reply.reason}")
        if finish is Finish.CONTEXT_FULL and not (_ends_in_json(text) or text.isalpha()):
            return Fault(FaultKind.OVERFLOW, f"it filled during the reply: {reply.reason}")
        if finish is Finish.BROKEN or (finish is Finish.UNSTATED and not self._is_whole(text)):
            return Fault(FaultKind.TRANSIENT, f"a reply that was broken off: {reply.reason or 'no finish reason'}")
        if not (text or reply.thinking or reply.wrote or reply.reason.lower() in _MODELS_MISTAKES):
            return Fault(FaultKind.TRANSIENT, "a reply with no content and no output tokens, so the model never ran")
        return reply

    def _separated(self, reply: Reply) -> Reply:
        """Separates the answer from the reasoning, where the server has mixed them up."""
        # If the model never thinks, a server's parser may take the whole answer for reasoning.
        is_all_reasoning = reply.finish is Finish.COMPLETE and not reply.text.strip() and not reply.thought_in_tags
        if is_all_reasoning and is_json_object(_unfenced(reply.thinking)):
            self._notices.warn_once("in reasoning", _IN_REASONING)
            return reply._replace(text=_unfenced(reply.thinking), thinking="")
        *before, final = _FINAL.split(reply.text)
        if not before and not _ANALYSIS.match(final):
            return reply
        reasoning, text = ("\n".join(before), final) if before else (final, "")
        return reply._replace(text=text, thinking=reply.thinking + reasoning.removeprefix("analysis"))

    def _is_whole(self, text: str) -> bool:
        """Says whether a reply that came without a finish reason can be taken as complete."""
        if not text or text.count("{") > text.count("}"):
            return False
        self._unstated += 1
        is_bare_move = text.isalpha() and text.islower()  # the first word of a sentence would have a capital
        if _ends_in_json(text) or (is_bare_move and not self._gives_reasons):
            return True
        if self._gives_reasons or self._unstated < _UNSTATED_IN_A_ROW:
            return False
        self._notices.warn_once("no reasons", _NO_REASONS)
        return True


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _unfenced(text: str) -> str:
    return _FENCE.sub("", text).strip()


def _ends_in_json(text: str) -> bool:
    return text.endswith("}") and text.count("{") == text.count("}")
