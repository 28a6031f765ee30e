import pytest

import misstep
from misstep.analysis.bottleneck import bottlenecks
from misstep.reporting.sentences.results import sentence_of
from tests.support.rows import outcomes

POOR_EXPLORER, POOR_EXPLOITER = "noisy:explore=0.9,exploit=0", "noisy:explore=0,exploit=0.9"


def test_planted_weaknesses_are_named_and_frontier_has_none(tmp_path):
    run = misstep.run(
        agents=[POOR_EXPLORER, POOR_EXPLOITER, "frontier"],
        assist=["none", "explore", "exploit", "both"],
        suite="paper",
        out=tmp_path / "run.db",
    )
    found = bottlenecks(run.rows())
    assert {one.condition.split()[0]: one.bottleneck for one in found} == {
        POOR_EXPLORER: "exploration",
        POOR_EXPLOITER: "exploitation",
        "frontier": None,
    }
    for one in found:
        explore, exploit, both = (assist.taken_over.value for assist in one.helps)
        assert 0 < exploit < explore < both < 1
        assert one.remaining.n == 27


def arms(agent="a", **successes):
    return [
        row
        for assist, won in successes.items()
        for row in outcomes(f"{agent} {assist}", "1" * won + "0" * (40 - won), agent=agent, assist=assist)
    ]


@pytest.mark.parametrize(
    ("explore", "exploit", "named"),
    [(12, 11, None), (2, 10, None), (30, 31, "both"), (20, 38, "exploitation"), (30, 11, "exploration")],
)
def test_a_bottleneck_is_named_only_where_the_interval_leaves_out_zero(explore, exploit, named):
    (found,) = bottlenecks(arms(none=10, explore=explore, exploit=exploit))
    assert found.bottleneck == named
    assert [one.gain.difference for one in found.helps] == pytest.approx([(explore - 10) / 40, (exploit - 10) / 40])


def test_a_help_that_alone_buys_success_is_not_called_the_larger_unless_it_is_shown_to_be():
    (close,), (clear,) = (bottlenecks(arms(none=10, explore=explore, exploit=16)) for explore in (13, 10))
    assert sentence_of(close).startswith("Weak exploitation lowers the success of a; the data cannot say whether")
    assert sentence_of(clear).startswith("The bottleneck of a is exploitation.")


def test_the_cost_of_case_4_is_the_gap_to_frontier():
    rows = arms(none=10, both=30)
    assert bottlenecks(rows)[0].remaining is None
    (found,) = bottlenecks([*rows, *arms("frontier", none=40)])
    assert found.remaining.difference == pytest.approx(0.25)


def test_help_that_was_not_tried_is_not_ruled_out():
    assert "help with exploitation was not tried" in sentence_of(bottlenecks(arms(none=10, explore=35))[0])


def test_other_factors_and_other_runs_stay_apart():
    for field in ("memory", "run"):
        rows = [
            row | {field: level, "condition": f"{level} {row['condition']}"}
            for level, won in (("x", 35), ("y", 10))
            for row in arms(none=10, explore=won, exploit=10)
        ]
        assert [one.bottleneck for one in bottlenecks(rows)] == ["exploration", None]


def test_help_that_changes_no_move_changes_no_figure_that_is_shown(tmp_path):
    run = misstep.run(agents="frontier", assist=["none", "explore"], suite="small", limit=8, out=tmp_path / "run.db")
    found = misstep.compare(run)
    assert found.findings[0] == found.bottlenecks[0].sentence
    (table,) = (block for block in found.screen if not isinstance(block, str))
    assert table.headers[1:3] == ["success", "steps wasted, whoever moved"]
    assert table.rows[0][1:3] == table.rows[1][1:3]


def test_a_gain_has_the_same_result_in_the_bottleneck_as_in_the_differences():
    found = misstep.compare(arms(none=10, explore=15, exploit=10, both=10), metrics="success")
    gain = found.bottlenecks[0].helps[0].gain
    assert gain in found.differences
    assert (gain.low > 0, gain.distinguishable, found.bottlenecks[0].bottleneck) == (True, False, None)
