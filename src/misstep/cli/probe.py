import logging
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from misstep.cli.output import Column, cost_cell, print_columns, print_json_lines, tokens_cell
from misstep.cli.run import decision_lines, exit_code, what_was_played
from misstep.cli.run_options import FactorOptions, PlayerOptions, ResourceOptions, StopOptions
from misstep.io.text import printable

_Row = Mapping[str, Any]
_Column = Column[_Row]


def command(
    *,
    probes: int = 300,
    probe_set: int = 1,
    skill: Annotated[list[str] | None, Parameter(consume_multiple=1)] = None,
    length: Annotated[list[int] | None, Parameter(consume_multiple=1)] = None,
    env: Annotated[str | None, Parameter(show=False)] = None,
    out: str | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    json: bool = False,
    dry_run: bool = False,
    show_prompts: bool = False,
    players: PlayerOptions = PlayerOptions(),
    factors: FactorOptions = FactorOptions(),
    stopping: StopOptions = StopOptions(),
    resources: ResourceOptions = ResourceOptions(),
) -> int:
    """Give every agent the same decisions: a scripted history, and then one move. Repeat the command to resume.

    A lapse is the errors made over the errors expected of a random legal move: 0 is flawless, and 1 is chance.
    Exits 3 if probes are left to ask, after a cap or a provider's fault.

    Parameters
    ----------
    probes
        How many of the frozen probes to ask, from the first on. Each costs a model one call.
    probe_set
        1, or 2, which is harder and cheaper: its probes come ten to a history, so most of a prompt is cached.
    skill
        Ask only the probes of exploration, exploitation or mixed.
    length
        For set 2, the histories' length in steps: 48, 144 or 432, or several of them. By default 48.
    out
        The run file. Without it, a model's answers go to a file named after its settings; others are not kept.
    repeats
        Answers of each agent to each probe. By default 1.
    seed
        Seeds the agents' randomness. The probes are the same under any seed. By default 0.
    json
        Print one JSON line for each agent.
    dry_run
        Call no model. Print the first prompt, and ranges for the calls, tokens and cost that are left.
    show_prompts
        A dry run that prints each condition's first prompt.
    """
    from misstep.api.probing import estimate_probes, probe
    from misstep.reporting.sentences.cautions import too_easy

    settings = players.keywords() | factors.keywords() | stopping.keywords()
    settings |= {"probes": probes, "repeats": repeats, "seed": seed}
    settings |= {"probe_set": probe_set, "skill": skill, "length": length, "env": env}
    if dry_run or show_prompts:
        estimate = estimate_probes(out=out, **settings)
        if json:
            print_json_lines(estimate.rows())
        else:
            print(printable(estimate.text(every_prompt=show_prompts)))
        return 0
    logger = logging.getLogger("misstep")
    kept = out is not None or bool(players.models or players.agent_models)
    try:
        result = probe(out=out, **settings, **resources.keywords())
    except KeyboardInterrupt:
        if kept:
            logger.info("Stopped. Repeat the command to go on from here.")
        raise
    rows = result.lapses()
    if json:
        print_json_lines(rows)
    else:
        _print_lapses(rows)
    for line in [*decision_lines(result), *too_easy(rows), *([what_was_played(result, "answer")] if kept else [])]:
        (logger.info if json else print)(printable(line))
    return exit_code(result)


def _lapse(third: str) -> _Column:
    def show(row: _Row) -> str:
        value, low, high = (row[f"{third}_lapse{end}"] for end in ("", "_low", "_high"))
        if value is None:
            return "-"
        return f"{value:.2f}" if low is None or high is None else f"{value:.2f} ({low:.2f} to {high:.2f})"

    return f"{third}\nlapse", show


_ALWAYS: list[_Column] = [
    ("probes", lambda row: f"{row['probes']:,}"),
    *map(_lapse, ("exploration", "exploitation", "mixed")),
]
_WHERE_ANY: list[_Column] = [
    ("into\nwalls", lambda row: f"{row['invalid'] - row['unreadable']:,}"),
    ("unreadable", lambda row: f"{row['unreadable']:,}"),
    ("context\noverflow", lambda row: f"{row['context_overflow']:,}"),
    ("output\nlimit", lambda row: f"{row['output_limit']:,}"),
    ("unfinished", lambda row: f"{row['unfinished']:,}"),
    ("tokens", tokens_cell),
    ("cost", cost_cell),
]


def _print_lapses(rows: Sequence[_Row]) -> None:
    caption = f"0 is flawless, and 1 is chance. 95% intervals over task graphs. Probe set {rows[0]['probe_set']}."
    if any(row["invalid"] or row["context_overflow"] or row["output_limit"] for row in rows):
        caption += " Invalid moves and limits count as errors."
    if any(row["unfinished"] for row in rows) and len(rows) > 1:
        caption += " Only the probes that all of these agents answered count."
    print_columns("agent", {row["condition"]: row for row in rows}, _ALWAYS, _WHERE_ANY, caption)
