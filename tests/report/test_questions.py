"""The report answers the question that was asked, and nothing in it misleads."""

import re
from pathlib import Path

import pytest

import misstep
from misstep.api.reporting import read_subject, report
from misstep.errors import InputError
from misstep.reporting.map_report import bar_charts, factor_charts, scatter_charts
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.replays.payload import payload
from tests.support.reports import TINY, Walker, drawn_wide, figure_names, leave_figures_blank, legend_of, read_csv
from tests.support.rows import choices, episode, lapsing


def arm(agent, memory, *lapses, **fields):
    return lapsing(f"{agent} [memory={memory}]", *lapses, agent=agent, model=agent, memory=memory, **fields)


def harness():
    """Memory helps `a` in exploring, `b` in exploiting, and `c` not at all."""
    helped = {"a": (0.1, 0.6), "b": (0.6, 0.1), "c": (0.6, 0.6)}
    return [row for name in helped for row in (*arm(name, "none", 0.6, 0.6), *arm(name, "summary", *helped[name]))]


def saved(runs, folder, name, **question):
    report(runs, tables=folder, **question)
    return read_csv(folder / f"{name}.csv")


def test_the_effect_within_each_model_comes_first_in_the_page_and_in_a_notebook(tmp_path, monkeypatch):
    leave_figures_blank(monkeypatch)
    pandas = pytest.importorskip("pandas")
    written = report(pandas.DataFrame(harness()), out=tmp_path / "r.html", tables=tmp_path, names={"a": "<A>"})
    first, second, third = re.findall("<li>(.*)</li>", written[0].read_text())[:3]
    assert first.startswith("<b>&lt;A&gt;</b>: memory=summary helps in exploring (")
    assert second.startswith("<b>b</b>: memory=summary helps in exploiting (")
    assert third.startswith("<b>c</b>: memory=summary shows no clear effect on any skill")
    assert figure_names(written[0])[0] == "lapses-by-memory"
    stars = [
        [row[f"{skill}_lapse_distinguishable"] for skill in ("exploration", "exploitation")]
        for row in read_csv(tmp_path / "skill-differences.csv")
    ]
    assert stars == [["True", "False"], ["False", "True"], ["False", "False"]]
    shown = written._repr_html_()
    assert shown.index("&lt;A&gt;: memory=summary helps") < shown.index("<table>")
    assert "<A>" not in shown


def test_a_factor_s_figure_puts_each_model_s_before_and_after_in_one_row():
    (chart,) = factor_charts.asked(read_subject(harness()))
    assert legend_of(chart) == ["memory: none", "memory: summary", "chance"]
    success, exploring, *_ = drawn_wide(chart).axes
    assert [label.get_text() for label in success.get_yticklabels()] == ["a", "b", "c"]
    dots = [dot for line in exploring.lines if line.get_linestyle() == "None" for dot in line.get_xydata()]
    assert [round(y) for _, y in dots] == [0, 1, 2, 0, 1, 2]
    assert [x for x, _ in dots] == pytest.approx([0.6, 0.6, 0.6, 0.1, 0.6, 0.6], abs=0.08)


def test_lapses_are_said_to_be_pooled_whatever_else_is(tmp_path):
    assert {row["aggregate"] for row in saved(harness(), tmp_path, "episode-lapses")} == {"pooled"}
    assert "Aggregation: pooled." in (tmp_path / "episode-lapses.md").read_text()
    assert "Lapses are always pooled." in (tmp_path / "skill-differences.md").read_text()


def test_one_point_a_model():
    (chart,) = scatter_charts.links(read_subject(harness(), by="agent", names="b=Bee"))
    assert [text.get_text() for text in drawn_wide(chart).axes[0].texts] == ["a", "Bee", "c"]
    assert "R²" not in chart.caption and "No line" not in chart.caption


@pytest.mark.parametrize(
    ("question", "pairs"),
    [
        ({"by": "memory"}, [("summary", "none")]),
        ({"by": "memory", "baseline": "summary"}, [("none", "summary")]),
        ({"by": "agent", "baseline": "b", "names": {"b": "Bee"}}, [("a", "Bee"), ("c", "Bee")]),
        ({"by": "model", "baseline": "Bee", "names": {"b": "Bee"}}, [("a", "Bee"), ("c", "Bee")]),
        (
            {"only": "a [memory=none]", "baseline": "b [memory=none]", "names": ["b [memory=none]=k=1"]},
            [("a [memory=none]", "k=1")],
        ),
    ],
)
def test_the_question_chooses_the_pairs(tmp_path, question, pairs):
    assert [tuple(row.values())[:2] for row in saved(harness(), tmp_path, "differences", **question)] == pairs


def test_the_differences_are_those_of_compare(tmp_path):
    rows = [row | {"success": row["success"] or "summary" in row["condition"]} for row in harness()]
    compared = {(one.condition, one.baseline): one for one in misstep.compare(rows, metrics="success").differences}
    shown = saved(rows, tmp_path, "differences")
    assert len(shown) == len(compared) == 15
    for row in shown:
        one = compared[row["condition"], row["minus"]]
        assert (float(row["success_low"]), row["success_distinguishable"]) == (one.low, str(one.distinguishable))


def test_a_second_factor_that_differs_is_named_and_gets_no_figure(tmp_path):
    rows = [*arm("a", "none", history="3", success=0.1), *arm("a", "summary", history="all", success=0.9)]
    for name in ("skill-differences", "differences"):
        assert [row["they_also_differ_in"] for row in saved(rows, tmp_path, name, by="memory")] == ["history"]
    subject = read_subject(rows, by="memory")
    assert "a difference may not be due to memory" in Introduction(subject).findings[0]
    assert not [*factor_charts.asked(subject), *factor_charts.others(subject)]


def test_a_reference_agent_is_a_line_and_not_a_point_of_the_fit():
    rows = [
        episode(f"m{number}", world, cases="1" * 10, errors="1" * number + "0" * (10 - number), success=world > number)
        for number in range(1, 6)
        for world in range(8)
    ]
    reference = [episode("frontier", world, cases="1" * 10, reference=True) for world in range(8)]
    alone, beside = (next(scatter_charts.links(read_subject(some))) for some in (rows, rows + reference))
    assert drawn_wide(beside).axes[0].get_title("left") == drawn_wide(alone).axes[0].get_title("left") != ""
    assert len(drawn_wide(beside).axes[0].collections[-1].get_offsets()) == 5


def test_a_value_on_fewer_task_graphs_gives_its_own_count(tmp_path):
    rows = [
        episode(
            "a", world, success=not world, **choices(exploration=(1, 2, 4), mixed=(1, 2, 4) if world < 3 else (0, 0, 0))
        )
        for world in range(16)
    ]
    (row,) = saved(rows, tmp_path, "episode-lapses")
    assert (row["exploration_lapse_own_count"], row["mixed_lapse_own_count"]) == ("", "3")
    assert "{[}3{]}}" in (tmp_path / "episode-lapses.tex").read_text()
    assert r"\[3\] |" in (tmp_path / "episode-lapses.md").read_text()
    assert "mixed lapse rests on 3 for a." in next(bar_charts.episode_lapses(read_subject(rows))).caption


def test_success_is_bounded_where_episodes_are_left_out(tmp_path):
    rows = [episode("a", world, success=world < 6) for world in range(8)]
    rows += [episode(name, world, success=False, terminated_reason="interrupted") for name in "ab" for world in (8, 9)]
    columns = "left_out", "success", "if_those_all_failed", "if_those_all_succeeded"
    found = [
        [row[column] and round(float(row[column]), 9) for column in columns]
        for row in saved(rows, tmp_path, "left-out")
    ]
    assert found == [[2, 0.75, 0.6, 0.8], [2, "", 0, 1]]


def test_steps_that_were_not_judged_are_counted(tmp_path):
    rows = [episode("a", world, cases="1100", unjudged_steps=2, budget=None, moves=["go"] * 4) for world in range(3)]
    assert [(row["steps_not_judged"], row["of_steps"]) for row in saved(rows, tmp_path, "summary")] == [("6", "12")]


def test_every_way_to_end_has_its_part_of_the_bar():
    causes = "never_found", "not_returned", "unclear", "limit_hit", "abandoned", "lost"
    rows = [episode("a", one, success=False, failure_cause=one, terminated_reason=one) for one in causes]
    (axes,) = drawn_wide(next(bar_charts.failures(read_subject(rows)))).axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([1 / 6] * 6)


def test_a_grid_and_another_environment_share_a_report(play, tmp_path):
    shop = play("shop", agents=["frontier", "random"], worlds=Path(__file__).parents[2] / "examples/worlds/shop.yaml")
    page = report([shop, play(agents=Walker, worlds=[TINY])], out=tmp_path / "r.html", tables=tmp_path)[0]
    assert {"episode-lapses", "wasted-steps", "course"} <= set(figure_names(page))
    wasted = [float(row["steps_wasted"]) > 0 for row in read_csv(tmp_path / "wasted-steps.csv")]
    assert wasted == [False, True, True]


def test_a_level_named_none_and_no_level_stay_apart():
    rows = [row for level in (None, "none") for row in lapsing(f"a {level}", agent="a", reasoning=level)]
    assert legend_of(next(factor_charts.asked(read_subject(rows)))) == [
        "reasoning: default",
        "reasoning: none",
        "chance",
    ]


def test_an_unknown_cost_is_no_caution():
    assert Introduction(read_subject(lapsing("a", calls=3, cost=None))).cautions == []


def test_the_list_of_episodes_rounds_once(play):
    one = read_subject(play(agents=Walker, worlds=[TINY])).episodes[0]
    index = payload([one._replace(row={**one.row, "exploration_error_rate": 0.03853})])["index"]
    assert 0.039 in index["episodes"][0]


def test_runs_on_different_suites_share_a_report_and_each_is_compared_within(play, cli, tmp_path):
    runs = [play(suite, agents=["frontier", "random"], suite=suite, limit=10).path for suite in ("small", "paper")]
    assert cli("report", *runs, "--out", tmp_path / "r.html").code == 0
    findings = " ".join(Introduction(read_subject(runs)).findings)
    assert all(f"{suite}: random is lower than {suite}: frontier" in findings for suite in ("small", "paper"))


def test_the_flags_choose_and_name_the_replays_too(play, cli, tmp_path):
    run = play(agents=["forgetful:k=8", "random", "sweep"], suite="small", limit=2)
    flags = "--tables", tmp_path, "--name", "forgetful:k=8=k=8", "--only", "forgetful:k=8", "sweep"
    assert cli("report", *flags, run.path).code == 0
    names = ["k=8", "sweep", "frontier (reference)"]
    assert [row["condition"] for row in read_csv(tmp_path / "summary.csv")] == names
    subject = read_subject(run, only=["forgetful:k=8", "sweep"], names={"forgetful:k=8": "k=8"})
    assert sorted(one.row["condition"] for one in subject.episodes) == sorted(names * 2)


def test_a_run_file_is_a_baseline_and_a_frame_gives_the_tables_of_its_run(play, tmp_path):
    pytest.importorskip("pandas")
    old, new = (
        play(name, agents=agent, label="x", suite="small", limit=4)
        for name, agent in (("old", "random"), ("new", "frontier"))
    )
    (row,) = saved(new, tmp_path, "differences", baseline=old.path)
    assert (row["condition"], row["minus"]) == ("new: x", "old: x")
    assert saved(old.frame(), tmp_path, "summary") == saved(old, tmp_path, "summary")[:1]
    with pytest.raises(InputError, match="needs the run file"):
        report(old.frame(), image=tmp_path / "e.png", episode=1)


def test_a_frame_read_from_csv_as_the_error_advises_gives_the_same_summary(play, tmp_path):
    pandas = pytest.importorskip("pandas")
    run, path = play(agents="random", suite="small", limit=4), tmp_path / "rows.csv"
    run.frame().to_csv(path)
    with pytest.raises(InputError, match="dtype=") as refusal:
        report(pandas.read_csv(path, dtype={"cases": str, "errors": str}), tables=tmp_path)
    frame = pandas.read_csv(path, dtype=dict.fromkeys(re.findall(r"'(\w+)': str", str(refusal.value)), str))
    assert saved(frame, tmp_path, "summary") == saved(run, tmp_path, "summary")[:1]


def test_a_question_about_the_episodes_leaves_the_probes_in(play, tmp_path):
    probes = misstep.probe(agents="sweep", probes=30, out=tmp_path / "p.db", progress=False)
    runs = [play(agents=["random", "frontier"], worlds=[TINY]), probes]
    assert [row["condition"] for row in saved(runs, tmp_path, "probe-ranks", baseline="random")] == ["sweep"]
