import numpy as np
import pytest

import misstep
from misstep.analysis.curves import budget_multiplier, course, success_by_budget
from misstep.analysis.summary import estimate
from misstep.api.reporting import read_subject
from misstep.reporting.map_report.curve_charts import behaviour, budgets
from tests.support.reports import SHOP, drawn_wide
from tests.support.rows import episode


def values(points):
    return {point.x: point.value for point in points}


def test_the_course_of_one_episode_follows_its_steps():
    row = episode(cases="11114422", errors="00011001", movers="A" * 8, new_cells="11001000", open_cells=10)
    curves = course([row], bins=2)
    assert values(curves["exploration_error_rate"]) == {0.25: 1 / 4, 0.75: 1 / 2}
    assert values(curves["exploitation_error_rate"]) == {0.75: 2 / 4}
    assert values(curves["new_cells_while_ready"]) == {0.75: 1 / 4}
    assert values(curves["coverage"]) == pytest.approx({0: 0.1, 0.5: 0.3, 1: 0.4})


def test_assisted_moves_add_coverage_and_no_errors():
    row = episode(cases="1111", errors="1100", movers="HAHA", new_cells="0011", open_cells=4)
    curves = course([row, episode(world=1, cases="", movers="", new_cells="", open_cells=4)], bins=1)
    assert values(curves["exploration_error_rate"]) == {0.5: 0.5}
    assert values(curves["coverage"])[1] == (3 / 4 + 1 / 4) / 2


@pytest.mark.parametrize("aggregate", ["mean", "pooled"])
def test_one_bin_gives_the_summary_and_its_interval(demonstration, aggregate):
    rows = [row for row in demonstration.run.rows() if row["agent"] == "forgetful"]
    curves = course(rows, bins=1, aggregate=aggregate)
    for metric in ("exploration_error_rate", "exploitation_error_rate", "coverage"):
        whole = estimate(rows, metric, aggregate=aggregate)
        assert curves[metric][-1][1:4] == pytest.approx((whole.value, whole.low, whole.high))


def test_a_prefix_gives_the_success_of_a_run_at_that_budget(tmp_path):
    def rows(budget):
        settings = {"agents": "noisy:explore=0.2", "suite": "paper", "progress": False}
        return list(misstep.run(out=tmp_path / f"{budget}.db", budget=budget, **settings).rows())

    full = rows(3)
    curve = values(success_by_budget(full, points=6))
    assert 0 < curve[1.5 / 3] < curve[2 / 3] < curve[1]
    for budget in (1.5, 2):
        assert curve[budget / 3] == pytest.approx(estimate(rows(budget), "success").value)
    assert budget_multiplier(full) == 3
    assert budget_multiplier(rows(1.5)) == 1.5
    assert budget_multiplier([*full, *rows(2)]) is None


@pytest.mark.parametrize(
    ("worlds", "has_coverage"),
    [
        ({"suite": "small", "limit": 3}, True),
        ({"worlds": SHOP, "budget": 0.4}, True),
        pytest.param(
            {"env": "textworld:treasure_hunter", "generate": {"level": 10}, "seeds": 1, "budget": 0.5},
            True,
            marks=pytest.mark.textworld,
        ),
        ({"env": "minigrid:MiniGrid-DoorKey-5x5-v0", "seeds": 2}, False),
    ],
    ids=["grid", "places", "TextWorld", "Minigrid"],
)
@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_every_drawn_curve_ends_at_its_row_s_value(play, tmp_path, monkeypatch, worlds, has_coverage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path.parent / "cache"))
    run = play(agents=["frontier", "random"], **worlds)
    subject, rows = read_subject(run, aggregate="pooled"), list(run.rows())
    own = [[row for row in rows if row["agent"] == agent] for agent in ("frontier", "random")]
    panels = {axes.get_title("left"): axes for axes in drawn_wide(next(behaviour(subject))).axes}
    assert ("Coverage" in panels) == has_coverage
    if has_coverage:
        expected = [
            np.average([row["coverage"] for row in part], weights=[row["open_cells"] for row in part]) for part in own
        ]
        assert min(expected) < 1
        assert [line.get_ydata()[-1] for line in panels["Coverage"].lines] == pytest.approx(expected)
    (axes,) = drawn_wide(next(budgets(subject))).axes
    successes = [np.mean([row["success"] for row in part]) for part in own]
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx(successes)


def test_scored_logs_get_no_curve_that_their_rows_cannot_end(pages):
    rows = list(misstep.Run(pages("ALFWorld").with_name("run.db")).rows())
    assert {row["coverage"] for row in rows} == {row["budget"] for row in rows} == {None}
    assert not course(rows)["coverage"] and not success_by_budget(rows)


def test_an_older_export_that_counts_tried_exits_as_new_gets_no_coverage_curve():
    row = episode(cases="111", new_cells="111", open_cells=4, coverage=0.5)
    assert course([row])["coverage"] == []
    assert course([row | {"new_places": "010"}])["coverage"][-1].value == 0.5


def test_no_rows_give_no_points():
    assert not any(course([]).values())
    assert success_by_budget([]) == []
