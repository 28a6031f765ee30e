"""Intervals that hold wherever a run stopped, and the decisions made on them."""

import numpy as np
import pytest
from scipy import special

from misstep import compare, summarize
from misstep.analysis.decisions import decide
from misstep.analysis.looks import ALPHA, FIRST_LOOK, level, over_all_looks
from misstep.reporting.sentences.results import sentence_of
from tests.support.rows import outcomes

RULE = {"until_decided": "success"}


def width(one):
    return one.high - one.low


@pytest.mark.parametrize("alpha", [ALPHA, ALPHA / 6])
def test_a_look_after_every_draw_errs_no_more_than_one_look_of_a_fixed_plan(alpha):
    sizes = np.arange(FIRST_LOOK, 301)
    draws = np.random.default_rng(0).standard_normal((20_000, sizes[-1]), dtype=np.float32)
    sums, squares = (np.cumsum(power, axis=1)[:, FIRST_LOOK - 1 :] for power in (draws, draws**2))
    t = np.abs(sums) / np.sqrt((sizes * squares - sums**2) / (sizes - 1))

    def misses(levels):
        return (t > special.stdtrit(sizes - 1, 1 - np.array(levels) / 2)).any(axis=1).mean()

    assert alpha / 2 < misses([level(alpha, size) for size in sizes]) < alpha
    assert misses(alpha) > 5 * alpha


@pytest.mark.parametrize("draws", [None, 6, 27, 300])
def test_a_p_value_is_below_alpha_just_where_the_interval_leaves_out_zero(draws):
    assert over_all_looks(level(0.01, draws), draws) == pytest.approx(0.01)


def test_a_rule_widens_every_interval_and_the_caption_says_so():
    fixed = outcomes("a", "1" * 14 + "0" * 6) + outcomes("b", "1" * 8 + "0" * 12)
    stopped = [row | RULE for row in fixed]
    before, after = (compare(rows, metrics="success") for rows in (fixed, stopped))
    assert (before.differences[0].distinguishable, after.differences[0].distinguishable) == (True, False)
    assert after.differences[0].n_needed in (40, 50)
    for part in ("summary", "differences"):
        assert width(getattr(after, part)[0]) > 1.2 * width(getattr(before, part)[0])
    assert ("wherever the run stopped" in after.notes[0], "stopped" in before.notes[0]) == (True, False)
    assert [compare(rows, baseline="a", margin=0.01).verdict for rows in (fixed, stopped)] == ["worse", "inconclusive"]


def test_before_the_first_look_nothing_is_known():
    (found,) = summarize(outcomes("a", "11111", **RULE), metrics="success")
    assert (found.low, found.high) == (0, 1)


def test_one_side_under_a_rule_is_enough_to_widen_a_difference():
    first, second = outcomes("a", "1" * 14 + "0" * 6), outcomes("b", "1" * 8 + "0" * 12, **RULE)
    one, both = (compare(rows + second).differences[0] for rows in (first, [row | RULE for row in first]))
    assert one == both


def harness_rows():
    """The summary helps `quick` at once, and `slow` only over many worlds."""
    patterns = {"quick": ("0" * 10, "1" * 10), "slow": ("1100" * 15, "1110" * 15)}
    return [
        row
        for agent, both in patterns.items()
        for memory, pattern in zip(("none", "summary"), both, strict=True)
        for row in outcomes(f"{agent} {memory}", pattern, agent=agent, memory=memory, **RULE)
    ]


@pytest.mark.parametrize("by", ["condition", "memory"])
def test_a_pair_that_stopped_early_takes_no_worlds_from_one_that_went_on(by):
    found = compare(harness_rows(), by=by)
    gaps = [one.differences["success"] for one in found.answers]
    assert [(gap.n, gap.distinguishable) for gap in gaps] == [(10, True), (60, True)]
    assert [(one.n, one.low) for one in decide(harness_rows(), "success")] == [(gap.n, gap.low) for gap in gaps]
    assert ("Each row is on all of its own worlds" in found.notes[0]) == (by == "condition")


def test_pooling_cuts_all_conditions_to_the_shortest():
    (pooled,) = compare(harness_rows(), by="memory", metrics="success").differences
    assert (pooled.n, pooled.difference) == (10, pytest.approx((10 + 2) / 20))


@pytest.mark.parametrize(
    ("second", "margin", "outcome", "words"),
    [
        ("0" * 100, None, "differ", "Decided: b is lower than a on success"),
        ("1" * 100, None, "undecided", "Undecided: The data cannot tell b from a"),
        ("1" * 100, 0.02, "undecided", "Undecided"),
        ("1" * 100, 0.1, "within_margin", "Decided: b is within 10.0 points of a on success: 100.0% against"),
        ("0" * 12 + "1" * 88, 0.3, "differ", "within 30.0 points of a on success, though they differ"),
    ],
)
def test_a_pair_is_settled_by_a_difference_or_by_the_margin(second, margin, outcome, words):
    (found,) = decide(outcomes("a", "1" * 100, **RULE) + outcomes("b", second, **RULE), "success", margin)
    assert found.outcome == outcome
    assert words in sentence_of(found)


def test_worlds_that_only_copy_their_graph_decide_nothing():
    def outcome(per_graph):
        rows = outcomes("a", "1" * 20, per_graph, **RULE) + outcomes("b", "0" * 10 + "1" * 10, per_graph, **RULE)
        return decide(rows, "success")[0].outcome

    assert (outcome(1), outcome(5)) == ("differ", "undecided")
