"""What must hold of the verdicts in every environment."""

import random
from contextlib import closing

import misstep
from misstep.core.vocabulary import ERROR_TYPES

JARGON = ("stale", "case ", "neutral", "target")


def check_verdicts(world, moves=None, seed=0, steps=120):
    """Plays the moves, or else wanders with many repeats and slips. Gives the number of errors."""
    rng, types, made = random.Random(seed), [], []
    with closing(misstep.ScoredEpisode(world, None if moves else steps)) as episode:
        while not episode.ending and (moves is None or len(made) < len(moves)):
            known = episode.knowledge
            choices = [known.frontier_moves(), list(known.legal_moves), made[-3:], ["up", "forward", "toggle"]]
            made.append(moves[len(made)] if moves else rng.choice(rng.choice([one for one in choices if one])))
            episode.step(made[-1])
            verdict = episode.verdict
            assert not any(word in verdict.why for word in JARGON), verdict.why
            assert ("is an error" in verdict.why) == verdict.error, verdict.why
            if verdict.error:
                assert made[-1] not in verdict.sound_moves, (world.id, verdict)
                assert ("No sound move" in verdict.why) == (not verdict.sound_moves)
                types.append(verdict.error_type)
            if verdict.error_type == "refused" and not verdict.progress:
                assert made[-1] not in episode.sound_moves(), (world.id, verdict)
        row = episode.row()
    assert [row[f"union_{name}_errors"] for name in ERROR_TYPES] == [types.count(name) for name in ERROR_TYPES]
    return len(types)
