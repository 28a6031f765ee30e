"""An error is an overflow if it is about the prompt's length against the model's limit, and not otherwise."""

import pytest

from misstep.models.calls import ContextOverflow, ProviderUnavailable
from tests.support.clients import PROVIDERS, serving
from tests.support.model_servers import Raw

pytestmark = pytest.mark.usefixtures("no_waits")


def past_four_turns(words, status=400):
    refusal = Raw(status, {"error": {"code": status, "message": words}})
    return lambda prompt: refusal if len(prompt) > 8 else None


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("The conversation has 9000 tokens, and the model takes at most 8192.", 400),
        ("Your messages are too long for this model.", 400),
        ("Too many input tokens.", 413),
        ("The prompt does not fit in the context window.", 422),
        ("Token indices sequence length is longer than the specified maximum (9000 > 8192).", 400),
        ("Prompt 超长", 400),
        ("Context size exceeded.", 500),
        ("The prompt is longer than the context length.", 500),
    ],
)
def test_an_overflow_is_known_in_any_words(words, status, caplog):
    with serving(fault=past_four_turns(words, status)) as caller, pytest.raises(ContextOverflow):
        caller.converse(9, max_output_tokens=50)
    assert words in caplog.messages[-1]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("Das ist zu viel.", 400),
        ("Das ist zu viel.", 500),
        ("Request Entity Too Large", 413),
        ("The request of 2 MB exceeds the limit, in tokens or otherwise.", 413),
        ("Lower max_tokens.", 400),
        ("It was flagged.", 400),
        ("context deadline exceeded", 400),
        ("Invalid 'messages[3].tool_calls[0].id': string too long. Expected a string with maximum length 40.", 400),
        ("The prompt is too long for the free tier: 9000 tokens, and your plan allows 8192.", 400),
        ("Request too large on tokens per minute. Please reduce the length of the messages.", 413),
    ],
)
def test_any_other_refusal_of_the_longest_prompt_only_interrupts(words, status):
    with serving(fault=past_four_turns(words, status)) as caller, pytest.raises(ProviderUnavailable):
        caller.converse(9, max_output_tokens=50)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("context_length", "error"), [(100, ContextOverflow), (140, ProviderUnavailable)])
def test_a_given_context_length_settles_an_unexplained_refusal(provider, context_length, error):
    """The fourth prompt has between 100 and 135 tokens."""
    fault = past_four_turns("Nein.")
    model = {"context_length": context_length}
    with serving(provider, fault=lambda sent: fault([*sent, 0]), model=model) as caller, pytest.raises(error):
        caller.converse(9)
    assert len(caller.server.requests) == 4
