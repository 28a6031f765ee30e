"""Tells from a provider's error message whether it is about the prompt's length, the account or the model's output."""

import re

# The wordings of llama.cpp, vLLM, SGLang, TGI, LM Studio and the hosted providers.
_KNOWN_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (context|prompt) length|context length is only"
    r"|(prompt|input) (\(.{0,30}\) )?(is )?too long|input token count .{0,40}exceeds|exceeded model token limit"
    r"|loaded with context length of only|max_tokens must be at least 1, got -"
    r"|(exceeds?|longer than|greater than|overflows?) .{0,40}(context (size|length|window|limit)|model length)"
    r"|context (size|length|window) (has been |was |is )?exceeded|`inputs` tokens \+ `max_new_tokens`"
    r"|input length .{0,30}exceeds|range of input length|(输入|上下文|prompt).{0,12}(超长|过长|长度超)",
    re.IGNORECASE,
)
# Any other message is about an overflow if it mentions all three of the prompt, its length and an excess.
_OVERFLOW_PARTS = [
    re.compile(part, re.IGNORECASE)
    for part in (
        r"\b(prompt|input|request|messages|conversation|history|sequence|context|n_ctx)\b(?![\[.]\w)",
        r"\btokens?\b|context.(size|length|window)|n_ctx|(prompt|input|sequence|model).length"
        r"|\b(prompt|input|messages|conversation|history)\b[\w ]{0,20} too long",
        r"too (long|large|big|many)|exceed|(longer|larger|greater|more) than|\bover\b|beyond|overflow|past the"
        r"|(not|n't) fit|at most|only|less than|fewer than|limited to|maximum|\blimit\b|[<>]",
    )
]
_NOT_THE_PROMPT = re.compile(r"max_?(output_?|completion_|new_)?tokens|\bbytes\b|\d ?[KM]i?B\b", re.IGNORECASE)
_ACCOUNT = re.compile(
    r"(per|a|each|/) ?(min(ute)?|hour|day)\b|\bTP[MHD]\b|rate.?limit|quota|\b(plan|tier|account|organi[sz]ation)\b",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"too (large|long|big)", re.IGNORECASE)
_LIMIT_AND_REQUESTED = re.compile(r"Limit:? (\d+).{0,30}Requested:? ~?(\d+)", re.IGNORECASE)
# The wordings in which a server says that it could not parse what its model wrote.
UNPARSED_OUTPUT = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|failed_generation|tokens remaining in message header"
    r"|(error parsing|failed to parse|(could not|cannot|unable to) parse) (the )?"
    r"(tool.?calls?(?! arguments)|model('s)? (output|response)|generated|input at pos)"
    r"|model (produced|generated|emitted|returned|output) .{0,30}(invalid|malformed|does not match)",
    re.IGNORECASE,
)


def is_overflow(message: str, body: str = "") -> bool:
    """Says whether the error is that the prompt is too long for the model. `body` may add an error code."""
    if _ACCOUNT.search(message):
        return False
    if _KNOWN_OVERFLOW.search(f"{message} {body}"):
        return True
    return all(part.search(message) for part in _OVERFLOW_PARTS) and not _NOT_THE_PROMPT.search(message)


def is_over_account_limit(status: int, message: str) -> bool:
    """Says whether this one request is larger than the account allows, so that no wait can help."""
    if not _ACCOUNT.search(message):
        return False
    if _LIMIT_AND_REQUESTED.search(message):
        return excess_over_account_limit(message) > 0
    return bool(_TOO_LARGE.search(message)) or (status != 429 and all(part.search(message) for part in _OVERFLOW_PARTS))


def excess_over_account_limit(message: str, counted: int = 0) -> int:
    """Returns by how many tokens the request was too large, or 0 if the provider counted at most `counted`."""
    found = _LIMIT_AND_REQUESTED.search(message)
    return max(0, int(found[2]) - int(found[1])) if found and int(found[2]) > counted else 0
