"""The list of log formats. To add one, subclass `Reader` in a new file under `readers`, and name it here."""

from functools import cache
from pkgutil import resolve_name

from misstep.logs.readers.base import Reader

# A record goes to the first reader that knows it, so the more specific formats come first.
READERS = (
    "steps:StepTable",
    "steps:StepTranscript",
    "atif:Atif",
    "tracers:Langfuse",
    "tracers:LangSmith",
    "otel:OpenTelemetry",
    "inspect:Inspect",
    "claude_code:ClaudeCode",
    "codex:Codex",
    "gemini:GeminiCli",
    "gemini:GeminiCliStream",
    "steps:SweAgent",
    "openhands:OpenHands",
    "messages:MiniSweAgent",
    "smolagents:Smolagents",
    "tau:Tau2Bench",
    "tau:TauBench",
    "pydantic_ai:PydanticAi",
    "gemini:GeminiApi",
    "langchain:LangChain",
    "steps:Steps",
    "messages:Messages",
)


@cache
def reader_classes() -> list[type[Reader]]:
    return [resolve_name(f"misstep.logs.readers.{name}") for name in READERS]
