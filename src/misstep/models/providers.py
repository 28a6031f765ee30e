"""Connects to each provider, and puts a request's settings into that provider's terms.

pydantic-ai leaves out a setting that it believes a model rejects, or picks the nearest level, and a run would then
record settings that were never applied. So settings are sent exactly as asked, and the provider decides.
"""

import warnings
from collections.abc import Mapping
from typing import Any, cast

import httpx2
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model as Adapter
from pydantic_ai.profiles import ModelProfile

from misstep.models import sizes
from misstep.models.calls import Fault, Request
from misstep.models.connection import Connection
from misstep.models.endpoint import COMPATIBLE

_TRY_SCHEMAS = ModelProfile(supports_json_schema_output=True, native_output_requires_schema_in_instructions=False)


class _OpenAIBased(Connection):
    def _client(self) -> Any:
        from openai import AsyncOpenAI

        key = self._endpoint.key or "no-key"  # the SDK would otherwise fall back on OPENAI_API_KEY
        return AsyncOpenAI(base_url=self._endpoint.url, api_key=key, http_client=self._http, max_retries=0)

    def _cache_options(self) -> dict[str, str] | None:
        """Has newer OpenAI models cache only what is marked. They otherwise bill a cache write for every prompt."""
        return {"mode": "explicit"} if self._adapter.profile.get("openai_supports_prompt_cache_breakpoints") else None


class _Compatible(_OpenAIBased):
    _limit_field = "max_tokens"  # Ollama ignores the newer max_completion_tokens
    _HEADERS = frozenset({"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"})

    def _make_adapter(self) -> Adapter:
        from misstep.models.completions import AnyServer, CompatibleModel

        provider = AnyServer(COMPATIBLE, openai_client=self._client())
        return CompatibleModel(self._endpoint.model_name, provider=provider, profile=_TRY_SCHEMAS)

    def _settings(self, request: Request) -> dict[str, Any]:
        limit = {self._limit_field: request.max_output_tokens}
        return {"extra_body": self._body(temperature=request.temperature, reasoning_effort=request.reasoning, **limit)}

    async def _send(self, request: Request) -> ModelResponse | Fault:
        sent_max_tokens = request.max_output_tokens and self._limit_field == "max_tokens"
        response = await super()._send(request)
        if sent_max_tokens and isinstance(response, Fault) and "'max_completion_tokens' instead" in response.cause:
            self._limit_field = "max_completion_tokens"
            return await super()._send(request)
        return response

    async def _authenticate(self, request: httpx2.Request) -> None:
        """Adds the key and login, and drops the headers from OPENAI_* variables, which are meant for OpenAI alone."""
        for name in set(request.headers) - self._HEADERS:
            del request.headers[name]
        if self._endpoint.key:
            request.headers["Authorization"] = f"Bearer {self._endpoint.key}"
        await super()._authenticate(request)


class _OpenRouter(_Compatible):
    marks_cache = True
    marks_tool_results = False

    def _make_adapter(self) -> Adapter:
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        provider = OpenRouterProvider(openai_client=self._client())
        return OpenRouterModel(self._endpoint.model_name, provider=provider, profile=_TRY_SCHEMAS)

    def _settings(self, request: Request) -> dict[str, Any]:
        reasoning = None if request.reasoning is None else {"effort": request.reasoning}
        body = self._body(temperature=request.temperature, reasoning=reasoning, max_tokens=request.max_output_tokens)
        routing = body.get("provider", {})
        if (body.keys() - self._extra.keys() or request.schema or request.tool) and isinstance(routing, Mapping):
            # Otherwise OpenRouter picks hosts that ignore a setting, and does not say so.
            body["provider"] = {"require_parameters": True, **routing}
        return {
            "extra_body": body,
            "openrouter_cache_instructions": True,
            # A tool's result can be marked only at the prompt's end, which pays if the next prompt repeats it all.
            "openrouter_cache_messages": True if request.tool and sizes.repeats_last_prompt(request) else None,
            "openai_prompt_cache_options": self._cache_options(),
        }


class _OpenAI(_OpenAIBased):
    marks_cache = True

    def _make_adapter(self) -> Adapter:
        from pydantic_ai.models.openai import OpenAIResponsesModel
        from pydantic_ai.providers.openai import OpenAIProvider

        provider = OpenAIProvider(openai_client=self._client())
        return OpenAIResponsesModel(self._endpoint.model_name, provider=provider, profile=_TRY_SCHEMAS)

    def _settings(self, request: Request) -> dict[str, Any]:
        body = self._body(temperature=request.temperature, max_output_tokens=request.max_output_tokens)
        return {
            "extra_body": body,
            "openai_reasoning_effort": request.reasoning,
            "openai_cache_instructions": True,
            "openai_prompt_cache_options": self._cache_options(),
            "parallel_tool_calls": False if request.tool else None,
        }


class _Anthropic(Connection):
    marks_cache = True

    def _make_adapter(self) -> Adapter:
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicStaleThinkingBlockWarning
        from pydantic_ai.profiles.anthropic import AnthropicModelProfile
        from pydantic_ai.providers.anthropic import AnthropicProvider

        warnings.simplefilter("ignore", AnthropicStaleThinkingBlockWarning)  # misstep warns of that in its own words
        endpoint = self._endpoint
        client = AsyncAnthropic(base_url=endpoint.url, api_key=endpoint.key, http_client=self._http, max_retries=0)
        provider = AnthropicProvider(anthropic_client=client)
        as_asked = AnthropicModelProfile(
            anthropic_disallows_sampling_settings=False,
            anthropic_restricts_sampling_with_thinking=False,
            anthropic_disallows_temperature_with_top_p=False,
            anthropic_fits_thinking_budget_to_max_tokens=False,
        )
        profile = cast(ModelProfile, {**_TRY_SCHEMAS, **as_asked})
        return AnthropicModel(endpoint.model_name, provider=provider, profile=profile)

    def _settings(self, request: Request) -> dict[str, Any]:
        by_effort = request.reasoning != "none" and self._adapter.profile.get("anthropic_supports_effort", False)
        body = self._body(temperature=request.temperature, max_tokens=request.max_output_tokens)
        samples = body.keys() & {"temperature", "top_p", "top_k"}
        return {
            "extra_body": body,
            # Later versions of the API reject these three, whatever the model.
            "extra_headers": {"anthropic-version": "2023-06-01"} if samples else None,
            "max_tokens": request.max_output_tokens,
            "anthropic_effort": request.reasoning if by_effort else None,
            "anthropic_cache_instructions": True,
            "parallel_tool_calls": False if request.tool else None,
            **self._thinking(request.reasoning),
        }


class _Google(Connection):
    def _make_adapter(self) -> Adapter:
        from google.genai import Client
        from google.genai.types import HttpOptions, HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        options = HttpOptions(
            base_url=self._endpoint.url,
            httpx_async_client=self._http,
            retry_options=HttpRetryOptions(attempts=1),
            extra_body=self._extra or None,
        )
        provider = GoogleProvider(client=Client(vertexai=False, api_key=self._endpoint.key, http_options=options))
        return GoogleModel(self._endpoint.model_name, provider=provider, profile=_TRY_SCHEMAS)

    def _settings(self, request: Request) -> dict[str, Any]:
        level = request.reasoning
        settings = {"temperature": request.temperature, "max_tokens": request.max_output_tokens}
        profile = self._adapter.profile
        by_level = profile.get("google_supports_thinking_level", True)
        if level is None or not by_level:
            return settings | self._thinking(level)
        if level in ("xhigh", "max"):
            raise self._rejection("its highest thinking level is 'high'")
        if level != "none":
            return settings | {"google_thinking_config": {"include_thoughts": True, "thinking_level": level.upper()}}
        if profile.get("supports_thinking", False) and not profile.get("google_disables_thinking_with_zero_budget"):
            raise self._rejection("its thinking cannot be switched off")
        return settings | {"thinking": False}


CONNECTIONS: dict[str, type[Connection]] = {
    COMPATIBLE: _Compatible,
    "openrouter": _OpenRouter,
    "openai": _OpenAI,
    "anthropic": _Anthropic,
    "google": _Google,
}
