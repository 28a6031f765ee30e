"""A reader for each format of log. To add one, subclass `Reader` and list it here.

Then add a writer to `tests/support/logs.py`, and the tests of every format cover it.
"""

from misstep.logs.readers.atif import Atif
from misstep.logs.readers.base import Reader
from misstep.logs.readers.claude_code import ClaudeCode
from misstep.logs.readers.codex import Codex
from misstep.logs.readers.gemini import GeminiApi
from misstep.logs.readers.gemini_cli import GeminiCli, GeminiCliStream
from misstep.logs.readers.inspect import Inspect
from misstep.logs.readers.langchain import LangChain
from misstep.logs.readers.messages import Messages, MiniSweAgent
from misstep.logs.readers.openhands import OpenHands
from misstep.logs.readers.otel import OpenTelemetry
from misstep.logs.readers.pydantic_ai import PydanticAi
from misstep.logs.readers.smolagents import Smolagents
from misstep.logs.readers.steps import Steps, StepTable, StepTranscript, SweAgent
from misstep.logs.readers.tau import Tau2Bench, TauBench
from misstep.logs.readers.tracers import Langfuse, LangSmith

# The first that knows a record reads it, so the more particular come first.
READERS: tuple[type[Reader], ...] = (
    StepTable,
    StepTranscript,
    Atif,
    Langfuse,
    LangSmith,
    OpenTelemetry,
    Inspect,
    ClaudeCode,
    Codex,
    GeminiCli,
    GeminiCliStream,
    SweAgent,
    OpenHands,
    MiniSweAgent,
    Smolagents,
    Tau2Bench,
    TauBench,
    PydanticAi,
    GeminiApi,
    LangChain,
    Steps,
    Messages,
)
