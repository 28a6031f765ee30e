import logging
from typing import TYPE_CHECKING

from misstep.cli.lists import Several
from misstep.cli.run_options import FactorOptions, PlayerOptions, ResourceOptions, StopOptions
from misstep.cli.world_options import WorldOptions
from misstep.errors import InputError
from misstep.io.text import count, printable

if TYPE_CHECKING:
    from misstep.api.running import RunResult

UNFINISHED = 3


def command(
    *,
    out: str | None = None,
    study: str | None = None,
    budget: float | None = None,
    repeats: int | None = None,
    limit: int | None = None,
    seed: int | None = None,
    rules: str | None = None,
    assist: Several = None,
    dry_run: bool = False,
    show_prompts: bool = False,
    players: PlayerOptions = PlayerOptions(),
    worlds: WorldOptions = WorldOptions(),
    factors: FactorOptions = FactorOptions(),
    stopping: StopOptions = StopOptions(),
    resources: ResourceOptions = ResourceOptions(),
) -> int:
    """Play agents or models through worlds, score every step, and store it. Repeat the command to resume.

    Exits 3 if episodes are left to play, after a cap or a provider's fault.

    Parameters
    ----------
    out
        The run file.
    study
        A built-in study (see `misstep studies`) or a study file. Flags take the place of its values.
    budget
        Steps allowed, as a multiple of a world's open cells. By default the world's own budget, or 3.
    repeats
        Episodes of each condition on each world. By default 1.
    limit
        Only the first N worlds, in a seeded order that spreads over the settings.
    seed
        Seeds that order and the agents' randomness. By default 0.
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
    from misstep.api.running import estimate, run
    from misstep.cli.summary import print_summary
    from misstep.envs.adapters import is_users
    from misstep.envs.scenes.cautions import run_cautions

    settings = players.keywords() | worlds.keywords() | factors.keywords() | stopping.keywords()
    settings |= {"budget": budget, "repeats": repeats, "limit": limit, "seed": seed, "rules": rules, "assist": assist}
    if dry_run or show_prompts:
        print(printable(estimate(study=study, out=out, **settings).text(every_prompt=show_prompts)))
        return 0
    if out is None:
        raise InputError("name the run file with --out, such as --out run.db.")
    try:
        result = run(out=out, study=study, **settings, **resources.keywords())
    except KeyboardInterrupt:
        logging.getLogger("misstep").info("Stopped. Repeat the command to go on from here.")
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
            logging.getLogger("misstep").warning("%s", message)
    for line in (*decision_lines(result), what_was_played(result, "episode")):
        print(printable(line))
    return exit_code(result)


def decision_lines(result: "RunResult") -> list[str]:
    lines = [one.sentence for one in result.decisions]
    if not result.unfinished and (undecided := sum(not one.settled for one in result.decisions)):
        lines.append(
            f"The plan ended with {undecided:,} of {count(len(lines), 'comparison')} undecided. "
            "To go on, repeat the command with a larger plan, or a wider --margin."
        )
    return lines


def what_was_played(result: "RunResult", noun: str) -> str:
    stored = result.planned - result.new - result.unfinished - result.spared
    left = f", {result.unfinished:,} unfinished" if result.unfinished else ""
    left += f", {result.spared:,} not needed" if result.spared else ""
    return f"{count(result.planned, noun)}: {result.new:,} new, {stored:,} already in {result.path}{left}."


def exit_code(result: "RunResult") -> int:
    if not result.unfinished:
        return 0
    logging.getLogger("misstep").warning(result.stopped or "the run is unfinished. Repeat the command to go on.")
    return UNFINISHED
