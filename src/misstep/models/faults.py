"""Classifies the exceptions and error bodies of failed calls into the kinds of fault that are handled differently."""

import re
from collections.abc import Mapping
from contextvars import ContextVar

import httpx2
from pydantic_ai import exceptions as errors

from misstep.models import error_messages
from misstep.models.calls import Fault, FaultKind, Usage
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
_HOLDERS = ("choices", "message", "candidates", "output", "content")  # the fields of a body that hold the reply
_INPUT_COUNTS = ("prompt_tokens", "input_tokens", "promptTokenCount")
_OUTPUT_COUNTS = ("completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
# The status to assume for an error that names only its type.
_STATUS_OF_TYPE = {
    "invalid_api_key|authentication_error|UNAUTHENTICATED": 401,
    "model_not_found|not_found_error": 404,
    "rate_limit|overloaded|RESOURCE_EXHAUSTED": 429,
    "invalid_request_error|INVALID_ARGUMENT": 400,
}


class CapturedBody:
    """Receives the body of this task's next successful response from `keep_body`. The SDKs do not hand it back."""

    def __init__(self) -> None:
        self.body: object = None  # its JSON, or else its text
        self.broken_off = False  # whether the reply began to arrive and did not end
        _captured.set(self)


_captured: ContextVar[CapturedBody | None] = ContextVar("captured", default=None)


async def keep_body(response: httpx2.Response) -> None:
    """A response hook for an HTTP client. It skips the requests with which Inspect counts tokens."""
    if (captured := _captured.get()) is None or response.url.path.endswith("_tokens"):
        return
    captured.body, captured.broken_off = None, False
    if response.is_success and "event-stream" not in response.headers.get("content-type", ""):
        captured.broken_off = True
        await response.aread()
        try:
            captured.body, captured.broken_off = response.json(), False
        except (ValueError, RecursionError):
            captured.body, captured.broken_off = response.text, response.text.lstrip().startswith("{")


def classify(error: Exception) -> Fault:
    if isinstance(error, errors.ModelHTTPError):
        status, wait = error.status_code, _retry_after(error)
        return Fault(_http_kind(error), f"HTTP {status}: {_words(error.body)}", wait, status)
    if isinstance(error, errors.ModelConnectionError) and error.phase == "connect":
        return Fault(FaultKind.UNREACHABLE, f"no connection: {_root_cause(error)}")
    if isinstance(error, TimeoutError | errors.ModelTimeoutError):
        return Fault(FaultKind.TIMEOUT, "no answer within the time limit")
    if isinstance(error, errors.ModelConnectionError):
        return Fault(FaultKind.TRANSIENT, "the connection was dropped")
    if isinstance(error, errors.ContentFilterError):
        return Fault(FaultKind.FILTERED, f"blocked by the content filter: {error.message}")
    if isinstance(error, errors.ModelContextWindowExceededError):
        return Fault(FaultKind.OVERFLOW, str(error))
    if isinstance(error, errors.ModelQuotaExceededError):
        return Fault(FaultKind.QUOTA, str(error))
    if isinstance(error, errors.ModelRequestRejectedError | errors.UserError):
        return Fault(FaultKind.REJECTED, str(error))
    # The SDKs do not validate replies, so a malformed one can surface as an exception of any type.
    return Fault(FaultKind.TRANSIENT, f"a malformed reply ({type(error).__name__}: {error})")


def fault_of(status: int, body: object, headers: Mapping[str, str] | None = None) -> Fault:
    """Classifies an HTTP error that did not come through pydantic-ai."""
    return classify(errors.ModelHTTPError(status, "", body, headers=headers))


def fault_in(body: object) -> Fault | None:
    """Finds an error in a body that came with HTTP 200. Gateways send that status before the call has ended."""
    if (error := _error_in(body)) is None:
        return None
    fields, text = error if isinstance(error, dict) else {}, str(error)
    codes = (str(fields.get(name)) for name in ("code", "status", "status_code"))
    statuses = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    statuses += [status for names, status in _STATUS_OF_TYPE.items() if re.search(names, text)]
    known = error_messages.is_overflow(_words(error), text) or _SPENT.search(text) or _FILTERED.search(text)
    fault = fault_of(statuses[0] if statuses else 400 if known else 502, error)
    return fault._replace(cause=f"an error under HTTP 200: {_words(error)}")


def fault_instead_of_reply(body: object) -> Fault | None:
    """Treats a body that came with HTTP 200 as an error message if it holds no reply, whatever its fields are."""
    if isinstance(body, dict):
        is_reply = "promptFeedback" in body or any(isinstance(body.get(name), list) for name in _HOLDERS)
    else:
        is_reply = isinstance(body, str) and body.lstrip().startswith("{")  # a reply that was broken off
    return None if is_reply else fault_in({"error": body})


def usage_in(body: object) -> Usage | None:
    """Reads the token counts from a body that the SDK could not parse."""
    usage = (body.get("usage") or body.get("usageMetadata")) if isinstance(body, dict) else None
    counts = {name: number for name, number in usage.items() if type(number) is int} if isinstance(usage, dict) else {}
    sent, received = (sum(counts.get(name, 0) for name in names) for names in (_INPUT_COUNTS, _OUTPUT_COUNTS))
    return Usage(sent, received) if sent > 0 and received >= 0 else None


def _error_in(part: object, depth: int = 0) -> object:
    """Finds an error in the outer fields of a body. What the model wrote is skipped, since it may have any field."""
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


def _http_kind(error: errors.ModelHTTPError) -> FaultKind:
    status, body, words = error.status_code, str(error.body), _words(error.body)
    if error_messages.UNPARSED_OUTPUT.search(body):  # first, since it quotes the model, which may have written anything
        return FaultKind.MALFORMED
    if status == 402 and (re.search("in.flight", body) or _retry_after(error) is not None):
        return FaultKind.RATE_LIMIT  # OpenRouter sets credit aside for each call in flight
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402 or (status < 500 and _SPENT.search(body)):
        return FaultKind.QUOTA
    if status < 500 and error_messages.is_over_account_limit(status, words):
        return FaultKind.ACCOUNT_LIMIT
    if status == 429 or isinstance(error, errors.ModelOverloadedError):
        return FaultKind.RATE_LIMIT
    if NO_SYSTEM_ROLE.search(body):  # a chat template raises this, which some servers report as a 500
        return FaultKind.REJECTED
    if status == _TIMED_OUT_AT_A_GATEWAY:
        return FaultKind.TIMEOUT
    # A server whose slots share one context answers 500 when others have filled it. That is not this prompt's doing.
    if status >= 500 or status < 300 or status in _PASSING_STATUSES:
        return FaultKind.TRANSIENT
    if isinstance(error, errors.ModelContextWindowExceededError) or error_messages.is_overflow(words, body):
        return FaultKind.OVERFLOW
    if _FILTERED.search(body):
        return FaultKind.FILTERED
    if isinstance(error, errors.ModelAuthenticationError) or status == 401:
        return FaultKind.KEY
    if _SIGNATURE.search(body):
        return FaultKind.SIGNATURE
    if "No endpoints found that" in body:  # OpenRouter's 404 for settings that none of a model's hosts take
        return FaultKind.REJECTED
    if isinstance(error, errors.ModelNotFoundError) or status < 400 or status == 404 or "not a valid model" in body:
        return FaultKind.MODEL
    return FaultKind.REJECTED


def _retry_after(error: errors.ModelHTTPError) -> float | None:
    """Returns the wait that the provider asks for. pydantic-ai misses fractions, and waits named in the body."""
    if error.retry_after is not None:
        return error.retry_after
    if fraction := re.fullmatch(r"\d+\.\d+", (error.headers or {}).get("retry-after", "")):
        return float(fraction[0])
    found = _WAIT.search(str(error.body))
    return float(found[1] or found[2]) if found else None


def _words(body: object) -> str:
    """Returns the message in an error's body. OpenRouter also quotes the host behind it, and that is included."""
    if isinstance(body, list) and len(body) == 1:
        return _words(body[0])
    if not isinstance(body, dict):
        return str(body or "no message")
    if "error" in body and "message" not in body:
        return _words(body["error"])
    metadata = body.get("metadata")
    quoted = metadata.get("raw", "") if isinstance(metadata, dict) else ""
    return f"{body.get('message') or body} {quoted}".strip()


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ and str(error.__cause__) else error
