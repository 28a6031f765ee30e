"""What all providers' connections share.

pydantic-ai leaves out a setting that it believes a model rejects, or picks the nearest level, and a run would then
record settings that were never applied. So settings go out exactly as asked, and the provider is the judge.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, cast

import httpx2
from pydantic_ai.exceptions import ModelRequestRejectedError
from pydantic_ai.models import Model as Adapter
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from misstep.models import overhearing
from misstep.models.calls import Request
from misstep.models.endpoint import Endpoint

_CONNECT_SECONDS = 15
TRY_SCHEMAS = ModelProfile(supports_json_schema_output=True, native_output_requires_schema_in_instructions=False)


class Provider(ABC):
    """One model's connection. The SDKs' own retries are off, since the client does that."""

    marks_cache = False  # whether a prompt has to say where its cached part ends
    marks_tool_results = True  # whether such a mark can go on a tool's result

    def __init__(self, endpoint: Endpoint, extra: Mapping[str, Any], *, concurrency: int, timeout: float) -> None:
        self._endpoint = endpoint
        self._extra = dict(extra)
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency),
            event_hooks={"request": [self._sign], "response": [overhearing.keep_body]},
        )
        self.adapter = self._connect()

    def settings(self, request: Request) -> ModelSettings:
        settings = self._settings(request) | {"tool_choice": self._tool_choice(request)}
        return cast(ModelSettings, {name: value for name, value in settings.items() if value is not None})

    def parameters(self, request: Request) -> ModelRequestParameters:
        if tool := request.tool:
            offered = ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=dict(tool.parameters),
                strict=request.schema is not None,
            )
            return ModelRequestParameters(function_tools=[offered])
        if request.schema is None:
            return ModelRequestParameters()
        schema = OutputObjectDefinition(dict(request.schema), name="reply", strict=True)
        return ModelRequestParameters(output_mode="native", output_object=schema)

    def adapts_to(self, complaint: str, settings: ModelSettings) -> bool:
        """Whether the same request can be worded so that this complaint goes away."""
        return False

    async def aclose(self) -> None:
        await self._http.aclose()

    @abstractmethod
    def _connect(self) -> Adapter: ...

    @abstractmethod
    def _settings(self, request: Request) -> dict[str, Any]: ...

    async def _sign(self, request: httpx2.Request) -> None:
        """Adds the URL's login and query only here, so that no SDK can quote them."""
        if token := self._endpoint.basic_token:
            request.headers["Authorization"] = f"Basic {token}"
        if self._endpoint.query:
            request.url = request.url.copy_merge_params(self._endpoint.query)

    def _body(self, **fields: object) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if value is not None} | self._extra

    def _openai_client(self) -> Any:
        from openai import AsyncOpenAI

        key = self._endpoint.key or "no-key"  # the SDK would otherwise fall back on OPENAI_API_KEY
        return AsyncOpenAI(base_url=self._endpoint.url, api_key=key, http_client=self._http, max_retries=0)

    def _marked_only(self) -> dict[str, str] | None:
        """Newer OpenAI models otherwise write each whole prompt to the cache, and bill that, read or not."""
        return {"mode": "explicit"} if self.adapter.profile.get("openai_supports_prompt_cache_breakpoints") else None

    def _tool_choice(self, request: Request) -> str | None:
        if request.tool is None or request.tool_choice is None:
            return None
        profile = self.adapter.profile
        thinks = request.reasoning != "none" if request.reasoning else profile.get("thinking_enabled_by_default")
        if thinks and profile.get("forced_tool_choice_disables_thinking"):
            raise ModelRequestRejectedError(self.adapter.model_name, "a forced tool_choice would switch thinking off")
        return request.tool_choice

    def _thinking(self, level: str | None) -> dict[str, Any]:
        """pydantic-ai's own setting, for providers whose wording of it differs from one model to the next."""
        profile = self.adapter.profile
        always = profile.get("thinking_always_enabled", False)
        if level == "none" and always:
            raise ModelRequestRejectedError(self.adapter.model_name, "its thinking cannot be switched off")
        if level not in (None, "none") and not (always or profile.get("supports_thinking", False)):
            raise ModelRequestRejectedError(self.adapter.model_name, "it has no thinking to set")
        return {} if level is None else {"thinking": False if level == "none" else level}
