"""The flags that `run` and `probe` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from misstep.cli.options import COMMON, FlagGroup, Several
from misstep.io.json_text import parse_json
from misstep.io.lines import at


@Parameter(name="*", group="Players")
@dataclass(frozen=True, kw_only=True)
class PlayerOptions(FlagGroup):
    """
    Parameters
    ----------
    agents
        random, frontier, sweep, planner, forgetful, noisy:explore=0.3,exploit=0, or your own my.module:MyAgent.
    models
        provider:name for a hosted model, or the server's name for it with --base-url.
    agent_models
        The model that your own agent calls through `ask`. It does not play by itself.
    label
        What to call each agent and then each model in the results.
    base_url
        A server that speaks OpenAI chat completions, such as http://127.0.0.1:8080/v1.
    key_env
        The environment variable that holds the key, if not the provider's usual one.
    price
        Dollars for a million tokens, as INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]. It also reprices stored calls.
    extra
        More fields for each request, as a JSON object.
    context_length
        The tokens that the model's context holds. A longer prompt that the server refuses counts as an overflow.
    accept_change
        Your reason why a change to your agent, environment, harness or wording leaves its play as it was, or why a
        model that the server names differently is the same one.
    repeats
        How many times each condition plays each world or probe. By default 1.
    seed
        Seeds the agents' randomness and the order of the worlds. The probes are the same under any seed. By default 0.
    until_decided
        Stop once each comparison is settled on this metric, such as success or a lapse.
    margin
        The smallest difference that matters: 0.05 is 5 points of success. Two that are within it count as settled.
        With --dry-run, shows what each way of finding such a difference takes.
    """

    agents: Annotated[Several, Parameter(name="--agent", group=COMMON)] = None
    models: Annotated[Several, Parameter(name="--model", group=COMMON)] = None
    agent_models: Annotated[Several, Parameter(name="--agent-model")] = None
    label: Several = None
    base_url: Annotated[str | None, Parameter(group=COMMON)] = None
    key_env: str | None = None
    price: str | None = None
    extra: str | None = None
    context_length: int | None = None
    accept_change: str | None = None
    repeats: Annotated[int | None, Parameter(group=COMMON)] = None
    seed: int | None = None
    until_decided: Annotated[str | None, Parameter(group="Stopping early")] = None
    margin: Annotated[float | None, Parameter(group="Stopping early")] = None

    def keywords(self) -> dict[str, Any]:
        with at("--extra"):
            return super().keywords() | ({} if self.extra is None else {"extra": parse_json(self.extra)})


@Parameter(name="*", group="Factors (several levels are crossed)")
@dataclass(frozen=True, kw_only=True)
class FactorOptions(FlagGroup):
    """
    Parameters
    ----------
    strategy
        The prompt's advice: base, explore, exploit or balance.
    reply_style
        move (the move alone), reason (a short rationale first) or tool (a native tool call).
    template
        A file with your own system prompt.
    memory
        none, summary, summary:walls=off, or your own my.module:MyMemory.
    history
        all, the number of latest turns, or summary (no earlier turns).
    reasoning
        Reasoning effort, such as none, low, medium or high.
    carry_reasoning
        on or off: whether earlier turns go back with their reasoning. By default off, except for tool calls.
    temperature
        The sampling temperature. By default none is sent.
    max_output_tokens
        The output limit of each reply.
    schema
        Ask the provider to constrain replies to the JSON schema.
    strict
        Take bare JSON only, as the authors' benchmark does.
    loop_warning
        Tell the model when the loop monitor sees it going in circles.
    wording
        default, or your own my.module:MyWording, for the prompts and the reading of replies.
    names
        Task names: symbolic, meaningful or misleading.
    """

    strategy: Several = None
    reply_style: Several = None
    template: Several = None
    memory: Several = None
    history: Several = None
    reasoning: Several = None
    carry_reasoning: Several = None
    temperature: Annotated[list[float] | None, Parameter(consume_multiple=1)] = None
    max_output_tokens: Annotated[list[int] | None, Parameter(consume_multiple=1)] = None
    schema: bool | None = None
    strict: bool | None = None
    loop_warning: bool | None = None
    wording: Several = None
    names: Several = None


@Parameter(name="*", group="Resources (these never change the rows)")
@dataclass(frozen=True, kw_only=True)
class ResourceOptions(FlagGroup):
    """
    Parameters
    ----------
    concurrency
        Episodes in flight for each model, or threads for your own agent.
    max_cost
        Stop, ready to resume, before the run file's calls pass this many dollars.
    max_tokens
        The same limit as --max-cost, in input and output tokens.
    workers
        Local processes for scripted agents and your own.
    scheduler
        The address of a Dask scheduler, in place of --workers.
    """

    concurrency: int | None = None
    max_cost: Annotated[float | None, Parameter(group=COMMON)] = None
    max_tokens: int | None = None
    workers: int | None = None
    scheduler: str | None = None
