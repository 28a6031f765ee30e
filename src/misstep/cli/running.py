"""The commands that play agents and models: run, probe and studies."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import misstep
from misstep.cli.options import Several, WorldOptions
from misstep.cli.output import Column, cost_cell, print_columns, print_json_lines, print_table, tokens_cell
from misstep.cli.run_options import FactorOptions, PlayerOptions, ResourceOptions
from misstep.core.row import Row
from misstep.errors import InputError
from misstep.io.text import count, printable

if TYPE_CHECKING:
    from misstep.api.running import RunResult

_UNFINISHED = 3
_MORE = Parameter(group="Other options")
_Column = Column[Row]
_log = logging.getLogger("misstep")


def run(
    *,
    players: PlayerOptions = PlayerOptions(),
    worlds: WorldOptions = WorldOptions(),
    out: str | None = None,
    study: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    budget: Annotated[float | None, _MORE] = None,
    rules: Annotated[str | None, _MORE] = None,
    assist: Annotated[Several, _MORE] = None,
    show_prompts: Annotated[bool, _MORE] = False,
    factors: FactorOptions = FactorOptions(),
    resources: ResourceOptions = ResourceOptions(),
) -> int:
    """Play agents or models through worlds, score every step, and store it. Repeat the command to resume.

    $ misstep run --agent frontier random --suite small --out run.db
    $ misstep run --model openai:gpt-6-luna --suite paper --dry-run
    $ misstep run --model mine --base-url http://127.0.0.1:8080/v1 --suite small --limit 5 --out run.db

    Exits 3 if episodes are left to play, after a cap or a provider's fault.

    Parameters
    ----------
    budget
        Steps allowed, as a multiple of a world's open cells. By default the world's own budget, or 3.
    limit
        Only the first N worlds, in a seeded order that spreads over the settings.
    rules
        released (the authors' scorer; the default) or written (the paper's formula).
    assist
        Let frontier make some of the moves: none, explore, exploit or both.
    dry_run
        Call no model. Print the first prompt, and ranges for the calls, tokens and cost that are left.
    show_prompts
        A dry run that prints each condition's first prompt.
    """
    from misstep.analysis.tally import tally
    from misstep.cli.summary import print_summary
    from misstep.envs.adapters import is_users
    from misstep.envs.checker import run_cautions

    settings = players.keywords() | worlds.keywords() | factors.keywords() | resources.keywords()
    settings |= {"budget": budget, "limit": limit, "rules": rules, "assist": assist}
    if dry_run or show_prompts:
        print(printable(misstep.estimate(study=study, out=out, **settings).text(every_prompt=show_prompts)))
        return 0
    if out is None:
        raise InputError("name the run file with --out, such as --out run.db.")
    try:
        result = misstep.run(out=out, study=study, **settings)
    except KeyboardInterrupt:
        _log.info("Stopped. Repeat the command to go on from here.")
        raise
    conditions = tally(result.rows(), "condition")
    print_summary(conditions, "agent", result.settings["rules"])
    if any(group.counts["assisted_steps"] for group in conditions.values()):
        from misstep.analysis.bottleneck import bottlenecks
        from misstep.reporting.sentences.results import sentence_of

        for found in bottlenecks(result.rows()):
            print(printable(sentence_of(found)))
    if is_users(result.settings.get("env", "grid")):
        for message in run_cautions(result.rows()):
            _log.warning("%s", message)
    for line in (*_decision_lines(result), _what_was_played(result, "episode")):
        print(printable(line))
    return _exit_code(result)


def _decision_lines(result: "RunResult") -> list[str]:
    lines = [one.sentence for one in result.decisions]
    if not result.unfinished and (undecided := sum(not one.settled for one in result.decisions)):
        lines.append(
            f"The plan ended with {undecided:,} of {count(len(lines), 'comparison')} undecided. "
            "To go on, repeat the command with a larger plan, or a wider --margin."
        )
    return lines


def _what_was_played(result: "RunResult", noun: str) -> str:
    stored = result.planned - result.new - result.unfinished - result.spared
    left = f", {result.unfinished:,} unfinished" if result.unfinished else ""
    left += f", {result.spared:,} not needed" if result.spared else ""
    return f"{count(result.planned, noun)}: {result.new:,} new, {stored:,} already in {result.path}{left}."


def _exit_code(result: "RunResult") -> int:
    if not result.unfinished:
        return 0
    _log.warning(result.stopped or "the run is unfinished. Repeat the command to go on.")
    return _UNFINISHED


def probe(
    *,
    players: PlayerOptions = PlayerOptions(),
    probes: int = 300,
    probe_set: int = 1,
    skill: Annotated[list[str] | None, Parameter(consume_multiple=1)] = None,
    length: Annotated[list[int] | None, Parameter(consume_multiple=1)] = None,
    env: Annotated[str | None, Parameter(show=False)] = None,
    out: str | None = None,
    json: bool = False,
    dry_run: bool = False,
    show_prompts: Annotated[bool, _MORE] = False,
    factors: FactorOptions = FactorOptions(),
    resources: ResourceOptions = ResourceOptions(),
) -> int:
    """Give every agent the same decisions: a scripted history, and then one move. Repeat the command to resume.

    $ misstep probe --agent frontier random
    $ misstep probe --model openai:gpt-6-luna --probe-set 2 --dry-run

    A lapse is the errors made over the errors expected of a random legal move: 0 is flawless, and 1 is chance.
    Exits 3 if probes are left to ask, after a cap or a provider's fault.

    Parameters
    ----------
    json
        Print one JSON line for each agent.
    dry_run
        Call no model. Print the first prompt, and ranges for the calls, tokens and cost that are left.
    show_prompts
        A dry run that prints each condition's first prompt.
    """
    from misstep.reporting.sentences.cautions import too_easy

    settings = players.keywords() | factors.keywords() | resources.keywords()
    settings |= {"probes": probes, "probe_set": probe_set, "skill": skill, "length": length, "env": env}
    if dry_run or show_prompts:
        estimate = misstep.estimate_probes(out=out, **settings)
        if json:
            print_json_lines(estimate.rows())
        else:
            print(printable(estimate.text(every_prompt=show_prompts)))
        return 0
    kept = out is not None or bool(players.models or players.agent_models)
    try:
        result = misstep.probe(out=out, **settings)
    except KeyboardInterrupt:
        if kept:
            _log.info("Stopped. Repeat the command to go on from here.")
        raise
    rows = result.lapses()
    if json:
        print_json_lines(rows)
    else:
        _print_lapses(rows)
    for line in [*_decision_lines(result), *too_easy(rows), *([_what_was_played(result, "answer")] if kept else [])]:
        (_log.info if json else print)(printable(line))
    return _exit_code(result)


def _lapse(skill: str) -> _Column:
    def show(row: Row) -> str:
        value, low, high = (row[f"{skill}_lapse{end}"] for end in ("", "_low", "_high"))
        if value is None:
            return "-"
        return f"{value:.2f}" if low is None or high is None else f"{value:.2f} ({low:.2f} to {high:.2f})"

    return f"{skill}\nlapse", show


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


def _print_lapses(rows: Sequence[Row]) -> None:
    caption = f"0 is flawless, and 1 is chance. 95% intervals over task graphs. Probe set {rows[0]['probe_set']}."
    if any(row["invalid"] or row["context_overflow"] or row["output_limit"] for row in rows):
        caption += " Invalid moves and limits count as errors."
    if any(row["unfinished"] for row in rows) and len(rows) > 1:
        caption += " Only the probes that all of these agents answered count."
    print_columns("agent", {row["condition"]: row for row in rows}, _ALWAYS, _WHERE_ANY, caption)


def studies(name: str | None = None, /) -> None:
    """List the built-in studies, or print one to copy and change.

    $ misstep studies
    $ misstep studies harness > my-study.yaml

    Parameters
    ----------
    name
        The study to print.
    """
    from misstep.runs.study_file import built_in_file, built_in_names, load_study

    if name is None:
        print_table(["study", "question"], ([name, load_study(name).description] for name in built_in_names()), left=2)
    else:
        print(built_in_file(name).read_text(encoding="utf-8"), end="")
