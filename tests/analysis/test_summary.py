import random
from statistics import fmean, stdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from misstep.analysis.metrics import EPISODE_METRICS, METRICS, PREFIXES
from misstep.analysis.summary import estimate, repeat_noise, summarize
from misstep.errors import InputError
from misstep.reporting.sentences.tables import method_note
from tests.support.rows import episode, outcomes


def test_mean_goes_by_repeats_then_worlds_then_settings_and_leaves_out_nulls():
    rows = [
        episode(world=0, setting="x", cases="11", errors="11"),
        episode(world=0, setting="x", cases="1111", errors="0000", repeat=1),
        episode(world=0, setting="x", cases="2", errors="1", repeat=2),
        episode(world=1, setting="x", cases="1"),
        episode(world=2, setting="y", cases="1", errors="1"),
        episode(world=3, setting="z", cases="2"),
    ]
    assert estimate(rows, "exploration_error_rate").value == pytest.approx(((0.5 + 0) / 2 + 1) / 2)
    assert estimate(rows, "exploration_error_rate", aggregate="pooled").value == pytest.approx(3 / 8)


def test_a_rate_with_no_steps_is_null():
    found = estimate(outcomes("a", "11"), "exploitation_error_rate")
    assert (found.value, found.low, found.high, found.n) == (None, None, None, 0)


def test_case_rates_count_only_the_agents_own_moves():
    rows = [
        episode(world=0, cases=""),
        episode(world=1, cases="112344", errors="101011", movers="AAHAAH"),
        episode(world=2, cases=""),
    ]
    rates = [estimate(rows, f"case_{case}_error_rate").value for case in (1, 2, 3, 4)]
    assert rates == [0.5, None, 0, 1]
    assert estimate(rows, "union_error_rate").value == 0.5
    assert estimate(rows, "assisted_share").value == pytest.approx(1 / 3)


def test_steps_on_success_leaves_out_failures():
    rows = [
        episode(world=0, cases="11"),
        episode(world=1, cases="1111"),
        episode(world=2, cases="1" * 9, success=False),
    ]
    assert estimate(rows, "steps_on_success").value == 3


def test_interrupted_episodes_are_left_out():
    rows = [*outcomes("a", "11"), episode(world=2, success=False, terminated_reason="interrupted")]
    assert (estimate(rows, "success").value, estimate(rows, "success").n) == (1, 2)


def test_one_unknown_cost_makes_the_mean_unknown():
    rows = [episode(world=0, calls=3, cost=0.5), episode(world=1, calls=3, cost=1.5)]
    assert estimate(rows, "cost").value == 1
    assert estimate([*rows, episode(world=2, calls=3, cost=None)], "cost").value is None
    assert estimate(outcomes("scripted", "11"), "cost").value is None


def test_groups_by_any_fields_in_order_of_appearance():
    rows = [episode(name, world, success=world < 1, level=world // 2) for name in "ba" for world in range(4)]
    found = summarize(rows, by=["condition", "level"], metrics="success")
    assert [(*one.group.values(), one.value) for one in found] == [
        ("b", 0, 0.5),
        ("b", 1, 0),
        ("a", 0, 0.5),
        ("a", 1, 0),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "conditon"}, "Did you mean 'condition'"),
        ({"metrics": "sucess"}, "Did you mean 'success'"),
        ({"metrics": "mixed_lapse"}, "misstep probe"),
        ({"metrics": PREFIXES}, "comparison"),
        ({"aggregate": "median"}, "mean, pooled"),
    ],
)
def test_bad_arguments_name_the_fix(arguments, message):
    with pytest.raises(InputError, match=message):
        summarize(outcomes("a", "10"), **arguments)


def test_digits_read_as_numbers_are_refused():
    with pytest.raises(InputError, match="must be text"):
        estimate([episode(cases="11") | {"errors": 0}], "case_1_error_rate")


def test_rules_are_named_and_never_mixed():
    assert "Rules: written. Aggregation: pooled" in method_note(outcomes("a", "10", rules="written"), "pooled")
    with pytest.raises(InputError, match="released and written"):
        summarize([*outcomes("a", "10"), *outcomes("b", "10", rules="written")])


@pytest.mark.parametrize("successes", [0, 1, 20, 100, 199, 200])
def test_independent_worlds_give_nearly_clopper_and_pearsons_interval(successes):
    found = estimate(outcomes("a", "1" * successes + "0" * (200 - successes)), "success")
    exact = stats.binomtest(successes, 200).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=0.002)


def test_worlds_that_only_copy_their_graph_do_not_narrow_the_interval():
    once = estimate(outcomes("a", "110100101"), "success")
    thrice = estimate(outcomes("a", "".join(mark * 3 for mark in "110100101"), per_graph=3), "success")
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


def test_repeats_of_a_flawless_agent_do_not_narrow_the_interval():
    once = outcomes("a", "1" * 27, per_graph=3)
    tenfold = [row | {"repeat": repeat} for row in once for repeat in range(10)]
    assert estimate(tenfold, "success").low == pytest.approx(estimate(once, "success").low)
    assert 0.8 < estimate(once, "success").low < 0.9


def test_one_graph_falls_back_to_worlds_and_one_world_to_repeats():
    assert estimate(outcomes("a", "1101", per_graph=4), "success").clustered_by == "world"
    found = estimate([episode(repeat=repeat, success=repeat < 10) for repeat in range(20)], "success")
    assert (found.clustered_by, found.clusters) == ("repeat", 20)
    assert 0.2 < found.low < 0.3
    alone = estimate([episode()], "success")
    assert (alone.low, alone.high) == (0, 1)


steps = st.lists(st.tuples(st.sampled_from("1234"), st.sampled_from("01")), max_size=6)


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans(), steps), min_size=1), st.sampled_from(["mean", "pooled"]))
def test_an_interval_holds_its_value_stays_in_range_and_has_width(played, aggregate):
    rows = [
        episode("a", world, graph=world // 2, setting=world % 3, success=success, repeat=index, **marks)
        for index, (world, success, walk) in enumerate(played)
        for marks in [{"cases": "".join(case for case, _ in walk), "errors": "".join(error for _, error in walk)}]
    ]
    found = summarize(rows, aggregate=aggregate)
    assert len(found) == len(EPISODE_METRICS) - len(PREFIXES)
    for one in found:
        if one.low is not None:
            assert 0 <= one.low <= one.value <= one.high
            assert one.high > one.low
            assert one.high <= 1 or METRICS[one.metric].kind == "amount"


@pytest.mark.parametrize(("graphs", "truth"), [(4, 0.5), (9, 0.5), (9, 0.9)])
def test_intervals_cover_when_graphs_differ_much(graphs, truth):
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        chances = np.repeat(rng.beta(2 * truth, 2 * (1 - truth), graphs), 3)
        found = estimate(outcomes("a", ["01"[int(rng.random() < chance)] for chance in chances], 3), "success")
        held.append(found.low <= truth <= found.high)
    assert fmean(held) >= 0.94


@pytest.mark.parametrize("aggregate", ["mean", "pooled"])
def test_repeat_noise_is_the_spread_between_passes(aggregate):
    rng = random.Random(0)
    passes = [
        [
            episode("a", world, repeat=repeat, cases="1" * len(errors), errors=errors)
            for world in range(12)
            for errors in ["".join("01"[rng.random() < world / 12] for _ in range(2 + world))]
        ]
        for repeat in range(300)
    ]
    metric = "exploration_error_rate"
    (noise,) = repeat_noise([row for rows in passes for row in rows], metrics=metric, aggregate=aggregate)
    assert noise.sd == pytest.approx(stdev(estimate(rows, metric, aggregate=aggregate).value for rows in passes), 0.1)
    assert noise.varying == 11 / 12


def test_repeat_noise_is_zero_for_equal_repeats_and_absent_for_none():
    once = outcomes("a", "1010")
    assert repeat_noise(once) == []
    (noise,) = repeat_noise([*once, *(row | {"repeat": 1} for row in once)], metrics="success")
    assert (noise.sd, noise.varying) == (0, 0)
