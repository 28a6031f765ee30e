import random
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from misstep import compare
from misstep.analysis.differences import differences, rank, worse_than_chance
from misstep.analysis.intervals import holm
from misstep.analysis.link import success_link
from misstep.analysis.table import Table
from misstep.errors import InputError
from misstep.reporting.sentences.cautions import cautions
from misstep.reporting.sentences.findings import findings
from misstep.reporting.sentences.results import sentence_of
from tests.support.rows import choices, episode, outcomes


def test_one_world_a_graph_gives_the_paired_t_test():
    rng = np.random.default_rng(1)
    base = rng.uniform(1, 9, 12)
    costs = {"a": base, "b": base + rng.normal(0.2, 0.3, 12)}
    rows = [episode(name, world, calls=1, cost=cost) for name in costs for world, cost in enumerate(costs[name])]
    (found,) = differences(rows, metrics="cost")
    expected = stats.ttest_rel(costs["b"], costs["a"])
    assert (found.condition, found.baseline) == ("b", "a")
    assert (found.p_value, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_holm_steps_down():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_agreement_on_every_world_still_leaves_an_interval():
    (found,) = differences([*outcomes("a", "1" * 27, 3), *outcomes("b", "1" * 27, 3)], metrics="success")
    assert found.difference == 0
    assert found.low < -0.1 < 0.1 < found.high
    assert found.n_needed is None
    assert sentence_of(found).startswith("The data cannot tell b from a on success")


def test_four_worlds_never_tell_two_apart_and_nine_can():
    for size, told in ((4, False), (9, True)):
        (found,) = differences([*outcomes("a", "0" * size), *outcomes("b", "1" * size)], metrics="success")
        assert found.distinguishable is told


def test_equal_agents_are_seldom_told_apart_in_any_of_many_pairs():
    rng = random.Random(0)

    def any_found():
        chances = [chance for _ in range(9) for chance in [rng.random()] * 3]
        rows = [row for name in "abcde" for row in outcomes(name, ["01"[rng.random() < p] for p in chances], 3)]
        return any(one.distinguishable for one in differences(rows, metrics="success"))

    assert fmean(any_found() for _ in range(200)) <= 0.05


def test_the_worlds_needed_give_about_the_stated_power():
    rng = random.Random(0)
    (found,) = differences([*outcomes("a", "0011" * 5), *outcomes("b", "1110" * 5)], metrics="success")
    assert not found.distinguishable
    assert f"about {found.n_needed} worlds" in sentence_of(found)

    def told():
        first, second = zip(*rng.choices(["01", "01", "11", "10"], k=found.n_needed), strict=True)
        return differences([*outcomes("a", first), *outcomes("b", second)], metrics="success")[0].distinguishable

    assert 0.72 < fmean(told() for _ in range(200)) < 0.9


def test_only_worlds_that_all_conditions_finished_are_compared():
    rows = [*outcomes("a", "1100"), *outcomes("b", "1111"), *outcomes("c", "00")]
    rows.append(episode("c", 2, success=False, terminated_reason="interrupted"))
    found = differences(rows, metrics="success", baseline="a")
    assert [(one.condition, one.difference, one.n) for one in found] == [("b", 0, 2), ("c", -1, 2)]
    warnings = " ".join(cautions(rows))
    assert "1 interrupted episode (c: 1)" in warnings
    assert "Only 2 of 4 worlds" in warnings


@pytest.mark.parametrize(
    ("change", "message"),
    [({"budget": 300}, r"different budgets \(100 and 300\)"), ({"world_hash": "other"}, "not the same world")],
)
def test_worlds_that_only_share_a_name_are_not_paired(change, message):
    rows = [*outcomes("a", "1100"), *outcomes("b", "1111", **change)]
    with pytest.raises(InputError, match=message):
        compare(rows)
    assert {one.difference for one in differences(rows)} == {None}
    assert not any(" than " in line for line in findings(rows))


def test_an_agent_that_quits_early_looks_no_better_on_equal_prefixes():
    rows = [episode("stays", world, cases="1" * 20, errors="0" * 9 + "1" * 11) for world in range(12)]
    quit = {"success": False, "terminated_reason": "context_overflow"}
    rows += [episode("quits", world, cases="1" * 10, errors="0" * 9 + "1", **quit) for world in range(12)]
    whole, prefix = differences(rows, metrics=["exploration_error_rate", "prefix_exploration_error_rate"])
    assert whole.distinguishable
    assert (prefix.value, prefix.baseline_value) == pytest.approx((0.1, 0.1))
    assert any("100% for quits, against 0% for stays" in warning for warning in cautions(rows))


def test_warnings_come_only_when_due():
    plain = [*outcomes("a", "10" * 5, memory="none"), *outcomes("b", "11" * 5, memory="summary")]
    assert cautions(plain) == []
    assert "different agents" in cautions(plain, by="memory")[0]
    assert "unreadable" in cautions([*plain, *outcomes("c", "00" * 5, unreadable_replies=1)])[0]
    assert "cost of c is unknown" in cautions([*plain, *outcomes("c", "00" * 5, calls=2, cost=None)])[0]
    assert "only 3 worlds" in cautions(outcomes("a", "101"))[0]


def test_ranks_tie_where_the_data_cannot_separate():
    rows = [*outcomes("poor", "0" * 30), *outcomes("good", "0" + "1" * 29), *outcomes("best", "1" * 30)]
    assert [(one.condition, one.rank, one.tied_with) for one in rank(rows, "success")] == [
        ("best", 1, ("good",)),
        ("good", 1, ("best",)),
        ("poor", 3, ()),
    ]
    assert "cannot tell best from good" in findings(rows)[0]


def test_worse_than_chance_is_found_and_said():
    chance = {"cases": "1" * 10, "chance_exploration_error_rate": 0.3}
    rows = [
        episode("bad", world, errors="1111110000", **chance, **choices(exploration=(6, 3, 10))) for world in range(10)
    ]
    rows += [
        episode("fair", world, errors="1110000000", **chance, **choices(exploration=(3, 3, 10))) for world in range(10)
    ]
    assert worse_than_chance(Table.of(rows), "episode_exploration_lapse") == ["bad"]
    assert [line[:24] for line in findings(rows) if "chance" in line] == ["bad is worse than chance"]


def agents(errors, successes):
    return [
        row
        for name, (wrong, won) in enumerate(zip(errors, successes, strict=True))
        for row in outcomes(f"agent{name}", "1" * won + "0" * (10 - won), cases="1" * 50, errors=f"{'1' * wrong:0<50}")
    ]


def test_the_link_is_least_squares_on_log_error_with_half_an_error_for_none():
    successes = [10, 9, 6, 7, 3, 1]
    link = success_link(agents([0, 1, 3, 5, 20, 40], successes), "exploration_error_rate")
    fit = stats.linregress(np.log10([0.5 / 500, 0.02, 0.06, 0.1, 0.4, 0.8]), np.array(successes) / 10)
    assert (link.slope, link.intercept, link.r_squared) == pytest.approx((fit.slope, fit.intercept, fit.rvalue**2))
    assert link.low < link.r_squared < link.high
    assert "link is automatic" in sentence_of(link)
    assert "half an error (agent0)" in sentence_of(link)


@pytest.mark.parametrize(
    ("errors", "successes", "message"),
    [([1, 2, 3, 4], [4, 3, 2, 1], "at least 5 agents"), ([1, 2, 3, 4, 5], [10] * 5, "no line to fit")],
)
def test_the_link_is_refused_without_enough_to_fit(errors, successes, message):
    with pytest.raises(InputError, match=message):
        success_link(agents(errors, successes), "exploration_error_rate")
