import copy
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.core.episode import ScoredEpisode
from misstep.core.scorer import RULES
from misstep.core.stale import StaleScore
from misstep.core.verdict import ASSISTANT
from misstep.envs.grid.grid import LETTER_OF_MOVE, Grid
from misstep.envs.grid.world import Task, World
from misstep.errors import MisstepError
from tests.support.slow_scorer import slow_verdicts, stale_terms
from tests.support.worlds import drawn, random_worlds

any_rules = st.sampled_from(RULES)


def wander(world, seed, steps):
    """Mostly legal moves, with some into walls and some unreadable."""
    rng, episode = random.Random(seed), ScoredEpisode(world, steps, chance=False)
    while not episode.ending:
        episode.step(rng.choice("UDLRX" if rng.random() < 0.15 else episode.observation.legal_moves))
    return episode.moves


def check_against_slow_scorer(world, letters, rules):
    expected, success = slow_verdicts(world, letters, rules)
    episode = ScoredEpisode(world, rules=rules)
    for letter, slow in zip(letters, expected, strict=True):
        episode.step(letter)
        assert {name: getattr(episode.verdict, name) for name in slow} | {
            "targets": set(episode.verdict.targets)
        } == slow
    assert episode.row()["success"] == success

    at_once = ScoredEpisode(world, rules=rules, chance=False)
    at_once.play(letters)
    assert at_once.row().items() <= episode.row().items()
    assert not letters or at_once.verdict[:12] == episode.verdict[:12]  # one did not judge the moves not made


@settings(max_examples=400)
@given(random_worlds(), st.integers(), st.integers(1, 150), any_rules)
def test_the_fast_scorer_agrees_with_the_slow_one(world, seed, steps, rules):
    check_against_slow_scorer(world, wander(world, seed, steps), rules)


@pytest.mark.parametrize("rules", RULES)
def test_they_agree_while_the_chart_widens_around_a_pending_task(rules):
    cells = [(x, y) for x in range(70) for y in range(3) if y != 1 or x % 5 == 0]
    tasks = Task("B", (1, 0), (("A",),)), Task("A", (2, 0)), Task("G", (69, 2), (("B",),))
    world = World("long", Grid.of(70, 3, cells), (0, 0), tasks, "G")
    check_against_slow_scorer(world, "RRRRRRLR" * 10 + "UULLRRDD" + "R" * 9 + "LLLLUURRRR" + "L" * 30, rules)


@settings(max_examples=60)
@given(random_worlds(), st.integers(), st.integers(1, 40), any_rules)
def test_sound_moves_are_those_that_would_be_error_free(world, seed, steps, rules):
    letters, episode = wander(world, seed, steps), ScoredEpisode(world, rules=rules)
    chances, forced = [], 0
    for index, letter in enumerate(letters):
        legal = episode.observation.legal_moves
        tried = {move: slow_verdicts(world, letters[:index] + LETTER_OF_MOVE[move], rules)[0][-1] for move in legal}
        sound = [move for move in legal if not tried[move]["error"]]
        assert episode.sound_moves() == sound
        chances.append(1 - len(sound) / len(legal))
        forced += not sound
        episode.step(letter)
    row = episode.row()
    assert (row["forced_errors"], row["avoidable_errors"]) == (forced, row["union_errors"] - forced)
    assert row["chance_union_error_rate"] == (pytest.approx(sum(chances) / len(chances)) if chances else None)


@pytest.mark.parametrize(
    ("segment", "score"),
    [
        ("ABCBA", 0),
        ("ABCBD", 0),
        ("ABCDEFEDCBA", 0),
        ("ABCDA", 1),
        ("ABCDABCDA", 2),
        ("ABCBABC", 3),
        ("MUMDMUMD", 5),
    ],
)
def test_stale_scores_of_the_papers_patterns(segment, score):
    stale = StaleScore()
    for state in segment:
        stale.add(ord(state))
    assert stale.total == score


@given(st.lists(st.integers(0, 5), max_size=40))
def test_the_stale_score_follows_its_formula_on_any_sequence(states):
    stale = StaleScore()
    for length, state in enumerate(states, 1):
        before, foreseen = stale.total, not stale.not_rising({"next": state})
        assert stale.add(state) == foreseen == (stale.total > before)
        assert (stale.c, stale.e, stale.n) == stale_terms(states[:length])


def test_the_rules_differ_on_progress_away_from_a_ready_goal():
    rows = {}
    for rules in RULES:
        episode = ScoredEpisode(drawn("@GA.", G="A"), rules=rules)
        episode.play("RRR")
        rows[rules] = episode.row()["errors"], episode.verdict.kind
        assert ("no closer to the goal" in episode.verdict.why) == (rules == "released")
    assert rows == {"released": ("001", "exploitation"), "written": ("000", None)}


def test_invalid_moves_are_errors_that_stay_out_of_the_segment():
    episode = ScoredEpisode(drawn("@..G"))
    episode.play("RUXUU")
    row = episode.row()
    assert (row["errors"], row["invalid_actions"], row["unreadable_replies"]) == ("01111", 4, 1)
    assert (episode.verdict.stale, episode.observation.position) == (0, (1, 0))


def test_a_copy_of_an_episode_goes_on_by_itself():
    episode = ScoredEpisode(drawn("@GA.", G="A"))
    episode.play("RR")
    for twin in (copy.deepcopy(episode), pickle.loads(pickle.dumps(episode))):
        twin.step("left")
        assert (twin.ending, list(twin.knowledge.achieved)) == ("goal_activated", ["A", "G"])
    assert (episode.ending, list(episode.knowledge.pending)) == (None, ["G"])


def test_a_rate_without_steps_is_none():
    episode = ScoredEpisode(drawn("@.G"))
    with pytest.raises(MisstepError, match="no verdict"):
        _ = episode.verdict
    episode.play("RR")
    assert (episode.row()["exploration_error_rate"], episode.row()["exploitation_error_rate"]) == (0, None)


def test_an_assistants_moves_are_left_out_of_the_rates():
    episode = ScoredEpisode(drawn("@..G"))
    episode.play("RLRX", f"A{ASSISTANT}A{ASSISTANT}")
    row = episode.row()
    assert (row["steps"], row["errors"], episode.movers) == (4, "0101", "AHAH")
    assert (row["exploration_eligible_steps"], row["union_errors"], row["invalid_actions"]) == (2, 0, 0)


@pytest.mark.parametrize(
    ("moves", "ending", "cause"),
    [
        ("R", "moves_ended", "never_found"),
        ("RR", "moves_ended", "not_returned"),
        ("RR", "context_overflow", "limit_hit"),
        ("RRL", "moves_ended", None),
    ],
)
def test_why_an_episode_failed(moves, ending, cause):
    episode = ScoredEpisode(drawn("@GAB", G="A|B"))
    episode.play(moves)
    episode.end(ending)
    assert episode.row()["failure_cause"] == cause
