"""`compare` leads with the answer to the question asked, and nothing in it misleads."""

import pytest

from misstep import compare, summarize
from misstep.analysis.answers import answers
from misstep.analysis.tally import tally
from misstep.errors import InputError
from misstep.reporting.table import ResultTable
from tests.support.rows import episode, lapsing, outcomes


def condition(agent, memory, *lapses, **fields):
    return lapsing(f"{agent} [memory={memory}]", *lapses, agent=agent, model=agent, memory=memory, **fields)


def harness_rows():
    mended = {"first": (0.1, 0.5), "second": (0.5, 0.1), "third": (0.5, 0.5)}
    return [
        row
        for agent, lapses in mended.items()
        for row in (*condition(agent, "none", 0.5, 0.5), *condition(agent, "summary", *lapses))
    ]


def lines(found):
    """What the command prints, a line each."""
    return [
        line
        for block in found.screen
        for line in (
            map(" ".join, [block.headers, "-", *block.text_rows]) if isinstance(block, ResultTable) else [block]
        )
    ]


def test_a_factors_effect_is_given_within_each_model_and_corrected_over_just_those_pairs():
    found = compare(harness_rows())
    assert [(one.agent, one.better, one.worse) for one in found.answers] == [
        ("first", ("exploration",), ()),
        ("second", ("exploitation",), ()),
        ("third", (), ()),
    ]
    gaps = found.answers[0].differences
    assert (gaps["success"].comparisons, gaps["episode_mixed_lapse"].comparisons) == (3, 3 * 3)
    assert lines(found)[:3] == [one.sentence for one in found.answers]


def test_among_equal_agents_any_of_the_three_skills_is_seldom_named():
    pairs = (lapsing("a", worlds=20, seed=seed) + lapsing("b", worlds=20, seed=seed) for seed in range(200))
    assert sum(bool(one.better or one.worse) for rows in pairs for one in answers(rows)) <= 14


def test_the_lapse_that_a_run_stops_on_is_not_corrected_for_the_other_two():
    rows = [row for name in "ab" for row in lapsing(name, until_decided="episode_mixed_lapse")]
    gaps = answers(rows)[0].differences
    assert (gaps["episode_mixed_lapse"].comparisons, gaps["episode_exploration_lapse"].comparisons) == (1, 2)


@pytest.mark.parametrize("metrics", [None, "success"])
def test_the_output_grows_linearly_with_the_conditions(metrics):
    def size(agents):
        rows = [row for agent in range(agents) for row in lapsing(f"a{agent:02}", worlds=8, success=agent / agents)]
        return len("\n".join(lines(compare(rows, metrics=metrics))))

    assert size(24) < 3 * size(8)


def test_pooling_warns_when_it_hides_opposite_effects():
    successes = {("up", "none"): 0.2, ("up", "summary"): 0.8, ("down", "none"): 0.8, ("down", "summary"): 0.2}
    rows = [row for key, success in successes.items() for row in condition(*key, success=success)]
    pooled = compare(rows, by="memory", metrics="success")
    assert pooled.differences[0].difference == 0
    assert pooled.warnings == [
        "Pooling hides opposite effects: with memory=summary, success is higher for up, and lower for down."
    ]
    assert not compare(rows).warnings


def test_nothing_is_credited_to_a_factor_when_another_differs_too():
    before = lapsing("m", 0.9, model="m", memory="none", history="2", temperature=0, success=0.1)
    after = lapsing("m", 0.1, model="m", memory="summary", history="all", temperature=1, success=0.9)
    found = compare([before, after], by="memory")
    assert "also differ in history and temperature, so a difference may not be due to memory" in found.findings[0]
    assert not any(verb in line for line in lines(found) for verb in ("helps", "raises"))
    assert "not the effect of memory" in found.differences[0].sentence
    assert "also differ in history and temperature" in found.warnings[0]


def test_reasoning_that_was_dropped_in_one_arm_only_is_a_second_difference():
    rows = condition("m", "none", 0.9, reasoning_dropped=0) + condition("m", "summary", 0.1, reasoning_dropped=3)
    found = compare(rows)
    assert "also differ in whether earlier reasoning was dropped" in found.findings[0]
    assert "dropped from the prompts of m [memory=summary], but not from those of m [memory=none]" in found.warnings[0]
    alike = compare([row | {"reasoning_dropped": 0} for row in rows])
    assert ("helps in exploring" in alike.findings[0], alike.warnings) == (True, [])


def erring(name, errors, successes, **fields):
    marks = {"cases": "4" * 50, "errors": "1" * errors + "0" * (50 - errors)}
    return outcomes(name, "1" * successes + "0" * (20 - successes), **marks, **fields)


RIVALS = [row for errors in (2, 4, 8, 16, 32) for row in erring(f"e{errors}", errors, 19 - errors // 2)]


def test_a_reference_agent_enters_no_fit_and_no_correction():
    alone, joined = compare(RIVALS), compare(RIVALS + erring("frontier", 0, 20, reference=True))
    assert joined.links[0].r_squared == alone.links[0].r_squared
    assert joined.links[0].references == ("frontier",)
    assert [one for one in joined.differences if one.condition != "frontier"] == alone.differences


def test_a_floored_zero_is_shown_with_the_fit_without_it():
    alone, joined = (compare(rows).links[0] for rows in (RIVALS, RIVALS + erring("flawless", 0, 20)))
    assert joined.r_squared < joined.r_squared_without_floored == pytest.approx(alone.r_squared)
    assert f"Without that point, R² for exploration error is {alone.r_squared:.2f}" in joined.sentence


def test_a_cell_that_rests_on_fewer_graphs_gives_its_own_count():
    rows = outcomes("a", "1" * 16, cases="2") + outcomes("b", "1" * 16)[1:] + outcomes("b", "1", cases="2")
    found = compare(rows, metrics="exploitation_error_rate")
    assert [row[1].endswith("[1]") for row in found.screen[0].text_rows] == [False, True]
    assert found.screen[-1].endswith("over 16 worlds. [n] marks a figure that rests on only n worlds.")


def test_all_who_tie_are_named_and_a_caution_names_all_that_it_holds_for():
    rows = [row for name in "abc" for row in outcomes(name, "1" * 20)]
    rows += [row for name in "de" for row in outcomes(name, "0" * 20, terminated_reason="context_overflow")]
    found = compare(rows)
    assert found.findings[0].startswith("a, b and c tie for the highest success")
    assert "100% for d and 100% for e" in found.warnings[0]


def test_a_null_level_is_not_the_level_none():
    rows = outcomes("a", "1" * 9, reasoning="none") + outcomes("b", "0" * 9, reasoning=None)
    (table, _) = summarize(rows, by="reasoning", metrics="success").screen
    assert [row[0] for row in table.rows] == ["none", "default"]


def test_notes_that_do_not_bear_on_the_question_are_left_out():
    rows = [row for name in "ab" for row in lapsing(name, calls=5, cost=None)]
    found = compare(rows, metrics="success")
    assert (found.warnings, len(found.notes)) == ([], 1)
    assert "cost of a, b is unknown" in compare(rows, metrics="cost").warnings[0]


def test_where_episodes_are_left_out_success_gets_its_bounds():
    broken = [episode("a", world, success=False, terminated_reason="interrupted") for world in (8, 9)]
    rows = outcomes("a", "11111100") + broken + outcomes("b", "1" * 10)
    assert tally(rows, "condition")["a"].success_bounds == pytest.approx((0.6, 0.8))
    for margin in ({}, {"baseline": "b", "margin": 0.1}):
        assert "success is 60.0% or 80.0% for a" in compare(rows, **margin).warnings[0]


def test_a_run_cut_off_before_any_world_is_shared_is_told_to_resume():
    rows = [episode("a", 0), episode("b", 1), episode("b", 0, terminated_reason="interrupted")]
    with pytest.raises(InputError, match="Repeat the run's command to resume"):
        compare(rows)


def test_results_show_as_tables_in_a_notebook_and_names_stay_text():
    rows = outcomes("<b>a</b>", "1" * 9) + outcomes("b", "0" * 9)
    for shown in (summarize(rows), compare(rows), compare(rows).differences):
        page = shown._repr_html_()
        assert ("<table>" in page, "&lt;b&gt;a" in page, "<b>" in page) == (True, True, False)
