"""Decides how often a fault is retried, how long to wait, and which error to raise when the retries end."""

import os
import random

from misstep.errors import InputError, MisstepError
from misstep.io.text import count
from misstep.models.calls import Fault, FaultKind, ModelAnswer, PromptRejected, ProviderRefusal, ProviderUnavailable
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices

_RETRIES = 10
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 60.0
_LONGEST_RETRY_AFTER = 900
_FEW_RETRIES = 2  # where more are unlikely to help
_MOST_RETRIES = {
    FaultKind.FILTERED: _FEW_RETRIES,
    FaultKind.MALFORMED: _FEW_RETRIES,
    FaultKind.TIMEOUT: 1,  # each attempt may be billed in full
    **dict.fromkeys((FaultKind.KEY, FaultKind.MODEL, FaultKind.QUOTA, FaultKind.ACCOUNT_LIMIT, FaultKind.UNUSABLE), 0),
}


class RetryPolicy:
    """The rules for retrying the calls to one model. `endpoint` is None where Inspect makes the calls."""

    def __init__(self, retries: int | None, endpoint: Endpoint | None, notices: Notices) -> None:
        self._retries = from_environment("MISSTEP_RETRIES", _RETRIES, least=0) if retries is None else retries
        self._endpoint, self._notices = endpoint, notices
        self._reached = False  # whether the server has ever responded

    def note(self, outcome: ModelAnswer | Fault) -> None:
        self._reached |= isinstance(outcome, ModelAnswer) or outcome.kind is not FaultKind.UNREACHABLE

    def should_retry(self, faults: list[Fault]) -> bool:
        """Says whether to try a call again, given all of its faults so far."""
        fault = faults[-1]
        most = _MOST_RETRIES.get(fault.kind, self._retries) if self._reached else _FEW_RETRIES
        alike = sum(earlier.kind is fault.kind for earlier in faults)
        if alike > most or len(faults) > self._retries or _asks_too_long_a_wait(fault):
            return False
        if self._reached:
            slower = " with fewer calls at once" if fault.kind is FaultKind.RATE_LIMIT else ""
            self._notices.warn_once(fault.kind, f"retrying{slower} ({self._notices.quote(fault.cause)}).")
        return True

    def final_error(self, faults: list[Fault], others_answered: bool) -> MisstepError:
        """Returns the error for a call that is given up. Its type says whether the rest of the run can go on."""
        kind, cause, about = faults[-1].kind, self._notices.quote(faults[-1].cause), self._notices.about
        if reason := self._reason_to_stop(faults, cause, others_answered):
            return ProviderRefusal(about(reason))
        if kind is FaultKind.UNUSABLE:
            return PromptRejected(about(cause))
        if kind is FaultKind.ACCOUNT_LIMIT:
            problem = f"the request is larger than your account's limit allows, so waiting won't help ({cause})."
            fix = "Have the limit raised and repeat the command, or send less with --history in a new run file."
            return PromptRejected(about(f"{problem} {fix}"))
        problem = f"no answer after {count(len(faults), 'attempt')} ({cause})."
        if kind is FaultKind.TIMEOUT:
            problem += " If the model never stops writing, set --max-output-tokens, in a new run file."
            problem += " If it is slow, raise MISSTEP_TIMEOUT."
        return (PromptRejected if kind is FaultKind.FILTERED else ProviderUnavailable)(about(problem))

    def _reason_to_stop(self, faults: list[Fault], cause: str, others_answered: bool) -> str | None:
        """Returns why the whole run has to stop, or None if only this episode does."""
        fault, endpoint = faults[-1], self._endpoint
        if fault.kind is FaultKind.QUOTA:
            return f"the quota or credit is spent ({cause}). Once there is more, the same command goes on from here."
        if endpoint is None:
            is_refused = fault.kind in (FaultKind.MODEL, FaultKind.KEY)
            return f"the provider refuses the call ({cause})." if is_refused else None
        if fault.kind is FaultKind.MODEL:
            url_hint = ", and the URL, which usually ends in /v1" if endpoint.provider == COMPATIBLE else ""
            return f"{endpoint.url} knows no such model ({cause}). Check the name{url_hint}."
        if fault.kind is FaultKind.KEY and endpoint.key_variable:
            return f"the key in {endpoint.key_variable} was refused ({cause}). Check the key and what it may use."
        if fault.kind is FaultKind.KEY:
            return f"{endpoint.url} refused access ({cause}). Put its key in a variable, and name that with key_env."
        if not self._reached:
            return f"cannot reach {endpoint.url} ({cause}). Check the URL, and that the server is running."
        if _asks_too_long_a_wait(fault):
            return f"the provider asks for a wait of {fault.retry_after:,.0f} s ({cause}). Run again after that."
        # A rate limit lets some calls through, or says when to come back. A spent balance does neither.
        all_refused = all(one.status == 402 or (one.status == 429 and one.retry_after is None) for one in faults)
        if all_refused and len(faults) > _FEW_RETRIES and not others_answered:
            return (
                f"the quota or credit seems to be spent: a call was refused {len(faults)} times, and no other "
                f"was answered meanwhile ({cause}). Once there is more, the same command goes on from here."
            )
        return None


def pause(fault: Fault) -> float:
    """Returns the seconds for which all calls to the model must wait after this fault."""
    return 0 if _asks_too_long_a_wait(fault) else fault.retry_after or 0


def backoff(failures: int, retry_after: float | None) -> float:
    """Returns the seconds before the next attempt. They double each time, and respect the provider's Retry-After."""
    if retry_after == 0:
        return 0
    doubled = min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(failures - 1, 16))
    # The jitter keeps calls that failed together from coming back together.
    return max(retry_after or 0, doubled * random.uniform(0.75, 1.25))


def from_environment(variable: str, default: int, *, least: int) -> int:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and len(text) < 10 and int(text) >= least):
        raise InputError(f"{variable} is {text!r}, and has to be a whole number, {least} or more.")
    return int(text) if text else default


def _asks_too_long_a_wait(fault: Fault) -> bool:
    return (fault.retry_after or 0) > _LONGEST_RETRY_AFTER
