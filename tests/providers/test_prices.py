import pytest

from misstep.errors import InputError
from misstep.models.calls import Model, Price
from misstep.models.prices import Pricing, least_cacheable_tokens, price_of
from tests.support import wire_formats
from tests.support.clients import serving
from tests.support.model_servers import Reply


def metered(messages):
    return Reply("up", input_tokens=1000, cached_tokens=600, output_tokens=50)


def test_list_prices():
    assert price_of(Model("openai:gpt-4.1")) == Price(2, 8, 0.5)
    assert price_of(Model("anthropic:claude-sonnet-4-5")) == Price(3, 15, 0.3, 3.75)
    assert price_of(Model("google:gemini-3.1-pro-preview")) == Price(2, 12, 0.2)


def test_an_unknown_price_is_none_and_the_users_own_comes_first():
    assert price_of(Model("openai:not-yet-made")) is None
    assert price_of(Model("openai:gpt-4.1", base_url="http://127.0.0.1:8080/v1")) is None
    assert price_of(Model("openai:gpt-4.1", price=Price(0, 0))) == Price(0, 0)
    with pytest.raises(InputError, match="Did you mean 'openai'"):
        price_of(Model("opnai:gpt-4.1"))


@pytest.mark.parametrize(
    ("provider", "name", "price", "millionths"),
    [
        ("openai", "openai:gpt-4.1", None, 400 * 2 + 600 * 0.5 + 50 * 8),
        ("anthropic", "anthropic:claude-haiku-4-5", None, 400 * 1 + 600 * 0.1 + 50 * 5),
        ("openrouter", "openrouter:not/listed", None, wire_formats.OpenRouter.cost * 1e6),
        ("compatible", "m", Price(1, 4), 1000 + 50 * 4),
        ("openai", "openai:gpt-4.1", Price(1, 4, 0), 400 + 50 * 4),
    ],
)
def test_the_cost_of_a_call(provider, name, price, millionths):
    with serving(provider, name=name, model={"price": price}, reply=metered) as caller:
        assert caller.ask().cost == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize("provider", ["compatible", "openai", "anthropic", "openrouter"])
def test_cache_writes_have_a_price_of_their_own(provider):
    reply = Reply("up", input_tokens=1000, cached_tokens=600, written_tokens=300, output_tokens=50)
    with serving(provider, model={"price": Price(1, 4, 0.1, 2)}, reply=lambda messages: reply) as caller:
        assert caller.ask().cost == pytest.approx((100 + 60 + 600 + 200) / 1e6)


def test_the_most_that_a_call_can_cost_takes_cache_writes_and_long_prompts_into_account():
    tariff = Pricing(Model("openai:gpt-5.6"))
    assert tariff.most(1000, 100) == pytest.approx((1000 * 6.25 + 100 * 30) / 1e6)
    assert tariff.most(300_000, 100) == pytest.approx((300_000 * 12.5 + 100 * 45) / 1e6)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("anthropic:claude-haiku-4-5", 4096),
        ("openrouter:anthropic/claude-opus-4.7", 2048),
        ("anthropic:claude-sonnet-5", 1024),
        ("anthropic:claude-sonnet-5-5", 512),
        ("google:gemini-2.5-flash", 2048),
        ("google:gemini-3.5-flash", 4096),
        ("openai:gpt-5.6", 1024),
    ],
)
def test_least_cacheable_lengths(name, least):
    assert least_cacheable_tokens(Model(name)) == least


@pytest.mark.parametrize(("provider", "name"), [("compatible", "gpt-4.1"), ("openai", "openai:not-yet-made")])
def test_an_unknown_cost_is_none(provider, name):
    with serving(provider, name=name, reply=metered) as caller:
        answer = caller.ask()
    assert (answer.input_tokens, answer.cost) == (1000, None)


@pytest.mark.parametrize("provider", ["compatible", "openai", "google", "openrouter"])
def test_usage_that_is_not_reported_is_unknown(provider):
    with serving(provider, model={"price": Price(1, 1)}, reply=lambda messages: Reply("up", usage=False)) as caller:
        answer = caller.ask()
    assert (answer.input_tokens, answer.output_tokens, answer.cached_tokens, answer.cost) == (None,) * 4
