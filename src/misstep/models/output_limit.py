"""Chooses the output limit of calls for which the user gave none, so that no default limit fails an episode.

Such a call goes without a limit, unless a cap needs one or the server's default has cut a reply off. A reply that was
cut off counts against the model only if the model could not have written more.
"""

import re
from dataclasses import replace

from misstep.models import settings
from misstep.models.calls import LONGEST_REPLY, AutoLimit, Fault, FaultKind, ModelAnswer, Request
from misstep.models.error_messages import excess_over_account_limit

_LARGEST_LIMIT = 4 * LONGEST_REPLY
_SMALLEST_DEFAULT = 16  # a reply that was cut off sooner met the end of the context
_SMALLEST_MAXIMUM = 1000  # smaller numbers in a complaint are statuses and versions
_TOO_LARGE = re.compile(r"too (large|high|big|many)|at most|exceed|less than|maximum|range|[<>]", re.IGNORECASE)
_CONTEXT_LENGTH = re.compile(r"maximum context length (?:is|of) (\d+)")
_UNKNOWN_DEFAULT = (
    "the server's own output limit cut a reply off, and it refused a larger one. "
    "Give the limit to hold the model to with --max-output-tokens, in a new run file."
)


class OutputLimit:
    """Learns one model's output limit. `set_by_user` says that the user set a limit outside the requests."""

    def __init__(self, *, set_by_user: bool) -> None:
        self._set_by_user = set_by_user
        self._limit: int | None = None
        self._maximum = _LARGEST_LIMIT
        self._context_length: int | None = None
        self._too_few = 0  # the largest limit that has cut a reply off

    def applied(self, request: Request) -> Request:
        """Returns the request with the limit to send, marked as one that a cap may lower."""
        if request.max_output_tokens or self._set_by_user:
            return request
        own = request.auto_limit or AutoLimit()
        bound = own.bound or self._context_length
        limit = own.account_limit or (None if bound else self._limit)
        return replace(request, max_output_tokens=limit, auto_limit=own._replace(least=self._too_few + 1, bound=bound))

    def fault(self, sent: Request, answer: ModelAnswer) -> Fault | None:
        """Returns a fault if the answer was cut off by a limit that is neither the user's nor the model's maximum."""
        if not answer.cut_off or sent.auto_limit is None:
            return None
        limit, written = sent.max_output_tokens, answer.output_tokens or 0
        if limit is None and sent.auto_limit.bound:
            # A server's default limit is a round number, whereas a context can fill up at any number of tokens.
            is_default = written and (written % 100 == 0 or written % 128 == 0)
            return Fault(FaultKind.UNUSABLE, _UNKNOWN_DEFAULT) if is_default else None
        if limit is None:
            if 0 < written < _SMALLEST_DEFAULT:
                return None
            self._limit = self._limit or min(self._maximum, LONGEST_REPLY * (1 if written < LONGEST_REPLY else 4))
        elif limit == sent.auto_limit.account_limit:
            return Fault(FaultKind.ACCOUNT_LIMIT, f"it left room for only {limit:,} output tokens")
        elif limit >= self._usual(sent):
            if written < 0.9 * limit or limit >= self._maximum:
                return None
            self._limit = self._maximum
        self._too_few = max(self._too_few, limit or written)
        return Fault(FaultKind.CUT_OFF, "a reply was cut off by a limit that you did not set")

    def after_refusal(self, request: Request, sent: Request, fault: Fault) -> Request | None:
        """Returns the request to try next, if the server may have refused only the limit that was chosen here."""
        limit = sent.max_output_tokens
        if limit is None or sent.auto_limit is None:
            return None
        if fault.kind is FaultKind.ACCOUNT_LIMIT:
            room = limit - excess_over_account_limit(fault.cause, counted=limit)
            return replace(request, auto_limit=AutoLimit(account_limit=room)) if 0 < room < limit else None
        # A server that finds the limit too large writes less than that when it is given none.
        unlimited = replace(request, auto_limit=AutoLimit(bound=limit))
        if fault.kind is FaultKind.OVERFLOW:
            if found := _CONTEXT_LENGTH.search(fault.cause):
                self._context_length = int(found[1])
            return unlimited
        if fault.kind is not FaultKind.REJECTED or settings.blamed(sent, fault.cause) != "max_output_tokens":
            return None
        if "budget" in fault.cause and limit < self._usual(sent):  # the limit must be above the budget for thinking
            self._too_few = max(self._too_few, limit)
            return request
        if not _TOO_LARGE.search(fault.cause):
            return None
        numbers = (int(number.replace(",", "")) for number in re.findall(r"\b\d[\d,]*\b", fault.cause))
        if not (maximum := max((number for number in numbers if _SMALLEST_MAXIMUM <= number < limit), default=0)):
            return unlimited
        self._limit = self._maximum = min(self._maximum, maximum - ("exclusive" in fault.cause))
        return request

    def _usual(self, sent: Request) -> int:
        """Returns the limit that a call gets as long as a cap leaves enough money."""
        return (sent.auto_limit and sent.auto_limit.bound) or self._limit or LONGEST_REPLY
