"""Statistics for logs that were not planned together."""

import random
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from misstep import compare, summarize
from misstep.analysis.differences import differences
from misstep.errors import InputError
from misstep.reporting.table import ResultTable
from tests.support.rows import choices, episode, lapsing, outcomes


def played(name, setting, pattern, first=0, **fields):
    """An episode for each 1 or 0, on the setting's worlds from `first` on."""
    return [
        episode(name, f"{setting}{first + at}", setting=setting, success=mark == "1", **fields)
        for at, mark in enumerate(pattern)
    ]


def test_each_agent_is_described_on_all_of_its_episodes_and_each_pair_on_what_it_shares():
    rows = played("a", "coin", "0" * 10 + "1" * 10) + played("b", "coin", "0" * 20) + played("c", "coin", "0")
    found = compare(rows, metrics="success")
    assert [(round(one.value, 9), one.n) for one in found.summary] == [(0.5, 20), (0, 20), (0, 1)]
    assert [(one.n, one.paired) for one in found.differences] == [(20, True), (1, True), (1, True)]
    assert not any("finished by all" in warning for warning in found.warnings)


@pytest.mark.parametrize("first", [29, 100])
def test_agents_with_few_worlds_in_common_are_compared_unpaired_and_it_says_so(first):
    found = compare(played("a", "coin", "1" * 27 + "000") + played("b", "coin", "0" * 27 + "111", first))
    gap = found.answers[0].differences["success"]
    assert (gap.paired, gap.distinguishable, gap.difference) == (False, True, pytest.approx(-0.8))
    assert "unpaired within settings" in found.findings[0]


@pytest.mark.parametrize("aggregate", ["mean", "pooled"])
def test_playing_the_easy_setting_more_often_gains_nothing(aggregate):
    def agent(name, easy, hard, first):
        rows = played(name, "easy", "1" * easy, first, **choices(exploration=(1, 10, 20)))
        return rows + played(name, "hard", "0" * hard, first, **choices(exploration=(9, 10, 20)))

    rows = agent("a", 40, 5, 0) + agent("b", 5, 40, 100) + played("b", "own", "1" * 9, **choices())
    gaps = differences(rows, metrics=["success", "episode_exploration_lapse"], aggregate=aggregate)
    assert [(one.difference, one.paired) for one in gaps] == [(0, False), (0, False)]


def test_one_setting_unpaired_is_close_to_welchs_interval():
    costs = dict(zip("ab", np.random.default_rng(0).uniform(1, 9, (2, 40)), strict=True))
    rows = [episode(name, f"{name}{at}", calls=1, cost=cost) for name in costs for at, cost in enumerate(costs[name])]
    (found,) = differences(rows, metrics="cost")
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_ind(costs["b"], costs["a"]).confidence_interval(), abs=0.05
    )


def test_unpaired_intervals_cover():
    rng, held = random.Random(0), []
    chances = {"a": {"easy": 0.9, "hard": 0.3}, "b": {"easy": 0.6, "hard": 0.1}}
    for _ in range(300):
        rows = [
            row
            for first, name in enumerate(chances)
            for setting, chance in chances[name].items()
            for row in played(
                name, setting, ["01"[rng.random() < chance] for _ in range(rng.randint(5, 15))], 99 * first
            )
        ]
        (found,) = differences(rows, metrics="success")
        held.append(found.low <= -0.25 <= found.high)
    assert fmean(held) >= 0.93


def test_other_budgets_and_other_environments_are_not_compared():
    a = played("a", "coin", "1" * 9, env="grid")
    for other in ({"env": "grid", "budget": 7}, {"env": "alfworld"}):
        found = compare(a + played("b", "coin", "0" * 9, 50, **other))
        assert ({one.difference for one in found.differences}, list(found.answers)) == ({None}, [])
        assert [one.value for one in found.summary if one.metric == "success"] == pytest.approx([1, 0])
        assert not any("finished by all" in warning for warning in found.warnings)
        assert not any("highest" in line or "lowest" in line for line in found.findings)
    assert found.findings[1].startswith("In ALFWorld: The success of b is 0.0%")


def test_an_interrupted_run_is_still_cut_to_what_all_finished():
    broken = [episode("b", world, terminated_reason="interrupted") for world in range(10, 20)]
    found = compare(outcomes("a", "1" * 10 + "0" * 10) + outcomes("b", "1" * 10) + broken, metrics="success")
    assert [(round(one.value, 9), one.n) for one in found.summary] == [(1, 10), (1, 10)]


def fitted(successes, **fields):
    """Agents on worlds of their own. In each setting, each makes twice the errors of the one before."""
    return [
        row | {"progression": 100 * won / 10 + at % 2}
        for setting, wins in successes.items()
        for number, won in enumerate(wins)
        for marks in [{"cases": "1" * 70, "errors": f"{'1' * 2**number:0<70}"}]
        for at, row in enumerate(
            played(f"m{number}", setting, "1" * won + "0" * (10 - won), 10 * number, **marks, **fields)
        )
    ]


def test_the_fit_is_given_for_each_setting_and_overall_and_flags_one_that_rests_on_a_point():
    wins = {"steady": [10, 8, 7, 4, 2, 0], "lone": [10, 1, 0, 1, 0, 1]}
    found = compare(fitted(wins))
    links = {link.setting: link for link in found.links}
    for setting, successes in (*wins.items(), (None, np.mean(list(wins.values()), axis=0))):
        assert links[setting].r_squared == pytest.approx(stats.linregress(range(6), successes).rvalue ** 2)
    assert (links["steady"].rests_on, links["lone"].rests_on) == (None, "m0")
    assert links["lone"].r_squared_without_it == pytest.approx(0)
    table = next(block for block in found.screen if isinstance(block, ResultTable) and "R²" in block.headers)
    assert [row[-1] for row in table.rows] == ["", "0.00 without m0"]


def test_an_agent_that_skipped_a_setting_stays_out_of_the_overall_fit():
    links = compare(fitted({"easy": [10, 9, 8, 7, 6, 5], "hard": [5, 4, 3, 2, 1]})).links
    assert [(link.setting, len(link.points)) for link in links] == [(None, 5), ("easy", 6), ("hard", 5)]
    assert "did not play every setting are left out (m5)" in links[0].sentence


def test_a_numeric_field_can_be_the_outcome_or_a_metric():
    rows = [row | {"success": False} for row in fitted({"coin": [10, 8, 7, 4, 2, 0]})]
    found = compare(rows, outcome="progression")
    assert found.findings[0].startswith("m0 has the highest progression, at 100.5")
    assert (found.links[0].outcome, found.links[0].points[1].success) == ("progression", pytest.approx(80.5))
    assert summarize(rows, metrics="progression")[2].value == pytest.approx(70.5)
    assert compare(rows, metrics="progression").differences[0].difference == pytest.approx(-20)
    with pytest.raises(InputError, match="Did you mean 'progression'"):
        compare(rows, outcome="progresion")
    with pytest.raises(InputError, match="must hold a number"):
        compare(rows, metrics="setting")
    with pytest.raises(InputError, match="must be better"):
        compare(rows, outcome="cost")


def test_a_field_is_gated_as_the_outcome_and_may_be_negative():
    rows = [
        episode(name, world, reward=world % 3 - loss) for name, loss in (("old", 0), ("new", 5)) for world in range(30)
    ]
    new = summarize(rows, metrics="reward")[1]
    assert new.low < new.value == pytest.approx(-4)
    assert compare(rows, outcome="reward", baseline="old", margin=2).verdict == "worse"
    with pytest.raises(InputError, match="--outcome reward"):
        compare(rows, metrics="reward", baseline="old", margin=2)


def test_each_error_rate_is_split_and_the_most_refused_commands_are_shown():
    kinds = {"union_refused_errors": 6, "union_stayed_errors": 1, "union_wrong_way_errors": 1}
    refused = {"take southfacing key": 5, "go up": 1}
    found = compare(outcomes("a", "0" * 8, cases="1" * 10, errors="1" * 8 + "00", refused_commands=refused, **kinds))
    values = {one.metric: one.value for one in found.summary}
    assert [values[name.replace("errors", "error_rate")] for name in kinds] == pytest.approx([0.6, 0.1, 0.1])
    assert [(one.command, one.times, one.episodes) for one in found.refusals] == [
        ("take southfacing key", 40, 8),
        ("go up", 8, 8),
    ]
    assert (
        "48 of the 64 errors of a are commands that were refused. "
        'The most repeated is "take southfacing key", 40 times.' in found.findings
    )


def test_worse_than_chance_is_said_only_where_the_lapses_own_interval_shows_it():
    rng, said = random.Random(0), []
    for _ in range(60):
        rows = [
            episode("a", world, **choices(exploration=(rng.choice((0, 1, 1, 1, 1)), 0.4, 1)))
            for world in range(rng.randint(4, 14))
        ]
        found = compare(rows)
        (lapse,) = (one for one in found.summary if one.metric == "episode_exploration_lapse")
        said.append(any("worse than chance" in line for line in found.findings))
        assert lapse.low > 1 or not said[-1]
    assert 0 < sum(said) < len(said)


def test_a_skill_has_one_verdict_whichever_metrics_and_pairs_are_asked_for():
    near_the_limit = 0
    for seed in range(12):
        rows = [row for name, lapse in (("a", 0.3), ("b", 0.39), ("c", 0.3)) for row in lapsing(name, lapse, seed=seed)]
        metric = "episode_exploration_lapse"
        told = [one.differences[metric] for one in compare(rows, metrics="success").answers]
        assert compare(rows, metrics=metric).differences == told
        assert differences(rows, metrics=metric, pairs=[("b", "a")]) == told[:1]
        near_the_limit += any(one.p_value * 3 < 0.05 <= one.p_adjusted for one in told)
    assert near_the_limit


def test_no_interval_of_steps_passes_the_budget():
    rows = [episode("a", world, cases="1" * steps, budget=60) for world, steps in enumerate((3, 58))]
    assert {one.high for one in summarize(rows, metrics=["steps", "steps_on_success"])} == {60}


def test_an_agent_that_is_weak_at_both_skills_is_named():
    lines = compare(lapsing("both", 0.5, 0.5) + lapsing("one", 0.5, 0)).findings
    assert [line.split()[0] for line in lines if "weak at both skills" in line] == ["both"]


def test_causes_are_told_in_the_environments_own_words():
    rows = outcomes("a", "0" * 8, env="alfworld", failure_cause="never_found", terminated_reason="moves_ended")
    assert "a failed 8 episodes; in 8 of them it never found the object." in compare(rows).findings


def test_splitting_by_success_keeps_the_agents_apart_and_names_no_column_twice():
    found = compare(outcomes("a", "1100") + outcomes("b", "1000"), by="success")
    tables = [block for block in found.screen if isinstance(block, ResultTable)]
    assert {tuple(table.headers[:2]) for table in tables} == {("condition", "success")}
    assert all(len(set(table.headers)) == len(table.headers) for table in tables)
