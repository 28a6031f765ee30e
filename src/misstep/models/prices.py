"""Works out what a call costs. List prices come with the genai-prices package, so no network or key is needed."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from misstep.models.calls import Model, Price, Usage
from misstep.models.endpoint import COMPATIBLE, split_name

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo
    from pydantic_ai.messages import ModelResponse

# From Anthropic's, Google's and OpenAI's pages on prompt caching. The first pattern that fits a name holds.
_LEAST_CACHED = (
    (r"claude-(opus-4-[56]|haiku-4-5)", 4096),
    (r"claude-(opus-4-7|mythos-preview)|gemini-2-5", 2048),
    (r"claude-((fable|mythos|opus|haiku)-5|sonnet-5-5)", 512),
    (r"gemini", 4096),
)
_USUAL_LEAST_CACHED = 1024

_IMPOSSIBLE_TOKENS = 2**32  # such a count is a server's mistake, and its sums would overflow in the run file
# DeepSeek, Moonshot and some gateways count cached tokens in fields of their own.
_OTHER_CACHE_FIELDS = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")


def price_of(model: Model, input_tokens: int = 0) -> Price | None:
    """Returns the price that the user gave, or else today's list price for a prompt of that size, or else None."""
    listing = _listing(model)
    return model.price if listing is None else _list_price(listing, input_tokens)


def least_cacheable_tokens(model: Model) -> int:
    """Returns the shortest prefix that the provider caches, or 0 for a server behind a base URL."""
    provider, name = split_name(model)
    if provider == COMPATIBLE:
        return 0
    name = name.lower().replace(".", "-")
    return next((least for pattern, least in _LEAST_CACHED if re.search(pattern, name)), _USUAL_LEAST_CACHED)


class Pricing:
    """Prices each answer of one model: at the user's price, else as the provider billed it, else at list price."""

    def __init__(self, model: Model) -> None:
        self._own = model.price
        self.price = price_of(model)
        self._listing = _listing(model) if self.price else None

    def usage(self, response: "ModelResponse") -> Usage:
        """Returns the tokens and the cost of a response. It also completes the response's counts of cached tokens."""
        counts, details = response.usage, response.usage.details
        counts.cache_read_tokens = counts.cache_read_tokens or max(details.get(key, 0) for key in _OTHER_CACHE_FIELDS)
        counts.cache_write_tokens = counts.cache_write_tokens or details.get("cache_creation_input_tokens", 0)
        if not counts.input_tokens:  # no prompt is empty, so the server did not count
            return Usage()
        usage = Usage(counts.input_tokens, counts.output_tokens, counts.cache_read_tokens, counts.cache_write_tokens)
        if not all(0 <= (tokens or 0) < _IMPOSSIBLE_TOKENS for tokens in usage[:4]):
            return Usage()
        return usage._replace(cost=self._billed(response) if self._own is None else self._own.cost(usage))

    def most(self, input_tokens: int, output_tokens: int) -> float | None:
        """Returns the most that so many tokens can cost, whatever is read from a cache or written to it."""
        price = self._own if self._listing is None else _list_price(self._listing, input_tokens)
        if price is None:
            return None
        dearest = max(price.input, price.cached_input or 0, price.cache_write or 0)
        return (input_tokens * dearest + output_tokens * price.output) / 1e6

    def _billed(self, response: "ModelResponse") -> float | None:
        if response.usage.cost is not None:
            return float(response.usage.cost)
        if self._listing is None:
            return None
        try:
            prices = self._listing.get_prices(response.timestamp, response.provider_details)
            return float(prices.calc_price(response.usage)["total_price"])
        except ValueError:  # counts that contradict each other
            return None


def _list_price(listing: "ModelInfo", input_tokens: int) -> Price | None:
    def at_size(rate: Any) -> float | None:
        if rate is None or isinstance(rate, Decimal | float | int):
            return None if rate is None else float(rate)
        return float(max([rate.base, *(tier.price for tier in rate.tiers if input_tokens > tier.start)]))

    prices = listing.get_prices(datetime.now(UTC))
    sent, received, *cache = map(
        at_size, (prices.input_mtok, prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok)
    )
    return None if sent is None or received is None else Price(sent, received, *cache)


def _listing(model: Model) -> "ModelInfo | None":
    provider, name = split_name(model)
    if provider == COMPATIBLE or model.price is not None:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(name, None, provider, None)[1]
    except LookupError:
        return None
