"""Mends chat completions before pydantic-ai reads them, where it would refuse a paid answer or misread it."""

from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        _fill_envelope(response)
        _close_thinking(response)
        _count_all_output(response)
        return super().validate_completion(response)


# The SDK builds a completion without checking it, so below any field may be None or of another type.


def _fill_envelope(response: Any) -> None:
    """Servers leave out or misspell fields that say nothing about the answer."""
    response.id, response.model = str(response.id or ""), str(response.model or "")
    response.object, response.service_tier = "chat.completion", None
    if not isinstance(response.created, int):
        response.created = 0
    for choice in response.choices or ():
        choice.index = 0
        choice.finish_reason = str(choice.finish_reason or "stop").lower()
        if choice.message is not None:
            choice.message.role = "assistant"


def _close_thinking(response: Any) -> None:
    """pydantic-ai drops a <think> that is never closed, and the thinking would pass for the answer."""
    for choice in response.choices or ():
        text = getattr(choice.message, "content", None)
        if isinstance(text, str) and text.rfind("<think>") > text.rfind("</think>"):
            choice.message.content = f"{text}</think>"


def _count_all_output(response: Any) -> None:
    """xAI and Google bill reasoning as output, but count it only in the total. Half a count is taken as none."""
    if (usage := response.usage) is None:
        return
    sent, received, total = usage.prompt_tokens, usage.completion_tokens, usage.total_tokens
    if not sent or (received is None and total is None):
        response.usage = None
    else:
        usage.completion_tokens = max(received or 0, (total or 0) - sent)
        usage.total_tokens = sent + usage.completion_tokens
