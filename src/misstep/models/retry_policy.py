"""Decides how often a fault is retried, and what the user is told when it no longer is."""

import os
import random
from typing import NamedTuple

from misstep.errors import InputError, MisstepError
from misstep.io.text import count
from misstep.models.calls import (
    Answer,
    ContextOverflow,
    Fault,
    Kind,
    PromptRejected,
    ProviderRefusal,
    ProviderUnavailable,
)
from misstep.models.endpoint import COMPATIBLE, Endpoint
from misstep.models.notices import Notices

RETRIES = 10
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 60.0
_LONGEST_RETRY_AFTER = 900
_FEW_RETRIES = 2  # where more are unlikely to help
_MOST_RETRIES = {
    Kind.FILTERED: _FEW_RETRIES,
    Kind.MALFORMED: _FEW_RETRIES,
    Kind.TIMEOUT: 1,  # each may be billed in full
    **dict.fromkeys((Kind.OVERFLOW, Kind.KEY, Kind.MODEL, Kind.QUOTA, Kind.ACCOUNT_LIMIT, Kind.UNUSABLE), 0),
}


class Failures(NamedTuple):
    """Those of one call."""

    faults: list[Fault]
    answers_before: int  # of any call to the model


class RetryPolicy:
    """With one model's provider. There is no endpoint where another framework makes the calls."""

    def __init__(self, retries: int, endpoint: Endpoint | None, notices: Notices) -> None:
        self._retries, self._endpoint, self._notices = retries, endpoint, notices
        self._reached = False
        self._answers = 0

    def new_call(self) -> Failures:
        return Failures([], self._answers)

    def answered_meanwhile(self, failures: Failures) -> bool:
        """Whether the model has answered another call since this one began."""
        return self._answers > failures.answers_before

    def note(self, outcome: Answer | Fault) -> None:
        self._answers += isinstance(outcome, Answer)
        self._reached |= isinstance(outcome, Answer) or outcome.kind is not Kind.UNREACHABLE

    def retries(self, fault: Fault, failures: Failures) -> bool:
        """Adds the fault to the call's failures, and says whether to try again."""
        failures.faults.append(fault)
        most = _MOST_RETRIES.get(fault.kind, self._retries) if self._reached else _FEW_RETRIES
        alike = sum(earlier.kind is fault.kind for earlier in failures.faults)
        if alike > most or len(failures.faults) > self._retries or _asks_too_long_a_wait(fault):
            return False
        if self._reached:
            slower = " with fewer calls at once" if fault.kind is Kind.LIMITED else ""
            self._notices.warn_once(fault.kind, f"retrying{slower} ({self._notices.quote(fault.cause)}).")
        return True

    def giving_up(self, failures: Failures) -> MisstepError:
        fault = failures.faults[-1]
        if fault.kind is Kind.OVERFLOW:
            return self.overflow(fault.cause)
        cause, attempts = self._notices.quote(fault.cause), count(len(failures.faults), "attempt")
        if refusal := self._refusal(failures, cause):
            return ProviderRefusal(self._notices.about(refusal))
        if fault.kind is Kind.UNUSABLE:
            return PromptRejected(self._notices.about(cause))
        if fault.kind is Kind.ACCOUNT_LIMIT:
            problem = f"the request is larger than your account's limit allows, so waiting won't help ({cause})."
            fix = "Have the limit raised and repeat the command, or send less with --history in a new run file."
            return PromptRejected(self._notices.about(f"{problem} {fix}"))
        problem = f"no answer after {attempts} ({cause})."
        if fault.kind is Kind.FILTERED:
            return PromptRejected(self._notices.about(problem))
        if fault.kind is Kind.TIMEOUT:
            problem += " If the model runs on, set --max-output-tokens, in a new run file."
            problem += " If it is slow, raise MISSTEP_TIMEOUT."
        return ProviderUnavailable(self._notices.about(problem))

    def overflow(self, cause: str) -> ContextOverflow:
        cause = self._notices.quote(cause)
        problem = f"a prompt does not fit its context, which counts as a failure ({cause})."
        self._notices.warn_once(Kind.OVERFLOW, problem)
        return ContextOverflow(self._notices.about(f"the prompt does not fit its context ({cause})."))

    def _refusal(self, failures: Failures, cause: str) -> str | None:
        """Why the whole run has to stop, if it has to."""
        fault, endpoint = failures.faults[-1], self._endpoint
        if fault.kind is Kind.QUOTA:
            return f"the quota or credit is spent ({cause}). Once there is more, the same command goes on from here."
        if endpoint is None:
            return f"the provider refuses the call ({cause})." if fault.kind in (Kind.MODEL, Kind.KEY) else None
        if fault.kind is Kind.MODEL:
            url_hint = ", and the URL, which usually ends in /v1" if endpoint.provider == COMPATIBLE else ""
            return f"{endpoint.url} knows no such model ({cause}). Check the name{url_hint}."
        if fault.kind is Kind.KEY and endpoint.key_variable:
            return f"the key in {endpoint.key_variable} was refused ({cause}). Check the key and what it may use."
        if fault.kind is Kind.KEY:
            return f"{endpoint.url} refused access ({cause}). Put its key in a variable, and name that with key_env."
        if not self._reached:
            return f"cannot reach {endpoint.url} ({cause}). Check the URL, and that the server is running."
        if _asks_too_long_a_wait(fault):
            return f"the provider asks for a wait of {fault.retry_after:,.0f} s ({cause}). Run again after that."
        if self._seems_spent(failures):
            return (
                f"the quota or credit seems to be spent: a call was refused {len(failures.faults)} times, and no other "
                f"was answered meanwhile ({cause}). Once there is more, the same command goes on from here."
            )
        return None

    def _seems_spent(self, failures: Failures) -> bool:
        """A limit on the rate lets some calls through, or says when to come back."""
        walled = all(f.status == 402 or (f.status == 429 and f.retry_after is None) for f in failures.faults)
        return walled and len(failures.faults) > _FEW_RETRIES and not self.answered_meanwhile(failures)


def pause(fault: Fault) -> float:
    """The seconds for which all the model's calls are to wait."""
    return 0 if _asks_too_long_a_wait(fault) else fault.retry_after or 0


def default_retries() -> int:
    return from_environment("MISSTEP_RETRIES", RETRIES, least=0)


def backoff(failures: int, retry_after: float | None) -> float:
    """Seconds to wait: twice as long each time, and no less than the provider asks. Retry-After: 0 means at once."""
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
