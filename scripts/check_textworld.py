"""python -m scripts.check_textworld [CHALLENGE...] [planted]: prints TextWorld's checks in docs/methods.md.

The rules were written on lower seeds than these.
"""

import sys
import tempfile
from pathlib import Path

import misstep
from tests.support.textworld_player import depth_first_walk

FIRST_SEED, GAMES = 2000, 10
SETTINGS = {
    "coin_collector": [{"level": 110}, {"level": 210}],
    "treasure_hunter": [{"level": 20}, {"level": 25}],
    "cooking": [{}, {"recipe": 3, "go": 12, "drop": True}],
}
# With the budget. The coin is taken where it is first seen, so poor exploiting costs few steps there.
PLANTED = (("cooking", 3), ("coin_collector", 3), ("coin_collector", 1))


def held_out(challenge):
    return [
        world
        for number, settings in enumerate(SETTINGS[challenge])
        for world in misstep.worlds(
            env=f"textworld:{challenge}", generate=settings, seeds=GAMES, first_seed=FIRST_SEED + number * GAMES
        )
    ]


def errors(rows):
    wrong, judged = sum(row["union_errors"] for row in rows), sum(row["steps"] - row["unjudged_steps"] for row in rows)
    return f"{wrong / judged:.3f} ({wrong:,} of {judged:,}), won {sum(row['success'] for row in rows)} of {len(rows)}"


def check_players(challenge, folder):
    worlds = held_out(challenge)
    for agent in ("frontier", "random"):
        run = misstep.run(worlds=worlds, agents=agent, out=folder / f"{challenge}-{agent}.db", progress=False)
        print(challenge, agent, errors(list(run.rows())), flush=True)
    if challenge != "cooking":
        walks = [depth_first_walk(world.make.args[0]()) | {"seed": world.seed, **world.setting} for world in worlds]
        print(challenge, "depth-first", errors(misstep.score(walks, env=f"textworld:{challenge}")), flush=True)


def check_planted(challenge, budget, folder):
    out = folder / f"planted-{challenge}-{budget}.db"
    agents = ["noisy:explore=0.9,exploit=0", "noisy:explore=0,exploit=0.9"]
    factors = {"assist": ["none", "explore", "exploit"], "budget": budget, "repeats": 3}
    misstep.run(worlds=held_out(challenge), agents=agents, out=out, progress=False, **factors)
    for found in misstep.compare(out).bottlenecks:
        print(f"{challenge}, budget {budget}: {found.sentence}", flush=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or [*SETTINGS, "planted"]
    with tempfile.TemporaryDirectory() as scratch:
        for challenge in (part for part in parts if part != "planted"):
            check_players(challenge, Path(scratch))
        for challenge, budget in PLANTED if "planted" in parts else ():
            check_planted(challenge, budget, Path(scratch))
