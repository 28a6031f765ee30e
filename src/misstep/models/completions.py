"""Reads chat completions from any OpenAI-compatible server, including those that follow the format loosely."""

from typing import Any

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider


class AnyServer(OpenAICompatibleProvider):
    @staticmethod
    def model_profile(model_name: str) -> None:
        """Returns no profile, so that no abilities are guessed from a name. A server may give any name to any model."""


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: Any) -> Any:
        """Repairs what pydantic-ai would refuse or misread. The SDK checks nothing, so any field may be missing."""
        response.id, response.model = str(response.id or ""), str(response.model or "")
        response.object, response.service_tier = "chat.completion", None
        if not isinstance(response.created, int):
            response.created = 0
        for choice in response.choices or ():
            choice.index, choice.finish_reason = 0, str(choice.finish_reason or "stop").lower()
            if (message := choice.message) is not None:
                message.role = "assistant"
                # pydantic-ai drops a <think> tag that is never closed, and the thinking would pass for the answer.
                if isinstance(text := message.content, str) and text.rfind("<think>") > text.rfind("</think>"):
                    message.content += "</think>"
        response.usage = _full_usage(response.usage)
        return super().validate_completion(response)


def _full_usage(usage: Any) -> Any:
    """Adds reasoning to the output, since xAI and Google count it only in the total. A partial count becomes None."""
    if usage is None or not usage.prompt_tokens or (usage.completion_tokens is None and usage.total_tokens is None):
        return None
    usage.completion_tokens = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - usage.prompt_tokens)
    usage.total_tokens = usage.prompt_tokens + usage.completion_tokens
    return usage
