"""python -m scripts.check_minigrid [players] [bottleneck]: the Minigrid and BabyAI checks of docs/methods.md."""

import random
import re
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import gymnasium

import misstep
from misstep.agents.scripted import frontier_move
from misstep.envs.minigrid.levels import FAMILIES, check_level
from tests.support.babyai import bot_walk

FIRST_SEED = 200_000  # the rules were written on lower seeds
STEPS_A_LEVEL, GAMES_A_LEVEL = 500, 3  # at least, for a rate of errors
WORLDS_A_FAMILY, WORLDS_A_LEVEL = 100, 10  # at least, for frontier's wins
BEYOND_THE_BOT = ("BabyAI-KeyInBox-v0", "BabyAI-UnlockToUnlock-v0")  # it opens no box, and can plan for ever
PLANTED = ("noisy:explore=0.9,exploit=0", "noisy:explore=0,exploit=0.9")


def levels_by_family():
    families = defaultdict(list)
    for level in gymnasium.registry:
        try:
            check_level(level)
        except misstep.InputError:
            continue
        families[re.search("|".join(("BabyAI", *FAMILIES)), level)[0]].append(level)
    return families


def play(level, seed, choose):
    [world] = misstep.worlds(env=f"minigrid:{level}", seeds=1, first_seed=seed)
    episode = misstep.ScoredEpisode(world, world.budget(), chance=False)
    episode.play_out(partial(choose, episode.knowledge))
    return episode.row()


def at_random(level, seed):
    rng = random.Random(seed)
    return play(level, seed, lambda known: rng.choice(known.legal_moves))


def by_the_bot(level, seed):
    return misstep.score([bot_walk(level, seed)], env=f"minigrid:{level}")[0]


def errors(player, level):
    """And the judged steps."""
    wrong = judged = games = 0
    while games < GAMES_A_LEVEL or judged < STEPS_A_LEVEL:
        row = player(level, FIRST_SEED + games)
        wrong, judged = wrong + row["union_errors"], judged + row["steps"] - row["unjudged_steps"]
        games += 1
    return wrong, judged


def check_family(family, levels):
    seeds = range(FIRST_SEED, FIRST_SEED + max(WORLDS_A_LEVEL, -(-WORLDS_A_FAMILY // len(levels))))
    figures = defaultdict(list)
    for level in levels:
        own = {"frontier wins": (sum(play(level, seed, frontier_move)["success"] for seed in seeds), len(seeds))}
        own["random errs"] = errors(at_random, level)
        if family == "BabyAI" and level not in BEYOND_THE_BOT:
            own["the bot errs"] = errors(by_the_bot, level)
        print(f"  {level}", *(f"{name} {part} of {whole}" for name, (part, whole) in own.items()), sep="; ", flush=True)
        for name, figure in own.items():
            figures[name].append(figure)
    for name, each in figures.items():
        part, whole = map(sum, zip(*each, strict=True))
        rates = [one / of for one, of in each]
        within = f", at most 0.02 on {sum(rate <= 0.02 for rate in rates)}" if "bot" in name else ""
        print(
            f"{family}: {name} {part:,} of {whole:,} ({part / whole:.3f}); "
            f"{min(rates):.3f} to {max(rates):.3f} over {len(rates)} levels{within}"
        )


def check_bottleneck(level):
    worlds = misstep.worlds(env=f"minigrid:{level}", seeds=60, first_seed=FIRST_SEED)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run.db"
        misstep.run(study="bottleneck", worlds=worlds, agents=PLANTED, out=out, progress=False)
        for found in misstep.compare(out).bottlenecks:
            print(f"{level}: {found.sentence}")


if __name__ == "__main__":
    parts = sys.argv[1:] or ("players", "bottleneck")
    if "players" in parts:
        for family, levels in sorted(levels_by_family().items()):
            check_family(family, levels)
    if "bottleneck" in parts:
        check_bottleneck("BabyAI-GoToObjMazeS5-v0")
        check_bottleneck("MiniGrid-FourRooms-v0")
