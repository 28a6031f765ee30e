"""Sorts whatever a call raised, or a reply's body holds, into the few kinds of fault that are treated differently."""

import re
from collections.abc import Mapping

from pydantic_ai import exceptions as errors

from misstep.models import refusals
from misstep.models.calls import Fault, Kind, Usage
from misstep.models.settings import NO_SYSTEM_ROLE

_SPENT = re.compile(
    r"insufficient.(account.)?(balance|credit|funds|quota)|out of credits|please recharge"
    r"|(balance|credits?) (is |are )?(too low|insufficient|depleted)"
    r"|used all available credits|spend(ing)? (limit|cap)|in arrears|余额不足",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"invalid_prompt|content_filter|content filtering|was flagged|data_inspection_failed")
_SIGNATURE = re.compile(r"thinking`? block|thought.signature|encrypted.content|Item .{0,20}rs_|reasoning_content", re.I)
_WAIT = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s|(?:retry|try again) in (\d+(?:\.\d+)?) ?s(?:econds?)?\b")
_PASSING_STATUSES = (408, 409, 425, 499)
_TIMED_OUT_AT_A_GATEWAY = 524  # Cloudflare's, after 100 s or more
_HOLDERS = ("choices", "message", "candidates", "output", "content")  # of a reply, in an envelope
_INPUT_COUNTS = ("prompt_tokens", "input_tokens", "promptTokenCount")
_OUTPUT_COUNTS = ("completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
# For an error that comes with no status of its own.
_STATUS_OF_TYPE = {
    "invalid_api_key|authentication_error|UNAUTHENTICATED": 401,
    "model_not_found|not_found_error": 404,
    "rate_limit|overloaded|RESOURCE_EXHAUSTED": 429,
    "invalid_request_error|INVALID_ARGUMENT": 400,
}


def diagnose(error: Exception) -> Fault:
    if isinstance(error, errors.ModelHTTPError):
        status, wait = error.status_code, _retry_after(error)
        return Fault(_http_kind(error), f"HTTP {status}: {_words(error.body)}", wait, status)
    if isinstance(error, errors.ModelConnectionError) and error.phase == "connect":
        return Fault(Kind.UNREACHABLE, f"no connection: {_root(error)}")
    if isinstance(error, TimeoutError | errors.ModelTimeoutError):
        return Fault(Kind.TIMEOUT, "no answer within the time limit")
    if isinstance(error, errors.ModelConnectionError):
        return Fault(Kind.PASSING, "the connection was dropped")
    if isinstance(error, errors.ContentFilterError):
        return Fault(Kind.FILTERED, f"blocked by the content filter: {error.message}")
    if isinstance(error, errors.ModelContextWindowExceededError):
        return Fault(Kind.OVERFLOW, str(error))
    if isinstance(error, errors.ModelQuotaExceededError):
        return Fault(Kind.QUOTA, str(error))
    if isinstance(error, errors.ModelRequestRejectedError | errors.UserError):
        return Fault(Kind.REJECTED, str(error))
    # The SDKs do not validate replies, so a malformed one can surface as an exception of any type.
    return Fault(Kind.PASSING, f"a malformed reply ({type(error).__name__}: {error})")


def fault_of(status: int, body: object, headers: Mapping[str, str] | None = None) -> Fault:
    """The fault in an error that did not come through pydantic-ai."""
    return diagnose(errors.ModelHTTPError(status, "", body, headers=headers))


def fault_in(body: object) -> Fault | None:
    """The fault in the body of a success. Gateways send their 200 before they know how the call will end."""
    if (error := _error_in(body)) is None:
        return None
    fields, text = error if isinstance(error, dict) else {}, str(error)
    codes = (str(fields.get(name)) for name in ("code", "status", "status_code"))
    statuses = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    statuses += [status for names, status in _STATUS_OF_TYPE.items() if re.search(names, text)]
    known = refusals.is_overflow(_words(error), text) or _SPENT.search(text) or _FILTERED.search(text)
    fault = fault_of(statuses[0] if statuses else 400 if known else 502, error)
    return fault._replace(cause=f"an error under HTTP 200: {_words(error)}")


def fault_instead_of_reply(body: object) -> Fault | None:
    """For a success that gave no answer. A body with no reply in it is a complaint, whatever its fields are called."""
    if isinstance(body, dict):
        is_reply = "promptFeedback" in body or any(isinstance(body.get(name), list) for name in _HOLDERS)
    else:
        is_reply = isinstance(body, str) and body.lstrip().startswith("{")  # one that was broken off
    return None if is_reply else fault_in({"error": body})


def usage_in(body: object) -> Usage | None:
    """The tokens that a success counts, for one that an SDK could not read."""
    usage = (body.get("usage") or body.get("usageMetadata")) if isinstance(body, dict) else None
    counts = {name: number for name, number in usage.items() if type(number) is int} if isinstance(usage, dict) else {}
    sent, received = (sum(counts.get(name, 0) for name in names) for names in (_INPUT_COUNTS, _OUTPUT_COUNTS))
    return Usage(sent, received) if sent > 0 and received >= 0 else None


def _error_in(part: object, depth: int = 0) -> object:
    """It looks in the envelope only: what a model wrote, such as a tool's arguments, may have any field."""
    if isinstance(part, list):
        return next(filter(None, (_error_in(each, depth) for each in part if isinstance(each, dict))), None)
    if not isinstance(part, dict):
        return None
    if error := part.get("error") or part.get("errors"):
        return error[0] if isinstance(error, list) else error
    if "error" in (part.get("object"), part.get("type")):
        return part
    if isinstance(minimax := part.get("base_resp"), dict) and minimax.get("status_code"):
        return {"message": minimax.get("status_msg")}
    return next(filter(None, (_error_in(part.get(name), depth + 1) for name in _HOLDERS if depth < 2)), None)


def _http_kind(error: errors.ModelHTTPError) -> Kind:
    status, body, words = error.status_code, str(error.body), _words(error.body)
    if refusals.is_about_own_output(body):  # first, since it quotes the model, which may have written anything
        return Kind.MALFORMED
    if status == 402 and (re.search("in.flight", body) or _retry_after(error) is not None):
        return Kind.LIMITED  # OpenRouter sets credit aside for each call in flight
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402 or (status < 500 and _SPENT.search(body)):
        return Kind.QUOTA
    if status < 500 and refusals.is_over_account_limit(status, words):
        return Kind.ACCOUNT_LIMIT
    if status == 429 or isinstance(error, errors.ModelOverloadedError):
        return Kind.LIMITED
    if NO_SYSTEM_ROLE.search(body):  # a chat template raises this, which some servers report as a 500
        return Kind.REJECTED
    if status == _TIMED_OUT_AT_A_GATEWAY:
        return Kind.TIMEOUT
    # A server whose slots share one context answers 500 when others have filled it. That is not this prompt's doing.
    if status >= 500 or status < 300 or status in _PASSING_STATUSES:
        return Kind.PASSING
    if isinstance(error, errors.ModelContextWindowExceededError) or refusals.is_overflow(words, body):
        return Kind.OVERFLOW
    if _FILTERED.search(body):
        return Kind.FILTERED
    if isinstance(error, errors.ModelAuthenticationError) or status == 401:
        return Kind.KEY
    if _SIGNATURE.search(body):
        return Kind.SIGNATURE
    if "No endpoints found that" in body:  # OpenRouter's 404 for settings that none of a model's hosts take
        return Kind.REJECTED
    if isinstance(error, errors.ModelNotFoundError) or status < 400 or status == 404 or "not a valid model" in body:
        return Kind.MODEL
    return Kind.REJECTED


def _retry_after(error: errors.ModelHTTPError) -> float | None:
    """pydantic-ai reads whole seconds and dates in the header. Some servers send fractions, or say it in the body."""
    if error.retry_after is not None:
        return error.retry_after
    if fraction := re.fullmatch(r"\d+\.\d+", (error.headers or {}).get("retry-after", "")):
        return float(fraction[0])
    found = _WAIT.search(str(error.body))
    return float(found[1] or found[2]) if found else None


def _words(body: object) -> str:
    """The message in an error's body, with OpenRouter's quote of the host behind it."""
    if isinstance(body, list) and len(body) == 1:
        return _words(body[0])
    if not isinstance(body, dict):
        return str(body or "no message")
    if "error" in body and "message" not in body:
        return _words(body["error"])
    metadata = body.get("metadata")
    quoted = metadata.get("raw", "") if isinstance(metadata, dict) else ""
    return f"{body.get('message') or body} {quoted}".strip()


def _root(error: BaseException) -> str:
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    return str(error)
