"""Reads one of pydantic-ai's responses, whichever provider it came from."""

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart

from misstep.models.calls import Request
from misstep.models.replies import LOST_CALL, OWN_MISTAKES, RARE_ENDINGS, Ending, Reply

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
