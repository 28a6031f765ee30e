"""Reads the tokens and the cost of a model's reply, under the names that providers give them."""

import re
from typing import NamedTuple

from misstep.logs.values import field, whole_number


class TokenUsage(NamedTuple):
    """What one reply of a model used. Some logs give only the total."""

    tokens: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


def dollars_in(value: object) -> float | None:
    if isinstance(value, str) and re.fullmatch(r"\d{1,9}(?:\.\d+)?", value):
        return float(value)
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e9 else None


def total(*counts: object) -> int | None:
    known = [number for count in counts if (number := whole_number(count)) is not None]
    return sum(known) if known else None


def usage_of(input_tokens: object, output_tokens: object, cost: object = None) -> TokenUsage | None:
    inputs, outputs = whole_number(input_tokens), whole_number(output_tokens)
    if inputs is None and outputs is None:
        return None
    return TokenUsage((inputs or 0) + (outputs or 0), inputs, outputs, dollars_in(cost))


def usage_in(usage: object) -> TokenUsage | None:
    """Reads a provider's usage object. Anthropic counts cached input apart, while `prompt_tokens` includes it."""
    if not isinstance(usage, dict):
        return None
    cost = usage.get("cost", usage.get("cost_usd"))
    if "prompt_tokens" in usage:
        return usage_of(usage["prompt_tokens"], usage.get("completion_tokens"), cost)
    inputs = total(*map(usage.get, ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")))
    if inputs is None and (tokens := whole_number(usage.get("total_tokens", usage.get("totalTokens")))) is not None:
        return TokenUsage(tokens, cost=dollars_in(field(cost, "total") if isinstance(cost, dict) else cost))
    return usage_of(inputs, usage.get("output_tokens"), cost)
